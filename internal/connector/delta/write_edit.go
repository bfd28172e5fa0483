package delta

import (
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"dochaul/internal/connector"
	"dochaul/internal/connector/delta/deltalog"
	"dochaul/internal/connector/staged"
	"dochaul/internal/crashpoint"
	"dochaul/internal/schema"
)

// An edit is one attempt at a commit, worked out for one version of the table.
type edit struct {
	intent
	stage *stage
	table *deltalog.Table
	// before and old describe the table at that version, and after once it is committed.
	before   deltalog.Metadata
	old      []*schema.Column
	after    *layout
	rewriter *rewriter
	legacy   *legacy
	change   deltalog.Change
	notes    []string
}

func everyFile(*deltalog.File) bool { return true }

// fillingTag has the ID of a load without a mode on its files. When that copy starts again, it may replace only these.
const fillingTag = "dochaul.filling"

func (in intent) isOthersWork(file *deltalog.File) bool {
	load := file.Tags[fillingTag]
	return load == nil || !slices.Contains(in.forebears, *load) || file.DeletionVector != nil
}

func (e *edit) apply(ctx context.Context, fresh []*deltalog.File) (err error) {
	if err := e.evolve(); err != nil {
		return err
	}
	if e.rewriter, err = newRewriter(e.stage.workspace, e.after); err != nil {
		return err
	}
	var members []*member
	for i, file := range fresh {
		if e.mode == connector.Create {
			file.Tags = map[string]*string{fillingTag: &e.stage.id}
		}
		members = append(members, &member{File: file, fresh: true, rows: e.stage.files[i].Rows})
	}
	kept, err := e.replace()
	if err != nil {
		return err
	}
	for _, file := range kept {
		members = append(members, &member{File: file})
	}
	if e.legacy = e.newLegacy(); e.legacy != nil {
		defer e.legacy.close()
	}
	if e.stage.keyCount > 0 {
		if e.change.Reads, err = e.match(ctx, members, e.mode == connector.Update); err != nil {
			return err
		}
	}
	retyped := retypings("", e.old, e.after.columns)
	if retyped != nil {
		e.change.Reads = everyFile // another writer's new file would have the old types
	}
	if retyped != nil && kept != nil {
		if err := e.table.CheckRewrite(); err != nil {
			return fmt.Errorf("the table would have to be rewritten, since %s: %w", retyped[0], err)
		}
		if err := checkKeysSurvive(e.old, e.after); err != nil {
			return err
		}
		e.notes = append(e.notes, "the whole table was rewritten, since "+strings.Join(retyped, "; "))
	}
	if err := e.settle(ctx, members, retyped != nil); err != nil {
		return err
	}
	crashpoint.Reach("delta-written")
	if err := e.checkPresent(ctx, members[:len(fresh)]); err != nil {
		return err
	}
	e.change.Txn = &e.txn
	return e.table.Commit(ctx, e.change)
}

// checkPresent looks for the load's files once more. After a long pause they are old enough for another writer's vacuum.
func (e *edit) checkPresent(ctx context.Context, fresh []*member) error {
	return staged.InParallel(ctx, fresh, func(i int, _ *member) error {
		_, err := e.stage.store.Stat(ctx, path.Join(e.stage.root, e.stage.files[i].name))
		return goneIfMissing(err)
	})
}

// evolve works out the table's metadata.
func (e *edit) evolve() (err error) {
	e.before = e.stage.metadata
	e.before.Schema.Fields = nil
	if e.table.Exists() {
		e.before = e.table.Metadata()
		if err := checkWritable(e.table, e.mode); err != nil {
			return err
		}
	} else if e.base != nil {
		return connector.ErrGone
	}
	if !slices.Equal(e.before.PartitionColumns, e.stage.metadata.PartitionColumns) {
		return errors.New("another writer gave the table other partition columns: run again with --restart")
	}
	if e.old, err = columnsOf(e.before.Schema.Fields); err != nil {
		return err
	}
	columns, err := join("", e.base, e.old, e.stage.columns)
	if err != nil {
		return err
	}
	if e.after, err = newLayout(e.stage.style, e.before, columns); err != nil {
		return err
	}
	metadata := e.after.metadata
	turnOn := e.vectors && metadata.Configuration[deltalog.PropertyDeletionVectors] != "true"
	if turnOn {
		metadata.Configuration = withProperty(metadata.Configuration, deltalog.PropertyDeletionVectors, "true")
	}
	endsSync := e.mode == connector.Overwrite && e.table.HasTxnUnder(syncAppPrefix)
	if endsSync {
		metadata.Configuration = withProperty(metadata.Configuration, overwrittenProperty, e.stage.id)
	}
	if turnOn || endsSync || !reflect.DeepEqual(metadata.Schema.Fields, e.before.Schema.Fields) {
		e.change.Metadata = &metadata
	}
	return nil
}

// replace takes out the files that the mode replaces as a whole, and returns the others.
func (e *edit) replace() (kept []*deltalog.File, err error) {
	files := e.table.Files()
	e.change.Operation, e.change.Parameters = "WRITE", map[string]string{"mode": "Append"}
	switch e.mode {
	case connector.Create:
		if e.change.Reads = everyFile; !occupied(e.table) {
			break
		}
		if !e.refills || slices.ContainsFunc(files, e.isOthersWork) {
			return nil, errors.New("another writer has put rows in the table meanwhile: copy again with --restart and a --mode that says what to do with them")
		}
		fallthrough
	case connector.Overwrite:
		e.change.Parameters["mode"], e.change.Remove, e.change.Reads = "Overwrite", files, everyFile
		return nil, nil
	case connector.OverwritePartitions:
		values, err := e.read(e.before, e.after.partitioning)
		if err != nil {
			return nil, err
		}
		written := map[string]bool{}
		for _, f := range e.stage.files {
			written[f.Partition.id()] = true
		}
		e.change.Parameters["mode"] = "Overwrite"
		e.change.Reads = func(file *deltalog.File) bool { // we cannot have written a partition that we cannot spell
			p, err := values.partitionOf(file, e.after.partitioning)
			return err == nil && written[p.id()]
		}
	case connector.Insert:
	default:
		e.change.Operation, e.change.Parameters = "MERGE", map[string]string{"key": strings.Join(e.stage.key, ",")}
	}
	for _, file := range files {
		if e.mode == connector.OverwritePartitions && e.change.Reads(file) {
			e.change.Remove = append(e.change.Remove, file)
		} else {
			kept = append(kept, file)
		}
	}
	return kept, nil
}

func (e *edit) read(metadata deltalog.Metadata, wanted []*schema.Column) (*storedRows, error) {
	return newStoredRows(e.stage.store, e.table, metadata, e.stage.style, wanted)
}

// settle keeps, removes, marks or rewrites each member. With retyped, all the table's files are rewritten.
func (e *edit) settle(ctx context.Context, members []*member, retyped bool) error {
	oldRows, oldErr := e.read(e.before, e.after.data)
	freshRows, freshErr := e.read(e.after.metadata, e.after.data)
	values, valuesErr := e.read(e.before, e.after.partitioning)
	if err := errors.Join(oldErr, freshErr, valuesErr); err != nil {
		return err
	}
	rewritings, err := e.markings(members, oldRows, values)
	if err != nil {
		return err
	}
	if err := e.rewriteHeirs(ctx, members, freshRows); err != nil {
		return err
	}
	var deletions []deltalog.Deletion
	for i, m := range members {
		if m.inherits {
			continue
		}
		if m.fresh {
			if m.dropped == nil {
				e.change.Add = append(e.change.Add, m.File)
			} else if int64(m.dropped.GetCardinality()) < m.rows {
				rewritings = append(rewritings, rewriting{rows: freshRows, partition: e.stage.files[i].Partition, members: []*member{m}, scattered: isScattered(m.File)})
			}
			continue
		}
		if m.dropped == nil && !retyped {
			continue
		}
		e.change.Remove = append(e.change.Remove, m.File)
		if m.dropped != nil {
			deleted, err := e.table.Deleted(ctx, m.File)
			if err != nil {
				return err
			}
			m.dropped.Or(deleted)
			switch count := int64(m.dropped.GetCardinality()); {
			case count == m.rows:
				continue
			case !retyped && count <= m.rows/2 && e.mayMark(m.File):
				deletions = append(deletions, deltalog.Deletion{File: m.File, Rows: m.rows, Deleted: m.dropped})
				continue
			}
		}
		p, err := values.partitionToKeep(m.File, e.after.partitioning)
		if err != nil {
			return err
		}
		rewritings = append(rewritings, rewriting{rows: oldRows, partition: p, members: []*member{m}, scattered: isScattered(m.File)})
	}
	err = e.rewriter.rewriteAll(ctx, rewritings)
	if e.change.Add = append(e.change.Add, e.rewriter.made...); err != nil || deletions == nil {
		return err
	}
	marked, err := e.table.WriteVectors(ctx, deletions)
	e.change.Add = append(e.change.Add, marked...)
	return err
}

// mayMark reports whether a file may get a deletion vector. Polars overlooks that of a file with an escape in its path.
func (e *edit) mayMark(file *deltalog.File) bool {
	return e.table.DeletionVectors() && !strings.Contains(file.Path, "%")
}
