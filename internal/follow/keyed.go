package follow

import (
	"context"
	"slices"
	"sync"

	"dochaul/internal/connector"
	"dochaul/internal/doc"
	"dochaul/internal/fault"
)

// clashRounds bounds how often the puts that clash are tried again within one window.
const clashRounds = 4

// commitKeyed takes a window's actions one after another. The mark is kept by the caller.
func (s *Sync) commitKeyed(ctx context.Context, mirror connector.KeyedMirror, w connector.Window, fresh int) error {
	var refusals []connector.Refusal
	for _, step := range []struct {
		action  connector.Action
		batches []*doc.Batch
	}{{connector.Remove, w.Removals}, {connector.Mark, w.Marks}} {
		refused, err := s.edit(ctx, mirror, step.action, step.batches, 0)
		if err != nil {
			return err
		}
		refusals = append(refusals, refused...)
	}
	action, puts, clashed := connector.Put, w.Puts, -1
	for round := 1; ; round++ {
		refused, err := s.edit(ctx, mirror, action, puts, fresh)
		if err != nil {
			return err
		}
		clashes := slices.DeleteFunc(slices.Clone(refused), func(r connector.Refusal) bool { return !r.Duplicate })
		stuck := len(clashes) == clashed || round >= clashRounds
		if len(clashes) == 0 || action == connector.Exchange || stuck && !w.Exchange {
			_, err := w.Mark(append(refusals, refused...))
			return err
		}
		if clashed = len(clashes); stuck {
			action = connector.Exchange
		}
		refusals = append(refusals, slices.DeleteFunc(refused, func(r connector.Refusal) bool { return r.Duplicate })...)
		puts, fresh = []*doc.Batch{gather(puts, clashes)}, 0
	}
}

// edit sends batches at the same time, of which the first are fresh. A refusal's Index is its document's Ordinal.
func (s *Sync) edit(ctx context.Context, mirror connector.KeyedMirror, action connector.Action, batches []*doc.Batch, fresh int) (refusals []connector.Refusal, err error) {
	var mu sync.Mutex
	refuse := func(entry doc.Entry, refusal connector.Refusal) {
		mu.Lock()
		defer mu.Unlock()
		refusal.Index = int(entry.Ordinal)
		refusals = append(refusals, refusal)
	}
	send := func(ctx context.Context, write connector.Write) ([]connector.Refusal, error) {
		if err := s.confirmLease(ctx); err != nil {
			return nil, err
		}
		return mirror.Edit(ctx, action, write)
	}
	err = fault.Each(ctx, s.engine.Parallel(), batches, func(ctx context.Context, i int, batch *doc.Batch) error {
		if batch.Len() == 0 {
			return nil
		}
		return s.engine.Deliver(ctx, s.TargetName, connector.Write{Batch: batch, Shaped: s.Shaper != nil, Fresh: i < fresh}, send, refuse)
	})
	return refusals, err
}

// gather returns one batch of the documents that were refused.
func gather(batches []*doc.Batch, refusals []connector.Refusal) *doc.Batch {
	refused := map[int64]bool{}
	for _, refusal := range refusals {
		refused[int64(refusal.Index)] = true
	}
	gathered := &doc.Batch{Encoding: batches[0].Encoding, Valid: true}
	for _, batch := range batches {
		for i, entry := range batch.Entries {
			if refused[entry.Ordinal] {
				gathered.Add(batch.Doc(i)).Ordinal = entry.Ordinal
			}
		}
	}
	return gathered
}
