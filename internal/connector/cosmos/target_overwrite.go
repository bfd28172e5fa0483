package cosmos

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"dochaul/internal/connector/cosmos/rest"
	"dochaul/internal/doc/extjson"
)

// A container cannot be renamed, so an overwrite works in place: new items take
// the place of old ones, and the old ones that are left go once the load is whole.
type overwrite struct {
	// Load is the ID of the load that this is for.
	Load string `json:"load,omitempty"`
	// Start lies after the _ts of each old item, and not after that of any new
	// one. It is 0 if there were no old items.
	Start int64 `json:"start,omitempty"`
}

// beginOverwrite takes the next second of the service's clock for the start. It
// waits for one more, since the clocks of the replicas may differ a little.
func beginOverwrite(ctx context.Context, c *rest.Container, load string) (overwrite, error) {
	const margin, tick = 1, 100 * time.Millisecond
	o := overwrite{Load: load}
	if items, err := someItems(ctx, c); err != nil || len(items) == 0 {
		return o, err
	}
	var backoff rest.Backoff
	for last := int64(0); ; {
		now, err := c.Clock(ctx)
		switch {
		case err != nil:
			return o, err
		case o.Start == 0:
			o.Start = now + 1
		case now >= o.Start+margin:
			return o, nil
		case now == last:
			if err := backoff.Wait(ctx, fmt.Errorf("the clock of %s stands still", c), tick); err != nil {
				return o, err
			}
		}
		last = now
	}
}

// oldETag returns the _etag of a stored item if that is from before the start.
func (o overwrite) oldETag(stored []byte) string {
	text, _ := extjson.Member(stored, "_ts")
	if stamp, err := strconv.ParseInt(string(text), 10, 64); err != nil || stamp >= o.Start {
		return ""
	}
	return etagOf(stored)
}

// sweep deletes the old items. It looks again until it finds none, so that no way of paging can hide one.
func (o overwrite) sweep(ctx context.Context, s *sender) error {
	const rangesAtOnce, pageSize = 8, 1000
	query := rest.Query{
		Text:       "SELECT * FROM c WHERE c._ts < @start",
		Parameters: map[string]json.RawMessage{"@start": strconv.AppendInt(nil, o.Start, 10)},
	}.Body()
	var deleted atomic.Bool
	for again := true; again; again = deleted.Swap(false) {
		err := eachRange(ctx, s.container, rangesAtOnce, func(ctx context.Context, r rest.Range) error {
			ask := rest.PageRequest{Range: r, Query: query, Size: pageSize, Latest: true}
			return eachPage(ctx, s.container, ask, func(items [][]byte) (bool, error) { return true, o.deleteOld(ctx, s, items, &deleted) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (o overwrite) deleteOld(ctx context.Context, s *sender, items [][]byte, deleted *atomic.Bool) error {
	var ops []*operation
	for _, stored := range items {
		var key rest.Key
		id, _ := extjson.Member(stored, "id")
		if err := s.container.Key.Extract(&key, stored); err != nil {
			return fmt.Errorf("the item %s: %w", id, err)
		}
		if etag := o.oldETag(stored); etag != "" {
			ops = append(ops, &operation{Operation: rest.Operation{Verb: rest.Delete, Key: key.Text, ID: id, IfMatch: etag}, epk: key.EPK})
		}
	}
	if err := s.settle(ctx, ops, nil); err != nil {
		return err
	}
	for _, op := range ops {
		if op.result.Verdict() == rest.Done {
			deleted.Store(true)
		} else if !op.overtaken() {
			return fmt.Errorf("the item %s: %w", op.ID, op.result.Err())
		}
	}
	return nil
}
