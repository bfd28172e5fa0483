package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"dochaul/internal/fault"
)

const (
	// A merge takes from minFanIn to maxFanIn runs, which together are growth times the
	// size of the largest. That bounds how often a record is written again.
	minFanIn, maxFanIn = 8, 256
	growth             = 4
	// leastWeight is what a smaller run counts as, since every file has its cost.
	leastWeight = 16 << 10
	// smallMerge is the size up to which Close waits for merges, for at most closingTime.
	smallMerge  = 64 << 20
	closingTime = 3 * time.Second
	// largestMerge keeps a file within what any store takes.
	largestMerge = 32 << 30
	// patience is how often in a row a merge may fail before Flush says so.
	patience = 5

	smallLane, largeLane = "small-merge", "large-merge"
)

// A lane does merges of some sizes, one at a time. There are two, so that small runs do not pile up behind a long merge.
type lane struct {
	name        string
	above, upto int64
	ctx         context.Context //nolint:containedctx // merges outlive calls
	cancel      context.CancelFunc

	busy bool
	// runs are being merged. They stay after a failure, since their merged run may exist
	// all the same, and no other may overlap it.
	runs     []*run
	failures int
	err      error
}

func (n *lane) init(ctx context.Context, name string, above, upto int64) {
	n.name, n.above, n.upto = name, above, upto
	n.ctx, n.cancel = context.WithCancel(ctx)
}

// complaint returns, once, an error that trying again is not likely to cure.
func (n *lane) complaint() error {
	err := n.err
	if n.failures < patience && !errors.Is(err, ErrUnusable) {
		return nil
	}
	n.failures, n.err = 0, nil
	return err
}

// choose returns the longest stretch of runs that is worth merging, if any.
func (n *lane) choose(runs []*run, settled int64) (best []*run) {
	for start := range runs {
		var total, largest int64
		for i, r := range runs[start:min(start+maxFanIn, len(runs))] {
			weight := max(r.size, leastWeight)
			if total, largest = total+weight, max(largest, weight); r.merging || r.last > settled || total > n.upto {
				break
			}
			if count := i + 1; count >= minFanIn && count > len(best) && total >= growth*largest && total > n.above {
				best = runs[start : start+count]
			}
		}
	}
	return slices.Clone(best)
}

// Settle promises that no Open will drop the runs up to n, so that they may be merged.
func (l *Ledger) Settle(n int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settled = max(l.settled, n)
	l.startMerges()
}

// startMerges is called with the lock held.
func (l *Ledger) startMerges() {
	if !l.closed {
		l.startMerge(&l.small)
		l.startMerge(&l.large)
	}
}

func (l *Ledger) startMerge(n *lane) {
	if n.busy || n.ctx.Err() != nil {
		return
	}
	if len(n.runs) == 0 {
		n.runs = n.choose(l.runs, l.settled)
	}
	for _, r := range n.runs {
		r.merging = true
	}
	if runs := n.runs; len(runs) > 0 {
		n.busy = true
		l.background.Go(func() {
			var merged *run
			err := fault.Guard(func() (err error) {
				merged, err = l.folder.merge(n.ctx, n.name, runs)
				return err
			})()
			_ = l.folder.discard(l.life, l.endMerge(n, merged, err)) // or else Open does
		})
	}
}

// endMerge returns the runs to remove. A merge that failed is tried again at the next Flush or Settle.
func (l *Ledger) endMerge(n *lane, merged *run, err error) []*run {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n.busy, n.err = false, err; err != nil {
		n.failures++
		return nil
	}
	old, start := n.runs, slices.Index(l.runs, n.runs[0])
	l.runs, n.runs, n.failures = slices.Replace(l.runs, start, start+len(old), merged), nil, 0
	for _, r := range old {
		r.replaced = true
	}
	l.startMerge(&l.small)
	l.startMerge(&l.large)
	return spareOf(old)
}

func (l *Ledger) finishMerges() {
	l.large.cancel()
	defer time.AfterFunc(closingTime, l.end).Stop()
	l.background.Wait()
	l.end()
}
