package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"dochaul/internal/expr"
	"dochaul/internal/job"
	"dochaul/internal/pipeline"
	"dochaul/internal/state"
)

// newTick returns the run of one of the pipelines that a trigger starts. If its arguments are wrong, it is one that will fail.
func (s *Scheduler) newTick(t *trigger, call int, scheduled, now time.Time, w *window) *entry {
	e := newEntry(t.jobs[call], now)
	e.run.Trigger, e.run.Scheduled = t.Name, scheduled
	e.request = request{Fired: now, Zone: t.Zone, Call: call, Window: w}
	parameters, err := t.arguments(e)
	if err == nil {
		err = e.setParameters(t.definition, parameters)
	}
	if err != nil {
		e.Problem = job.Redact(fmt.Sprintf("trigger %s: %v", t.Name, err))
	}
	e.encode()
	return e
}

// callOf returns which of a trigger's calls a run is for, or -1 if it no longer has that one. The trigger may be nil.
func (t *trigger) callOf(e *entry) int {
	if t == nil || t.problem != "" || e.Call >= len(t.jobs) || t.jobs[e.Call] != e.run.Job() {
		return -1
	}
	return e.Call
}

// arguments works out what a trigger gives a run.
func (t *trigger) arguments(e *entry) (map[string]any, error) {
	call, values := t.Starts[e.Call], map[string]any{}
	parameters := t.definition.pipeline(call.Pipeline).Parameters
	for _, argument := range call.Arguments {
		parameter, _ := job.Find(parameters, argument.Name, func(p job.Parameter) string { return p.Name })
		secret := parameter.Type == job.Secret
		value, err := argument.Value.Eval(triggerScope{t.definition.Job, e, secret})
		switch {
		case err != nil && secret:
			return nil, fmt.Errorf("the parameter %s cannot be worked out; the reason is not shown, since it is a secret", argument.Name)
		case err != nil:
			return nil, fmt.Errorf("the parameter %s: %w", argument.Name, err)
		}
		values[argument.Name] = value
	}
	return values, nil
}

// A triggerScope is what a trigger's arguments see.
type triggerScope struct {
	job *job.Job
	*entry
	// secret says that the argument is one, and so may use others.
	secret bool
}

func (s triggerScope) Now() time.Time { return s.Fired }

func (s triggerScope) Lookup(function, _ string) (any, error) {
	switch function {
	case "trigger":
		outputs := expr.NewObject()
		if w := s.Window; w != nil {
			outputs = expr.NewObject("windowStartTime", pipeline.SpellTime(w.Start), "windowEndTime", pipeline.SpellTime(w.End))
		}
		return expr.NewObject("name", s.run.Trigger, "scheduledTime", pipeline.SpellTime(s.run.Scheduled), "startTime", pipeline.SpellTime(s.Fired), "outputs", outputs), nil
	case "pipeline":
		globals := expr.NewObject()
		for _, global := range s.job.Globals {
			if s.secret || global.Type != job.Secret {
				globals.Set(global.Name, global.Default)
			}
		}
		return expr.NewObject(
			"DataFactory", s.job.Name, "Pipeline", s.run.Target, "RunId", s.run.RunID(), "TriggerType", s.triggerType(),
			"TriggerName", s.run.Trigger, "TriggerTime", pipeline.SpellTime(s.run.Scheduled), "globalParameters", globals,
		), nil
	}
	return nil, errors.New("it has no meaning in a trigger of times")
}

func (e *entry) triggerType() string {
	if e.Window != nil {
		return "TumblingWindowTrigger"
	}
	return "ScheduleTrigger"
}

func (e *entry) storedWindow() state.Window {
	return state.Window{Trigger: triggerID(e.run.Source, e.run.Trigger), Number: e.Window.Number, Call: e.Call}
}

// atOnce is how many runs of its job may be under way, this one among them.
func (e *entry) atOnce(p *job.Pipeline) int {
	return cmp.Or(max(p.Concurrency, 0), cmp.Or(e.Window, new(window)).AtOnce, 1)
}
