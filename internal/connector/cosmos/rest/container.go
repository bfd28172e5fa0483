package rest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
)

// A Container is one that was found or created. If another takes its name,
// calls fail with ErrReplaced. It is safe for concurrent use.
type Container struct {
	Database, Name string
	// RID tells it from earlier and later containers of its name.
	RID string
	// Definition is the JSON that the service gave.
	Definition json.RawMessage
	Key        KeyDefinition
	// Items and Bytes are what it held when it was looked up. They lag behind, and are 0 if unknown.
	Items, Bytes int64

	client    *Client
	link      string
	routing   atomic.Pointer[Routing]
	rerouting lock
	session   session
	// pageCost is for a page of items, changesCost for one of changes, and operationCost for an operation of each verb.
	pageCost      cost
	changesCost   cost
	operationCost [len(verbs)]cost
}

// ErrReplaced says that a container was deleted, and perhaps created again.
var ErrReplaced = errors.New("was deleted or replaced")

// Container returns nil if there is none of that name, or no such database.
func (c *Client) Container(ctx context.Context, db, name string) (*Container, error) {
	answer, err := c.call(ctx, onResource(http.MethodGet, databaseLink(db), "colls", name).with("X-Ms-Documentdb-Populatequotainfo", "true"))
	if err != nil {
		return nil, unless(isAbsent(err), err)
	}
	return c.newContainer(db, name, answer)
}

func (c *Client) newContainer(db, name string, answer response) (_ *Container, err error) {
	found := &Container{
		Database: db, Name: name, RID: textOf(answer.body, "_rid"), Definition: answer.body,
		client: c, link: databaseLink(db) + "/colls/" + name, rerouting: newLock(),
	}
	if found.Key, err = ParseKeyDefinition(answer.body); err != nil {
		return nil, unreadable(found.String(), err)
	}
	for usage := range strings.SplitSeq(answer.header.Get("X-Ms-Resource-Usage"), ";") {
		switch name, value, _ := strings.Cut(usage, "="); name {
		case "documentsCount":
			found.Items = int64(amount(value))
		case "documentsSize":
			found.Bytes = int64(amount(value)) << 10
		}
	}
	return found, nil
}

func (c *Container) String() string { return c.Database + "." + c.Name }

// pinned makes a request fail if the container's name has passed to another.
func (c *Container) pinned(r *request) *request {
	return r.with("X-Ms-Cosmos-Intended-Collection-Rid", c.RID)
}

// explain turns an answer which suggests that the container is gone into ErrReplaced, if it is.
func (c *Container) explain(ctx context.Context, err error) error {
	answer, ok := errors.AsType[*Error](err)
	if !ok || answer.Status != staleName && answer.Status != wrongRID && !isAbsent(err) {
		return err
	}
	switch now, lookUpErr := c.client.Container(ctx, c.Database, c.Name); {
	case lookUpErr != nil:
		return lookUpErr
	case now == nil || now.RID != c.RID:
		return fmt.Errorf("the container %s %w", c, ErrReplaced)
	}
	return err
}

// call is Client.call for a request inside the container.
func (c *Container) call(ctx context.Context, r *request) (response, error) {
	answer, err := c.client.call(ctx, c.pinned(r))
	return answer, c.explain(ctx, err)
}

// A ScriptKind is one of the feeds of a container's JavaScript.
type ScriptKind string

// The kinds of script.
const (
	Procedures ScriptKind = "sprocs"
	Triggers   ScriptKind = "triggers"
	Functions  ScriptKind = "udfs"
)

var scriptMembers = map[ScriptKind]string{Procedures: "StoredProcedures", Triggers: "Triggers", Functions: "UserDefinedFunctions"}

// Scripts returns those of one kind, as the service gives them.
func (c *Container) Scripts(ctx context.Context, kind ScriptKind) ([]json.RawMessage, error) {
	scripts, err := c.client.list(ctx, c.pinned(onFeed(http.MethodGet, c.link, string(kind))), scriptMembers[kind])
	return scripts, c.explain(ctx, err)
}

// Replace gives the container another definition, with the same keys.
func (c *Container) Replace(ctx context.Context, definition []byte) error {
	_, err := c.call(ctx, onResource(http.MethodPut, databaseLink(c.Database), "colls", c.Name).withJSON(definition))
	return err
}

// Script returns the one with that id. The error is Missing if there is none.
func (c *Container) Script(ctx context.Context, kind ScriptKind, id string) (json.RawMessage, error) {
	answer, err := c.call(ctx, onResource(http.MethodGet, c.link, string(kind), id))
	return answer.body, err
}

// CreateScript returns the script as it is stored. It fails with a Conflict if the id is taken.
func (c *Container) CreateScript(ctx context.Context, kind ScriptKind, script []byte) (json.RawMessage, error) {
	answer, err := c.call(ctx, onFeed(http.MethodPost, c.link, string(kind)).withJSON(script))
	return answer.body, err
}

// ReplaceScript returns the script as it is stored. IfMatch, if set, is the _etag that the old one must have.
func (c *Container) ReplaceScript(ctx context.Context, kind ScriptKind, id string, script []byte, ifMatch string) (json.RawMessage, error) {
	answer, err := c.call(ctx, onResource(http.MethodPut, c.link, string(kind), id).withJSON(script).with("If-Match", ifMatch))
	return answer.body, err
}

// DeleteScript removes a script if it has the _etag.
func (c *Container) DeleteScript(ctx context.Context, kind ScriptKind, id, ifMatch string) error {
	_, err := c.call(ctx, onResource(http.MethodDelete, c.link, string(kind), id).with("If-Match", ifMatch))
	return err
}

// A cost is a moving average of what something was charged, in thousandths of a request unit.
type cost struct{ average atomic.Int64 }

// expected returns request units: guess, until something has been learned.
func (c *cost) expected(guess float64) float64 {
	if average := c.average.Load(); average > 0 {
		return float64(average) / 1000
	}
	return guess
}

// learn may lose one of two concurrent updates, which an estimate can bear.
func (c *cost) learn(charge float64) {
	c.average.Store(int64(1000 * (3*c.expected(charge) + charge) / 4))
}
