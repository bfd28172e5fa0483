package schedule

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// syncing follows a table, after a step that must not be repeated.
const syncing = `
steps:
	- {name: add, copy: d#in.jsonl, to: d#log/, format: jsonl, mode: insert}
	- {name: follow, sync: db#t, to: d#changes/, format: jsonl, watermark: n}`

func (s *server) sql(statements string) {
	s.Helper()
	s.query(filepath.Join(s.data, "a.db"), statements)
}

const createTable = "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER NOT NULL); INSERT INTO t VALUES (1, 1)"

func TestASyncIsRestartedWithBackoff(t *testing.T) {
	serve(t, syncing, func(s *server) {
		s.put("in.jsonl", twoDocuments)
		s.start()
		s.pass(8 * time.Second)
		status := s.Syncs()[0]
		s.same(fmt.Sprint(status.Running, status.Error != "", status.Retry.Sub(s.Now()), s.failures()), "false true 7s [1]")
		s.sql(createTable)
		s.pass(30 * time.Second)
		status = s.Syncs()[0]
		s.same(fmt.Sprint(s.ticks(), status.Running, time.Since(status.Current) < 20*time.Second, s.lines("log/*")), "runningtrue true 2")
		s.refused(second(s.Start(s.Context(), Request{Job: theJob})), ErrConflict)
		samples, err := s.history.Samples(s.Context(), 1)
		s.must(err)
		s.same(samples[len(samples)-1].LagSeconds != nil, "true")
	})
}

func TestASyncOutlastsRestartsPausesAndChanges(t *testing.T) {
	serve(t, syncing, func(s *server) {
		s.put("in.jsonl", twoDocuments)
		s.sql(createTable)
		s.start()
		s.pass(3 * time.Second)
		s.shutDown()
		s.start()
		s.pass(3 * time.Second)
		s.same(fmt.Sprint(s.ticks(), s.lines("log/*"), s.lines("changes/*")), "running2 1")

		s.must(s.PauseSync(s.Context(), theJob, true))
		s.kill()
		s.start()
		s.pass(time.Minute)
		s.same(fmt.Sprint(s.ticks(), s.Syncs()[0].Paused), "interruptedtrue")
		s.must(s.PauseSync(s.Context(), theJob, false))
		s.pass(3 * time.Second)
		s.same(fmt.Sprint(s.ticks(), s.lines("log/*")), "running2")
		s.same(s.Running()[0].Progress.Written, "3") // the sync's row of the first attempt still counts

		s.define(strings.Replace(syncing, "name: add", "name: more", 1))
		s.pass(3 * time.Second)
		s.same(fmt.Sprint(s.ticks(), s.lines("changes/*")), "interrupted, running1")
		s.must(s.Cancel(s.Context(), s.Syncs()[0].Run))
		s.pass(time.Minute)
		s.same(fmt.Sprint(s.ticks(), s.Syncs()[0].Paused), "interrupted, cancelledtrue")
		s.request(nil)
		s.same(s.Syncs()[0].Paused, "false")
		s.define("")
		s.pass(time.Minute)
		s.same(fmt.Sprint(s.ticks(), s.failures()), "interrupted, cancelled, interrupted[]")
	})
}

func TestASyncThatFailsBesideAnotherIsRestarted(t *testing.T) {
	serve(t, `
steps:
	- {sync: db#t, to: d#t/, format: jsonl, watermark: n}
	- {sync: db#u, to: d#u/, format: jsonl, watermark: n, after: []}`, func(s *server) {
		s.sql(createTable)
		s.start()
		s.pass(2 * time.Second)
		s.sql(strings.ReplaceAll(createTable, " t ", " u "))
		s.pass(10 * time.Second)
		s.same(fmt.Sprint(s.ticks(), s.lines("t/*"), s.lines("u/*")), "running1 1")
	})
}

func TestWhichJobsAreContinuous(t *testing.T) {
	t.Parallel()
	j := parse(t, `
pipelines:
	once: {steps: [{sync: a#b, to: c#d, once: true}]}
	perhaps: {steps: [{sync: a#b, to: c#d, once: '@equals(1, 1)'}]}
	caller: {steps: [{if: true, then: [{run: called}]}]}
	called: {steps: [{sync: a#b, to: c#d}]}
	always: {steps: [{sync: a#b, to: c#d, once: false}]}`)
	var names []string
	for _, p := range j.Continuous() {
		names = append(names, p.Name)
	}
	if got := fmt.Sprint(names); got != "[caller always]" {
		t.Errorf("got %s", got)
	}
}
