package files

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"dochaul/internal/connector"
	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/fault"
	"dochaul/internal/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if !fault.IsRefusal(err) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want a refusal with %q", err, text)
	}
}

// tree maps the paths of files to their content.
type tree map[string]string

func (files tree) write(t *testing.T) {
	t.Helper()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o777))
		must(t, os.WriteFile(name, []byte(content), 0o666))
	}
}

// enter makes a new working folder of the files, and opens it.
func (files tree) enter(t *testing.T) *connection {
	t.Helper()
	t.Chdir(t.TempDir())
	files.write(t)
	opened, err := Kind(nil, nil).Open(t.Context(), "")
	must(t, err)
	t.Cleanup(func() { opened.Close() })
	return opened.(*connection)
}

// readPart returns a part's documents, each with its origin, and the step after each.
func readPart(t *testing.T, source connector.Source, part connector.Part, at connector.Position) (docs []string, steps []connector.Step, err error) {
	t.Helper()
	reader, err := source.Open(t.Context(), part, at)
	must(t, err)
	defer reader.Close()
	for batch := new(doc.Batch); ; {
		step, err := reader.Read(t.Context(), batch, doc.Limit{Docs: 1, Bytes: 1 << 20})
		if errors.Is(err, io.EOF) && batch.Len() == 0 {
			return docs, steps, nil
		} else if err != nil {
			return docs, steps, err
		}
		text := batch.Doc(0)
		if batch.Encoding == doc.BSON && batch.Entries[0].Flaw == nil {
			text, err = extjson.AppendJSON(nil, text, extjson.Lossless)
			must(t, err)
		}
		docs = append(docs, fmt.Sprintf("%s:%d %s", batch.Origin, batch.Entries[0].Line, text))
		steps = append(steps, step)
	}
}

func TestAStoredPartOfADividedFileIsRead(t *testing.T) {
	c := tree{"a.json": "[{\"a\":1},\n{\"a\":2},\n{\"a\":3}]"}.enter(t)
	source, err := c.Source(t.Context(), "a.json", connector.ReadOptions{})
	must(t, err)
	docs, _, err := readPart(t, source, []byte(`{"first":0,"end":1,"from":8,"to":17,"start":{"offset":8,"stage":3,"midline":true}}`), nil)
	if len(docs) != 1 || !strings.HasSuffix(docs[0], `:2 {"a":2}`) || err != nil {
		t.Errorf("got %q, %v", docs, err)
	}
}

// read returns the documents of a source, and checks that it can be resumed after each if it says so.
func read(t *testing.T, c *connection, path string, options connector.ReadOptions, maxParts int) (all []string) {
	t.Helper()
	source, err := c.Source(t.Context(), path, options)
	must(t, err)
	parts, err := source.Plan(t.Context(), maxParts)
	if err != nil || len(parts) == 0 || len(parts) > maxParts {
		t.Fatalf("planned %s, %v", parts, err)
	}
	for _, part := range parts {
		docs, steps, err := readPart(t, source, part, nil)
		must(t, err)
		for i := 0; i < len(steps) && source.Info().Resumable; i++ {
			if rest, _, err := readPart(t, source, part, steps[i].Position); !slices.Equal(rest, docs[i+1:]) || err != nil {
				t.Errorf("from %s: got %q, %v", steps[i].Position, rest, err)
			}
		}
		all = append(all, docs...)
	}
	return all
}

func TestFindingFiles(t *testing.T) {
	c := tree{
		"dump/a.bson": "", "dump/a.metadata.json.gz": "", "dump/prelude.json": "", "dump/oplog.bson": "",
		"dump/_SUCCESS": "", "dump/.hidden/x.json": "", "dump/_temporary/x.json": "",
		"dump/_User.NDJSON.gz": "", "dump/a/z.json": "", "dump/b%2Fc.json": "",
		"x[1].json": "", "x1.json": "", "notes.txt": "",
	}.enter(t)
	const dump = "{dump/_User.NDJSON.gz _User jsonl.gz} {dump/a.bson a bson} {dump/a/z.json z json} {dump/b%2Fc.json b/c json}"
	for pattern, want := range map[string]string{
		"dump":            dump,
		"./dump/":         dump,
		"dump/*":          dump,
		"dump/**":         dump,
		"":                dump + " {notes.txt notes.txt unknown} {x1.json x1 json} {x[1].json x[1] json}",
		"**/[az].*son":    "{dump/a.bson a bson} {dump/a/z.json z json}",
		"dump/oplog.bson": "{dump/oplog.bson oplog bson}",
		"x[1].json":       "{x[1].json x[1] json}",
		"x[12].json":      "{x1.json x1 json}",
		"nowhere/*":       "",
	} {
		if got, err := c.List(t.Context(), pattern); fmt.Sprint(got) != "["+want+"]" || err != nil {
			t.Errorf("%q: got %v, %v", pattern, got, err)
		}
	}
}

func TestSourceRefusals(t *testing.T) {
	c := tree{"in/a.json": "", "in/notes.txt": "", "bare/_SUCCESS": ""}.enter(t)
	for path, text := range map[string]string{
		"ordres.json": "no file matches ordres.json",
		"in/*.bson":   "no file matches in/*.bson",
		"bare":        "no data files in bare",
		"in":          "in/notes.txt does not tell its format",
		"in/[a":       "valid pattern",
		"in/a.json/b": "in/a.json/b",
	} {
		_, err := c.Source(t.Context(), path, connector.ReadOptions{})
		wantRefusal(t, err, text)
	}
}

func TestReadingRunsOfFiles(t *testing.T) {
	c := tree{"a.jsonl": "{1}\n\n{2}\n", "b.json": "", "c.json": "[{3},\n{4}]", "d.txt": "{5}"}.enter(t)
	all := []string{"a.jsonl:1 {1}", "a.jsonl:3 {2}", "c.json:1 {3}", "c.json:2 {4}", "d.txt:1 {5}"}
	for maxParts := 1; maxParts <= 5; maxParts++ {
		for skip := range 7 {
			for limit := range 7 {
				want := all[min(skip, len(all)):]
				if limit > 0 {
					want = want[:min(limit, len(want))]
				}
				options := connector.ReadOptions{Skip: int64(skip), Limit: int64(limit), Format: "json"}
				if got := read(t, c, ".", options, maxParts); !slices.Equal(got, want) {
					t.Errorf("%d parts, skip %d, limit %d: got %q", maxParts, skip, limit, got)
				}
			}
		}
	}
}

func TestProgressIdentitiesAndVersion(t *testing.T) {
	c := tree{"in/a.jsonl": "{}\n{}\n", "in/b.json": "[{}]"}.enter(t)
	source, err := c.Source(t.Context(), "in", connector.ReadOptions{})
	must(t, err)
	parts, _ := source.Plan(t.Context(), 1)
	_, steps, _ := readPart(t, source, parts[0], nil)
	if covered := steps[0].Covered + steps[1].Covered + steps[2].Covered; covered != 10 || source.Info().Extent != 10 {
		t.Errorf("covered %d of %d", covered, source.Info().Extent)
	}
	for _, path := range []string{"./in/", "in/../in/a.jsonl"} {
		target, err := c.Target(t.Context(), path, connector.WriteOptions{})
		if must(t, err); !slices.Contains(source.Info().Identities, target.Info().Identity) {
			t.Errorf("%s is not among %q", target.Info().Identity, source.Info().Identities)
		}
	}
	versions := map[string]bool{}
	for _, change := range []tree{nil, nil, {"in/.hidden": ""}, {"in/a.jsonl": "{}"}, {"in/c.json": ""}} {
		change.write(t)
		version, err := source.Version(t.Context())
		must(t, err)
		versions[version] = true
	}
	if len(versions) != 3 {
		t.Errorf("got %d versions", len(versions))
	}
}

func TestDamageNamesFileAndPlace(t *testing.T) {
	source, err := tree{"a.json": "[{},\n{"}.enter(t).Source(t.Context(), "a.json", connector.ReadOptions{})
	must(t, err)
	parts, _ := source.Plan(t.Context(), 1)
	if docs, _, err := readPart(t, source, parts[0], nil); len(docs) != 1 || !strings.HasPrefix(fmt.Sprint(err), "a.json, line 2") {
		t.Errorf("got %q, %v", docs, err)
	}
}

func TestStandardInput(t *testing.T) {
	c := tree{}.enter(t)
	c.stdin = strings.NewReader(gzipped("{1}\n{2}"))
	if got := read(t, c, "-", connector.ReadOptions{Skip: 1}, 4); !slices.Equal(got, []string{"standard input:2 {2}"}) {
		t.Errorf("got %q", got)
	}
}

func TestEscape(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range []string{"orders", "fs.files", "é", "_User", "", "%", "-", ".", "..", "../a", "a/b", `a\b`, "a%2Fb", "a..b", "a\x00", "a*", "oplog", "prelude", "a.metadata"} {
		stem := store.EscapeName(name)
		unsafe := strings.ContainsAny(stem, "/\\\x00*") || strings.Contains(stem+".json", "..") || stem == standardStream
		overlooked := isHousekeeping(stem+".json") || isDumpExtra(stem+".json") || isDumpExtra(stem+".bson")
		if seen[stem] || unsafe || overlooked || name != "" && store.UnescapeName(stem) != name {
			t.Errorf("%q becomes %q", name, stem)
		}
		seen[stem] = true
	}
	if !seen["orders"] || !seen["fs.files"] || !seen["é"] || !seen["_User"] {
		t.Errorf("a harmless name was changed: %v", seen)
	}
}
