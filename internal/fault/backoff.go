package fault

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"
)

// A Backoff spaces the tries of one step. Its pauses double from First to Longest, less up to a half by chance.
type Backoff struct {
	First, Longest time.Duration
	pause          time.Duration
}

// Wait takes the next pause, or a longer one that was asked for, unless ctx ends first.
func (b *Backoff) Wait(ctx context.Context, asked time.Duration) error {
	b.pause = min(max(b.First, 2*b.pause), b.Longest)
	return Sleep(ctx, max(asked, b.pause/2+rand.N(b.pause/2)))
}

// Interrupted is the error of a retry that ctx cut short. It is still transient, since the last try may have taken effect.
func Interrupted(ctx context.Context, last error) error {
	return fmt.Errorf("%w after: %w", ctx.Err(), last)
}
