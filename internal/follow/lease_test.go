package follow

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"dochaul/internal/connector"
	"dochaul/internal/doc"
	"dochaul/internal/fault"
	"dochaul/internal/store/lease"
	"dochaul/internal/transfer"
)

// A clockingMirror notes when it is written to, as either sort of mirror.
type clockingMirror struct {
	connector.AtomicMirror
	writes []time.Time
}

func (m *clockingMirror) Commit(context.Context, connector.Window) ([]string, error) {
	m.writes = append(m.writes, time.Now())
	return nil, nil
}

func (m *clockingMirror) Edit(context.Context, connector.Action, connector.Write) ([]connector.Refusal, error) {
	m.writes = append(m.writes, time.Now())
	return nil, nil
}

func TestWriteWaitsUntilALapsedLeaseIsRenewed(t *testing.T) {
	for name, write := range map[string]func(context.Context, *Sync, *clockingMirror) error{
		"atomic": func(ctx context.Context, s *Sync, m *clockingMirror) error {
			return s.commitAtomic(ctx, m, &connector.Window{})
		},
		"keyed": func(ctx context.Context, s *Sync, m *clockingMirror) error {
			_, err := s.edit(ctx, m, connector.Put, []*doc.Batch{{Entries: make([]doc.Entry, 1)}}, 0)
			return err
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := &Sync{Group: NewGroup(transfer.New(transfer.Limits{}, nil), time.Now())}
			renewed := time.Now().Add(time.Minute)
			s.lease.Store(&lease.Lease{Confirm: func() error {
				if time.Now().Before(renewed) {
					return fault.Transient(errors.New("the lease has lapsed"), 0)
				}
				return nil
			}})
			var mirror clockingMirror
			if err := write(t.Context(), s, &mirror); err != nil || len(mirror.writes) != 1 || mirror.writes[0].Before(renewed) {
				t.Errorf("%s: got writes at %v and %v, want one after %v", name, mirror.writes, err, renewed)
			}
		})
	}
}
