package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	driver "modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"dochaul/internal/lazyregexp"
	"dochaul/internal/schema"
)

type sqlite struct{ standardWriter }

// The catalog's queries take the schema, which is always main, as ?1.
const (
	sqliteTables = `sqlite_schema WHERE type IN ('table', 'view')`

	sqliteList = `SELECT 'main', name, type FROM ` + sqliteTables + ` AND name NOT LIKE 'sqlite\_%' ESCAPE '\'`

	sqliteTable = `SELECT ?1, name, type, sql, CAST(rootpage AS text), 0, 0, EXISTS (` + sqliteReferences + `)
		FROM ` + sqliteTables + ` AND name = ?2 COLLATE NOCASE`

	// A clone still refers to its original, and does not count. The LIKE spares most tables the pragma, which is compiled for each.
	sqliteReferences = `SELECT ?1, s.name, f.id, f."from", COALESCE(f."to", (SELECT name FROM pragma_table_info(?2, ?1) WHERE pk = f.seq + 1), '')
		FROM sqlite_schema AS s, pragma_foreign_key_list(s.name, ?1) AS f
		WHERE s.type = 'table' AND s.sql LIKE '%REFERENCES%' AND f."table" = ?2 COLLATE NOCASE AND s.name <> ?2 COLLATE NOCASE AND s.name NOT GLOB '` + ownPrefix + `*'`

	// sqliteRowID is true of the column c if it is the table's rowid under another name.
	sqliteRowID = `(c.pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?2, ?1) WHERE origin = 'pk'))`

	sqliteColumns = `SELECT name, type, '', '', "notnull" OR ` + sqliteRowID + `, COALESCE(NULLIF(dflt_value, 'NULL'), ''),
			CASE WHEN hidden THEN 'computed' WHEN ` + sqliteRowID + ` THEN 'counter' ELSE '' END
		FROM pragma_table_xinfo(?2, ?1) AS c WHERE hidden <> 1 ORDER BY cid`

	// Nothing tells a column's collation, but it is BINARY if the table's statement names none.
	sqliteIndexes = `SELECT index_name, is_primary, is_unique, column_name, coll FROM (
			SELECT 'rowid' AS index_name, 1 AS is_primary, 1 AS is_unique, name AS column_name, 0 AS place, '' AS coll
			FROM pragma_table_xinfo(?2, ?1) AS c WHERE ` + sqliteRowID + `
			UNION ALL
			SELECT i.name, i.origin = 'pk', i."unique", COALESCE(c.name, ''), c.seqno,
				IIF(c.coll <> 'BINARY' OR (SELECT sql FROM ` + sqliteTables + ` AND name = ?2) LIKE '%COLLATE%', c.coll, '')
			FROM pragma_index_list(?2, ?1) AS i, pragma_index_xinfo(i.name, ?1) AS c WHERE NOT i.partial AND c.key
		) ORDER BY is_primary DESC, index_name, place`
)

var sqliteTraits = func() traits {
	t := standard()
	t.style.MaxColumns = 2000
	t.listQuery, t.tableQuery, t.columnsQuery, t.indexesQuery = sqliteList, sqliteTable, sqliteColumns, sqliteIndexes
	t.referencesQuery, t.orphans = sqliteReferences, "pragma_foreign_key_check(%s)"
	t.jsonString = "json_quote(%s)"
	t.exactText = "%s COLLATE BINARY"
	t.scratch = "temp." + ownPrefix + "scratch"
	t.spellsDefaults = true
	t.readOnly, t.comparesRows, t.verbatim = "PRAGMA query_only = ON", true, "+"
	return t
}()

func (sqlite) traits() *traits { return &sqliteTraits }

// sqliteNoise matches what the driver puts around SQLite's own message.
var sqliteNoise = lazyregexp.New(`^(SQL logic error|constraint failed): | \(\d+\)( \(SQLITE_\w+\))?$`)

func (sqlite) judge(err error) (verdict, bool) {
	e, ok := errors.AsType[*driver.Error](err)
	if !ok {
		return verdict{}, false
	}
	v := verdict{message: sqliteNoise.ReplaceAllString(e.Error(), "")}
	switch code := e.Code(); code & 0xFF {
	case sqlite3.SQLITE_AUTH:
		v.message = "a statement that is given through the web may not reach another file, as ATTACH and VACUUM do"
	case sqlite3.SQLITE_ERROR:
		if strings.Contains(v.message, "no such table") {
			v.cause = causeNoTable
		}
	case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED:
		v.cause = causePassing
	case sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG:
		v.cause = causeRow
		if code == sqlite3.SQLITE_CONSTRAINT_UNIQUE || code == sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY || code == sqlite3.SQLITE_CONSTRAINT_ROWID {
			v.cause = causeDuplicate
		}
	}
	return v, true
}

// typeOf follows SQLite's rules for a column's affinity, and takes the rest of its name as a hint.
func (sqlite) typeOf(declared, _ string) (t valueType) {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(strings.ToUpper(declared), part) })
	}
	switch {
	case has("INT"):
		t = valueType{kind: kindInt, min: math.MinInt64, max: math.MaxInt64}
	case has("CHAR", "CLOB", "TEXT"):
		t = valueType{kind: kindText}
	case has("BLOB"), declared == "", strings.EqualFold(declared, "ANY"):
		t = valueType{kind: kindAny}
	case has("REAL", "FLOA", "DOUB"): //nolint:misspell // SQLite looks for these letters
		t = valueType{kind: kindFloat}
	case has("BOOL"):
		t = valueType{kind: kindInt, min: math.MinInt64, max: math.MaxInt64, readAs: kindBool}
	default:
		t = valueType{kind: kindAny, numeric: true}
	}
	switch {
	case has("JSON"):
		t.readAs = kindJSON
	case t.numeric && has("DATE", "TIMESTAMP"):
		t.readAs = kindInstant
	case t.numeric && has("DEC", "NUM"):
		t.readAs = kindDecimal
	}
	t.orderly, t.infinity = true, true
	return t
}

// declare avoids INTEGER, which as a key would number a null, and the affinity NUMERIC, which rewrites values.
func (sqlite) declare(c *schema.Column, _ int) (declared, collation string) {
	declared, ok := map[schema.Type]string{
		schema.Bool: "BOOLEAN", schema.Int32: "INT", schema.Int64: "BIGINT", schema.Double: "REAL", schema.Binary: "BLOB",
	}[c.Type]
	if !ok {
		return "TEXT", ""
	}
	return declared, ""
}

// create puts the tag in a comment, which SQLite keeps with the statement.
func (d sqlite) create(t *table) []string {
	return []string{fmt.Sprintf("CREATE TABLE %s /* %s */ %s", d.traits().table(t.tableName), tagComment(t.tag), d.traits().body(t))}
}

// sqliteTableHead matches CREATE TABLE and a name, in each way that SQLite can quote it.
var sqliteTableHead = lazyregexp.New(`^CREATE TABLE\s*("([^"]|"")*"|'([^']|'')*'|\x60([^\x60]|\x60\x60)*\x60|\[[^\]]*\]|[^\s(/-]+)`)

func (d sqlite) clone(ctx context.Context, tx transaction, t *table, name tableName) error {
	q := d.traits()
	var statement string
	if _, err := oneRow(ctx, tx, "SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = ?", []any{t.name}, &statement); err != nil {
		return err
	}
	head := sqliteTableHead.FindString(statement)
	if head == "" {
		return errors.New("it is a virtual table, which cannot be staged; empty it and use --mode insert")
	}
	statements := []string{"CREATE TABLE " + q.table(name) + statement[len(head):]}
	for i, key := range t.keys() {
		if !key.primary && !strings.HasPrefix(key.name, "sqlite_") { // those came with the statement
			parts := make([]string, len(key.columns))
			for j, c := range key.columns {
				parts[j] = q.quote(c.name) + " COLLATE " + q.quote(cmp.Or(key.collations[j], "BINARY"))
			}
			statements = append(statements, fmt.Sprintf("CREATE UNIQUE INDEX %s ON %s (%s)",
				q.quote(fmt.Sprint(name.name, "_", i)), q.quote(name.name), strings.Join(parts, ", ")))
		}
	}
	return run(ctx, tx, statements...)
}

func (d sqlite) alter(ctx context.Context, tx transaction, a alteration) error {
	if len(a.changes) > 0 {
		if err := d.rebuild(ctx, tx, a); err != nil {
			return err
		}
	}
	for _, c := range a.added {
		if err := run(ctx, tx, "ALTER TABLE "+d.traits().table(a.table.tableName)+" ADD COLUMN "+d.traits().definition(c)); err != nil {
			return err
		}
	}
	return nil
}

// rebuild changes columns the only way that SQLite can: in a new table, which gets the old one's indexes and triggers.
func (d sqlite) rebuild(ctx context.Context, tx transaction, a alteration) error {
	q, old := d.traits(), a.table
	rebuilt := &table{tableName: old.beside("rebuilt"), tag: a.tag, columns: slices.Clone(old.columns), indexes: old.indexes}
	values := make([]string, len(old.columns))
	for i, c := range old.columns {
		values[i] = q.quote(c.name)
	}
	for _, c := range a.changes {
		i := slices.Index(old.columns, c.from)
		if rebuilt.columns[i] = c.to; c.value != "" {
			values[i] = c.value
		}
	}
	statements := slices.Concat(d.create(rebuilt), []string{
		d.insert(q.table(rebuilt.tableName), old.columns, "SELECT "+strings.Join(values, ", ")+" FROM "+q.table(old.tableName)),
		"DROP TABLE " + q.table(old.tableName),
	}, d.rename(rebuilt.tableName, old.tableName))
	var dependent string
	err := eachRow(ctx, tx, "SELECT sql FROM sqlite_schema WHERE tbl_name = ? COLLATE NOCASE AND type <> 'table' AND sql IS NOT NULL",
		[]any{old.name}, []any{&dependent}, func() { statements = append(statements, dependent) })
	if err != nil {
		return err
	}
	return run(ctx, tx, statements...)
}

// admitNull has nothing to do, since SQLite's primary keys take nulls.
func (sqlite) admitNull(*table, *index) []string { return nil }

func (d sqlite) rename(from, to tableName) []string {
	return []string{"ALTER TABLE " + d.traits().table(from) + " RENAME TO " + d.traits().quote(to.name)}
}

func (d sqlite) naturalText(c *column) string {
	return sqliteTextFunction + "(" + d.traits().quote(c.name) + ")"
}

func (d sqlite) load(ctx context.Context, tx transaction, table string, columns []*column, rows [][]byte) error {
	return multiRowInsert{head: d.insert(table, columns, ""), columns: len(columns), parameters: 500}.load(ctx, tx, rows)
}

// insert says OR ABORT, as updates do, to overrule a table's own wish to skip or replace rows.
func (d sqlite) insert(table string, columns []*column, selection string) string {
	return fmt.Sprintf("INSERT OR ABORT INTO %s (%s) %s", table, d.traits().names("", columns), selection)
}

func (sqlite) updateMatches(m merge, assignments string) string {
	return fmt.Sprintf("UPDATE OR ABORT %s AS t SET %s FROM %s AS w WHERE %s", m.target(), assignments, m.from, m.match())
}

// deleteMatches uses IN unless the key has a null, since only that lets SQLite go from w to t.
func (d sqlite) deleteMatches(m merge) string {
	if len(m.given) == len(m.key) {
		q := d.traits()
		exact := join(m.key, ", ", func(c *column) string { return m.exact(c, q.quote(c.name)) })
		return fmt.Sprintf("DELETE FROM %s WHERE (%s) IN (SELECT %[2]s FROM %[3]s) AND (%[4]s) IN (SELECT %[4]s FROM %[3]s)",
			m.target(), q.names("", m.key), m.from, exact)
	}
	return fmt.Sprintf("DELETE FROM %s AS t WHERE EXISTS (SELECT 1 FROM %s AS w WHERE %s)", m.target(), m.from, m.match())
}

func (d sqlite) scan(ctx context.Context, conn *sql.Conn, query string, args []any,
	header func([]*column) error, row func([]cell) bool,
) error {
	return scanDriver(ctx, d, conn, query, args, header, row, true)
}
