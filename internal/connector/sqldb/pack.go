package sqldb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"dochaul/internal/connector"
	"dochaul/internal/doc"
	"dochaul/internal/schema"
)

// A packer packs documents for a layout. It is used by one goroutine.
type packer struct {
	*layout
	encoder
	target *target
	row    *schema.Row
	// fed says for each column whether a document has had its field. It is nil for a table of ours.
	fed []bool
}

func (t *target) newPacker(l *layout) packer {
	p := packer{layout: l, encoder: t.newEncoder(), target: t, row: schema.NewRow(len(l.columns))}
	if l.binder == nil {
		p.fed = make([]bool, len(l.columns))
	}
	return p
}

func (t *target) newEncoder() encoder { return encoder{format: t.traits().cells, mode: t.jsonMode} }

func (t *target) Pack(rows, batch *doc.Batch) (refusals []connector.Refusal, err error) {
	rows.Reset(doc.BSON)
	rows.Data, rows.Entries = slices.Grow(rows.Data, len(batch.Data)*5/4), slices.Grow(rows.Entries, batch.Len())
	p := t.newPacker(t.layout)
	defer t.habits.noteFed(p.columns, p.fed)
	for i, entry := range batch.Entries {
		data, err := p.appendRow(rows.Data, batch.Doc(i), rows.Len())
		if flaw, ok := errors.AsType[*doc.Flaw](err); ok {
			refusals = append(refusals, connector.Refusal{Index: i, Flaw: *flaw})
			continue
		} else if err != nil {
			return nil, err
		}
		entry.Start, entry.End = len(rows.Data), len(data)
		rows.Data, rows.Entries = data, append(rows.Entries, entry)
	}
	return refusals, nil
}

// Key appends the cells of the key. A document whose key does not convert has none,
// and none is needed in a mode that only adds, where the database refuses a second row.
func (t *target) Key(dst, document []byte) []byte {
	if t.layout == nil || !t.layout.keyed {
		return dst
	}
	p, start := packer{layout: t.layout, encoder: t.newEncoder()}, len(dst)
	for _, c := range p.key {
		for name, v := range doc.Fields(document) {
			if i := p.finder.find(name); i < 0 || p.columns[i] != c {
				continue
			}
			var err error
			if dst, err = p.appendCell(dst, &c.valueType, c.logical, v); err != nil {
				return dst[:start]
			}
			break
		}
	}
	return dst
}

// appendRow returns schema.ErrMisfit or a *doc.Flaw if the document makes no row.
func (p *packer) appendRow(dst, document []byte, number int) ([]byte, error) {
	if err := p.bind(document); err != nil {
		return nil, err
	}
	start, given := len(dst), 0
	dst = append(dst, make([]byte, p.optionals)...)
	for i, c := range p.columns {
		v, place := p.row.Cells[i], p.places[i]
		if v.IsNull() || c.origin == originComputed {
			omit, flaw := p.withoutValue(c, place, v)
			if flaw != nil {
				return nil, flaw.InField([]byte(c.field()))
			} else if omit {
				dst[start+place.optional] = 1
				continue
			}
		}
		row, err := p.appendCell(dst, &c.valueType, c.logical, v)
		if p.partial && place.inKey && p.cannotHave(c, v, err == nil) {
			return dst[:start], nil
		}
		if flaw, ok := errors.AsType[*doc.Flaw](err); ok {
			return nil, flaw.InField([]byte(c.field()))
		}
		if place.inKey && p.holdsClass(c) {
			if flaw := p.checkClass(c, v); flaw != nil {
				return nil, flaw.InField([]byte(c.field()))
			}
		}
		dst, given = row, given+1
	}
	if p.numbered {
		return p.appendRowNumber(dst, number), nil
	}
	if given == 0 {
		return nil, &doc.Flaw{Reason: "it has no value for any column"}
	}
	return dst, nil
}

// cannotHave reports whether no row can have v in a key column, so that there is none to look for.
func (p *packer) cannotHave(c *column, v doc.Value, converts bool) bool {
	if c.logical != nil && (!converts || !mayBeKey(c.logical, v)) {
		return true
	}
	class, held := p.target.habits.classOf(c)
	return p.target.mirrors() && (!converts || held && class != schema.ClassOf(v))
}

// holdsClass reports whether a key column has to be held to one class. In a sync that goes for each
// which converts values, or the removal of "1" would take the row of 1. Only whole rows choose the class.
func (p *packer) holdsClass(c *column) bool {
	if p.target.mirrors() {
		return !p.partial && !c.isOurKey() && c.kind != kindJSON
	}
	return p.keyed && c.blursClasses()
}

// checkClass holds a key column to the class of the first value that it gets.
func (p *packer) checkClass(c *column, v doc.Value) *doc.Flaw {
	if v.IsNull() {
		return nil
	}
	if held := p.target.habits.hold(c, schema.ClassOf(v)); held != schema.ClassOf(v) {
		column := map[bool]string{true: "text column", false: "column"}[c.kind == kindText]
		return &doc.Flaw{Reason: fmt.Sprintf("other keys are of the type %s, and its %s cannot tell two types apart; "+
			"give all keys one type", held, column)}
	}
	return nil
}

// mayBeKey reports whether v is of the class of keys that a column of ours holds.
func mayBeKey(c *schema.Column, v doc.Value) bool {
	ofClass := schema.Column{Type: schema.JSON, Main: c.Main, Tagged: c.Tagged}
	return ofClass.Fits(v)
}

// withoutValue says whether a row leaves out a column that it sends no value for, or makes it null.
func (p *packer) withoutValue(c *column, place place, v doc.Value) (omit bool, flaw *doc.Flaw) {
	missing := v.Type == 0
	switch {
	case !v.IsNull():
		return false, &doc.Flaw{Reason: "the database computes its column, which takes no value; leave the field out with --drop"}
	case c.anchors:
		return false, &doc.Flaw{Reason: "it is null or missing, and other tables refer to this one, so an overwrite needs each row's key"}
	case p.keyed && place.inKey && missing:
		return false, &doc.Flaw{Reason: "the key is missing, so no row can be found by it"}
	case p.keyed && place.inKey && (p.numbered || !place.required):
		return true, nil
	case c.origin != "", missing && c.unfed, missing && c.fallback != "" && (place.required || !p.clears):
		return true, nil
	case place.required:
		return false, &doc.Flaw{Reason: "it is null or missing, and its column needs a value"}
	}
	return false, nil
}

// bind sets the row to the values of a document.
func (p *packer) bind(document []byte) error {
	if p.binder != nil {
		return p.binder.Bind(p.row, document)
	}
	p.row.Clear()
	for name, v := range doc.Fields(document) {
		switch i := p.finder.find(name); {
		case i < 0 && p.partial, i < 0 && p.target.logs() && isLogDetail(name):
		case i < 0 && p.target.syncing != nil && string(name) == connector.OpField:
			return p.target.lacksOpColumn()
		case i < 0:
			return (&doc.Flaw{Reason: "the table has no column for it; add one, or use --drop or --map"}).InField(name)
		case p.row.Cells[i].Type != 0:
			return (&doc.Flaw{Reason: fmt.Sprintf("another field already fills the column %q", p.columns[i].name)}).InField(name)
		case !p.partial && p.columns[i].logical != nil && !p.columns[i].logical.Fits(v):
			return (&doc.Flaw{Reason: "its column was made for values of another type, and a table that was altered is not widened"}).InField(name)
		default:
			p.row.Set(i, v)
			p.fed[i] = true
		}
	}
	return nil
}

// appendCell appends a value with its length. An error is a *doc.Flaw.
func (e *encoder) appendCell(dst []byte, t *valueType, logical *schema.Column, v doc.Value) ([]byte, error) {
	dst = append(dst, 0xFF, 0xFF, 0xFF, 0xFF)
	if v.IsNull() {
		return dst, nil
	}
	cell, err := e.appendValue(dst, t, logical, v)
	if err != nil {
		return dst, err
	}
	binary.BigEndian.PutUint32(cell[len(dst)-4:], uint32(len(cell)-len(dst)))
	return cell, nil
}

func (e *encoder) appendRowNumber(dst []byte, number int) []byte {
	var data [4]byte
	dst, _ = e.appendCell(dst, &rowNumber.valueType, nil, doc.Value{Type: doc.TypeInt32, Data: doc.AppendInt32(data[:0], int32(number))})
	return dst
}
