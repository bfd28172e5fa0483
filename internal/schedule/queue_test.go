package schedule

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dochaul/internal/fault"
	"dochaul/internal/job"
	"dochaul/internal/pipeline"
	"dochaul/internal/runner"
	"dochaul/internal/state"
)

const twoDocuments = "{\"_id\":1}\n{\"_id\":2}\n"

// appending adds to a folder, waits, and then needs a file.
const appending = `
steps:
	- {name: add, copy: d#in.jsonl, to: d#log/, format: jsonl, mode: insert}
	- {name: pause, wait: 60}
	- {name: late, copy: d#late.jsonl, to: d#out.jsonl, mode: overwrite}
	- return: '@pipeline().RunId'`

func (s *server) nothingStoredHas(secret string) {
	s.Helper()
	files := os.DirFS(s.StateDir)
	s.must(fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
		if content, _ := fs.ReadFile(files, name); bytes.Contains(content, []byte(secret)) {
			s.Errorf("%s has the secret", name)
		}
		return err
	}))
}

func (s *server) refused(err, sort error) {
	s.Helper()
	if !errors.Is(err, sort) || !fault.IsRefusal(err) {
		s.Fatalf("got %v, want a refusal that %v", err, sort)
	}
}

func TestConcurrencyAndTheBoundOfTheQueue(t *testing.T) {
	serve(t, "concurrency: 3\nwait: 60", func(s *server) {
		s.QueueLimit = 2
		s.start()
		for range 5 {
			s.request(nil)
		}
		s.same(s.ticks(), "running, running, running, queued, queued")
		s.same(s.Job(theJob), "{3 2}")
		s.refused(second(s.Start(s.Context(), Request{Job: theJob})), ErrFull)
		s.refused(second(s.Start(s.Context(), Request{Job: state.JobID{Path: jobFile, Pipeline: "other"}})), ErrUnknown)
		s.same(second(s.Start(s.Context(), Request{Job: theJob, Parameters: map[string]any{"x": "1"}})), "pipeline job has no parameter x")
		s.pass(time.Minute)
		s.same(s.ticks(), "succeeded, succeeded, succeeded, running, running")
	})
}

func TestOverlappingRunsTakeTurnsAtACopy(t *testing.T) {
	serve(t, "concurrency: 2\nsteps: [{copy: d#in.jsonl, to: d#out.jsonl, mode: overwrite, max-rate: 1}]", func(s *server) {
		s.put("in.jsonl", twoDocuments)
		s.start()
		s.request(nil)
		s.request(nil)
		s.pass(time.Minute)
		s.same(s.ticks(), "succeeded, succeeded")
	})
}

func TestAnInterruptedRunResumesAtStartUp(t *testing.T) {
	for name, end := range map[string]func(*server){"killed": (*server).kill, "shut down": (*server).shutDown} {
		t.Run(name, func(t *testing.T) {
			serve(t, appending, func(s *server) {
				s.put("in.jsonl", twoDocuments)
				s.put("late.jsonl", twoDocuments)
				s.start()
				id := s.request(nil)
				runID := s.run(id).RunID()
				s.pass(time.Second / 2)
				live, _ := s.Live(id)
				s.same(fmt.Sprint(live.Progress.Written, " ", live.Steps[0].Path, " ", live.Active[0].Path, " ", len(s.Running())), "2 add pause 1")
				end(s)
				s.start()
				s.pass(time.Minute)
				run := s.run(id)
				s.same(fmt.Sprint(s.ticks(), run.Attempts, s.lines("log/*"), run.Counts.Written, s.returned(run) == runID), "succeeded2 2 4 true")
				log, err := s.history.Log(s.Context(), id)
				s.must(err)
				s.same(strings.Contains(fmt.Sprint(log), "late succeeded: 2 read, 2 written, 0 rejected"), "true")
			})
		})
	}
}

func TestAKillBetweenAnAttemptAndItsSettling(t *testing.T) {
	serve(t, "fail: no"+everyMinute, func(s *server) {
		var killed string
		s.perform = func(ctx context.Context, j *job.Job, options pipeline.Options) (pipeline.Result, error) {
			defer func() { killed = s.snapshot(options.StateDir) }()
			return pipeline.Run(ctx, j, options)
		}
		s.start()
		s.pass(time.Minute)
		s.shutDown()
		s.StateDir, s.told = killed, nil
		s.start()
		s.same(fmt.Sprint(s.ticks(), s.failures(), s.run(1).Attempts, s.run(1).Pending), "00:01 failed[1] 1 false")
	})
}

func TestACancelledRunStaysCancelled(t *testing.T) {
	serve(t, "wait: 60", func(s *server) {
		var killed string
		s.perform = func(ctx context.Context, j *job.Job, options pipeline.Options) (pipeline.Result, error) {
			defer func() { killed = s.snapshot(options.StateDir) }()
			return pipeline.Run(ctx, j, options)
		}
		s.start()
		running, queued := s.request(nil), s.request(nil)
		s.must(s.Cancel(s.Context(), queued))
		s.must(s.Cancel(s.Context(), running))
		s.same(s.ticks(), "cancelled, cancelled")
		s.refused(s.Cancel(s.Context(), running), ErrConflict)
		s.refused(s.Cancel(s.Context(), 99), ErrUnknown)
		s.shutDown()
		s.StateDir = killed
		s.start()
		s.same(s.ticks(), "cancelled, cancelled")
		s.must(second(s.Resume(s.Context(), running, nil)))
		s.pass(time.Minute)
		s.same(fmt.Sprint(s.ticks(), s.failures()), "succeeded, cancelled[]")
	})
}

func TestResumeAndRerun(t *testing.T) {
	serve(t, appending, func(s *server) {
		s.put("in.jsonl", twoDocuments)
		s.start()
		earlier, latest := s.request(nil), s.request(nil)
		s.refused(second(s.Rerun(s.Context(), earlier, nil)), ErrConflict)
		s.pass(2 * time.Minute)
		s.same(fmt.Sprint(s.ticks(), len(s.failures()), s.lines("log/*")), "failed, failed2 4")
		s.refused(second(s.Resume(s.Context(), earlier, nil)), ErrConflict) // the latest has taken its place
		s.put("late.jsonl", twoDocuments)
		s.must(second(s.Resume(s.Context(), latest, nil)))
		s.pass(time.Minute)
		s.same(fmt.Sprint(s.ticks(), s.lines("log/*")), "failed, succeeded4")
		again, err := s.Rerun(s.Context(), earlier, nil)
		s.must(err)
		s.pass(time.Minute)
		s.same(fmt.Sprint(s.ticks(), s.lines("log/*"), Describe(s.run(again.ID)).RerunOf == earlier), "failed, succeeded, succeeded6 true")
	})
}

func TestARunIsNotResumedWithOtherDefaults(t *testing.T) {
	serve(t, "parameters: {n: 1}"+appending, func(s *server) {
		s.put("in.jsonl", twoDocuments)
		s.start()
		id := s.request(nil)
		s.kill()
		s.define("parameters: {n: 2}" + appending)
		s.start()
		s.same(fmt.Sprint(strings.Contains(s.run(id).Error, "parameters have changed"), s.lines("log/*"), Describe(s.run(id)).CanResume), "true 2 true")
	})
}

func TestSecretParametersAreNeverStored(t *testing.T) {
	serve(t, "parameters: {key: {type: secret}, url: '', n: 1}\nsteps: [{wait: 60}, {return: 'n is @{pipeline().parameters.n}'}]", func(s *server) {
		s.start()
		secrets := map[string]any{"key": "hunter2", "url": "mongodb://me:hunter2@db.invalid"}
		id := s.request(map[string]any{"key": secrets["key"], "url": secrets["url"], "n": "7"})
		s.kill()
		s.start()
		s.same(s.run(id).Error, "the parameter key is a secret, so it was not stored; resume the run or rerun it, and give that again")
		s.same(fault.IsRefusal(second(s.Resume(s.Context(), id, nil))), "true")
		s.must(second(s.Resume(s.Context(), id, secrets)))
		s.pass(time.Minute)
		s.same(fmt.Sprint(s.returned(s.run(id)), Describe(s.run(id)).Secrets), "n is 7[key url]")
		s.nothingStoredHas("hunter2")
	})
}

func TestAPanicFailsOneRun(t *testing.T) {
	serve(t, "steps: [{copy: d#in.jsonl, to: 'd#@{pipeline().RunId}.jsonl'}]", func(s *server) {
		var attempts atomic.Int32
		sound := s.Resolver
		s.Resolver = func(ctx context.Context) job.Resolver {
			r := sound(ctx)
			switch attempts.Add(1) {
			case 1:
				panic("in the attempt")
			case 2:
				r.Files.Open = nil // which is called in a goroutine of the step's
			}
			return r
		}
		s.put("in.jsonl", twoDocuments)
		s.start()
		for range 3 {
			s.request(nil)
		}
		s.same(s.ticks(), "failed, failed, succeeded")
		s.same(strings.Contains(s.run(2).Error, "dochaul has a bug"), "true")
	})
}

func TestRunsOfAJobThatIsGone(t *testing.T) {
	serve(t, "wait: 60", func(s *server) {
		s.start()
		s.request(nil)
		s.request(nil)
		draft := &Definition{Path: "/drafts/1", Job: parse(s.T, "wait: 60")}
		s.must(second(s.Start(s.Context(), Request{Job: state.JobID{Path: draft.Path, Pipeline: "job"}, Draft: draft})))
		s.kill()
		s.define("")
		s.start()
		s.same(s.ticks(), "queued, skipped, interrupted")
		s.define("wait: 60")
		s.same(s.ticks(), "running, skipped, interrupted")
	})
}

func TestOneServerHasTheState(t *testing.T) {
	serve(t, "wait: 1", func(s *server) {
		s.start()
		rival := s.Config
		rival.Session = runner.NewSession(s.StateDir)
		defer rival.Session.Close()
		s.same(strings.HasPrefix(second(Open(s.Context(), rival, nil)).Error(), "another dochaul serve is using the state"), "true")

		_, err := pipeline.Run(s.Context(), s.definitions[0].Job, pipeline.Options{Path: jobFile, StateDir: s.StateDir})
		s.must(err)
		s.same(s.runs()[0].Job() == theJob, "true")
		s.refused(second(s.Rerun(s.Context(), 1, nil)), ErrConflict)
	})
}

func TestAnIdleServerFreesItsMemoryAndPrunes(t *testing.T) {
	serve(t, "steps: [{copy: d#in.jsonl, to: 'd#@{pipeline().RunId}.jsonl'}, {wait: 60}]", func(s *server) {
		var freed atomic.Int32
		s.Keep, s.Config.idle = 90*time.Minute, func() { freed.Add(1) }
		s.put("in.jsonl", twoDocuments)
		s.start()
		s.request(nil)
		s.pass(time.Minute)
		s.same(freed.Load(), "0")
		s.pass(time.Hour)
		s.same(freed.Load(), "1")
		kept := s.request(nil)
		s.pass(time.Hour)
		all, err := s.history.Latest(s.Context(), -1)
		s.must(err)
		s.same(fmt.Sprint(len(all), all[1].ID == kept), "2 true")
	})
}

func TestFill(t *testing.T) {
	serve(t, "wait: 1", func(s *server) {
		s.start()
		s.must(Fill(s.Context(), s.history, []state.JobID{theJob, {Path: jobFile, Pipeline: "other"}}, 100))
		runs, _, err := s.history.List(s.Context(), state.Query{Job: theJob, Limit: 100})
		s.must(err)
		s.same(fmt.Sprint(len(runs), runs[0].Counts.Written, Describe(runs[0]).CanRerun), "50 1000 true")
	})
}
