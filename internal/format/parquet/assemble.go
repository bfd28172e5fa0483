package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
)

type nodeKind uint8

const (
	scalarNode nodeKind = iota
	jsonNode
	bsonNode
	objectNode
	listNode
	// A mapNode's element has two fields, a key that is text and a value.
	mapNode
	// A constantNode is a field without columns. Its head is the whole element.
	constantNode
)

// A node says how some columns make one value of a document.
type node struct {
	kind     nodeKind
	nullable bool
	// definition is the level from which the value is not null, and repetition that of its later elements.
	definition, repetition level
	// head starts the BSON element of a field, with a type that is yet to be set.
	head []byte
	// columns are the leaves at and below the node. The first one's levels speak for all.
	columns  []*column
	convert  converter
	jsonMode extjson.Mode
	fields   []*node
	// element is also set for an object that has only constants: a field that tells if it is null, and is not shown.
	element *node
	path    string
}

// An assembler makes documents of the next levels and values of all columns.
type assembler struct {
	root *node
	// leaves counts the file's columns, used or not.
	leaves int
	// mayBeTooDeep says that only a row's values tell whether it nests within doc.MaxDepth.
	mayBeTooDeep bool

	// A row starts at start. One with a flaw is still read to its end, so that the next can follow.
	start int
	flaw  *doc.Flaw
	err   error

	text []byte
	keys [][]byte
}

// appendRow appends a document or, with a flaw, the row as text.
func (a *assembler) appendRow(dst []byte) (_ []byte, _ *doc.Flaw, err error) {
	a.start, a.flaw = len(dst), nil
	dst = a.appendObject(dst, a.root, 0)
	switch row := dst[a.start:]; {
	case a.err != nil:
		return nil, nil, a.err
	case len(row) > doc.MaxSize:
		return dst[:a.start], doc.TooLarge("BSON"), nil
	case a.flaw == nil && a.mayBeTooDeep:
		a.flaw, _ = errors.AsType[*doc.Flaw](doc.Validate(row))
	}
	if a.flaw != nil {
		a.text, _ = extjson.AppendJSON(a.text[:0], dst[a.start:], extjson.Relaxed) // no text is better than no row
		dst = append(dst[:a.start], a.text...)
	}
	return dst, a.flaw, nil
}

func (a *assembler) reject(n *node, reason string) {
	if a.flaw == nil {
		a.flaw = &doc.Flaw{Path: n.path, Reason: reason}
	}
}

// fail ends the reading at a column whose levels or values are not what the row needs.
func (a *assembler) fail(c *column) {
	if a.err == nil {
		a.err = c.failure()
	}
}

// appendValue appends the data of an element whose type lies at typeAt, and sets that type.
func (a *assembler) appendValue(dst []byte, typeAt int, n *node, repetition level) []byte {
	c := n.columns[0]
	var t doc.Type
	switch {
	case n.nullable && c.definition < n.definition:
		a.skipGap(n, n.definition-1, repetition)
		t = doc.TypeNull
	case n.kind == objectNode:
		dst, t = a.appendObject(dst, n, repetition), doc.TypeDocument
	case n.kind == listNode:
		dst, t = a.appendElements(dst, n, repetition), doc.TypeArray
	case n.kind == mapNode:
		dst, t = a.appendMap(dst, n, repetition), doc.TypeDocument
	default:
		value, ok := c.value(repetition)
		if !ok {
			a.fail(c)
			return dst
		}
		switch n.kind {
		case jsonNode:
			dst, t = a.appendJSON(dst, n, value)
		case bsonNode:
			dst, t = a.appendBSON(dst, n, value)
		default:
			dst, t = n.convert(dst, value)
		}
		c.advance()
	}
	dst[typeAt] = byte(t)
	return dst
}

// skipGap passes the levels that stand for a null or an empty list, in each column of the node.
func (a *assembler) skipGap(n *node, definition, repetition level) {
	for _, c := range n.columns {
		if c.definition != definition || c.repetition != repetition {
			a.fail(c)
		}
		c.advance()
	}
}

func (a *assembler) appendObject(dst []byte, n *node, repetition level) []byte {
	dst, start := doc.Begin(dst)
	for _, field := range n.fields {
		typeAt := len(dst)
		if dst = append(dst, field.head...); field.kind != constantNode {
			dst = a.appendValue(dst, typeAt, field, repetition)
		}
	}
	if n.element != nil {
		dst = a.appendValue(append(dst, 0), len(dst), n.element, repetition)[:len(dst)]
	}
	return doc.End(dst, start)
}

// appendElements appends a list or a map.
func (a *assembler) appendElements(dst []byte, n *node, repetition level) []byte {
	dst, start := doc.Begin(dst)
	first := n.columns[0]
	if first.definition <= n.definition {
		a.skipGap(n, n.definition, repetition)
		return doc.End(dst, start)
	}
	for i := 0; a.err == nil; i++ {
		typeAt, value := len(dst), n.element
		if dst = append(dst, 0); n.kind == mapNode {
			dst, value = a.appendKey(dst, n, repetition), n.element.fields[1]
		} else {
			dst = strconv.AppendInt(dst, int64(i), 10)
		}
		dst = a.appendValue(append(dst, 0), typeAt, value, repetition)
		if typeAt-a.start > doc.MaxSize { // the row is lost already, and need not grow
			dst = dst[:typeAt]
		}
		if repetition = n.repetition; first.repetition != repetition {
			break
		}
	}
	return doc.End(dst, start)
}

func (a *assembler) appendKey(dst []byte, n *node, repetition level) []byte {
	c := n.columns[0]
	key, ok := c.value(repetition)
	if !ok {
		a.fail(c)
	}
	if bytes.IndexByte(key, 0) >= 0 {
		a.reject(n, "a key of the map has a NUL, which the name of a field cannot")
		key = bytes.ReplaceAll(key, []byte{0}, []byte(`\u0000`))
	}
	dst = append(dst, key...)
	c.advance()
	return dst
}

func (a *assembler) appendMap(dst []byte, n *node, repetition level) []byte {
	start := len(dst)
	dst = a.appendElements(dst, n, repetition)
	a.keys = a.keys[:0]
	for key := range doc.Fields(dst[start:]) {
		a.keys = append(a.keys, key)
	}
	slices.SortFunc(a.keys, bytes.Compare)
	for i := 1; i < len(a.keys); i++ {
		if bytes.Equal(a.keys[i-1], a.keys[i]) {
			a.reject(n, fmt.Sprintf("the map has the key %q twice", a.keys[i]))
			break
		}
	}
	return dst
}

// appendJSON appends the value that a cell spells. A flawed row keeps the cell's text.
func (a *assembler) appendJSON(dst []byte, n *node, cell []byte) ([]byte, doc.Type) {
	v, err := extjson.ParseForeign(dst, cell, n.jsonMode) // one column of a lake's table may hold both spellings
	if flaw, ok := errors.AsType[*doc.Flaw](err); ok {
		a.reject(n, flaw.Reason)
		return convertString(dst, cell)
	}
	return v.Data, v.Type
}

// appendBSON appends the document that a cell holds. A flawed row keeps the cell's bytes.
func (a *assembler) appendBSON(dst []byte, n *node, cell []byte) ([]byte, doc.Type) {
	if flaw, ok := errors.AsType[*doc.Flaw](doc.Validate(cell)); ok {
		a.reject(n, flaw.Reason)
		return convertBinary(dst, cell)
	}
	return append(dst, cell...), doc.TypeDocument
}
