package transfer

import (
	"context"
	"fmt"
	"time"

	"dochaul/internal/fault"
)

const (
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 5 * time.Second
	// leastStall is the shortest wait for a target that deferred a whole batch.
	leastStall = 5 * time.Millisecond
	// patience is how long one step may keep failing. It outlasts an election or a restart.
	patience = 2 * time.Minute
)

// Retry calls try until it succeeds, fails for good or has used up the
// engine's patience. A call that takes longer than a timeout above zero has
// failed transiently.
func (e *Engine) Retry(ctx context.Context, timeout time.Duration, try func(context.Context) error) error {
	var deadline time.Time
	backoff := fault.Backoff{First: firstBackoff, Longest: maxBackoff}
	for {
		if _, err := e.meter.Hold(ctx); err != nil {
			return fault.Transient(err, 0) // an earlier try may have taken effect
		}
		err := within(ctx, timeout, try)
		wait, transient := fault.IsTransient(err)
		switch {
		case !transient:
			return err
		case ctx.Err() != nil:
			return fault.Interrupted(ctx, err)
		case deadline.IsZero():
			deadline = time.Now().Add(patience)
		case time.Now().After(deadline):
			return fmt.Errorf("gave up after %.0f minutes of retries: %w", patience.Minutes(), err)
		}
		if e.onRetry != nil {
			e.onRetry(err)
		}
		if backoff.Wait(ctx, wait) != nil {
			return fault.Interrupted(ctx, err)
		}
	}
}

func within(ctx context.Context, timeout time.Duration, try func(context.Context) error) error {
	if timeout == 0 {
		return try(ctx)
	}
	// A cancellation, unlike a deadline, makes drivers close the connection
	// rather than keep it and wait for the late reply.
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(timeout, cancel).Stop()
	err := try(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return fault.Transient(fmt.Errorf("a batch got no answer in %s (see --batch-timeout)", timeout), 0)
	}
	return err
}
