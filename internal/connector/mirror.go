package connector

import (
	"context"
	"encoding/json"
	"errors"

	"dochaul/internal/doc"
	"dochaul/internal/schema"
	"dochaul/internal/store"
	"dochaul/internal/store/lease"
)

// OpField is the int32 field in which a row tells the Op of its change. The rows of a log get its number and its time too.
const (
	OpField       = "__usr_opType"
	SequenceField = "__usr_seq"
	TimeField     = "__usr_time"
)

// Syncing tells a target that a sync writes it, in its first load as well as later.
type Syncing struct {
	// SourceKey names the top-level fields that identify a source's documents, unless that is _id.
	// It takes the place of _id as the key of a target that has none of its own and is given none.
	SourceKey []string
	// Outlives says that the target keeps documents that the source has lost. So it must
	// not inherit what would remove or refuse them: expiry, a cap, unique indexes, a validator.
	Outlives bool
	// Log says that each change adds a row, so a table must let keys repeat or be null.
	// A KeyedTarget gets an _id of its own for each row, which WriteOptions.Key names.
	Log bool
}

// A Syncable target can have its rows replaced and removed. Any other gets a log of changes, as
// one load after another.
type Syncable interface {
	// Locate appends a BSON document of those fields of a valid BSON row by which the target
	// finds it. It appends nothing if the row has no key. It is called concurrently, at any time.
	Locate(dst, row []byte) []byte
	// Mirror readies a target that has not been prepared for the changes of the sync with a
	// name, which is safe in any other. The mode is Upsert, or Insert for the Log of a table.
	// The result is a KeyedMirror, whose object a load has made, or an AtomicMirror, which makes its own if need be.
	Mirror(ctx context.Context, name string) (Mirror, error)
}

// A Mirror is a target that follows a source. Closing the target closes it.
type Mirror interface {
	// Birth returns a value that changes when the object is dropped, overwritten by a load or replaced by another,
	// and is empty while there is none. It asks the store each time.
	Birth(ctx context.Context) (string, error)
}

// An Action is what a mirror does with documents.
type Action uint8

const (
	// Put stores each row whole, in place of the one with its key.
	Put Action = iota
	// Remove takes documents from Locate, and removes their rows if they are there.
	Remove
	// Mark takes documents from Locate with OpField added, and sets that field in their rows if they are there.
	Mark
	// Exchange is Put for rows that were refused as duplicates, perhaps because they trade
	// unique values with each other. The old version of a row that is still refused stays.
	Exchange
)

// A KeyedMirror has no transactions. Its edits are harmless to repeat.
type KeyedMirror interface {
	Mirror
	// Edit is KeyedTarget.Write for an action. No key is in two calls at once.
	Edit(ctx context.Context, action Action, write Write) ([]Refusal, error)
}

// An AtomicMirror commits each window of changes together with a mark of how far the sync has come.
type AtomicMirror interface {
	Mirror
	// Recall returns the number and mark of the sync's last window, or 0 and nil. It waits
	// for a commit that an earlier process left under way, and clears away what that left unfinished.
	Recall(ctx context.Context) (number int64, mark json.RawMessage, err error)
	// Table returns TargetInfo's Style and Published as they are now.
	Table() (*schema.Style, *schema.Table)
	// Commit applies a window, wholly or not at all, and returns notes for the user. If the window
	// is there already, because the reply to an earlier try was lost, it does nothing and succeeds.
	// It returns schema.ErrMisfit if the rows need another Window.Table, and ErrRival if the
	// last window is not the one that it recalled or committed.
	Commit(ctx context.Context, window Window) (notes []string, err error)
}

// A Deferrer is an AtomicMirror whose commit can cost far more than its window, as the rewrite of a table does.
type Deferrer interface {
	AtomicMirror
	// Defer is Commit for a window without a Table, but only readies it, and ignores its mark. The next Commit, which has the same
	// Number, applies it before its own. Until then a window that needs other columns gets schema.ErrMisfit, with a Table or without.
	Defer(ctx context.Context, window Window) error
}

// ErrRival says that two processes are writing one sync's target.
var ErrRival = errors.New("another sync is writing to it")

// A Window is the changes of one commit, in valid BSON batches, any of which may be empty.
type Window struct {
	// Number is one more than that of the last window.
	Number int64
	// Removals, Marks and Puts take those actions, in that order. No two documents of
	// one action have the same bytes from Locate. In a Log there are only Puts, which are added.
	Removals, Marks, Puts []*doc.Batch
	// Exchange says that Puts which are refused as duplicates take that action. Without it, they
	// are only tried again after the others for as long as that helps.
	Exchange bool
	// Table is nil, or extends what AtomicMirror.Table gave so as to fit the Puts, and OpField if there are Marks.
	Table *schema.Table
	// Mark is called last before the commit, with the documents that the target did not take. A
	// Refusal's Index counts through all batches, in the order above. It returns the mark to commit.
	// If it fails, nothing is committed, and Commit returns its error.
	Mark func(refusals []Refusal) (json.RawMessage, error)
}

// A Host is a target that is made of files, and has room among them for what a sync has to remember.
type Host interface {
	// Room returns a folder that the target's readers and its upkeep leave alone. It touches nothing.
	Room() (files store.Store, folder string)
}

// A Leasable target has a place for a lease, by which a sync keeps out all others, whatever their state.
type Leasable interface {
	// Lease takes that as a lease.Claim does, and creates nothing that readers see. It returns ErrGone while
	// the place does not exist, which it will after Prepare. It returns an Unleasable if there cannot be one.
	Lease(ctx context.Context, holder string) (*lease.Lease, error)
}

// An Unleasable is the reason why a target can hold no lease.
type Unleasable string

func (u Unleasable) Error() string { return string(u) }
