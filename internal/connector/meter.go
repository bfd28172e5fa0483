package connector

import (
	"context"
	"sync"
	"time"

	"dochaul/internal/fault"
)

// Metering says how to ask a store that charges for each request.
type Metering struct {
	Meter *Meter
	// Priority is "low", "high", or empty for the store's default.
	Priority string
}

// Spending is what a store has charged, and how often it has asked for a wait.
type Spending struct {
	RequestUnits float64 `json:"requestUnits,omitempty"`
	Throttles    int64   `json:"throttles,omitempty"`
}

// A Meter adds up the request units of a run, and keeps their rate under a cap.
// It is safe for concurrent use. A nil Meter counts nothing and has no cap.
type Meter struct {
	mu        sync.Mutex
	perSecond float64
	spent     Spending
	// paid is when the cap will have covered all that was reserved or charged.
	paid time.Time
	// hold is nil but on a worker.
	hold Hold
}

// A Hold waits until this process is known to have its work still, or fails.
// It returns a time, some seconds after which another process may be given the work.
type Hold func(context.Context) (until time.Time, err error)

// NewMeter returns a meter with a cap, or with none if perSecond is 0.
func NewMeter(perSecond float64) *Meter { return &Meter{perSecond: perSecond} }

// Cap is the most request units to spend in a second, or 0.
func (m *Meter) Cap() float64 {
	if m == nil {
		return 0
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.perSecond
}

// SetCap changes the cap. A meter that has one keeps one.
func (m *Meter) SetCap(perSecond float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.perSecond = perSecond
}

// HoldBy gives Hold what to call, before the meter is used.
func (m *Meter) HoldBy(hold Hold) { m.hold = hold }

// OnWorker reports whether the work may pass to another process while a request of this one is still on its way.
func (m *Meter) OnWorker() bool { return m != nil && m.hold != nil }

// Hold comes last before each request to a store that has no transactions. The time is zero but on a worker.
func (m *Meter) Hold(ctx context.Context) (until time.Time, err error) {
	if !m.OnWorker() {
		return time.Time{}, nil
	}
	return m.hold(ctx)
}

// Reserve waits until a request that is expected to cost estimate may be sent.
// If it succeeds, Settle must follow.
func (m *Meter) Reserve(ctx context.Context, estimate float64) error {
	if m.Cap() == 0 {
		return nil
	}
	// Making up for a short delay keeps the rate at the cap rather than under it.
	const slack = 50 * time.Millisecond
	m.mu.Lock()
	if earliest := time.Now().Add(-slack); m.paid.Before(earliest) {
		m.paid = earliest
	}
	wait := time.Until(m.paid)
	m.owe(estimate)
	m.mu.Unlock()

	err := fault.Sleep(ctx, wait)
	if err != nil {
		m.Settle(estimate, 0)
	}
	return err
}

// Settle puts what a request was charged in the place of its estimate.
func (m *Meter) Settle(estimate, charged float64) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.spent.RequestUnits += charged
	if m.perSecond > 0 {
		m.owe(charged - estimate)
	}
}

func (m *Meter) owe(units float64) {
	m.paid = m.paid.Add(time.Duration(units / m.perSecond * float64(time.Second)))
}

// Throttled counts one answer in which the store asked for a wait.
func (m *Meter) Throttled() {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.spent.Throttles++
}

// Spent returns the totals so far.
func (m *Meter) Spent() Spending {
	if m == nil {
		return Spending{}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.spent
}
