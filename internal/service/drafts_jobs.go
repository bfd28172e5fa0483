package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"dochaul/internal/dialect/native"
	"dochaul/internal/expr"
	"dochaul/internal/expr/dotnet"
	"dochaul/internal/job"
	"dochaul/internal/lazyregexp"
	"dochaul/internal/runner"
	"dochaul/internal/schedule"
	"dochaul/internal/state"
	"dochaul/internal/store"
	"dochaul/internal/transfer"
)

// define returns the copy that a draft asks for, and all that is found wrong with it without connecting.
func (d Draft) define(r job.Resolver) (c *job.Copy, problems []error) {
	if !slices.Contains(Commands, d.Command) {
		return nil, []error{refuse(Invalid, "", "the command must be copy, sync, backup or restore")}
	}
	c = &job.Copy{Command: d.Command}
	note := func(field string, err error) {
		if err != nil {
			problems = append(problems, blame(field, err))
		}
	}
	var err error
	c.Source, err = locate(r, strings.TrimSpace(d.Source))
	note(FieldSource, err)
	c.Target, err = locate(r, strings.TrimSpace(d.Target))
	note(FieldTarget, err)
	settings, err := d.settings()
	note("", err)
	for _, g := range settings {
		if job.HoldsPassword(g.value) {
			note(g.Name, refuse(Invalid, "", "--%s has what looks like a password, which would be shown and stored", g.Name))
		} else {
			note(g.Name, c.Set(g.Option, g.value))
		}
	}
	if c.Rejects != "" && c.Rejects != job.NoRejectsFile {
		note("rejects", r.CheckFile(c.Rejects))
	}
	return c, problems
}

// Validate does a dry run of a draft, and checks its name and schedule if it has them.
func (s *Service) Validate(ctx context.Context, d Draft) (v Validation) {
	_, scheduleErr := d.Schedule.trigger(s, "")
	problems, err := inspect(ctx, s, func(ctx context.Context, r job.Resolver) (problems []error, err error) {
		c, problems := d.define(r)
		if problems != nil {
			return problems, nil
		}
		if c.DryRun = true; c.NeedsMaskKey() {
			if c.Shape.MaskKey, err = runner.MaskKey(ctx, s.config.StateDir); err != nil {
				return nil, err
			}
		}
		// A session of its own keeps no connection open, and waits for no run.
		summary, err := runner.Run(ctx, c, s.config.StateDir, unwatched{})
		v.Objects, v.Notes = summary.Objects, summary.Notes
		if err != nil {
			err = blame(fieldAtFault(c, err.Error()), err)
		}
		return nil, err
	})
	if d.Name != "" {
		problems = append(problems, checkName(d.Name))
	}
	for _, problem := range append(problems, err, scheduleErr) {
		if problem != nil {
			v.Problems = append(v.Problems, Explain(problem))
		}
	}
	return v
}

var flagMention = lazyregexp.New(`--([a-z][a-z-]+)`)

// fieldAtFault guesses from the words of an error.
func fieldAtFault(c *job.Copy, message string) string {
	for _, mention := range flagMention.FindAllStringSubmatch(message, -1) {
		if option, err := c.Command.Option(mention[1]); err == nil && !isTheRuns(option) {
			return option.Name
		}
	}
	names := func(l job.Location) bool {
		return slices.ContainsFunc([]string{l.Path, l.Address}, func(part string) bool { return part != "" && strings.Contains(message, part) })
	}
	switch source, target := names(c.Source), names(c.Target); {
	case source && !target:
		return FieldSource
	case target && !source:
		return FieldTarget
	}
	return ""
}

type unwatched struct{}

func (unwatched) Moving(func() transfer.Progress) {}
func (unwatched) Notice(string)                   {}
func (unwatched) Note(string, string)             {}

// trigger is nil for a job that is run by hand.
func (when Schedule) trigger(s *Service, pipeline string) (*job.Trigger, error) {
	t := &job.Trigger{Name: "schedule", Starts: []job.Call{{Pipeline: pipeline}}, Cron: strings.TrimSpace(when.Cron), Zone: strings.TrimSpace(when.Zone)}
	switch every := strings.TrimSpace(when.Every); {
	case t.Cron == "" && every == "":
		return nil, nil
	case t.Cron != "" && every != "":
		return nil, refuse(Invalid, FieldSchedule, "give a cron expression or a period, not both")
	case every != "":
		period, err := native.ParsePeriod(every)
		if err != nil {
			return nil, refuse(Invalid, FieldSchedule, "%v", err)
		}
		t.Recurrence = &job.Recurrence{Every: period}
	}
	if _, err := dotnet.Zone(cmp.Or(t.Zone, "UTC")); err != nil {
		return nil, refuse(Invalid, FieldZone, "%v", err)
	}
	switch times, err := schedule.Upcoming(t, s.config.Now(), 1); {
	case err != nil:
		return nil, refuse(Invalid, FieldSchedule, "%v", err)
	case len(times) == 0:
		return nil, refuse(Invalid, FieldSchedule, "this schedule never fires")
	}
	return t, nil
}

// JobFile returns what SaveDraft would write.
func (s *Service) JobFile(d Draft) (string, error) {
	if _, problems := d.define(s.offline().Confined()); problems != nil {
		return "", problems[0]
	}
	name := cmp.Or(strings.TrimSpace(d.Name), d.Command.String())
	transfer := &job.Transfer{Command: d.Command}
	transfer.Source.Location, transfer.Target.Location = expr.Literal(strings.TrimSpace(d.Source)), expr.Literal(strings.TrimSpace(d.Target))
	settings, _ := d.settings()
	for _, g := range settings {
		transfer.Settings = append(transfer.Settings, job.Setting{Name: g.Name, Value: expr.Literal(g.value)})
	}
	j := &job.Job{Name: name, Confined: true, Pipelines: []*job.Pipeline{{Name: name, Steps: []*job.Step{{Name: d.Command.String(), Action: transfer}}}}}
	switch t, err := d.Schedule.trigger(s, name); {
	case err != nil:
		return "", err
	case t != nil:
		j.Triggers = []*job.Trigger{t}
	}
	text, err := native.Print(j)
	return string(text), err
}

// RunDraft queues a run of a draft without saving it.
func (s *Service) RunDraft(ctx context.Context, d Draft) (Run, error) {
	d.Name, d.Schedule = fmt.Sprintf("%.100s → %.100s", strings.TrimSpace(d.Source), strings.TrimSpace(d.Target)), Schedule{}
	text, err := s.JobFile(d)
	if err != nil {
		return Run{}, err
	}
	j, err := native.Parse("the draft", text)
	if err != nil {
		return Run{}, err
	}
	// Nothing is at the path, which tells this draft from others.
	draft := &schedule.Definition{Path: filepath.Join(s.fence.Sealed[0], "drafts", versionOf(j)), Job: j, Version: versionOf(j)}
	return s.queued(s.scheduler.Start(ctx, schedule.Request{Job: state.JobID{Path: draft.Path, Pipeline: j.Pipelines[0].Name}, Draft: draft}))
}

var fileName = lazyregexp.New(`^[\pL\pN][\pL\pN_.-]{0,59}$`)

func checkName(name string) error {
	if name = strings.TrimSpace(name); !fileName.MatchString(name) || !filepath.IsLocal(name) {
		return refuse(Invalid, FieldName, "a job's name has up to 60 letters, digits, dots, dashes and underscores, and starts with a letter or digit")
	}
	return nil
}

// SaveDraft writes a draft as a job file, which is served at once. It gives a Conflict on FieldName if the file
// exists, unless it may overwrite that. It never overwrites a file that the operator wrote.
func (s *Service) SaveDraft(ctx context.Context, d Draft, overwrite bool) (Job, error) {
	if !s.library.isFolder {
		return Job{}, refuse(Conflict, "", "the server has one file and no folder to save jobs in; run the copy without saving it")
	}
	text, err := s.JobFile(d)
	if err = cmp.Or(checkName(d.Name), err); err != nil {
		return Job{}, err
	}
	id := state.JobID{Pipeline: strings.TrimSpace(d.Name)}
	name, over := id.Pipeline+".yaml", store.Absent
	id.Path = filepath.Join(s.config.Path, name)
	if old, err := native.Load(id.Path); overwrite && err == nil && old.Confined {
		over = store.Any
	}
	if store.Resolve(id.Path) != filepath.Join(s.fence.Definitions, name) || s.fence.Seals(store.Resolve(id.Path)) {
		return Job{}, refuse(Forbidden, FieldName, "%s cannot be written through the web; choose another name", name)
	}
	switch err := store.Local("").Put(ctx, id.Path, []byte(text), over); {
	case errors.Is(err, store.ErrConflict) && overwrite:
		return Job{}, refuse(Forbidden, FieldName, "%s was not saved through the web, so it cannot be replaced here; choose another name", name)
	case errors.Is(err, store.ErrConflict):
		return Job{}, refuse(Conflict, FieldName, "there is a file %s already; choose another name, or replace it", name)
	case err != nil:
		return Job{}, err
	}
	if err := s.library.look(func(path string) bool { return path == id.Path }); err != nil {
		return Job{}, err
	}
	e := s.library.catalog().byID[id]
	if e == nil {
		return Job{}, refuse(Failed, "", "%s was saved, but cannot be served; the list of jobs says why", name)
	}
	jobs, err := s.jobsOf(ctx, []*entry{e})
	if err != nil {
		return Job{}, err
	}
	return jobs[0], nil
}
