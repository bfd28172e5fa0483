package expr

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/google/uuid"
)

var textFunctions = []function{
	{"concat", 1, many, concat},
	{"toLower", 1, 1, func(c *call) any { return strings.ToLower(c.text(0)) }},
	{"toUpper", 1, 1, func(c *call) any { return strings.ToUpper(c.text(0)) }},
	{"trim", 1, 1, func(c *call) any { return strings.TrimSpace(c.text(0)) }},
	{"substring", 2, 3, substring},
	{"replace", 3, 3, replace},
	{"split", 2, 2, split},
	{"indexOf", 2, 2, func(c *call) any { return findFolded(c, strings.Index) }},
	{"lastIndexOf", 2, 2, func(c *call) any { return findFolded(c, strings.LastIndex) }},
	{"startsWith", 2, 2, func(c *call) any { return strings.HasPrefix(folded(c.text(0)), folded(c.text(1))) }},
	{"endsWith", 2, 2, func(c *call) any { return strings.HasSuffix(folded(c.text(0)), folded(c.text(1))) }},
	{"escape", 2, 2, escape},
	{"required", 1, 1, required},
	{"guid", 0, 1, guid},
}

// Positions and lengths are in UTF-16 code units, as in .NET.
func units(text string) []uint16 { return utf16.Encode([]rune(text)) }

func fromUnits(units []uint16) string { return string(utf16.Decode(units)) }

func folded(text string) string { return strings.Map(unicode.ToUpper, text) }

func concat(c *call) any {
	var text strings.Builder
	for i := 0; c.has(i) && text.Len() <= MaxText; i++ {
		text.WriteString(c.spelled(c.value(i)))
	}
	if text.Len() > MaxText {
		c.fail(errTooLong)
	}
	return text.String()
}

func substring(c *call) any {
	text, start := units(c.text(0)), c.integer(1)
	length := int64(len(text)) - start
	if c.has(2) {
		length = c.integer(2)
	}
	if start < 0 || length < 0 || length > int64(len(text))-start {
		c.failf("a text of %d characters has no %d from position %d", len(text), length, start)
		return nil
	}
	return fromUnits(text[start:][:length])
}

func replace(c *call) any {
	text, old, replacement := c.text(0), c.text(1), c.text(2)
	switch {
	case old == "":
		c.failf("the text to replace is empty")
	case len(text)+strings.Count(text, old)*(len(replacement)-len(old)) > MaxText:
		c.fail(errTooLong)
	default:
		return strings.ReplaceAll(text, old, replacement)
	}
	return nil
}

func split(c *call) any {
	text, separator := c.text(0), c.text(1)
	if separator == "" {
		return []any{text}
	}
	pieces := []any{}
	for piece := range strings.SplitSeq(text, separator) {
		if pieces = append(pieces, piece); len(pieces) > MaxItems {
			break
		}
	}
	return c.bounded(pieces)
}

func findFolded(c *call, find func(text, sought string) int) int64 {
	text := folded(c.text(0))
	at := find(text, folded(c.text(1)))
	if at < 0 {
		return -1
	}
	return int64(len(units(text[:at])))
}

func guid(c *call) any {
	id := uuid.New()
	usual := id.String()
	if !c.has(0) {
		return usual
	}
	switch format := c.text(0); strings.ToUpper(format) {
	case "D", "":
		return usual
	case "N":
		return fmt.Sprintf("%x", id[:])
	case "B":
		return "{" + usual + "}"
	case "P":
		return "(" + usual + ")"
	case "X":
		var last []string
		for b := range slices.Chunk(id[8:], 1) {
			last = append(last, fmt.Sprintf("%#x", b))
		}
		return fmt.Sprintf("{%#x,%#x,%#x,{%s}}", id[:4], id[4:6], id[6:8], strings.Join(last, ","))
	default:
		c.failf("the format %.20q is not one of N, D, B, P and X", format)
		return nil
	}
}
