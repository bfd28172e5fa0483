package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"dochaul/internal/fault"
	"dochaul/internal/job"
	"dochaul/internal/pipeline"
	"dochaul/internal/state"
)

// A TriggerStatus is how a trigger stands.
type TriggerStatus struct {
	// Path is that of its definition.
	Path    string
	Trigger *job.Trigger
	// Jobs are those that it starts.
	Jobs []state.JobID
	// When says that in words, as in "every 5 minutes".
	When   string
	Paused bool
	// Next is when it is due, in its zone. It is zero if it is paused, broken or over, and past while windows are back-filled.
	Next time.Time
	// Problem keeps it from firing.
	Problem string
}

// Triggers returns those of the definition at a path, or of all if that is empty, the next to fire first.
func (s *Scheduler) Triggers(path string) (all []TriggerStatus) {
	s.mu.Lock()
	add := func(d *loaded) {
		for _, t := range d.triggers {
			all = append(all, t.status())
		}
	}
	if path == "" {
		for _, d := range s.definitions {
			add(d)
		}
	} else if d := s.definitions[path]; d != nil {
		add(d)
	}
	s.mu.Unlock()
	slices.SortFunc(all, byNext)
	return all
}

func byNext(a, b TriggerStatus) int {
	never := time.Unix(1<<50, 0)
	if order := cmp.Or(a.Next, never).Compare(cmp.Or(b.Next, never)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Trigger.Name, b.Trigger.Name))
}

// Soonest returns the first n of Triggers("") that are going to fire, without sorting the rest.
func (s *Scheduler) Soonest(n int) (first []TriggerStatus) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.definitions {
		for _, t := range d.triggers {
			if t.windows == nil && len(first) == n && t.next.After(first[n-1].Next) {
				continue
			}
			status := t.status()
			if status.Next.IsZero() || len(first) == n && byNext(status, first[n-1]) > 0 {
				continue
			}
			at, _ := slices.BinarySearchFunc(first, status, byNext)
			first = slices.Insert(first, at, status)[:min(len(first)+1, n)]
		}
	}
	return first
}

func (t *trigger) status() TriggerStatus {
	status := TriggerStatus{Path: t.id.Path, Trigger: t.Trigger, Jobs: t.jobs, When: t.when, Paused: t.paused(), Next: t.next, Problem: t.problem}
	if w, at := t.windows, t.position.Window; w != nil && t.problem == "" && at < w.count() && !status.Paused {
		status.Next = w.due(at)
	}
	return status
}

// spellTimes says when a trigger fires.
func spellTimes(t *job.Trigger) string {
	var words []string
	list := func(name string, numbers []int) {
		if len(numbers) > 0 {
			words = append(words, name+" "+strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ", "))
		}
	}
	switch r := t.Recurrence; {
	case t.Windows != nil:
		words = []string{"a window every " + t.Windows.Every.String()}
	case r != nil:
		words = []string{"every " + r.Every.String()}
		for _, w := range r.Weekdays {
			words = append(words, strings.TrimSuffix(fmt.Sprint("on ", w.Day, " ", w.Nth), " 0"))
		}
		if list("on day", r.Days); len(r.Hours) == 1 && len(r.Minutes) == 1 {
			words = append(words, fmt.Sprintf("at %02d:%02d", r.Hours[0], r.Minutes[0]))
		} else {
			list("at hour", r.Hours)
			list("at minute", r.Minutes)
		}
	case t.Cron != "":
		words = []string{"cron " + t.Cron}
	}
	if t.Zone != "" {
		words = append(words, "("+t.Zone+")")
	}
	return strings.Join(words, " ")
}

// Upcoming returns up to n of the times at which a trigger is due after a moment.
func Upcoming(t *job.Trigger, after time.Time, n int) (times []time.Time, err error) {
	calendar, _, err := calendarOf(t)
	if err != nil {
		return nil, fault.Refuse("%w", err)
	}
	for tick := range calendar(after) {
		if len(times) >= n {
			break
		}
		times = append(times, tick)
	}
	return times, nil
}

// A SyncStatus is how a continuous job stands.
type SyncStatus struct {
	Job    state.JobID
	Paused bool
	// Run is its latest, or 0. Running says that this is under way.
	Run     int64
	Running bool
	// Current is the moment up to which all changes are applied, so the lag is the time since. It is zero if that is unknown.
	Current time.Time
	// Error is its last failure, and Retry is when the job starts again.
	Error string
	Retry time.Time
}

// Syncs returns the continuous jobs, in order.
func (s *Scheduler) Syncs() (all []SyncStatus) {
	current := map[state.JobID]time.Time{}
	for _, live := range s.watch(func(e *entry) bool { return e.Supervised }) {
		current[live.Job] = live.Progress.Current
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, y := range s.syncs {
		status := SyncStatus{Job: id, Paused: y.paused}
		if y.last != nil {
			status.Run, status.Error = y.last.run.ID, y.last.run.Error
		}
		if entries := s.entries(id); entries != nil {
			e := entries[0]
			status.Run, status.Running, status.Current = e.run.ID, e.interrupt != nil, current[id]
			if status.Running && (!status.Current.IsZero() || y.failures == 0) { // it is following again
				status.Error = ""
			}
		} else if !y.paused {
			status.Retry = s.now().Add(max(time.Until(y.retry), 0))
		}
		all = append(all, status)
	}
	slices.SortFunc(all, func(a, b SyncStatus) int {
		return cmp.Or(cmp.Compare(a.Job.Path, b.Job.Path), cmp.Compare(a.Job.Pipeline, b.Job.Pipeline))
	})
	return all
}

// A JobStatus is how much of a job is under way.
type JobStatus struct {
	Running, Queued int
}

// Job tells how one stands.
func (s *Scheduler) Job(id state.JobID) JobStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := cmp.Or(s.lanes[id], new(lane))
	return JobStatus{len(l.running), len(l.queued)}
}

// A Live is a run that is under way.
type Live struct {
	Run int64
	Job state.JobID
	// Started is when the present attempt did.
	Started time.Time
	pipeline.View
}

// watch returns the runs under way that are wanted. It asks how they stand without s.mu, since they may be busy.
func (s *Scheduler) watch(wanted func(*entry) bool) (all []Live) {
	var views []func() pipeline.View
	s.mu.Lock()
	for id, l := range s.lanes {
		for _, e := range l.running {
			if wanted(e) {
				all, views = append(all, Live{Run: e.run.ID, Job: id, Started: e.began}), append(views, e.view)
			}
		}
	}
	s.mu.Unlock()
	for i, view := range views {
		if view != nil {
			all[i].View = view()
		}
	}
	slices.SortFunc(all, func(a, b Live) int { return cmp.Compare(a.Run, b.Run) })
	return all
}

// Running returns the runs that are under way, oldest first.
func (s *Scheduler) Running() []Live { return s.watch(func(*entry) bool { return true }) }

// Live returns a run if it is under way in this server.
func (s *Scheduler) Live(run int64) (Live, bool) {
	if found := s.watch(func(e *entry) bool { return e.run.ID == run }); found != nil {
		return found[0], true
	}
	return Live{}, false
}

// Details are what the history has about how a server's run was asked for.
type Details struct {
	// Secrets names the parameters that have to be given again.
	Secrets []string
	// WindowStart and WindowEnd are zero unless the run is a window's.
	WindowStart, WindowEnd time.Time
	// RerunOf is the run that this one does again, or 0.
	RerunOf int64
	// CanCancel, CanResume and CanRerun are all false for a run of the command line.
	CanCancel, CanResume, CanRerun bool
}

// Describe returns the details of any run in the history.
func Describe(run *state.Run) Details {
	e := entryOf(run)
	if e == nil {
		return Details{}
	}
	w := cmp.Or(e.Window, new(window))
	return Details{
		Secrets: e.Secrets, WindowStart: w.Start, WindowEnd: w.End, RerunOf: e.RerunOf,
		CanCancel: run.Pending, CanResume: resumable(run) && run.Open && !e.Draft, CanRerun: !run.Pending && !e.Draft,
	}
}
