package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"dochaul/internal/expr"
	"dochaul/internal/fault"
	"dochaul/internal/job"
	"dochaul/internal/runner"
	"dochaul/internal/state"
	"dochaul/internal/store/lease"
)

// The options under which the history has a job's run.
const (
	pipelineOption = "pipeline"
	paramOption    = "param"
)

// openJournal locks a run's fingerprint, and decides whether to resume or to start.
func (x *execution) openJournal(ctx context.Context, root *run, fingerprint string) (held context.Context, unlock func(), err error) {
	now := time.Now().Truncate(time.Millisecond) // as the history keeps it
	j := &journal{runID: uuid.NewString(), triggered: now, began: now, known: map[string]*record{}, monitor: x.monitor}
	if x.journal = j; x.DryRun {
		return ctx, func() {}, nil
	}
	if j.history, err = x.Session.State(ctx); err != nil {
		return nil, nil, err
	}
	if x.Queued != nil {
		fingerprint, j.runID = x.Queued.Fingerprint, x.Queued.RunID()
	}
	if root.pipeline.Concurrency > 0 {
		held, unlock, err = x.awaitLock(ctx, root.pipeline, slices.Values([]string{fingerprint}))
	} else if held, unlock, err = j.history.Lock(ctx, fingerprint); errors.Is(err, lease.ErrHeld) {
		err = fault.Refuse("pipeline %s is already running with the same parameters; wait for it to end, or stop it", root.pipeline.Name)
	}
	if err != nil {
		return nil, nil, err
	}
	j.run = &state.Run{
		Fingerprint: fingerprint, Source: cmp.Or(x.Path, x.job.Name), Target: root.pipeline.Name, Open: true, Started: now,
		Options: map[string][]string{pipelineOption: {root.pipeline.Name}, state.RunIDOption: {j.runID}},
	}
	for _, b := range root.parameters {
		if text, _ := expr.Text(b.is); !b.secret() {
			j.run.Options[paramOption] = append(j.run.Options[paramOption], job.Redact(fmt.Sprintf("%s=%.1000s", b.Name, text)))
		}
	}
	if x.Queued != nil {
		err = x.takeUp(held)
	} else {
		err = x.meetEarlier(held)
	}
	if err == nil && j.displaced == nil {
		err = j.begin(held)
	}
	if err != nil {
		unlock()
	}
	return held, unlock, err
}

// takeUp makes the attempt one at the run that a server has queued.
func (x *execution) takeUp(ctx context.Context) error {
	j, run := x.journal, x.Queued
	if run.Attempts == 0 {
		run.Started = j.began
	} else if err := eachRecord(ctx, j.history, run.ID, func(r *record) { j.known[r.Key] = r }); err != nil {
		return err
	}
	// With other values its steps are other steps, and would all be done again.
	if adds := j.known[addsKey]; adds != nil && !slices.Equal(run.Options[paramOption], j.run.Options[paramOption]) {
		return fault.Refuse("the pipeline's parameters have changed since step %s began to add data; put them back and resume the run, or rerun it", adds.Path)
	}
	run.Options, run.Open = j.run.Options, true
	j.run, j.triggered = run, run.Started
	return nil
}

// meetEarlier deals with the same command's unfinished run. A plain run takes the place of one
// that failed, as the next night's does, and of one that was cut short if nothing can be doubled.
func (x *execution) meetEarlier(ctx context.Context) error {
	j := x.journal
	earlier, err := j.history.OpenRun(ctx, j.run.Fingerprint)
	if earlier == nil || x.Restart {
		return err
	}
	if err := eachRecord(ctx, j.history, earlier.ID, func(r *record) { j.known[r.Key] = r }); err != nil {
		return err
	}
	if x.Resume {
		j.run, j.runID, j.triggered = earlier, earlier.Options[state.RunIDOption][0], earlier.Started
		return nil
	}
	adds := j.known[addsKey]
	clear(j.known)
	j.displaced = earlier
	switch {
	case adds == nil:
	case earlier.Status == state.Failed:
		x.Watcher.Notice(fmt.Sprintf("run %d failed after step %s had begun to add data, and this is a new run that does all steps again; "+
			"--resume is what continues a run", earlier.ID, adds.Path))
	default:
		return fault.Refuse("run %d of this pipeline, begun %s, was cut short after step %s had begun to add data; "+
			"continue it with --resume, or start again with --restart", earlier.ID, earlier.Started.Local().Format(time.DateTime), adds.Path)
	}
	return nil
}

// close records how the attempt went. It returns an error only if the run has none.
func (j *journal) close(ctx context.Context, failure error, result *Result) error {
	if j.history == nil {
		return nil
	}
	run := j.run
	// Having changed nothing, it leaves the earlier run to be resumed.
	aside := !j.begun && failure != nil
	if aside {
		run.Fingerprint += "-" + j.runID
	}
	err := j.begin(ctx)
	if err == nil {
		err = j.writePage(ctx)
		run.Status, run.Open, run.Counts = state.Succeeded, failure != nil && !aside, result.sum()
		if run.Seconds += time.Since(j.began).Seconds(); failure != nil {
			run.Status, run.Error = state.Failed, failure.Error()
		}
		if errors.Is(failure, runner.ErrInterrupted) {
			run.Status = state.Interrupted
		}
		j.monitor.conclude(run)
		err = cmp.Or(err, j.history.End(ctx, run))
	}
	if result.Run, result.Resumable = run.ID, failure != nil && !fault.IsRefusal(failure); failure != nil {
		return nil
	}
	return err
}

// Recall describes a pipeline's run as it is stored, with the latest end of each of its steps.
func Recall(ctx context.Context, history *state.Store, run *state.Run) (Result, error) {
	result := Result{
		Status: run.Status, Seconds: run.Seconds, Error: run.Error, Pipeline: run.Target, Run: run.ID,
		RunID: run.Options[state.RunIDOption][0], Resumable: run.Open && run.Status != state.Running && !run.Pending,
	}
	err := eachRecord(ctx, history, run.ID, func(r *record) {
		if r.Step != nil {
			result.list(r.Key, r.result(), true)
		}
	})
	result.total()
	return result, err
}

// ParametersOf returns NAME=VALUE for each parameter of a pipeline's run that is not secret.
func ParametersOf(run *state.Run) []string { return run.Options[paramOption] }
