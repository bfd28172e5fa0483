package maxcompute

import (
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"

	"dochaul/internal/connector/maxcompute/odps"
	"dochaul/internal/doc"
	"dochaul/internal/schema"
)

// An encoder turns documents into rows. An error is a *doc.Flaw, or schema.ErrMisfit.
type encoder struct {
	*layout
	out   odps.Encoder
	bound *schema.Row
	// cells are those of the lists and structs that are being written.
	cells []doc.Value
	// partition is that of the row.
	partition []byte
	text      []byte
}

// row adds the cells of a document, and leaves it to the caller to end or drop them.
func (e *encoder) row(document []byte) error {
	own := len(e.columns) + len(e.levels)
	cells := e.bound.Cells
	if err := e.binder.Bind(e.bound, document); err != nil {
		return err
	}
	for i, place := range e.aliases {
		if v := cells[own+i]; !v.IsNull() {
			if !cells[place].IsNull() {
				return &doc.Flaw{Reason: "two fields differ only in letter case, and the table has one column for them; rename one with --map"}
			}
			e.bound.Set(place, v)
		}
	}
	for i, c := range e.columns {
		v := cells[i]
		if v.IsNull() {
			if c.Required {
				return &doc.Flaw{Path: c.field, Reason: "the value is null or missing, and its column is NOT NULL"}
			}
			continue
		}
		e.out.Column(i, c.Type.Kind)
		start := len(e.out.Data)
		err := e.value(c, v)
		if c.parts != nil && err == nil && len(e.out.Data)-start > e.maxCell {
			err = e.tooLarge()
		}
		if err != nil {
			return doc.InField(err, c.field)
		}
	}
	if e.levels == nil {
		return nil
	}
	return e.choosePartition(cells[len(e.columns):])
}

// push returns room for some cells, which is good until e.cells is cut back.
func (e *encoder) push(n int) []doc.Value {
	start := len(e.cells)
	e.cells = slices.Grow(e.cells, n)[:start+n]
	clear(e.cells[start:])
	return e.cells[start:]
}

var intBits = [len(logicalTypes)]int{odps.TinyInt: 8, odps.SmallInt: 16, odps.Int: 32, odps.BigInt: 64}

// value adds one that is not null. It converts exactly or not at all.
func (e *encoder) value(c *column, v doc.Value) error {
	switch kind := c.Type.Kind; kind {
	case odps.TinyInt, odps.SmallInt, odps.Int, odps.BigInt:
		n, err := schema.ToInt(v, intBits[kind])
		e.out.Int(n)
		return err
	case odps.Double:
		f, err := schema.ToDouble(v)
		e.out.Double(f)
		return err
	case odps.Float:
		f, err := schema.ToFloat(v)
		e.out.Float(f)
		return err
	case odps.Boolean:
		b, err := schema.ToBool(v)
		e.out.Bool(b)
		return err
	case odps.String, odps.Varchar, odps.Char, odps.JSON:
		text, err := e.textOf(c, v)
		return e.bytes(text, err)
	case odps.Binary:
		return e.bytes(schema.ToBytes(v))
	case odps.Decimal:
		var err error
		e.text, err = appendDecimal(e.text[:0], v, c.Type)
		return e.bytes(e.text, err)
	case odps.Date, odps.Datetime, odps.Timestamp, odps.TimestampNTZ:
		return e.moment(kind, v)
	case odps.Array, odps.Map, odps.Struct:
		return e.nested(c, v)
	default:
		return &doc.Flaw{Reason: fmt.Sprintf("dochaul cannot write to a column of the type %s", c.Type)}
	}
}

func (e *encoder) bytes(data []byte, err error) error {
	if len(data) > e.maxCell {
		return e.tooLarge()
	}
	e.out.Bytes(data)
	return err
}

func (e *encoder) tooLarge() error {
	return &doc.Flaw{Reason: fmt.Sprintf("the value has over %d bytes, which is the most that a cell takes", e.maxCell)}
}

// textOf is good until the next call. In a column of the type JSON, a string that is JSON stands for what it spells.
func (e *encoder) textOf(c *column, v doc.Value) (text []byte, err error) {
	if v.Type == doc.TypeString {
		text = v.Text()
		asItIs := c.logical.Type != schema.JSON && !c.logical.Tagged || c.Type.Kind == odps.JSON && json.Valid(text)
		if asItIs && utf8.Valid(text) {
			return text, checkLength(c, text)
		}
	}
	if e.text, err = c.logical.AppendText(e.text[:0], v, e.mode); err != nil {
		return nil, err
	}
	return e.text, checkLength(c, e.text)
}

func checkLength(c *column, text []byte) error {
	if size := c.Type.Size; size > 0 && len(text) > size && utf8.RuneCount(text) > size {
		return &doc.Flaw{Reason: fmt.Sprintf("the text has %d characters, and its column is %s", utf8.RuneCount(text), c.Type)}
	}
	return nil
}
