package transfer

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"math"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"time"

	"dochaul/internal/connector"
)

// ready plans the copy unless it is under way, and prepares the target. It returns what is to be stored before any part moves.
func (c *Copy) ready(ctx context.Context) (setup json.RawMessage, parts []PartState, rejects []Reject, err error) {
	setup, err = c.prepare(ctx)
	if errors.Is(err, connector.ErrGone) && c.share == nil {
		c.startAgain(Checkpoint{})
		if err = c.checkVacant(); err == nil {
			setup, err = c.prepare(ctx)
		}
	}
	if err == nil {
		parts, rejects, err = c.markedParts(ctx)
	}
	return setup, parts, rejects, err
}

// begin readies the copy and reserves each part's first window. For each part it
// returns the ordinal below which a document may have been sent before.
func (c *Copy) begin(ctx context.Context) (doubtful []int64, err error) {
	setup, parts, rejects, err := c.ready(ctx)
	if err != nil {
		return nil, err
	}
	for i := range parts {
		doubtful = append(doubtful, parts[i].Reserved)
		parts[i].Reserved = max(parts[i].Reserved, parts[i].Read+c.window())
	}
	// Nothing sent to a staged target is ever in doubt, so its windows need not be stored.
	if c.staged() && bytes.Equal(setup, c.checkpoint.Setup) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.checkpoint.Parts = parts
		return doubtful, nil
	}
	return doubtful, c.save(ctx, func(cp *Checkpoint) { cp.Setup, cp.Parts = setup, parts }, rejects...)
}

// startAgain has the next begin abort the present load and plan another from a checkpoint.
func (c *Copy) startAgain(from Checkpoint) {
	c.dropHeads()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stale, c.checkpoint = c.checkpoint, from
}

func (c *Copy) prepare(ctx context.Context) (setup json.RawMessage, err error) {
	if c.checkpoint.Phase == Pending {
		if err := c.engine.Retry(ctx, 0, c.plan); err != nil {
			return nil, err
		}
	}
	err = c.engine.Retry(ctx, 0, func(ctx context.Context) (err error) {
		setup, err = c.Target.Prepare(ctx, c.load())
		return err
	})
	return setup, err
}

// plan stores the plan of a new load, before the target is touched.
func (c *Copy) plan(ctx context.Context) error {
	if err := c.stale.ClearAway(ctx, c.Target); err != nil {
		return err
	}
	version, err := c.Source.Version(ctx)
	if err != nil {
		return err
	}
	var parts []connector.Part
	for _, inherited := range c.checkpoint.Parts {
		parts = append(parts, inherited.Part)
	}
	if !c.Blank && (parts == nil || version != c.checkpoint.SourceVersion) {
		if parts, err = c.PlannedParts(ctx); err != nil {
			return err
		}
	}
	target := c.Target.Info()
	table := c.checkpoint.Table
	if table == nil && target.Style != nil {
		if table, err = c.guessTable(ctx, parts); err != nil {
			return err
		}
	}
	shared := c.Spreads() && c.staged()
	return c.save(ctx, func(cp *Checkpoint) {
		cp.Phase, cp.Shared = Moving, shared
		cp.Load = strings.ToLower(rand.Text()[:12])
		cp.Hidden, cp.View = target.Hidden, c.View
		_, cp.Marked = c.Target.(connector.TransactionalTarget)
		cp.Table = table
		cp.Replace = c.Mode == connector.Overwrite || c.Mode == connector.OverwritePartitions ||
			c.Mode == connector.Create && cp.Inherited && cp.Hidden
		cp.SourceVersion = version
		cp.Notes = slices.Concat(c.Source.Info().Notes, target.Notes)
		if cp.Setup == nil {
			cp.Setup = target.Setup
			cp.IDs = connector.IDs{Time: uint32(time.Now().Unix()), Nonce: mathrand.Uint64()}
		}
		cp.Parts = nil
		for _, part := range parts {
			state := PartState{Part: part}
			if cp.Inherited && !cp.Hidden && !cp.Marked {
				state.Reserved = math.MaxInt64
			}
			cp.Parts = append(cp.Parts, state)
		}
	})
}

// PlannedParts splits the source as a new load would. It changes nothing.
func (c *Copy) PlannedParts(ctx context.Context) ([]connector.Part, error) {
	plan := c.Source.Plan
	if subdivider, ok := c.Source.(connector.Subdivider); ok && c.needsParts() {
		plan = subdivider.Subdivide
	}
	if !c.Spreads() {
		return c.split(ctx, plan, c.engine.partLimit(c.Source.Info()), false)
	}
	if scatterer, ok := c.Source.(connector.Scatterer); ok {
		plan = scatterer.Scatter
	}
	return c.split(ctx, plan, c.Crew.Parts(c.Source.Info()), true)
}

// parts splits the source for this process to look at.
func (c *Copy) parts(ctx context.Context) ([]connector.Part, error) {
	return c.split(ctx, c.Source.Plan, c.engine.partLimit(c.Source.Info()), false)
}

// split plans up to limit parts. If they are spread, a staged target keeps them in order.
func (c *Copy) split(ctx context.Context, plan func(context.Context, int) ([]connector.Part, error), limit int, spread bool) ([]connector.Part, error) {
	if c.View {
		return nil, nil
	}
	// Where a later document replaces an earlier one, order decides the result.
	source := c.Source.Info()
	mixes := c.Target.Info().Ordered && (!spread || !c.staged() || !source.Consecutive)
	if source.Ordered && (mixes || !c.Mode.Adds()) {
		limit = 1
	}
	return plan(ctx, limit)
}

// needsParts reports whether the target is slow with few parts, having one transaction at a time for each, and the
// same with many. Order counts in a table that exists, which may number its rows or have them refer to
// one another, and wherever rejects are allowed, since it decides which of two rows with one key stays.
func (c *Copy) needsParts() bool {
	_, transactional := c.Target.(connector.TransactionalTarget)
	target := c.Target.Info()
	return transactional && target.Style != nil && target.Published == nil && !target.Solitary && c.engine.limits.MaxRejects == RejectLimit{}
}

// window is how many documents a part may send past its last checkpoint.
func (c *Copy) window() int64 {
	return WindowBatches * int64(c.engine.BatchLimit(c.Target.Info().Batch).Docs)
}
