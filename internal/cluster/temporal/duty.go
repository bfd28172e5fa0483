package temporal

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"dochaul/internal/cluster"
	"dochaul/internal/connector"
	"dochaul/internal/fault"
	"dochaul/internal/transfer"
)

const (
	// heartbeatTimeout is how long the server waits before it gives a silent worker's activity to another.
	heartbeatTimeout = 10 * time.Second
	// leaseTerm is how long after sending a heartbeat that was accepted a worker may send requests.
	// The rest of the timeout is for those requests to arrive.
	leaseTerm = 7 * time.Second

	beatEvery = time.Second
	// A pace that is being divided is looked at more often.
	divideEvery = 250 * time.Millisecond
)

// A duty is a cluster.Duty. It sends its heartbeats itself: the SDK holds them back, and does not tell which were accepted.
type duty struct {
	*Client
	info activity.Info
	end  context.CancelCauseFunc
	// urgent asks for a heartbeat ahead of time.
	urgent chan struct{}

	mu       sync.Mutex
	beat     beat
	progress func() transfer.Progress
	// until is the end of the lease, and lost says that there will be no other.
	until time.Time
	lost  bool
	lapse *time.Timer
}

// attend returns an activity's duty and the context of its work. The duty lasts until release is called.
func (c *Client) attend(ctx context.Context) (_ context.Context, d *duty, release func()) {
	d = &duty{Client: c, info: activity.GetInfo(ctx), urgent: make(chan struct{}, 1)}
	beating, stop := context.WithCancel(context.WithoutCancel(ctx))
	work, end := context.WithCancelCause(ctx)
	d.end = end
	d.send(beating)
	go func() {
		for stopping := activity.GetWorkerStopChannel(ctx); ; d.send(beating) {
			select {
			case <-beating.Done():
				return
			case <-stopping:
				end(errors.New("the worker was stopped"))
				stopping = nil
			case <-d.urgent:
			case <-time.After(beatEvery):
			}
		}
	}()
	return work, d, func() {
		stop()
		end(nil)
	}
}

func (d *duty) send(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, leaseTerm/2)
	defer cancel()
	d.mu.Lock()
	next, progress, sent := d.beat, d.progress, time.Now()
	d.mu.Unlock()
	if progress != nil {
		next.Progress = progress()
	}
	err := d.client.RecordActivityHeartbeat(ctx, d.info.TaskToken, next)

	d.mu.Lock()
	defer d.mu.Unlock()
	_, gone := errors.AsType[*serviceerror.NotFound](err)
	switch {
	case gone, errors.Is(err, activity.ErrActivityReset), errors.Is(err, activity.ErrActivityPaused): // the server waits for it to end
		d.giveUp()
	case temporal.IsCanceledError(err):
		d.end(cluster.ErrCancelled)
		fallthrough
	case err == nil:
		d.until = sent.Add(leaseTerm)
		d.lapseIn(time.Until(sent.Add(heartbeatTimeout)))
	}
}

// lapseIn ends the work when the server may give it to another. Hold alone would not stop a step of many requests, such as a commit.
func (d *duty) lapseIn(wait time.Duration) {
	if d.lapse != nil {
		d.lapse.Stop()
	}
	d.lapse = time.AfterFunc(wait, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.giveUp()
	})
}

func (d *duty) giveUp() {
	d.lost = true
	d.end(connector.ErrSuperseded)
}

// Hold waits for a server that cannot be reached, since the activity may still be this worker's afterwards.
func (d *duty) Hold(ctx context.Context) (time.Time, error) {
	for {
		d.mu.Lock()
		lost, until := d.lost, d.until
		d.mu.Unlock()
		switch now := time.Now(); {
		case lost:
			return time.Time{}, connector.ErrSuperseded
		case now.Before(until) && now.Round(0).Before(until): // one of the clocks stops while a machine sleeps
			return until, nil
		}
		if err := fault.Sleep(ctx, beatEvery/10); err != nil {
			return time.Time{}, err
		}
	}
}

func (d *duty) Report(progress func() transfer.Progress) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.progress = progress
}

func (d *duty) Notice(message string) {
	const most = 500
	d.mu.Lock()
	defer d.mu.Unlock()
	d.beat.Notice = strings.ToValidUTF8(message[:min(len(message), most)], "")
}

func (d *duty) Divide(ctx context.Context, limits transfer.Limits, allow func(transfer.Allowance)) error {
	if !limits.Divided() {
		return nil
	}
	var pace float64
	// look returns how long the allowance is likely to stay as it is.
	look := func() time.Duration {
		s, err := d.describe(ctx, d.info.WorkflowExecution.ID)
		a, fair := s.allowance(d.info.ActivityID, pace)
		if !limits.Paced() {
			a.Pace, fair = 1, 1
		}
		if err != nil || pace == 0 && a.Pace < fair/2 { // a batch that begins at a crawl would keep to it
			return divideEvery
		}
		allow(a)
		if pace == a.Pace {
			return max(divideEvery, time.Duration(len(s.pending))*beatEvery/maxPending*2)
		}
		pace = a.Pace
		d.announce(pace)
		return divideEvery
	}
	wait := look()
	for ; pace == 0; wait = look() {
		if err := fault.Sleep(ctx, wait); err != nil {
			return err
		}
	}
	go func() {
		for fault.Sleep(ctx, wait) == nil {
			wait = look()
		}
	}()
	return nil
}

func (d *duty) announce(pace float64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.beat.Pace = pace
	select {
	case d.urgent <- struct{}{}:
	default:
	}
}
