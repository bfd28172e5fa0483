package follow

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
	"dochaul/internal/transfer"
)

// A database takes small windows well. A table of files pays for each commit.
const (
	quickEvery  = 50 * time.Millisecond
	quickBytes  = 8 << 20
	costlyEvery = 5 * time.Second
	costlyBytes = 64 << 20
)

func (s *Sync) costly() bool {
	_, staged := s.Target.(connector.StagedTarget)
	return staged
}

func (s *Sync) windowTime() time.Duration {
	if s.costly() {
		return cmp.Or(s.CommitEvery, costlyEvery)
	}
	return cmp.Or(s.CommitEvery, quickEvery)
}

func (s *Sync) windowBytes() int64 {
	if s.costly() {
		return min(cmp.Or(s.CommitBytes, costlyBytes), costlyBytes)
	}
	return min(cmp.Or(s.CommitBytes, quickBytes), costlyBytes)
}

// A budget bounds the bytes of the pages that a group has read and not yet committed.
type budget struct {
	once  sync.Once
	size  int64
	bytes *semaphore.Weighted
	// waiting counts the readers that it holds up.
	waiting atomic.Int32
}

// allow makes room for a window and for the reading that goes on beside its
// commit. The syncs of a group have one sort of target, so the first decides.
func (b *budget) allow(window int64) {
	b.once.Do(func() {
		b.size = window + max(window*3/4, 2*quickBytes)
		b.bytes = semaphore.NewWeighted(b.size)
	})
}

func (b *budget) take(ctx context.Context, p *page) error {
	p.weight = min(p.size(), b.size)
	if p.weight == 0 || b.bytes.TryAcquire(p.weight) {
		return nil
	}
	b.waiting.Add(1)
	defer b.waiting.Add(-1)
	return b.bytes.Acquire(ctx, p.weight)
}

func (b *budget) recycle(used ...*page) {
	for _, p := range used {
		b.bytes.Release(p.weight)
		p.recycle()
	}
}

// A producer passes pages to emit in the order of their changes. It has moved Sync.head past each.
type producer = func(ctx context.Context, emit func(*page) error) error

// pump commits all that produce gives, even if that fails in the end. It reads on while a window is being committed.
func (s *Sync) pump(ctx context.Context, produce producer) error {
	const mostPages = 1 << 12
	reading, stop := context.WithCancel(ctx)
	queue := make(chan *page, mostPages)
	var readErr error
	take := func(p *page) error {
		s.sequence += int64(len(p.Changes))
		p.after, p.sequence, p.read = s.head, s.sequence, time.Now()
		s.convert(p)
		if err := s.budget.take(reading, p); err != nil {
			return err
		}
		queue <- p
		return nil
	}
	go func() {
		defer close(queue)
		readErr = fault.Guard(func() error { return produce(reading, take) })()
	}()
	var err error
	for open := true; (open || s.deferred != nil) && err == nil; {
		var window []*page
		if window, open = s.gather(queue); window != nil {
			err = unlessStopped(ctx, func(ctx context.Context) error { return s.commit(ctx, window) })
			s.budget.recycle(window...)
		} else if s.deferred != nil {
			err = unlessStopped(ctx, s.commitDeferred)
		}
	}
	stop()
	for p := range queue {
		s.budget.recycle(p)
	}
	return cmp.Or(err, readErr)
}

// gather takes pages until they make a window, and reports whether more may come. It returns none when deferred windows are due.
func (s *Sync) gather(queue <-chan *page) (window []*page, open bool) {
	var overdue <-chan time.Time
	if s.deferred != nil {
		overdue = time.After(time.Until(s.deferred.due))
	}
	var first *page
	select {
	case <-overdue:
		return nil, true
	case first, open = <-queue:
	}
	if !open {
		return nil, false
	}
	window = append(window, first)
	due, glance := first.read.Add(s.windowTime()), time.NewTimer(0)
	defer glance.Stop()
	for size := first.size(); size > 0 && size < s.windowBytes(); {
		wait := time.Until(due)
		if len(queue) == 0 && (wait <= 0 || s.budget.waiting.Load() > 0) {
			break
		}
		glance.Reset(min(max(wait, time.Millisecond), quickEvery))
		select {
		case <-glance.C:
		case p, open := <-queue:
			if !open {
				return window, false
			}
			if last := window[len(window)-1]; len(last.Changes)+len(p.Changes) == 0 { // keep one empty page, however long the wait
				p.through, p.swept = later(p.through, last.through), later(p.swept, last.swept)
				window = window[:len(window)-1]
			}
			window, size = append(window, p), size+p.size()
		}
	}
	return window, true
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// unlessStopped begins no commit once ctx has ended, and gives one that has begun some time to finish.
func unlessStopped(ctx context.Context, commit func(context.Context) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	writing, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() {
		if leaseLost(ctx) {
			abandon()
		}
		time.AfterFunc(transfer.GracePeriod, abandon)
	})()
	return commit(writing)
}
