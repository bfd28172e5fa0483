package service

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"dochaul/internal/fault"
	"dochaul/internal/job"
	"dochaul/internal/pipeline"
	"dochaul/internal/runner"
	"dochaul/internal/schedule"
	"dochaul/internal/state"
)

// describe returns a run as it is stored.
func (s *Service) describe(r *state.Run) Run {
	run := Run{
		ID: r.ID, Status: r.Status, Trigger: r.Trigger, Due: r.Scheduled, Started: r.Started,
		Seconds: r.Seconds, Attempts: r.Attempts, Counts: r.Counts, Error: r.Error,
	}
	// An attempt stores its end a moment before the scheduler settles the run, which until then may yet be
	// cancelled or tried again, and can be neither resumed nor rerun.
	if r.Pending && r.Status != state.Queued {
		run.Status, run.Error = state.Running, ""
	}
	switch e := s.library.catalog().byID[r.Job()]; {
	case e != nil:
		run.Job, run.Title = e.name, e.name
	case r.IsJob():
		run.Title = r.Target
	default:
		run.Title = r.Source + " → " + r.Target
	}
	return run
}

// summarize is describe with what this server knows of a run that it is working on.
func (s *Service) summarize(r *state.Run) Run {
	run := s.describe(r)
	if r.Status == state.Running {
		if live, ok := s.scheduler.Live(r.ID); ok {
			run.follow(live)
		}
	}
	return run
}

func (r *Run) follow(live schedule.Live) {
	p, seconds := live.Progress, max(0, time.Since(live.Started).Seconds())
	r.Counts, r.Seconds = p.Counts, r.Seconds+seconds
	r.Progress = &Progress{RequestUnits: p.RequestUnits, RowsPerSecond: float64(p.Written) / max(r.Seconds, 1), LagSeconds: lagOf(p.Current)}
	if p.Extent > 0 {
		r.Progress.Done = new(min(1, float64(p.Covered)/float64(p.Extent)))
	}
}

func lagOf(current time.Time) *float64 {
	if current.IsZero() {
		return nil
	}
	return new(max(0, time.Since(current).Seconds()))
}

func (s *Service) queued(r *state.Run, err error) (Run, error) {
	if err != nil {
		return Run{}, err
	}
	return s.describe(r), nil
}

// cursor reads a Page that goes by numbers.
func (p Page) cursor() (int64, error) {
	n, err := strconv.ParseInt(cmp.Or(p.After, "0"), 10, 64)
	if err != nil || n < 0 {
		return 0, refuse(Invalid, "after", "after must be the next of the page before")
	}
	return n, nil
}

func spellCursor(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

// Runs returns a page of the history.
func (s *Service) Runs(ctx context.Context, q RunQuery) (RunList, error) {
	before, err := q.cursor()
	if err != nil {
		return RunList{}, err
	}
	if q.Status != "" && !slices.Contains(Statuses, q.Status) {
		return RunList{}, refuse(Invalid, "status", "the status must be one of %v", Statuses)
	}
	query := state.Query{Status: q.Status, Before: before, Limit: q.size()}
	if q.Job != "" {
		e, err := s.library.catalog().find(q.Job)
		if err != nil {
			return RunList{}, err
		}
		query.Job = e.id
	}
	runs, next, err := s.history.List(ctx, query)
	list := RunList{Runs: make([]Run, len(runs)), Next: spellCursor(next)}
	for i, run := range runs {
		list.Runs[i] = s.summarize(run)
	}
	return list, err
}

func (s *Service) stored(ctx context.Context, id int64) (*state.Run, error) {
	run, err := s.history.Run(ctx, id)
	if fault.IsRefusal(err) {
		return nil, refuse(NotFound, "", "there is no run %d; it may have been pruned", id)
	}
	return run, err
}

// Run returns one with its steps.
func (s *Service) Run(ctx context.Context, id int64) (RunDetail, error) {
	stored, err := s.stored(ctx, id)
	if err != nil {
		return RunDetail{}, err
	}
	request := schedule.Describe(stored)
	d := RunDetail{
		Run: s.describe(stored), Parameters: []string{}, Steps: []pipeline.StepResult{}, Secrets: request.Secrets,
		CommandLine: stored.Request == nil, CanCancel: request.CanCancel, CanResume: request.CanResume, CanRerun: request.CanRerun,
	}
	if !stored.IsJob() {
		d.takeCommand(stored)
		return d, nil
	}
	d.Parameters = append(d.Parameters, pipeline.ParametersOf(stored)...)
	if live, ok := s.scheduler.Live(id); ok && stored.Status == state.Running {
		d.takeLive(live)
		return d, nil
	}
	result, err := pipeline.Recall(ctx, s.history, stored)
	if d.Steps, d.UnlistedSteps = result.Steps, result.Unlisted; stored.Ended.IsZero() {
		d.Counts = result.Counts
	}
	return d, err
}

func (d *RunDetail) takeLive(live schedule.Live) {
	d.follow(live)
	d.Steps = append(d.Steps, live.Steps...)
	for _, active := range live.Active {
		step := pipeline.StepResult{
			Name: active.Path, Path: active.Path, Status: state.Running, Started: active.Started, Seconds: time.Since(active.Started).Seconds(),
		}
		if active.Progress != nil {
			step.Counts = active.Progress.Counts
		}
		d.Steps = append(d.Steps, step)
	}
}

// takeCommand gives a run of the command line a step for each of its objects.
func (d *RunDetail) takeCommand(stored *state.Run) {
	for _, name := range slices.Sorted(maps.Keys(stored.Options)) {
		for _, value := range stored.Options[name] {
			d.Parameters = append(d.Parameters, job.Redact("--"+name+"="+value))
		}
	}
	for _, o := range runner.Summarize(stored).Objects {
		step := pipeline.StepResult{
			Name: o.Source, Path: o.Source + " → " + o.Target, Action: job.PlainCopy.String(), Status: stored.Status,
			Counts: o.Counts, Started: stored.Started, Seconds: stored.Seconds, Notes: o.Notes,
		}
		if o.Done {
			step.Status = state.Succeeded
		}
		d.Steps = append(d.Steps, step)
	}
}

// Cancel ends a queued run, or has a running one end soon.
func (s *Service) Cancel(ctx context.Context, id int64) (Run, error) {
	if _, err := s.stored(ctx, id); err != nil {
		return Run{}, err
	}
	if err := s.scheduler.Cancel(ctx, id); err != nil {
		return Run{}, err
	}
	return s.queued(s.stored(ctx, id))
}

// Resume continues an unfinished run, given its Secrets.
func (s *Service) Resume(ctx context.Context, id int64, secrets map[string]any) (Run, error) {
	if _, err := s.stored(ctx, id); err != nil {
		return Run{}, err
	}
	return s.queued(s.scheduler.Resume(ctx, id, secrets))
}

// Rerun does all steps of a run again, given its Secrets, and returns the new run.
func (s *Service) Rerun(ctx context.Context, id int64, secrets map[string]any) (Run, error) {
	if _, err := s.stored(ctx, id); err != nil {
		return Run{}, err
	}
	return s.queued(s.scheduler.Rerun(ctx, id, secrets))
}
