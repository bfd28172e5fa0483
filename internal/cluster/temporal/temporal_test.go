package temporal

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	mathrand "math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.temporal.io/sdk/activity"
	sdk "go.temporal.io/sdk/client"

	"dochaul/internal/cluster"
	"dochaul/internal/store/lease"
	"dochaul/internal/testenv"
	"dochaul/internal/testenv/temporaltest"
	"dochaul/internal/transfer"
)

var manyParts = flag.Int("parts", 0, "send so many parts through histories of the full length")

func TestMain(m *testing.M) { testenv.Main(m) }

// A counter is a cluster.Worker whose parts are one document each.
type counter struct {
	parts []int
	mu    sync.Mutex
	moved map[cluster.Task]int
	// last is the progress that the caller saw last.
	last transfer.Progress
}

func (c *counter) Lead(_ context.Context, _ cluster.Ticket, step cluster.Step, _ cluster.Duty) (round cluster.Round, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if round.Progress.Read = int64(len(c.moved)); step.Number == 0 {
		round.Parts = c.parts
	}
	return round, nil
}

func (c *counter) Move(_ context.Context, _ cluster.Ticket, task cluster.Task, _ cluster.Duty) (moved cluster.Moved, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.moved[task]++
	moved.Progress.Read = 1
	return moved, nil
}

func (c *counter) Progress(p transfer.Progress) { c.last = p }
func (*counter) Notice(string)                  {}

func TestManyPartsStayWithinTheLimitsOfAHistory(t *testing.T) {
	parts := *manyParts
	if parts == 0 {
		defer func(was int) { partsPerHistory = was }(partsPerHistory)
		parts, partsPerHistory = 50, 20
	}
	server := temporaltest.Shared(t)
	client, err := Connect(Settings{Address: server.Addr, Queue: rand.Text()})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	worker := &counter{parts: []int{parts - 5, 0, 5}, moved: map[cluster.Task]int{}}
	ctx, stop := context.WithCancel(t.Context())
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	working.Go(func() { _ = client.Work(ctx, worker, 8, func() {}) })

	ticket := cluster.Ticket{ID: rand.Text()}
	if err := client.Run(ctx, ticket, nil, worker); err != nil || worker.last.Read != int64(parts) {
		t.Fatalf("the commit saw %d of %d parts: %v", worker.last.Read, parts, err)
	}
	var longest, histories int64
	for runID := ""; histories == 0 || runID != ""; histories++ {
		described, err := client.execution(ctx, workflowName+"-"+ticket.ID, runID)
		if err != nil {
			t.Fatal(err)
		}
		longest = max(longest, described.GetWorkflowExecutionInfo().GetHistoryLength())
		first, err := client.client.GetWorkflowHistory(ctx, workflowName+"-"+ticket.ID, runID, false, 0).Next()
		if err != nil {
			t.Fatal(err)
		}
		runID = first.GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId()
	}
	t.Logf("%d parts took %d histories of up to %d events", parts, histories, longest)
	if longest > int64(7*partsPerHistory+40) || histories <= int64((parts-1)/partsPerHistory) {
		t.Errorf("%d histories have up to %d events", histories, longest)
	}
}

// A gated is a counter whose parts wait.
type gated struct {
	*counter
	begun, gate chan struct{}
}

func (g gated) Move(ctx context.Context, ticket cluster.Ticket, task cluster.Task, duty cluster.Duty) (cluster.Moved, error) {
	close(g.begun)
	select {
	case <-g.gate:
		return g.counter.Move(ctx, ticket, task, duty)
	case <-ctx.Done():
		return cluster.Moved{}, nil
	}
}

func TestACallerThatLosesItsLeaseLeavesTheWorkersAlone(t *testing.T) {
	client, err := Connect(Settings{Address: temporaltest.Shared(t).Addr, Queue: rand.Text()})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	worker := gated{&counter{parts: []int{1}, moved: map[cluster.Task]int{}}, make(chan struct{}), make(chan struct{})}
	ctx, stop := context.WithCancel(t.Context())
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	working.Go(func() { _ = client.Work(ctx, worker, 1, func() {}) })

	ticket := cluster.Ticket{ID: rand.Text()}
	held, lose := context.WithCancelCause(ctx)
	go func() { <-worker.begun; lose(lease.ErrLost) }()
	if err := client.Run(held, ticket, nil, worker); !errors.Is(err, cluster.ErrUnsettled) {
		t.Fatalf("want an order that is still under way, not %v", err)
	}
	close(worker.gate)
	if last, err := client.await(ctx, workflowName+"-"+ticket.ID, worker); err != nil || last.Read != 1 {
		t.Errorf("the commit saw %d parts: %v", last.Read, err)
	}
}

// answering is a server that gives heartbeats these answers, one after another.
type answering struct {
	sdk.Client
	answers []error
}

func (a *answering) RecordActivityHeartbeat(context.Context, []byte, ...any) (err error) {
	err, a.answers = a.answers[0], a.answers[1:]
	return err
}

func TestWorkEndsBeforeAnotherCanHaveIt(t *testing.T) {
	for answer, want := range map[error]time.Duration{
		nil: beatEvery + heartbeatTimeout, errors.New("unreachable"): heartbeatTimeout, activity.ErrActivityReset: beatEvery,
	} {
		synctest.Test(t, func(t *testing.T) {
			work, end := context.WithCancelCause(t.Context())
			d, start := &duty{Client: &Client{client: &answering{answers: []error{nil, answer}}}, end: end}, time.Now()
			d.send(work)
			time.Sleep(beatEvery)
			d.send(work)
			<-work.Done()
			if _, err := d.Hold(t.Context()); time.Since(start) != want || err == nil {
				t.Errorf("after %v, the work ended at %s, not at %s", answer, time.Since(start), want)
			}
		})
	}
}

func TestPacesNeverAddUpToMoreThanTheWhole(t *testing.T) {
	random := mathrand.New(mathrand.NewPCG(1, 2))
	var s standing
	// All look at the same moment, and only then tell what they took.
	look := func() (sum float64) {
		next := make([]pending, len(s.pending))
		for i, p := range s.pending {
			allowance, _ := s.allowance(p.id, p.Pace)
			p.Pace = allowance.Pace
			next[i], sum = p, sum+p.Pace
		}
		s.pending = next
		return sum
	}
	for round := range 500 {
		for i := range random.IntN(4) {
			s.pending = append(s.pending, pending{id: strconv.Itoa(round*4 + i), started: true})
		}
		s.pending = s.pending[min(random.IntN(4), len(s.pending)):]
		if sum := look(); sum > 1.011 {
			t.Fatalf("the paces add up to %g: %+v", sum, s.pending)
		}
	}
	s.pending = append(s.pending, pending{id: "last", started: true})
	for range 20 {
		look()
	}
	if sum := look(); sum < 0.98 {
		t.Errorf("at rest, the paces add up to only %g", sum)
	}
}
