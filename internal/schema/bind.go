package schema

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"unicode/utf8"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
)

// ErrMisfit says that a document needs a wider table. It is no fault of the
// document: the engine widens the table and writes it again.
var ErrMisfit = errors.New("a document does not fit the table")

// A Binder finds a document's value for each of some columns. It is safe for concurrent use.
type Binder struct{ root slot }

// A slot is a place that the columns' paths lead to or through.
type slot struct {
	name string
	// shortName has a name of under eight bytes, and its NUL, in its highest bytes.
	shortName uint64
	// column is nil if none is here, and else has the index cell.
	column *Column
	cell   int
	// alwaysFit has a bit for some types of which the column holds every value.
	alwaysFit uint32

	fields   []*slot
	index    fieldIndex
	elements []*slot
}

// NewBinder returns a binder for the columns of a table, or the fields of a struct.
func NewBinder(columns []*Column) *Binder {
	b, named := new(Binder), map[*slot]map[string]*slot{}
	for i, c := range columns {
		s := &b.root
		for _, step := range c.Path {
			if step.Index {
				s = s.element(step.Name)
				continue
			}
			if named[s] == nil {
				named[s] = map[string]*slot{}
			}
			if named[s][step.Name] == nil {
				named[s][step.Name] = s.addField(step.Name)
			}
			s = named[s][step.Name]
		}
		s.column, s.cell, s.alwaysFit = c, i, c.alwaysFit()
	}
	for s := range named {
		s.index = newFieldIndex(s.fields)
	}
	return b
}

// usualSizes has those of the commonest types whose values are all one size.
var usualSizes = [256]uint8{
	doc.TypeBool: 1, doc.TypeInt32: 4, doc.TypeInt64: 8, doc.TypeDouble: 8, doc.TypeDate: 8, doc.TypeObjectID: 12,
}

// alwaysFit tries the types for which one value, as large as an integer gets, answers for all.
func (c *Column) alwaysFit() (types uint32) {
	largest := doc.AppendInt64(nil, math.MaxInt64)
	for t, size := range usualSizes {
		if (size > 0 || doc.Type(t) == doc.TypeString) && c.Fits(doc.Value{Type: doc.Type(t), Data: largest}) {
			types |= 1 << t
		}
	}
	return types
}

func (s *slot) addField(name string) *slot {
	field := &slot{name: name}
	for _, c := range []byte(name + "\x00") {
		field.shortName = field.shortName>>8 | uint64(c)<<56
	}
	s.fields = append(s.fields, field)
	return field
}

func (s *slot) element(position string) *slot {
	i, _ := strconv.Atoi(position)
	for len(s.elements) <= i {
		s.elements = append(s.elements, new(slot))
	}
	return s.elements[i]
}

// Bind sets a row to the values of a valid document. Each value fits its column, but
// the contents of a Struct or List are left to the caller, who has Fits and
// further binders. The error is ErrMisfit, or a *doc.Flaw if no table would do.
func (b *Binder) Bind(row *Row, document []byte) error {
	row.Clear()
	return b.root.bindFields(row, document)
}

func (s *slot) bindFields(row *Row, document []byte) error {
	for next, rest := 0, document[4:]; len(rest) > 1; next++ {
		if next >= len(s.fields) || !s.fields[next].isNameOf(rest) {
			if next = s.index.find(s.fields, rest); next < 0 {
				if !utf8.Valid(rest[1 : 1+bytes.IndexByte(rest[1:], 0)]) {
					return &doc.Flaw{Reason: "a field's name is not valid UTF-8"}
				}
				return ErrMisfit
			}
		}
		field, t := s.fields[next], doc.Type(rest[0])
		rest = rest[2+len(field.name):]
		size := int(usualSizes[t])
		if t == doc.TypeString {
			size = 4 + int(binary.LittleEndian.Uint32(rest))
		} else if size == 0 {
			size = doc.Size(t, rest)
		}
		v := doc.Value{Type: t, Data: rest[:size:size]}
		if rest = rest[size:]; field.alwaysFit>>t&1 != 0 && row.Cells[field.cell].Type == 0 {
			row.Set(field.cell, v)
		} else if err := field.bind(row, v); err != nil {
			if flaw, ok := errors.AsType[*doc.Flaw](err); ok {
				return flaw.InField([]byte(field.name))
			}
			return err
		}
	}
	return nil
}

// isNameOf reports whether the first of some elements is the slot's field.
func (s *slot) isNameOf(elements []byte) bool {
	if len(s.name) < 8 && len(elements) > 8 {
		return binary.LittleEndian.Uint64(elements[1:])<<((56-8*len(s.name))&63) == s.shortName
	}
	end := 1 + len(s.name)
	return end < len(elements) && elements[end] == 0 && string(elements[1:end]) == s.name
}

func (s *slot) bind(row *Row, v doc.Value) error {
	switch {
	case s.column != nil && s.column.Fits(v):
	case v.Type == doc.TypeNull:
		return nil
	case !v.IsContainer():
		return ErrMisfit
	case v.IsEmpty():
		if s.column == nil || !s.column.Flat {
			return ErrMisfit
		}
	case v.Type == doc.TypeDocument:
		return s.bindFields(row, v.Data)
	default:
		return s.bindElements(row, v.Data)
	}
	if row.Cells[s.cell].Type != 0 {
		return &doc.Flaw{Reason: "the field occurs twice, and a row has room for one"}
	}
	row.Set(s.cell, v)
	return nil
}

func (s *slot) bindElements(row *Row, array []byte) error {
	i := 0
	for _, v := range doc.Fields(array) {
		if i >= len(s.elements) || v.Type == doc.TypeNull {
			return ErrMisfit
		}
		if err := s.elements[i].bind(row, v); err != nil {
			if flaw, ok := errors.AsType[*doc.Flaw](err); ok {
				return flaw.InElement(i)
			}
			return err
		}
		i++
	}
	return nil
}

// Fits reports whether the column holds v exactly, not counting what is inside a Struct or List.
func (c *Column) Fits(v doc.Value) bool {
	k := kindOf(v)
	switch {
	case k == kindNull, c.Tagged:
		return true
	case c.Main != "" && classOf[k] != c.Main:
		return false
	case c.Fixed != nil:
		return true
	}
	switch c.Type {
	case Text:
		return !v.IsContainer() || c.Main != "" && !c.Flat
	case JSON:
		return true
	case Int64:
		return k == kindInt32 || k == kindInt64
	case Double:
		i, isInt := v.Int()
		return k == kindDouble || isInt && exactInDouble(i)
	case Decimal:
		return c.fitsDecimal(k, v)
	case Int32:
		return k == kindInt32
	case Timestamp:
		return k == kindDate
	case Bool:
		return k == kindBool
	case Binary:
		return k == kindBinary
	case Struct:
		return k == kindDocument
	case List:
		return k == kindArray
	}
	return false
}

func (c *Column) fitsDecimal(k kind, v doc.Value) bool {
	if k != kindDecimal {
		return (k == kindInt32 || k == kindInt64) && maxIntDigits+c.Scale <= doc.MaxFixedDigits
	}
	d := doc.ReadDecimal(v.Data)
	whole, scale := d.Digits()
	return d.IsFinite() && scale <= c.Scale && whole+c.Scale <= doc.MaxFixedDigits
}

// AppendText appends a value that is not null as a Text or JSON column spells it,
// with nested values in the mode. An error is a *doc.Flaw, whose path starts inside the value.
func (c *Column) AppendText(dst []byte, v doc.Value, mode extjson.Mode) ([]byte, error) {
	switch {
	case c.Tagged:
		return AppendKeyText(dst, v, c.Main)
	case c.Type == JSON:
		return extjson.AppendValue(dst, v, mode)
	case c.Main != "": // a lossy mode could make one key of two
		return extjson.AppendText(dst, v, extjson.Lossless)
	}
	return extjson.AppendText(dst, v, mode)
}
