package runner

import (
	"cmp"
	"context"
	"errors"

	"dochaul/internal/job"
	"dochaul/internal/transfer"
)

// An errand is an order that one worker does whole, and that leaves no run.
type errand string

const (
	verifyErrand       errand = "verify"
	verifyBackupErrand errand = "verify-backup"
	// probeErrand makes the checks that come before a step prepares its target.
	probeErrand errand = "probe"
)

// sendErrand returns the outcome of an errand, and its error.
func (s *Session) sendErrand(ctx context.Context, errand errand, c *job.Copy, watcher Watcher) (*outcome, error) {
	o, err := s.workers.newOrder(c, errand)
	if err != nil {
		return new(outcome), err
	}
	return s.dispatch(ctx, o, c, watcher)
}

// dispatch is sendErrand for one that has its order.
func (s *Session) dispatch(ctx context.Context, o order, c *job.Copy, watcher Watcher) (_ *outcome, err error) {
	none := new(outcome)
	if s.workers.InState {
		_, err = s.State(ctx) // which makes its folder, and keeps that private
	}
	shared, folderErr := s.workers.folder(ctx)
	if err := cmp.Or(err, folderErr); err != nil {
		return none, err
	}
	var p *posting
	if o.Chore != nil && o.Chore.Once != "" {
		p, err = s.postOnce(ctx, shared, o, c, watcher)
	} else {
		p, err = post(ctx, shared, o)
	}
	if err != nil {
		return none, err
	}
	answer, err := s.workers.await(ctx, p, c, noticing{watcher})
	if err != nil && p.pointer != "" { // the next try has to find it
		return none, err
	}
	ctx = context.WithoutCancel(ctx)
	if _ = p.board.Clear(ctx); p.pointer != "" { // what stays is only litter
		_ = shared.Remove(ctx, p.pointer)
	}
	if err != nil {
		return none, err
	}
	return answer, answer.err()
}

// noticing is the cluster.Watcher of an order that shows no progress.
type noticing struct{ Watcher }

func (noticing) Progress(transfer.Progress) {}

// Verify is the function Verify, on a worker if the session has any.
func (s *Session) Verify(ctx context.Context, c *job.Copy, watcher Watcher) (*Verification, error) {
	if !s.sends(c) {
		return Verify(ctx, c, watcher)
	}
	answer, err := s.sendErrand(ctx, verifyErrand, c, watcher)
	return answer.Verification, err
}

// VerifyBackup is the function VerifyBackup for a copy's source, on a worker if the session has any.
func (s *Session) VerifyBackup(ctx context.Context, c *job.Copy, watcher Watcher) (BackupVerdict, error) {
	if !s.sends(c) {
		return VerifyBackup(ctx, c.Source)
	}
	answer, err := s.sendErrand(ctx, verifyBackupErrand, &job.Copy{Source: c.Source, Queue: c.Queue, Part: c.Part}, watcher)
	if answer.Verdict.Status == "" {
		refused := Refused(err)
		answer.Verdict.Status, answer.Verdict.Error = refused.Status, refused.Error
	}
	return answer.Verdict, err
}

// runErrand does one on a worker.
func (w *Worker) runErrand(ctx context.Context, d *delivery) (o outcome, err error) {
	switch d.Errand {
	case verifyErrand:
		engine := transfer.New(d.copy.Limits, nil)
		engine.WorkFor(w.session.limits, d.duty.Hold)
		o.Verification, err = verifyWith(ctx, engine, d.copy, d)
	case verifyBackupErrand:
		o.Verdict, err = VerifyBackup(ctx, d.copy.Source)
	case choreErrand:
		o.Report, err = w.doChore(ctx, d)
	case probeErrand:
		d.copy.Part.Prepare = func(context.Context) error { o.Ready = true; return nil }
		_, err = w.attempt(ctx, d, func(a *attempt) (_ Summary, err error) {
			a.run = a.newRun("")
			if a.objects, err = a.listObjects(ctx, a.began); err == nil {
				err = a.prepare(ctx)
			}
			return Summary{}, err
		})
	default:
		err = errors.New("the worker does not know the errand; run the same version of dochaul everywhere")
	}
	return o, err
}
