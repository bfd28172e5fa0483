package fault

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Each calls do for the items, guarded and up to limit at a time. The first failure ends the context that they get, and no more are begun.
func Each[T any](ctx context.Context, limit int, items []T, do func(ctx context.Context, i int, item T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(Guard(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, i, item)
		}))
	}
	return group.Wait()
}
