package cosmos

import (
	"context"
	"errors"
	"time"

	"dochaul/internal/connector/cosmos/rest"
	"dochaul/internal/fault"
)

const (
	// A lane at the end of its feed pauses for an eighth of the time since its last change, within these bounds.
	shortestPause, longestPause = 100 * time.Millisecond, time.Second
	// goalAfter is how long a lane may go without meeting the end of its feed before it asks where that is.
	goalAfter = 500 * time.Millisecond
	// changePageBytes is the size that a lane aims at, at most.
	changePageBytes = 1 << 20
)

// A lane polls the changes of one interval, until it fails or the interval is split.
type lane struct {
	reader *feedReader
	at     bookmark
	// through is as in a connector.FeedStep.
	through time.Time
	// goal, unless it is empty, is the ETag at which the feed ended when goalTime was its through.
	goal     string
	goalTime time.Time
	// behind is since when it has not known where its feed ends, and zero at the end. changed is when the last change came.
	behind, changed time.Time
}

// follow starts a lane for each bookmark.
func (r *feedReader) follow(ctx context.Context, bookmarks []bookmark, through time.Time) {
	for _, b := range bookmarks {
		l := &lane{reader: r, at: b, through: through, changed: time.Now()}
		r.lanes.Go(func() { l.run(ctx) })
	}
}

func (l *lane) run(ctx context.Context) {
	for {
		var p *parcel
		select {
		case p = <-l.reader.free:
		case <-ctx.Done():
			return
		}
		p.Reset(p.Docs.Encoding)
		var next []bookmark
		var end bool
		err := fault.Guard(func() (err error) {
			next, end, err = l.step(ctx, &p.changePage)
			return err
		})()
		p.next, p.through, p.err = next, l.through, err
		l.reader.sent <- p // there is room for every parcel
		switch {
		case err != nil:
			return
		case len(next) > 1:
			l.reader.follow(ctx, next, l.through)
			return
		case end && fault.Sleep(ctx, min(max(time.Since(l.changed)/8, shortestPause), longestPause)) != nil:
			return
		}
	}
}

// step fills an empty page, and returns what feed.poll does.
func (l *lane) step(ctx context.Context, page *changePage) (next []bookmark, end bool, err error) {
	f, limit := l.reader.feed, *l.reader.limit.Load()
	limit.Bytes = min(limit.Bytes, changePageBytes)
	ask := rest.ChangesRequest{PageRequest: rest.PageRequest{Size: f.source.pageSize(limit), Latest: true}, AllVersions: f.allVersions}
	if err := l.setGoal(ctx, ask, &page.raw); err != nil {
		return nil, false, err
	}
	asked := time.Now()
	if next, end, err = l.poll(ctx, ask, &page.raw); err != nil || len(next) > 1 {
		return next, false, err
	}
	l.at = next[0]
	switch {
	case end:
		l.through, l.behind, l.goal = asked.Add(-replicaLag), time.Time{}, ""
	case l.at.reaches(l.goal):
		l.through, l.goal = l.goalTime, ""
	case l.behind.IsZero():
		l.behind = time.Now()
	}
	if len(page.raw.Items) > 0 {
		l.changed = time.Now()
	}
	f.source.measure(&page.raw)
	if err := page.decode(f, l.reader.since); err != nil {
		return nil, false, err
	}
	return next, end, f.reselect(ctx, l.at.Interval, page)
}

// setGoal keeps through moving in a range so busy that it never says that there is no more.
func (l *lane) setGoal(ctx context.Context, ask rest.ChangesRequest, scratch *rest.Page) error {
	if l.goal != "" || l.behind.IsZero() || time.Since(l.behind) < goalAfter {
		return nil
	}
	asked := time.Now()
	ends, _, err := l.reader.feed.poll(ctx, bookmark{l.at.Interval, rest.Now}, ask, scratch)
	if err == nil && len(ends) == 1 {
		l.goal, l.goalTime, l.behind = ends[0].ETag, asked.Add(-replicaLag), time.Now()
	}
	return err
}

// poll starts early if it starts at a time, which the service takes only roughly. Merged
// ranges and some accounts with several write regions take none, and are read from the beginning.
func (l *lane) poll(ctx context.Context, ask rest.ChangesRequest, page *rest.Page) ([]bookmark, bool, error) {
	const earlySeconds = 10
	if since := l.reader.since; l.at.ETag == "" && since > earlySeconds {
		timed := ask
		timed.Since = time.Unix(since-earlySeconds, 0)
		if next, end, err := l.reader.feed.poll(ctx, l.at, timed, page); !errors.Is(err, rest.ErrNoFeed) {
			return next, end, err
		}
	}
	return l.reader.feed.poll(ctx, l.at, ask, page)
}
