package rest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"dochaul/internal/fault"
)

// patience is how long one step may make no progress. Tests shorten it.
var patience = 2 * time.Minute

// A Backoff spaces the tries of one step. Its zero value is ready.
type Backoff struct {
	since  time.Time
	pauses fault.Backoff
}

// Wait pauses after a try that failed for cause: as long as the service asked,
// or else longer each time. It fails once two minutes have passed that way.
func (b *Backoff) Wait(ctx context.Context, cause error, asked time.Duration) error {
	if b.since.IsZero() {
		b.since, b.pauses = time.Now(), fault.Backoff{First: 20 * time.Millisecond, Longest: 4 * time.Second}
	} else if time.Since(b.since) > patience {
		// The cause is not wrapped, since it may invite another try.
		return fmt.Errorf("gave up after %.0f minutes without progress: %s", patience.Minutes(), cause.Error())
	}
	if asked == 0 {
		return b.pauses.Wait(ctx, 0)
	}
	return fault.Sleep(ctx, min(asked+rand.N(asked/2+1), patience))
}

// A lock is a mutex that one can stop waiting for.
type lock chan struct{}

func newLock() lock { return make(lock, 1) }

func (l lock) lock(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l lock) unlock() { <-l }
