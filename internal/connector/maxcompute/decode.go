package maxcompute

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"dochaul/internal/connector/maxcompute/odps"
	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/schema"
)

// A decoder turns rows into documents.
type decoder struct {
	in       *odps.Decoder
	columns  []*column
	declared []odps.Column
	// levels has the fields that every row gets from its partition.
	levels []byte
	// flaw is set if the row cannot be a document.
	flaw    *doc.Flaw
	scratch []byte
}

func newDecoder(in *odps.Decoder, columns []*column, levels []byte) *decoder {
	return &decoder{in: in, columns: columns, declared: declared(columns), levels: levels}
}

// row appends the next one, with a field for each column. It is void if d.in has failed or ended.
func (d *decoder) row(dst []byte) []byte {
	dst, start := doc.Begin(dst)
	d.flaw = nil
	for next := 0; ; {
		i, more := d.in.Column(d.declared)
		if !more {
			i = len(d.columns)
		}
		for ; next < i; next++ {
			dst = doc.AppendName(dst, doc.TypeNull, d.columns[next].field)
		}
		if !more {
			return doc.End(append(dst, d.levels...), start)
		}
		sound := d.flaw == nil
		if dst, next = field(d, dst, d.columns[i].field, d.columns[i]), i+1; sound && d.flaw != nil {
			d.flaw.Path = d.columns[i].field
		}
	}
}

// field appends the next value under a name.
func field[T string | []byte](d *decoder, dst []byte, name T, c *column) []byte {
	at := len(dst)
	dst, t := d.value(doc.AppendName(dst, doc.TypeNull, name), c)
	dst[at] = byte(t)
	return dst
}

// part is field for a value inside another, which may be null.
func part[T string | []byte](d *decoder, dst []byte, name T, c *column) []byte {
	if d.in.Flag() {
		return doc.AppendName(dst, doc.TypeNull, name)
	}
	return field(d, dst, name, c)
}

// value appends the data of the next one, and returns its type.
func (d *decoder) value(dst []byte, c *column) ([]byte, doc.Type) {
	switch c.Type.Kind {
	case odps.Boolean:
		if d.in.Bool() {
			return append(dst, 1), doc.TypeBool
		}
		return append(dst, 0), doc.TypeBool
	case odps.TinyInt, odps.SmallInt, odps.Int:
		return doc.AppendInt32(dst, int32(d.in.Int())), doc.TypeInt32
	case odps.BigInt:
		return doc.AppendInt64(dst, d.in.Int()), doc.TypeInt64
	case odps.Float:
		return doc.AppendDouble(dst, schema.WidenFloat(d.in.Float())), doc.TypeDouble
	case odps.Double:
		return doc.AppendDouble(dst, d.in.Double()), doc.TypeDouble
	case odps.Decimal:
		text := d.in.Bytes()
		if number, err := doc.ParseDecimal(text); err == nil {
			return number.AppendBSON(dst), doc.TypeDecimal128
		}
		return doc.AppendString(dst, text), doc.TypeString
	case odps.String, odps.Varchar, odps.Char, odps.JSON:
		if c.logical.Type == schema.JSON {
			return d.json(dst, d.in.Bytes())
		}
		return doc.AppendString(dst, d.in.Bytes()), doc.TypeString
	case odps.Binary:
		return doc.AppendBinary(dst, 0, d.in.Bytes()), doc.TypeBinary
	case odps.Date:
		return doc.AppendInt64(dst, d.in.Int()*millisPerDay), doc.TypeDate
	case odps.Datetime:
		return doc.AppendInt64(dst, d.in.Int()), doc.TypeDate
	case odps.Timestamp, odps.TimestampNTZ:
		seconds, nanos := d.in.Instant()
		at := time.Unix(seconds, int64(nanos)).UTC()
		if nanos%nanosPerMilli == 0 {
			return doc.AppendInt64(dst, at.UnixMilli()), doc.TypeDate
		}
		d.scratch = at.AppendFormat(d.scratch[:0], time.RFC3339Nano)
		return doc.AppendString(dst, d.scratch), doc.TypeString
	case odps.Array:
		return d.array(dst, c.parts[0]), doc.TypeArray
	case odps.Map:
		return d.mapping(dst, c)
	case odps.Struct:
		dst, start := doc.Begin(dst)
		for _, p := range c.parts {
			dst = part(d, dst, p.field, p)
		}
		return doc.End(dst, start), doc.TypeDocument
	default:
		d.in.Refuse(c.Type)
		return dst, doc.TypeNull
	}
}

func (d *decoder) array(dst []byte, element *column) []byte {
	var digits [20]byte
	dst, start := doc.Begin(dst)
	for i, count := 0, d.in.Count(); i < count && d.in.Err() == nil; i++ {
		dst = part(d, dst, strconv.AppendInt(digits[:0], int64(i), 10), element)
		if len(dst)-start > doc.MaxSize { // the rest is only read past
			dst, _ = doc.Begin(dst[:start])
			d.flaw = doc.TooLarge("BSON")
		}
	}
	return doc.End(dst, start)
}

// mapping gives an object if the keys are text, and else an array of objects that have a key and a value.
func (d *decoder) mapping(dst []byte, c *column) ([]byte, doc.Type) {
	keys := d.array(nil, c.parts[0])
	named := c.parts[0].logical.Type == schema.Text
	dst, start := doc.Begin(dst)
	d.in.Count() // if that of the values is another, the checksum fails
	for index, key := range doc.Fields(keys) {
		switch {
		case !named:
			var entry int
			dst, entry = doc.Begin(doc.AppendName(dst, doc.TypeDocument, index))
			dst = doc.End(part(d, doc.AppendField(dst, "key", key), "value", c.parts[1]), entry)
		case key.IsNull() || bytes.IndexByte(key.Text(), 0) >= 0:
			d.flaw = &doc.Flaw{Reason: "a key of the map is null or holds a NUL, which a field's name cannot"}
			dst = part(d, dst, index, c.parts[1])
		default:
			dst = part(d, dst, key.Text(), c.parts[1])
		}
	}
	if named {
		return doc.End(dst, start), doc.TypeDocument
	}
	return doc.End(dst, start), doc.TypeArray
}

// json gives the value that a text spells.
func (d *decoder) json(dst, text []byte) ([]byte, doc.Type) {
	if v, err := extjson.ParseForeign(dst, text, extjson.Lossless); err == nil {
		return v.Data, v.Type
	}
	d.flaw = &doc.Flaw{Reason: "the cell is not well-formed JSON"}
	return doc.AppendString(dst, text), doc.TypeString
}

// levelFields returns the elements that stand for a partition.
func levelFields(levels []*column, partition odps.Partition) (fields []byte) {
	for _, level := range levels {
		value := valueOf(partition, level.Name)
		n, err := strconv.ParseInt(value, 10, intBits[level.Type.Kind])
		switch bits := intBits[level.Type.Kind]; {
		case bits == 0 || err != nil:
			fields = doc.AppendString(doc.AppendName(fields, doc.TypeString, level.field), value)
		case bits == 64:
			fields = doc.AppendInt64(doc.AppendName(fields, doc.TypeInt64, level.field), n)
		default:
			fields = doc.AppendInt32(doc.AppendName(fields, doc.TypeInt32, level.field), int32(n))
		}
	}
	return slices.Clip(fields)
}

// readAs is the type that a column's values usually have.
func (c *column) readAs() doc.Type {
	if c.Type.Kind == odps.Map && c.parts[0].logical.Type == schema.Text {
		return doc.TypeDocument
	}
	return map[schema.Type]doc.Type{
		schema.Bool: doc.TypeBool, schema.Int32: doc.TypeInt32, schema.Int64: doc.TypeInt64, schema.Double: doc.TypeDouble,
		schema.Decimal: doc.TypeDecimal128, schema.Timestamp: doc.TypeDate, schema.Binary: doc.TypeBinary, schema.Text: doc.TypeString,
		schema.JSON: doc.TypeDocument, schema.Struct: doc.TypeDocument, schema.List: doc.TypeArray,
	}[c.logical.Type]
}
