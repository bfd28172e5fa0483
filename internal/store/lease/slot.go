package lease

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"dochaul/internal/fault"
	"dochaul/internal/store"
)

// A Slot holds one short text, through which processes on many machines can agree.
// A change applies only to the version with the tag over, and else fails with store.ErrConflict.
type Slot interface {
	// String names the slot in messages.
	String() string
	// Fetch returns the tag store.Absent if the slot is empty.
	Fetch(ctx context.Context) ([]byte, store.Tag, error)
	// Swap returns the new tag. No two calls but retries have the same content.
	Swap(ctx context.Context, content []byte, over store.Tag) (store.Tag, error)
	Vacate(ctx context.Context, over store.Tag) error
}

// Term is how long a lease in a Slot lasts unless it is renewed. Tests shorten it.
var Term = 15 * time.Second

// beats is how often a lease is renewed in a term. Unless it is patient, a holder that
// cannot renew gives up one beat before a rival may take over.
const beats = 5

// A record is the content of a Slot. It may only gain optional fields.
type record struct {
	Holder string `json:"holder,omitempty"`
	process
	// Tenure is new for each acquisition, and with Beat makes each version unique.
	Tenure   string `json:"tenure"`
	Beat     int64  `json:"beat"`
	TermMS   int64  `json:"termMs"`
	Released bool   `json:"released,omitempty"`
}

func (r record) term() time.Duration { return time.Duration(r.TermMS) * time.Millisecond }

func (r record) text() []byte {
	text, _ := json.Marshal(r) // it holds nothing that could fail
	return text
}

func read(ctx context.Context, slot Slot) (r record, tag store.Tag, err error) {
	content, tag, err := slot.Fetch(ctx)
	if tag != store.Absent && json.Unmarshal(content, &r) != nil {
		r = record{} // a damaged one is watched like any other
	}
	return r, tag, err
}

func errHeld(slot Slot) error { return fmt.Errorf("cannot lock %s: %w", slot, ErrHeld) }

// vacancy watches a slot until it shows a sign of life, or returns the tag of a version that nobody holds.
func vacancy(ctx context.Context, slot Slot, holder string) (store.Tag, error) {
	var first store.Tag
	var since time.Time
	for {
		asked := time.Now()
		r, tag, err := read(ctx, slot)
		term := cmp.Or(r.term(), Term)
		switch {
		case err != nil, tag == store.Absent, r.Released, holder != "" && r.Holder == holder, r.dead():
			return tag, err
		case first == store.Absent:
			first, since = tag, time.Now()
		case tag != first:
			return store.Absent, errHeld(slot)
		case asked.Sub(since) >= term:
			return tag, nil
		}
		if err := fault.Sleep(ctx, term/beats/6); err != nil {
			return store.Absent, err
		}
	}
}

// Slot takes the lease in a slot.
func (c Claim) Slot(ctx context.Context, slot Slot) (*Lease, error) {
	t := &tenure{slot: slot, patient: c.Patient, record: record{Holder: c.Holder, process: self(), Tenure: rand.Text(), TermMS: Term.Milliseconds()}}
	for t.tag == store.Absent {
		over, err := vacancy(ctx, slot, c.Holder)
		if err != nil {
			return nil, err
		}
		t.renewed = time.Now()
		if tag, err := slot.Swap(ctx, t.text(), over); err == nil {
			t.tag = tag
		} else if !errors.Is(err, store.ErrConflict) {
			t.release(ctx) // the write may have taken effect
			return nil, err
		}
	}
	// A slow write has used up some of the term, or all. And a patient holder would never learn that a slot takes only one.
	if beat := t.term() / beats; time.Since(t.renewed) > beat || t.patient {
		t.renewed = time.Now()
		if err := t.renew(ctx, beat); errors.Is(err, store.ErrConflict) {
			return nil, errHeld(slot)
		} else if err != nil {
			t.release(ctx)
			return nil, err
		}
	}
	held, end := context.WithCancelCause(context.WithoutCancel(ctx))
	var keeper sync.WaitGroup
	keeper.Go(func() { end(t.keep(held)) })
	return &Lease{Held: held, Confirm: t.confirm, Release: sync.OnceFunc(func() {
		end(nil)
		keeper.Wait()
		t.release(ctx)
	})}, nil
}

// A tenure is one process's hold on a slot.
type tenure struct {
	slot    Slot
	patient bool
	record
	tag store.Tag
	// renewed is when the last successful write began, which is before any rival saw it.
	renewed time.Time

	mu sync.Mutex
	// until is when a patient holder has to stop writing, and failure why it could not renew.
	until   time.Time
	failure error
}

func (t *tenure) confirm() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now := time.Now(); !t.patient || now.Before(t.until) && now.Round(0).Before(t.until) { // one of the clocks stops while a machine sleeps
		return nil
	}
	return fault.Transient(fmt.Errorf("the lease in %s has lapsed: %v", t.slot, cmp.Or(t.failure, errors.New("it was not renewed in time"))), 0) //nolint:errorlint // whatever it was may pass
}

// note records a try at a renewal that began at a time.
func (t *tenure) note(began time.Time, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.failure = err; err == nil {
		t.until = began.Add(t.term() - t.term()/beats)
	}
}

// keep renews the lease until it is lost or ctx ends.
func (t *tenure) keep(ctx context.Context) error {
	beat := t.term() / beats
	for {
		if err := fault.Sleep(ctx, time.Until(t.renewed.Add(beat))); err != nil {
			return err
		}
		switch err := t.renew(ctx, beat); {
		case errors.Is(err, store.ErrConflict):
			return fmt.Errorf("%w: another process has taken over %s", ErrLost, t.slot)
		case t.patient && err != nil:
			t.renewed = time.Now()
		case errors.Is(err, context.DeadlineExceeded):
			return fmt.Errorf("%w: %s could not be renewed for %v; check the store and the network", ErrLost, t.slot, t.term()-beat)
		case err != nil:
			return fmt.Errorf("%w: %s", ErrLost, err.Error())
		}
	}
}

// renew gives each try one beat, so that a silent connection does not use up the term.
func (t *tenure) renew(ctx context.Context, beat time.Duration) error {
	ctx, cancel := context.WithDeadline(ctx, t.renewed.Add(t.term()-beat))
	defer cancel()
	t.Beat++
	for began := time.Now(); ; {
		try, cancel := context.WithTimeout(ctx, beat)
		tried := time.Now()
		tag, err := t.write(try)
		cancel()
		if t.note(tried, err); err == nil {
			t.tag, t.renewed = tag, began
			return nil
		}
		if errors.Is(err, store.ErrConflict) || fault.Sleep(ctx, beat/10) != nil {
			return err
		}
	}
}

// write stores the record. A patient holder also does so in a slot that has been emptied, or that
// has another version of its own, as after a lost reply or a server's rollback.
func (t *tenure) write(ctx context.Context) (store.Tag, error) {
	for over := t.tag; ; {
		tag, conflict := t.slot.Swap(ctx, t.text(), over)
		if !t.patient || !errors.Is(conflict, store.ErrConflict) {
			return tag, conflict
		}
		found, tag, err := read(ctx, t.slot)
		if err != nil || tag != store.Absent && found.Tenure != t.Tenure {
			return store.Absent, cmp.Or(err, conflict)
		}
		over = tag
	}
}

// release frees the slot if it is still this tenure's. Should that fail, the lease runs out.
func (t *tenure) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), t.term()/beats)
	defer cancel()
	for {
		// A renewal that was cut short may have taken effect, or may yet.
		r, tag, err := read(ctx, t.slot)
		if err != nil || r.Tenure != t.Tenure {
			return
		}
		if !errors.Is(t.slot.Vacate(ctx, tag), store.ErrConflict) {
			return
		}
	}
}
