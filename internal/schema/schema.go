// Package schema fits documents into tables. A Schema records what documents
// hold; a Table is the columns that hold all of it; a Binder puts a document's
// values in those columns, or says that they do not fit.
package schema

import (
	"errors"
	"unicode/utf8"

	"dochaul/internal/doc"
)

const (
	// maxKeys is the most distinct keys that a nested object has and still is schema rather than data.
	maxKeys = 2000
	// maxPaths bounds the memory of a schema.
	maxPaths = 250_000
	// maxExactInt is the largest integer up to which a double holds every one.
	maxExactInt = 1 << 53
	// maxIntDigits is how many digits an int64 can have.
	maxIntDigits = 19
)

// ErrTooManyPaths ends the observing of documents whose names are data.
var ErrTooManyPaths = errors.New("the documents have over 250,000 distinct paths, which no table can hold; " +
	"use --raw, or leave the varied fields out with --drop")

// A kind is a BSON type, with binary data told apart by what its subtype means.
type kind uint8

const (
	kindNull kind = iota
	kindString
	kindObjectID
	kindInt32
	kindInt64
	kindDouble
	kindDecimal
	kindUUID
	kindDate
	kindBool
	kindBinary
	kindDocument
	kindArray
	kindOther
	kindCount
)

var kindNames = [kindCount]string{
	"null", "string", "objectId", "int", "long", "double", "decimal", "uuid", "date", "bool", "binData", "object", "array", "other",
}

var kindOfType = func() (kinds [256]kind) {
	for t := range kinds {
		kinds[t] = kindOther
	}
	for t, k := range map[doc.Type]kind{
		doc.TypeNull: kindNull, doc.TypeString: kindString, doc.TypeObjectID: kindObjectID, doc.TypeInt32: kindInt32,
		doc.TypeInt64: kindInt64, doc.TypeDouble: kindDouble, doc.TypeDecimal128: kindDecimal, doc.TypeDate: kindDate,
		doc.TypeBool: kindBool, doc.TypeDocument: kindDocument, doc.TypeArray: kindArray,
	} {
		kinds[t] = k
	}
	return kinds
}()

func kindOf(v doc.Value) kind {
	if v.Type == doc.TypeBinary {
		if subtype, _ := v.Binary(); subtype == 0 {
			return kindBinary
		} else if v.IsUUID() {
			return kindUUID
		}
	}
	return kindOfType[v.Type]
}

// A node records the values at one path. The elements of an array share a node.
type node struct {
	name   string
	counts [kindCount]int64
	// place is the latest position that the field had in its object. It orders columns.
	place int

	// inexactInt is set by an integer that a double cannot hold.
	inexactInt bool
	// whole and scale are the most digits that a decimal had before and after its point.
	whole, scale int
	// nonFinite is set by a decimal that is NaN or infinite.
	nonFinite bool

	// empty is set by an object or array without elements.
	empty  bool
	fields []*node
	byName map[string]int
	// opaque says that the objects here are not looked into, having too many keys.
	opaque  bool
	element *node
	longest int
}

// A Schema records the paths and types of documents. Neither the order of
// observing nor that of joining changes it. It is not safe for concurrent use.
type Schema struct {
	root node
	// shallow leaves out what lies below the top level.
	shallow bool
	paths   int
}

// New returns an empty schema that records as much as a style's tables need.
func New(style Style) *Schema { return &Schema{shallow: style.Nesting == TopLevel} }

// Documents is how many have been observed.
func (s *Schema) Documents() int64 { return s.root.counts[kindDocument] }

// Observe records a valid BSON document.
func (s *Schema) Observe(document []byte) error {
	s.root.counts[kindDocument]++
	s.observeFields(&s.root, document)
	return s.checkSize()
}

func (s *Schema) checkSize() error {
	if s.paths > maxPaths {
		return ErrTooManyPaths
	}
	return nil
}

func (s *Schema) observeFields(n *node, document []byte) {
	place, next := 0, 0
	for name, v := range doc.Fields(document) {
		// Documents mostly have their fields in one order, which spares the map.
		if next >= len(n.fields) || n.fields[next].name != string(name) {
			var known bool
			if next, known = n.byName[string(name)]; !known {
				if !utf8.Valid(name) { // no column can have it, and a Binder rejects the document
					continue
				}
				if next = s.addField(n, string(name)); n.opaque || s.paths > maxPaths {
					return
				}
			}
		}
		field := n.fields[next]
		field.place = max(field.place, place)
		s.observe(field, v)
		place, next = place+1, next+1
	}
}

// addField returns the index of a new field, unless that makes the node opaque.
func (s *Schema) addField(n *node, name string) int {
	if len(n.fields) == maxKeys && n != &s.root {
		s.makeOpaque(n)
		return 0
	}
	if n.byName == nil {
		n.byName = map[string]int{}
	}
	n.byName[name] = len(n.fields)
	n.fields = append(n.fields, &node{name: name})
	s.paths++
	return len(n.fields) - 1
}

func (s *Schema) makeOpaque(n *node) {
	for _, field := range n.fields {
		s.paths -= field.size()
	}
	n.opaque, n.fields, n.byName = true, nil, nil
}

// size counts the fields at and below a field.
func (n *node) size() int {
	size := 1
	for _, field := range n.fields {
		size += field.size()
	}
	if n.element != nil {
		size += n.element.size() - 1
	}
	return size
}

func (s *Schema) observe(n *node, v doc.Value) {
	k := kindOf(v)
	n.counts[k]++
	switch k {
	case kindInt64:
		i, _ := v.Int()
		n.inexactInt = n.inexactInt || !exactInDouble(i)
	case kindDecimal:
		if d := doc.ReadDecimal(v.Data); d.IsFinite() {
			whole, scale := d.Digits()
			n.whole, n.scale = max(n.whole, whole), max(n.scale, scale)
		} else {
			n.nonFinite = true
		}
	case kindDocument:
		if n.empty = n.empty || v.IsEmpty(); !s.shallow && !n.opaque {
			s.observeFields(n, v.Data)
		}
	case kindArray:
		if n.empty = n.empty || v.IsEmpty(); !s.shallow {
			length := 0
			for _, element := range doc.Fields(v.Data) {
				s.observe(n.elements(), element)
				length++
			}
			n.longest = max(n.longest, length)
		}
	}
}

func (n *node) elements() *node {
	if n.element == nil {
		n.element = new(node)
	}
	return n.element
}

func exactInDouble(i int64) bool { return -maxExactInt <= i && i <= maxExactInt }

// Join adds what another schema has recorded.
func (s *Schema) Join(other *Schema) error {
	s.join(&s.root, &other.root)
	return s.checkSize()
}

func (s *Schema) join(n, other *node) {
	for k, count := range other.counts {
		n.counts[k] += count
	}
	n.place, n.longest = max(n.place, other.place), max(n.longest, other.longest)
	n.whole, n.scale = max(n.whole, other.whole), max(n.scale, other.scale)
	n.inexactInt, n.nonFinite, n.empty = n.inexactInt || other.inexactInt, n.nonFinite || other.nonFinite, n.empty || other.empty
	if other.element != nil {
		s.join(n.elements(), other.element)
	}
	if other.opaque {
		s.makeOpaque(n)
	}
	for _, field := range other.fields {
		i, known := n.byName[field.name]
		if !known && !n.opaque {
			i = s.addField(n, field.name)
		}
		if n.opaque {
			return
		}
		s.join(n.fields[i], field)
	}
}
