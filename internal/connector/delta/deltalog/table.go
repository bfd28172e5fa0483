// Package deltalog reads and writes the transaction log of a Delta Lake table in a store.
// It says which data files make up the table, and knows nothing of what is in them.
//
// It follows PROTOCOL.md of github.com/delta-io/delta.
package deltalog

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"dochaul/internal/store"
)

// A Table is the state of a Delta table at one version. Refresh, Commit, Checkpoint and Vacuum
// change it in place, and need it to themselves. The other methods may run side by side.
type Table struct {
	// Warn, if set, hears of upkeep that failed after a commit.
	Warn func(error)
	// Sweeps, if set, says that the caller sees to Vacuum with this prefix, which finds files that the log does not name.
	// Checkpoints then leave out the tombstones of files that soon went again, of which a busy table has no end.
	Sweeps string

	store store.Store
	// root is the table's folder in the store, and place its name for users.
	root, place string
	snapshot
	nextCleanup time.Time
}

// A snapshot is what the log adds up to.
type snapshot struct {
	version  int64
	protocol Protocol
	metadata Metadata
	// files holds the live ones by key.
	files      map[string]*File
	tombstones map[fileID]*remove
	txns       map[string]*Txn
	domains    map[string]*Domain

	// checkpointed is the version of the last checkpoint known, or 0.
	checkpointed int64
	// digest and inCommitTimestamp are those of the version's own commit.
	digest            uint64
	inCommitTimestamp int64
}

// A fileID names a data file less certain rows.
type fileID struct{ key, vector string }

func emptySnapshot() snapshot {
	return snapshot{
		version: -1, files: map[string]*File{}, tombstones: map[fileID]*remove{},
		txns: map[string]*Txn{}, domains: map[string]*Domain{},
	}
}

// apply takes an action in. Those of one commit or checkpoint may come in any order.
func (t *Table) apply(a action) {
	if a.Protocol != nil {
		t.protocol = *a.Protocol
	}
	if a.Metadata != nil {
		t.metadata = a.Metadata.metadata()
	}
	if a.Txn != nil {
		t.txns[a.Txn.AppID] = a.Txn
	}
	if a.Domain != nil {
		if t.domains[a.Domain.Name] = a.Domain; a.Domain.Removed {
			delete(t.domains, a.Domain.Name)
		}
	}
	if a.Remove != nil {
		id := fileID{t.key(a.Remove.Path), a.Remove.DeletionVector.ID()}
		if t.tombstones[id] = a.Remove; t.live(a.Remove.Path, a.Remove.DeletionVector) != nil {
			delete(t.files, id.key)
		}
	}
	if a.Add != nil {
		if len(a.Add.PartitionValues) == 0 {
			a.Add.PartitionValues = unpartitioned
		}
		id := fileID{t.key(a.Add.Path), a.Add.DeletionVector.ID()}
		t.files[id.key] = a.Add
		delete(t.tombstones, id)
	}
}

// unpartitioned is shared by all files without partition values.
var unpartitioned = map[string]*string{}

// live returns the table's file with that path and vector, or nil.
func (t *Table) live(path string, vector *DeletionVector) *File {
	if file := t.File(path); file != nil && file.DeletionVector.ID() == vector.ID() {
		return file
	}
	return nil
}

// Exists reports whether the table has been created.
func (t *Table) Exists() bool { return t.version >= 0 }

// Version is -1 until the table Exists.
func (t *Table) Version() int64 { return t.version }

// Protocol returns the table's protocol, which must not be changed.
func (t *Table) Protocol() Protocol { return t.protocol }

// Metadata returns a deep copy, which may be changed and committed.
func (t *Table) Metadata() Metadata { return t.metadata.clone() }

// Files returns the live files in order of Path.
func (t *Table) Files() []*File {
	return slices.SortedFunc(t.All(), func(a, b *File) int { return strings.Compare(a.Path, b.Path) })
}

// All goes through the live files in no order.
func (t *Table) All() iter.Seq[*File] { return maps.Values(t.files) }

// ForgetStats frees the files' statistics, which take most of a table's memory. It is
// for those who only read the table: a later checkpoint would lack them.
func (t *Table) ForgetStats() {
	for _, file := range t.files {
		file.Stats = ""
	}
}

// File returns the live file with that Path, or nil.
func (t *Table) File(path string) *File { return t.files[t.key(path)] }

// Txn returns the version that an application last committed.
func (t *Table) Txn(appID string) (version int64, ok bool) {
	if txn := t.txns[appID]; txn != nil {
		return txn.Version, true
	}
	return 0, false
}

// HasTxnUnder reports whether an application whose name has a prefix has committed.
func (t *Table) HasTxnUnder(prefix string) bool {
	for appID := range t.txns {
		if strings.HasPrefix(appID, prefix) {
			return true
		}
	}
	return false
}
