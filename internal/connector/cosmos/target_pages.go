package cosmos

import (
	"context"

	"dochaul/internal/connector/cosmos/rest"
	"dochaul/internal/fault"
)

// someItems returns a few of a container's items, unless it has none.
func someItems(ctx context.Context, c *rest.Container) (items [][]byte, err error) {
	const few = 20
	err = eachRange(ctx, c, 1, func(ctx context.Context, r rest.Range) error {
		if items != nil {
			return nil
		}
		return eachPage(ctx, c, rest.PageRequest{Range: r, Size: few, Latest: true}, func(page [][]byte) (bool, error) {
			items = page
			return false, nil
		})
	})
	return items, err
}

// eachRange visits every range, some at once. After a split or a merge it starts again.
func eachRange(ctx context.Context, c *rest.Container, atOnce int, visit func(context.Context, rest.Range) error) error {
	var backoff rest.Backoff
	routing, err := c.Routing(ctx)
	for err == nil {
		err = fault.Each(ctx, atOnce, routing.Ranges, func(ctx context.Context, _ int, r rest.Range) error { return visit(ctx, r) })
		if !rest.Is(err, rest.Rerouted) {
			break
		}
		stale := routing
		if err = backoff.Wait(ctx, err, 0); err == nil {
			routing, err = c.Reroute(ctx, stale)
		}
		if err == nil && len(routing.Ranges) != len(stale.Ranges) {
			backoff = rest.Backoff{}
		}
	}
	return err
}

// eachPage hands over the pages that have items, as long as more are wanted.
func eachPage(ctx context.Context, c *rest.Container, ask rest.PageRequest, take func(items [][]byte) (more bool, _ error)) error {
	for page := new(rest.Page); ; ask.Continuation = page.Continuation {
		if err := c.ReadPage(ctx, ask, page); err != nil {
			return err
		}
		if len(page.Items) > 0 {
			if more, err := take(page.Items); !more || err != nil {
				return err
			}
		}
		if page.Continuation == "" {
			return nil
		}
	}
}
