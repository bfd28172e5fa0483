package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
	"dochaul/internal/state"
	"dochaul/internal/transfer"
)

// check decides whether to resume or to start, and looks at every object. It changes nothing.
func (a *attempt) check(ctx context.Context, fingerprint string, earlier *state.Run) (err error) {
	if a.resumes(earlier) {
		a.run = earlier
		a.objects, err = a.resumedObjects(ctx, earlier)
	} else {
		a.abandoned = earlier
		a.run = a.newRun(fingerprint)
		a.objects, err = a.listObjects(ctx, a.began)
	}
	if err != nil {
		return err
	}
	a.run.Options = a.job.Given
	if err := a.prepare(ctx); err != nil {
		return err
	}

	names := map[string]bool{}
	for _, o := range a.objects {
		names[o.name] = true
	}
	if err := a.eachObject(func(o *object) error { return a.open(ctx, o, names) }); err != nil {
		return err
	}
	if err := a.leaveOutHollow(); err != nil {
		return err
	}
	if a.backup != nil {
		if err := a.backup.check(ctx, a); err != nil {
			return err
		}
	}
	if err := cmp.Or(a.checkOverlap(), a.checkRejectsFile(), a.checkOptions(), a.inherit()); err != nil {
		return err
	}
	err = a.eachObject(func(o *object) (err error) {
		if err = a.fitGraph(ctx, o); err == nil {
			o.copy, err = a.engine.Add(ctx, o.spec, o.checkpoint)
		}
		return err
	})
	if err == nil && (a.lead == nil || !a.lead.continues) {
		err = a.checkSources(ctx)
	}
	if err != nil || a.run.ID != 0 {
		return err
	}
	return a.checkHidden(ctx)
}

func (a *attempt) resumes(earlier *state.Run) bool {
	return earlier != nil && (a.job.Resume || a.owns(earlier))
}

func (a *attempt) newRun(fingerprint string) *state.Run {
	return &state.Run{Fingerprint: fingerprint, Source: a.job.Source.String(), Target: a.job.Target.String(), Open: true, Started: a.began}
}

// checkHidden refuses a path to mask or drop that no source has.
func (a *attempt) checkHidden(ctx context.Context) error {
	if !a.spec.Shaper.Hides() {
		return nil
	}
	var copies []*transfer.Copy
	for _, o := range a.objects {
		copies = append(copies, o.copy)
	}
	return a.engine.CheckHidden(ctx, copies)
}

func (a *attempt) eachObject(do func(*object) error) error {
	return cmp.Or(inParallel(len(a.objects), a.engine.Parallel(), func(i int) error { return do(a.objects[i]) })...)
}

// streaming reports whether the target can neither be resumed nor taken back.
func (a *attempt) streaming() bool {
	return slices.ContainsFunc(a.objects, func(o *object) bool { return o.spec.Target != nil && o.spec.Target.Info().Stream })
}

func (a *attempt) checkOptions() error {
	if a.job.Resume && a.streaming() {
		return fault.Refuse("a copy to a stream such as standard output cannot be resumed; copy to a file")
	}
	if err := a.checkVerifiable(); err != nil {
		return err
	}
	var specs []transfer.Spec
	for _, o := range a.objects {
		specs = append(specs, o.spec)
	}
	return checkUsed(a.job, specs...)
}

// inherit passes on what the abandoned run wrote, if the user has said to start
// again or there is nothing to lose.
func (a *attempt) inherit() error {
	if a.abandoned == nil || a.streaming() || a.prepares() {
		return nil
	}
	objects := map[string]*object{}
	for _, o := range a.objects {
		objects[o.target.Path] = o
	}
	for _, stored := range a.abandoned.Objects {
		o := objects[a.storedTarget(a.abandoned, stored).Path]
		if a.blockedBy(stored.Checkpoint, o != nil && o.spec.Target.Info().Occupied) {
			if a.session.trunk != nil {
				return fault.Refuse("this step's copy of %s did not finish and left data behind; resume this run to continue that copy, "+
					"or rerun it to start again", a.abandoned.Started.Local().Format(time.DateTime))
			}
			return errLeftData(a.abandoned)
		}
		if o != nil {
			o.checkpoint = stored.Checkpoint.Heir()
		}
	}
	return nil
}

func errLeftData(run *state.Run) error {
	return fault.Refuse("run %d of this command, begun %s, did not finish and left data behind; "+
		"continue it with --resume, or start again with --restart", run.ID, run.Started.Local().Format(time.DateTime))
}

// leftData reports whether a run has written anything that may still be there.
func leftData(run *state.Run) bool {
	return slices.ContainsFunc(run.Objects, func(o state.Object) bool { return o.Checkpoint.LeftData(true) })
}

func checkSource(ctx context.Context, source connector.Source) error {
	if checker, ok := source.(connector.Checker); ok {
		return checker.Check(ctx)
	}
	return nil
}

// checkSources has those that can prove themselves undamaged do so, while nothing is touched yet.
func (a *attempt) checkSources(ctx context.Context) error {
	const noticeable = 1 << 30
	var bytes int64
	for _, o := range a.objects {
		if _, ok := o.spec.Source.(connector.Checker); ok {
			bytes += o.spec.Source.Info().Bytes
		}
	}
	if bytes > noticeable {
		a.watcher.Notice("checking " + humanize.Bytes(uint64(bytes)) + " of the backup before anything is written")
	}
	return a.eachObject(func(o *object) error {
		checker, ok := o.spec.Source.(connector.Checker)
		if !ok || o.spec.View {
			return nil
		}
		if err := checker.Check(ctx); err != nil {
			return err
		}
		// The engine would find this only at the end, when other objects have been replaced.
		if o.spec.Source.Info().Docs == 0 && o.spec.Target.Info().Occupied && a.job.Write.Mode == connector.Overwrite && !a.job.AllowEmpty {
			return fault.Refuse("%s has no documents; use --allow-empty to replace the data of %s with nothing", o.source, o.target)
		}
		return nil
	})
}
