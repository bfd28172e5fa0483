package web

import (
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"dochaul/internal/job"
	"dochaul/internal/service"
	"dochaul/internal/web/api"
	"dochaul/internal/web/console"
)

func check(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// A site is the guard, the console and the API over a service, in a working folder of its own.
type site struct {
	t       *testing.T
	service *service.Service
	guard   *guard
}

// newSite takes files by their paths, and logs to the file log.
func newSite(t *testing.T, names job.Connections, files map[string]string) site {
	t.Chdir(t.TempDir())
	for path, content := range files {
		check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		check(t, os.WriteFile(path, []byte(content), 0o666))
	}
	file, err := os.Create("log")
	check(t, err)
	t.Cleanup(func() { _ = file.Close() })
	log := slog.New(slog.NewJSONHandler(file, nil))
	s, err := service.Open(t.Context(), service.Config{Path: "jobs", StateDir: "state", Folders: []string{"data"}, Names: names, Log: log, Now: time.Now})
	check(t, err)
	t.Cleanup(s.Close)
	return site{t, s, listen(t, Config{}).guard(console.New(s, log), api.New(s))}
}

func (s site) get(path string) string {
	s.t.Helper()
	reply := ask(s.guard, nil, "GET localhost"+path, bearer)
	if reply.Code != http.StatusOK {
		s.t.Fatalf("%s: got %d: %s", path, reply.Code, reply.Body)
	}
	return reply.Body.String()
}

func (s site) submit(path string, form url.Values) *httptest.ResponseRecorder {
	return ask(s.guard, strings.NewReader(form.Encode()), "POST localhost"+path, bearer, "Content-Type: application/x-www-form-urlencoded")
}

// finish waits for a run, and returns all that is shown of it.
func (s site) finish(run service.Run, err error) (shown string) {
	s.t.Helper()
	check(s.t, err)
	for pending := true; pending; time.Sleep(2 * time.Millisecond) {
		detail, err := s.service.Run(s.t.Context(), run.ID)
		check(s.t, err)
		pending = detail.CanCancel
	}
	for _, path := range []string{"/runs/%d", "/runs/%d?tab=log", "/runs/%d?tab=rejects", "/api/runs/%d", "/api/runs/%d/log", "/api/runs/%d/rejects"} {
		shown += s.get(fmt.Sprintf(path, run.ID))
	}
	return shown
}

func (s site) lists() (shown string) {
	for _, path := range []string{"/", "/jobs", "/runs", "/connections", "/copy", "/api/jobs", "/api/runs"} {
		shown += s.get(path)
	}
	return shown
}

func (s site) lacks(phrase, what, text string) {
	s.t.Helper()
	if at := strings.Index(strings.ToLower(text), strings.ToLower(phrase)); at >= 0 {
		s.t.Errorf("%s: %q is in %q", what, phrase, text[max(0, at-200):at+len(phrase)])
	}
}

const planted = "pl4ntedX" // which is base64 too

func TestNoKindOfConnectionShowsItsSecret(t *testing.T) {
	refusing := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	refusing.Config.ReadHeaderTimeout = 20 * time.Millisecond // a database's greeting may be awaited, or have no line end
	refusing.Start()
	defer refusing.Close()
	host, port, _ := strings.Cut(refusing.Listener.Addr().String(), ":")
	fill := strings.NewReplacer("ADDRESS", host+":"+port, "HOST", host, "PORT", port)
	given, objects := job.Connections{}, map[string]string{}
	for i, c := range [][2]string{
		{"mongodb://ann:***@ADDRESS/?serverSelectionTimeoutMS=30", "a.b"},
		{"mongodb://ADDRESS/?serverSelectionTimeoutMS=30&tlsCertificateKeyFilePassword=***", "a.b"},
		{"AccountEndpoint=http://ADDRESS/;AccountKey=***", "a.b"},
		{"postgres://ann:***@ADDRESS/a", "t"},
		{"postgres://ann@ADDRESS/a?password=***", "t"},
		{"postgres:Host=HOST;Port=PORT;Username=ann;Password=***", "t"},
		{"mysql://ann:***@ADDRESS/a", "t"},
		{"sqlserver://ann:***@ADDRESS?database=a", "t"},
		{"Server=HOST,PORT;User ID=ann;Pwd=***", "t"},
		{"jdbc:sqlserver://ADDRESS;user=ann;password=***", "t"},
		{"jdbc:mysql://ADDRESS/a?user=ann&password=***", "t"},
		{"maxcompute://ann:***@ADDRESS/api?project=a", "t"},
		{"AccountName=ann;AccountKey=***;BlobEndpoint=http://ADDRESS/ann", "box/a.jsonl"},
		{"BlobEndpoint=http://ADDRESS/ann;SharedAccessSignature=***", "box/a.jsonl"},
		{"AccessKeyId=ann;SecretAccessKey=***;Region=a;Endpoint=http://ADDRESS", "box/a.jsonl"},
	} {
		name := fmt.Sprint("given", i)
		given[name], objects[name] = strings.Replace(fill.Replace(c[0]), job.Hidden, planted, 1), c[1]
	}
	s := newSite(t, given, map[string]string{"jobs/.keep": ""})
	for name, value := range given {
		hidden, added := strings.Replace(value, planted, job.Hidden, 1), "added-"+name
		// A secret that its connection cannot take is refused, and not shown either.
		for _, secret := range []string{planted + `;a="b' @#&/?%` + planted, "{" + planted + ";" + planted + "}", "${" + planted + ":" + planted + "}", planted} {
			_ = s.service.DeleteConnection(t.Context(), added)
			reply := s.submit("/add-connection", url.Values{"name": {added}, "value": {hidden}, "secret": {secret}, "go": {"save"}})
			s.lacks(planted, hidden+" with "+secret, reply.Body.String()+s.get("/connections"))
			if reply.Code == http.StatusSeeOther {
				s.lacks(planted, hidden+" with "+secret, s.get("/connections/"+added+"/edit"))
			} else if secret == planted {
				t.Errorf("%s was not saved: %v", hidden, failure(s.service.SaveConnection(t.Context(), service.ConnectionEdit{Name: added, New: true, Value: value})))
			}
		}
		draft := service.Draft{Name: name, Source: name + "#" + objects[name], Target: "data/" + name + ".jsonl"}
		_, err := s.service.SaveDraft(t.Context(), draft, false)
		check(t, err)
		s.lacks(planted, hidden, s.get("/jobs/"+name)+s.get("/api/jobs/"+name)+s.service.CommandLine(draft))
		draft.Source = value + "#" + objects[name]
		s.lacks(planted, hidden, fmt.Sprint(s.service.CommandLine(draft), failure(s.service.JobFile(draft)).Error()))
	}
	var uses sync.WaitGroup // some drivers take a while to give up
	for name, value := range given {
		uses.Go(func() {
			t.Run(name, func(t *testing.T) {
				s := site{t, s.service, s.guard}
				s.lacks(planted, value, s.get("/connections/added-"+name)+s.finish(s.service.Start(t.Context(), name, nil)))
			})
		})
	}
	uses.Wait()
	s.lacks(planted, "the lists", s.lists()+s.get("/metrics"))
	check(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && entry.Name() != "connections.json" {
			content, _ := os.ReadFile(path)
			s.lacks(planted, path, string(content))
		}
		return err
	}))
}

func failure[T any](_ T, err error) error { return err }

func TestADefinitionShowsNoSecret(t *testing.T) {
	files := map[string]string{}
	for name, text := range map[string]string{
		"location":  "copy: 'mongodb://ann:PW@host#a.b'\nto: a.jsonl",
		"signed":    "copy: 'https://ann.blob.core.windows.net/box/a.jsonl?sv=1&sig=PW'\nto: a.jsonl",
		"listed":    "sql: select 1\nin: 'Server=host;User ID=ann;Password = PW'",
		"spliced":   "parameters: {h: host}\nconnections: {c: 'mongodb://ann:PW@@{pipeline().parameters.h}'}\ncopy: 'c#a.b'\nto: a.jsonl",
		"default":   "parameters: {key: {type: secret, default: PW}, at: 'mongodb://ann:PW@host#a.b'}\nglobals: {g: {type: secret, default: PW}}\nwait: 0",
		"variable":  "variables: {at: 'mongodb://ann:PW@host'}\nset: at\nvalue: 'postgres://ann:PW@host'",
		"argument":  "connections: {c: {value: 'mongodb://ann:@{linkedService().key}@host', parameters: {key: {type: secret}}}}\ncopy: {connection: c, object: b, with: {key: PW}}\nto: a.jsonl",
		"trigger":   "parameters: {key: {type: secret}}\nwait: 0\ntriggers: {t: {cron: '0 0 29 2 *', starts: [{run: trigger, with: {key: PW}}]}}",
		"caller":    "pipelines: {caller: {run: callee, with: {key: PW}}, callee: {parameters: {key: {type: secret}}, wait: 0}}",
		"statement": "sql: create user ann password 'PW'\nin: 'sqlite:a.db'\nsecure: true",
	} {
		files["jobs/"+name+".yaml"] = strings.ReplaceAll(text, "PW", planted)
	}
	s := newSite(t, nil, files)
	s.lacks(planted, "the lists", s.lists())
	list, err := s.service.Jobs(t.Context(), service.JobQuery{})
	if check(t, err); len(list.Broken) > 0 {
		t.Errorf("got %v", list.Broken)
	}
	for _, j := range list.Jobs {
		s.lacks(planted, j.Name, s.get("/api/jobs/"+j.Name)+s.get("/jobs/"+j.Name))
	}
}

func TestTextIsShownAsText(t *testing.T) {
	const markup, escaped = `<marquee a="b">`, "&lt;marquee"
	s := newSite(t, job.Connections{"files": "data"}, map[string]string{
		"data/a.jsonl": fmt.Sprintf("{%q:%[1]q}\n%[1]s\n", markup), "jobs/broken.yaml": "wait: 0\n'" + markup + "': 1",
		"jobs/a.yaml": strings.ReplaceAll("name: M\nparameters: {p: M}\ntriggers: {M: {cron: '0 0 29 2 *'}}\n"+
			"steps: [{name: M, copy: data/a.jsonl, to: data/b.jsonl, max-rejects: 1}, {fail: M}]", "M", "'"+markup+"'"),
	})
	s.lacks("<marquee", "the run", s.finish(s.service.Start(t.Context(), markup, nil)))
	for _, path := range []string{
		"/", "/jobs", "/runs", "/runs/1", "/runs/1?tab=log", "/runs/1?tab=rejects", "/jobs/" + url.PathEscape(markup), "/jobs?search=" + url.QueryEscape(markup),
	} {
		page := s.get(path)
		if s.lacks("<marquee", path, page); !strings.Contains(page, escaped) {
			t.Errorf("%s lacks the text", path)
		}
	}
}

func TestListsFollowWhatChanges(t *testing.T) {
	s := newSite(t, nil, map[string]string{"jobs/a.yaml": "copy: 'lake#a.jsonl'\nto: data/b.jsonl\ntriggers: {t: {cron: '0 0 29 2 *'}}", "data/in/.keep": ""})
	shows := func(path, phrase string, want bool) {
		t.Helper()
		if page := s.get(path); strings.Contains(page, phrase) != want {
			t.Errorf("%s: want %q to be there: %t, got %s", path, phrase, want, page)
		}
	}
	shows("/api/jobs", "--connection", true)
	shows("/jobs", "Never", true)
	check(t, failure(s.service.SaveConnection(t.Context(), service.ConnectionEdit{Name: "lake", New: true, Value: "data/in"})))
	shows("/api/jobs", "--connection", false)

	s.finish(s.service.Start(t.Context(), "a", nil))
	for _, path := range []string{"/", "/jobs", "/runs"} {
		shows(path, "status failed", true)
	}
	check(t, os.WriteFile("data/in/a.jsonl", []byte("{}\n"), 0o666))
	s.finish(s.service.Resume(t.Context(), 1, nil))
	for _, path := range []string{"/", "/jobs", "/runs"} {
		shows(path, "status failed", false)
		shows(path, "status succeeded", true)
	}
	shows("/", "No trigger is due", false)
	check(t, s.service.SetPaused(t.Context(), "a", "t", true))
	shows("/jobs", "Paused", true)
	shows("/", "No trigger is due", true)
}
