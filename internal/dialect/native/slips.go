package native

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"dochaul/internal/expr"
	"dochaul/internal/job"
	"dochaul/internal/lazyregexp"
)

// The usual slips in YAML that is typed or pasted. Several are valid, and mean something else.
const (
	noBreakSpaces = "it has no-break spaces, as text from a web page may; put plain ones in their place"
	backslashes   = `between double quotes, a backslash starts a code such as \n; put single quotes around a Windows path`
	tightColon    = "put a space after each key's colon, or quotes around the whole value"
)

var tightKey = lazyregexp.New(`(^\s*(- )?|[{,]\s*)[\w$.-]+:[^\s/\\]`)

// notYAML words the parser's error. It repeats nothing of the file, which may have passwords.
func (r *reader) notYAML(text string, err error) {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		r.wrong(job.Place{File: r.file}, "this is not YAML")
		return
	}
	mark, message := syntax.Mark, syntax.Message
	if strings.Contains(message, "expected ':'") || strings.Contains(message, "end of stream") { // which shows only further on
		mark = cmp.Or(syntax.ContextMark, mark)
	}
	line := lineOf(text, mark.Line)
	switch start := strings.TrimLeft(line, " "); {
	case strings.Contains(message, "max depth"):
		message = fmt.Sprintf("it is nested more than %d deep", expr.MaxDepth)
	case strings.Contains(message, "unknown anchor"):
		message = "this alias has no anchor before it; put quotes around a value that starts with *"
	case strings.Contains(message, "unknown escape"), strings.Contains(message, "hexadecimal"):
		message = backslashes
	case strings.Contains(text, "\x00"):
		message = "it has zero bytes; save the file as UTF-8"
	case strings.Contains(text, ":\u00a0"), strings.Contains(text, "\n\u00a0"):
		message = noBreakSpaces
	case strings.HasPrefix(start, "\t"):
		message = "indent with spaces, not tabs"
	case strings.Contains(message, "cannot start any token") && strings.Contains(line, "@"):
		message = "put quotes around a value that starts with @"
	case strings.HasPrefix(start, "```"):
		message = "take out the lines of backticks around the text"
	case tightKey.MatchString(line):
		message += "; " + tightColon
	}
	r.wrong(job.Place{File: r.file, Line: mark.Line, Column: mark.Column}, "this is not YAML: %s", message)
}

func lineOf(text string, number int) string {
	for line := range strings.Lines(text) {
		if number--; number == 0 {
			return line
		}
	}
	return ""
}

// refusePastedText notices what a word processor or a web page has put in place of YAML's punctuation.
func (r *reader) refusePastedText(it *item) {
	switch first, _ := utf8.DecodeRuneInString(it.text); {
	case !it.plain:
	case strings.ContainsRune("“”„‘’", first):
		r.wrong(it.Place, "YAML takes curly quotes for part of the text; put straight ones in their place, or around them")
	case first == '\u00a0', strings.Contains(it.text, ":\u00a0"):
		r.wrong(it.Place, "%s", noBreakSpaces)
	}
}

// refuseTightColon notices {a:1}, which to YAML is the key a:1 without a value.
func (r *reader) refuseTightColon(key, value *item) {
	if key.plain && strings.Contains(key.text, ":") && value.plain && value.text == "" {
		r.wrong(key.Place, "%s", tightColon)
	}
}

// lostBackslash matches what YAML makes of a path such as C:\temp\new.
var lostBackslash = lazyregexp.New(`^[^@]*[\pL\pN:.][\x00-\x1f\x{85}\x{2028}\x{2029}][\pL\pN]`)

// refuseMangledPath is for a value that may be a path, and is not meant to have tabs or line breaks.
func (r *reader) refuseMangledPath(it *item) {
	if it != nil && it.escaped && lostBackslash.MatchString(it.text) {
		r.wrong(it.Place, "%s", backslashes)
	}
}

// refuseLostDigits is for a value without a declared type, where 2024.10 is as likely a name as a number.
func (r *reader) refuseLostDigits(it *item) {
	for _, inner := range it.values {
		r.refuseLostDigits(inner)
	}
	if it.shape != scalar || strings.ContainsAny(it.text, "eE") {
		return
	}
	if number, ok := it.value().(float64); ok {
		if printed := strconv.FormatFloat(number, 'f', -1, 64); printed != strings.TrimSuffix(it.text, ".0") {
			r.wrong(it.Place, "as a number this loses digits; put quotes around it, or declare its type")
		}
	}
}
