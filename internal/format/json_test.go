package format

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"dochaul/internal/doc"
)

func inUTF16(text string, bigEndian bool) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		if bigEndian {
			unit = unit<<8 | unit>>8
		}
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

// In these texts, «» mark the entries.
var jsonFiles = []struct{ name, text, failure string }{
	{name: "empty", text: ""},
	{name: "blank", text: " \r\n\t\n"},
	{name: "lines", text: "«{\"a\":1}»\n«{\"a\":[{},{}]}»\n"},
	{name: "no last line break", text: "«{}»\n«{\"a\":1}»"},
	{name: "CRLF and blank lines", text: "\r\n«{\"a\":1}»\r\n\r\n  «{\"a\":2}»  \r\n"},
	{name: "concatenated", text: `«{"a":1}»«{"a":2}» «{"a":3}»`},
	{name: "commas", text: "«{\"a\":1}»,«{\"a\":2}»,\n«{\"a\":3}»\n,«{\"a\":4}»,"},
	{name: "punctuation in strings", text: `«{"a":"}{\"\\","b":"it's ]["}»«{"|":"\\\\"}»`},
	{name: "shell", text: "«{_id: ObjectId(\"5f\"), a: 'x\"}', b: 'it\\'s'}»\n«{a: /x{2}/}»"},
	{name: "invalid UTF-8", text: "«{\"a\":\"\xff\xfe\xa2\xfb\x8a\"}»\n«{}»"},
	{name: "pretty", text: "«{\n  \"a\": [\n    {\"b\":1},\n    {\"b\":2}\n  ]\n}»\n«{}»\n«{\n\t\"a\": 1\n}»"},
	{name: "pretty, joined", text: "«{\n  \"a\": 1\n}»«{\n  \"a\": 2\n}», «{\n  \"a\": 3\n}»"},
	{name: "pretty without indent", text: "«{\n\"a\": [\n{\n\"b\": 1\n},\n{}\n]\n}»\n«{}»"},
	{name: "rows at the margin", text: "«{\"rows\":[\n{\"a\":1},\n{\"a\":2}\n]}»\n«{\"a\":\n{}\n}»"},
	{name: "hanging indent", text: "«{'a': 1,\n 'b': 2}»\n«{'a': 3,\n 'b': 4}»\n"},

	{name: "array", text: `[«{"a":1}»,«{"a":[2]}»]`},
	{name: "empty arrays", text: "[]\n[ ]"},
	{name: "pretty array", text: "[\r\n  «{\r\n    \"a\": 1\r\n  }»,\r\n  «{}»\r\n]\r\n"},
	{name: "several arrays", text: "[«{}»][«{}»]\n[«{}»,]\n«{}»"},
	{name: "elements that are not objects", text: "[«1» ,«\"a,]\\\"\"»,«[{},\n{}]»,«null»\n,«{}»]"},
	{name: "banner before an array", text: "«connecting to: test»\n[«{}»]"},

	{name: "cut in a string", text: "«{\"a\":\"x»\n«{\"b\":1}»\n«{\"b\":2}»"},
	{name: "cut in an escape", text: "«{\"a\":\"x\\»\n«{\"b\":1}»"},
	{name: "cut after a colon", text: "«{\"a\":»\n«{\"b\":1}»\n«{\"b\":2}»"},
	{name: "cut before the last line", text: "«{\"a\":[»\n«{\"b\":1}»\n"},
	{name: "cut after an element", text: "«{\"a\":[{},»\r\n«{\"b\":1}»\r\n«{\"b\":2}»"},
	{name: "cut after the brace", text: "«{»\n«{\"b\":1}»"},
	{name: "cut thrice", text: "«{\"a\":»\n«{\"a\":[{},»\n«{\"a\":[»\n«{\"b\":1}»\n«{\"b\":2}»"},
	{name: "cut last line", text: "«{}»\n«{\"a\":[1,»"},
	{name: "cut among commas", text: "«{\"a\":»\n«{\"b\":1}»,\n«{\"b\":2}»,\n«{\"b\":3}»"},
	{name: "cut before an indented line", text: "«{\"a\":1»\n  «{\"b\":1}»"},
	{name: "cut, and a tail later", text: "«{\"a\":»\n«{\"b\":1}»\n«\"c\":1}»\n«{}»"},
	{name: "line break in a string", text: "«{\"a\":\"x»\n«y\",\"b\":[{}]}»\n«{}»"},
	{name: "extra brace", text: "«{\"a\":1}}»\n«{\"a\":1},\"b\":[{}]}»\n«{}»"},
	{name: "wrong bracket", text: "«{\"a\":[1}»\n«{\"a\":1]»\n«{}»"},
	{name: "text", text: "«{}»\n«it's {not} JSON»\n«{} nor this»\n«{}»"},
	{name: "lines that are not objects", text: "«{}»\n«42»\n«[{},{}]»\n«[1,»\n«\"x\"»\n«{}»"},

	{name: "pretty, comma missing", text: "«{\n  \"a\": [\n    {}\n    {}\n  ]\n}»\n«{}»"},
	{name: "pretty, cut off", text: "«{}»\n«{\n  \"a\": [\n    {},\n    {}»\n"},
	{name: "pretty, brace missing", text: "«{\n  \"a\": [\n    {},\n    {}\n  ]»\n«{\n  \"b\": 1\n}»"},
	{name: "pretty, extra brace", text: "«{\n  \"a\": 1},\n  \"b\": [\n    {},\n    {}\n  ]\n}»\n«{}»"},
	{name: "pretty, open string", text: "«{\n  \"a\": \"x,\n  \"b\": [\n    {},\n    {}\n  ]\n}»\n«{}»"},
	{name: "pretty, start missing", text: "«\"b\": [\n    {},\n    {}\n  ]\n}»\n«{}»"},
	{name: "no indent, comma missing", text: "«{\n\"a\": [\n{}\n{}\n]\n}»\n«{}»"},
	{name: "rows, comma missing", text: "«{\"rows\":[\n{},\n{}\n{},\n{}\n]}»\n«{}»"},
	{name: "rows, cut off", text: "«{\"rows\":[\n{},\n{},\n{}»"},

	{"array cut in an element", "[«{}»,\n{\"a\":", "line 2 (offset 5): the file ends before its array does"},
	{"array cut after an element", "[«{}»,«{}»", "ends before its array does"},
	{"array without a comma", "[«{}»\n{}]", "line 2 (offset 4): the array is broken"},
	{"array with two commas", "[«{}»,,{}]", "an element should be here"},
	{"array with an open string", "[«{}»,\n{\"a\":\"x},\n{}]", "line 2 (offset 5): the array is broken, so nothing after this place can be read: a string"},
	{"array with a wrong bracket", "[«{}»,\n{\"a\":1,\n{}]", "do not match"},
}

func unmark(marked string) (text string, entries []entry) {
	for {
		before, rest, found := strings.Cut(marked, "«")
		if text += before; !found {
			return text, entries
		}
		var body string
		body, marked, _ = strings.Cut(rest, "»")
		entries = append(entries, entry{int64(strings.Count(text, "\n") + 1), body})
		text += body
	}
}

func TestJSONFiles(t *testing.T) {
	for _, file := range jsonFiles {
		t.Run(file.name, func(t *testing.T) {
			text, want := unmark(file.text)
			savedAs := map[string]string{"UTF-8": text, "UTF-8 with a mark": "\ufeff" + text}
			if file.name != "invalid UTF-8" {
				savedAs["UTF-16LE"], savedAs["UTF-16BE"] = inUTF16(text, false), inUTF16(text, true)
			}
			for charset, saved := range savedAs {
				for _, c := range allCompressions {
					data := c.compress(nil, []byte(saved))
					got := readAll(bytes.NewReader(data), doc.JSON, Position{}, roomy)
					if !slices.Equal(got.entries, want) || !got.failedWith(file.failure) {
						t.Fatalf("%s %s: got %v, %v\nwant %v, %s", charset, c, got.entries, got.err, want, file.failure)
					}
					checkSteady(t, data, doc.JSON, rand.New(rand.NewPCG(1, 1)))
				}
			}
		})
	}
}

func randomValue(r *rand.Rand, depth int) any {
	switch kind := r.IntN(5); {
	case kind == 0 && depth < 4:
		return randomObject(r, depth+1)
	case kind == 1 && depth < 4:
		list := make([]any, r.IntN(4))
		for i := range list {
			list[i] = randomValue(r, depth+1)
		}
		return list
	case kind == 2:
		return r.IntN(1000)
	default:
		return randomText(r, r.IntN(12), "a", "é", `"`, `\`, "{", "}", "[", "]", "'", "\n", ",", ":", " ")
	}
}

func randomObject(r *rand.Rand, depth int) map[string]any {
	object := map[string]any{}
	for range r.IntN(5) {
		object[randomText(r, 2, "k", "x", "}")] = randomValue(r, depth)
	}
	return object
}

func randomText(r *rand.Rand, count int, pieces ...string) string {
	var text strings.Builder
	for range count {
		text.WriteString(pieces[r.IntN(len(pieces))])
	}
	return text.String()
}

// respace puts random blank space between the tokens of compact JSON.
func respace(r *rand.Rand, compact []byte) string {
	var text strings.Builder
	inString, escaped := false, false
	for i, c := range compact {
		if !inString && i > 0 && (isAnyOf(c, "{}[],:") || isAnyOf(compact[i-1], "{[,:")) {
			text.WriteString(randomText(r, r.IntN(3), "\n", " ", "\r\n"))
		}
		text.WriteByte(c)
		inString = inString != (c == '"' && !escaped)
		escaped = c == '\\' && !escaped
	}
	return text.String()
}

func TestValidObjectsInAnyLayout(t *testing.T) {
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 0))
		marked := make([]string, 1+r.IntN(6))
		for i := range marked {
			object := randomObject(r, 0)
			compact, _ := json.Marshal(object)
			pretty, _ := json.MarshalIndent(object, "", randomText(r, r.IntN(3), " ", "\t"))
			marked[i] = "«" + []string{string(compact), string(pretty), respace(r, compact)}[r.IntN(3)] + "»"
		}
		file := strings.Join(marked, randomText(r, r.IntN(4), "\n", " ", ","))
		if seed%3 == 0 {
			file = "[" + strings.Join(marked, ","+randomText(r, r.IntN(3), "\n", " ")) + "]"
		}
		text, want := unmark(file)
		if got := checkSteady(t, []byte(text), doc.JSON, r); !slices.Equal(got.entries, want) || got.err != nil {
			t.Fatalf("seed %d: %s\ngot %v, %v", seed, file, got.entries, got.err)
		}
	}
}

func TestBadLinesTakeNoGoodOnes(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 1))
		file := "«{}»\n"
		for range 12 {
			line, _ := json.Marshal(randomObject(r, 0))
			switch r.IntN(8) {
			case 0, 1, 2:
				line = bytes.TrimRight(line[:1+r.IntN(len(line)-1)], " \xc3")
			case 3:
				line = []byte("{}»\n«" + randomText(r, 1, "plain text", "42", `"text"`, "[1,2]", "null", "it's"))
			}
			file += "«" + string(line) + "»\n"
		}
		text, want := unmark(file)
		if got := readAll(strings.NewReader(text), doc.JSON, Position{}, roomy); !slices.Equal(got.entries, want) {
			t.Fatalf("seed %d:\n%s\ngot %v", seed, file, got.entries)
		}
	}
}

func TestDamagedPrettyObjectIsNeverSeveralGoodOnes(t *testing.T) {
	for seed := range uint64(25) {
		r := rand.New(rand.NewPCG(seed, 2))
		object := map[string]any{"a": randomValue(r, 0), "b": []any{randomObject(r, 2), randomObject(r, 2)}, "c": randomObject(r, 1)}
		pretty, _ := json.MarshalIndent(object, "", "  ")
		for i := range pretty {
			for _, damaged := range [][]byte{pretty[:i], slices.Concat(pretty[:i], pretty[i+1:])} {
				entries := readAll(bytes.NewReader(damaged), doc.JSON, Position{}, roomy).entries
				good := slices.DeleteFunc(entries, func(e entry) bool { return e.text[0] != '{' || !json.Valid([]byte(e.text)) })
				if len(good) > 0 && !json.Valid(damaged) {
					t.Fatalf("seed %d:\n%s\ngave %v", seed, damaged, good)
				}
			}
		}
	}
}

func TestJumbledTextIsFramedSteadily(t *testing.T) {
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 3))
		text := randomText(r, 40, "{", "{", "}", "}", "[", "]", "\n", "\n", "\n", " ", ",", `"a":`, `"`, "'", `\`, "1", "{}")
		checkJSON(t, []byte(text), r)
	}
}

func FuzzJSONFramer(f *testing.F) {
	for _, file := range jsonFiles {
		text, _ := unmark(file.text)
		f.Add([]byte(text), uint64(1))
	}
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) {
		// The space hides any magic bytes or byte order mark.
		checkJSON(t, append([]byte(" "), data...), rand.New(rand.NewPCG(seed, 0)))
	})
}

// checkJSON checks that text is framed steadily, and that only punctuation lies outside its entries.
func checkJSON(t *testing.T, text []byte, r *rand.Rand) {
	t.Helper()
	const punctuation = " \t\r\n,[]"
	got := checkSteady(t, text, doc.JSON, r)
	rest, line := string(text), int64(1)
	for _, e := range got.entries {
		gap, after, found := strings.Cut(rest, e.text)
		if line += int64(strings.Count(gap, "\n")); !found || strings.Trim(gap, punctuation) != "" || line > e.line {
			t.Fatalf("%q: entry %v does not follow the one before", text, e)
		}
		rest, line = after, line+int64(strings.Count(e.text, "\n"))
	}
	if got.err == nil && strings.Trim(rest, punctuation) != "" {
		t.Fatalf("%q: lost %q", text, rest)
	}
}

func TestHostileJSONTakesLinearTime(t *testing.T) {
	for _, piece := range []string{"{", "[", "{\n", "{\"a\":[\n", "{\"a\":\n{}\n", "{\n \"a\":[\n", "{\"a\":[\n1,\n", "{}", "x,\n ", "{}}", "\\", "{\n\n\n", "{\n\"a\":1}", "{\n \"a\":1} "} {
		start := time.Now()
		readAll(strings.NewReader(strings.Repeat(piece, 1<<20/len(piece))), doc.JSON, Position{}, roomy)
		if took := time.Since(start); took > 20*time.Second {
			t.Errorf("a megabyte of %q took %v", piece, took)
		}
	}
}

func BenchmarkJSONLines(b *testing.B) {
	flat := `{"_id":{"$oid":"65a1b2c3d4e5f60718293a4b"},"name":"Ada Lovelace","email":"ada@example.com","age":36,"score":91.25,"active":true,"city":"%s","zip":"00731","visits":1234,"note":"first of many"}`
	item := `{"sku":"SKU-004211","quantity":3,"price":{"$numberDecimal":"19.90"},"title":"%s"}`
	order := `{"_id":{"$oid":"65a1b2c3d4e5f60718293a4b"},"placed":{"$date":"2027-01-02T03:04:05.678Z"},"status":"shipped","customer":{"id":{"$numberLong":"9007199254"},"name":"Zoë Müller","email":"zoe.mueller@example.com"},"address":{"street":"12 Long Acre Lane","city":"%s","zip":"00731"},"note":"Leave at the \"side\" door\nand ring twice","total":{"$numberDecimal":"259.70"},"items":[%s]}`
	r := rand.New(rand.NewPCG(1, 1))
	word := func() string { return randomText(r, 4+r.IntN(16), "a", "e", "n", "r", "s", "t") }
	lines := map[string]func() string{
		"200B": func() string { return fmt.Sprintf(flat, word()) },
		"700B": func() string {
			items := make([]string, 1+r.IntN(6))
			for i := range items {
				items[i] = fmt.Sprintf(item, word())
			}
			return fmt.Sprintf(order, word(), strings.Join(items, ","))
		},
	}
	for name, line := range lines {
		var batch doc.Batch
		for len(batch.Data) < 1<<20 {
			batch.Add([]byte(line()))
		}
		for _, c := range allCompressions {
			f := Format{JSONLines, c}
			encoder := f.documentEncoder()
			segment, _, _ := encoder.Seal(nil, &batch, nil)
			b.Run("read/"+name+"/"+f.String(), func(b *testing.B) { benchmarkRead(b, f, bytes.Repeat(segment, 16)) })
			b.Run("seal/"+name+"/"+f.String(), func(b *testing.B) {
				b.SetBytes(int64(len(batch.Data)))
				b.ReportAllocs()
				for b.Loop() {
					segment, _, _ = encoder.Seal(segment[:0], &batch, nil)
				}
				b.ReportMetric(float64(len(batch.Data))/float64(len(segment)), "ratio")
			})
		}
	}
}

func benchmarkRead(b *testing.B, f Format, file []byte) {
	var batch doc.Batch
	for b.Loop() {
		reader, _ := readDocuments(bytes.NewReader(file), f.Encoding(), Span{}, Position{})
		for err := error(nil); err == nil; {
			err = reader.Read(b.Context(), &batch, doc.Limit{Docs: 1000, Bytes: 1 << 20})
		}
		b.SetBytes(reader.Position().Offset)
		reader.Close()
	}
}
