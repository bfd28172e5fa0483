package temporal

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"dochaul/internal/cluster"
	"dochaul/internal/fault"
	"dochaul/internal/job"
	"dochaul/internal/transfer"
)

// refusedType is that of an activity's error which is a refusal.
const refusedType = "refused"

// Work takes up to atOnce activities at a time from the client's queue, until ctx ends. It then gives them back.
func (c *Client) Work(ctx context.Context, w cluster.Worker, atOnce int, ready func()) error {
	if err := c.Check(ctx); err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	taker := worker.New(c.client, c.queue, worker.Options{
		MaxConcurrentActivityExecutionSize: atOnce, DisableEagerActivities: true,
		WorkerStopTimeout: 3 * transfer.GracePeriod, DeadlockDetectionTimeout: time.Minute,
		OnFatalError: func(err error) { stop(c.explain(err)) },
	})
	lead := func(ctx context.Context, ticket cluster.Ticket, step cluster.Step) (cluster.Round, error) {
		return perform(ctx, c, func(ctx context.Context, d *duty) (cluster.Round, error) {
			step.Workers = c.Workers(ctx, "")
			return w.Lead(ctx, ticket, step, d)
		})
	}
	move := func(ctx context.Context, ticket cluster.Ticket, task cluster.Task) (cluster.Moved, error) {
		return perform(ctx, c, func(ctx context.Context, d *duty) (cluster.Moved, error) { return w.Move(ctx, ticket, task, d) })
	}
	taker.RegisterWorkflowWithOptions(run, workflow.RegisterOptions{Name: workflowName})
	taker.RegisterActivityWithOptions(lead, activity.RegisterOptions{Name: planActivity})
	taker.RegisterActivityWithOptions(move, activity.RegisterOptions{Name: partActivity})
	taker.RegisterActivityWithOptions(lead, activity.RegisterOptions{Name: commitActivity})
	if err := taker.Start(); err != nil {
		return c.explain(err)
	}
	ready()
	<-ctx.Done()
	taker.Stop()
	if cause := context.Cause(ctx); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

// perform does an activity, and tells Temporal whether to try it again.
func perform[T any](ctx context.Context, c *Client, do func(context.Context, *duty) (T, error)) (result T, err error) {
	ctx, d, release := c.attend(ctx)
	defer release()
	err = fault.Guard(func() (err error) {
		if _, err = d.Hold(ctx); err == nil {
			result, err = do(ctx, d)
		}
		return err
	})()
	switch {
	case err == nil:
		return result, nil
	case fault.IsRefusal(err):
		return result, temporal.NewNonRetryableApplicationError(job.Redact(err.Error()), refusedType, nil)
	}
	// If the workflow has cancelled the activity, this is not tried again.
	return result, temporal.NewApplicationError(job.Redact(err.Error()), "")
}
