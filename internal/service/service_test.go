package service

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"dochaul/internal/job"
	"dochaul/internal/state"
	"dochaul/internal/testenv"
)

const orders = `{"_id":1,"name":"Ada","address":{"city":"Oslo"}}` + "\n" + `{"_id":2,"name":"Bo"}` + "\n"

// A site is a service in a working folder of its own, which has jobs, data, state and private in it.
type site struct {
	*Service
	t *testing.T
}

// newSite takes files by their paths.
func newSite(t *testing.T, config Config, files map[string]string) site {
	t.Chdir(t.TempDir())
	s := site{t: t}
	s.write("data/orders.jsonl", orders)
	s.write("private/salaries.jsonl", orders)
	s.write("jobs/.keep", "")
	for path, content := range files {
		s.write(path, content)
	}
	if config.Path == "" {
		config.Path = "jobs"
	}
	config.StateDir, config.Folders, config.Log, config.Now = "state", append(config.Folders, "data"), slog.New(slog.DiscardHandler), time.Now
	s.Service = must(Open(t.Context(), config))(t)
	t.Cleanup(s.Close)
	return s
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func failure[T any](_ T, err error) error { return err }

func (s site) write(path, content string) {
	s.t.Helper()
	must(0, os.MkdirAll(filepath.Dir(path), 0o777))(s.t)
	must(0, os.WriteFile(path, []byte(content), 0o666))(s.t)
}

// refuses takes a field of * for any.
func (s site) refuses(err error, code Code, field, phrase string) {
	s.t.Helper()
	if err == nil {
		s.t.Errorf("want an error with %q", phrase)
	} else if e := Explain(err); e.Code != code || field != "*" && e.Field != field || !strings.Contains(e.Message, phrase) {
		s.t.Errorf("got %+v, want %s on %q with %q", *e, code, field, phrase)
	}
}

// outcome waits for a run, and returns its error.
func (s site) outcome(run Run, err error) string {
	s.t.Helper()
	for must(run, err)(s.t); run.Active(); time.Sleep(2 * time.Millisecond) {
		run = must(s.Run(s.t.Context(), run.ID))(s.t).Run
	}
	if (run.Status == state.Succeeded) != (run.Error == "") {
		s.t.Fatalf("got %+v", run)
	}
	return run.Error
}

// reload has the library look until changes have settled.
func (s site) reload() {
	for range 3 {
		must(0, s.library.look(func(string) bool { return false }))(s.t)
	}
}

func (s site) names() string {
	var names []string
	list := must(s.Jobs(s.t.Context(), JobQuery{}))(s.t)
	for _, j := range list.Jobs {
		names = append(names, j.Name)
	}
	for _, broken := range list.Broken {
		names = append(names, "!"+broken.Path)
	}
	return strings.Join(names, " ")
}

func (s site) serves(want string) {
	s.t.Helper()
	if s.reload(); s.names() != want {
		s.t.Errorf("got the jobs %s, want %s", s.names(), want)
	}
}

const (
	adfPipeline = `{"name":"NAME","properties":{"activities":[{"name":"w","type":"Wait","typeProperties":{"waitTimeInSeconds":0}}]}}`
	armTemplate = `{"$schema":"https://schema.management.azure.com/schemas/2015-01-01/deploymentTemplate.json#","resources":[
		{"type":"Microsoft.DataFactory/factories/pipelines","name":"f/NAME","properties":{"activities":[]}}]}`
	dataXJob = `{"job":{"content":[{"reader":{"name":"streamreader","parameter":{"sliceRecordCount":1,"column":[{"type":"long","value":"1"}]}},
		"writer":{"name":"streamwriter","parameter":{"print":false}}}]}}`
)

func named(text, name string) string { return strings.ReplaceAll(text, "NAME", name) }

func TestCatalogHasDefinitionsOfEachDialect(t *testing.T) {
	s := newSite(t, Config{Path: "."}, map[string]string{
		"a/b/nightly.yaml": "wait: 0", "c/nightly.yml": "wait: 0", "flow.json": `{"steps": [{"wait": 0}]}`, "typo.yaml": "copy: a\ntoo: b",
		"factory/pipeline/p.json": named(adfPipeline, "git"), "factory/beside.yaml": "wait: 0", "factory/published/t.json": named(armTemplate, "git"),
		"export/ARMTemplateForFactory.json": named(armTemplate, "arm"), "lone.json": named(adfPipeline, "lone"), "x/stream.json": dataXJob,
		"export/ARMTemplateParametersForFactory.json": `{"$schema":"x/deploymentParameters.json#","contentVersion":"1","parameters":{}}`,
		"connections.yaml":                            "backup: s3://bucket\nprod: mongodb://h", "params.yaml": "day: 1", "out/array.json": `[{"steps":1}]`,
		"out/lines.json": `{"steps":1}` + "\n" + `{"steps":2}`, ".git/x.yaml": "wait: 0", "data/planted.yaml": "wait: 0", "state/x.yaml": "wait: 0",
	})
	s.serves("a/b/nightly.yaml:nightly arm beside c/nightly.yml:nightly flow git lone stream !typo.yaml")
	s.refuses(failure(s.Job(t.Context(), "nightly")), NotFound, "", "did you mean a/b/nightly.yaml:nightly or")
	must(s.Job(t.Context(), "factory:git"))(t)

	var paged []string
	for q := (JobQuery{Search: "YAML", Page: Page{Limit: 1}}); q.Limit > 0; {
		list := must(s.Jobs(t.Context(), q))(t)
		if paged, q.After = append(paged, list.Jobs[0].Pipeline), list.Next; list.Next == "" {
			break
		}
	}
	if !slices.Equal(paged, []string{"nightly", "beside"}) {
		t.Errorf("got the pages %v", paged)
	}
}

func TestPathMayBeOneDefinition(t *testing.T) {
	for path, want := range map[string]string{"examples/graph-backup/adf": "backup restore", "examples/graph-backup/job.yaml": "backup restore"} {
		t.Run(filepath.Base(path), func(t *testing.T) { newSite(t, Config{Path: testenv.InRepo(path)}, nil).serves(want) })
	}
}

func TestABrokenDefinitionKeepsItsLastGoodVersion(t *testing.T) {
	s := newSite(t, Config{}, map[string]string{
		"jobs/f/pipeline/p.json": named(adfPipeline, "p"), "jobs/outer.yaml": "run: ../parts/inner.yaml", "parts/inner.yaml": "fail: first",
	})
	s.write("jobs/f/pipeline/p.json", `{"name":`)
	s.write("jobs/outer.yaml", "")
	s.serves("outer p !f !outer.yaml")
	if j := must(s.Job(t.Context(), "p"))(t); !j.Runnable || !strings.Contains(j.Broken, "p.json") {
		t.Errorf("got %+v", j.Job)
	}
	s.write("jobs/f/pipeline/p.json", named(adfPipeline, "renamed"))
	s.write("jobs/outer.yaml", "run: ../parts/later.yaml")
	s.serves("outer renamed !outer.yaml")
	s.write("jobs/outer.yaml", "run: ../parts/inner.yaml")
	s.reload()
	s.write("parts/inner.yaml", "fail: the second")
	s.serves("outer renamed")
	if got := s.outcome(s.Start(t.Context(), "outer", nil)); !strings.Contains(got, "the second") {
		t.Errorf("got %s", got)
	}
}

func TestConnectionsKeepTheirSecrets(t *testing.T) {
	t.Setenv("DOCHAUL_CONNECTION_FROM_ENV", "mongodb://ann:hunter2@env")
	s, ctx := newSite(t, Config{Names: job.Connections{"given": "private"}}, nil), t.Context()
	save := func(edit ConnectionEdit) error { return failure(s.SaveConnection(ctx, edit)) }
	holds := func(want string) {
		t.Helper()
		if got, _ := must(WithAdded(job.Resolver{}, "state"))(t).Names.Find("shop"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	must(0, save(ConnectionEdit{Name: "shop", New: true, Value: "mongodb://ann:***@a", Secret: "hunter@2"}))(t)
	must(0, save(ConnectionEdit{Name: "SHOP", Value: "mongodb://ann:***@a/?appName=x"}))(t)
	holds("mongodb://ann:hunter%402@a/?appName=x")
	moved := ConnectionEdit{Name: "shop", Value: "mongodb://ann:***@127.0.0.1:1"}
	s.refuses(save(moved), Invalid, FieldSecret, "give the secret again")
	s.refuses(failure(s.TestConnection(ctx, moved)), Invalid, FieldSecret, "give the secret again")
	s.refuses(save(ConnectionEdit{Name: "other", New: true, Value: "mongodb://ann:***@a"}), Invalid, FieldSecret, "give the password")
	s.refuses(save(ConnectionEdit{Name: "Shop", New: true, Value: "data"}), Conflict, FieldName, "already")
	s.refuses(save(ConnectionEdit{Name: "a#b", New: true, Value: "data"}), Invalid, FieldName, "a name has")
	s.refuses(save(ConnectionEdit{Name: "given", Value: "data"}), Conflict, FieldName, "when it started")
	s.refuses(s.DeleteConnection(ctx, "from_env"), Conflict, FieldName, "when it started")
	holds("mongodb://ann:hunter%402@a/?appName=x")

	want := []Connection{
		{Name: "from_env", Kind: "MongoDB", Address: "mongodb://env", HasSecret: true, ReadOnly: true},
		{Name: "given", Kind: "Files", Address: "private", ReadOnly: true},
		{Name: "shop", Kind: "MongoDB", Address: "mongodb://a", Value: "mongodb://ann:***@a/?appName=x", HasSecret: true},
	}
	if got := s.Connections(); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
	if listing := must(s.TestConnection(ctx, ConnectionEdit{Name: "new", New: true, Value: "data"}))(t); listing.Objects[0].Location != "new#orders.jsonl" {
		t.Errorf("got %+v", listing)
	}
	must(0, s.DeleteConnection(ctx, "shop"))(t)
	holds("")
	for _, kind := range s.ConnectionKinds() {
		if err := failure(s.settle(ConnectionEdit{Value: strings.ReplaceAll(kind.Example, job.Hidden, "a2V5")}, "")); err != nil {
			t.Errorf("the example of %s: %v", kind.Name, err)
		}
	}
}
