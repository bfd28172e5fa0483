package follow

import (
	"context"
	"errors"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
	"dochaul/internal/store/lease"
	"dochaul/internal/transfer"
)

// Lease keeps other syncs, whatever their state, away from the target. It is harmless to repeat, and Run calls it.
func (s *Sync) Lease(ctx context.Context) error {
	target, leasable := s.Target.(connector.Leasable)
	if !leasable || s.unleasable || s.lease.Load() != nil {
		return nil
	}
	err := s.engine.Retry(ctx, lease.Term+s.engine.BatchTimeout(), func(ctx context.Context) error {
		l, err := target.Lease(ctx, s.Holder)
		if err == nil {
			s.lease.Store(l)
			context.AfterFunc(l.Held, func() { s.evict(context.Cause(l.Held)) })
		}
		return err
	})
	switch why, impossible := errors.AsType[connector.Unleasable](err); {
	case impossible:
		s.unleasable = true
		s.note("a second sync with another state would not be noticed, since " + why.Error())
	case errors.Is(err, lease.ErrHeld):
		return ErrTaken(s.TargetName)
	case !errors.Is(err, connector.ErrGone):
		return err
	}
	return nil
}

// confirmLease comes before each write. It fails transiently after a sleep or an outage in which a rival may have taken over.
func (s *Sync) confirmLease(context.Context) error {
	if l := s.lease.Load(); l != nil {
		return l.Confirm()
	}
	return nil
}

// A leasingJournal takes a lease whose place the load has only just created. A checkpoint comes before the first write.
type leasingJournal struct {
	sync *Sync
	next transfer.Journal
}

func (j leasingJournal) Save(ctx context.Context, checkpoint transfer.Checkpoint, rejects []transfer.Reject) error {
	if checkpoint.Phase != transfer.Discarded { // as it is after a refusal
		if err := j.sync.Lease(ctx); err != nil {
			return err
		}
	}
	return j.next.Save(ctx, checkpoint, rejects)
}

// leaseLost reports whether another process may have taken over.
func leaseLost(ctx context.Context) bool { return errors.Is(context.Cause(ctx), lease.ErrLost) }

// ErrTaken is the refusal of a second sync to one target.
func ErrTaken(targetName string) error {
	return fault.Refuse("another sync is writing to %s; wait for it to end, or stop it", targetName)
}
