package odps

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/snappy"

	"dochaul/internal/fault"
)

// A step is a call of an encoder or a decoder: a cell's column, a value, or the end of a row.
type (
	cell    int
	count   int
	flag    bool
	instant [2]int64
	end     struct{}
)

// vectors are whole blocks, as Alibaba's SDK writes them.
var vectors = []struct {
	columns string
	steps   []any
	block   string
}{
	{"string", []any{cell(0), "red", end{}}, "0a0372656480c0ff7fbf94e7890bf0ffff7f02f8ffff7f89ade0e402"},
	{"string", nil, "f0ffff7f00f8ffff7f00"},
	{
		"bigint double boolean string datetime timestamp decimal(10,2) date int float",
		[]any{
			cell(0), -10, cell(1), 19.95, cell(2), true, cell(4), 1704164645678, cell(5), instant{1704164645, 678e6},
			cell(6), "8.95", cell(7), 19724, cell(8), 7, cell(9), float32(1.5), end{}, end{},
		},
		"0813113333333333f33340180128dcec8682996332caf49bd90c80d6cb86053a04382e39354098b402480e550000c03f" +
			"80c0ff7fd2b5cb8e0e80c0ff7f00f0ffff7f04f8ffff7f84a4a1d204",
	},
	{
		"array<string> map<string,bigint> struct<x:bigint,y:string> json binary",
		[]any{
			cell(0), count(2), flag(false), "a", flag(true), cell(1), count(1), flag(false), "k", count(1), flag(false), 1,
			cell(2), flag(false), 2, flag(false), "z", cell(3), `{"a":1}`, cell(4), "\x00\xff", end{},
		},
		"0a0200016101120100016b0100021a000400017a22077b2261223a317d2a0200ff80c0ff7fba9ee48b05f0ffff7f02f8ffff7fa2c494880e",
	},
}

func columnsOf(types string) (columns []Column) {
	for text := range strings.FieldsSeq(types) {
		columns = append(columns, Column{Type: ParseType(text)})
	}
	return columns
}

func encode(columns []Column, steps []any) []byte {
	var e Encoder
	var tally Tally
	for _, step := range steps {
		switch v := step.(type) {
		case cell:
			e.Column(int(v), columns[v].Type.Kind)
		case count:
			e.Count(int(v))
		case flag:
			e.Flag(bool(v))
		case instant:
			e.Instant(v[0], int32(v[1]))
		case int:
			e.Int(int64(v))
		case float64:
			e.Double(v)
		case float32:
			e.Float(v)
		case bool:
			e.Bool(v)
		case string:
			e.Bytes([]byte(v))
		case end:
			tally.Add(binary.LittleEndian.AppendUint32(nil, e.EndRow()))
			e.Column(0, String)
			e.DropRow()
		}
	}
	return tally.appendEnd(e.Data)
}

// decode takes the steps again, and returns what they give and how the stream ends.
func decode(stream io.Reader, columns []Column, steps []any) (got []any, err error) {
	d := NewDecoder(stream)
	for _, step := range steps {
		switch step.(type) {
		case count:
			step = count(d.Count())
		case flag:
			step = flag(d.Flag())
		case instant:
			seconds, nanos := d.Instant()
			step = instant{seconds, int64(nanos)}
		case int:
			step = int(d.Int())
		case float64:
			step = d.Double()
		case float32:
			step = d.Float()
		case bool:
			step = d.Bool()
		case string:
			step = string(d.Bytes())
		default:
			if i, more := d.Column(columns); more {
				step = cell(i)
			} else {
				step = end{}
			}
		}
		got = append(got, step)
	}
	d.Column(columns)
	return got, d.Err()
}

func TestVectors(t *testing.T) {
	for _, v := range vectors {
		columns := columnsOf(v.columns)
		if got := hex.EncodeToString(encode(columns, v.steps)); got != v.block {
			t.Errorf("%s:\n got %s\nwant %s", v.columns, got, v.block)
		}
		block, _ := hex.DecodeString(v.block)
		for _, stream := range []io.Reader{bytes.NewReader(block), iotest.OneByteReader(bytes.NewReader(block))} {
			if got, err := decode(stream, columns, v.steps); !errors.Is(err, io.EOF) || fmt.Sprint(got) != fmt.Sprint(v.steps) {
				t.Errorf("%s: got %v and %v", v.columns, got, err)
			}
		}
	}
}

func TestDamageIsNoticed(t *testing.T) {
	for _, v := range vectors {
		columns := columnsOf(v.columns)
		block, _ := hex.DecodeString(v.block)
		for i := range block {
			_, err := decode(bytes.NewReader(block[:i]), columns, v.steps)
			if _, transient := fault.IsTransient(err); !transient || errors.Is(err, io.EOF) {
				t.Errorf("%s cut at %d: got %v", v.columns, i, err)
			}
			if strings.Contains(v.columns, "<") { // counts and flags have no checksum, and the steps do not follow them
				continue
			}
			flipped := bytes.Clone(block)
			flipped[i] ^= 0x10
			if got, err := decode(bytes.NewReader(flipped), columns, v.steps); errors.Is(err, io.EOF) && fmt.Sprint(got) != fmt.Sprint(v.steps) {
				t.Errorf("%s with byte %d changed passes as %v", v.columns, i, got)
			}
		}
	}
}

func TestSignature(t *testing.T) {
	header := http.Header{"X-Odps-Tunnel-Version": {"5"}, "Odps-Tunnel-Date-Transform": {"v1"}}
	config := Config{ID: "ak", Key: "sk"}
	config.sign("POST", "/projects/p/tables/t", url.Values{"uploads": {""}, "partition": {"pt=1"}}, header, time.Date(2024, 1, 2, 3, 4, 5, 0, time.UTC))
	if got := header.Get("Authorization"); got != "ODPS ak:DP8+pTbN1vid7Zq6Zgooe3yIW7k=" {
		t.Errorf("got %s", got)
	}
}

func TestPiecesMakeOneSnappyStream(t *testing.T) {
	noise := make([]byte, maxChunk+7)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	stream, want := []byte(snappyHeader), []byte(nil)
	for _, rows := range [][]byte{[]byte("x"), nil, noise, bytes.Repeat([]byte("row "), maxChunk)} {
		stream, want = Snappy.Append(stream, rows), append(want, rows...)
	}
	got, err := io.ReadAll(snappy.NewReader(bytes.NewReader(stream)))
	if err != nil || !bytes.Equal(got, want) || len(stream) > len(want)/2 {
		t.Errorf("%d bytes gave %d of %d, and %v", len(stream), len(got), len(want), err)
	}
}

func TestParseType(t *testing.T) {
	for text, want := range map[string]string{
		"BIGINT": "bigint", "decimal": "decimal(54,18)", "DECIMAL(10)": "decimal(10,0)", "varchar(9)": "varchar(9)",
		"STRUCT<A:ARRAY<MAP<STRING, DECIMAL(4,2)>>,`b:c`:INT>": "struct<`A`:array<map<string,decimal(4,2)>>,`b:c`:int>",
	} {
		if got := ParseType(text); got.String() != want || got.Kind == Other {
			t.Errorf("%s gave %s", text, got)
		}
	}
	for _, text := range []string{"", "void", "varchar", "array<int", "array<int,int>", "map<int>", "struct<int>", "int>", strings.Repeat("array<", 1e4)} {
		if got := ParseType(text); got.Kind != Other {
			t.Errorf("%.20s gave %s", text, got)
		}
	}
}

func impatientClient(t *testing.T, tunnel http.HandlerFunc) *Client {
	server := httptest.NewServer(tunnel)
	t.Cleanup(server.Close)
	return &Client{config: Config{Tunnel: TunnelURL(server.URL, "http")}, http: server.Client(), stall: 20 * time.Millisecond}
}

func TestCommitThatNeverEndsIsGivenUp(t *testing.T) {
	c := impatientClient(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"Status":"COMMITTING"}`) })
	_, err := c.Upload(t.Context(), Place{Table: Name{Table: "t"}}, "id")
	if _, transient := fault.IsTransient(err); !transient || !strings.Contains(err.Error(), "still committing") {
		t.Errorf("got %v, want that the outcome is not known yet", err)
	}
}

func TestDownloadThatStallsBreaksOff(t *testing.T) {
	c := impatientClient(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	rows, reply, err := c.Rows(t.Context(), Place{Table: Name{Table: "t"}}, "id", 0, 1, Plain)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Close()
	rows.Column(nil)
	if _, transient := fault.IsTransient(rows.Err()); !transient || !strings.Contains(rows.Err().Error(), "nothing came") {
		t.Errorf("got %v, want a stall that is worth another try", rows.Err())
	}
}

func TestASilenceAsLongAsThePatienceIsRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries := 0
		err := persist(t.Context(), func() error {
			if tries++; tries > 1 {
				return nil
			}
			time.Sleep(patience + time.Second)
			return fault.Transient(errors.New("no answer"), 0)
		})
		if err != nil {
			t.Error(err)
		}
	})
}
