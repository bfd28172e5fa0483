package main

import (
	"context"
	"errors"
	"strings"

	"dochaul/bench/workload"
)

const (
	deltaName   = "/docs"
	changesName = "/changes.parquet"
	beforeName  = "/before.parquet"
)

// A lakeHost is the disk, as a home for Delta tables.
type lakeHost struct{ diskHost }

func (lakeHost) address(side string) string { return "delta:" + side }

var (
	deltaTable   = onDisk(deltaWith(""))
	deltaHistory = deltaWith("--history")
	deltaVectors = deltaWith("--deletion-vectors")

	// mergeMix makes 50,000 changes of 1,000,000 rows.
	mergeMix = workload.Mix{Inserts: 1, Updates: 4}
	// changedRows is what turns a staleDelta into the dataset.
	changedRows = &medium{host: disk, suffix: changesName, fill: (*dataset).writeMergeInputs}
)

func deltaWith(flags string) *medium {
	return &medium{
		host: lakeHost{}, suffix: deltaName, flags: flags, watch: watchDeltaLog,
		check: func(d *dataset, ctx context.Context) error {
			return d.checkPrinted(ctx, "scripts/print_delta.py")
		},
	}
}

// staleDelta is a table that dochaul has made of the dataset's past.
func staleDelta(flags string) *medium {
	m := deltaWith("--mode upsert " + flags)
	m.prepare = func(_ *dataset, ctx context.Context) error {
		return copyUntimed(ctx, append(strings.Fields(flags), source+beforeName, m.location(target))...)
	}
	return m
}

func (d *dataset) writeMergeInputs(ctx context.Context) error {
	p, err := d.pastBy(mergeMix)
	if err != nil {
		return err
	}
	return errors.Join(copyUntimed(ctx, p.beforeFile, source+beforeName), copyUntimed(ctx, p.putsFile, source+changesName))
}
