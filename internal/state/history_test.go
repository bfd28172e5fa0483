package state

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"dochaul/internal/transfer"
)

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got %s, want %s", text, want)
	}
}

var nightly, hourly = JobID{"/a.yaml", "nightly"}, JobID{"/a.yaml", "hourly"}

func jobRun(id JobID, runID string, status Status) *Run {
	return &Run{Source: id.Path, Target: id.Pipeline, Status: status, Options: map[string][]string{RunIDOption: {runID}}}
}

func stepRun(runID, step string) *Run {
	return &Run{Status: Succeeded, Open: true, Options: map[string][]string{JobRunOption: {runID}, StepOption: {step}}, Objects: []Object{{Name: "a"}, {Name: "b"}}}
}

func addRuns(t *testing.T, s *Store, runs ...*Run) {
	t.Helper()
	must(t, s.Change(t.Context(), func(c *Change) {
		for i, run := range runs {
			run.Fingerprint, run.Started = fmt.Sprint("print-", i), later(run.Started, time.UnixMilli(1))
			c.Add(run)
		}
	}))
}

func later(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// pages returns the IDs on each page of a query.
func pages(t *testing.T, s *Store, q Query) (all [][]int64) {
	t.Helper()
	for {
		runs, next, err := s.List(t.Context(), q)
		must(t, err)
		if all, q.Before = append(all, idsOf(runs)), next; next == 0 {
			return all
		}
	}
}

func idsOf(runs []*Run) (ids []int64) {
	for _, run := range runs {
		ids = append(ids, run.ID)
	}
	return ids
}

func TestTheFirstFormatIsUpgraded(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	db, err := sql.Open("sqlite", filepath.Join(dir, "state.db"))
	must(t, err)
	_, err = db.Exec(migrations[0] + `PRAGMA user_version = 1;
		INSERT INTO runs VALUES
			(1, 'copy', 'a', 'b', 'null', 'failed', 1, 1000, 2, 1.5, 'no luck'),
			(2, 'job', '/a.yaml', 'nightly', '{"pipeline":["nightly"],"run-id":["G"]}', 'succeeded', 0, 5000, 1, 2, ''),
			(3, 'step', 'a', 'b', '{"job-run":["G"],"step":["load"]}', 'succeeded', 1, 5000, 1, 1, '');
		INSERT INTO objects VALUES (1, '', 'a', 'b', '{"parts":[{"read":7,"written":6}]}'), (3, '', 'a', 'b', '{}');
		INSERT INTO rejects VALUES (3, '', 'load', CAST('{"reason":"too large"}' AS BLOB))`)
	must(t, err)
	must(t, db.Close())

	s := open(t, dir)
	runs, _, err := s.List(t.Context(), Query{})
	must(t, err)
	expect(t, fmt.Sprint(idsOf(runs), runs[1].Counts.Written, runs[1].Ended.UnixMilli()), "[2 1] 6 2500")
	expect(t, pages(t, s, Query{Job: nightly}), "[[2]]")
	rejects, _, err := s.Rejects(t.Context(), runs[0], 0, 0)
	must(t, err)
	expect(t, rejects[0].Step+": "+rejects[0].Reason, "load: too large")
	unfinished, err := s.OpenRun(t.Context(), "copy")
	must(t, err)
	expect(t, fmt.Sprint(unfinished.Attempts, " ", unfinished.Error), "2 no luck")
}

func TestListsArePagedAndFiltered(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	alive := &Run{Status: Running, Open: true}
	addRuns(t, s, alive, jobRun(nightly, "A", Failed), stepRun("A", "x"), jobRun(hourly, "B", Succeeded), jobRun(nightly, "C", Succeeded),
		&Run{Status: Running}, &Run{Status: Running}, jobRun(nightly, "D", Skipped), jobRun(nightly, "E", Queued))
	_, unlock, err := s.Lock(t.Context(), alive.Fingerprint)
	must(t, err)
	defer unlock()
	expect(t, pages(t, s, Query{Limit: 4}), "[[9 8 7 6] [5 4 2 1]]")
	expect(t, pages(t, s, Query{Job: nightly, Limit: 3}), "[[9 8 5] [2]]")
	expect(t, pages(t, s, Query{Status: Succeeded}), "[[5 4]]")
	expect(t, pages(t, s, Query{Job: nightly, Status: Succeeded}), "[[5]]")
	expect(t, pages(t, s, Query{Status: Running, Limit: 1}), "[[1]]")
	expect(t, pages(t, s, Query{Status: Killed, Limit: 1}), "[[7] [6]]")
	latest, err := s.LatestOf(t.Context(), []JobID{nightly, hourly, {"/b.yaml", "nightly"}})
	must(t, err)
	expect(t, fmt.Sprint(len(latest), latest[nightly].ID, latest[hourly].ID), "2 5 4")
}

// The plans show that a query costs the same however long the history is.
func TestNoQueryOfAPageScansOrSorts(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	queries := map[string][]any{selectLatestOf: {"[]"}, selectOld: {0, 0, 1}}
	for _, q := range []Query{{}, {Job: nightly}, {Status: Failed}, {Job: nightly, Status: Failed}} {
		q.Before = 9
		text, args := q.statement(1)
		queries[text] = args
	}
	for _, of := range []*Run{{}, jobRun(nightly, "A", Failed)} {
		texts, _ := rejectQueries(of)
		for _, text := range texts {
			queries[text] = []any{"", 0, "", "", 0}
		}
	}
	for text, args := range queries {
		must(t, s.read(t.Context(), func(row *sql.Rows) error {
			var step string
			err := row.Scan(new(int), new(int), new(int), &step)
			if strings.HasPrefix(step, "SCAN") && !strings.Contains(step, "json_each") || strings.Contains(step, "TEMP B-TREE") {
				t.Errorf("%s\n\thas the step %s", text, step)
			}
			return err
		}, "EXPLAIN QUERY PLAN "+text, args...))
	}
}

func addRejects(t *testing.T, s *Store, run *Run, object string, reasons ...string) {
	t.Helper()
	var rejects []transfer.Reject
	for _, reason := range reasons {
		rejects = append(rejects, transfer.Reject{Reason: reason})
	}
	must(t, s.Unsynced().Journal(run.ID, object, true).Save(t.Context(), transfer.Checkpoint{Load: "load"}, rejects))
}

func TestRejectsArePagedAcrossStepsAndObjects(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	job, x, empty, y, other := jobRun(nightly, "A", Failed), stepRun("A", "x"), stepRun("A", "empty"), stepRun("A", "y"), stepRun("B", "x")
	addRuns(t, s, job, x, empty, y, other)
	addRejects(t, s, y, "a", "5", "6")
	addRejects(t, s, x, "b", "4")
	addRejects(t, s, other, "a", "0")
	addRejects(t, s, x, "a", "1", "2", "3")
	for run, want := range map[*Run]string{job: "x1 x2 | x3 x4 | y5 y6 |", x: "x1 x2 | x3 x4 |", empty: "|"} {
		var got []string
		for after := int64(0); got == nil || after != 0; got = append(got, "|") {
			page, next, err := s.Rejects(t.Context(), run, after, 2)
			must(t, err)
			for _, reject := range page {
				got = append(got, reject.Step+reject.Reason)
			}
			after = next
		}
		expect(t, strings.Join(got, " "), want)
	}
}

func TestARecorderKeepsABoundedLog(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := open(t, t.TempDir())
		var written atomic.Int64
		var r Recorder
		r.Start(s, 1, func() transfer.Progress { return transfer.Progress{Counts: transfer.Counts{Written: written.Load()}} })
		for i := 1; i <= 2500; i++ {
			if r.Log(Info, "", fmt.Sprint(i)); i == 100 {
				written.Store(300)
				time.Sleep(1500 * time.Millisecond)
			}
		}
		r.Log(Error, "", strings.Repeat("é", maxLineBytes))
		r.Stop()
		lines, err := s.Log(t.Context(), 1)
		must(t, err)
		expect(t, fmt.Sprint(len(lines), lines[199].Number, lines[200].Number, " ", lines[200].Text, " ", len(lines[999].Text) < maxLineBytes+10), "1000 200 1702 1702 true")
		samples, err := s.Samples(t.Context(), 1)
		must(t, err)
		expect(t, fmt.Sprint(len(samples), samples[0].RowsPerSecond(), samples[1].Seconds), "2 300 0.5")
	})
}

func TestThinnedSamplesKeepTheirSumsAndTheirSpan(t *testing.T) {
	t.Parallel()
	s, start := open(t, t.TempDir()), time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	const count = 800
	must(t, s.backend.(*database).update(t.Context(), func(ctx context.Context, tx *sql.Tx) (err error) {
		for i := 0; i < count && err == nil; i++ {
			err = appendSample(ctx, tx, 1, Sample{Time: start.Add(time.Duration(i) * 3 * time.Hour), Seconds: 1, Written: 2, LagSeconds: new(float64(count - i))})
		}
		return err
	}))
	samples, err := s.Samples(t.Context(), 1)
	must(t, err)
	var written int64
	for _, sample := range samples {
		written += sample.Written
	}
	last := samples[len(samples)-1]
	expect(t, fmt.Sprint(len(samples) <= maxSamples, written, *samples[0].LagSeconds, samples[0].Time.Sub(start) < 24*time.Hour, last.Seconds), "true 1600 800 true 1")
}

func TestPruningKeepsWhatIsNeeded(t *testing.T) {
	t.Parallel()
	dir, ctx := t.TempDir(), t.Context()
	s := open(t, dir)
	with := func(run *Run, change func(*Run)) *Run { change(run); return run }
	following := func(run *Run) { run.Objects[0].Checkpoint.Sync = new(transfer.Following) }
	job, step := jobRun(nightly, "A", Succeeded), stepRun("A", "x")
	window := jobRun(hourly, "W", Failed)
	kept := []*Run{
		with(stepRun("A", "sync"), following),
		with(stepRun("A", "half"), func(run *Run) { run.Status = Failed }),
		with(jobRun(nightly, "B", Failed), func(run *Run) { run.Open = true }), stepRun("B", "x"),
		with(jobRun(nightly, "C", Queued), func(run *Run) { run.Pending = true }),
		with(jobRun(nightly, "D", Succeeded), func(run *Run) { run.Ended = time.Now() }), stepRun("D", "x"),
		{Status: Interrupted, Open: true}, window, {Status: Succeeded},
	}
	all := []*Run{job, step}
	for range prunedRuns + 20 {
		all = append(all, &Run{Status: Succeeded})
	}
	addRuns(t, s, append(all, kept...)...)
	must(t, s.Change(ctx, func(c *Change) { c.SetWindow(Window{}, window.ID) }))
	addRejects(t, s, step, "a", make([]string, prunedRejects+1)...)
	must(t, s.AddPage(ctx, job, 1, []byte("{}")))
	_, err := s.ExportRejects(ctx, step.ID, "")
	must(t, err)
	must(t, s.backend.(*database).update(ctx, func(ctx context.Context, tx *sql.Tx) error {
		must(t, appendSample(ctx, tx, job.ID, Sample{}))
		return appendLines(ctx, tx, job.ID, []Line{{Number: 1}})
	}))
	_, unlock, err := s.Lock(ctx, step.Fingerprint)
	must(t, err)
	unlock()
	_, unlock, err = s.Lock(ctx, job.Fingerprint) // as a later run of its command would
	must(t, err)
	defer unlock()

	pruned, err := s.Prune(ctx, time.Now().Add(-time.Hour))
	must(t, err)
	left, err := s.Latest(ctx, -1)
	must(t, err)
	slices.Reverse(left)
	expect(t, fmt.Sprint(pruned, idsOf(left)), fmt.Sprint(len(all), idsOf(kept)))
	var rows int
	must(t, sqlite(s).QueryRow(`SELECT (SELECT count(*) FROM rejects) + (SELECT count(*) FROM log) + (SELECT count(*) FROM samples)
		+ (SELECT count(*) FROM objects WHERE run = ?)`, step.ID).Scan(&rows))
	expect(t, rows, "0")
	for folder, want := range map[string]string{pagesFolder: "[]", "rejects": "[]", locksFolder: "[- open - print-0]"} {
		files, err := os.ReadDir(filepath.Join(dir, folder))
		must(t, err)
		expect(t, files, want)
	}
}

func TestAnObjectStoreCannotBeServed(t *testing.T) {
	s := &Store{name: "s3://bucket/state", backend: new(bucket)}
	_, err := s.Serve(t.Context())
	expect(t, err, "a server cannot use the state in s3://bucket/state, which is in an object store; name a local folder with --state")
}
