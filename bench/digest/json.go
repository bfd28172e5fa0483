package digest

import (
	"encoding/json"
	"strconv"
	"strings"
)

// JSON returns the values in valid JSON. The wrappers of Extended JSON, such as
// $date, are no part of a path.
func (p Path) JSON(text string) Values {
	t := tokens{text}
	return t.value(p, t.next())
}

// tokens splits JSON many times faster than the standard decoder, by trusting it.
type tokens struct{ rest string }

// value reads the value that starts with a token.
func (t *tokens) value(p Path, token string) (sum Values) {
	switch token {
	case "null":
	case "{":
		for token = t.next(); token != "}"; token = t.next() {
			switch name := unquote(token); {
			case name == "$binary":
				sum += t.binary(p)
			case strings.HasPrefix(name, "$"):
				sum += t.value(p, t.next())
			default:
				sum += t.value(p.field(name), t.next())
			}
		}
	case "[":
		for i, token := 0, t.next(); token != "]"; i, token = i+1, t.next() {
			sum += t.value(p.child(strconv.Itoa(i)), token)
		}
	default:
		sum = p.text(unquote(token))
	}
	return sum
}

// binary reads the object that wraps binary data.
func (t *tokens) binary(p Path) (sum Values) {
	t.next()
	for name := t.next(); name != "}"; name = t.next() {
		if value := t.next(); unquote(name) == "base64" {
			sum = p.text(unquote(value))
		}
	}
	return sum
}

// next returns a bracket, a quoted string or a bare word.
func (t *tokens) next() string {
	text := t.rest
	for isSeparator(text[0]) {
		text = text[1:]
	}
	end := 1
	switch text[0] {
	case '{', '}', '[', ']':
	case '"':
		for ; text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		end++
	default:
		for end < len(text) && !isSeparator(text[end]) && text[end] != '}' && text[end] != ']' {
			end++
		}
	}
	t.rest = text[end:]
	return text[:end]
}

func isSeparator(c byte) bool { return c <= ' ' || c == ',' || c == ':' }

func unquote(token string) string {
	switch {
	case token[0] != '"':
		return token
	case !strings.Contains(token, `\`):
		return token[1 : len(token)-1]
	}
	var text string
	_ = json.Unmarshal([]byte(token), &text) // it is valid
	return text
}
