package runner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"dochaul/internal/cluster"
	"dochaul/internal/fault"
	"dochaul/internal/follow"
	"dochaul/internal/job"
	"dochaul/internal/state"
	"dochaul/internal/store/lease"
)

// listEvery is how often a sync of many objects looks for new ones.
const listEvery = 10 * time.Second

// A syncRun is what an attempt of a sync has beyond that of a copy.
type syncRun struct {
	*attempt
	group *follow.Group
	// stop ends every object's sync.
	stop context.CancelCauseFunc

	// claimed holds the names of the targets, and unlocks gives them up.
	claimed sync.Map
	mu      sync.Mutex
	unlocks []func()

	// shared is the workers' folder, if there are any.
	shared cluster.Folder
	// spreading is held by the one object whose parts are with them, if the run has limits. Workers divide those within an order.
	spreading chan struct{}
}

// runSync runs a sync, until ctx ends unless it is to run once.
// The summary is filled in as far as the run came, also when there is an error.
func runSync(ctx context.Context, c *job.Copy, session *Session, watcher Watcher) (Summary, error) {
	r := &syncRun{attempt: &attempt{job: c}}
	summary, err := r.locked(ctx, session, watcher, r.openAll, r.work)
	if errors.Is(err, lease.ErrHeld) {
		err = follow.ErrTaken(c.Target.String())
		summary.Error = err.Error()
	}
	return summary, err
}

func (r *syncRun) work(ctx context.Context, fingerprint string) (summary Summary, err error) {
	ctx, r.stop = context.WithCancelCause(ctx)
	defer r.stop(nil)
	defer r.release()
	r.group = follow.NewGroup(r.engine, r.began)
	if err := r.reachWorkers(ctx); err != nil {
		return summary, err
	}
	if err := r.check(ctx, fingerprint); err != nil {
		return summary, err
	}
	if r.job.DryRun {
		return r.rehearse(ctx)
	}
	if err := r.eachObject(func(o *object) error { return o.sync.Lease(ctx) }); err != nil {
		return summary, err
	}
	if err := r.begin(ctx); err != nil {
		return summary, err
	}
	if err := r.join(ctx, r.objects...); err != nil {
		return summary, err
	}
	r.watcher.Moving(r.engine.Progress)
	errs, err := r.follow(ctx)
	summary, err = r.end(ctx, errs, err)
	summary.Notes = append(summary.Notes, r.notes...)
	if current := r.engine.Progress().Current; !current.IsZero() {
		summary.LagSeconds = new(time.Since(current).Round(time.Millisecond).Seconds())
	}
	return summary, err
}

func (r *syncRun) release() {
	for _, o := range r.objects {
		if o.sync != nil {
			_ = o.sync.Close() // one that has run was closed then
		}
	}
	for _, unlock := range r.unlocks {
		unlock()
	}
}

// follow runs every object's sync, and those of objects that appear, and returns their errors and any other.
func (r *syncRun) follow(ctx context.Context) (errs []error, err error) {
	var running sync.WaitGroup
	results := map[*object]*error{}
	start := func(o *object) {
		result := new(error)
		results[o] = result
		running.Go(func() { *result = r.runOne(ctx, o) })
	}
	for _, o := range r.objects {
		start(o)
	}
	for r.job.Target.IsTemplate() && !r.job.Follow.Once && fault.Sleep(ctx, listEvery) == nil {
		if err = r.addLatecomers(ctx, start); err != nil && ctx.Err() != nil {
			err = nil
		} else if err != nil {
			err = errors.New(err.Error()) // no refusal, since much has been touched
			r.stop(errSibling)
		}
	}
	running.Wait()
	for _, o := range r.objects {
		errs = append(errs, *results[o])
	}
	return errs, err
}

// errSibling stops the syncs beside one that has failed, so that the failure is seen.
var errSibling = errors.New("another object has failed")

func (r *syncRun) runOne(ctx context.Context, o *object) error {
	err := fault.Guard(func() error { return o.sync.Run(ctx, r.state.Journal(r.run.ID, o.name, !o.spec.ForgetRejects)) })()
	switch cause := context.Cause(ctx); {
	case err == nil || errors.Is(cause, errSibling) && errors.Is(err, context.Canceled), errors.Is(err, errSibling):
		err = nil
	case errors.Is(cause, lease.ErrLost):
		err = cause
	case errors.Is(cause, context.Canceled):
		err = ErrInterrupted
	case !r.job.Follow.Once:
		r.stop(errSibling)
	}
	if closeErr := o.sync.Close(); err == nil {
		err = closeErr
	} else {
		o.unclosed = closeErr
	}
	return err
}

func (r *syncRun) addLatecomers(ctx context.Context, start func(*object)) error {
	var listed []*object
	err := r.engine.Retry(ctx, 0, func(ctx context.Context) (err error) {
		listed, err = r.listFollowed(ctx)
		return err
	})
	for _, o := range listed {
		if slices.ContainsFunc(r.objects, func(known *object) bool { return known.name == o.name }) {
			continue
		}
		if err := r.add(ctx, o, true); err != nil {
			return err
		}
		if err := r.join(ctx, o); err != nil {
			return errors.Join(err, o.sync.Close())
		}
		r.objects = append(r.objects, o)
		start(o)
	}
	return err
}

// join makes sure that the state has objects, which may have appeared since the run began.
func (r *syncRun) join(ctx context.Context, objects ...*object) error {
	stored := make([]state.Object, len(objects))
	for i, o := range objects {
		stored[i] = o.stored()
	}
	return r.state.Join(ctx, r.run.ID, stored...)
}
