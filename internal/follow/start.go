package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
	"dochaul/internal/transfer"
)

// Add checks a sync that is to continue from stored, or to start if that is the
// zero value. It changes no data, and refuses what cannot be done safely.
func (g *Group) Add(ctx context.Context, spec Spec, stored transfer.Checkpoint) (*Sync, error) {
	s := &Sync{Spec: spec, Group: g}
	s.tenancy, s.evict = context.WithCancelCause(context.Background())
	if err := s.check(ctx, stored); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	g.budget.allow(s.windowBytes())
	g.engine.Track(s.progress)
	return s, nil
}

func (s *Sync) check(ctx context.Context, stored transfer.Checkpoint) (err error) {
	known := stored.Sync != nil && stored.Phase != transfer.Pending && stored.Phase != transfer.Discarded
	if known {
		if err := decode(stored.Sync.State, &s.memo, &s.memo.Version); err != nil {
			return err
		}
	}
	stored.Sync = nil
	if err := s.openFeed(ctx); err != nil {
		return err
	}
	mode := s.Write.Mode
	if known && (!s.Restart || stored.Unfinished() && !stored.Hidden) {
		mode = s.memo.Mode
	}
	if err := s.openTarget(ctx, mode, known && !s.Restart && !stored.NeedsSource()); err != nil {
		return err
	}
	if known && stored.Phase == transfer.Done || !known && s.Target.Info().Occupied {
		if err := s.recall(ctx); err != nil {
			return err
		}
		if !known && s.memo.Marked {
			known, stored = true, transfer.Checkpoint{Phase: transfer.Done}
			err = s.openFeed(ctx)
		}
	}
	if err := cmp.Or(err, s.checkFeed()); err != nil {
		return err
	}
	if !known || s.Restart {
		if stored, err = s.startOver(ctx, known, stored); err != nil {
			return err
		}
	}
	if s.memo.Run != s.RunID {
		s.memo.Run, s.memo.Counts = s.RunID, transfer.Counts{}
	}
	s.indirect.Store(s.memo.Indirect)
	if s.fresh {
		if err := s.vet(ctx); err != nil {
			return err
		}
	}
	return s.addSnapshot(ctx, stored)
}

// startOver decides how a sync begins that has no position, or gives its position up. It returns the snapshot's checkpoint.
func (s *Sync) startOver(ctx context.Context, known bool, stored transfer.Checkpoint) (transfer.Checkpoint, error) {
	occupied, replacing := s.Target.Info().Occupied, s.Write.Mode == connector.Overwrite
	s.fresh = true
	if known && occupied && stored.Heir().Inherited && !replacing {
		s.rescans = true
		switch {
		case !stored.Unfinished():
			return stored.Uncounted(), nil
		case !stored.Hidden: // the rescan brings what is missing, and the indexes are still to be built
			stored.Parts, s.memo.Loaded = nil, false
			stored.Phase, stored.Away = transfer.Committing, false
		}
		return stored, nil
	}
	if occupied && s.Write.Mode == connector.Create {
		return stored, fault.Refuse("%s already holds data that this sync did not write; say what to do with it, "+
			"such as --mode overwrite to replace it or --mode upsert to keep it", s.TargetName)
	}
	s.stale, s.mirror = stored, nil
	s.memo = memo{progress: progress{Partial: occupied && s.Start.Later}, Order: s.memo.Order}
	s.memo.adoptLedger()
	err := s.openTarget(ctx, s.Write.Mode, false)
	if s.memo.Mode = s.Mode; s.Start.Later && !s.keyed {
		return transfer.Checkpoint{Phase: transfer.Done}, err
	}
	return transfer.Checkpoint{}, err
}

func (s *Sync) openFeed(ctx context.Context) (err error) {
	options := connector.FeedOptions{
		Watermark: s.Watermark, Lookback: s.Lookback, Key: s.Write.Key,
		// A row that outlives its document needs a version that can no longer be looked up.
		Versions: s.History || s.keepsRows(), Expiries: s.tellsApart() || s.History || s.uses(Mark),
	}
	if s.memo.Position == nil || s.Restart {
		options.Since = s.Start.At
	} else if options.Position, err = s.Cipher.Open(s.memo.Position); err != nil {
		return err
	}
	err = s.engine.Retry(ctx, 0, func(ctx context.Context) (err error) {
		s.feed, err = s.Followed.Feed(ctx, options)
		return err
	})
	if err != nil {
		return s.explain(err)
	}
	s.describeFeed(s.feed.Info())
	return nil
}

func (s *Sync) describeFeed(about connector.FeedInfo) {
	s.about, s.identity = about, nil
	for _, path := range s.about.Key {
		s.identity = s.identity.With(path...)
	}
}

// checkFeed refuses what the feed cannot give.
func (s *Sync) checkFeed() error {
	switch {
	case s.History && s.about.History != nil:
		return fault.Refuse("--history needs every change of %s, but %v", s.SourceName, s.about.History)
	case s.tellsApart() && s.about.Expiries != nil:
		return fault.Refuse("--expiries differs from --deletes, but %v", s.about.Expiries)
	}
	s.noteSource(s.about.Notes)
	if s.sweeps() {
		s.note(fmt.Sprintf("deletes are found by sweeping the keys, since %v", s.about.Deletes))
	} else if (s.History || s.uses(Mark)) && s.about.Expiries != nil && s.PolicyFor(connector.Expired) != Ignore {
		s.note(fmt.Sprintf("an expiry shows as a delete, since %v", s.about.Expiries))
	}
	return nil
}

// explain says what to do about a position that is no good.
func (s *Sync) explain(err error) error {
	if errors.Is(err, connector.ErrExpired) && s.memo.Position != nil {
		return fmt.Errorf("%s: %v; add --restart for a new snapshot, which also removes what was deleted meanwhile", s.SourceName, err) //nolint:errorlint // it is no refusal, whatever it was
	}
	return err
}

// addSnapshot hands the engine the first load, or what is left of it.
func (s *Sync) addSnapshot(ctx context.Context, checkpoint transfer.Checkpoint) (err error) {
	if err := s.CheckApart(); err != nil {
		return err
	}
	s.Tap = snapshotTap{s}
	if s.fresh {
		s.memo.Blank = s.Start.Later
	}
	if s.Blank = s.memo.Blank; s.Workers != nil && !s.Blank {
		s.Crew = spreader{s}
	}
	s.snapshot, err = s.engine.Add(ctx, s.Spec.Spec, checkpoint)
	if err == nil && s.Crew != nil && checkpoint.NeedsSource() && !s.snapshot.Spreads() {
		s.note("the snapshot cannot be divided among workers, so this process takes it")
	}
	return err
}
