package format

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"go.uber.org/goleak"

	"dochaul/internal/doc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	allCompressions = []Compression{Uncompressed, Gzip, Zstd}
	roomy           = doc.Limit{Docs: 1000, Bytes: 1 << 20}
)

type entry struct {
	line int64
	text string
}

// A reading is all that a reader gave.
type reading struct {
	entries []entry
	// stops holds the position after each batch, by the number of entries before it.
	stops map[int]Position
	err   error
}

func (r reading) failedWith(text string) bool {
	return text == "" && r.err == nil || text != "" && strings.Contains(fmt.Sprint(r.err), text)
}

func readAll(file io.Reader, encoding doc.Encoding, at Position, limit doc.Limit) reading {
	reader, err := readDocuments(file, encoding, Span{}, at)
	if err != nil {
		return reading{err: err}
	}
	defer reader.Close()
	got := reading{stops: map[int]Position{}}
	for batch := new(doc.Batch); ; {
		if err := reader.Read(context.Background(), batch, limit); errors.Is(err, io.EOF) {
			return got
		} else if got.err = err; err != nil {
			return got
		}
		for i, e := range batch.Entries {
			got.entries = append(got.entries, entry{e.Line, string(batch.Doc(i))})
		}
		got.stops[len(got.entries)] = reader.Position()
	}
}

// A dribble gives a file a few bytes at a time.
type dribble struct {
	*bytes.Reader
	most int
}

func (d dribble) Read(p []byte) (int, error) { return d.Reader.Read(p[:min(len(p), d.most)]) }

// checkSteady checks that a file gives the same whatever the size of reads and
// batches, as a stream too, and from every position.
func checkSteady(t *testing.T, file []byte, encoding doc.Encoding, r *rand.Rand) reading {
	t.Helper()
	want := readAll(bytes.NewReader(file), encoding, Position{}, doc.Limit{Docs: 1})
	check := func(passed int, source io.Reader, at Position) {
		t.Helper()
		got := readAll(source, encoding, at, doc.Limit{Docs: 1 + r.IntN(5), Bytes: r.IntN(200)})
		if !slices.Equal(got.entries, want.entries[passed:]) || fmt.Sprint(got.err) != fmt.Sprint(want.err) {
			t.Fatalf("%q from %+v:\ngot  %v, %v\nwant %v, %v", file, at, got.entries, got.err, want.entries[passed:], want.err)
		}
	}
	check(0, dribble{bytes.NewReader(file), 1}, Position{})
	check(0, struct{ io.Reader }{dribble{bytes.NewReader(file), 1 + r.IntN(20)}}, Position{})
	for passed := 1; passed <= len(want.entries); passed += 1 + len(want.entries)/20 {
		var restored Position
		if stored, _ := json.Marshal(want.stops[passed]); json.Unmarshal(stored, &restored) != nil {
			t.Fatalf("cannot restore %s", stored)
		}
		check(passed, dribble{bytes.NewReader(file), 1 + r.IntN(len(file))}, restored)
	}
	return want
}

// bsonOfSize returns a document of one string.
func bsonOfSize(size int) []byte {
	const overhead = 13
	document := append(binary.LittleEndian.AppendUint32(nil, uint32(size)), "\x02s\x00"...)
	document = binary.LittleEndian.AppendUint32(document, uint32(size-overhead+1))
	return append(document, strings.Repeat("x", size-overhead)+"\x00\x00"...)
}

func TestBSONFiles(t *testing.T) {
	small, lookalike := bsonOfSize(20), bsonOfSize(0x088B1F)
	for _, test := range []struct {
		name          string
		whole         [][]byte
		tail, failure string
	}{
		{name: "empty"},
		{name: "whole", whole: [][]byte{small, []byte("\x05\x00\x00\x00\x00"), small}},
		{name: "length like gzip's magic", whole: [][]byte{lookalike, small}},
		{name: "length like a byte order mark", whole: [][]byte{bsonOfSize(0xFEFF)}},
		{"cut in a length", [][]byte{small}, "\x14\x00", "document 2 at offset 20: the file ends in the middle"},
		{"cut in a document", [][]byte{small}, string(small[:19]), "document 2 at offset 20: the file ends in the middle"},
		{"wrong length", [][]byte{small}, "\x05\x00\x00\x00x", "does not end where its length says"},
		{"zeros", [][]byte{small}, "\x00\x00\x00\x00\x00", "claims 0 bytes"},
		{"JSON", nil, `{"a":1}`, "is not BSON"},
		{"archive", nil, "\x6d\xe2\x99\x81", "mongodump archive"},
	} {
		var want []entry
		for i, document := range test.whole {
			want = append(want, entry{int64(i + 1), string(document)})
		}
		for _, c := range allCompressions {
			file := c.compress(nil, append(slices.Concat(test.whole...), test.tail...))
			got := checkSteady(t, file, doc.BSON, rand.New(rand.NewPCG(1, 1)))
			if !slices.Equal(got.entries, want) || !got.failedWith(test.failure) {
				t.Errorf("%s %s: got %d entries, %v", test.name, c, len(got.entries), got.err)
			}
		}
	}
}

func TestGzipWithATimeIsNotTakenForBSON(t *testing.T) {
	file := Gzip.compress(nil, bsonOfSize(20))
	copy(file[4:], "\x02s\x00\x60")
	if got := readAll(bytes.NewReader(file), doc.BSON, Position{}, roomy); len(got.entries) != 1 || got.err != nil {
		t.Errorf("got %v, %v", got.entries, got.err)
	}
}

func TestResumingFarIntoAFile(t *testing.T) {
	var text []byte
	for i := range 40000 {
		text = fmt.Appendf(text, "{\"n\":%d,\"pad\":\"%s\"}\n", i, strings.Repeat("x", i%40))
	}
	for _, c := range allCompressions {
		file := c.compress(nil, text)
		all := readAll(bytes.NewReader(file), doc.JSON, Position{}, doc.Limit{Docs: 13000, Bytes: 1 << 20})
		for passed, at := range all.stops {
			if got := readAll(bytes.NewReader(file), doc.JSON, at, roomy); len(all.entries) != 40000 || !slices.Equal(got.entries, all.entries[passed:]) {
				t.Errorf("%s after %d: got %d entries, %v", c, passed, len(got.entries), got.err)
			}
		}
	}
}

func TestCutOrDamagedCompression(t *testing.T) {
	for _, c := range []Compression{Gzip, Zstd} {
		first := c.compress(nil, []byte("{\"a\":1}\n{\"a\":2}\n"))
		file := c.compress(slices.Clone(first), []byte(strings.Repeat("{\"a\":3}\n", 20)))
		for size := 4; size < len(file); size++ {
			got := readAll(bytes.NewReader(file[:size]), doc.JSON, Position{}, roomy)
			partial := slices.ContainsFunc(got.entries, func(e entry) bool { return len(e.text) != 7 })
			if size != len(first) && !got.failedWith("data is cut off") || size >= len(first) && len(got.entries) < 2 || partial {
				t.Errorf("%s cut to %d of %d+%d bytes: got %v, %v", c, size, len(first), len(file)-len(first), got.entries, got.err)
			}
		}
		file[len(file)-2] ^= 1
		if got := readAll(bytes.NewReader(file), doc.JSON, Position{}, roomy); len(got.entries) < 2 || !got.failedWith("data is damaged") {
			t.Errorf("%s with a wrong checksum: got %v, %v", c, got.entries, got.err)
		}
	}
}

func TestZstdWindowIsBounded(t *testing.T) {
	const gigabyteWindow = "\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00"
	if got := readAll(strings.NewReader(gigabyteWindow), doc.JSON, Position{}, roomy); !got.failedWith("needs a window") {
		t.Errorf("got %v", got.err)
	}
}

func TestFailingFileIsNotCalledDamaged(t *testing.T) {
	failure := errors.New("input/output error")
	for _, c := range allCompressions {
		file := c.compress(nil, []byte("{}\n{}\n"))
		for size := range file {
			got := readAll(io.MultiReader(bytes.NewReader(file[:size]), iotest.ErrReader(failure)), doc.JSON, Position{}, roomy)
			if !errors.Is(got.err, failure) || got.failedWith("damaged") {
				t.Errorf("%s after %d bytes: got %v", c, size, got.err)
			}
		}
	}
}

// endless repeats a byte for ever.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestDocumentPastTheLimit(t *testing.T) {
	got := readAll(io.MultiReader(strings.NewReader("{}\n{\"a\":\""), endless('x')), doc.JSON, Position{}, roomy)
	if len(got.entries) != 1 || !got.failedWith("line 2 (offset 3): the document is larger than 64 MiB") {
		t.Errorf("got %d entries, %v", len(got.entries), got.err)
	}
}

func TestBlankSpaceTakesNoMemory(t *testing.T) {
	reader, _ := readDocuments(io.MultiReader(io.LimitReader(endless('\n'), 4<<20), strings.NewReader("{}")), doc.JSON, Span{}, Position{})
	defer reader.Close()
	var batch doc.Batch
	if err := reader.Read(t.Context(), &batch, roomy); err != nil || batch.Entries[0].Line != 4<<20+1 || cap(batch.Data) > 1<<20 {
		t.Errorf("got %v in %d bytes, %v", batch.Entries, cap(batch.Data), err)
	}
}

func TestSlowStream(t *testing.T) {
	out, in := io.Pipe()
	defer in.Close()
	reader, _ := readDocuments(out, doc.JSON, Span{}, Position{})
	defer reader.Close()
	var batch doc.Batch
	for _, step := range []struct{ sent, want string }{{"{}\n", "{}"}, {"{\"a\":1}\n{\"a\":", `{"a":1}`}, {"2}\n", `{"a":2}`}} {
		go func() { _, _ = io.WriteString(in, step.sent) }()
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		if err := reader.Read(ctx, &batch, roomy); err != nil || batch.Len() != 1 || string(batch.Doc(0)) != step.want {
			t.Fatalf("after %q: got %q, %v", step.sent, batch.Data, err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := reader.Read(ctx, &batch, roomy); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a silent stream gave %v", err)
	}
}
