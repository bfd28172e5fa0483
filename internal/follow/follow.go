// Package follow keeps a target in step with a source. It pins a position in the
// source's feed, has the engine copy a snapshot, and then applies the changes in
// windows. docs/architecture.md explains why each arrives exactly once.
package follow

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"dochaul/internal/connector"
	"dochaul/internal/doc"
	"dochaul/internal/store"
	"dochaul/internal/store/lease"
	"dochaul/internal/transfer"
)

// A Group holds what the syncs of one run share.
type Group struct {
	engine *transfer.Engine
	// began is the moment that Options.Once catches up with.
	began time.Time
	// heavy bounds the snapshots and sweeps that run at one time.
	heavy  *semaphore.Weighted
	budget *budget
}

// NewGroup returns the group of a run that began at a moment.
func NewGroup(engine *transfer.Engine, began time.Time) *Group {
	return &Group{engine: engine, began: began, heavy: semaphore.NewWeighted(int64(engine.Parallel())), budget: new(budget)}
}

// A Spec says what one sync does.
type Spec struct {
	// Spec has no Target, Mode, Blank, Tap or Crew.
	transfer.Spec
	Options
	// Name is the same for the same sync, from any state, and safe in any other name.
	Name string
	// RunID is the same for the attempts whose counts add up.
	RunID   string
	Restart bool

	Followed connector.Followable
	// Selective says that the source leaves some documents out.
	Selective bool
	// Open looks at the target. Write has the user's options for it.
	Open  func(context.Context, connector.WriteOptions) (connector.Target, error)
	Write connector.WriteOptions

	// Room is for the ledger, unless the target has room of its own.
	Room Room
	// Holder is that of the lease on the target. See lease.Claim.
	Holder string
	// Cipher hides the source's keys in all that is stored.
	Cipher transfer.Cipher
	// Workers is nil unless they are to move the snapshot. It must be set if the sync has an order.
	Workers Crew
	// Tell hears of each note as it comes.
	Tell func(note string)
}

// A Room is a folder for what syncs have to remember.
type Room struct {
	Files  store.Store
	Folder string
}

// A Sync follows one source.
type Sync struct {
	Spec
	*Group
	journal transfer.Journal

	feed   connector.Feed
	about  connector.FeedInfo
	reader connector.FeedReader
	// identity picks the key of a document.
	identity doc.Pick
	// opened holds every target that has to be closed. Spec.Target is the snapshot's.
	opened []connector.Target
	// log says that each change adds a row, and keyed that the target has no transactions.
	log, keyed bool
	mirror     connector.Mirror
	ledger     *book
	// tenancy ends when the lease on the target does. That is nil until it has been taken.
	tenancy    context.Context
	evict      context.CancelCauseFunc
	lease      atomic.Pointer[lease.Lease]
	unleasable bool

	snapshot *transfer.Copy
	// stale is a snapshot to clear away.
	stale transfer.Checkpoint
	// fresh says that a position is to be pinned, and rescans that the target has the rows of an earlier one.
	fresh, rescans bool
	// indirect is progress.Indirect, as the goroutines that convert find it.
	indirect atomic.Bool

	// head is where the producer of pages is, and sequence the number of its last change.
	head     place
	sequence int64
	backlog  backlog
	// through is the feed's latest, as far as windows have come. And commitTime is what the last atomic commit took.
	through    time.Time
	commitTime time.Duration
	deferred   *deferral
	// swept is when the last sweep began whose deletes have reached a window. Clashing says that the backlog waits for the next.
	swept    time.Time
	clashing atomic.Bool
	// These are the memo's, for the goroutines that do not commit.
	epoch, sourceVersion string
	// checked is when the target's birth was last looked at.
	checked time.Time
	// saved is when the memo was last stored, and unsaved how long it may now go without.
	saved   time.Time
	unsaved time.Duration

	mu      sync.Mutex
	memo    memo
	current time.Time
	outcome Outcome
}

// An Outcome is what an attempt found that no checkpoint holds.
type Outcome struct {
	Notes  []string
	Sweeps Sweeps
	// Obstacles are the rejects that passed the limit. The position is still before them.
	Obstacles []transfer.Reject
}

// Outcome may be called at any time.
func (s *Sync) Outcome() Outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.outcome
}

// Snapshot is the copy that loads the target first.
func (s *Sync) Snapshot() *transfer.Copy { return s.snapshot }

// note passes on what the user has not heard yet.
func (s *Sync) note(notes ...string) {
	const most = 100
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, note := range notes {
		if !slices.Contains(s.outcome.Notes, note) {
			s.outcome.Notes = append(s.outcome.Notes[max(len(s.outcome.Notes)-most, 0):], note)
			s.Tell(note)
		}
	}
}

// noteSource passes on a feed's notes, which stand among those on the target.
func (s *Sync) noteSource(notes []string) {
	for _, note := range notes {
		s.note("in its source, " + note)
	}
}

func (s *Sync) progress() (_ transfer.Progress, extentKnown bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return transfer.Progress{Counts: s.memo.Counts, Current: s.current}, s.current.IsZero()
}

// Close frees what the sync holds, whether or not it has run.
func (s *Sync) Close() error {
	var errs []error
	s.closeReader()
	if s.ledger != nil {
		errs = append(errs, s.ledger.Close())
	}
	for _, target := range s.opened {
		errs = append(errs, target.Close())
	}
	if held := s.lease.Swap(nil); held != nil {
		held.Release()
	}
	s.ledger, s.opened = nil, nil
	return errors.Join(errs...)
}
