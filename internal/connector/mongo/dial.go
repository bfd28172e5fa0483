package mongo

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/auth"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/description"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"

	"dochaul/internal/fault"
)

func dial(ctx context.Context, uri string) (*client, error) {
	opts := options.Client().SetAppName("dochaul").SetServerSelectionTimeout(selectionTimeout).ApplyURI(standardURI(uri))
	if err := opts.Validate(); err != nil {
		if errors.As(err, new(url.EscapeError)) { // it quotes what may be part of a password
			err = errors.New("a % must be written %25")
		}
		return nil, fault.Refuse("the connection string is not usable: %v", err)
	}
	c := &client{writeConcern: opts.WriteConcern, readPref: opts.ReadPreference, readConcern: opts.ReadConcern, distance: new(distance)}
	if c.writeConcern == nil {
		c.writeConcern = new(writeconcern.WriteConcern)
	}
	if c.writeConcern.W == nil {
		c.writeConcern.W = "majority"
	}
	if err := c.connect(opts); err != nil {
		return nil, fault.Refuse("the connection string is not usable: %v", err)
	}

	// A server can accept a connection and then say nothing.
	ctx, cancel := context.WithTimeout(ctx, *opts.ServerSelectionTimeout+selectionTimeout)
	defer cancel()
	err := c.greet(ctx, opts)
	if err == nil {
		if !c.cosmos {
			c.clock, c.floor, c.nudged = new(clusterClock), new(atomic.Uint64), new(atomic.Pointer[time.Time])
		}
		return c, nil
	}
	if deadline, _ := ctx.Deadline(); !time.Now().Before(deadline) {
		err = errors.New("the server took the connection but did not answer in time; check its load, and any proxy on the way")
	}
	return nil, errors.Join(err, c.close())
}

// greet signs in, and finds out what the server is.
func (c *client) greet(ctx context.Context, opts *options.ClientOptions) error {
	// This waits for the handshake that any command would, and sends nothing itself.
	selecting, cancel := context.WithTimeout(ctx, cmp.Or(*opts.ServerSelectionTimeout, time.Hour))
	defer cancel()
	if _, err := c.topology.SelectServer(selecting, firstToAnswer{&c.server}); err != nil {
		return explain(err)
	}
	if !c.speaks(wireOpMsg) {
		speakLegacy(opts)
		if err := errors.Join(c.close(), c.connect(opts)); err != nil {
			return err
		}
	}
	op := c.operation("admin", bson.D{{Key: "ping", Value: 1}})
	op.ProcessResponseFn = func(_ context.Context, _ bsoncore.Document, info driver.ResponseInfo) error {
		c.server = info.ConnectionDescription
		return nil
	}
	if err := c.persist(ctx, func() error { return c.execute(ctx, op) }); err != nil {
		return err
	}
	if err := c.recognizeCosmos(ctx, opts); err != nil || c.cosmos || c.speaks(wireOpMsg) {
		return err
	}
	// These have no UUIDs to tell a swap by, and pass over options that keep a document as it is.
	return fault.Refuse("the server is older than MongoDB 3.6; upgrade it, or copy the files that its mongodump writes")
}

// firstToAnswer selects any server that has described itself, and keeps the description.
type firstToAnswer struct{ found *description.Server }

func (f firstToAnswer) SelectServer(_ description.Topology, known []description.Server) ([]description.Server, error) {
	if len(known) > 0 {
		*f.found = known[0]
	}
	return known, nil
}

// speaks reports whether the server has a wire version. A load balancer states none at first, and has all.
func (c *client) speaks(version int32) bool {
	return c.server.WireVersion == nil || c.server.WireVersion.Max >= version
}

func (c *client) connect(opts *options.ClientOptions) (err error) {
	if opts.Auth != nil {
		c.authenticator, err = auth.CreateAuthenticator(opts.Auth.AuthMechanism, topology.ConvertCreds(opts.Auth), opts.HTTPClient)
		if err != nil {
			return err
		}
	}
	config, err := topology.NewAuthenticatorConfig(c.authenticator, topology.WithAuthConfigClientOptions(opts))
	if err != nil {
		return err
	}
	if c.topology, err = topology.New(config); err != nil {
		return err
	}
	return c.topology.Connect()
}

func (c *client) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), farewellTimeout)
	defer cancel()
	return c.topology.Disconnect(ctx)
}
