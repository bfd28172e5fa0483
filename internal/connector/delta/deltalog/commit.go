package deltalog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"dochaul/internal/fault"
	"dochaul/internal/store"
)

// A Change is what one commit does.
type Change struct {
	// Operation, such as WRITE, MERGE or OPTIMIZE, and its Parameters show in the table's history.
	Operation  string
	Parameters map[string]string
	// Metadata creates the table, or replaces what it had. The protocol rises as that needs.
	Metadata *Metadata
	// Add holds files that are whole and durable, and Remove files as the Table gave them.
	Add, Remove []*File
	// Rearranges says that rows only move between files, as in a compaction.
	Rearranges bool
	// Txn makes the change happen once: not if the application has reached that version.
	Txn *Txn
	// Reads reports whether the change depends on the rows of a file, which another writer may have
	// just added. It is nil for an append or a compaction, and always true for an overwrite.
	Reads func(*File) bool
}

// Outcomes of Commit.
var (
	// ErrApplied says that the table has the change already: its Txn, or its files.
	ErrApplied = errors.New("the table has this change already")
	// ErrUnsettled says that the commit may have happened or may yet, so its files must stay.
	// Committing the same change again is safe.
	ErrUnsettled = errors.New("the commit may still have happened")
)

// Commit writes a change, which was planned against t, as the next version, and moves t there.
// It passes other writers' commits unless they conflict: then it returns a *ConflictError, with t refreshed.
// After any error but ErrApplied and ErrUnsettled, nothing was committed.
//
// When a checkpoint is due, it writes one and cleans up the log.
func (t *Table) Commit(ctx context.Context, change Change) error {
	moved, err := t.reloadIfAdrift(ctx)
	if err != nil {
		return err
	}
	var conflict *ConflictError
	if moved {
		conflict = t.conflict(t.version, "created or replaced the table, or cleaned up its log")
	}
	for {
		if t.has(change) {
			return ErrApplied
		}
		if conflict = cmp.Or(conflict, t.checkRemoved(change)); conflict != nil {
			return conflict
		}
		actions, err := t.plan(change)
		if err != nil {
			return err
		}
		won, err := t.claim(ctx, actions)
		if err != nil {
			return err
		}
		if won {
			t.keepUp(ctx)
			return nil
		}
		err = t.follow(ctx, func(winner commit) { conflict = cmp.Or(conflict, t.checkWinner(change, winner)) })
		if err != nil {
			return err
		}
	}
}

// has reports whether an earlier try of the change took effect.
func (t *Table) has(change Change) bool {
	if change.Txn != nil {
		if reached, ok := t.Txn(change.Txn.AppID); ok { // a table may let it expire
			return reached >= change.Txn.Version
		}
	}
	return slices.ContainsFunc(change.Add, func(file *File) bool {
		_, removedSince := t.tombstones[fileID{t.key(file.Path), file.DeletionVector.ID()}]
		return removedSince || t.live(file.Path, file.DeletionVector) != nil
	})
}

// plan returns the actions of a change, if the table allows it.
func (t *Table) plan(change Change) ([]action, error) {
	now := time.Now().UnixMilli()
	info := &commitInfo{
		Timestamp: now, Operation: cmp.Or(change.Operation, "WRITE"), Parameters: orEmpty(change.Parameters),
		BlindAppend: change.Reads == nil && len(change.Remove) == 0, Engine: "dochaul", ID: uuid.NewString(),
	}
	if t.protocol.Has("inCommitTimestamp") && t.metadata.enabled("delta.enableInCommitTimestamps") {
		info.InCommitTimestamp = max(now, t.inCommitTimestamp+1)
	}
	definition, err := t.define(change)
	if err != nil {
		return nil, err
	}
	actions := append([]action{{CommitInfo: info}}, definition...)
	if change.Txn != nil {
		actions = append(actions, action{Txn: &Txn{AppID: change.Txn.AppID, Version: change.Txn.Version, LastUpdated: now}})
	}
	needless := t.needsNoTombstone(change)
	for _, file := range change.Remove {
		actions = append(actions, action{Remove: &remove{
			Path: file.Path, DeletionTimestamp: now, DataChange: !change.Rearranges, DeletionVector: file.DeletionVector,
			ExtendedFileMetadata: true, PartitionValues: orEmpty(file.PartitionValues), Size: file.Size, needless: needless(file),
		}})
	}
	for _, file := range change.Add {
		if _, err := t.Locate(file.Path); err != nil {
			return nil, err
		}
		added := *file
		added.DataChange, added.ModificationTime = !change.Rearranges, cmp.Or(file.ModificationTime, now)
		added.PartitionValues = orEmpty(file.PartitionValues)
		actions = append(actions, action{Add: &added})
	}
	return actions, nil
}

// define returns the protocol and metadata actions of a change, if the table allows it before and after.
func (t *Table) define(change Change) (actions []action, _ error) {
	protocol, metadata := t.protocol, t.metadata
	if !t.Exists() {
		protocol = Protocol{MinReaderVersion: 1, MinWriterVersion: 2}
	} else if err := t.allows(change); err != nil {
		return nil, err
	}
	var features []string
	if change.Metadata != nil {
		metadata = *change.Metadata
		a, err := metadata.action()
		if err != nil {
			return nil, fmt.Errorf("cannot write the schema of %s: %w", t.place, err)
		}
		actions, features = append(actions, action{Metadata: a}), metadata.needs()
	}
	if metadata.ID == "" || metadata.Schema.Kind != Struct {
		return nil, fmt.Errorf("cannot write the Delta table %s without an ID and a schema", t.place)
	}
	changed := !t.Exists()
	for _, feature := range features {
		changed, protocol = changed || !protocol.Has(feature), protocol.with(feature)
	}
	if changed {
		actions = slices.Insert(actions, 0, action{Protocol: &protocol})
	}
	return actions, t.refuse("write to", unwritable(protocol, metadata))
}

func (t *Table) allows(change Change) error {
	switch {
	case change.Rearranges || len(change.Remove) == 0:
		return t.CheckAppend()
	case slices.ContainsFunc(change.Add, func(file *File) bool { return file.DeletionVector != nil }):
		return t.CheckRewrite()
	default:
		return t.CheckRemove()
	}
}

// claim tries to write the next version, and advances t if it did. If not, that version exists.
func (t *Table) claim(ctx context.Context, actions []action) (won bool, err error) {
	var content bytes.Buffer
	lines := json.NewEncoder(&content)
	lines.SetEscapeHTML(false)
	for _, a := range actions {
		if err := lines.Encode(a); err != nil {
			return false, err
		}
	}
	name := t.logPath(commitName(t.version + 1))
	err = t.store.Put(ctx, name, content.Bytes(), store.Absent)
	if errors.Is(err, store.ErrConflict) {
		// After a lost reply, the store's next try meets its first.
		var there []byte
		if there, err = store.ReadFile(ctx, t.store, name); err == nil && !bytes.Equal(there, content.Bytes()) {
			return false, nil
		}
	}
	if fault.IsRefusal(err) {
		return false, err
	}
	if err != nil {
		return false, fmt.Errorf("%w; %w", err, ErrUnsettled)
	}
	t.advance(commit{actions: actions, digest: xxh3.Hash(content.Bytes())})
	return true, nil
}
