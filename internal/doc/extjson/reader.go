package extjson

import (
	"bytes"
	"encoding/binary"
	"errors"

	"dochaul/internal/doc"
)

// maxNesting bounds the brackets of a text whose BSON is within doc.MaxDepth:
// code with scope takes two for each level, and a DBPointer three for none.
const maxNesting = 2*doc.MaxDepth + 3

// AppendBSON appends the one JSON object of a text as a BSON document.
//
// In the plain mode the text is strict JSON, and names with $ are ordinary. In
// the others it may hold wrappers in canonical, relaxed or legacy form, and the
// shell's spellings of values. No integer is rounded: see parser.number.
//
// An error is a *doc.Flaw, and leaves dst at its old length.
func AppendBSON(dst, json []byte, mode Mode) ([]byte, error) {
	p := newParser(json, mode)
	i, flaw := p.objectStart()
	if flaw != nil {
		return dst, flaw
	}
	out, flaw := p.outermost(dst, i)
	return conclude(dst, out, flaw, "BSON")
}

// ParseValue is AppendBSON for a text of any one value, which is to be a field's. The result's Data is dst with the value's bytes appended.
func ParseValue(dst, json []byte, mode Mode) (doc.Value, error) {
	p := newParser(json, mode)
	p.nesting++
	out, t, i, flaw := p.value(dst, 0)
	if flaw == nil && p.deepAt > 0 {
		holder, start := doc.Begin(nil)
		flaw = p.checkDepth(doc.End(doc.AppendField(holder, "", doc.Value{Type: t, Data: out[len(dst):]}), start))
	}
	if flaw == nil && p.nothingAfter(i) != nil {
		flaw = &doc.Flaw{Offset: i, Reason: "the JSON goes on after its value"}
	}
	out, err := conclude(dst, out, flaw, "BSON")
	return doc.Value{Type: t, Data: out}, err
}

// ParseForeign is ParseValue for what another program may have written. Names with a $ that make no wrapper are ordinary ones.
func ParseForeign(dst, json []byte, mode Mode) (doc.Value, error) {
	v, err := ParseValue(dst, json, mode)
	if err != nil && mode != Plain {
		return ParseValue(dst, json, Plain)
	}
	return v, err
}

func newParser(json []byte, mode Mode) parser {
	if mode == Plain {
		return parser{src: json, dialect: strictJSON}
	}
	return parser{src: json, dialect: extendedJSON}
}

// outermost reads the object or array at i, which is all of the text and never a wrapper.
func (p *parser) outermost(dst []byte, i int) (_ []byte, flaw *doc.Flaw) {
	start := len(dst)
	if p.src[i] == '{' {
		dst, i, flaw = p.object(dst, i)
	} else {
		dst, i, flaw = p.array(dst, i)
	}
	if flaw == nil && p.deepAt > 0 {
		flaw = p.checkDepth(dst[start:])
	}
	if flaw != nil {
		return nil, flaw
	}
	return dst, p.nothingAfter(i)
}

// checkDepth takes what was made of a text that nests deeply. The brackets of wrappers are not levels, so only the BSON can tell.
func (p *parser) checkDepth(document []byte) *doc.Flaw {
	deep, ok := errors.AsType[*doc.Flaw](doc.Validate(document))
	if ok {
		deep.Offset = p.deepAt
	}
	return deep
}

// open counts the bracket at i, and reports whether the text may nest so deeply.
func (p *parser) open(i int) bool {
	if p.nesting++; p.nesting > doc.MaxDepth && p.deepAt == 0 {
		p.deepAt = i
	}
	return p.nesting <= maxNesting
}

// finish ends the document or array that starts at dst[start].
func (p *parser) finish(dst []byte, start int) []byte {
	p.nesting--
	dst = append(dst, 0)
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start))
	return dst
}

// object reads an object as a document, whatever its names.
func (p *parser) object(dst []byte, i int) (_ []byte, _ int, flaw *doc.Flaw) {
	if !p.open(i) {
		return nil, 0, tooDeepAt(p.deepAt)
	}
	src, start := p.src, len(dst)
	dst = append(dst, 0, 0, 0, 0)
	if i = p.skipSpace(i + 1); at(src, i) == '}' {
		return p.finish(dst, start), i + 1, nil
	}
	for {
		tag, end := len(dst), i
		if at(src, i) == '"' {
			dst, end = appendText(append(dst, 0), src, i+1)
		}
		if end+2 < len(src) && end > i && src[end] == '"' && src[end+1] == ':' {
			i = end + 2
		} else if dst, i, flaw = p.name(append(dst[:tag], 0), i); flaw != nil {
			return nil, 0, flaw
		}
		name := dst[tag+1:]
		var t doc.Type
		if dst, t, i, flaw = p.value(append(dst, 0), i); flaw != nil {
			return nil, 0, flaw.InField(name)
		}
		dst[tag] = byte(t)
		if i+1 < len(src) && src[i] == ',' && src[i+1] == '"' {
			i++
			continue
		}
		var closed bool
		if i, closed, flaw = p.separator(i, '}'); closed || flaw != nil {
			return p.finish(dst, start), i, flaw
		}
	}
}

// name reads a name in any form, and its colon.
func (p *parser) name(dst []byte, start int) (_ []byte, i int, flaw *doc.Flaw) {
	from := len(dst)
	switch c := at(p.src, start); {
	case c == '"' || c == '\'' && p.dialect == shellSyntax:
		dst, i, flaw = p.quoted(dst, start)
	case p.dialect == shellSyntax:
		dst, i, flaw = p.bareName(dst, start)
	default:
		flaw = p.expected(start, "a name in double quotes")
	}
	if flaw != nil {
		return nil, 0, flaw
	}
	if bytes.IndexByte(dst[from:], 0) >= 0 {
		return nil, 0, badValue(start, dst[from:], errNULInName)
	}
	i, flaw = p.colon(i)
	return dst, i, flaw
}

var errNULInName = errors.New("holds a NUL character, which a BSON name cannot")

func (p *parser) array(dst []byte, i int) (_ []byte, _ int, flaw *doc.Flaw) {
	if !p.open(i) {
		return nil, 0, tooDeepAt(p.deepAt)
	}
	src, start := p.src, len(dst)
	dst = append(dst, 0, 0, 0, 0)
	if i = p.skipSpace(i + 1); at(src, i) == ']' {
		return p.finish(dst, start), i + 1, nil
	}
	for index := 0; ; index++ {
		tag := len(dst)
		if tag-start > doc.MaxSize { // short numbers grow several times over
			return nil, 0, doc.TooLarge("BSON")
		}
		dst = append(appendUint(append(dst, 0), uint64(index)), 0)
		var t doc.Type
		if dst, t, i, flaw = p.value(dst, i); flaw != nil {
			return nil, 0, flaw.InElement(index)
		}
		dst[tag] = byte(t)
		if at(src, i) == ',' && p.dialect != shellSyntax {
			i++
			continue
		}
		var closed bool
		if i, closed, flaw = p.separator(i, ']'); closed || flaw != nil {
			return p.finish(dst, start), i, flaw
		}
	}
}

// value reads any value, with any space before it, and appends its bytes.
func (p *parser) value(dst []byte, i int) (_ []byte, _ doc.Type, _ int, flaw *doc.Flaw) {
	c := at(p.src, i)
	if c <= ' ' || c == '/' {
		i = p.skipSpace(i)
		c = at(p.src, i)
	}
	switch {
	case c == '"':
		start := len(dst)
		if dst, i = appendText(append(dst, 0, 0, 0, 0), p.src, i+1); at(p.src, i) == '"' {
			i++
		} else if dst, i, flaw = p.restOfQuoted(dst, i, '"'); flaw != nil {
			return nil, 0, 0, flaw
		}
		return finishString(dst, start), doc.TypeString, i, nil
	case isDigit(c) || c == '-' && isDigit(at(p.src, i+1)):
		return p.number(dst, i)
	case c == '{':
		return p.objectOrWrapper(dst, i)
	case c == '[':
		dst, i, flaw = p.array(dst, i)
		return dst, doc.TypeArray, i, flaw
	}
	end, ok := p.literal(i)
	switch {
	case !ok:
		return p.shellValue(dst, i)
	case c == 't':
		return append(dst, 1), doc.TypeBool, end, nil
	case c == 'f':
		return append(dst, 0), doc.TypeBool, end, nil
	default:
		return dst, doc.TypeNull, end, nil
	}
}

// finishString ends the string whose four bytes of length are at dst[start].
func finishString(dst []byte, start int) []byte {
	dst = append(dst, 0)
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

// objectOrWrapper reads the object at start as a document, and if that turns
// out to be a wrapper, replaces it with the value that it stands for.
func (p *parser) objectOrWrapper(dst []byte, start int) ([]byte, doc.Type, int, *doc.Flaw) {
	if p.dialect == strictJSON {
		dst, i, flaw := p.object(dst, start)
		return dst, doc.TypeDocument, i, flaw
	}
	if w, text, end := p.simpleWrapper(start); w.holdsText() {
		if out, err := w.appendFromText(dst, text); err == nil {
			return out, wrappers[w].makes, end, nil
		}
	}
	from := len(dst)
	dst, i, flaw := p.object(dst, start)
	if flaw != nil {
		return nil, 0, 0, flaw
	}
	document := dst[from:]
	if !startsWithDollar(document) {
		return dst, doc.TypeDocument, i, nil
	}
	w := wrapperOf(document)
	if w == noWrapper || w == wrapsLegacyRegex && p.dialect == shellSyntax { // in a query, $regex is an operator
		return dst, doc.TypeDocument, i, nil
	}
	out, t, flaw := w.unwrap(dst, document)
	if flaw != nil {
		flaw.Offset = start
		return nil, 0, 0, flaw
	}
	return append(out[:from], out[len(dst):]...), t, i, nil
}

// simpleWrapper is a short cut for the object at i if it has the form
// {"$name":"text"} without escapes, as nearly all wrappers do.
func (p *parser) simpleWrapper(i int) (w wrapper, text []byte, end int) {
	src := p.src
	if i++; at(src, i) != '"' {
		i = p.skipSpace(i)
	}
	if at(src, i+1) != '$' || src[i] != '"' {
		return noWrapper, nil, 0
	}
	end = textEnd(src, i+1)
	if w = wrapperNamed(src[i+1 : end]); at(src, end) != '"' {
		return noWrapper, nil, 0
	}
	if i = end + 2; at(src, end+1) != ':' || at(src, i) != '"' {
		colon, ok := p.find(end+1, ':')
		if i = p.skipSpace(colon + 1); !ok || at(src, i) != '"' {
			return noWrapper, nil, 0
		}
	}
	end = textEnd(src, i+1)
	if brace, ok := p.find(end+1, '}'); ok && src[end] == '"' {
		return w, src[i+1 : end], brace + 1
	}
	return noWrapper, nil, 0
}
