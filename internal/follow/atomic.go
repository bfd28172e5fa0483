package follow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"dochaul/internal/connector"
	"dochaul/internal/schema"
)

// commitAtomic widens the table if the window needs that.
func (s *Sync) commitAtomic(ctx context.Context, mirror connector.AtomicMirror, w *connector.Window) error {
	const mostWidenings = 3 // each after another writer's change
	for widenings := 0; ; widenings++ {
		timeout := s.engine.BatchTimeout()
		if s.costly() || w.Table != nil { // rewriting takes as long as it takes
			timeout = 0
		}
		w.Number = s.memo.Window + 1
		began := time.Now()
		err := s.engine.Retry(ctx, timeout, func(ctx context.Context) error {
			if err := s.confirmLease(ctx); err != nil {
				return err
			}
			notes, err := mirror.Commit(ctx, *w)
			s.note(notes...)
			return err
		})
		switch {
		case errors.Is(err, connector.ErrRival):
			return fmt.Errorf("%s: %w; let only one run at a time", s.TargetName, connector.ErrRival)
		case !errors.Is(err, schema.ErrMisfit):
			if err == nil && w.Table != nil {
				s.note(w.Table.Notes()...)
			}
			s.commitTime = time.Since(began)
			return err
		case s.deferred != nil && w != &s.deferred.window: // those were written for the columns as they are
			if err := s.commitDeferred(ctx); err != nil {
				return err
			}
		case widenings == mostWidenings:
			return fmt.Errorf("the columns of %s cannot be made to fit the changes; choose the fields with --map, or use --raw", s.TargetName)
		}
		if w.Table, err = s.tableFor(mirror, *w); err != nil {
			return err
		}
	}
}

func (s *Sync) tableFor(mirror connector.AtomicMirror, w connector.Window) (*schema.Table, error) {
	given, published := mirror.Table()
	style := s.Style(*given)
	seen := schema.New(style)
	// The key of a row that is removed or marked is either in the table or of no concern to it.
	if w.Marks != nil {
		if err := seen.Observe(withOp(nil, connector.Deleted)); err != nil {
			return nil, err
		}
	}
	for _, batch := range w.Puts {
		for i := range batch.Entries {
			if err := seen.Observe(batch.Doc(i)); err != nil {
				return nil, err
			}
		}
	}
	return s.Table(seen, style, published)
}
