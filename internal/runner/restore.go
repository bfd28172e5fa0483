package runner

import (
	"context"
	"slices"
	"strings"
	"time"

	"dochaul/internal/backup"
	"dochaul/internal/connector"
	"dochaul/internal/fault"
	"dochaul/internal/job"
)

// runRestore runs a copy whose source is a backup or a folder of mongodump, and
// whose targets end up as that defines them.
func runRestore(ctx context.Context, c *job.Copy, perform func(*attempt) (Summary, error)) (summary Summary, err error) {
	if c.Write.Mode == connector.Delete {
		err = fault.Refuse("a restore does not delete; use dochaul copy")
		return Refused(err), err
	}
	performed := false
	err = withBackup(ctx, c.Source, func(b *backup.Backup, at job.Location) (err error) {
		c.Source, c.Write.Restoring = at, true
		c.Source.Kind.Open = func(context.Context, string) (connector.Store, error) { return b, nil }
		b.ReadsBuckets = c.Target.Kind.Name == b.Kind.Name && !c.Verify
		switch {
		case c.NoExpiry:
			b.Expiry = backup.DropExpiry
		case c.Target.Kind.Name == b.Kind.Name:
			b.Expiry = backup.WarnOfExpiry
		}
		if err := aim(ctx, c, b); err != nil {
			return err
		}
		performed = true
		summary, err = perform(&attempt{job: c, notes: b.Notes})
		return err
	})
	if !performed {
		summary = Refused(err)
	}
	return summary, err
}

// aim spells out the target of a restore, and the source if that is one object.
func aim(ctx context.Context, c *job.Copy, b *backup.Backup) error {
	listed, err := b.List(ctx, c.Source.Path)
	if err != nil {
		return err
	}
	if c.Target.Path, err = targetPath(c.Target, b); err != nil {
		return err
	}
	target := c.Target
	if target.IsTemplate() {
		return nil
	}
	switch listed = slices.DeleteFunc(listed, func(o connector.Object) bool { return !c.Includes(o.Name) }); len(listed) {
	case 0:
		return fault.Refuse("nothing in %s matches; dochaul ls shows what is there", c.Source)
	case 1:
		c.Source.Path, c.Only, c.Exclude = listed[0].Path, nil, nil
		return nil
	}
	return fault.Refuse("%s is one object, and the backup has %d to restore; choose one with --only, or name only a database", target, len(listed))
}

// targetPath completes a target that names a server or a database, and no object.
func targetPath(target job.Location, b *backup.Backup) (string, error) {
	kind := target.Kind.Archiving
	if kind == nil {
		if target.Kind.IsDatabase() && target.Path == "" {
			return "*", nil
		}
		return target.Path, nil
	}
	original := b.Origin.Database
	named, binding := kind.Database(target.Connection)
	whole := target.Path == "" || target.Path == "*"
	switch {
	case original == "" && (!whole || binding):
		return "", fault.Refuse("%s holds several databases; restore them all by naming only the server, or name the folder of one", b.Dir())
	case binding && (whole || target.Path == named):
		return named + ".*", nil
	case !binding && !whole && !hasDot(target.Path):
		return target.Path + ".*", nil
	case !whole:
		return target.Path, nil
	case named != "" && named != original:
		return "", fault.Refuse("the connection string names the database %s, which is not the backup's; say after a # which one to restore into", named)
	case hasDot(original) || target.At(original).IsTemplate():
		return "", fault.Refuse("%s cannot be taken for the name of a database; say after a # which one to restore into", original)
	case original == "":
		return "*", nil // the names start with their databases
	}
	return original + ".*", nil
}

// hasDot reports whether a path goes on past its database.
func hasDot(path string) bool { return strings.Contains(strings.ReplaceAll(path, `\.`, ""), ".") }

// withBackup calls use with the backup that a location leads to, and that location with its dates filled in.
func withBackup(ctx context.Context, l job.Location, use func(*backup.Backup, job.Location) error) error {
	if !l.Kind.IsFiles() || l.Path == job.Stdio {
		return fault.Refuse("%s is not a backup, which is a folder on disk or under az:// or s3://", l)
	}
	l, err := l.On(time.Now())
	if err != nil {
		return err
	}
	store, err := openStore(ctx, l)
	if err != nil {
		return err
	}
	defer func() { _ = store.Close() }()
	b, err := store.(*backup.Store).Open(ctx, l.Path)
	if err != nil {
		return err
	}
	return use(b, l)
}
