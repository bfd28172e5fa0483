package pipeline

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"dochaul/internal/expr"
	"dochaul/internal/expr/dotnet"
	"dochaul/internal/expr/java"
	"dochaul/internal/fault"
	"dochaul/internal/job"
)

// scheduled returns the run's time in its trigger's zone, or else in that of the outermost pipeline that has one.
func (r *run) scheduled() time.Time {
	var name string
	for outer := r; outer != nil; outer = outer.caller {
		name = cmp.Or(outer.pipeline.Zone, name)
	}
	if trigger, ok := job.Find(r.job.Triggers, r.Trigger.Name, func(t *job.Trigger) string { return t.Name }); ok {
		name = cmp.Or(trigger.Zone, name)
	}
	zone, _ := java.Zone(name) // a wrong one has been reported
	return r.Trigger.Time.In(cmp.Or(zone, time.UTC))
}

// dated is object with the scheduling expressions of job.Dated values filled in.
func (vs values) dated(r *run) *expr.Object {
	object := vs.object()
	for _, b := range vs {
		if text, ok := b.is.(string); ok && b.Type == job.Dated {
			text, _ = expr.FillDates(text, r.scheduled()) // its type has checked it
			object.Set(b.Name, text)
		}
	}
	return object
}

// checkScheduled refuses to guess the day that a run is for, when no one has asked for a date.
func (x *execution) checkScheduled(parameters values) error {
	for _, b := range parameters {
		_, given := job.FindName(slices.Collect(maps.Keys(x.Parameters)), b.Name)
		if !given && b.NeedsTime() && x.Trigger.Time.IsZero() {
			return fault.Refuse("%s stands for a date, and the run has no scheduled time; add --scheduled-time %s or %s",
				b.Default, time.Now().Format(time.DateOnly), parameterFlag(b.Name))
		}
	}
	return nil
}

// ScheduledTime reads the time that a user gives a run. One without an offset is in the job's zone.
func ScheduledTime(j *job.Job, pipeline, text string) (time.Time, error) {
	t, err := dotnet.Parse(text)
	if err != nil {
		return time.Time{}, fault.Refuse("--scheduled-time: %v", err)
	}
	p, err := Choose(j, pipeline)
	if err != nil {
		return time.Time{}, err
	}
	name := p.Zone
	for _, other := range j.Pipelines {
		if other.Inner {
			name = cmp.Or(name, other.Zone)
		}
	}
	zone, _ := java.Zone(name) // a wrong one has been reported
	return t.In(cmp.Or(zone, time.UTC)), nil
}
