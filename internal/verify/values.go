package verify

import (
	"bytes"
	"slices"
	"strconv"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/schema"
)

// standsFor reports whether kept, from a side with some losses, may have been made of a value from the other.
func (c *comparer) standsFor(kept, v doc.Value, own, other Losses) bool {
	top := len(c.path) == 1
	if own.has(rareTypes) && isRare(v) && !isRare(kept) {
		if plain := respelled(v, extjson.Plain); !isRare(plain) && (c.same(kept, plain) || c.standsFor(kept, plain, own, other)) {
			return true
		}
	}
	keptInt, keptIsInt := kept.Int()
	switch n, isInt := v.Int(); {
	case kept.IsNull():
		return c.has(hollows) && isHollow(v) || v.IsNull() && c.dropsNulls(top) && !c.path[len(c.path)-1].Index
	case keptIsInt && isInt:
		return c.has(intWidth) && keptInt == n
	case isNumber(kept) && isNumber(v) && c.has(numberType):
		return sameNumber(kept, v)
	case keptIsInt && v.Type == doc.TypeBool:
		return top && c.has(columnTraits) && keptInt == int64(v.Data[0])
	case kept.Type == doc.TypeString:
		class, rest, tagged := cutTag(kept.Text())
		if tagged && (c.atItemID() || top && own.has(keyTypes) && slices.Contains(c.keys, c.path[0].Name)) {
			return class == schema.ClassOf(v) && c.spells(rest, v)
		}
		return c.mayBeText(v, own, other) && c.spells(kept.Text(), v)
	}
	return kept.Type == v.Type && c.has(oddBits) && sameBits(kept, v)
}

// mayBeText reports whether text at the present path, on a side with its own losses, may stand for v.
func (c *comparer) mayBeText(v doc.Value, own, other Losses) bool {
	top := len(c.path) == 1
	switch {
	case own.dropsTypes(top), c.atItemID(), top && other.has(columnTraits): // a typed column takes text too
		return true
	case v.Type == doc.TypeObjectID || v.IsUUID(): // either way, as the speller has it, and in a column of arrays
		return other.dropsTypes(top) || c.has(columnTraits) && len(c.path) == 2 && c.path[1].Index
	}
	return false
}

func (c *comparer) atItemID() bool {
	last := len(c.path) - 1
	return c.has(idType) && c.path[last].Name == itemIDField && (last == 0 || last == 1 && c.path[0].Name == idField)
}

// spells reports whether text is the natural text of a value. It reads the text
// rather than write the value, so that it does not share a fault with a copy.
func (c *comparer) spells(text []byte, v doc.Value) bool {
	switch {
	case v.Type == doc.TypeString:
		return bytes.Equal(text, v.Text())
	case v.Type == doc.TypeBool:
		return string(text) == strconv.FormatBool(v.Data[0] != 0)
	case v.Type == doc.TypeDate:
		// Only a database's column of instants has leave to forget a zone.
		millis, err := extjson.ParseDate(text)
		return err == nil && millis == v.Millis() && (bytes.HasSuffix(text, []byte("Z")) || c.has(columnTraits))
	case isNumber(v):
		return spellsNumber(text, v)
	}
	if own, ok := appendBytesText(nil, v); ok && bytes.Equal(text, own) {
		return true
	}
	if c.has(rareTypes) && isRare(v) {
		if plain, err := extjson.AppendValue(nil, v, extjson.Plain); err == nil && bytes.Equal(text, plain) {
			return true
		}
	}
	parsed, ok := parseJSON(text)
	return ok && !v.IsNull() && c.same(parsed, v)
}

// same compares a value that came out of JSON with the one that it may stand for.
func (c *comparer) same(a, b doc.Value) bool {
	losses := c.InJSONColumns()
	inner := comparer{Losses: losses, ofA: losses, ofB: losses, wanted: 1, hidden: true, path: doc.Path{{}}}
	inner.values(doc.Step{}, a, b)
	return inner.changes == nil
}
