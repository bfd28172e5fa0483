package cosmos

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"dochaul/internal/connector"
	"dochaul/internal/connector/cosmos/rest"
	stored "dochaul/internal/store"
	"dochaul/internal/store/lease"
)

// A sync's lease is the comment of a stored procedure that does nothing. An item
// would show in queries and the change feed, and a container of its own would cost throughput.
const leaseID, leaseHead, leaseTail = "dochaul-lease", "function () { /* ", " */ }"

type script struct {
	ID   string     `json:"id"`
	Body string     `json:"body"`
	ETag stored.Tag `json:"_etag,omitempty"`
}

// parseScript returns an empty one for what is none.
func parseScript(text json.RawMessage) (s script) {
	_ = json.Unmarshal(text, &s)
	return s
}

func isLease(text json.RawMessage) bool { return parseScript(text).ID == leaseID }

func (t *target) Lease(ctx context.Context, holder string) (*lease.Lease, error) {
	c, err := t.client.Container(ctx, t.name.db, t.name.name)
	if c == nil {
		return nil, cmp.Or(err, connector.ErrGone)
	}
	held, err := lease.Claim{Holder: holder, Patient: true}.Slot(ctx, &leaseSlot{t, c})
	if isDeclined(err) {
		err = connector.Unleasable(fmt.Sprintf("the stored procedure %s cannot be written: %v", leaseID, err))
	}
	return held, err
}

// A leaseSlot follows the container's name, since a restart may delete an empty one and create it again.
type leaseSlot struct {
	*target
	container *rest.Container
}

func (s *leaseSlot) String() string {
	return fmt.Sprintf("the stored procedure %s of %s", leaseID, s.name)
}

func (s *leaseSlot) Fetch(ctx context.Context) ([]byte, stored.Tag, error) {
	text, err := s.container.Script(ctx, rest.Procedures, leaseID)
	if rest.Is(err, rest.Missing) {
		return nil, stored.Absent, nil
	}
	found := parseScript(text)
	return []byte(strings.TrimSuffix(strings.TrimPrefix(found.Body, leaseHead), leaseTail)), found.ETag, err
}

func (s *leaseSlot) Swap(ctx context.Context, content []byte, over stored.Tag) (_ stored.Tag, err error) {
	text, _ := json.Marshal(script{ID: leaseID, Body: leaseHead + string(content) + leaseTail})
	if over == stored.Absent {
		text, err = s.container.CreateScript(ctx, rest.Procedures, text)
	} else {
		text, err = s.container.ReplaceScript(ctx, rest.Procedures, leaseID, text, string(over))
	}
	return parseScript(text).ETag, s.asConflict(ctx, err)
}

func (s *leaseSlot) Vacate(ctx context.Context, over stored.Tag) error {
	return s.asConflict(ctx, s.container.DeleteScript(ctx, rest.Procedures, leaseID, string(over)))
}

// asConflict returns store.ErrConflict for an error which says that the script is not as it was expected to be.
func (s *leaseSlot) asConflict(ctx context.Context, err error) error {
	if errors.Is(err, rest.ErrReplaced) {
		if successor, _ := s.client.Container(ctx, s.name.db, s.name.name); successor != nil {
			s.container = successor
			return stored.ErrConflict
		}
	}
	answer, answered := errors.AsType[*rest.Error](err)
	if rest.Is(err, rest.Conflict) || rest.Is(err, rest.Missing) || answered && answer.Code == http.StatusPreconditionFailed {
		return stored.ErrConflict
	}
	return err
}
