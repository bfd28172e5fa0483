package csv

import (
	"errors"
	"slices"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
)

// A builder turns the cells of a row into a BSON document.
type builder struct {
	*Layout
	root *node
	// nested has the node of each column, unless that is a top-level field without others below it.
	nested []*node
	// hasJSON says that cells may nest deeper than a document can.
	hasJSON bool
	json    jsonParser
	// numbered has the names of the positions so far.
	numbered []string

	// These belong to the latest row.
	number    int64
	cells     []cell
	unescaped int
	flaw      *doc.Flaw
}

func newBuilder(layout *Layout) *builder {
	paths := make([]doc.Path, len(layout.Columns))
	for i, c := range layout.Columns {
		paths[i] = c.Path
	}
	hasJSON := slices.ContainsFunc(layout.Columns, func(c Column) bool { return c.Type == JSON })
	b := &builder{Layout: layout, root: newTree(paths), nested: make([]*node, len(paths)), hasJSON: hasJSON}
	b.root.walk(func(n *node) {
		if n.column >= 0 && (n.parent != b.root || !n.isLeaf()) {
			b.nested[n.column] = n
		}
	})
	return b
}

// appendDocument takes a row with one cell for each column. If there is a flaw, what it appended is of no use.
func (b *builder) appendDocument(dst []byte, r *row) ([]byte, *doc.Flaw) {
	cells := r.cells
	if b.Positional {
		return b.appendRecord(dst, cells)
	}
	b.number, b.cells, b.unescaped, b.flaw = b.number+1, cells, 0, nil
	for _, column := range r.written {
		for n := b.nested[column]; n != nil && n.writtenIn != b.number; n = n.parent {
			n.writtenIn = b.number
		}
	}
	dst, start := doc.Begin(dst)
	for _, field := range b.root.fields {
		switch {
		case !field.isLeaf():
			if field.writtenIn == b.number {
				dst = b.appendNode(dst, field)
			}
		case !b.isVacant(&cells[field.column]):
			dst = b.appendCell(dst, field)
		case string(cells[field.column].text) != b.Null && b.Columns[field.column].Type == Text && !b.Literal:
			dst = doc.AppendString(doc.AppendName(dst, doc.TypeString, field.name), "")
		default:
			dst = doc.AppendName(dst, doc.TypeNull, field.name)
		}
	}
	dst = doc.End(dst, start)
	if len(dst)-start > doc.MaxSize {
		return dst, doc.TooLarge("BSON")
	}
	if b.hasJSON && b.flaw == nil {
		b.flaw, _ = errors.AsType[*doc.Flaw](doc.Validate(dst[start:]))
	}
	return dst, b.flaw
}

// appendNode appends an element, or nothing if all the cells at and below the node are vacant.
func (b *builder) appendNode(dst []byte, n *node) []byte {
	start := len(dst)
	if len(n.fields) > 0 {
		dst = b.appendContainer(dst, doc.TypeDocument, n.name, n.fields)
	}
	if len(n.elements) > 0 {
		before := len(dst)
		dst = b.appendContainer(dst, doc.TypeArray, n.name, n.elements)
		b.expect(before == start || len(dst) == before, n)
	}
	if n.column >= 0 && !b.isVacant(&b.cells[n.column]) {
		b.expect(len(dst) == start, n)
		dst = b.appendCell(dst, n)
	}
	return dst
}

// appendContainer appends nothing if no child has a value. In an array, a gap before a value is null.
func (b *builder) appendContainer(dst []byte, t doc.Type, name string, children []*node) []byte {
	before, end := len(dst), 0
	dst, start := doc.Begin(doc.AppendName(dst, t, name))
	for _, child := range children {
		size := len(dst)
		if child.writtenIn == b.number {
			dst = b.appendNode(dst, child)
		}
		if len(dst) > size {
			end = len(dst)
		} else if t == doc.TypeArray {
			dst = doc.AppendName(dst, doc.TypeNull, child.name)
		}
	}
	if end == 0 {
		return dst[:before]
	}
	return doc.End(dst[:end], start)
}

// expect gives the row a flaw unless something that the survey found still holds.
func (b *builder) expect(holds bool, n *node) {
	if !holds {
		b.flaw = &doc.Flaw{Path: n.name, Reason: "the row does not fit the columns found earlier; " + errChanged.Error()}
	}
}

// appendCell appends the element of a node's own cell, which is not vacant.
func (b *builder) appendCell(dst []byte, n *node) []byte {
	c, t := &b.cells[n.column], b.Columns[n.column].Type
	switch {
	case c.quoted && b.isPlaceholder(c.text):
		t = Text
	case isEmptyContainer(c.text) && (t != Text || !n.isLeaf() && (!c.quoted || b.QuotedValues)):
		t = JSON
	}
	ok := false
	switch t {
	case Text:
		text := c.text
		if hasApostrophe(text) && !b.KeepFormulas {
			text, b.unescaped = text[1:], b.unescaped+1
		}
		return doc.AppendString(doc.AppendName(dst, doc.TypeString, n.name), text)
	case Int32, Int64, Double, Decimal:
		dst, ok = b.appendNumber(dst, n.name, c.text, t)
	case Bool:
		var value bool
		value, ok = parseBool(c.text)
		if dst = append(doc.AppendName(dst, doc.TypeBool, n.name), 0); value {
			dst[len(dst)-1] = 1
		}
	case Date:
		var millis int64
		millis, ok = parseDate(c.text)
		dst = doc.AppendInt64(doc.AppendName(dst, doc.TypeDate, n.name), millis)
	case JSON:
		var v doc.Value
		v, ok = b.json.parse(c.text)
		dst = doc.AppendField(dst, n.name, v)
	}
	b.expect(ok, n)
	return dst
}

func (b *builder) appendNumber(dst []byte, name string, text []byte, t Type) (_ []byte, ok bool) {
	var n numeral
	switch {
	case !n.scan(text):
		return dst, false
	case t == Decimal:
		d, ok := n.decimal()
		return d.AppendBSON(doc.AppendName(dst, doc.TypeDecimal128, name)), ok
	case !n.isWhole():
		return doc.AppendDouble(doc.AppendName(dst, doc.TypeDouble, name), n.double()), t == Double
	}
	i, ok := n.int64()
	if t == Int64 || i != int64(int32(i)) {
		return doc.AppendInt64(doc.AppendName(dst, doc.TypeInt64, name), i), ok
	}
	return doc.AppendInt32(doc.AppendName(dst, doc.TypeInt32, name), int32(i)), ok
}

// A jsonParser reads cells that hold one value of Extended JSON.
type jsonParser struct{ data []byte }

// parse returns a value that is good until the next call.
func (p *jsonParser) parse(text []byte) (doc.Value, bool) {
	value, err := extjson.ParseValue(p.data[:0], text, extjson.Lossless)
	p.data = value.Data
	return value, err == nil
}
