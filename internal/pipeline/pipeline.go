// Package pipeline runs the steps of a job: in their order, with their retries
// and time-outs, and from where a killed run had come to.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"dochaul/internal/expr"
	"dochaul/internal/fault"
	"dochaul/internal/job"
	"dochaul/internal/runner"
	"dochaul/internal/state"
	"dochaul/internal/transfer"
)

// Options say what to run, and how.
type Options struct {
	// Path is the absolute path of the definition. It tells the job from others with its name.
	Path string
	// Pipeline may be empty if the job has only one.
	Pipeline string
	// Parameters are values of package expr, for the pipeline's parameters or else the
	// job's globals. Text is converted to the type that they have.
	Parameters map[string]any
	// FromWeb says that the Parameters came through the web, so that the resolver's Fence holds for what they name.
	FromWeb bool
	// Trigger is zero for a run that is started by hand.
	Trigger Trigger

	// Resolver has the user's connections.
	Resolver job.Resolver
	StateDir string
	// Session, if set, is shared with other runs. It has its state in StateDir.
	Session *runner.Session

	Resume, Restart, DryRun bool
	// Watcher may be nil.
	Watcher Watcher

	// The rest is for a server.

	// Queued is the run in the history to begin, or to go on with, in place of the one that the command would find.
	// It has its RunId and a fingerprint of its own, and is updated as it is stored.
	Queued *state.Run
	// Report, if set, spares checking the whole job again.
	Report *job.PipelineReport
	// Turn is which of the places that the pipeline's concurrency allows is likely to be free.
	Turn int
	// Show is given the function that tells how the run stands.
	Show func(view func() View)
}

// A Trigger is what started a run. Runs with another Name or Time are other runs, whatever their parameters.
type Trigger struct {
	Type, Name string
	Time       time.Time
}

// A Watcher follows a run. It is called concurrently, and told no secrets.
type Watcher interface {
	// Started and Ended are for each step, though one that is not run only ends.
	Started(path string)
	Ended(step StepResult)
	// Moving is for a step that moves documents. Progress can be polled until that has ended.
	Moving(path string, progress func() transfer.Progress)
	// Notice passes on something that should not wait for the end.
	Notice(message string)
}

// An execution is one process's work on a run, with all the pipelines that this calls.
type execution struct {
	Options
	job     *job.Job
	globals values
	journal *journal
	monitor *monitor
	// secrets are the values of secret parameters.
	secrets []string
	// expanded has the connection strings whose secrets have been fetched, and maskKey the key, once it is needed.
	expanded sync.Map
	maskKey  func() ([]byte, error)
	// theirs has the lower-case names of the connections that only workers can open.
	theirs sync.Map

	// ctx ends with the whole run, and abort ends it.
	ctx   context.Context
	abort context.CancelCauseFunc
	// begun counts all steps, and active those under way.
	begun, active atomic.Int64
	// touched says that something has been changed, or in a dry run that it would have been.
	touched  atomic.Bool
	detached sync.WaitGroup

	mu     sync.Mutex
	result Result
	// strayed is the first failure of a detached call.
	strayed error
	// following counts the continuous syncs that have begun and not failed, and stalled is the failure of the first that has.
	following int
	stalled   error
}

// Run runs a pipeline of a job. The result is filled in as far as the run came, also when
// there is an error. That is a refusal if something was wrong and nothing has been touched.
func Run(ctx context.Context, j *job.Job, options Options) (Result, error) {
	began := time.Now()
	x := &execution{Options: options, job: j, result: Result{DryRun: options.DryRun}}
	x.monitor = &monitor{watcher: cmp.Or[Watcher](x.Watcher, unwatched{}), active: map[string]*gauge{}}
	defer x.monitor.Stop()
	if x.Watcher = x.monitor; x.Show != nil {
		x.Show(x.view)
	}
	if x.Session == nil {
		x.Session = runner.NewSession(x.StateDir)
		defer x.Session.Close()
	}
	x.maskKey = sync.OnceValues(func() ([]byte, error) { return runner.MaskKey(ctx, x.StateDir) })
	err := x.perform(ctx)
	result := x.result // which a view may still be reading
	result.total()
	result.Status, result.Seconds = state.Succeeded, secondsSince(began)
	result.measure(began, time.Now())
	if err != nil {
		result.Status, result.Error = state.Failed, err.Error()
	}
	return result, err
}

func (x *execution) perform(ctx context.Context) error {
	root, fingerprint, err := x.admit(ctx)
	if err != nil {
		return err
	}
	ctx, leave, err := x.queue(ctx, root.pipeline)
	if err != nil {
		return err
	}
	defer leave()
	ctx, unlock, err := x.openJournal(ctx, root, fingerprint)
	if err != nil {
		return err
	}
	defer unlock()
	root.id, root.group = x.journal.runID, x.journal.runID
	x.Trigger.Time = cmp.Or(x.Trigger.Time, x.journal.triggered)
	x.result.Pipeline, x.result.RunID = root.pipeline.Name, root.id

	x.ctx, x.abort = context.WithCancelCause(ctx)
	defer x.abort(nil)
	stop := x.journal.keepSaving(x.ctx, x.abort)
	err = root.start(x.ctx)
	x.detached.Wait()
	stop()
	err = x.verdict(cmp.Or(err, x.strayed))
	return cmp.Or(x.journal.close(context.WithoutCancel(ctx), err, &x.result), err)
}

// Secrets refuses parameters that do not fit a pipeline, and returns the names of those that may not be stored.
func Secrets(j *job.Job, report *job.PipelineReport, parameters map[string]any) (names []string, err error) {
	x := &execution{Options: Options{Parameters: parameters}, job: j}
	own, globals, err := x.bindGiven(report)
	for name := range parameters {
		if b := slices.Concat(own, globals).find(name); b != nil && b.secret() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}

// admit checks all that can be checked without connecting, and returns the run with what recognises it.
func (x *execution) admit(ctx context.Context) (_ *run, fingerprint string, err error) {
	if x.Resume && x.Restart {
		return nil, "", fault.Refuse("give --resume or --restart, not both")
	}
	p, err := Choose(x.job, x.Pipeline)
	if err != nil {
		return nil, "", err
	}
	report := x.Report
	if report == nil {
		report = x.job.Check().Pipeline(p)
	}
	if len(report.Problems) > 0 {
		lines := fmt.Sprint("pipeline ", p.Name, " cannot run:")
		for _, problem := range report.Problems {
			lines += "\n  " + problem.String()
		}
		return nil, "", fault.Refuse("%s", lines)
	}
	root := &run{execution: x, pipeline: p}
	if root.parameters, x.globals, err = x.bindGiven(report); err != nil {
		return nil, "", err
	}
	overrides, err := x.checkConnections(ctx, report.Connections)
	root.key = digest(x.job.Name, p.Name, root.parameters.public(), x.globals.public())
	return root, "job-" + digest(root.key, x.Path, overrides, x.Trigger.Name, x.Trigger.Time.UnixMilli()), err
}

// Choose returns the pipeline with a name, which may be empty if the job has only one.
func Choose(j *job.Job, name string) (*job.Pipeline, error) {
	var names []string
	for _, p := range j.Pipelines {
		if !p.Inner {
			names = append(names, p.Name)
		}
	}
	switch p := j.Pipeline(name); {
	case p != nil:
		return p, nil
	case len(names) == 0:
		return nil, fault.Refuse("the job has no pipeline; dochaul check shows what was found")
	case name != "":
		return nil, fault.Refuse("there is no pipeline %s%s", name, cmp.Or(fault.Suggest(name, names), "; dochaul check lists them"))
	case len(names) > 1:
		return nil, fault.Refuse("choose one of %d pipelines with --pipeline: %.500s", len(names), strings.Join(names, ", "))
	}
	return j.Pipeline(names[0]), nil
}

// verdict returns the error of the whole run, given that of its steps.
func (x *execution) verdict(err error) error {
	switch cause := context.Cause(x.ctx); {
	case err == nil:
		return nil
	case errors.Is(cause, context.Canceled), errors.Is(cause, context.DeadlineExceeded):
		return runner.ErrInterrupted
	case cause != nil:
		err = cause
	}
	if fault.IsRefusal(err) && (x.DryRun || !x.touched.Load()) {
		return fault.Refuse("%v", err)
	}
	return errors.New(err.Error())
}

// A run is that of one pipeline: the one that was asked for, or one that it calls.
type run struct {
	*execution
	pipeline *job.Pipeline
	// id is the RunId, and group that of the outermost run.
	id, group string
	// key tells the run from others of its job, and path is what the paths of its steps start with.
	key, path  string
	caller     *run
	depth      int
	parameters values
	// retried and settled are those of its frames.
	retried, settled bool

	// guard is for the rest, which steps change.
	guard     sync.Mutex
	variables values
	returned  value
}

func (r *run) start(ctx context.Context) error {
	r.variables = initial(r.pipeline.Variables)
	return (&frame{run: r, key: r.key, path: r.path, retried: r.retried, settled: r.settled}).runSteps(ctx, r.pipeline.Steps)
}

// describeSelf is what pipeline() gives.
func (r *run) describeSelf() *expr.Object {
	var callerName, callerID any
	kind, name := cmp.Or(r.Trigger.Type, "Manual"), cmp.Or(r.Trigger.Name, "Manual")
	if r.caller != nil {
		callerName, callerID, kind = r.caller.pipeline.Name, r.caller.id, "PipelineActivity"
	}
	return expr.NewObject(
		"DataFactory", r.job.Name, "Pipeline", r.pipeline.Name, "RunId", r.id, "GroupId", r.group,
		"TriggerType", kind, "TriggerId", r.group, "TriggerName", name, "TriggerTime", SpellTime(r.Trigger.Time),
		"TriggeredByPipelineName", callerName, "TriggeredByPipelineRunId", callerID,
		"parameters", r.parameters.dated(r), "globalParameters", r.globals.dated(r),
	)
}
