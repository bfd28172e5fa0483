package rest

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
	"dochaul/internal/testenv/cosmostest"
)

func TestContainersAndItemsOnBothServers(t *testing.T) {
	for name, start := range map[string]func(testing.TB) string{
		"fake":            func(t testing.TB) string { return cosmostest.Start(t, cosmostest.Options{}).Connection() },
		"cosmosdb-server": cosmostest.StartVercel,
	} {
		t.Run(name, func(t *testing.T) {
			ctx, client := t.Context(), must(dial(t, start(t), Options{}))
			if c := must(client.Container(ctx, "shop", "orders")); c != nil {
				t.Errorf("found %s", c)
			}
			must(0, errors.Join(client.CreateDatabase(ctx, "shop"), client.CreateDatabase(ctx, "shop")))
			c := must(client.CreateContainer(ctx, "shop", []byte(orders), connector.Throughput{Units: 400}))
			if _, err := client.CreateContainer(ctx, "shop", []byte(orders), connector.Throughput{}); !Is(err, Conflict) {
				t.Errorf("creating it again: %v", err)
			}
			only := must(c.Routing(ctx)).Ranges[0].ID
			for _, step := range []struct {
				verb Verb
				want Verdict
			}{{Replace, Missing}, {Create, Done}, {Create, Conflict}, {Upsert, Done}, {Replace, Done}, {Read, Done}, {Delete, Done}, {Read, Missing}, {Delete, Missing}} {
				results := must(c.SendBulk(ctx, only, bulkOf(operation(step.verb, "a"), operation(step.verb, "b"))))
				if name == "fake" || step.verb != Read || step.want != Missing { // the other crashes on that
					results = append(results, must(c.Send(ctx, operation(step.verb, "é +."))))
				}
				for _, result := range results {
					if result.Verdict() != step.want || step.verb == Read && step.want == Done && !bytes.Contains(result.Item, []byte(`"pk":"p"`)) {
						t.Errorf("%s: got %v, want verdict %d", verbs[step.verb].name, result, step.want)
					}
				}
			}
			must(c.CreateScript(ctx, Functions, []byte(`{"id":"f","body":"function(){}"}`)))
			if scripts := must(c.Scripts(ctx, Functions)); len(scripts) != 1 || textOf(scripts[0], "body") != "function(){}" {
				t.Errorf("got %s", scripts)
			}
			must(0, errors.Join(client.DeleteContainer(ctx, "shop", "orders"), client.DeleteContainer(ctx, "shop", "orders")))
			if _, err := c.Send(ctx, operation(Upsert, "a")); !errors.Is(err, ErrReplaced) {
				t.Errorf("writing after the delete: %v", err)
			}
		})
	}
}

func TestWritesStayOutOfAReplacement(t *testing.T) {
	r := newRig(t, cosmostest.Options{}, "")
	r.server.Drop("shop", "orders")
	replacement := r.server.Create("shop", orders, cosmostest.ContainerOptions{})
	_, err := r.SendBulk(t.Context(), "0", bulkOf(operation(Create, "a"), operation(Create, "b")))
	if !errors.Is(err, ErrReplaced) || replacement.Count() > 0 {
		t.Errorf("got %v and %d items", err, replacement.Count())
	}
}

func TestBulkReportsEachOperation(t *testing.T) {
	r := newRig(t, cosmostest.Options{WriteCharge: 7}, "")
	r.server.OnOperation(func(op cosmostest.Operation) *cosmostest.Fault {
		return map[string]*cosmostest.Fault{
			"slow": {Status: 429, Substatus: 3200, RetryAfter: 40 * time.Millisecond}, "moved": {Status: 410, Substatus: 1002},
		}[op.ID]
	})
	before := r.meter.Spent().RequestUnits
	results := must(r.SendBulk(t.Context(), "0", bulkOf(operation(Create, "a"), operation(Create, "slow"), operation(Create, "moved"), operation(Create, "a/b"))))
	for i, want := range []Verdict{Done, Throttled, Rerouted, Rejected} {
		if results[i].Verdict() != want {
			t.Errorf("operation %d: got %+v", i, results[i])
		}
	}
	spent := r.meter.Spent()
	if results[1].Wait != 40*time.Millisecond || spent.Throttles != 1 || math.Abs(spent.RequestUnits-before-r.fake.Stats().RU) > 0.01 || r.Cost(Create) != 7 {
		t.Errorf("got %+v, counted %+v for %+v, and expects %v", results, spent, r.fake.Stats(), r.Cost(Create))
	}

	for _, body := range []string{`[]`, `[{"statusCode":201},{"statusCode":201}]`, `[{"statusCode":201}`, `[201]`} {
		r.server.FailNext(1, cosmostest.KindBulk, cosmostest.Fault{Status: 200, Body: []byte(body)})
		_, err := r.SendBulk(t.Context(), "0", bulkOf(operation(Create, "b")))
		if _, transient := fault.IsTransient(err); !transient {
			t.Errorf("%s: got %v", body, err)
		}
	}
}

func TestBulkKeepsToTheLimits(t *testing.T) {
	for size, want := range map[int]int{10: MaxOperations, 100_000: 2, 1_000_000: 1} {
		var b Bulk
		for op := operation(Replace, strings.Repeat("x", size/2)); b.Fits(op); {
			b.Add(op)
		}
		if b.Len() != want {
			t.Errorf("%d operations of %d bytes fit, want %d", b.Len(), size, want)
		}
	}
}

func TestDamagedPageIsNotTakenForAShortOne(t *testing.T) {
	r := newRig(t, cosmostest.Options{}, "")
	for _, body := range []string{`{"Documents":[{"id":"a"},{"id"`, `{"_count":0}`, `{"Documents":null}`, `{"Documents":[]} x`, ` `} {
		r.server.FailNext(1, cosmostest.KindReadFeed, cosmostest.Fault{Status: 200, Body: []byte(body)})
		wantError(t, r.readPage(t.Context(), false), "cannot read Cosmos DB's answer")
	}
}

func TestThroughput(t *testing.T) {
	r := newRig(t, cosmostest.Options{}, "")
	offer := must(r.Offer(t.Context()))
	if offer.Units != 400 || offer.Autoscale || offer.Minimum != 400 {
		t.Errorf("got %+v", offer)
	}
	for _, to := range []connector.Throughput{{Units: 2000}, {Units: 7000, Autoscale: true}, {Units: 3000, Autoscale: true}, {Units: 400}} {
		offer = must(r.client.SetThroughput(t.Context(), offer, to))
		if got := r.fake.Throughput(); offer.Throughput != to || got.RU != to.Units || got.Autoscale != to.Autoscale {
			t.Errorf("set %s, and got %s and %+v", to, offer.Throughput, got)
		}
	}

	r.server.CreateDatabase("shared", cosmostest.Manual(1000))
	sharing := must(r.client.CreateContainer(t.Context(), "shared", []byte(orders), connector.Throughput{}))
	for want, c := range map[error]*Container{ErrShared: sharing, ErrServerless: newRig(t, cosmostest.Options{Serverless: true}, "").Container} {
		if _, err := c.Offer(t.Context()); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func BenchmarkReadPage(b *testing.B) {
	server := cosmostest.Start(b, cosmostest.Options{})
	server.Create("shop", orders, cosmostest.ContainerOptions{})
	item := fmt.Sprintf(`{"id":"a","pk":"p","lines":[%s1]}`, strings.Repeat(`{"sku":"abcdefgh-1234","price":12.5,"count":3},`, 20))
	body := []byte(`{"Documents":[` + strings.Repeat(item+",", 999) + item + `]}`)
	server.FailNext(math.MaxInt32, cosmostest.KindReadFeed, cosmostest.Fault{Status: 200, Body: body})
	client := must(Dial(b.Context(), must(ParseConnection(server.Connection())), Options{}))
	defer client.Close()
	c, page := must(client.Container(b.Context(), "shop", "orders")), new(Page)
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		must(0, c.ReadPage(b.Context(), PageRequest{Range: Range{"0", Everything}, Size: 1000}, page))
	}
}
