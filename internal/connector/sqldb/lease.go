package sqldb

import (
	"context"
	"crypto/sha256"
	"fmt"

	stored "dochaul/internal/store"
	"dochaul/internal/store/lease"
)

func (t *target) Lease(ctx context.Context, holder string) (*lease.Lease, error) {
	if err := t.found(ctx, t.name); err != nil {
		return nil, err
	}
	slot := leaseSlot{t.store, t.name.beside(marksTable), fmt.Sprintf("lease-%x", sha256.Sum256([]byte(t.name.name)))}
	return lease.Claim{Holder: holder, Patient: true}.Slot(ctx, slot)
}

// A leaseSlot is a lease.Slot in a row of the marks table. Its content is its own tag.
type leaseSlot struct {
	*store
	marks tableName
	id    string
}

func (s leaseSlot) String() string { return fmt.Sprintf("the row %s of %s", s.id, s.path(s.marks)) }

func (s leaseSlot) Fetch(ctx context.Context) (content []byte, _ stored.Tag, _ error) {
	_, err := oneRow(ctx, s.catalog(), s.traits().statement("SELECT mark FROM", s.marks, "WHERE load_id = ?"), []any{s.id}, &content)
	return content, stored.Tag(content), s.explain(err, "read %s", s)
}

func (s leaseSlot) Swap(ctx context.Context, content []byte, over stored.Tag) (stored.Tag, error) {
	if over == stored.Absent {
		return stored.Tag(content), s.change(ctx, "INSERT INTO", "VALUES (?, 0, 0, ?)", s.id, string(content))
	}
	return stored.Tag(content), s.change(ctx, "UPDATE", "SET mark = ? WHERE load_id = ? AND mark = ?", string(content), s.id, string(over))
}

func (s leaseSlot) Vacate(ctx context.Context, over stored.Tag) error {
	return s.change(ctx, "DELETE FROM", "WHERE load_id = ? AND mark = ?", s.id, string(over))
}

// change runs a statement that has to apply to one row.
func (s leaseSlot) change(ctx context.Context, verb, text string, args ...any) error {
	var rows int64
	err := s.transact(ctx, func(tx transaction) error {
		result, err := tx.ExecContext(ctx, s.traits().statement(verb, s.marks, text), args...)
		if err == nil {
			rows, err = result.RowsAffected()
		}
		return err
	})
	if v, _ := s.judge(err); v.cause == causeDuplicate || err == nil && rows == 0 {
		return stored.ErrConflict
	}
	return s.explain(err, "write %s", s)
}
