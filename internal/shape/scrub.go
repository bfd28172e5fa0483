package shape

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"

	"dochaul/internal/doc"
)

// hashSize is how many bytes of a keyed hash stand for a masked value.
const hashSize = 16

// A Mask hides the values at a path.
type Mask struct {
	Path doc.Path
	// Hash puts a keyed hash in a value's place, rather than null.
	Hash bool
}

// ParseMask reads PATH=hash or PATH=null.
func ParseMask(text string) (Mask, error) {
	i := strings.LastIndex(text, "=")
	how := strings.ToLower(strings.TrimSpace(text[i+1:]))
	if i < 0 || how != "hash" && how != "null" {
		return Mask{}, fmt.Errorf("%q is not PATH=hash or PATH=null", text)
	}
	path, err := ParsePath(text[:i])
	return Mask{Path: path, Hash: how == "hash"}, err
}

// ParsePath reads a path as an option gives it, with or without JSONPath's leading $.
func ParsePath(text string) (doc.Path, error) {
	return doc.ParsePath(strings.TrimPrefix(strings.TrimSpace(text), "$."))
}

type action uint8

const (
	dropValue action = iota
	nullValue
	hashValue
)

func (m Mask) action() action {
	if m.Hash {
		return hashValue
	}
	return nullValue
}

// A scrub drops or masks the values at a path. The path goes through arrays: a
// name applies to each element, and a position to one.
type scrub struct {
	sought
	action action
	// renames says that a mapping keeps the value under another name.
	renames bool
}

// beyond returns what is left of a path past a field of an object, if the path leads there. A name with dots or brackets
// counts as the steps that it spells, since a CSV file nests it or not by what its cells hold. A mapping would not read such a field.
func (s *scrub) beyond(name []byte, path doc.Path) (rest doc.Path, leads bool) {
	size := len(path[0].Name)
	switch {
	case len(name) < size || string(name[:size]) != path[0].Name:
		return nil, false
	case len(name) > size && (s.renames || !separatesSteps(rune(name[size]))):
		return nil, false
	}
	rest = path[1:]
	for step := range bytes.FieldsFuncSeq(name[size:], separatesSteps) {
		switch {
		case len(rest) == 0:
		case string(step) == rest[0].Name:
			rest = rest[1:]
		case rest[0].Index || len(bytes.Trim(step, "0123456789")) > 0: // else a position, which a name goes through
			return nil, false
		}
	}
	return rest, true
}

func separatesSteps(c rune) bool { return c == '.' || c == '[' || c == ']' }

// scrub applies rules in turn, on the buffers from step first on.
func (w *work) scrub(document []byte, rules []*scrub, first int) []byte {
	for i, rule := range rules {
		document = w.step(first+i, func(dst []byte) []byte {
			return w.appendScrubbed(dst, doc.Value{Type: doc.TypeDocument, Data: document}, rule, rule.path)
		})
	}
	return document
}

// appendScrubbed appends a container's data, with rule applied at path below it.
func (w *work) appendScrubbed(dst []byte, container doc.Value, rule *scrub, path doc.Path) []byte {
	inArray := container.Type == doc.TypeArray
	dst, start := doc.Begin(dst)
	for name, v := range doc.Fields(container.Data) {
		rest, leads := path, true
		if !inArray || path[0].Index {
			rest, leads = rule.beyond(name, path)
		}
		if !leads {
			dst = doc.AppendField(dst, name, v)
			continue
		}
		switch {
		case len(rest) == 0:
			rule.find()
			if rule.action == hashValue {
				dst = w.appendHashed(dst, name, v)
			} else if rule.action == nullValue || inArray { // later elements keep their places
				dst = doc.AppendName(dst, doc.TypeNull, name)
			}
		case v.IsContainer():
			dst = w.appendScrubbed(doc.AppendName(dst, v.Type, name), v, rule, rest)
		default:
			dst = doc.AppendField(dst, name, v)
		}
	}
	return doc.End(dst, start)
}

// appendHashed appends an element whose value is a hash of v, or of each of its
// elements. Equal values get equal hashes, so they still join. Null stays null.
func (w *work) appendHashed(dst, name []byte, v doc.Value) []byte {
	switch v.Type {
	case doc.TypeNull:
		return doc.AppendField(dst, name, v)
	case doc.TypeArray:
		dst, start := doc.Begin(doc.AppendName(dst, v.Type, name))
		for position, element := range doc.Fields(v.Data) {
			dst = w.appendHashed(dst, position, element)
		}
		return doc.End(dst, start)
	}
	w.key = doc.AppendKey(w.key[:0], v)
	w.mac.Reset()
	w.mac.Write(w.key)
	w.key = w.mac.Sum(w.key[:0])
	dst = doc.AppendInt32(doc.AppendName(dst, doc.TypeString, name), 2*hashSize+1)
	return append(hex.AppendEncode(dst, w.key[:hashSize]), 0)
}
