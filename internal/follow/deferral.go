package follow

import (
	"context"
	"time"

	"dochaul/internal/connector"
	"dochaul/internal/crashpoint"
	"dochaul/internal/schema"
)

const (
	// behindAfter is how long a feed may go without catching up before the sync counts as behind.
	behindAfter = 5 * time.Second
	// Windows are deferred for deferralShare times as long as the last commit took, up to longestDeferral.
	deferralShare   = 4
	longestDeferral = 15 * time.Minute
)

// A deferral stands for the windows that a connector.Deferrer has and has not committed. Its own window is
// empty, and the backlog has their counts. If each of a long run of windows rewrote the table, the time would grow with the square.
type deferral struct {
	leg
	due time.Time
}

// tryDeferring leaves a window to a later commit if the sync was behind when it was read. It reports whether it did.
func (s *Sync) tryDeferring(ctx context.Context, l *leg, read time.Time) (deferred bool, err error) {
	mirror, defers := s.mirror.(connector.Deferrer)
	due, empty := time.Now().Add(max(s.windowTime(), min(deferralShare*s.commitTime, longestDeferral))), len(batchesOf(l.window)) == 0
	if s.deferred != nil {
		due = s.deferred.due
	}
	switch {
	case !defers, s.CommitBytes > 0, read.Sub(s.through) < behindAfter, time.Now().After(due), s.backlog.size() > backlogBytes, empty && s.deferred == nil:
		return false, nil
	case empty:
		_, err = l.window.Mark(nil)
	default:
		w := l.window // the leg's own has no number, so its Mark stores nothing
		w.Number = s.memo.Window + 1
		err = s.engine.Retry(ctx, 0, func(ctx context.Context) error { return mirror.Defer(ctx, w) })
	}
	if err != nil {
		return false, ignoring(schema.ErrMisfit, err)
	}
	s.backlog, s.deferred = l.backlog, &deferral{leg{reach: l.reach}, due}
	crashpoint.Reach("sync-deferred")
	return true, nil
}

// commitDeferred commits what has been deferred, without waiting for another window.
func (s *Sync) commitDeferred(ctx context.Context) error {
	l := &s.deferred.leg
	l.settle = func([]connector.Refusal) (backlog, error) { return s.backlog, nil }
	l.window.Mark = s.marker(ctx, l)
	if err := s.commitAtomic(ctx, s.mirror.(connector.AtomicMirror), &l.window); err != nil {
		return err
	}
	return s.advance(ctx, l)
}
