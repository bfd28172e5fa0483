package follow

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"dochaul/internal/connector"
	"dochaul/internal/crashpoint"
	"dochaul/internal/transfer"
)

// Run follows the source until ctx ends, something fails, or Options.Once is
// met. It stores the position before it returns.
func (s *Sync) Run(ctx context.Context, journal transfer.Journal) error {
	s.journal = leasingJournal{s, journal}
	if err := s.Lease(ctx); err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(s.tenancy, func() { stop(context.Cause(s.tenancy)) })()
	err := s.load(ctx)
	if err == nil {
		err = s.follow(ctx)
	}
	if leaseLost(ctx) {
		return context.Cause(ctx)
	}
	if s.unsaved > 0 {
		err = cmp.Or(err, s.save(ctx))
	}
	return s.explain(err)
}

// load pins a position if there is none, and takes the snapshot as far as it goes before the changes.
func (s *Sync) load(ctx context.Context) error {
	if err := s.heavy.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.heavy.Release(1)
	if err := s.stale.ClearAway(ctx, s.Target); err != nil {
		return err
	}
	if s.memo.Parts != nil { // a window that is finished now decides what counts of the ledger
		s.mirror = &partsMirror{Sync: s}
		if err := s.adoptMark(ctx, &partsMirror{Sync: s}); err != nil {
			return err
		}
		s.update(func(m *memo) { m.Parts = nil })
	}
	if err := s.openLedger(ctx); err != nil {
		return err
	}
	if err := s.dropOrder(ctx); err != nil {
		return err
	}
	if s.fresh {
		if err := s.pin(ctx); err != nil {
			return err
		}
	} else if err := s.recallIndirect(ctx); err != nil {
		return err
	}
	s.epoch, s.sourceVersion = s.memo.Epoch, s.memo.SourceVersion
	// A snapshot has documents from different moments, which an index may take for
	// duplicates. So where readers see it anyway, the commit waits for the changes.
	if s.keyed && !s.Target.Info().Hidden {
		return s.snapshot.Load(ctx, snapshotJournal{s})
	}
	return s.snapshot.Run(ctx, snapshotJournal{s})
}

func (s *Sync) pin(ctx context.Context) error {
	var position connector.Position
	var version string
	pinned := time.Now()
	err := s.engine.Retry(ctx, 0, func(ctx context.Context) (err error) {
		if version, err = s.Source.Version(ctx); err == nil {
			position, err = s.feed.Pin(ctx, s.Start.At)
		}
		return err
	})
	if err != nil {
		return err
	}
	if s.rescans && s.Start.Later {
		s.note("--start leaves out the new snapshot, so the inserts and updates before that moment are missing")
	}
	if s.rescans && s.memo.Partial {
		s.note("the sync has no record of some older rows, which stay even if their documents are gone; --restart --mode overwrite removes them")
	}
	s.update(func(m *memo) {
		m.Version, m.Epoch, m.Pinned, m.SourceVersion = formatVersion, rand.Text(), pinned.UnixMilli(), version
		m.Position, m.Birth, m.Marked = s.Cipher.Seal(position), "", false
		if s.rescans {
			m.Rescan = new(rescan)
		}
	})
	if s.snapshot.Checkpoint().NeedsSource() { // the position is stored with its plan
		return nil
	}
	return s.save(ctx)
}

// follow applies the changes after the snapshot.
func (s *Sync) follow(ctx context.Context) error {
	if err := s.attach(ctx); err != nil {
		return err
	}
	if s.head.Rescan != nil {
		if err := s.pump(ctx, s.rescan); err != nil {
			return err
		}
	}
	if s.snapshot.Checkpoint().Unfinished() {
		if err := s.commitSnapshot(ctx); err != nil {
			return err
		}
	} else if s.Once {
		if err := s.catchUp(ctx, s.began); err != nil {
			return err
		}
	}
	if !s.Once {
		return s.pump(ctx, s.forever)
	}
	if err := s.catchUpDeletes(ctx); err != nil {
		return err
	}
	if s.keyed {
		if err := s.settleLedger(ctx); err != nil {
			return err
		}
	}
	return s.checkBirth(ctx)
}

// attach readies the target for changes, once the snapshot is written.
func (s *Sync) attach(ctx context.Context) error {
	opens := s.mirror == nil
	if opens {
		if err := s.openMirror(ctx); err != nil {
			return err
		}
	}
	if !s.memo.Loaded {
		last, err := s.flushLedger(ctx)
		if mirror, keyed := s.mirror.(connector.KeyedMirror); keyed && s.log && err == nil {
			err = s.removeSuperseded(ctx, mirror)
		}
		if err != nil {
			return err
		}
		s.update(func(m *memo) { m.Loaded, m.Ledger = true, last })
	}
	if mirror, atomic := s.mirror.(connector.AtomicMirror); atomic && opens {
		if err := s.adoptMark(ctx, mirror); err != nil {
			return err
		}
	}
	if err := s.checkBirth(ctx); err != nil {
		return err
	}
	var rejects []transfer.Reject
	if ahead := s.memo.Ahead; ahead != nil && ahead.Window <= s.memo.Window {
		rejects = ahead.Rejects
	}
	s.update(func(m *memo) { m.Ahead = nil })
	s.head, s.sequence, s.checked = s.memo.place, s.memo.Sequence, time.Now()
	if s.snapshot.Checkpoint().Phase == transfer.Done {
		s.tellSnapshot()
	}
	defer crashpoint.Reach("sync-attached")
	return s.save(ctx, rejects...)
}

// commitSnapshot catches up and commits. A document that was looked up can be ahead of
// the others, and a deleted one may wait for a sweep. A unique index takes those for duplicates, so a failure gets another try.
func (s *Sync) commitSnapshot(ctx context.Context) (err error) {
	const tries = 3
	for range tries {
		if err := s.catchUp(ctx, time.Now()); err != nil {
			return err
		}
		if err = s.snapshot.Run(ctx, snapshotJournal{s}); err == nil {
			s.tellSnapshot()
			return nil
		}
		if !s.snapshot.Checkpoint().Declined {
			break
		}
		if err := s.catchUpDeletes(ctx); err != nil {
			return err
		}
	}
	return err
}

// tellSnapshot passes on the notes of a snapshot that is done, which its checkpoint keeps.
func (s *Sync) tellSnapshot() {
	for _, note := range s.snapshot.Checkpoint().Notes {
		s.Tell(note)
	}
}

// catchUp applies every change up to a moment, and goes on until none is held back.
func (s *Sync) catchUp(ctx context.Context, moment time.Time) error {
	for {
		err := s.pump(ctx, func(ctx context.Context, emit func(*page) error) error {
			for reached := false; !reached; {
				through, err := s.readPage(ctx, emit)
				if err != nil {
					return err
				}
				reached = !through.Before(moment)
			}
			return nil
		})
		if err != nil || s.backlog.carried == nil {
			return err
		}
		if err := s.catchUpDeletes(ctx); err != nil {
			return err
		}
		moment = time.Now()
	}
}

// catchUpDeletes applies those that the feed lacks.
func (s *Sync) catchUpDeletes(ctx context.Context) error {
	if !s.sweeps() {
		return nil
	}
	return s.pump(ctx, s.sweep)
}
