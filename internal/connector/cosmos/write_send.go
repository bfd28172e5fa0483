package cosmos

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"dochaul/internal/connector"
	"dochaul/internal/connector/cosmos/rest"
	"dochaul/internal/fault"
)

const (
	// passTime is how long a pass goes on starting requests.
	passTime = 4 * time.Second
	// shortWait stands in where the service asks for another try and names no wait.
	shortWait = 20 * time.Millisecond
	// longestWait bounds the one that it names, so that a run gives up rather than hang.
	longestWait = 30 * time.Second
	// The most requests under way to one range, in bulk and singly, and to all of them.
	bulkWidth, singleWidth, totalWidth = 16, 64, 256
	// maxBulkItem leaves room for what a bulk request puts around an item.
	maxBulkItem = maxItemBytes / 2
)

// An operation is one of a batch, and what became of it.
type operation struct {
	rest.Operation
	epk []byte
	// index is the document's place in its batch.
	index  int
	result rest.Result
}

// deferred reports whether the operation was not applied, for a reason that passes.
func (op *operation) deferred() bool {
	verdict := op.result.Verdict()
	return verdict == rest.Throttled || verdict == rest.Again || verdict == rest.Rerouted
}

// overtaken reports whether the version of the item that the operation was for is no more.
func (op *operation) overtaken() bool {
	return op.IfMatch != "" && (op.result.Code == http.StatusPreconditionFailed || op.result.Verdict() == rest.Missing)
}

// A sender takes operations to a container's ranges, each at its own pace.
type sender struct {
	container *rest.Container
	singly    bool
	meter     *connector.Meter
	// slots has an element for each request under way.
	slots chan struct{}

	mu    sync.Mutex
	gates map[string]*gate
}

func newSender(c *rest.Container, options connector.WriteOptions) *sender {
	return &sender{
		container: c, singly: options.Singly, meter: options.Meter,
		slots: make(chan struct{}, totalWidth), gates: map[string]*gate{},
	}
}

// mostUnits bounds the cost of a request, so that a cap, which may change, is spent evenly.
func (s *sender) mostUnits() float64 { return cmp.Or(s.meter.Cap(), math.Inf(1)) * beat.Seconds() }

func (s *sender) gate(rangeID string) *gate {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gates[rangeID] == nil {
		width := bulkWidth
		if s.singly {
			width = singleWidth
		}
		s.gates[rangeID] = newGate(width)
	}
	return s.gates[rangeID]
}

// An onRead sees the item that a read found, which is not to be kept. It is called concurrently.
type onRead = func(op *operation, stored []byte)

// A pass is one try at some operations.
type pass struct {
	*sender
	onRead   onRead
	deadline time.Time
	running  sync.WaitGroup
	// err is the first failure, after which no request is started.
	err      atomic.Pointer[error]
	rerouted atomic.Bool
}

// pass sends each operation at most once and sets its result. One that found no
// turn counts as throttled. After an error the results are void.
func (s *sender) pass(ctx context.Context, ops []*operation, onRead onRead) error {
	routing, err := s.container.Routing(ctx)
	if err != nil {
		return err
	}
	queues := make([][]*operation, len(routing.Ranges))
	for _, op := range ops {
		i := routing.Find(op.epk)
		queues[i] = append(queues[i], op)
	}
	p := &pass{sender: s, onRead: onRead, deadline: time.Now().Add(passTime)}
	for i, queue := range queues {
		if len(queue) > 0 {
			p.running.Go(func() { p.drain(ctx, routing.Ranges[i].ID, queue) })
		}
	}
	p.running.Wait()
	if failure := p.err.Load(); failure != nil {
		return *failure
	}
	if p.rerouted.Load() {
		_, err = s.container.Reroute(ctx, routing)
	}
	return cmp.Or(err, ctx.Err())
}

// settle makes passes until no operation is deferred. It is for what the engine does not send again.
func (s *sender) settle(ctx context.Context, ops []*operation, onRead onRead) error {
	var backoff rest.Backoff
	for ops = slices.Clone(ops); ; {
		if err := s.pass(ctx, ops, onRead); err != nil {
			return err
		}
		tried := len(ops)
		if ops = slices.DeleteFunc(ops, func(op *operation) bool { return !op.deferred() }); len(ops) == 0 {
			return nil
		}
		if len(ops) < tried {
			backoff = rest.Backoff{}
		}
		if err := backoff.Wait(ctx, ops[0].result.Err(), ops[0].result.Wait); err != nil {
			return err
		}
	}
}

var bulkPool = sync.Pool{New: func() any { return new(rest.Bulk) }}

// drain sends one range's operations, as its gate lets them through.
func (p *pass) drain(ctx context.Context, rangeID string, queue []*operation) {
	g := p.gate(rangeID)
	var wait time.Duration
	for len(queue) > 0 && p.err.Load() == nil && !p.rerouted.Load() {
		var entered bool
		var bulk *rest.Bulk
		var ops []*operation
		entered, wait = g.enter(ctx, p.deadline, func(units float64) (estimate float64) {
			bulk, ops, estimate = p.take(queue, min(units, p.mostUnits()))
			return estimate
		})
		if !entered {
			break
		}
		queue = queue[len(ops):]
		p.slots <- struct{}{}
		p.running.Go(func() {
			defer func() { <-p.slots }()
			if err := fault.Guard(func() error { return p.send(ctx, rangeID, bulk, ops) })(); err != nil {
				p.err.CompareAndSwap(nil, &err)
				ops = nil
			}
			g.leave(tollOf(ops))
		})
	}
	for _, op := range queue {
		op.result = rest.Result{Status: rest.Status{Code: http.StatusTooManyRequests}, Wait: min(wait, passTime)}
	}
}

// take returns the first operations of a queue, at least one, that fit a request and cost about so many units.
// The bulk holds them, unless one is to be sent by itself.
func (p *pass) take(queue []*operation, units float64) (bulk *rest.Bulk, ops []*operation, estimate float64) {
	if p.singly || queue[0].Verb != rest.Read && len(queue[0].Item) > maxBulkItem {
		return nil, queue[:1], p.container.Cost(queue[0].Verb)
	}
	bulk = bulkPool.Get().(*rest.Bulk)
	bulk.Reset()
	for _, op := range queue {
		cost := p.container.Cost(op.Verb)
		if bulk.Len() > 0 && estimate+cost/2 > units || !bulk.Fits(op.Operation) {
			break
		}
		bulk.Add(op.Operation)
		estimate += cost
	}
	return bulk, queue[:bulk.Len()], estimate
}

func (p *pass) send(ctx context.Context, rangeID string, bulk *rest.Bulk, ops []*operation) error {
	if bulk != nil {
		defer bulkPool.Put(bulk)
		results, err := p.container.SendBulk(ctx, rangeID, bulk)
		for i := 0; i < len(results) && err == nil; i++ {
			err = p.record(ops[i], &results[i])
		}
		// If the service turns down a whole request, only single ones tell which item it minds.
		if !rest.Is(err, rest.Rejected) && !rest.Is(err, rest.Conflict) {
			return err
		}
	}
	for _, op := range ops {
		result, err := p.container.Send(ctx, op.Operation)
		if err == nil {
			err = p.record(op, &result)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// record keeps a result, or returns it as an error if it leaves the batch in doubt or would be the same for any item.
func (p *pass) record(op *operation, result *rest.Result) error {
	switch result.Verdict() {
	case rest.Failed, rest.Unknown:
		return result.Err()
	case rest.Done:
		if op.Verb == rest.Read {
			p.onRead(op, result.Item)
		}
	case rest.Rerouted:
		p.rerouted.Store(true)
	}
	op.result = *result
	op.result.Item, op.result.Wait = nil, min(cmp.Or(result.Wait, shortWait), longestWait)
	return nil
}

func tollOf(ops []*operation) (t toll) {
	for _, op := range ops {
		if op.result.Verdict() == rest.Throttled {
			t.throttled, t.tail, t.wait = true, t.tail+1, max(t.wait, op.result.Wait)
		} else {
			t.units, t.taken, t.tail = t.units+op.result.Charge, t.taken+1, 0
		}
	}
	return t
}
