package follow

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"dochaul/internal/connector"
	"dochaul/internal/crashpoint"
)

const (
	// The memo is stored this often while there are changes, and while there are none.
	saveEvery     = time.Second
	idleSaveEvery = 10 * time.Second
	// idleMarkEvery keeps the position in an idle target from expiring.
	idleMarkEvery = 10 * time.Minute
	birthEvery    = 10 * time.Second
)

// A leg is a window on its way into the target.
type leg struct {
	window connector.Window
	reach
	// settle returns the backlog after it, given what the target refused.
	settle func([]connector.Refusal) (backlog, error)
	// These are set when it is marked.
	next    progress
	backlog backlog
}

// A reach is how far a window takes a sync.
type reach struct {
	place            place
	sequence, ledger int64
	indirect         bool
	// current is the moment of the source that the target then shows.
	current time.Time
}

// commit applies a window, and moves the position past it unless something is held back.
func (s *Sync) commit(ctx context.Context, window []*page) error {
	last := window[len(window)-1]
	l := &leg{reach: reach{place: last.after, sequence: last.sequence, ledger: s.memo.Ledger}}
	if s.deferred != nil {
		l.ledger, l.current = s.deferred.ledger, s.deferred.current
	}
	var through time.Time
	for _, p := range window {
		through, s.swept = later(through, p.through), later(s.swept, p.swept)
		if n := len(p.Changes); n > 0 && p.Changes[n-1].Time > 0 {
			l.current = later(l.current, time.UnixMilli(min(p.Changes[n-1].Time, p.read.UnixMilli())))
		}
	}
	l.current, s.through = later(l.current, through), later(s.through, through)
	if s.backlog.carried != nil {
		window = append([]*page{s.backlog.carried}, window...)
	}
	indirect := s.indirect.Load()
	p, err := s.plan(ctx, window)
	if err != nil {
		return err
	}
	w, changes, fresh := p.window()
	defer recycleBatches(w)

	// Without transactions, the ledger must know a row before it is there, and forget it only afterwards.
	if p.enter(!s.keyed); p.read > 0 {
		if l.ledger, err = s.flushLedger(ctx); err != nil {
			return err
		}
	}
	if l.indirect = s.indirect.Load(); l.indirect != indirect {
		if err := s.save(ctx); err != nil {
			return err
		}
	}
	crashpoint.Reach("sync-entered")

	overdue := s.overdueAt(through)
	l.window, l.window.Exchange = w, slices.ContainsFunc(changes, overdue)
	l.settle = func(refusals []connector.Refusal) (backlog, error) { return p.settle(changes, refusals, overdue) }
	l.window.Mark = s.marker(ctx, l)
	switch mirror := s.mirror.(type) {
	case connector.KeyedMirror:
		err = s.commitKeyed(ctx, mirror, l.window, fresh)
	case connector.AtomicMirror:
		if deferred, err := s.tryDeferring(ctx, l, last.read); deferred || err != nil {
			return err
		}
		if changes == nil && s.deferred == nil && s.memo.Marked && time.Since(time.UnixMilli(s.memo.Committed)) < idleMarkEvery {
			_, err = l.window.Mark(nil)
		} else {
			err = s.commitAtomic(ctx, mirror, &l.window)
		}
	}
	if err != nil {
		return err
	}
	crashpoint.Reach("sync-committed")
	if s.keyed && (s.indirect.Load() || p.released != nil) {
		p.enter(true)
	}
	return s.advance(ctx, l)
}

// marker returns a leg's connector.Window.Mark.
func (s *Sync) marker(ctx context.Context, l *leg) func([]connector.Refusal) (json.RawMessage, error) {
	return func(refusals []connector.Refusal) (_ json.RawMessage, err error) {
		if l.backlog, err = l.settle(refusals); err != nil {
			return nil, err
		}
		l.next = s.memo.progress
		if l.next.Ledger, l.next.Indirect = l.ledger, l.indirect; l.backlog.carried == nil {
			l.next.place, l.next.Sequence = l.place, l.sequence
			l.next.Counts.Add(l.backlog.counts)
		}
		if l.window.Number == 0 {
			return nil, nil
		}
		l.next.Window, l.next.Committed = l.window.Number, time.Now().UnixMilli()
		if l.backlog.carried == nil && l.backlog.rejects != nil && !s.ForgetRejects { // they will never be read again
			s.update(func(m *memo) { m.Ahead = &rejectsAhead{l.window.Number, l.backlog.rejects} })
			if err := s.save(ctx); err != nil {
				return nil, err
			}
		} else if s.memo.Ahead != nil {
			s.update(func(m *memo) { m.Ahead = nil })
		}
		return json.Marshal(l.next)
	}
}

// advance takes note of a window that the target has confirmed.
func (s *Sync) advance(ctx context.Context, l *leg) error {
	next, after := l.next, l.backlog
	idle := next.Counts == s.memo.Counts
	s.mu.Lock()
	marked, intended := next.Window > s.memo.Window, s.memo.Parts != nil
	s.memo.progress, s.memo.Marked, s.memo.Ahead, s.memo.Parts = next, s.memo.Marked || marked, nil, nil
	s.current, s.deferred = later(s.current, l.current), nil
	s.mu.Unlock()
	if marked || s.keyed { // a run that only the memo counts could still be dropped
		s.ledger.Settle(next.Ledger)
	}

	var err error
	s.clashing.Store(after.carried != nil)
	switch s.backlog = (backlog{}); {
	case after.carried != nil:
		s.backlog = after
	case after.rejects != nil, intended: // a part that a reader has taken away would be written again
		err = s.save(ctx, after.rejects...)
	case idle:
		err = s.saveWithin(ctx, idleSaveEvery)
	default:
		err = s.saveWithin(ctx, saveEvery)
	}
	if err == nil && !idle && time.Since(s.checked) > birthEvery {
		s.checked, err = time.Now(), s.checkBirth(ctx)
	}
	return err
}
