package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/google/uuid"

	"dochaul/internal/expr"
	"dochaul/internal/fault"
	"dochaul/internal/job"
	"dochaul/internal/runner"
	"dochaul/internal/store/lease"
)

// queueEvery is how often a run that waits for its turn looks again.
const queueEvery = 100 * time.Millisecond

func (s *step) call(ctx context.Context, a *job.Call) (any, error) {
	x := s.run.execution
	if s.run.depth >= maxCallDepth {
		return nil, fmt.Errorf("pipelines call each other more than %d deep", maxCallDepth)
	}
	id := digest(s.run.id, s.key) // a resumed run gives the same
	child := &run{
		execution: x, pipeline: x.job.Pipeline(a.Pipeline), caller: s.run, depth: s.run.depth + 1,
		id: uuid.MustParse(id).String(), group: s.run.group,
		path: s.result.Path + "/", retried: s.frame.retried || s.Retries > 0, settled: !a.Detached && s.settled(),
	}
	var err error
	if child.parameters, err = s.bind(child.pipeline.Parameters, a.Arguments); err != nil {
		return nil, err
	}
	child.key = digest(s.key, child.parameters.public())
	output := expr.NewObject("pipelineName", child.pipeline.Name, "pipelineRunId", child.id)
	if a.Detached {
		x.detached.Go(func() {
			err := child.startInTurn(x.ctx)
			x.mu.Lock()
			defer x.mu.Unlock()
			x.strayed = cmp.Or(x.strayed, err)
		})
		return output, nil
	}
	if err = child.startInTurn(ctx); child.returned.is != nil {
		s.origin |= child.returned.origin
		output.Set("pipelineReturnValue", child.returned.is)
	}
	return output, err
}

// bind gives parameters the values of arguments. Only what uses a parameter takes on its origin.
func (s *step) bind(parameters []job.Parameter, arguments []job.Argument) (values, error) {
	bound := defaults(parameters)
	for _, argument := range arguments {
		b := bound.find(argument.Name)
		if b == nil {
			continue
		}
		v, err := s.valueIn(s.scope(), argument.Value)
		if err != nil {
			return nil, fmt.Errorf("the parameter %s: %w", b.Name, err)
		}
		if _, calls := s.Action.(*job.Call); calls && s.Secure {
			v.origin |= job.FromSecret
		}
		if err := b.set(v); err != nil {
			return nil, fmt.Errorf("the parameter %w", err)
		}
	}
	return bound, nil
}

func (r *run) startInTurn(ctx context.Context) error {
	ctx, leave, err := r.queue(ctx, r.pipeline)
	if err != nil {
		return err
	}
	defer leave()
	return r.start(ctx)
}

// queue waits until a pipeline has fewer runs than it allows, in all processes that share the state.
func (x *execution) queue(ctx context.Context, p *job.Pipeline) (held context.Context, leave func(), err error) {
	if p.Concurrency <= 0 || x.DryRun {
		return ctx, func() {}, nil
	}
	names := func(yield func(string) bool) {
		for i := range p.Concurrency {
			if !yield("turn-" + digest(x.Path, x.job.Name, p.Name, (x.Turn+i)%p.Concurrency)) {
				return
			}
		}
	}
	return x.awaitLock(ctx, p, names)
}

// awaitLock takes the first of some locks to be free.
func (x *execution) awaitLock(ctx context.Context, p *job.Pipeline, names iter.Seq[string]) (context.Context, func(), error) {
	history, err := x.Session.State(ctx)
	if err != nil {
		return nil, nil, err
	}
	for first := true; ; first = false {
		for name := range names {
			if held, unlock, err := history.Lock(ctx, name); !errors.Is(err, lease.ErrHeld) {
				return held, unlock, err
			}
		}
		if first {
			x.Watcher.Notice("waiting for another run of " + p.Name + " to end")
		}
		if fault.Sleep(ctx, queueEvery) != nil {
			return nil, nil, runner.ErrInterrupted
		}
	}
}
