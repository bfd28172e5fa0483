package cosmos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"dochaul/internal/connector"
	"dochaul/internal/connector/cosmos/rest"
	"dochaul/internal/fault"
)

const (
	// concurrentPolls is the most requests that a feed has under way, and the most pages that a reader holds.
	concurrentPolls = 16
	// replicaLag is allowed for a write to reach all replicas of its region. It is
	// acknowledged when most have it, and a client cannot choose which one it reads.
	replicaLag = 250 * time.Millisecond
)

// A feed is one of a container's two change feeds.
type feed struct {
	source      *source
	allVersions bool
	// identified says that changes need IDs.
	identified bool
	key        itemKey
	query      itemQuery
	info       connector.FeedInfo
}

var _ connector.Followable = (*source)(nil)

func (s *source) Feed(ctx context.Context, options connector.FeedOptions) (connector.Feed, error) {
	switch {
	case options.Watermark != "":
		return nil, fault.Refuse("a container has a change feed, which misses less and costs less than polling a field; leave out --watermark")
	case s.limit > 0:
		return nil, fault.Refuse("--limit cannot be kept to while items change; leave it out, or choose items with --query")
	}
	f := &feed{source: s, identified: options.Versions, key: newItemKey(s.container.Key)}
	var err error
	if f.query, err = parseItemQuery(s.query, f.key); err != nil {
		return nil, err
	}
	if s.selection.merge != nil {
		return nil, refuseToFollow("combines items")
	}
	lack, err := f.lacksAllVersions(ctx, options)
	if err != nil {
		return nil, err
	}
	f.describe(lack)
	return f, nil
}

// lacksAllVersions says why the feed of all versions cannot be used and what to do, or nothing if it can.
func (f *feed) lacksAllVersions(ctx context.Context, options connector.FeedOptions) (reason string, _ error) {
	const enable = "continuous backup and the feature \"All versions and deletes change feed\" on an account that has never merged partitions"
	switch {
	case options.Position != nil:
		position, err := parseFeedPosition(options.Position)
		if err != nil || position.AllVersions {
			return "", err
		}
		return "this sync began with it; for the all-versions feed, which needs " + enable + ", start again with --restart and no start time", nil
	case !options.Since.IsZero():
		return "only it can start at a time; for the all-versions feed, which needs " + enable + ", leave out the start time", nil
	}
	err := f.tryAllVersions(ctx)
	if errors.Is(err, rest.ErrNoFeed) {
		return fmt.Sprintf("for the all-versions feed, turn on %s; at present %v", enable, err), nil
	}
	return "", err
}

// tryAllVersions fails with rest.ErrNoFeed unless every range serves that feed.
func (f *feed) tryAllVersions(ctx context.Context) error {
	ends, err := f.ends(ctx, true)
	if err != nil {
		return err
	}
	// The service refuses to start at the beginning. An emulator that ignores the mode gives bare items.
	var page rest.Page
	ask := rest.ChangesRequest{PageRequest: rest.PageRequest{Size: 1}, AllVersions: true}
	switch _, _, err := f.poll(ctx, bookmark{Interval: ends[0].Interval}, ask, &page); {
	case errors.Is(err, rest.ErrNoFeed):
		return nil
	case len(page.Items) > 0 && valueAt(page.Items[0], "metadata", "operationType") == nil:
		return fmt.Errorf("%w: the server ignores the mode", rest.ErrNoFeed)
	default:
		return err
	}
}

func (f *feed) describe(lack string) {
	f.allVersions = lack == ""
	f.info = connector.FeedInfo{Name: "the all-versions-and-deletes change feed", Key: f.key.paths, RowKey: f.key.rowKey()}
	if !f.allVersions {
		f.info.Name = "the latest-version change feed"
		f.info.Deletes = fmt.Errorf("%s has no deletes; %s", f.info.Name, lack)
		f.info.Expiries = fmt.Errorf("%s has no expiries; %s", f.info.Name, lack)
		f.info.History = fmt.Errorf("%s skips versions, and cannot tell an insert from an update; %s", f.info.Name, lack)
	}
	if f.query.selects() {
		f.info.History = errors.Join(f.info.History, errors.New("--query can only be run on an item as it is now, not as each change left it; "+
			"leave it out, and shape the items with --map"))
		f.info.Notes = []string{"--query is run again on the items that change, which costs request units"}
	}
}

func (f *feed) Info() connector.FeedInfo { return f.info }

// Pin asks the region that a scan reads, since one that is further on would be ahead of the scan.
func (f *feed) Pin(ctx context.Context, at time.Time) (connector.Position, error) {
	position := feedPosition{Version: feedPositionVersion, Container: f.source.container.RID, AllVersions: f.allVersions}
	if !at.IsZero() {
		if f.allVersions {
			return nil, fault.Refuse("%s cannot start at a time; start with a snapshot, or from now", f.info.Name)
		}
		position.Since, position.Ranges = max(at.Unix(), 0), []bookmark{{Interval: rest.Everything}}
		return position.encode()
	}
	var err error
	if position.Ranges, err = f.ends(ctx, f.allVersions); err != nil {
		return nil, err
	}
	if err := fault.Sleep(ctx, replicaLag); err != nil { // so that any replica which a scan meets has got as far
		return nil, err
	}
	return position.encode()
}

// ends returns where a feed now ends in each range.
func (f *feed) ends(ctx context.Context, allVersions bool) (ends []bookmark, _ error) {
	routing, err := f.source.container.Routing(ctx)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	err = fault.Each(ctx, concurrentPolls, routing.Ranges, func(ctx context.Context, _ int, r rest.Range) error {
		for left := []bookmark{{r.Interval, rest.Now}}; len(left) > 0; left = left[1:] {
			ask := rest.ChangesRequest{PageRequest: rest.PageRequest{Size: 1}, AllVersions: allVersions}
			next, _, err := f.poll(ctx, left[0], ask, new(rest.Page))
			if err != nil {
				return err
			}
			if len(next) > 1 {
				left = append(left, next...)
				continue
			}
			mu.Lock()
			ends = append(ends, next[0])
			mu.Unlock()
		}
		return nil
	})
	slices.SortFunc(ends, func(a, b bookmark) int { return rest.CompareEPK(a.Min, b.Min) })
	return ends, err
}

// poll reads the page after a bookmark, and returns the bookmark after that, and whether the feed ends
// there. If its keys lie in several ranges it reads nothing, and returns a bookmark for each.
func (f *feed) poll(ctx context.Context, from bookmark, ask rest.ChangesRequest, page *rest.Page) (next []bookmark, end bool, _ error) {
	var backoff rest.Backoff
	c := f.source.container
	routing, err := c.Routing(ctx)
	for ; err == nil; routing, err = c.Reroute(ctx, routing) {
		ranges := routing.Overlapping(from.Interval)
		if len(ranges) > 1 {
			return from.divide(ranges), false, nil
		}
		if ask.AllVersions && !from.Equal(ranges[0].Interval) {
			return nil, false, fmt.Errorf("%w, since partitions were merged", rest.ErrNoFeed)
		}
		ask.Range, ask.Within, ask.ETag = ranges[0], from.Interval, from.ETag
		etag, end, err := c.ReadChanges(ctx, ask, page)
		if !rest.Is(err, rest.Rerouted) {
			return []bookmark{{from.Interval, etag}}, end, err
		}
		if err := backoff.Wait(ctx, err, 0); err != nil {
			return nil, false, err
		}
	}
	return nil, false, err
}

// expiry marks the errors after which the feed cannot go on.
func (f *feed) expiry(err error) error {
	switch {
	case errors.Is(err, rest.ErrReplaced):
		return fmt.Errorf("%w, so %w", err, connector.ErrExpired)
	case errors.Is(err, rest.ErrNoFeed) && f.allVersions:
		return fmt.Errorf("the container %s keeps all versions only for its backup period, and until partitions merge, so %w: %w",
			f.source.container, connector.ErrExpired, err)
	}
	return err
}
