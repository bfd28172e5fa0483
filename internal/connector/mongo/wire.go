package mongo

// This file, dial.go, legacy.go and feed_time.go use the driver's low-level operations. They skip
// the decoding and copying that cost the high-level API most of its time, and
// come with no promise of stability, so go.mod pins the driver.

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/auth"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/description"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/session" //nolint:staticcheck // as unstable as the rest
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
)

const (
	// selectionTimeout is how long a command waits for a server, unless the URI
	// says otherwise. The engine retries, so it need not outlast an election.
	selectionTimeout = 5 * time.Second
	// farewellTimeout bounds the courtesy of closing a cursor or a connection.
	farewellTimeout = time.Second
)

type clusterClock = session.ClusterClock //nolint:staticcheck // an operation takes no other

// A client runs commands on one deployment. The driver finds the servers,
// authenticates and pools connections; it never retries.
type client struct {
	topology      *topology.Topology
	authenticator driver.Authenticator
	writeConcern  *writeconcern.WriteConcern
	// readPref and readConcern are nil on a client that reads the primary's latest data.
	readPref    *readpref.ReadPref
	readConcern *readconcern.ReadConcern
	// clock passes the cluster's time from server to server. It is nil for Cosmos DB.
	clock *clusterClock
	// floor, once above 0, replaces readConcern: queries see what a majority has, up to that time at least.
	floor *atomic.Uint64
	// nudged is when a change stream last hurried the shards along.
	nudged *atomic.Pointer[time.Time]
	// server describes the first server that answered.
	server description.Server
	// cosmos says that it is Azure Cosmos DB for MongoDB (RU), and account which one.
	cosmos   bool
	account  string
	distance *distance
	// meter counts throttles, and holds a worker's commands back.
	meter *connector.Meter
}

// primary returns a client on the same connections that reads the primary's latest data.
func (c *client) primary() *client {
	primary := *c
	primary.readPref, primary.readConcern, primary.floor = nil, nil, nil
	return &primary
}

// metered returns a client on the same connections that counts its throttles.
func (c *client) metered(meter *connector.Meter) *client {
	metered := *c
	metered.meter = meter
	return &metered
}

// routed reports whether the client talks to the routers of a sharded cluster.
func (c *client) routed() bool {
	return c.server.Kind == description.ServerKindMongos || c.server.Kind == description.ServerKindLoadBalancer
}

func (c *client) operation(db string, command bson.D) driver.Operation {
	return driver.Operation{
		Deployment:     c.topology,
		Authenticator:  c.authenticator,
		Database:       db,
		ReadPreference: c.readPref,
		Clock:          c.clock,
		OmitMaxTimeMS:  true,
		CommandFn: func(dst []byte, _ description.SelectedServer) ([]byte, error) {
			body, err := bson.Marshal(command)
			if err != nil {
				return nil, err
			}
			return append(dst, body[4:len(body)-1]...), nil
		},
	}
}

func (c *client) execute(ctx context.Context, op driver.Operation) error {
	return c.explain(c.send(ctx, op))
}

// send returns the driver's own errors.
func (c *client) send(ctx context.Context, op driver.Operation) error {
	if _, err := c.meter.Hold(ctx); err != nil {
		return err
	}
	began := time.Now()
	err := op.Execute(ctx)
	if err == nil {
		c.distance.observe(time.Since(began))
	}
	return err
}

// explain also counts an error that is a throttle.
func (c *client) explain(err error) error {
	if err = explain(err); c.throttled(err) {
		c.meter.Throttled()
	}
	return err
}

// ask runs a command that is harmless to repeat, and returns its reply.
func (c *client) ask(ctx context.Context, db string, command bson.D) (reply bson.Raw, err error) {
	op := c.operation(db, command)
	op.ProcessResponseFn = func(_ context.Context, response bsoncore.Document, _ driver.ResponseInfo) error {
		reply = bson.Raw(response)
		return nil
	}
	if err := c.persist(ctx, func() error { return c.execute(ctx, op) }); err != nil {
		return nil, err
	}
	return reply, nil
}

// change runs a command that changes a collection's definition, under the write concern.
func (c *client) change(ctx context.Context, db string, command bson.D) error {
	op := c.operation(db, command)
	op.Type, op.WriteConcern = driver.Write, c.writeConcern
	return c.persist(ctx, func() error { return c.execute(ctx, op) })
}

// write runs an insert, update or delete with its statements in the named
// sequence. It returns the server's count, and its errors for single statements.
func (c *client) write(ctx context.Context, db string, command bson.D, sequence string, statements []bsoncore.Document,
	ordered bool,
) (count int, failures []writeFailure, err error) {
	op := c.operation(db, append(command, bson.E{Key: "ordered", Value: ordered}))
	op.Type, op.WriteConcern = driver.Write, c.writeConcern
	op.Batches = &driver.Batches{Identifier: sequence, Documents: statements, Ordered: &ordered}
	op.ProcessResponseFn = func(_ context.Context, response bsoncore.Document, _ driver.ResponseInfo) error {
		n, _ := response.Lookup("n").AsInt64OK()
		count += int(n)
		return nil
	}
	err = c.send(ctx, op)
	if partial, ok := errors.AsType[driver.WriteCommandError](err); ok && partial.WriteConcernError == nil {
		for _, e := range partial.WriteErrors {
			failures = append(failures, writeFailure{
				index:       int(e.Index),
				serverError: serverError{code: int(e.Code), message: e.Message},
				reply:       bson.Raw(e.Raw),
			})
		}
		return count, failures, nil
	}
	return count, nil, c.explain(err)
}

// writeOne is write for one statement.
func (c *client) writeOne(ctx context.Context, n namespace, v verb, statement any, options ...bson.E) (int, []writeFailure, error) {
	raw, err := bson.Marshal(statement)
	if err != nil {
		return 0, nil, err
	}
	return c.write(ctx, n.db, append(bson.D{{Key: v.command, Value: n.name}}, options...), v.sequence, []bsoncore.Document{raw}, true)
}

// A cursor yields the documents of a query, a page at a time.
type cursor struct {
	client *client
	pages  *driver.BatchCursor
	// pause is taken before each further page.
	pause time.Duration
	// rest holds the array elements of the page that have not been returned.
	rest []byte
}

// query runs a command that returns a cursor.
func (c *client) query(ctx context.Context, db string, command bson.D) (*cursor, error) {
	var first driver.CursorResponse
	op := c.operation(db, command)
	if name := command[0].Key; name == "find" || name == "aggregate" {
		op = c.reading(db, command)
	} else if c.floor != nil && c.floor.Load() > 0 {
		op.ReadPreference = nil // a secondary lists collections and indexes without waiting for the floor
	}
	op.ProcessResponseFn = func(_ context.Context, response bsoncore.Document, info driver.ResponseInfo) error {
		body, err := driver.ExtractCursorDocument(response)
		if err == nil {
			first, err = driver.NewCursorResponse(body, info)
		}
		return err
	}
	if err := c.execute(ctx, op); err != nil {
		return nil, err
	}
	pages, err := driver.NewBatchCursor(first, nil, c.clock, driver.CursorOptions{Authenticator: c.authenticator})
	return &cursor{client: c, pages: pages}, err
}

// next returns the next document, or nil at the end. If it has to fetch a page,
// it asks for pageSize documents, or for the server's choice if that is 0.
func (c *cursor) next(ctx context.Context, pageSize int) ([]byte, error) {
	for len(c.rest) == 0 {
		if c.pages.ID() != 0 {
			if err := fault.Sleep(ctx, c.pause); err != nil {
				return nil, err
			}
		}
		c.pages.SetBatchSize(int32(pageSize))
		switch {
		case c.pages.Next(ctx):
			page := c.pages.Batch().List
			c.rest = page[4 : len(page)-1]
		case c.pages.Err() != nil:
			return nil, c.client.explain(c.pages.Err())
		case c.pages.ID() == 0:
			return nil, nil
		}
	}
	element, rest, ok := bsoncore.ReadElement(c.rest)
	if !ok {
		return nil, errors.New("the server sent a malformed reply")
	}
	c.rest = rest
	return element[len(element.KeyBytes())+2:], nil
}

// page returns the next page as an array, even if it is empty, and the resume token after it, if any.
// The server may take the time of wait, unless that is 0, to find a first document.
func (c *cursor) page(ctx context.Context, size int, wait time.Duration) (documents, token []byte, err error) {
	if c.pages.SetBatchSize(int32(size)); wait > 0 {
		c.pages.SetMaxAwaitTime(wait)
	}
	if c.pages.Next(ctx) {
		documents = c.pages.Batch().List
	} else if err = c.client.explain(c.pages.Err()); err == nil && c.pages.ID() == 0 {
		err = fault.Transient(errors.New("the server closed the cursor"), 0)
	}
	return documents, c.pages.PostBatchResumeToken(), err
}

func (c *cursor) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), farewellTimeout)
	defer cancel()
	return explain(c.pages.Close(ctx))
}

// each calls visit with every document that a command returns.
func (c *client) each(ctx context.Context, db string, command bson.D, visit func(bson.Raw)) error {
	if !c.cosmos {
		return c.stream(ctx, db, command, func(document []byte) error { visit(document); return nil })
	}
	// A throttled cursor may have lost its place, so the command starts again.
	var all []bson.Raw
	err := c.persist(ctx, func() error {
		all = nil
		return c.stream(ctx, db, command, func(document []byte) error { all = append(all, document); return nil })
	})
	for i := 0; i < len(all) && err == nil; i++ {
		visit(all[i])
	}
	return err
}

func (c *client) stream(ctx context.Context, db string, command bson.D, visit func([]byte) error) error {
	documents, err := c.query(ctx, db, command)
	if err != nil {
		return err
	}
	defer func() { _ = documents.close() }() // the server also expires it
	for {
		document, err := documents.next(ctx, 0)
		if document == nil {
			return err
		}
		if err := visit(document); err != nil {
			return err
		}
	}
}

// explain turns an error of the driver into one for the user, and classifies it.
func explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if selection, ok := errors.AsType[topology.ServerSelectionError](err); ok {
		return fault.Transient(unreachable(selection.Desc.Servers), 0)
	}
	if partial, ok := errors.AsType[driver.WriteCommandError](err); ok && partial.WriteConcernError != nil {
		e := partial.WriteConcernError
		return serverError{code: int(e.Code), message: "the write concern was not met: " + e.Message}.classified()
	}
	answer, answered := errors.AsType[driver.Error](err)
	if answered && answer.Code != 0 {
		e := serverError{code: int(answer.Code), message: answer.Message}
		if answer.HasErrorLabel(driver.ErrRetryableError) || answer.HasErrorLabel(labelResumable) {
			return fault.Transient(e, answer.BaseBackoff)
		}
		return e.classified()
	}
	if _, ok := errors.AsType[*auth.Error](err); ok && !answer.NetworkError() {
		return fmt.Errorf("signing in failed: %w", rootCause(err))
	}
	if answer.NetworkError() || errors.As(err, new(topology.ConnectionError)) || errors.As(err, new(driver.RetryablePoolError)) {
		return fault.Transient(fmt.Errorf("the connection was lost: %w", rootCause(err)), 0)
	}
	return err
}

func unreachable(servers []description.Server) error {
	for _, server := range servers {
		if server.LastError != nil {
			return fmt.Errorf("cannot reach %s: %w; check the host, the port and the TLS settings",
				server.Addr, rootCause(server.LastError))
		}
	}
	return errors.New("no suitable server answered in time; check the host, the port, and replicaSet " +
		"or readPreference in the connection string, or add directConnection=true")
}
