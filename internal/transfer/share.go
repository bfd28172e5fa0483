package transfer

import (
	"time"

	"golang.org/x/time/rate"

	"dochaul/internal/connector"
)

// Share has an engine that has not begun take its memory from the budget of another.
func (e *Engine) Share(other *Engine) { e.memory = other.memory }

// WorkFor puts an engine that has not begun within the limits of a worker's. It calls hold before each request.
func (e *Engine) WorkFor(worker *Engine, hold connector.Hold) {
	e.memory, e.converters, e.worker = worker.memory, worker.converters, worker
	e.meter.HoldBy(hold)
	if e.limits.Parallel >= worker.limits.Parallel {
		e.writers = worker.writers
	}
}

// An Allowance is what the other processes of a run leave of its limits.
type Allowance struct {
	// Pace is the fraction of each limit on rates, above 0.
	Pace float64
	// Rejected counts their rejects.
	Rejected int64
}

// Allow may be called at any time.
func (e *Engine) Allow(a Allowance) {
	e.rejectedElsewhere.Store(a.Rejected)
	e.meter.SetCap(e.limits.MaxRU * a.Pace)
	first := !e.allowed.Swap(true)
	for limiter, whole := range map[*rate.Limiter]float64{e.rate: e.limits.MaxRate, e.bandwidth: float64(e.limits.MaxBandwidth)} {
		if whole > 0 {
			limiter.SetLimit(rate.Limit(whole * a.Pace))
		}
		if first { // or each part would begin with a batch that no limit has counted
			limiter.AllowN(time.Now(), int(limiter.Tokens()))
		}
	}
}

// Divided reports whether the processes of a run need an Allowance to keep to the limits.
func (l Limits) Divided() bool { return l.Paced() || l.MaxRejects.Count > 0 }

// Paced reports whether any rate is capped.
func (l Limits) Paced() bool { return l.MaxRate > 0 || l.MaxBandwidth > 0 || l.MaxRU > 0 }
