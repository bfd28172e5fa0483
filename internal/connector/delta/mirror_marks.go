package delta

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path"

	"dochaul/internal/store"
	"dochaul/internal/store/lease"
)

// roomFolder is hidden, by its first letter, from all readers and vacuums of a table.
const roomFolder = "_dochaul"

func (t *target) Room() (store.Store, string) { return t.store, path.Join(t.root, roomFolder) }

// Lease is not patient, since the room has a ledger that two syncs would spoil.
func (t *target) Lease(ctx context.Context, holder string) (*lease.Lease, error) {
	return lease.Claim{Holder: holder}.File(ctx, t.store, path.Join(t.root, roomFolder, "syncs", "lease"))
}

// A ticket is the txn version of one try at a window: the window's number, and then random
// bits that tell it from other tries, such as a rival's. It is 0 before the first window.
type ticket int64

const nonceBits = 28

func newTicket(number int64) ticket { return ticket(number<<nonceBits | rand.Int64N(1<<nonceBits)) }

func (t ticket) number() int64 { return int64(t >> nonceBits) }

// String sorts as tickets do.
func (t ticket) String() string {
	return fmt.Sprintf("%s%07x", spellNumber(t.number()), int64(t)&(1<<nonceBits-1))
}

// spellNumber returns the start of all the tickets of a window.
func spellNumber(number int64) string { return fmt.Sprintf("%011d-", number) }

// A markFolder has a sync's marks, for which a txn has no room. Each is written
// before its commit and named by its ticket, so the table says which one counts.
type markFolder struct {
	store  store.Store
	folder string
}

func (f markFolder) path(t ticket) string { return path.Join(f.folder, t.String()+".json") }

func (f markFolder) write(ctx context.Context, t ticket, mark json.RawMessage) error {
	return f.store.Put(ctx, f.path(t), mark, store.Any)
}

func (f markFolder) read(ctx context.Context, t ticket) (json.RawMessage, error) {
	return store.ReadFile(ctx, f.store, f.path(t))
}

func (f markFolder) remove(ctx context.Context, t ticket) error {
	return f.store.Remove(ctx, f.path(t))
}

// sweep removes the marks that can no longer count, now that a ticket has been committed.
func (f markFolder) sweep(ctx context.Context, committed ticket) error {
	for file, err := range f.store.Scan(ctx, f.folder, "") {
		if err == nil && file.Path != f.path(committed) && path.Base(file.Path) < spellNumber(committed.number()+1) {
			err = f.store.Remove(ctx, file.Path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
