// Package transfertest runs the attempts of a copy within a test's process, and
// stages a crash after any of their steps.
package transfertest

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"dochaul/internal/connector"
	"dochaul/internal/transfer"
)

// ErrCrashed is the error of an attempt that crashed.
var ErrCrashed = errors.New("crashed")

// A Run is what a copy keeps from one attempt to the next. It is its own journal.
type Run struct {
	mu      sync.Mutex
	stored  []byte
	load    string
	rejects []transfer.Reject
}

// Save implements transfer.Journal.
func (r *Run) Save(_ context.Context, checkpoint transfer.Checkpoint, rejects []transfer.Reject) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if checkpoint.Load != r.load {
		r.load, r.rejects = checkpoint.Load, nil
	}
	r.rejects = append(r.rejects, rejects...)
	r.stored, err = json.Marshal(checkpoint)
	return err
}

// Checkpoint returns the last one saved, as another process would read it.
func (r *Run) Checkpoint() (checkpoint transfer.Checkpoint) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = json.Unmarshal(r.stored, &checkpoint) // with none saved, it stays the zero value
	return checkpoint
}

// Rejects returns those that were saved.
func (r *Run) Rejects() []transfer.Reject {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.rejects
}

// Restart gives up what the run has done, as --restart does.
func (r *Run) Restart(ctx context.Context, target connector.Target) error {
	abandoned := r.Checkpoint()
	return errors.Join(abandoned.ClearAway(ctx, target), r.Save(ctx, abandoned.Heir(), nil))
}

// Attempt continues the copy from its checkpoint, and closes the target.
//
// Unless crashAfter is 0, the attempt crashes once it has taken that many
// steps, which are the calls that change the target or the journal. That step
// takes effect unseen, and no later one does.
func (r *Run) Attempt(ctx context.Context, spec transfer.Spec, limits transfer.Limits, crashAfter int) error {
	defer spec.Target.Close()
	p := &process{crashAfter: crashAfter, run: r}
	switch target := spec.Target.(type) {
	case connector.KeyedTarget:
		spec.Target = keyed{mortal{target, p}, target}
	case connector.StagedTarget:
		spec.Target = staged{mortal{target, p}, target}
	case connector.TransactionalTarget:
		spec.Target = transactional{mortal{target, p}, target}
	}
	c, err := transfer.New(limits, nil).Add(ctx, spec, r.Checkpoint())
	if err != nil {
		return err
	}
	if err = c.Run(ctx, p); p.crashed {
		return ErrCrashed
	}
	return err
}

// A process counts the steps of an attempt.
type process struct {
	run        *Run
	crashAfter int

	mu      sync.Mutex
	steps   int
	crashed bool
}

func step[T any](p *process, take func() (T, error)) (result T, err error) {
	p.mu.Lock()
	p.steps++
	tooLate, last := p.crashed, p.steps == p.crashAfter
	p.crashed = tooLate || last
	p.mu.Unlock()
	if !tooLate {
		result, err = take()
	}
	if tooLate || last {
		err = ErrCrashed
	}
	return result, err
}

func (p *process) do(take func() error) error {
	_, err := step(p, func() (any, error) { return nil, take() })
	return err
}

func (p *process) Save(ctx context.Context, checkpoint transfer.Checkpoint, rejects []transfer.Reject) error {
	return p.do(func() error { return p.run.Save(ctx, checkpoint, rejects) })
}
