package runner

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"dochaul/internal/backup"
	"dochaul/internal/connector"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/fault"
	"dochaul/internal/format/parquet"
	"dochaul/internal/job"
	"dochaul/internal/schema"
	"dochaul/internal/transfer"
)

// A Listed object has estimates of its size, which are 0 if unknown.
type Listed struct {
	connector.Object
	Docs  int64 `json:"documents,omitempty"`
	Bytes int64 `json:"bytes,omitempty"`
	// Backup is set for a whole backup.
	Backup *backup.Header `json:"backup,omitempty"`
	// Moment is set for one that is of one point in time.
	Moment *connector.Moment `json:"moment,omitempty"`
}

// List connects to a location and returns the objects that it covers.
func List(ctx context.Context, l job.Location) ([]Listed, error) {
	return ListFirst(ctx, l, math.MaxInt)
}

// ListFirst is List for no more than some objects, besides any backups.
func ListFirst(ctx context.Context, l job.Location, most int) ([]Listed, error) {
	const parallel = 8
	l, err := l.On(time.Now())
	if err != nil {
		return nil, err
	}
	store, err := openStore(ctx, l)
	if err != nil {
		return nil, err
	}
	defer func() { _ = store.Close() }()
	objects, err := store.List(ctx, l.Path)
	if err == nil && len(objects) == 0 && l.Path != "" {
		err = fault.Refuse("there is nothing at %s", l)
	}
	var backups []backup.Entry
	if files, ok := store.(*backup.Store); ok && err == nil {
		backups, objects, err = files.Gather(ctx, objects)
	}
	objects = objects[:min(len(objects), most)]
	listed := make([]Listed, len(objects))
	inParallel(len(objects), parallel, func(i int) error {
		listed[i].Object = objects[i]
		// An object that this user may list but not read has no size.
		if source, err := store.Source(ctx, objects[i].Path, connector.ReadOptions{}); err == nil {
			listed[i].Docs, listed[i].Bytes = source.Info().Docs, source.Info().Bytes
		}
		return nil
	})
	for _, b := range backups {
		listed = append(listed, Listed{b.Object, b.Documents, b.Bytes, b.Header, b.Moment})
	}
	slices.SortStableFunc(listed, func(a, b Listed) int { return cmp.Compare(a.Path, b.Path) })
	return listed, err
}

// Preview runs a copy to a stream without keeping any state.
func Preview(ctx context.Context, c *job.Copy) error {
	return withSource(ctx, c, func(spec transfer.Spec) error {
		targets, err := openStore(ctx, c.Target)
		if err != nil {
			return err
		}
		if spec.Target, err = targets.Target(ctx, c.Target.Path, connector.WriteOptions{}); err != nil {
			return err
		}
		if err := checkUsed(c, spec); err != nil {
			return err
		}
		engine := transfer.New(transfer.Limits{Parallel: 1}, nil)
		preview, err := engine.Add(ctx, spec, transfer.Checkpoint{})
		if err == nil && spec.Shaper.Hides() {
			err = engine.CheckHidden(ctx, []*transfer.Copy{preview})
		}
		if err != nil {
			return err
		}
		var journal firstReject
		if err = preview.Run(ctx, &journal); journal.reject != nil {
			return errors.New(journal.reject.String())
		}
		return err
	})
}

// A Description says what the documents of a source hold.
type Description struct {
	Documents int64          `json:"documents"`
	Fields    []schema.Field `json:"fields"`
}

// Describe reads a copy's whole source. The columns are those of a Parquet file.
func Describe(ctx context.Context, c *job.Copy) (description Description, err error) {
	style := parquet.Style()
	err = withSource(ctx, c, func(spec transfer.Spec) error {
		if err := checkUsed(c, spec); err != nil {
			return err
		}
		spec.PlainInput = c.JSONMode == extjson.Plain
		if spec.Shaper.Raw() {
			style.Nesting = schema.TopLevel
		}
		seen, err := transfer.New(c.Limits, nil).Survey(ctx, spec, style)
		if err == nil && spec.Shaper.Hides() && seen.Documents() > 0 {
			err = spec.Shaper.CheckHidden()
		}
		if err != nil {
			return err
		}
		table, err := seen.Table(style, nil)
		if err == nil {
			description = Description{Documents: seen.Documents(), Fields: seen.Fields(table)}
		}
		return err
	})
	return description, err
}

// withSource calls use with the spec of a copy's one source, which has no target yet.
func withSource(ctx context.Context, c *job.Copy, use func(transfer.Spec) error) error {
	spec, from, err := singleSpec(c)
	if err != nil {
		return err
	}
	sources, err := openStore(ctx, from)
	if err != nil {
		return err
	}
	defer func() { _ = sources.Close() }()
	if err := openSingle(ctx, sources, from, c, &spec); err != nil {
		return err
	}
	if c.Read.Limit == 0 { // a glance need not wait for all to be read
		if err := checkSource(ctx, spec.Source); err != nil {
			return err
		}
	}
	return use(spec)
}

// firstReject is a journal that keeps nothing else.
type firstReject struct{ reject *transfer.Reject }

func (j *firstReject) Save(_ context.Context, _ transfer.Checkpoint, rejects []transfer.Reject) error {
	if j.reject == nil && len(rejects) > 0 {
		j.reject = &rejects[0]
	}
	return nil
}
