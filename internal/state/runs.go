package state

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"dochaul/internal/fault"
	"dochaul/internal/store/lease"
	"dochaul/internal/transfer"
)

// Status is how a run's latest attempt stands.
type Status string

// The statuses. A run is Killed if it is stored as Running and no process holds it.
// Only a server's runs are Queued, Skipped or Cancelled.
const (
	Running     Status = "running"
	Succeeded   Status = "succeeded"
	Failed      Status = "failed"
	Interrupted Status = "interrupted"
	Killed      Status = "killed"
	Queued      Status = "queued"
	Skipped     Status = "skipped"
	Cancelled   Status = "cancelled"
)

// Statuses are all that a run can have.
var Statuses = []Status{Queued, Running, Succeeded, Failed, Interrupted, Killed, Cancelled, Skipped}

// The run of a job has its RunId as an option. That of a step's copy has its job's, and the step's path.
const (
	RunIDOption  = "run-id"
	JobRunOption = "job-run"
	StepOption   = "step"
)

// A Run is one command's work, over all its attempts.
type Run struct {
	ID int64
	// Fingerprint is equal for commands that do the same.
	Fingerprint    string
	Source, Target string
	// Options are the flags of the latest attempt, as the user gave them.
	Options map[string][]string
	Status  Status
	// Open says that the same command still finds this run, to resume it.
	Open     bool
	Started  time.Time
	Attempts int
	// Seconds adds up the attempts that came to an end.
	Seconds float64
	// Error is also the reason why a run was skipped.
	Error   string
	Objects []Object

	// An object store keeps none of the rest.

	// Ended is zero while an attempt is under way or awaited.
	Ended time.Time
	// Counts add up those of the objects or, once an attempt at a job has ended, of its steps.
	Counts transfer.Counts
	// Trigger is empty unless one has fired the run, for the time Scheduled.
	Trigger   string
	Scheduled time.Time
	// Ticks is how many of them, from Scheduled on, a skipped run stands for.
	Ticks int64
	// Pending says that a server has yet to see the run to its end.
	Pending bool
	// Request is the server's record of what to run. It is nil for a run of the command line.
	Request json.RawMessage
	// RequestUnits is what a server's attempts have spent, when it tells of the run's end. It is not stored.
	RequestUnits float64
}

// A JobID names a pipeline, with the absolute path of its definition.
type JobID struct{ Path, Pipeline string }

// IsJob reports whether the run is that of a pipeline, and not of one copy.
func (r *Run) IsJob() bool { return r.Options[RunIDOption] != nil }

// IsStep reports whether the run is the copy of a pipeline's step.
func (r *Run) IsStep() bool { return r.Options[JobRunOption] != nil }

// Job is zero unless the run is that of a pipeline.
func (r *Run) Job() JobID {
	if !r.IsJob() {
		return JobID{}
	}
	return JobID{r.Source, r.Target}
}

// RunID is what pipeline().RunId gives in the job that the run is, or is a step of. It is empty for other runs.
func (r *Run) RunID() string {
	return cmp.Or(slices.Concat(r.Options[RunIDOption], r.Options[JobRunOption])...)
}

func (r *Run) kind() string {
	switch {
	case r.IsJob():
		return "job"
	case r.IsStep():
		return "step"
	}
	return "copy"
}

func (r *Run) countObjects() {
	if len(r.Objects) > 0 {
		r.Counts = transfer.Counts{}
	}
	for _, o := range r.Objects {
		r.Counts.Add(o.Checkpoint.Counts())
	}
}

// An Object is one copy within a run.
type Object struct {
	// Name is empty in a run of a single source and target.
	Name           string
	Source, Target string
	Checkpoint     transfer.Checkpoint
}

// Begin records a new attempt. A run without an ID gets one, and takes the place
// of the open run with its fingerprint.
func (s *Store) Begin(ctx context.Context, run *Run) error {
	run.Status, run.Error, run.Ended = Running, "", time.Time{}
	run.Attempts++
	return s.explain("saving", s.backend.begin(ctx, run))
}

// Join adds objects to a run that this process has begun. Those that it has already stay as they are.
func (s *Store) Join(ctx context.Context, run int64, objects ...Object) error {
	return s.explain("saving", s.backend.join(ctx, run, objects))
}

// End records the run's Status, Open, Seconds, Error and Counts.
func (s *Store) End(ctx context.Context, run *Run) error {
	run.Ended = moment(time.Now().UnixMilli())
	run.countObjects()
	return s.explain("saving", s.backend.end(ctx, run))
}

// OpenRun returns the open run with a fingerprint, or nil. The caller holds the fingerprint's lock.
func (s *Store) OpenRun(ctx context.Context, fingerprint string) (*Run, error) {
	run, err := s.backend.openRun(ctx, fingerprint)
	return run, s.explain("reading", err)
}

// Run returns a run by its ID.
func (s *Store) Run(ctx context.Context, id int64) (*Run, error) {
	run, err := s.backend.run(ctx, id)
	if err != nil {
		return nil, s.explain("reading", err)
	}
	if run == nil {
		return nil, fault.Refuse("there is no run %d in %s; dochaul runs lists them", id, s.name)
	}
	return run, s.explain("reading", s.noteKilled(ctx, run))
}

// Latest returns up to limit runs, newest first.
func (s *Store) Latest(ctx context.Context, limit int) ([]*Run, error) {
	runs, err := s.backend.latest(ctx, limit)
	if err == nil {
		err = inParallel(runs, func(i int) error { return s.noteKilled(ctx, runs[i]) })
	}
	return runs, s.explain("reading", err)
}

// noteKilled corrects the status of a run that is stored as Running.
func (s *Store) noteKilled(ctx context.Context, run *Run) error {
	if run.Status != Running {
		return nil
	}
	if run.Open {
		if held, err := lease.Held(ctx, s.files, s.lockPath(run.Fingerprint)); held || err != nil {
			return err
		}
		// It may have ended well while its lock was watched.
		now, err := s.backend.run(ctx, run.ID)
		if now == nil {
			return err
		}
		*run = *now
	}
	if run.Status == Running {
		run.Status = Killed
	}
	return nil
}

// Forget closes a run that no process is working on, so that its command no longer finds it.
func (s *Store) Forget(ctx context.Context, run *Run) error {
	held, unlock, err := s.Lock(ctx, run.Fingerprint)
	if err != nil {
		return err
	}
	defer unlock()
	return s.explain("saving", s.backend.forget(held, run.ID))
}

// atOnce is how many requests one step makes at a time.
const atOnce = 32

// inParallel does all, whatever context has ended, until one fails.
func inParallel[T any](items []T, do func(i int) error) error {
	return fault.Each(context.Background(), atOnce, items, func(_ context.Context, i int, _ T) error { return do(i) })
}
