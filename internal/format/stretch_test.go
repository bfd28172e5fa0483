package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"dochaul/internal/doc"
)

// A divisible is a file, and how to read it whole.
type divisible struct {
	Format
	content []byte
	span    Span
}

func newDivisible(t *testing.T, syntax Syntax, content []byte) divisible {
	t.Helper()
	d := divisible{Format: Format{Syntax: syntax}, content: content}
	var err error
	d.span.Layout, err = d.Survey(t.Context(), func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func (d divisible) stretches(t *testing.T) []Stretch {
	t.Helper()
	stretches, err := d.Stretches(t.Context(), bytes.NewReader(d.content), int64(len(d.content)), d.span)
	if err != nil {
		t.Fatal(err)
	}
	return stretches
}

// read takes each batch with a new reader, as if the copy were resumed after every one.
func (d divisible) read(t *testing.T, bounds Bounds, limit doc.Limit) (entries []entry, progress int64) {
	t.Helper()
	d.span.Bounds = bounds
	for batch, at := new(doc.Batch), (Position{}); ; {
		reader, err := d.NewReader(bytes.NewReader(d.content), int64(len(d.content)), d.span, at)
		if err != nil {
			t.Fatal(err)
		}
		err = reader.Read(t.Context(), batch, limit)
		at, progress = reader.Position(), reader.Progress()
		if reader.Close(); errors.Is(err, io.EOF) {
			return entries, progress
		} else if err != nil {
			t.Fatal(err)
		}
		for i, e := range batch.Entries {
			entries = append(entries, entry{e.Line, string(batch.Doc(i))})
		}
	}
}

// repeated joins random records, in each of which %d is its number and %s a filler, until they have a megabyte.
func repeated(r *rand.Rand, records ...string) string {
	var text strings.Builder
	for i := 0; text.Len() < 1<<20; i++ {
		fmt.Fprintf(&text, records[r.IntN(len(records))], i, strings.Repeat("x", r.IntN(300)))
	}
	return text.String()
}

func TestStretchesHaveWhatTheWholeFileHas(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	const spread = "{\n\"n\": %d,\n\"list\": [\n{\"a\": \"%s\"},\n{\"a\": 2}\n]\n}"
	for name, file := range map[string]divisible{
		"lines, some cut":     newDivisible(t, JSONLines, []byte("\ufeff"+repeated(r, "{\"n\":%d,\"a\":\"%s\"}\r\n", "{\"n\":%d,\"a\":[\"%s\",\n", "\n%d %s\n"))),
		"objects over lines":  newDivisible(t, JSONLines, []byte(repeated(r, spread+"\n"))),
		"an array":            newDivisible(t, JSONLines, []byte("["+repeated(r, spread+",\n", "{\"n\":%d,\"a\":\"%s\"},")+"{}]\n")),
		"BSON":                newDivisible(t, BSON, bytes.Repeat(slices.Concat(bsonOfSize(100), bsonOfSize(3000)), 350)),
		"CSV with line feeds": newDivisible(t, CSV, []byte("\ufeffn,a\r\n"+repeated(r, "%d,y%s\r\n", "%d,\"%s\n1,2\n\"\r\n\r\n", "%d,%s,extra\r\n"))),
	} {
		want, _ := file.read(t, Bounds{}, roomy)
		stretches := file.stretches(t)
		var got []entry
		var size, progress int64
		for _, stretch := range stretches {
			entries, covered := file.read(t, stretch.Bounds, doc.Limit{Docs: 1 + r.IntN(500), Bytes: 1 << 20})
			got, size, progress = append(got, entries...), size+stretch.Size, progress+covered
		}
		if len(stretches) < 3 || !slices.Equal(got, want) {
			t.Errorf("%s: %d stretches have %d entries, and the file %d", name, len(stretches), len(got), len(want))
		}
		if whole := int64(len(file.content)); size != whole || progress != whole {
			t.Errorf("%s: of %d bytes, the stretches claim %d and cover %d", name, whole, size, progress)
		}
	}
}

func TestSomeFilesStayWhole(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	lines, rows := repeated(r, "{\"n\":%d,\"a\":\"%s\"}\n"), "n,a\n"+repeated(r, "%d,y%s\n")
	for name, file := range map[string]divisible{
		"compressed JSON": newDivisible(t, JSONLines, Gzip.compress(nil, []byte(lines))),
		"compressed CSV":  newDivisible(t, CSV, Zstd.compress(nil, []byte(rows))),
		"JSON in UTF-16":  newDivisible(t, JSONLines, []byte(inUTF16(lines, false))),
		"CSV in UTF-16":   newDivisible(t, CSV, []byte(inUTF16(rows, false))),
		"a cut array":     newDivisible(t, JSONLines, []byte("["+strings.ReplaceAll(lines, "\n", ",\n"))),
		"a long document": newDivisible(t, JSONLines, []byte(lines+`{"a":"`+strings.Repeat("x", longestDivided+skimSize)+"\"}\n"+lines)),
	} {
		if stretches := file.stretches(t); stretches != nil {
			t.Errorf("%s has %d stretches", name, len(stretches))
		}
	}
}
