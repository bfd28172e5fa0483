package schedule

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"dochaul/internal/fault"
	"dochaul/internal/job"
	"dochaul/internal/state"
)

// The errors that callers may tell apart. They come wrapped in refusals.
var (
	ErrUnknown  = errors.New("there is no such job, trigger or run")
	ErrFull     = errors.New("the queue is full")
	ErrConflict = errors.New("the run is in no state for that")
)

// A worded error is one of those, in other words.
type worded struct {
	sort error
	text string
}

func (w worded) Error() string { return w.text }

func (w worded) Unwrap() error { return w.sort }

func refuse(sort error, format string, args ...any) error {
	return fault.Refuse("%w", worded{sort, fmt.Sprintf(format, args...)})
}

// A Request asks for a run now.
type Request struct {
	Job state.JobID
	// Parameters are as in pipeline.Options, and count as FromWeb. The secret ones are never stored.
	Parameters map[string]any
	// Draft, if set, is the definition to run, which is not among the loaded ones. Its run does not outlast the server.
	Draft *Definition
}

// Start queues a run. Parameters that do not fit are refused.
func (s *Scheduler) Start(_ context.Context, r Request) (*state.Run, error) {
	return s.submit(func() (*entry, error) {
		e := newEntry(r.Job, s.now())
		if e.FromWeb, e.Draft = true, r.Draft != nil; e.Draft {
			e.draft = &loaded{Definition: r.Draft, report: r.Draft.Job.Check()}
		}
		d, err := s.findJob(e)
		if err != nil {
			return nil, err
		}
		e.run.Target = d.pipeline(r.Job.Pipeline).Name
		return e, e.setParameters(d, r.Parameters)
	})
}

// Resume queues an unfinished run again. Secrets gives its secret parameters, if it had any.
func (s *Scheduler) Resume(ctx context.Context, id int64, secrets map[string]any) (*state.Run, error) {
	return s.submit(func() (*entry, error) {
		e, err := s.findEnded(ctx, id, secrets)
		if err == nil && !Describe(e.run).CanResume {
			return nil, refuse(ErrConflict, "run %d has nothing to continue, or a later run has taken its place; rerun it", id)
		}
		if err != nil {
			return nil, err
		}
		e.run.Error, e.Halt, e.Retried, e.Resumed = "", "", 0, e.RerunOf == 0
		return e, nil
	})
}

// Rerun queues a new run of all steps, with the parameters, the trigger's time and the window of an earlier one.
// A trigger's arguments are worked out afresh, since they may have been mended.
func (s *Scheduler) Rerun(ctx context.Context, id int64, secrets map[string]any) (*state.Run, error) {
	return s.submit(func() (*entry, error) {
		earlier, err := s.findEnded(ctx, id, secrets)
		if err != nil {
			return nil, err
		}
		now := s.now()
		e := newEntry(earlier.run.Job(), now)
		if t := s.definitionOf(e).trigger(earlier.run.Trigger); t.callOf(earlier) >= 0 {
			e = s.newTick(t, earlier.Call, earlier.run.Scheduled, now, earlier.Window)
		} else {
			e.request, e.secrets, e.run.Trigger, e.run.Scheduled = earlier.request, earlier.secrets, earlier.run.Trigger, earlier.run.Scheduled
		}
		e.RerunOf, e.Halt, e.Retried, e.Resumed = id, "", 0, false
		return e, nil
	})
}

// Cancel ends a queued run, or has a running one end soon. Cancelling the run of a continuous job pauses that.
func (s *Scheduler) Cancel(ctx context.Context, id int64) error {
	return s.act(func() error {
		e := s.findPending(id)
		if e == nil {
			if _, err := s.findServed(ctx, id); err != nil {
				return err
			}
			return refuse(ErrConflict, "run %d has ended", id)
		}
		if e.Supervised {
			s.pauseSync(e.run.Job(), true)
		}
		return s.halt(e, state.Cancelled)
	})
}

// submit queues a run that a user has asked for, and returns it as it was queued.
func (s *Scheduler) submit(prepare func() (*entry, error)) (queued *state.Run, err error) {
	err = s.act(func() error {
		e, err := prepare()
		if err != nil {
			return err
		}
		id := e.run.Job()
		y, others := s.syncs[id], s.entries(id)
		sameWindow := func(other *entry) bool { return other.Window != nil && other.storedWindow() == e.storedWindow() }
		switch {
		case y != nil && others != nil:
			return refuse(ErrConflict, "%s is a continuous sync, and is running as run %d", id.Pipeline, others[0].run.ID)
		case e.Window != nil && slices.ContainsFunc(others, sameWindow):
			return refuse(ErrConflict, "another run of that window is queued or under way")
		case s.full(e):
			return refuse(ErrFull, "%d runs of %s are waiting already; try again when one has ended, or cancel one", s.config.QueueLimit, id.Pipeline)
		}
		if e.Supervised = y != nil; e.Supervised {
			e.Version = y.version
		}
		// It is stored at once, since a request that has failed must not take effect later.
		if err := s.history.Change(context.Background(), e.store()); err != nil {
			return err
		}
		s.pauseSync(id, false)
		s.enqueue(e)
		queued = new(*e.run)
		return nil
	})
	if queued != nil {
		return queued, nil
	}
	return nil, err
}

// store marks a run as queued, whether it is new or not, and returns the change that says so.
func (e *entry) store() func(*state.Change) {
	fresh := e.run.ID == 0
	e.markQueued()
	e.encode()
	return func(c *state.Change) {
		if fresh {
			c.Add(e.run)
		} else {
			c.Update(e.run)
		}
		if e.Window != nil {
			c.SetWindow(e.storedWindow(), e.run.ID)
		}
	}
}

func (s *Scheduler) findJob(e *entry) (*loaded, error) {
	d := s.definitionOf(e)
	if d.pipeline(e.run.Target) == nil {
		return nil, refuse(ErrUnknown, "there is no job %.100s in %s", e.run.Target, e.run.Source)
	}
	return d, nil
}

// findPending returns nil if there is none with that ID.
func (s *Scheduler) findPending(id int64) *entry {
	for _, l := range s.lanes {
		for _, e := range slices.Concat(l.running, l.queued) {
			if e.run.ID == id {
				return e
			}
		}
	}
	return nil
}

func (s *Scheduler) findServed(ctx context.Context, id int64) (*entry, error) {
	run, err := s.history.Run(ctx, id)
	switch {
	case fault.IsRefusal(err):
		return nil, refuse(ErrUnknown, "there is no run %d", id)
	case err != nil:
		return nil, err
	}
	e := entryOf(run)
	if e == nil {
		return nil, refuse(ErrConflict, "run %d was started from the command line, with its own connections; stop it or run it again there", id)
	}
	return e, nil
}

// findEnded returns a run that can be queued again, with its secret parameters.
func (s *Scheduler) findEnded(ctx context.Context, id int64, secrets map[string]any) (*entry, error) {
	e, err := s.findServed(ctx, id)
	if err != nil {
		return nil, err
	}
	if e.run.Pending {
		return nil, refuse(ErrConflict, "run %d has not ended", id)
	}
	d, err := s.findJob(e)
	if err != nil {
		return nil, err
	}
	e.secrets = map[string]any{}
	if y := s.syncs[e.run.Job()]; y != nil && y.last != nil {
		maps.Copy(e.secrets, y.last.secrets)
	}
	for given, value := range secrets {
		name, known := job.FindName(e.Secrets, given)
		if !known {
			return nil, fault.Refuse("run %d had no secret parameter %.100s", id, given)
		}
		e.secrets[name], e.FromWeb = value, true
	}
	_, err = e.parameters(d)
	return e, err
}

// resumable reports whether a run has ended with something left to do that is still its own.
func resumable(run *state.Run) bool {
	return !run.Pending && run.Status != state.Succeeded && run.Status != state.Skipped && (run.Open || run.Attempts == 0)
}
