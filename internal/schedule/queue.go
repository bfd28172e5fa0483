package schedule

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"dochaul/internal/expr/dotnet"
	"dochaul/internal/fault"
	"dochaul/internal/job"
	"dochaul/internal/pipeline"
	"dochaul/internal/runner"
	"dochaul/internal/state"
)

// A lane has the pending runs of one job, oldest first.
type lane struct{ queued, running []*entry }

// entries returns a job's pending runs.
func (s *Scheduler) entries(id state.JobID) []*entry {
	if l := s.lanes[id]; l != nil {
		return slices.Concat(l.running, l.queued)
	}
	return nil
}

func (s *Scheduler) enqueue(e *entry) {
	id := e.run.Job()
	s.lanes[id] = cmp.Or(s.lanes[id], new(lane))
	s.lanes[id].queued = append(s.lanes[id].queued, e)
}

func (s *Scheduler) dequeue(e *entry) {
	id, same := e.run.Job(), func(other *entry) bool { return other == e }
	l := s.lanes[id]
	if l.queued, l.running = slices.DeleteFunc(l.queued, same), slices.DeleteFunc(l.running, same); len(l.queued)+len(l.running) == 0 {
		delete(s.lanes, id)
	}
}

// full reports whether a run has no room in its job's queue. The windows of a trigger are bounded by its at-once instead.
func (s *Scheduler) full(e *entry) bool {
	l, p := s.lanes[e.run.Job()], s.definitionOf(e).pipeline(e.run.Target)
	if l == nil || p == nil {
		return false
	}
	waiting := min(len(l.running)-e.atOnce(p), 0) // some are about to start
	for _, other := range l.queued {
		if other.Window == nil || other.RerunOf != 0 {
			waiting++
		}
	}
	return waiting >= s.config.QueueLimit
}

// recall reads the pending runs. Some may have ended just before a kill.
func (s *Scheduler) recall() error {
	runs, err := s.history.Pending(s.ctx)
	for _, run := range runs {
		e := entryOf(run)
		if e == nil {
			e = &entry{run: run, request: request{Problem: "the state's record of how it was asked for is damaged"}}
		}
		switch s.enqueue(e); {
		case run.Status == state.Succeeded || run.Status == state.Failed:
			s.conclude(e)
		case e.Halt != "":
			s.settle(e, e.Halt, "")
		case e.Draft:
			s.settle(e, state.Interrupted, "the server stopped, and the job had not been saved")
		case run.Status != state.Queued:
			run.Error = ""
			s.requeue(e, 0)
		case e.Retried > 0:
			e.notBefore = time.Now().Add(e.Window.RetryWait)
		}
	}
	return err
}

// requeue has a pending run wait for another attempt.
func (s *Scheduler) requeue(e *entry, wait time.Duration) {
	s.dequeue(e)
	s.enqueue(e)
	e.markQueued()
	e.encode()
	e.notBefore = time.Now().Add(wait)
	s.decide(func(c *state.Change) { c.Update(e.run) })
}

// dispatch starts the runs whose turn has come. All that has been decided must have been saved.
func (s *Scheduler) dispatch() {
	for id, l := range s.lanes {
		for i := 0; i < len(l.queued); {
			e := l.queued[i]
			d, wait := s.definitionOf(e), time.Until(e.notBefore)
			switch p := d.pipeline(id.Pipeline); {
			case p == nil:
				i++
			case wait > 0:
				s.wakeIn(wait)
				i++
			case len(l.running) >= e.atOnce(p):
				i = len(l.queued) // none may overtake it
			default:
				e.turn = 0
				for slices.ContainsFunc(l.running, func(other *entry) bool { return other.turn == e.turn }) {
					e.turn++
				}
				l.queued, l.running = slices.Delete(l.queued, i, i+1), append(l.running, e)
				s.launch(e, d)
			}
		}
	}
}

func (s *Scheduler) launch(e *entry, d *loaded) {
	ctx, interrupt := context.WithCancel(s.ctx)
	e.interrupt, e.began = interrupt, time.Now()
	options, err := s.optionsOf(e, d)
	s.config.Log.Info("a run has started", append(attributes(e.run), "attempt", e.run.Attempts+1)...)
	s.workers.Go(func() {
		defer interrupt()
		if err == nil {
			err = fault.Guard(func() error { return s.attempt(ctx, d.Definition, options) })()
		}
		s.finish(e, options.Queued, err, ctx.Err() != nil)
	})
}

func (s *Scheduler) optionsOf(e *entry, d *loaded) (options pipeline.Options, err error) {
	options = pipeline.Options{
		Path: d.Path, Pipeline: e.run.Target, StateDir: s.config.StateDir, FromWeb: e.FromWeb,
		Queued: new(*e.run), Report: d.report.Pipeline(d.pipeline(e.run.Target)), Turn: e.turn,
		Resume: e.Resumed, Restart: e.RerunOf != 0,
		Show: func(view func() pipeline.View) {
			s.mu.Lock()
			defer s.mu.Unlock()
			e.view = view
		},
	}
	if e.Problem != "" {
		return options, errors.New(e.Problem)
	}
	if e.run.Trigger != "" {
		zone, _ := dotnet.Zone(e.Zone)
		options.Trigger = pipeline.Trigger{Type: e.triggerType(), Name: e.run.Trigger, Time: e.run.Scheduled.In(cmp.Or(zone, time.UTC))}
	}
	options.Parameters, err = e.parameters(d)
	return options, err
}

// parameters returns all of a run's. The secret ones are those that this process was given, or else its trigger's.
func (e *entry) parameters(d *loaded) (map[string]any, error) {
	values := e.public()
	var fromTrigger map[string]any
	if t := d.trigger(e.run.Trigger); e.Secrets != nil && t.callOf(e) >= 0 {
		fromTrigger, _ = t.arguments(e)
	}
	for _, name := range e.Secrets {
		var known bool
		if values[name], known = e.secrets[name]; !known {
			if values[name], known = fromTrigger[name]; !known {
				return nil, fault.Refuse("the parameter %s is a secret, so it was not stored; resume the run or rerun it, and give that again", name)
			}
		}
	}
	return values, nil
}

// attempt runs without s.mu. Its connections are its own, so none outlasts a change to it.
func (s *Scheduler) attempt(ctx context.Context, d *Definition, options pipeline.Options) (err error) {
	options.Resolver, options.Session = s.config.Resolver(ctx), s.config.Session.Branch()
	defer options.Session.Close()
	_, err = s.config.perform(ctx, d.Job, options)
	return err
}

// finish takes in how an attempt went, given its copy of the run.
func (s *Scheduler) finish(e *entry, run *state.Run, err error, stopped bool) {
	s.history.RemoveLock(run.Fingerprint) // nobody else takes it
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.wake()
	s.idle.Reset(idleAfter)
	if e.view != nil {
		run.RequestUnits += e.view().Progress.RequestUnits
	}
	e.run, e.interrupt, e.view = run, nil, nil
	switch e.encode(); {
	case err == nil:
		run.Status, run.Error = state.Succeeded, ""
	case run.Status == state.Failed: // the attempt has stored that
	case stopped && e.Halt == "": // by the end of the server, whose next start resumes it
		s.dequeue(e)
		return
	case errors.Is(err, runner.ErrInterrupted) && !stopped:
		run.Status, run.Error = state.Failed, "it was interrupted, though nobody asked for that"
	default:
		run.Status, run.Error = state.Failed, job.Redact(err.Error())
	}
	s.conclude(e)
}

// conclude deals with an attempt that has succeeded or failed.
func (s *Scheduler) conclude(e *entry) {
	switch run, w := e.run, e.Window; {
	case run.Status == state.Succeeded:
		s.settle(e, state.Succeeded, "")
	case e.Halt != "":
		s.settle(e, e.Halt, "")
	case w != nil && e.Retried < w.Retries && e.Problem == "":
		e.Retried++
		s.config.Log.Warn("a window has failed, and will be tried again", append(attributes(run), "error", run.Error)...)
		s.requeue(e, w.RetryWait)
	default:
		s.settle(e, state.Failed, run.Error)
	}
}

// settle gives a run its last status.
func (s *Scheduler) settle(e *entry, status state.Status, reason string) {
	s.dequeue(e)
	run := e.run
	run.Status, run.Error, run.Pending, run.Ended = status, reason, false, cmp.Or(run.Ended, s.now())
	if run.Attempts > 0 {
		run.Fingerprint = e.series()
	}
	e.encode()
	s.decide(func(c *state.Change) { c.Update(run) })
	if e.Window != nil && status == state.Succeeded {
		s.closeWindow(e)
	}
	if news := !e.Supervised || s.noteSyncEnd(e); news {
		s.tell(run)
	}
}

// tell has a run's end told of, once that is stored.
func (s *Scheduler) tell(run *state.Run) {
	if s.ended = append(s.ended, run); run.Status == state.Failed && s.config.KeepFailures {
		s.decide(func(c *state.Change) { c.AddFailure(run) })
	}
}

// halt has a run end with a status, at once unless it is under way.
func (s *Scheduler) halt(e *entry, status state.Status) error {
	if e.interrupt == nil {
		s.settle(e, status, "")
		return nil
	}
	if e.Halt == "" {
		e.Halt = status
		e.encode()
		s.decide(func(c *state.Change) { c.SetRequest(e.run) })
	}
	defer e.interrupt() // after the save, or a kill could leave it to be resumed
	return s.save()
}

func attributes(run *state.Run) []any {
	return []any{"run", run.ID, "file", run.Source, "pipeline", run.Target}
}
