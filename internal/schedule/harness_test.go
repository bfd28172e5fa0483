package schedule

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"dochaul/internal/dialect/native"
	"dochaul/internal/job"
	"dochaul/internal/pipeline"
	"dochaul/internal/runner"
	"dochaul/internal/state"
)

// A server is a scheduler of real jobs on a fake clock, which starts at the first midnight of 2000, in UTC.
type server struct {
	*testing.T
	*Scheduler
	Config
	// data is the folder that is the connection d.
	data        string
	definitions []*Definition
	// skew is how far the wall clock is ahead of the steady one.
	skew atomic.Int64

	heard sync.Mutex
	told  []*state.Run
}

const jobFile = "/jobs/job.yaml"

var theJob = state.JobID{Path: jobFile, Pipeline: "job"}

// serve runs a test on a server that has not been started.
func serve(t *testing.T, definition string, test func(s *server)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := &server{T: t, data: t.TempDir()}
		s.Config = Config{
			StateDir: t.TempDir(),
			Now:      func() time.Time { return time.Now().Add(time.Duration(s.skew.Load())) },
			Resolver: func(ctx context.Context) job.Resolver {
				return runner.NewResolver(ctx, nil, nil, job.Connections{"d": s.data, "db": "sqlite:" + filepath.Join(s.data, "a.db")})
			},
			Ended: func(run *state.Run) {
				s.heard.Lock()
				defer s.heard.Unlock()
				s.told = append(s.told, run)
			},
			idle: func() {},
		}
		s.define(definition)
		defer s.shutDown()
		test(s)
	})
}

func (s *server) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *server) same(got any, want string) {
	s.Helper()
	if text := fmt.Sprint(got); text != want {
		s.Fatalf("got\n%s\nwant\n%s", text, want)
	}
}

func parse(t *testing.T, text string) *job.Job {
	t.Helper()
	j, err := native.Parse(jobFile, strings.ReplaceAll(text, "\t", "  "))
	if err != nil {
		t.Fatal(err)
	}
	return j
}

// define replaces the definition, or removes it.
func (s *server) define(text string) {
	s.Helper()
	if s.definitions = nil; text != "" {
		s.definitions = []*Definition{{Path: jobFile, Job: parse(s.T, text), Version: text}}
	}
	if s.Scheduler != nil {
		s.Load(s.definitions)
		synctest.Wait()
	}
}

func (s *server) start() {
	s.Helper()
	s.Session = runner.NewSession(s.StateDir)
	var err error
	s.Scheduler, err = Open(s.Context(), s.Config, s.definitions)
	s.must(err)
	synctest.Wait()
}

func (s *server) shutDown() {
	if s.Scheduler != nil {
		s.Close()
		s.Session.Close()
		s.Scheduler = nil
	}
}

// kill leaves the state as it is at this moment, whatever the server does on its way out.
func (s *server) kill() {
	s.Helper()
	synctest.Wait()
	s.StateDir = s.snapshot(s.StateDir)
	s.shutDown()
}

func (s *server) snapshot(stateDir string) string {
	dir := s.TempDir()
	if err := os.CopyFS(dir, os.DirFS(stateDir)); err != nil {
		s.Error(err)
	}
	return dir
}

func (s *server) pass(wait time.Duration) {
	time.Sleep(wait)
	synctest.Wait()
}

func (s *server) jump(by time.Duration) { s.skew.Add(int64(by)) }

func (s *server) put(name, content string) {
	s.Helper()
	s.must(os.WriteFile(filepath.Join(s.data, name), []byte(content), 0o600))
}

// lines counts those of all files that match.
func (s *server) lines(glob string) (n int) {
	names, _ := filepath.Glob(filepath.Join(s.data, glob))
	for _, name := range names {
		content, _ := os.ReadFile(name)
		n += strings.Count(string(content), "\n")
	}
	return n
}

// runs returns those of the history, oldest first.
func (s *server) runs() (all []*state.Run) {
	s.Helper()
	synctest.Wait()
	for q := (state.Query{Limit: state.MaxPage}); ; {
		page, next, err := s.history.List(s.Context(), q)
		s.must(err)
		if all, q.Before = append(all, page...), next; next == 0 {
			slices.Reverse(all)
			return all
		}
	}
}

// ticks describes the runs by their scheduled times. Where there are several pipelines, it is given one.
func (s *server) ticks(only ...string) string {
	s.Helper()
	var words []string
	for _, run := range s.runs() {
		if word := run.Scheduled.Format("15:04 ") + string(run.Status); only == nil || run.Target == only[0] {
			if run.Ticks > 1 {
				word += fmt.Sprint("×", run.Ticks)
			}
			words = append(words, strings.TrimPrefix(word, "00:00 "))
		}
	}
	return strings.Join(words, ", ")
}

func (s *server) run(id int64) *state.Run {
	s.Helper()
	synctest.Wait()
	run, err := s.history.Run(s.Context(), id)
	s.must(err)
	return run
}

// returned is the output of the last step of a run.
func (s *server) returned(run *state.Run) string {
	s.Helper()
	result, err := pipeline.Recall(s.Context(), s.history, run)
	s.must(err)
	output := string(result.Steps[len(result.Steps)-1].Output)
	return strings.TrimSuffix(strings.TrimPrefix(output, `{"name":"pipelineReturnValue","value":"`), `"}`)
}

func (s *server) request(parameters map[string]any) int64 {
	s.Helper()
	run, err := s.Start(s.Context(), Request{Job: theJob, Parameters: parameters})
	s.must(err)
	synctest.Wait()
	return run.ID
}

// failures returns the IDs of the runs that the server has said to have failed.
func (s *server) failures() (ids []int64) {
	synctest.Wait()
	s.heard.Lock()
	defer s.heard.Unlock()
	for _, run := range s.told {
		if run.Status == state.Failed {
			ids = append(ids, run.ID)
		}
	}
	return ids
}

func second[T any](_ T, err error) error { return err }
