package follow

import (
	"context"
	"fmt"
	"path"
	"slices"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
	"dochaul/internal/store"
)

// openTarget looks at the target for a snapshot in the user's mode. What
// sort of target it is decides the options, so the first look may not be the last.
func (s *Sync) openTarget(ctx context.Context, mode connector.Mode, finishing bool) error {
	if s.Target == nil {
		s.log = s.History
		first, err := s.open(ctx, s.optionsFor(s.adding()))
		if err != nil {
			return err
		}
		_, syncable := first.(connector.Syncable)
		_, s.keyed = first.(connector.KeyedTarget)
		if _, staged := first.(connector.StagedTarget); !syncable && !staged {
			return fault.Refuse("%s cannot follow changes", s.TargetName)
		}
		s.log = s.History || !syncable
	}
	if mode != connector.Overwrite && (mode != connector.Create || s.keyed) {
		mode = s.adding()
	}
	return s.openIn(ctx, mode, finishing)
}

// openIn opens the snapshot's target, once it is known what sort that is.
func (s *Sync) openIn(ctx context.Context, mode connector.Mode, finishing bool) error {
	options := s.optionsFor(mode)
	options.Finishing = finishing
	target, err := s.open(ctx, options)
	if err != nil {
		return err
	}
	s.Target, s.Mode = target, mode
	if !s.keyed && s.Write.Key == nil {
		s.Key = options.Sync.SourceKey
	}
	if host, ok := target.(connector.Host); ok {
		s.Room.Files, s.Room.Folder = host.Room()
	}
	return nil
}

// adding is the mode in which changes go to the target.
func (s *Sync) adding() connector.Mode {
	if s.log && !s.keyed {
		return connector.Insert
	}
	return connector.Upsert
}

func (s *Sync) optionsFor(mode connector.Mode) connector.WriteOptions {
	options := s.Write
	options.Mode = mode
	options.Sync = &connector.Syncing{Log: s.log, Outlives: s.log || s.keepsRows()}
	var key []string
	for _, field := range s.about.RowKey {
		key = append(key, s.Shaper.Renamed(field))
	}
	if !slices.Equal(key, []string{idField}) && !s.Shaper.Fills(idField) {
		options.Sync.SourceKey = key
	}
	if s.log && s.keyed {
		options.Key = []string{idField}
	}
	return options
}

func (s *Sync) open(ctx context.Context, options connector.WriteOptions) (connector.Target, error) {
	target, err := s.Open(ctx, options)
	if target != nil {
		s.opened = append(s.opened, target)
	}
	return target, err
}

// folder holds the sync's ledger.
func (s *Sync) folder() string { return path.Join(s.Room.Folder, "syncs", s.Name) }

func (s *Sync) openMirror(ctx context.Context) error {
	if _, syncable := s.Target.(connector.Syncable); !syncable {
		s.mirror = &partsMirror{Sync: s}
		return nil
	}
	target, err := s.open(ctx, s.optionsFor(s.adding()))
	if err != nil {
		return err
	}
	if heir, ok := target.(connector.Heir); ok && s.snapshot != nil {
		if err := heir.Inherit(s.snapshot.Checkpoint().Setup); err != nil {
			return err
		}
	}
	return s.engine.Retry(ctx, 0, func(ctx context.Context) (err error) {
		s.mirror, err = target.(connector.Syncable).Mirror(ctx, s.Name)
		return err
	})
}

// recall lets a position that the target holds overrule the memo.
func (s *Sync) recall(ctx context.Context) error {
	if _, syncable := s.Target.(connector.Syncable); s.keyed || !syncable {
		return nil
	}
	if _, hosts := s.Target.(connector.Host); hosts { // its room is read under the lease
		if s.memo.Epoch == "" { // a table that no sync has written is not to get so much as that
			if synced, err := store.IsFolder(ctx, s.Room.Files, path.Dir(s.folder())); !synced {
				return err
			}
		}
		if err := s.Lease(ctx); err != nil {
			return err
		}
	}
	if err := s.openMirror(ctx); err != nil {
		return err
	}
	return s.adoptMark(ctx, s.mirror.(connector.AtomicMirror))
}

func (s *Sync) adoptMark(ctx context.Context, mirror connector.AtomicMirror) error {
	var marked progress
	var number int64
	err := s.engine.Retry(ctx, 0, func(ctx context.Context) (err error) {
		var mark []byte
		if number, mark, err = mirror.Recall(ctx); mark != nil {
			err = decode(mark, &marked, &marked.Version)
		}
		return err
	})
	if err != nil {
		return err
	}
	m := s.memo
	switch ours := marked.Epoch == m.Epoch; {
	case number == 0 && m.Marked && !s.Restart:
		return s.errReplaced()
	case number == 0, !ours && m.Epoch != "" && !m.Marked: // the mark is older than our snapshot
		m.Window = number
	case !ours || number != m.Window: // else the memo has the same data, and may have moved on while idle
		m.progress, m.Loaded, m.Marked = marked, true, true
		if m.Run != s.RunID {
			m.Run, m.Counts = s.RunID, s.memo.Counts
		}
	}
	s.update(func(memo *memo) { *memo = m })
	return nil
}

// checkBirth makes sure that the target is still the one that got the snapshot.
func (s *Sync) checkBirth(ctx context.Context) error {
	var birth string
	err := s.engine.Retry(ctx, s.engine.BatchTimeout(), func(ctx context.Context) (err error) {
		birth, err = s.mirror.Birth(ctx)
		return err
	})
	if err != nil {
		return err
	}
	if s.memo.Birth != "" && birth != s.memo.Birth {
		return s.errReplaced()
	}
	s.update(func(m *memo) { m.Birth = birth })
	return nil
}

func (s *Sync) errReplaced() error {
	return fmt.Errorf("%s was removed or replaced since the sync wrote to it; add --restart to load it again", s.TargetName)
}
