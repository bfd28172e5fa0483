package follow

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"dochaul/internal/connector"
	"dochaul/internal/doc"
	"dochaul/internal/extsort"
	"dochaul/internal/fault"
	"dochaul/internal/transfer"
)

const (
	// Between two sweeps lies sweepRest times as long as the first took, and at least sweepEvery.
	sweepRest  = 100
	sweepEvery = 10 * time.Second
	// sweepMemory is how many bytes of keys each of a sweep's two sorts holds without the disk.
	sweepMemory = 24 << 20
)

// checkedAtOnce bounds the keys that the source is asked about in one call.
var checkedAtOnce = doc.Limit{Docs: 1000, Bytes: 256 << 10}

// Sweeps is what finding deletes by comparing keys has cost.
type Sweeps struct {
	Count int64 `json:"count"`
	// Keys counts those read from the source, and Gone the documents found missing.
	Keys    int64   `json:"keys"`
	Gone    int64   `json:"gone"`
	Seconds float64 `json:"seconds"`
	// RequestUnits includes whatever else the run spent meanwhile.
	RequestUnits float64 `json:"requestUnits,omitempty"`
}

// Add adds other to s.
func (s *Sweeps) Add(other Sweeps) {
	*s = Sweeps{s.Count + other.Count, s.Keys + other.Keys, s.Gone + other.Gone, s.Seconds + other.Seconds, s.RequestUnits + other.RequestUnits}
}

// sweeps reports whether deletes are wanted and the feed has none.
func (s *Sync) sweeps() bool { return s.about.Deletes != nil && s.PolicyFor(s.sweptOp()) != Ignore }

// sweep gives a delete for each document that the sync has written and the source has lost.
func (s *Sync) sweep(ctx context.Context, emit func(*page) error) error {
	began := time.Now()
	suspects, err := s.findSuspects(ctx)
	if err != nil {
		return err
	}
	return s.emitGone(ctx, began, suspects, emit)
}

// account adds the cost of some work to the sweeps', once the function that it returns is called.
func (s *Sync) account(cost *Sweeps) func() {
	began, spent := time.Now(), s.engine.Meter().Spent().RequestUnits
	return func() {
		cost.Seconds, cost.RequestUnits = time.Since(began).Seconds(), s.engine.Meter().Spent().RequestUnits-spent
		s.mu.Lock()
		defer s.mu.Unlock()
		s.outcome.Sweeps.Add(*cost)
	}
}

// findSuspects returns the identities in the ledger that a scan of the source does not show. The caller closes the result.
func (s *Sync) findSuspects(ctx context.Context) (*extsort.Sorter, error) {
	if err := s.heavy.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.heavy.Release(1)
	cost := Sweeps{Count: 1}
	defer s.account(&cost)()

	seen := extsort.New(sweepMemory)
	defer seen.Close()
	keys := transfer.Spec{Source: s.feed.Keys(), PlainInput: s.PlainInput}
	err := s.engine.Read(ctx, keys, func(documents *doc.Batch, _ []transfer.Reject) error { // an unreadable key is only a suspect
		var batch extsort.Batch
		var key []byte
		for i := range documents.Entries {
			key = s.appendKey(key[:0], documents.Doc(i))
			batch.Add(key, nil)
		}
		return seen.AddBatch(ctx, &batch)
	})
	if err != nil {
		return nil, err
	}
	sorted, err := seen.Sort(ctx)
	if err != nil {
		return nil, err
	}
	suspects, more := extsort.New(sweepMemory), sorted.Next()
	err = s.ledger.Scan(ctx, func(key, value []byte) error {
		if key[0] != documentPrefix {
			return errEnough
		}
		for ; more && bytes.Compare(sorted.Key(), key) < 0; more = sorted.Next() {
			cost.Keys++
		}
		if more && bytes.Equal(sorted.Key(), key) {
			return nil
		}
		return suspects.Add(ctx, key, identityIn(value))
	})
	for ; more; more = sorted.Next() {
		cost.Keys++
	}
	if err = errors.Join(ignoring(errEnough, err), sorted.Err()); err != nil {
		suspects.Close()
		return nil, err
	}
	return suspects, nil
}

func ignoring(harmless, err error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}

// emitGone gives a delete for each suspect that the source now says is gone, and closes suspects. It runs between
// two pages of the feed, so the change that brings a document back comes after its delete.
func (s *Sync) emitGone(ctx context.Context, began time.Time, suspects *extsort.Sorter, emit func(*page) error) error {
	defer suspects.Close()
	sorted, err := suspects.Sort(ctx)
	if err != nil {
		return err
	}
	var identities doc.Batch
	for more := sorted.Next(); more; {
		identities.Reset(doc.BSON)
		for identities.Valid = true; more && !identities.Full(checkedAtOnce); more = sorted.Next() {
			identities.Add(sorted.Value())
		}
		p, err := s.confirmGone(ctx, &identities)
		if err == nil {
			err = emit(p)
		}
		if err != nil {
			return err
		}
	}
	if err := sorted.Err(); err != nil {
		return err
	}
	last := newPage()
	last.swept = began
	return emit(last)
}

func (s *Sync) confirmGone(ctx context.Context, identities *doc.Batch) (*page, error) {
	var cost Sweeps
	defer s.account(&cost)()
	var present []bool
	var version string
	err := s.engine.Retry(ctx, s.engine.BatchTimeout(), func(ctx context.Context) (err error) {
		if present, err = s.feed.Present(ctx, identities); err == nil {
			version, err = s.Source.Version(ctx)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if version != s.sourceVersion { // which must not empty the target
		return nil, fmt.Errorf("it was dropped, replaced or rebuilt, so %w", connector.ErrExpired)
	}
	p := newPage()
	p.Docs.Valid = true
	for i, present := range present {
		if !present {
			p.Add(connector.Change{Op: s.sweptOp()}, identities.Doc(i))
			cost.Gone++
		}
	}
	return p, nil
}

// A sweeper looks for suspects now and then, beside the feed. The zero value finds none.
type sweeper struct{ found chan finding }

type finding struct {
	began    time.Time
	suspects *extsort.Sorter
	err      error
}

// start returns the function that ends the sweeping.
func (w *sweeper) start(ctx context.Context, s *Sync) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	w.found = make(chan finding)
	go func() {
		defer close(w.found)
		for due := time.Now(); fault.Sleep(ctx, sweepEvery) == nil; {
			began := time.Now()
			if began.Before(due) && !s.clashing.Load() {
				continue
			}
			found := finding{began: began}
			err := fault.Guard(func() (err error) {
				found.suspects, err = s.findSuspects(ctx)
				return err
			})()
			if _, passing := fault.IsTransient(err); passing && ctx.Err() == nil {
				s.note("a sweep failed, and the next will make up for it: " + err.Error())
				continue
			}
			due = time.Now().Add(sweepRest * time.Since(began))
			found.err = err
			w.found <- found
		}
	}()
	return func() {
		cancel()
		for unused := range w.found {
			if unused.err == nil {
				unused.suspects.Close()
			}
		}
	}
}

// collect emits the deletes of a sweep, if one has ended.
func (w *sweeper) collect(ctx context.Context, s *Sync, emit func(*page) error) error {
	select {
	case f, open := <-w.found:
		if !open || f.err != nil {
			return f.err
		}
		return s.emitGone(ctx, f.began, f.suspects, emit)
	default:
		return nil
	}
}
