package runner

import (
	"cmp"
	"context"
	"crypto/ecdh"
	"crypto/hpke"
	"crypto/rand"
	"errors"
	"fmt"

	"dochaul/internal/cluster"
	"dochaul/internal/connector"
	"dochaul/internal/job"
)

// choreErrand is that of a Chore.
const choreErrand errand = "chore"

// A Chore is what a job's step does in the stores of a copy, other than to copy. Only its sender and a ChoreDoer can read it.
type Chore struct {
	Request []byte `json:"request"`
	// Once is set for a chore that changes something, and is the same when its command is run again. No second worker
	// begins such a chore, and a process that takes the place of a killed one waits for it and does not send it again.
	Once string `json:"once,omitempty"`
	// Private keeps the report from all who can read the board. It is lost with the process that asked for it.
	Private bool `json:"-"`
}

type orderedChore struct {
	Chore
	// PublicKey is what a private report is encrypted for.
	PublicKey []byte `json:"publicKey,omitempty"`
}

// A ChoreDoer does a chore on a worker. There may be a report beside an error.
type ChoreDoer func(ctx context.Context, s *Session, r job.Resolver, c *job.Copy, request []byte) (report []byte, err error)

// TakeChores is for a worker that has not begun.
func (w *Worker) TakeChores(do ChoreDoer) { w.chores = do }

// Workers returns nil unless the session has any.
func (s *Session) Workers() *Workers { return s.workers }

// sends reports whether a copy goes to workers.
func (s *Session) sends(c *job.Copy) bool { return s.workers != nil && !c.Here }

func reportKEM() hpke.KEM { return hpke.DHKEM(ecdh.X25519()) }

// SendChore has a worker do a chore for a copy that has a Part. The report may be nil, or stand beside an error.
func (s *Session) SendChore(ctx context.Context, c *job.Copy, chore Chore, watcher Watcher) ([]byte, error) {
	o, err := s.workers.newOrder(c, choreErrand)
	key, keyErr := reportKEM().GenerateKey()
	if err := cmp.Or(err, keyErr); err != nil {
		return nil, err
	}
	if o.Chore = (&orderedChore{Chore: chore}); chore.Private {
		o.Chore.PublicKey = key.PublicKey().Bytes()
	}
	answer, err := s.dispatch(ctx, o, c, watcher)
	if !chore.Private {
		return answer.Report, err
	}
	report, _ := hpke.Open(key, hpke.HKDFSHA256(), hpke.AES256GCM(), nil, answer.Report) // it may be for an earlier process
	return report, err
}

// postOnce returns the posting that an earlier process has left of a chore in the same run of a job, or else a new one.
func (s *Session) postOnce(ctx context.Context, shared cluster.Folder, o order, c *job.Copy, watcher Watcher) (*posting, error) {
	history, err := s.State(ctx)
	if err != nil {
		return nil, err
	}
	holder, err := history.ID(ctx)
	if err != nil {
		return nil, err
	}
	pointer := digest(holder, o.Chore.Once)
	id, err := shared.Read(ctx, pointer)
	var p *posting
	if id != nil {
		p, err = findPosting(ctx, shared, string(id))
	}
	if err != nil {
		return nil, err
	}
	if p != nil && p.Part.Run == o.Part.Run {
		p.pointer = pointer
		return p, nil
	}
	if p != nil { // it must not come late, and undo what this run does
		stopped, stop := context.WithCancel(ctx)
		stop()
		if _, err := s.workers.await(stopped, p, c, noticing{watcher}); err != nil {
			return nil, fmt.Errorf("stopping what an earlier run has sent: %w", err)
		}
		err = p.board.Clear(ctx)
	}
	if id != nil && err == nil {
		err = shared.Remove(ctx, pointer)
	}
	if err == nil {
		p, err = post(ctx, shared, o)
	}
	if err != nil {
		return nil, err
	}
	p.pointer = pointer
	return p, shared.Create(ctx, pointer, []byte(p.id))
}

var errChoreBegun = errors.New("the worker that had begun it has stopped or fallen silent, so it may or may not have taken effect; " +
	"look at the store before you run it again")

func (w *Worker) doChore(ctx context.Context, d *delivery) ([]byte, error) {
	if d.Chore.Once != "" {
		err := d.board.Add(ctx, "begun", []byte(rand.Text()))
		if errors.Is(err, connector.ErrSuperseded) {
			return nil, errChoreBegun
		}
		if err == nil {
			_, err = d.duty.Hold(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	session := NewSession("") // its statements may change a connection, which other runs must not get
	defer session.Close()
	report, err := w.chores(ctx, session, w.resolver, d.copy, d.Chore.Request)
	if d.Chore.PublicKey == nil {
		return report, err
	}
	key, keyErr := reportKEM().NewPublicKey(d.Chore.PublicKey)
	if keyErr != nil {
		return nil, cmp.Or(err, keyErr)
	}
	report, keyErr = hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), nil, report)
	return report, cmp.Or(err, keyErr)
}
