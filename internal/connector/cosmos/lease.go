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
const leaseID, leaseCode = "dochaul-lease", "function () {} // "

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

func (t *target) Lease(ctx context.Context, holder string) (context.Context, func(), error) {
	c, err := t.client.Container(ctx, t.name.db, t.name.name)
	if c == nil {
		return nil, nil, cmp.Or(err, connector.ErrGone)
	}
	held, release, err := lease.Claim{Holder: holder, Patient: true}.Slot(ctx, leaseSlot{c})
	if isDeclined(err) {
		err = connector.Unleasable(fmt.Sprintf("the stored procedure %s cannot be written: %v", leaseID, err))
	}
	return held, release, err
}

type leaseSlot struct{ container *rest.Container }

func (s leaseSlot) String() string {
	return fmt.Sprintf("the stored procedure %s of %s", leaseID, s.container)
}

func (s leaseSlot) Fetch(ctx context.Context) ([]byte, stored.Tag, error) {
	text, err := s.container.Script(ctx, rest.Procedures, leaseID)
	if rest.Is(err, rest.Missing) {
		return nil, stored.Absent, nil
	}
	found := parseScript(text)
	return []byte(strings.TrimPrefix(found.Body, leaseCode)), found.ETag, err
}

func (s leaseSlot) Swap(ctx context.Context, content []byte, over stored.Tag) (_ stored.Tag, err error) {
	text, _ := json.Marshal(script{ID: leaseID, Body: leaseCode + string(content)})
	if over == stored.Absent {
		text, err = s.container.CreateScript(ctx, rest.Procedures, text)
	} else {
		text, err = s.container.ReplaceScript(ctx, rest.Procedures, leaseID, text, string(over))
	}
	return parseScript(text).ETag, asConflict(err)
}

func (s leaseSlot) Vacate(ctx context.Context, over stored.Tag) error {
	return asConflict(s.container.DeleteScript(ctx, rest.Procedures, leaseID, string(over)))
}

// asConflict returns store.ErrConflict for an answer which says that a script is not as it was expected to be.
func asConflict(err error) error {
	answer, answered := errors.AsType[*rest.Error](err)
	if rest.Is(err, rest.Conflict) || rest.Is(err, rest.Missing) || answered && answer.Code == http.StatusPreconditionFailed {
		return stored.ErrConflict
	}
	return err
}
