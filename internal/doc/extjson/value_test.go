package extjson

import (
	"bytes"
	"strings"
	"testing"

	"dochaul/internal/doc"
)

func TestParseValueTakesOneValue(t *testing.T) {
	nested := func(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }
	for text, want := range map[string]doc.Type{
		` 1 `: doc.TypeInt32, `"a"`: doc.TypeString, `null`: doc.TypeNull, `{"$numberLong":"1"}`: doc.TypeInt64, nested(doc.MaxDepth - 1): doc.TypeArray,
		``: 0, `1 2`: 0, `1,"b":2`: 0, `1}`: 0, `{"$numberLong":"x"}`: 0, nested(doc.MaxDepth): 0,
	} {
		v, err := ParseValue([]byte("before"), []byte(text), Lossless)
		data, kept := bytes.CutPrefix(v.Data, []byte("before"))
		if !kept || (err != nil) != (want == 0) || err == nil && (v.Type != want || doc.Size(want, data) != len(data)) {
			t.Errorf("%.30s gave %v, %x and %v, want the type %v", text, v.Type, v.Data, err, want)
		}
	}
	if v, err := ParseForeign(nil, []byte(`{"$numberLong":"x"}`), Lossless); err != nil || v.Type != doc.TypeDocument {
		t.Errorf("a wrapper that makes no sense gave %v and %v, want a document", v.Type, err)
	}
}
