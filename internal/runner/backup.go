package runner

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dochaul/internal/backup"
	"dochaul/internal/connector"
	"dochaul/internal/fault"
	"dochaul/internal/job"
	"dochaul/internal/state"
	"dochaul/internal/transfer"
)

// A BackupSummary says what a backup left, or in a dry run would leave.
type BackupSummary struct {
	Folder string `json:"folder"`
	Bytes  int64  `json:"bytes"`
	// Moment is set if the backup is of one point in time.
	Moment *connector.Moment `json:"moment,omitempty"`
	// Gaps say what the user was not allowed to read.
	Gaps []string `json:"gaps,omitempty"`
	// Pruned lists the folders of older backups that were removed.
	Pruned []string `json:"pruned,omitempty"`
}

// A backupRun is what a copy does besides if its target is a backup.
type backupRun struct {
	// dir may have {date} and the like in it.
	dir  job.Location
	keep job.Retention
	kind *connector.Archiving

	// pin is in the database that pinned names.
	pin    backup.Pin
	pinned string

	origin backup.Origin
	// writer is that of the run, and abandoned that of the run that it replaces, if any.
	writer, abandoned *backup.Writer
	// manifest is set once it is written.
	manifest *backup.Manifest
}

// runBackup runs a copy of a database's objects to a new backup in the folder that is its target.
func runBackup(c *job.Copy, perform func(*attempt) (Summary, error)) (Summary, error) {
	b, err := newBackupRun(c)
	if err != nil {
		return Refused(err), err
	}
	c.Read.Whole = true
	b.pinOnOpening(c)
	c.Target.Kind = backup.Targets(c.Target.Kind, c.Source.Kind.Archiving)
	c.Target.Path = path.Join(filepath.ToSlash(c.Target.Path), "{object}")
	return perform(&attempt{job: c, backup: b})
}

func newBackupRun(c *job.Copy) (*backupRun, error) {
	switch dir := c.Target; {
	case c.Source.Kind.Archiving == nil:
		return nil, fault.Refuse("backup takes a document database, not a %s source; use dochaul copy", c.Source.Kind.Name)
	case c.Source.Path == "" || c.Source.Path[0] == '.':
		return nil, fault.Refuse("name a database after the source's #, as in #shop, or one of its objects, as in #shop.orders")
	case !dir.Kind.IsFiles() || !backup.IsFolderName(dir.Path) || dir.IsTemplate():
		return nil, fault.Refuse("a backup goes to one folder, on disk or under az:// or s3://, and %s is not the name of one; "+
			"dochaul copy writes single files", dir)
	case c.Keep != job.Retention{} && !dir.Dated():
		return nil, fault.Refuse("--keep needs a folder with {date} or {time} in its name, as in backups/{time}")
	}
	return &backupRun{dir: c.Target, keep: c.Keep, kind: c.Source.Kind.Archiving}, nil
}

// pinOnOpening has the source pinned before anything is asked of it, so that no change of its objects goes unseen.
func (b *backupRun) pinOnOpening(c *job.Copy) {
	open := c.Source.Kind.Open
	b.pinned = databaseOn(c.Source, time.Now())
	c.Source.Kind.Open = func(ctx context.Context, connection string) (connector.Store, error) {
		store, err := open(ctx, connection)
		if historian, ok := store.(connector.Historian); ok && err == nil {
			err = transfer.New(c.Limits, nil).Retry(ctx, 0, func(ctx context.Context) (err error) {
				b.pin.History, err = historian.Pin(ctx, b.pinned)
				return err
			})
			if err != nil { // whatever the reason, a backup without a point in time is better than none
				b.pin.Failure, err = job.Redact(err.Error()), nil
			}
		}
		return store, err
	}
}

// databaseOn returns the database that a source names at a moment.
func databaseOn(source job.Location, moment time.Time) string {
	source, _ = source.On(moment) // listing the objects reports a bad mark
	database, _, _ := strings.Cut(source.Path, ".")
	return database
}

// originOf describes a copy's source the same however it is spelled, given one of its objects.
func originOf(c *job.Copy, o *object) backup.Origin {
	path := strings.TrimPrefix(o.spec.SourceName, c.Source.Address+"#")
	origin := backup.Origin{
		Kind: c.Source.Kind.Archiving.ID, Address: c.Source.Address, Database: strings.TrimSuffix(path, "."+o.name),
		Object: o.name, Only: c.Only, Exclude: c.Exclude,
	}
	if c.Source.Path == origin.Database || c.Source.IsTemplate() {
		origin.Object = "*"
	}
	return origin
}

func (b *backupRun) writerOf(store *backup.Store, run *state.Run, names []string) *backup.Writer {
	dir, _ := b.dir.On(run.Started) // the objects have been through the same marks
	plan := backup.Plan{Dir: dir.Path, Run: run.Fingerprint, Started: run.Started, Origin: b.origin, Resumed: run.ID != 0, Names: names, Pin: b.pin}
	plan.Glob, plan.Root = b.dir.AnyTime()
	return store.Writer(plan)
}

// check looks at the folder, once the attempt knows its objects.
func (b *backupRun) check(ctx context.Context, a *attempt) error {
	store := a.targets.(*backup.Store)
	var names []string
	for _, o := range a.objects {
		names = append(names, o.name)
	}
	b.origin = originOf(a.job, a.objects[0])
	if b.pin.History != nil && b.pinned != databaseOn(a.job.Source, a.run.Started) {
		b.pin = backup.Pin{Failure: "the date in the database's name has moved on since the backup began"}
	}
	b.pin.Covers = func(name string) bool { return b.origin.Object == "*" && a.job.Includes(name) }
	b.writer = b.writerOf(store, a.run, names)
	if a.abandoned != nil {
		names = nil
		for _, o := range a.abandoned.Objects {
			names = append(names, o.Name)
		}
		b.abandoned = b.writerOf(store, a.abandoned, names)
		if leftData(a.abandoned) && !a.job.Restart {
			return errLeftData(a.abandoned)
		}
	}
	if a.run.ID != 0 {
		switch begun, err := b.writer.Begun(ctx); {
		case begun || err != nil:
			return err
		case leftData(a.run):
			return fault.Refuse("cannot resume: the unfinished backup in %s is gone; start again with --restart", b.show(b.writer.Dir()))
		}
	}
	return b.writer.CheckVacant(ctx, b.abandoned)
}

// join is check for a worker that moves one part of a run.
func (b *backupRun) join(ctx context.Context, a *attempt, run *state.Run) error {
	return b.writerOf(a.targets.(*backup.Store), run, nil).CheckPin(ctx)
}

func (b *backupRun) show(dir string) string { return b.dir.At(dir).String() }

// around claims the folder, has the objects moved, and writes the manifest if all of them arrived.
func (b *backupRun) around(ctx context.Context, a *attempt) (errs []error, err error) {
	if err := b.writer.Claim(ctx); err != nil {
		return nil, err
	}
	if errs = a.move(ctx); cmp.Or(errs...) == nil {
		err = a.engine.Retry(ctx, 0, func(ctx context.Context) (err error) {
			b.manifest, err = b.writer.Finish(ctx, a.censuses())
			return err
		})
	}
	return errs, err
}

// conclude prunes after a run that succeeded, and clears away one that cannot be resumed.
func (b *backupRun) conclude(ctx context.Context, summary *Summary, failure error) error {
	if failure != nil {
		if !summary.Resumable && !summary.DryRun {
			_ = b.writer.Discard(context.WithoutCancel(ctx)) // failure is what the user needs to hear
		}
		return failure
	}
	summary.Backup = &BackupSummary{Folder: b.show(b.writer.Dir())}
	if b.manifest != nil {
		_, summary.Backup.Bytes = b.manifest.Size()
		summary.Backup.Gaps = b.manifest.Gaps()
		summary.Backup.Moment = b.manifest.Moment
		summary.Notes = slices.Concat(summary.Notes, b.loneViews(), b.manifest.BlurNotes())
		b.recount(summary)
	} else if b.pin.Failure != "" {
		summary.Notes = append(summary.Notes, "the backup would not be of one point in time: "+b.pin.Failure)
	}
	if err := b.prune(ctx, summary); err != nil {
		return fmt.Errorf("the backup is complete, but older ones could not be removed: %s", err.Error())
	}
	return nil
}

// recount makes the counts those of the backup, which changes may have made differ from what was scanned.
func (b *backupRun) recount(summary *Summary) {
	for i, o := range b.manifest.Objects {
		gain := transfer.Counts{Read: o.Documents - summary.Objects[i].Written}
		gain.Written = gain.Read
		summary.Objects[i].Add(gain)
		summary.Add(gain)
	}
}

// noteLatecomers names the objects that were created while the backup ran, which it lacks.
func (a *attempt) noteLatecomers(ctx context.Context) {
	taken := map[string]bool{}
	for _, o := range a.objects {
		taken[o.name] = true
	}
	present, _ := a.listObjects(ctx, a.run.Started) // the backup is complete, whatever has become of its source
	for _, o := range present {
		if !taken[o.name] {
			a.notes = append(a.notes, o.name+" was created after the backup began, and is not in it")
		}
	}
}

// loneViews warns of views whose documents the backup does not hold.
func (b *backupRun) loneViews() (notes []string) {
	for _, o := range b.manifest.Objects {
		definition, err := b.kind.Import(o.Definition)
		if err != nil || definition.ViewOn == "" {
			continue
		}
		if !slices.ContainsFunc(b.manifest.Objects, func(base backup.Object) bool { return base.Name == definition.ViewOn }) {
			notes = append(notes, fmt.Sprintf("the backup has the definition of the view %s, but not %s, which it shows", o.Name, definition.ViewOn))
		}
	}
	return notes
}

func (b *backupRun) prune(ctx context.Context, summary *Summary) error {
	if b.keep == (job.Retention{}) {
		return nil
	}
	outdated, err := b.writer.Outdated(ctx, backup.Retention(b.keep))
	for _, old := range outdated {
		if !summary.DryRun {
			if err := old.Remove(ctx); err != nil {
				return err
			}
		}
		summary.Backup.Pruned = append(summary.Backup.Pruned, b.show(old.Dir()))
	}
	return err
}
