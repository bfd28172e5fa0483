package deltalog

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"dochaul/internal/fault"
	"dochaul/internal/store"
)

// strayGrace is the least age at which a file that the log does not name is removed,
// however short retention is. It may belong to a commit in the making.
const strayGrace = day

// briefly is the longest that a file is in a table and yet needs no tombstone. Vacuum waits that much longer for strays.
const briefly = time.Hour

// needsNoTombstone returns the test for the files that a change removes. Each
// that passes has only young files, or leaves an old data file in the table.
func (t *Table) needsNoTombstone(change Change) func(*File) bool {
	stays := map[string]bool{}
	for _, file := range change.Add {
		stays[file.Path] = true
	}
	// Another writer's vacuum does not wait longer, so this is kept to a small share of retention.
	young := time.Now().Add(-min(briefly, time.Since(t.metadata.fileCutoff())/100)).UnixMilli()
	return func(file *File) bool {
		swept := file.ModificationTime > young && strings.HasPrefix(path.Base(file.Path), t.Sweeps)
		return t.Sweeps != "" && (swept || stays[file.Path]) && (file.DeletionVector == nil || file.vectorWritten > young)
	}
}

// Vacuum removes the data and vector files that no version within retention needs, and returns how many.
// It refreshes t, and lists the whole table, so it is not for every commit. It looks only in the table's
// folder and its partitions. A data file that the log does not name goes only if its name starts with own.
func (t *Table) Vacuum(ctx context.Context, own string) (int, error) {
	found, err := t.sweep(ctx, t.root)
	if err != nil {
		return 0, err
	}
	// The log is read last, since a load that was paused may commit old files at any time.
	if err := t.Refresh(ctx); err != nil || !t.Exists() {
		return 0, err
	}
	if err := t.CheckAppend(); err != nil {
		return 0, err
	}
	cutoff := t.metadata.fileCutoff()
	needed, err := t.references(cutoff)
	if err != nil {
		return 0, err
	}
	unwanted := slices.DeleteFunc(found, func(file store.File) bool {
		name := path.Base(file.Path)
		need, known := needed[looseName(name)]
		stray := (strings.HasPrefix(name, own) || isVectorName(name)) && time.Since(file.Modified) > strayGrace && file.Modified.Before(cutoff.Add(-briefly))
		return need || !file.Modified.Before(cutoff) || !known && !stray
	})
	if err := fault.Each(ctx, 16, unwanted, func(ctx context.Context, _ int, file store.File) error { return t.store.Remove(ctx, file.Path) }); err != nil {
		return 0, err
	}
	return len(unwanted), nil
}

// looseName is what Vacuum knows a file by. It leaves out the folders, which a disk
// may list in another case or form than the log has, or reach through a link.
func looseName(file string) string { return strings.ToLower(path.Base(file)) }

// references returns the files that the log names, and whether each is still needed.
func (t *Table) references(cutoff time.Time) (map[string]bool, error) {
	needed := make(map[string]bool, len(t.files))
	refer := func(uri string, vector *DeletionVector, need bool) error {
		path, err := t.Locate(uri)
		needed[looseName(path)] = needed[looseName(path)] || need
		if err == nil && vector != nil && vector.StorageType != inlineVector {
			path, err = t.locateVector(vector)
			needed[looseName(path)] = needed[looseName(path)] || need
		}
		return err
	}
	for _, file := range t.files {
		if err := refer(file.Path, file.DeletionVector, true); err != nil {
			return nil, err
		}
	}
	for _, tombstone := range t.tombstones {
		need := !tombstone.expired(cutoff)
		if err := refer(tombstone.Path, tombstone.DeletionVector, need); err != nil && need {
			return nil, err
		}
	}
	return needed, nil
}

// sweep returns the data and vector files in a folder and the partitions below it.
func (t *Table) sweep(ctx context.Context, folder string) (files []store.File, _ error) {
	folders := map[string]bool{} // a store may list one twice
	for file, err := range t.store.Scan(ctx, folder, "") {
		if err != nil {
			return nil, err
		}
		switch name := path.Base(file.Path); {
		case name == logFolder && folder != t.root:
			return nil, nil
		case file.Type == store.Folder && IsPartitionFolder(name):
			folders[file.Path] = true
		case file.Type == store.Regular && strings.IndexAny(name, "._") != 0 && (path.Ext(name) == ".parquet" || isVectorName(name)):
			files = append(files, file)
		}
	}
	for inner := range folders {
		more, err := t.sweep(ctx, inner)
		if err != nil {
			return nil, err
		}
		files = append(files, more...)
	}
	return files, nil
}

// IsPartitionFolder reports whether a folder in a table has the name of a partition, column=value.
func IsPartitionFolder(name string) bool { return strings.Contains(name, "=") && name[0] != '.' }
