package transfer_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"dochaul/internal/connector"
	"dochaul/internal/connector/memory"
	"dochaul/internal/doc"
	"dochaul/internal/transfer"
)

func TestStalledTargetHoldsBackTheReaders(t *testing.T) {
	const parallel, large = 4, 4 << 20
	for name, c := range map[string]struct{ docs, size, maxBytes int }{
		"by batches": {docs: 500, size: 1000, maxBytes: parallel * (parallel + 3) * 1100},
		// Each reader may hold one batch outside the budget.
		"by bytes": {docs: 24, size: large, maxBytes: transfer.MemoryBudget + parallel*(large+100)},
	} {
		subtest(t, name, func(r *rig) {
			r.put(&r.from, `{"text":"`+strings.Repeat("x", c.size)+`"}`)
			r.from.Put(collection, slices.Repeat(r.from.Docs(collection), c.docs)...)
			r.limits = transfer.Limits{Parallel: parallel, BatchSize: 1}
			var bytesRead, writes atomic.Int64
			r.from.Hook = func(_ context.Context, _ memory.Step, batch *doc.Batch) error {
				bytesRead.Add(int64(len(batch.Data)))
				return nil
			}
			release := make(chan struct{})
			r.to.Hook = on(memory.BeforeWrite, func(context.Context, int) error {
				writes.Add(1)
				<-release
				return nil
			})
			go func() {
				defer close(release)
				synctest.Wait()
				if bytesRead.Load() > int64(c.maxBytes) || writes.Load() != parallel {
					r.Errorf("%d bytes were read and %d writes begun, want up to %d and %d", bytesRead.Load(), writes.Load(), c.maxBytes, parallel)
				}
			}()
			r.finishes(c.docs, 0)
		})
	}
}

func TestDocumentLargerThanTheMemoryBudget(t *testing.T) {
	withRig(t, func(r *rig) {
		r.put(&r.from, `{"text":"`+strings.Repeat("x", transfer.MemoryBudget)+`"}`, `{"text":""}`)
		r.finishes(2, 0)
	})
}

func TestRateLimitCoversAllParts(t *testing.T) {
	for _, rate := range []float64{0.5, 7, 1000} {
		subtest(t, fmt.Sprint(rate), func(r *rig) {
			docs, burst := 3+int(10*rate), max(rate/10, 1)
			r.put(&r.from, numbered(docs)...)
			r.limits = transfer.Limits{Parallel: 3, MaxRate: rate}
			start := time.Now()
			var written atomic.Int64
			r.to.Hook = func(_ context.Context, step memory.Step, batch *doc.Batch) error {
				if step == memory.BeforeWrite && float64(written.Add(int64(batch.Len()))) > burst+rate*time.Since(start).Seconds()+0.01 {
					r.Errorf("%d documents were written in %s", written.Load(), time.Since(start))
				}
				return nil
			}
			if r.finishes(docs, 0); time.Since(start).Seconds() > float64(docs)/rate {
				r.Errorf("%d documents took %s", docs, time.Since(start))
			}
		})
	}
}

func TestBandwidthLimitCoversAllParts(t *testing.T) {
	for _, rate := range []int64{5, 300} { // the first is below the size of a document
		subtest(t, fmt.Sprint(rate), func(r *rig) {
			const docs = 100
			r.put(&r.from, numbered(docs)...)
			r.limits = transfer.Limits{Parallel: 3, MaxBandwidth: rate}
			start := time.Now()
			var written atomic.Int64
			r.to.Hook = func(_ context.Context, step memory.Step, batch *doc.Batch) error {
				if step == memory.BeforeWrite && float64(written.Add(int64(len(batch.Data)))) > 1.01+float64(rate)*(time.Since(start).Seconds()+0.1) {
					r.Errorf("%d bytes were written in %s", written.Load(), time.Since(start))
				}
				return nil
			}
			if r.finishes(docs, 0); time.Since(start).Seconds() > float64(written.Load())/float64(rate) {
				r.Errorf("%d bytes took %s", written.Load(), time.Since(start))
			}
		})
	}
}

// A heldJournal saves no progress until it is let go.
type heldJournal struct {
	transfer.Journal
	release chan struct{}
}

func (j heldJournal) Save(ctx context.Context, checkpoint transfer.Checkpoint, rejects []transfer.Reject) error {
	if checkpoint.Counts().Read > 0 {
		<-j.release
	}
	return j.Journal.Save(ctx, checkpoint, rejects)
}

func TestSlowJournalStopsEachPartAtItsWindow(t *testing.T) {
	withRig(t, func(r *rig) {
		const parts, batch = 2, 3
		docs := numbered(3 * parts * batch * transfer.WindowBatches)
		r.put(&r.from, docs...)
		c, err := transfer.New(transfer.Limits{Parallel: parts, BatchSize: batch}, nil).Add(r.Context(), r.spec(), transfer.Checkpoint{})
		r.must(err)
		journal := heldJournal{&r.Run, make(chan struct{})}
		var running sync.WaitGroup
		running.Go(func() { err = c.Run(r.Context(), journal) })

		time.Sleep(time.Hour)
		if got, want := len(r.stored()), parts*batch*transfer.WindowBatches; got != want {
			r.Errorf("%d documents were written past the checkpoint, want %d", got, want)
		}
		close(journal.release)
		running.Wait()
		r.must(err)
		r.holds(docs...)
	})
}

func TestResumeReadsAtMostOneWindowAgain(t *testing.T) {
	withRig(t, func(r *rig) {
		const parts, docs = 2, 10 * transfer.WindowBatches
		r.put(&r.from, numbered(docs)...)
		r.limits = transfer.Limits{Parallel: parts, BatchSize: 1}
		r.fails(r.crashAfter(docs*3/4), "crashed")
		missing := docs - len(r.stored())
		var read atomic.Int64
		r.from.Hook = on(memory.DuringRead, func(context.Context, int) error { read.Add(1); return nil })
		if r.finishes(docs, 0); int(read.Load()) > missing+parts*transfer.WindowBatches {
			r.Errorf("%d documents were read for the %d that were missing", read.Load(), missing)
		}
	})
}

func TestRejectLimit(t *testing.T) {
	for name, c := range map[string]struct {
		limit     transfer.RejectLimit
		good, bad int
		failure   string
	}{
		"none by default":   {good: 9, bad: 1, failure: "limit of 0"},
		"at the count":      {limit: transfer.RejectLimit{Count: 3}, good: 9, bad: 3},
		"past the count":    {limit: transfer.RejectLimit{Count: 3}, good: 9, bad: 4, failure: "limit of 3"},
		"at the share":      {limit: transfer.RejectLimit{Percent: 0.57}, good: 9943, bad: 57},
		"past the share":    {limit: transfer.RejectLimit{Percent: 10}, good: 8, bad: 1, failure: "1 of 9 documents"},
		"share of no input": {limit: transfer.RejectLimit{Percent: 10}},
	} {
		subtest(t, name, func(r *rig) {
			// The bad ones come first, where they are all of what has been read.
			r.put(&r.from, append(slices.Repeat([]string{garbage}, c.bad), numbered(c.good)...)...)
			r.put(&r.to, `{"_id":"old"}`)
			r.mode, r.allowEmpty, r.limits = connector.Overwrite, true, transfer.Limits{MaxRejects: c.limit}
			if c.failure == "" {
				r.finishes(c.good, c.bad)
				return
			}
			r.fails(r.attempt(), c.failure)
			r.holds(`{"_id":"old"}`)
			r.same("the list of collections", r.to.Names(), []string{collection})
		})
	}
}

func TestRejectsOfEarlierAttemptsCountTowardTheLimit(t *testing.T) {
	withRig(t, func(r *rig) {
		r.put(&r.from, slices.Insert(numbered(1000), 1, garbage)...)
		r.limits = transfer.Limits{Parallel: 1, BatchSize: 2}
		r.fails(r.attempt(), "limit of 0")
		r.fails(r.attempt(), "limit of 0")
		if n := len(r.stored()); n == 1000 {
			r.Error("the copy went on past the limit")
		}
		r.limits.MaxRejects.Count = 1
		r.finishes(1000, 1)
	})
}

func TestManyReadersTakeSmallBatches(t *testing.T) {
	withRig(t, func(r *rig) {
		const parallel, size, docs = 200, 50_000, 1000
		r.put(&r.from, `{"text":"`+strings.Repeat("x", size)+`"}`)
		r.from.Put(collection, slices.Repeat(r.from.Docs(collection), docs)...)
		r.limits.Parallel = parallel
		r.from.Hook = func(_ context.Context, _ memory.Step, batch *doc.Batch) error {
			if len(batch.Data) > transfer.MemoryBudget/parallel+size {
				r.Errorf("a batch has %d bytes", len(batch.Data))
			}
			return nil
		}
		r.finishes(docs, 0)
	})
}

func TestAPartSavesUpNothingWhileItWaitsForItsAllowance(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine := transfer.New(transfer.Limits{MaxRate: 1000}, nil)
		engine.WorkFor(transfer.New(transfer.Limits{}, nil), func(context.Context) (time.Time, error) { return time.Time{}, nil })
		time.Sleep(time.Second)
		engine.Allow(transfer.Allowance{Pace: 0.1})
		start := time.Now()
		if err := engine.Pace(t.Context(), 100, 0); err != nil || time.Since(start) != time.Second {
			t.Errorf("100 documents at 100 a second took %s: %v", time.Since(start), err)
		}
	})
}
