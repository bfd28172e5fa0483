package main

import (
	"context"
	"errors"
	"time"

	"dochaul/bench/digest"
	"dochaul/bench/workload"
	"dochaul/internal/testenv/cosmostest"
)

var (
	// stubContainer stores nothing, so that the clients' own work shows.
	stubContainer = &medium{
		host: cosmosStub, suffix: ".docs", flags: "--mode upsert",
		check: func(d *dataset, _ context.Context) error {
			return d.exact.ExpectCount(cosmosStub.written().Stats().Operations)
		},
	}
	wideContainer    = container(cosmosWide)
	limitedContainer = throttledContainer()
)

func container(h *cosmosHost) *medium {
	return &medium{host: h, suffix: ".docs", check: func(d *dataset, _ context.Context) error {
		var got digest.Sum
		for _, item := range h.written().Items() {
			// Each has gained an id, which is its first member and has 24 hex digits.
			got.AddValues(workload.Sole, digest.Root.JSON("{"+item[len(`{"id":"",`)+24:]))
		}
		return d.values().Expect(got)
	}}
}

// throttledContainer has a budget, and ranges that split halfway through a load.
// Its floor is the time that the budget takes to pay for the items, less the
// second's worth that it has saved up at the start.
func throttledContainer() *medium {
	m := container(cosmosLimited)
	m.prepare = func(d *dataset, _ context.Context) error {
		cosmosLimited.written().SplitAfter(cosmostest.After{Items: d.exact.Count() / 2})
		return nil
	}
	checkItems := m.check
	m.check = func(d *dataset, ctx context.Context) error {
		c := cosmosLimited.written()
		if c.Stats().Throttles == 0 || len(c.Ranges()) == cosmosLimited.options.Ranges {
			return errors.New("the load met no throttling, or no split")
		}
		return checkItems(d, ctx)
	}
	m.leastTime = func(d *dataset) time.Duration {
		const writeCharge = 5 // for an item of up to 1 KB
		return time.Duration(d.exact.Count()*writeCharge-cosmosBudget) * time.Second / cosmosBudget
	}
	return m
}
