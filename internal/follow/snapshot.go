package follow

import (
	"context"
	"sync"

	"dochaul/internal/connector"
	"dochaul/internal/doc"
	"dochaul/internal/transfer"
)

// unflushedKeys bounds the bytes of the ledger that wait for a checkpoint of a staged snapshot.
const unflushedKeys = 8 << 20

var tracers = sync.Pool{New: func() any { return new(tracer) }}

// A snapshotTap treats the documents of a snapshot as inserts.
type snapshotTap struct{ *Sync }

func (s snapshotTap) Stamp(spare, documents, rows *doc.Batch, reject func(doc.Entry, doc.Flaw)) *doc.Batch {
	if s.costly() && !s.log { // a database refuses them itself
		rows = s.withKeys(rows, reject)
	}
	var key []byte
	return s.stamp(spare, rows, reject, func(ordinal int64) (connector.Change, int64) {
		change := connector.Change{Op: connector.Inserted, Time: s.memo.Pinned}
		if s.log && s.keyed {
			key = s.appendKey(key[:0], documents.Doc(transfer.Find(documents, ordinal)))
			change.ID = s.madeUpID(change.Op, key)
		}
		return change, 0
	})
}

// withKeys rejects the rows that no change could find again, and returns the others.
func (s snapshotTap) withKeys(rows *doc.Batch, reject func(doc.Entry, doc.Flaw)) *doc.Batch {
	target, keyed := s.Target.(connector.Syncable), *rows
	keyed.Entries = make([]doc.Entry, 0, rows.Len())
	var locator []byte
	for i, entry := range rows.Entries {
		if locator = target.Locate(locator[:0], rows.Doc(i)); len(locator) == 0 {
			reject(entry, *flawNoKey)
		} else {
			keyed.Entries = append(keyed.Entries, entry)
		}
	}
	return &keyed
}

func (s snapshotTap) Witness(documents, rows *doc.Batch) {
	t := tracers.Get().(*tracer)
	defer tracers.Put(t)
	beside := s.entersBeside()
	var scratch []byte
	traces := t.trace(s.Sync, documents, rows)
	for i := range traces {
		if traces[i].indirect() {
			s.indirect.Store(true)
		}
		scratch = s.ledger.enter(scratch, &traces[i], beside)
	}
	if s.log && s.keyed {
		s.witnessVersions(t, documents, rows)
	}
}

// entersBeside reports whether what an earlier attempt wrote of a document may lie elsewhere than its rows now.
func (s *Sync) entersBeside() bool { return s.keyed || !s.Target.Info().Hidden }

// Permit makes the ledger know the rows before they are written. A database keeps
// them after a kill, hidden or not, while staged files are cut back to the last checkpoint.
func (s snapshotTap) Permit(ctx context.Context) error {
	if err := s.engine.Retry(ctx, 0, s.confirmLease); err != nil {
		return err
	}
	if s.costly() && s.ledger.Pending() < unflushedKeys {
		return nil
	}
	return s.settleLedger(ctx)
}

// settleLedger makes the ledger durable, never to be rolled back.
func (s *Sync) settleLedger(ctx context.Context) error {
	last, err := s.flushLedger(ctx)
	if err == nil {
		s.ledger.Settle(last)
	}
	return err
}

// A snapshotJournal stores the pinned position with each of a snapshot's checkpoints, and their keys before them.
type snapshotJournal struct{ *Sync }

func (s snapshotJournal) Save(ctx context.Context, checkpoint transfer.Checkpoint, rejects []transfer.Reject) error {
	if err := s.settleLedger(ctx); err != nil {
		return err
	}
	return s.journal.Save(ctx, s.withMemo(checkpoint), rejects)
}
