package sqldb

import (
	"cmp"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

const (
	postgresSort      = `CASE WHEN c.relkind IN ('v', 'm') THEN 'view' ELSE 'table' END`
	postgresRelations = `pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace AND c.relkind IN ('r', 'p', 'f', 'v', 'm')`
	postgresNamed     = `n.nspname = $1 AND c.relname = $2`

	postgresList = `SELECT n.nspname, c.relname, ` + postgresSort + ` FROM ` + postgresRelations + `
		WHERE NOT c.relispartition AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'`

	// Nothing indexes confrelid. A table that is referred to has triggers for that, or its partitions do.
	postgresTable = `SELECT n.nspname, c.relname, ` + postgresSort + `, COALESCE(obj_description(c.oid, 'pg_class'), ''),
			CAST(c.oid AS text), CAST(c.reltuples AS bigint), COALESCE(pg_table_size(c.oid), 0),
			(c.relhastriggers OR c.relkind = 'p') AND EXISTS (SELECT FROM pg_constraint WHERE confrelid = c.oid AND conrelid <> c.oid)
		FROM ` + postgresRelations + ` WHERE ` + postgresNamed

	postgresReferences = `SELECT s.nspname, r.relname, f.conname, own.attname, wanted.attname
		FROM ` + postgresRelations + ` JOIN pg_constraint AS f ON f.confrelid = c.oid
		JOIN pg_class AS r ON r.oid = f.conrelid JOIN pg_namespace AS s ON s.oid = r.relnamespace
		CROSS JOIN unnest(f.conkey, f.confkey) AS k (own, wanted)
		JOIN pg_attribute AS own ON own.attrelid = r.oid AND own.attnum = k.own
		JOIN pg_attribute AS wanted ON wanted.attrelid = c.oid AND wanted.attnum = k.wanted WHERE ` + postgresNamed

	// postgresDetail is the type under any domains, and after a line break the same without its sizes.
	postgresDetail = `(WITH RECURSIVE base (type, sizes, depth) AS (
				SELECT a.atttypid, a.atttypmod, 0 UNION ALL
				SELECT typbasetype, typtypmod, depth + 1 FROM base JOIN pg_type ON oid = type AND typtype = 'd')
			SELECT format_type(type, sizes) || chr(10) || format_type(type, -1) FROM base ORDER BY depth DESC LIMIT 1)`

	postgresColumns = `SELECT a.attname, format_type(a.atttypid, a.atttypmod), '', ` + postgresDetail + `,
			a.attnotnull, COALESCE(pg_get_expr(d.adbin, d.adrelid), t.typdefault, ''),
			CASE WHEN a.attgenerated <> '' THEN 'computed' WHEN a.attidentity = 'a' THEN 'fixed'
				WHEN a.attidentity = 'd' OR pg_get_expr(d.adbin, d.adrelid) LIKE 'nextval(%' THEN 'counter' ELSE '' END
		FROM ` + postgresRelations + ` JOIN pg_attribute AS a ON a.attrelid = c.oid JOIN pg_type AS t ON t.oid = a.atttypid
		LEFT JOIN pg_attrdef AS d ON d.adrelid = c.oid AND d.adnum = a.attnum
		WHERE ` + postgresNamed + ` AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`

	// A parent's index says nothing of the rows in the tables that inherit from it.
	postgresIndexes = `SELECT x.relname, i.indisprimary, i.indisunique AND NOT (c.relhassubclass AND c.relkind = 'r'), COALESCE(a.attname, ''),
			COALESCE((SELECT collname FROM pg_collation WHERE oid = i.indcollation[k.place - 1] AND oid <> a.attcollation), '')
		FROM ` + postgresRelations + ` JOIN pg_index AS i ON i.indrelid = c.oid JOIN pg_class AS x ON x.oid = i.indexrelid
		CROSS JOIN unnest(i.indkey) WITH ORDINALITY AS k (attnum, place)
		LEFT JOIN pg_attribute AS a ON a.attrelid = c.oid AND a.attnum = k.attnum
		WHERE ` + postgresNamed + ` AND i.indisvalid AND i.indpred IS NULL AND k.place <= i.indnkeyatts
		ORDER BY i.indisprimary DESC, x.relname, k.place`
)

// The range of PostgreSQL's times, in whole years of ISO 8601.
const postgresFirstYear, postgresLastYear = -4712, 294276

// typeOf takes a type as format_type spells it, or by its short name.
func (postgres) typeOf(declared, detail string) valueType {
	base, unsized, _ := strings.Cut(cmp.Or(detail, declared), "\n")
	element, isArray := strings.CutSuffix(base, "[]")
	t := postgresScalar(parseTypeName(element))
	if t.sendAs != "" {
		t.castTo = unsized // a cast with sizes would cut a value that the assignment refuses
	}
	if !isArray {
		return t
	}
	array := valueType{kind: kindArray, element: &t, castTo: t.castTo}
	if t.sendAs != "" {
		array.sendAs = t.sendAs + "[]"
	}
	return array
}

func postgresScalar(n typeName) (t valueType) {
	with := func(oid uint32, t valueType) valueType {
		t.oid = oid
		return t
	}
	text := valueType{kind: kindText, orderly: true, noNUL: true, length: n.size}
	float := valueType{kind: kindFloat, nan: true, infinity: true}
	timestamp := instants(postgresFirstYear, postgresLastYear, tickOf(n.sizeOr(6)), "")
	switch n.base {
	case "boolean", "bool":
		return with(pgtype.BoolOID, valueType{kind: kindBool, orderly: true})
	case "smallint", "int2":
		return with(pgtype.Int2OID, signed(16))
	case "integer", "int4":
		return with(pgtype.Int4OID, signed(32))
	case "bigint", "int8":
		return with(pgtype.Int8OID, signed(64))
	case "real", "float4":
		float.bits = 32
		return with(pgtype.Float4OID, float)
	case "double precision", "float8":
		float.orderly = true
		return with(pgtype.Float8OID, float)
	case "numeric":
		t = valueType{kind: kindDecimal, orderly: true, nan: true, precision: n.size, scale: n.scale}
		if !n.sized {
			t.precision, t.scale, t.infinity = 131072+16383, 16383, true
		}
		return with(pgtype.NumericOID, t)
	case "text":
		return with(pgtype.TextOID, text)
	case "character varying", "varchar":
		return with(pgtype.VarcharOID, text)
	case "character", "bpchar":
		text.padded = n.sized
		return with(pgtype.BPCharOID, text)
	case "bytea":
		return with(pgtype.ByteaOID, valueType{kind: kindBytes, orderly: true})
	case "uuid":
		return with(pgtype.UUIDOID, valueType{kind: kindUUID, orderly: true})
	case "json":
		return with(pgtype.JSONOID, valueType{kind: kindJSON})
	case "jsonb":
		return with(pgtype.JSONBOID, valueType{kind: kindJSON, parsed: true, noNUL: true})
	case "timestamp with time zone", "timestamptz":
		timestamp.zoned = true
		return with(pgtype.TimestamptzOID, timestamp)
	case "timestamp without time zone", "timestamp":
		return with(pgtype.TimestampOID, timestamp)
	case "date":
		return with(pgtype.DateOID, instants(postgresFirstYear, postgresLastYear, day, ""))
	}
	t = valueType{kind: kindText, noNUL: true, oid: pgtype.TextOID, sendAs: "text"}
	switch {
	case n.base == "time without time zone":
		t.kind, t.scale = kindClock, n.sizeOr(6)
	case n.base == "name":
		t.length, t.inBytes = 63, true
	case n.base == `"char"`:
		t.length, t.inBytes = 1, true
	case strings.HasPrefix(n.base, "interval ") && !strings.HasSuffix(n.base, "second"):
		t.cuts = true
	case n.base == "money":
		t.kind, t.scale = kindRounded, 2
	case n.base == "time with time zone", strings.HasPrefix(n.base, "interval"):
		t.kind, t.scale = kindRounded, n.sizeOr(6)
	}
	return t
}
