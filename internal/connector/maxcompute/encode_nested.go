package maxcompute

import (
	"errors"
	"unicode/utf8"

	"dochaul/internal/connector/maxcompute/odps"
	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/schema"
)

// nested adds an array, a map or a struct, which may be given as JSON text.
func (e *encoder) nested(c *column, given doc.Value) error {
	v := given
	if v.Type == doc.TypeString {
		if parsed, err := extjson.ParseValue(nil, v.Text(), extjson.Plain); err == nil {
			v = parsed
		}
	}
	switch kind := c.Type.Kind; {
	case kind == odps.Array && v.Type == doc.TypeArray:
		return e.array(c.parts[0], v.Data)
	case kind == odps.Struct && v.Type == doc.TypeDocument:
		return e.structure(c, v.Data)
	case kind == odps.Map && v.IsContainer():
		return e.mapping(c, v)
	}
	return schema.Unconvertible(given, "the type "+c.Type.String())
}

// part adds a value inside another.
func (e *encoder) part(c *column, v doc.Value) error {
	if e.out.Flag(v.IsNull()); v.IsNull() {
		return nil
	}
	if c.logical.Fixed == nil && !c.logical.Fits(v) {
		return schema.ErrMisfit
	}
	return e.value(c, v)
}

func (e *encoder) array(element *column, array []byte) error {
	defer e.cutBack(len(e.cells))
	start := len(e.cells)
	for _, v := range doc.Fields(array) {
		e.cells = append(e.cells, v)
	}
	return e.list(element, e.cells[start:])
}

func (e *encoder) cutBack(size int) { e.cells = e.cells[:size] }

func (e *encoder) list(element *column, values []doc.Value) error {
	e.out.Count(len(values))
	for i, v := range values {
		if err := e.part(element, v); err != nil {
			if flaw, ok := errors.AsType[*doc.Flaw](err); ok {
				return flaw.InElement(i)
			}
			return err
		}
	}
	return nil
}

func (e *encoder) structure(c *column, object []byte) error {
	defer e.cutBack(len(e.cells))
	cells, next := e.push(len(c.parts)), 0
	for name, v := range doc.Fields(object) {
		i, known := next, next < len(c.parts) && c.parts[next].field == string(name)
		if !known {
			i, known = c.byField[string(name)]
		}
		if !known && c.logical.Fixed == nil && utf8.Valid(name) {
			return schema.ErrMisfit
		} else if !known {
			i = find(c.parts, string(name))
		}
		switch {
		case i < 0:
			return &doc.Flaw{Path: string(name), Reason: "the column's struct has no such field, and cannot get one; leave it out with --drop"}
		case cells[i].Type != 0:
			return &doc.Flaw{Path: string(name), Reason: "the field occurs twice, and a struct has room for one"}
		}
		cells[i], next = v, i+1
	}
	for i, part := range c.parts {
		if err := e.part(part, cells[i]); err != nil {
			return doc.InField(err, part.field)
		}
	}
	return nil
}

// mapping takes an object, or an array of objects that have a key and a value.
func (e *encoder) mapping(c *column, v doc.Value) error {
	var keys, values []doc.Value
	for name, entry := range doc.Fields(v.Data) {
		key, value := doc.Value{Type: doc.TypeString, Data: doc.AppendString(nil, name)}, entry
		if v.Type == doc.TypeArray {
			var err error
			if key, value, err = schema.ToEntry(entry); err != nil {
				return &doc.Flaw{Path: string(name), Reason: doc.FlawOf(err).Reason}
			}
		}
		keys, values = append(keys, key), append(values, value)
	}
	e.out.Count(len(keys))
	seen := make(map[string]bool, len(keys))
	for _, key := range keys {
		start := len(e.out.Data)
		if err := e.part(c.parts[0], key); err != nil {
			return err
		}
		if seen[string(e.out.Data[start:])] {
			return &doc.Flaw{Reason: "a key occurs twice, and a map has room for one"}
		}
		seen[string(e.out.Data[start:])] = true
	}
	return e.list(c.parts[1], values)
}
