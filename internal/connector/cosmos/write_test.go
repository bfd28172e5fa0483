package cosmos_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"dochaul/internal/connector"
	"dochaul/internal/connector/cosmos"
	"dochaul/internal/connector/memory"
	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/testenv/cosmostest"
	"dochaul/internal/transfer"
	"dochaul/internal/transfer/transfertest"
)

// A loading is a copy through the engine to the container shop.orders of a fake.
type loading struct {
	*testing.T
	server  *cosmostest.Server
	orders  *cosmostest.Container
	options connector.WriteOptions
	run     transfertest.Run
}

func newLoading(t *testing.T, account cosmostest.Options, options connector.WriteOptions) *loading {
	server := cosmostest.Start(t, account)
	const definition = `{"id":"orders","partitionKey":{"paths":["/pk"],"version":2},"uniqueKeyPolicy":{"uniqueKeys":[{"paths":["/n"]}]}}`
	return &loading{T: t, server: server, orders: server.Create("shop", definition, cosmostest.ContainerOptions{}), options: options}
}

// bothWays runs a test in bulk and with single requests.
func bothWays(t *testing.T, mode connector.Mode, test func(*loading)) {
	for _, singly := range []bool{false, true} {
		t.Run(fmt.Sprint("singly=", singly), func(t *testing.T) {
			test(newLoading(t, cosmostest.Options{Ranges: 2}, connector.WriteOptions{Mode: mode, Singly: singly}))
		})
	}
}

func numberedItems(n int) (items []string) {
	for i := range n {
		items = append(items, fmt.Sprintf(`{"id":"%d","pk":"p%[1]d","n":%[1]d}`, i))
	}
	return items
}

func (l *loading) target() connector.Target {
	store, err := cosmos.Kind().Open(l.Context(), l.server.Connection())
	noError(l, err)
	l.Cleanup(func() { noError(l, store.Close()) })
	target, err := store.Target(l.Context(), "shop.orders", l.options)
	noError(l, err)
	return target
}

func (l *loading) attempt(documents ...string) error {
	peer := memory.Store{Ordered: true}
	var encoded [][]byte
	for _, document := range documents {
		bson, err := extjson.AppendBSON(nil, []byte(document), extjson.Lossless)
		noError(l, err)
		encoded = append(encoded, bson)
	}
	peer.Put("peer", encoded...)
	source, err := peer.Source(l.Context(), "peer", connector.ReadOptions{})
	noError(l, err)
	spec := transfer.Spec{Source: source, Target: l.target(), TargetName: "shop.orders", Mode: l.options.Mode}
	return l.run.Attempt(l.Context(), spec, transfer.Limits{MaxRejects: transfer.RejectLimit{Count: 10}}, 0)
}

// load copies documents, and checks the phrases of the rejects.
func (l *loading) load(documents []string, rejects ...string) {
	l.Helper()
	noError(l, l.attempt(documents...))
	if got := l.run.Rejects(); !slices.EqualFunc(got, rejects, func(r transfer.Reject, phrase string) bool { return strings.Contains(r.Reason, phrase) }) {
		l.Fatalf("got the rejects %v, want %q", got, rejects)
	}
}

func (l *loading) holds(want ...string) {
	l.Helper()
	if got := slices.Sorted(slices.Values(l.orders.Items())); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		l.Fatalf("got %d items, want %d: %.100q", len(got), len(want), got[:min(len(got), 10)])
	}
}

// fail answers the first operations of a type on an id with a fault.
func (l *loading) fail(times int32, kind, id string, fault cosmostest.Fault) {
	var seen atomic.Int32
	l.server.OnOperation(func(op cosmostest.Operation) *cosmostest.Fault {
		if op.Type == kind && op.ID == id && seen.Add(1) <= times {
			return &fault
		}
		return nil
	})
}

func TestOnlyWhatWasNotAppliedIsSentAgain(t *testing.T) {
	for _, fault := range []cosmostest.Fault{{Status: 429}, {Status: 449}, {Status: 424}, {Status: 413, Substatus: 3402}, {Status: 410, Substatus: 1007}} {
		bothWays(t, connector.Create, func(l *loading) {
			items := numberedItems(30)
			l.fail(2, cosmostest.Create, "7", fault)
			l.load(items)
			l.holds(items...)
			if sent := l.orders.Stats().Operations; sent != len(items)+2 {
				l.Errorf("after two of HTTP %d, %d items took %d operations", fault.Status, len(items), sent)
			}
		})
	}
}

func TestUnknownOutcomeIsSettledByReadingBack(t *testing.T) {
	bothWays(t, connector.Insert, func(l *loading) {
		items, theirs := numberedItems(30), `{"id":"3","pk":"p3","n":-3}`
		l.orders.Put(theirs)
		l.fail(1, cosmostest.Create, "7", cosmostest.Fault{Status: http.StatusRequestTimeout, Apply: true})
		l.load(items, "same id")
		l.holds(append(slices.Delete(items, 3, 4), theirs)...)
	})
}

func TestGeneratedIDsSurviveALostAnswer(t *testing.T) {
	l := newLoading(t, cosmostest.Options{}, connector.WriteOptions{AutoID: true})
	l.server.FailNext(1, cosmostest.KindBulk, cosmostest.Fault{Apply: true, Drop: true})
	l.load([]string{`{"pk":1}`, `{"pk":2}`, `{"pk":2,"n":1}`})
	if l.orders.Count() != 3 {
		t.Errorf("got %q", l.orders.Items())
	}
}

func TestRequestThatIsTurnedDownAsAWholeRejectsOnlyItsBadItem(t *testing.T) {
	l, items := newLoading(t, cosmostest.Options{}, connector.WriteOptions{}), numberedItems(50)
	l.server.OnRequest(func(r *cosmostest.Request) *cosmostest.Fault {
		if r.Kind == cosmostest.KindBulk && strings.Contains(string(r.Body), `"id":"4"`) {
			return &cosmostest.Fault{Status: http.StatusBadRequest, Message: "not this one"}
		}
		return nil
	})
	l.fail(1, cosmostest.Create, "4", cosmostest.Fault{Status: http.StatusBadRequest, Message: "not this one"})
	l.load(items, "not this one")
	l.holds(slices.Delete(items, 4, 5)...)
}

func TestLaterWriteWinsThoughTheEarlierIsThrottled(t *testing.T) {
	bothWays(t, connector.Upsert, func(l *loading) {
		l.fail(1, cosmostest.Upsert, "a", cosmostest.Fault{Status: http.StatusTooManyRequests})
		last := []string{`{"id":"a","pk":5,"n":2}`, `{"id":"a","pk":"5","n":3}`}
		l.load(append([]string{`{"id":"a","pk":5.0,"n":1}`}, last...))
		l.holds(last...)
	})
}

func TestRequestsKeepToTheLimits(t *testing.T) {
	l, items := newLoading(t, cosmostest.Options{}, connector.WriteOptions{}), numberedItems(250)
	for i, size := range []int{100_000, 100_000, 100_000, 300_000, 2<<20 - 100} {
		items = append(items, fmt.Sprintf(`{"id":"big","pk":%d,"text":%q}`, i, strings.Repeat("x", size)))
	}
	l.server.OnRequest(func(r *cosmostest.Request) *cosmostest.Fault {
		if n := strings.Count(string(r.Body), "operationType"); n > 100 || n > 1 && len(r.Body) > 220_201 {
			t.Errorf("a request has %d operations and %d bytes", n, len(r.Body))
		}
		return nil
	})
	l.load(items)
	l.holds(items...)
}

func TestSplitAndMergeDuringALoad(t *testing.T) {
	bothWays(t, connector.Create, func(l *loading) {
		items := numberedItems(600)
		l.orders.SplitAfter(cosmostest.After{Items: 130}, "0")
		l.orders.MergeAfter(cosmostest.After{Items: 400}, "2", "3")
		l.load(items)
		l.holds(items...)
	})
}

func TestContainerReplacedDuringALoadFailsIt(t *testing.T) {
	l := newLoading(t, cosmostest.Options{}, connector.WriteOptions{})
	var replaced atomic.Bool
	l.server.OnRequest(func(r *cosmostest.Request) *cosmostest.Fault {
		if r.Kind == cosmostest.KindBulk && !replaced.Swap(true) {
			l.server.Drop("shop", "orders")
			l.server.Create("shop", `{"id":"orders","partitionKey":{"paths":["/pk"]}}`, cosmostest.ContainerOptions{})
		}
		return nil
	})
	err := l.attempt(numberedItems(5)...)
	if count := l.server.Container("shop", "orders").Count(); !strings.Contains(fmt.Sprint(err), "deleted or replaced") || count > 0 {
		t.Errorf("got %v, and %d items in the other container", err, count)
	}
}

func TestOverwriteSparesWhatOthersWriteMeanwhile(t *testing.T) {
	bothWays(t, connector.Overwrite, func(l *loading) {
		items := numberedItems(40)
		l.orders.Put(items...)
		hurry(l.server)
		theirs := map[string]string{"1": `{"id":"1","pk":"p1","by":"them"}`, "9": `{"id":"9","pk":"p9","by":"them"}`}
		l.server.OnOperation(func(op cosmostest.Operation) *cosmostest.Fault {
			if op.IfMatch != "" && theirs[op.ID] != "" {
				l.orders.Put(theirs[op.ID])
			}
			return nil
		})
		l.orders.SplitAfter(cosmostest.After{Items: 45}, "1")
		fresh := []string{`{"id":"0","pk":"p0"}`, `{"id":"1","pk":"p1"}`, `{"id":"new"}`}
		l.load(fresh, "same id")
		l.holds(fresh[0], fresh[2], theirs["1"], theirs["9"])
	})
}

// How much of the budget is used is for the benchmark to show.
func TestLoadUnderABudgetSendsLittleInVain(t *testing.T) {
	for _, c := range []struct {
		name           string
		ranges, budget int
		singly         bool
	}{{"one small range", 1, 400, false}, {"four ranges", 4, 10_000, false}, {"singly", 2, 2000, true}} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			const seconds, charge = 4, 5
			l := newLoading(t, cosmostest.Options{Ranges: c.ranges, Budget: float64(c.budget)}, connector.WriteOptions{Singly: c.singly})
			items := numberedItems(seconds * c.budget / charge)
			l.load(items)
			l.holds(items...)
			if throttles := l.orders.Stats().Throttles; throttles > 2*len(items) {
				t.Errorf("%d items were throttled %d times", len(items), throttles)
			}
		})
	}
}

func TestThrottlingWithoutABudgetDoesNotSlowALoadToACrawl(t *testing.T) {
	l, items := newLoading(t, cosmostest.Options{Ranges: 2}, connector.WriteOptions{}), numberedItems(5000)
	var operations atomic.Int32
	l.server.OnOperation(func(cosmostest.Operation) *cosmostest.Fault {
		if operations.Add(1)%7 == 0 {
			return &cosmostest.Fault{Status: http.StatusTooManyRequests}
		}
		return nil
	})
	l.load(items)
	l.holds(items...)
	t.Log(l.orders.Stats().Requests, "requests")
	if requests := l.orders.Stats().Requests; requests > len(items)/5 {
		t.Errorf("%d items took %d requests", len(items), requests)
	}
}

func TestWriteDefersWhatALongPauseHoldsUp(t *testing.T) {
	l := newLoading(t, cosmostest.Options{Ranges: 2}, connector.WriteOptions{})
	l.server.OnRequest(func(r *cosmostest.Request) *cosmostest.Fault {
		if r.Kind == cosmostest.KindBulk && r.RangeID == "0" {
			return &cosmostest.Fault{Status: http.StatusTooManyRequests, RetryAfter: time.Hour}
		}
		return nil
	})
	target, batch := l.target().(connector.KeyedTarget), &doc.Batch{Encoding: doc.JSON, Valid: true}
	_, err := target.Prepare(t.Context(), connector.Load{Setup: target.Info().Setup})
	noError(t, err)
	for _, item := range numberedItems(1000) {
		batch.Add([]byte(item))
	}
	refusals, err := target.Write(t.Context(), connector.Write{Batch: batch})
	noError(t, err)
	for _, r := range refusals {
		if !r.Deferred || r.Wait == 0 || r.Wait > time.Minute || l.orders.RangeOf(fmt.Sprintf(`["p%d"]`, r.Index)) != "0" {
			t.Fatalf("got the refusal %+v", r)
		}
	}
	if stats := l.orders.Stats(); stats.Written+len(refusals) != batch.Len() || stats.Throttles != 1 && stats.Throttles != 2 {
		t.Errorf("%d items were deferred, beside %+v", len(refusals), stats)
	}
}

// Without a session token, a replica may answer with an item as it was before the load.
func TestOverwriteDeletesNothingForAStaleRead(t *testing.T) {
	l := newLoading(t, cosmostest.Options{}, connector.WriteOptions{Mode: connector.Overwrite})
	l.orders.Put(numberedItems(2)...)
	stale := cosmostest.Fault{Status: http.StatusOK, Body: []byte(`{"Documents":[` + strings.Join(l.orders.StoredItems(), ",") + `]}`)}
	var asked atomic.Bool
	l.server.OnRequest(func(r *cosmostest.Request) *cosmostest.Fault {
		if r.Kind == cosmostest.KindQuery && !asked.Swap(true) {
			return &stale
		}
		l.server.Advance(time.Second)
		return nil
	})
	const fresh = `{"id":"0","pk":"p0","fresh":true}`
	l.load([]string{fresh})
	if l.holds(fresh); !asked.Load() {
		t.Error("no stale answer was given")
	}
}

func (l *loading) onWorker() {
	l.options.Meter = connector.NewMeter(0)
	l.options.Meter.HoldBy(func(context.Context) (time.Time, error) { return time.Time{}, nil })
}

// The item changes while the write is on its way, as it does when a successor has come and gone.
func TestAWorkersLateWriteLeavesANewerItem(t *testing.T) {
	const older, late, newer = `{"id":"1","pk":"p","n":1}`, `{"id":"1","pk":"p","n":2}`, `{"id":"1","pk":"p","n":3}`
	for _, c := range []struct {
		mode  connector.Mode
		items []string
	}{{connector.Upsert, nil}, {connector.Upsert, []string{older}}, {connector.Update, []string{older}}, {connector.Delete, []string{older}}} {
		bothWays(t, c.mode, func(l *loading) {
			l.orders.Put(c.items...)
			l.onWorker()
			target := l.target().(connector.KeyedTarget)
			_, err := target.Prepare(l.Context(), connector.Load{Setup: target.Info().Setup})
			noError(l, err)
			overtake := sync.OnceFunc(func() { l.orders.Put(newer) })
			l.server.OnOperation(func(op cosmostest.Operation) *cosmostest.Fault {
				if op.Type != cosmostest.Read {
					overtake()
				}
				return nil
			})
			batch := &doc.Batch{Encoding: doc.JSON, Valid: true}
			batch.Add([]byte(late))
			if refusals, err := target.Write(l.Context(), connector.Write{Batch: batch}); err != nil || len(refusals) != 1 || !refusals[0].Deferred {
				l.Fatalf("in mode %s got %+v and %v, want it deferred", c.mode, refusals, err)
			}
			l.holds(newer)
		})
	}
}

func TestAWorkerWritesWhatOneProcessWould(t *testing.T) {
	stored := []string{`{"id":"1","pk":"p","n":1}`, `{"id":"2","pk":"p","n":2}`}
	changed, clashing, added := `{"id":"1","pk":"p","n":5}`, `{"id":"3","pk":"p","n":2}`, `{"id":"4","pk":"p","n":4}`
	for mode, want := range map[connector.Mode]struct{ items, rejects []string }{
		connector.Upsert: {[]string{changed, stored[1], added}, []string{"same value of a unique key"}},
		connector.Update: {[]string{changed, stored[1]}, []string{"no item has its id", "no item has its id"}},
		connector.Delete: {stored[1:], nil},
	} {
		bothWays(t, mode, func(l *loading) {
			l.orders.Put(stored...)
			l.onWorker()
			l.load([]string{changed, clashing, added}, want.rejects...)
			l.holds(want.items...)
		})
	}
}
