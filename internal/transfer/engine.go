// Package transfer is the engine: it plans a copy, moves its parts in parallel
// and commits. Limits, rejects, counts, checkpoints and the retries of batches are
// here. A client retries only the requests that the engine cannot repeat.
// docs/architecture.md explains how it resumes.
package transfer

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"dochaul/internal/connector"
	"dochaul/internal/doc"
)

const (
	// memoryBudget bounds the source bytes that are read and not yet confirmed.
	// Their converted and sealed forms take about twice as much again.
	memoryBudget = 24 << 20
	// WindowBatches is how many batches a part may send past its last checkpoint.
	WindowBatches = 128
	// defaultWriteTimeout is how long a write may go unanswered before it is sent again.
	defaultWriteTimeout = 2 * time.Minute
)

// Limits cap the work of a run. A zero value leaves the choice to the engine,
// except that the zero MaxRejects allows none.
type Limits struct {
	// Parallel caps the parts being read, and the batches being written, at one time.
	Parallel int
	// BatchSize caps the documents in a batch.
	BatchSize int
	// BatchTimeout is how long reading or writing one batch may take before it is tried again.
	BatchTimeout time.Duration
	// MaxRate caps the documents read each second.
	MaxRate float64
	// MaxBandwidth caps the bytes of documents read each second.
	MaxBandwidth int64
	// MaxRU caps the request units spent each second.
	MaxRU      float64
	MaxRejects RejectLimit
}

// An Engine runs the copies of one run within shared limits.
type Engine struct {
	limits Limits
	// onRetry hears of each transient error.
	onRetry func(error)

	memory                       *semaphore.Weighted
	readers, converters, writers *semaphore.Weighted
	rate, bandwidth              *rate.Limiter
	meter                        *connector.Meter
	// lastTaken is when a keyed target last took a document. Until that is long
	// ago, a batch that is deferred whole is only waiting for its turn.
	lastTaken atomic.Pointer[time.Time]

	// These are for an engine that does some of a run on a worker.
	worker            *Engine
	rejectedElsewhere atomic.Int64
	allowed           atomic.Bool

	mu      sync.Mutex
	tracked []func() (p Progress, extentKnown bool)
}

// New returns an engine. It tells onRetry, unless that is nil, of each error that it is about to retry.
func New(limits Limits, onRetry func(error)) *Engine {
	cores := runtime.GOMAXPROCS(0)
	limits.Parallel = cmp.Or(limits.Parallel, min(max(cores, 4), 16))
	e := &Engine{
		limits:     limits,
		onRetry:    onRetry,
		memory:     semaphore.NewWeighted(memoryBudget),
		readers:    semaphore.NewWeighted(int64(limits.Parallel)),
		converters: semaphore.NewWeighted(int64(min(limits.Parallel, cores))),
		writers:    semaphore.NewWeighted(int64(limits.Parallel)),
		rate:       newLimiter(limits.MaxRate, 1<<20),
		bandwidth:  newLimiter(float64(limits.MaxBandwidth), 1<<30),
		meter:      connector.NewMeter(limits.MaxRU),
	}
	e.lastTaken.Store(new(time.Time))
	return e
}

// Parallel is the number of things that the engine does at once.
func (e *Engine) Parallel() int { return e.limits.Parallel }

// BatchTimeout is how long one request may go unanswered before it is sent again.
func (e *Engine) BatchTimeout() time.Duration {
	return cmp.Or(e.limits.BatchTimeout, defaultWriteTimeout)
}

// Meter is the one that the run's sources and targets charge.
func (e *Engine) Meter() *connector.Meter { return e.meter }

// BatchLimit narrows the batch that a target likes to the user's caps.
func (e *Engine) BatchLimit(liked doc.Limit) doc.Limit {
	for _, limit := range []int{e.limits.BatchSize, e.rate.Burst()} {
		if limit > 0 {
			liked.Docs = min(liked.Docs, limit)
		}
	}
	if burst := e.bandwidth.Burst(); burst > 0 {
		liked.Bytes = min(liked.Bytes, burst)
	}
	if e.worker != nil {
		return e.worker.BatchLimit(liked)
	}
	return liked
}

// Pace waits until the rate limits let a batch of so many documents and bytes through.
func (e *Engine) Pace(ctx context.Context, docs, bytes int) error {
	if err := pace(ctx, e.rate, docs); err != nil {
		return err
	}
	if err := pace(ctx, e.bandwidth, bytes); err != nil || e.worker == nil {
		return err
	}
	return e.worker.Pace(ctx, docs, bytes)
}

// pace takes more than one burst, as a batch does that ends in twins or in a large document.
func pace(ctx context.Context, limiter *rate.Limiter, amount int) error {
	burst := cmp.Or(limiter.Burst(), amount)
	for ; amount > 0; amount -= burst {
		if err := limiter.WaitN(ctx, min(amount, burst)); err != nil {
			return err
		}
	}
	return nil
}

// newLimiter lets a tenth of a second's worth through at once, since batches of that size keep the pace even. A limit of 0 is none.
func newLimiter(perSecond, mostAtOnce float64) *rate.Limiter {
	if perSecond == 0 {
		return rate.NewLimiter(rate.Inf, 0)
	}
	return rate.NewLimiter(rate.Limit(perSecond), int(min(max(perSecond/10, 1), mostAtOnce)))
}

// Progress is how far a run has come, over all its attempts.
type Progress struct {
	Counts
	// Covered out of Extent is the share done. Extent is 0 if it is unknown.
	Covered, Extent int64
	// Spending is that of this attempt alone.
	connector.Spending
	// Current is the moment up to which a sync has applied its sources' changes. It is zero until that is known.
	Current time.Time
}

// Join adds work that is done beside p's.
func (p *Progress) Join(other Progress) {
	p.Add(other.Counts)
	p.Covered += other.Covered
	p.RequestUnits += other.RequestUnits
	p.Throttles += other.Throttles
}

// Track has Progress include some work.
func (e *Engine) Track(progress func() (p Progress, extentKnown bool)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.tracked = append(e.tracked, progress)
}

// Progress adds up all work. It may be called at any time.
func (e *Engine) Progress() Progress {
	e.mu.Lock()
	defer e.mu.Unlock()
	total := Progress{Spending: e.meter.Spent()}
	known := true
	for _, progress := range e.tracked {
		p, extentKnown := progress()
		if total.Current.IsZero() || !p.Current.IsZero() && p.Current.Before(total.Current) {
			total.Current = p.Current
		}
		total.Join(p)
		total.Extent += p.Extent
		known = known && extentKnown
	}
	if !known {
		total.Extent = 0
	}
	return total
}
