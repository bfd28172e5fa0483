package mongo

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"go.mongodb.org/mongo-driver/v2/bson"

	"dochaul/internal/connector"
	"dochaul/internal/doc"
	"dochaul/internal/fault"
)

// stagingPrefix starts the name of a collection that an overwrite fills before the swap.
const stagingPrefix = "dochaul.staging."

// commandRoom is what a message needs besides its one document.
const commandRoom = 16 << 10

// writeBatch is the size of write at which a server takes documents fastest.
var writeBatch = doc.Limit{Docs: 1000, Bytes: 1 << 20}

// A setup records what a load found and decided.
type setup struct {
	// Definition is that of the collection that the load writes.
	Definition definition `json:"definition"`
	// Create says that the load creates that collection, and Inherit that it
	// does so after the source rather than after the target that it replaces.
	Create  bool `json:"create,omitempty"`
	Inherit bool `json:"inherit,omitempty"`
	// Empty says that the collection started without documents.
	Empty bool `json:"empty,omitempty"`
	// UUID is the collection's, once it exists.
	UUID  string   `json:"uuid,omitempty"`
	Notes []string `json:"notes,omitempty"`
	// DropFirst says that a restore replaces a collection in place, since one of the two is a time series.
	DropFirst bool `json:"dropFirst,omitempty"`
	// NoIDs says that a restore leaves a measurement without an _id as it is.
	NoIDs bool `json:"noIDs,omitempty"`
	// Gains lists the indexes that a restore or a sync adds to a collection that was there, and empty.
	Gains []bson.Raw `json:"gains,omitempty"`
	// InPlace says that an overwrite writes the target itself, since the server cannot rename.
	InPlace bool `json:"inPlace,omitempty"`
	// Override is the throughput during the load, and Restore the one to put back after it.
	Override connector.Throughput `json:"override,omitzero"`
	Restore  connector.Throughput `json:"restore,omitzero"`
}

// staged reports whether a load in the mode fills another collection, and swaps
// it in. A time series cannot be renamed, so a new one is filled in place.
func (s setup) staged(mode connector.Mode) bool {
	return mode == connector.Overwrite && !s.InPlace && !s.DropFirst && !has(s.Definition.Options, "timeseries")
}

type target struct {
	client *client
	name   namespace
	mode   connector.Mode
	// key lists the paths that find a document. Each is split at its dots.
	key [][]string
	// byID says that the key is _id, with Cosmos DB's shard key if there is one.
	byID bool
	// keyNames are the dotted paths of a key that was chosen, or nil.
	keyNames []string
	// guarded says that an insert fails wherever an upsert would replace.
	guarded bool
	info    connector.TargetInfo
	// documentLimit is the most bytes that a document may take.
	documentLimit int

	// These are for a sync. Spread lists the paths of a cluster's shard key that are
	// not in the key. They help find a document, which may lack them.
	sync    *connector.Syncing
	spread  [][]string
	locator locator
	// validator is the source's.
	validator []byte

	// These are for Cosmos DB. The first two are what the user asked for.
	partitionKey string
	throughput   connector.Throughput
	pacer        *pacer
	shardKey     []string
	override     connector.Override

	// These are set by Prepare.
	setup   setup
	written namespace
	// pin has the fields that keep a share's writes to that very collection.
	pin bson.D
	// fence is nil but on a worker that changes documents.
	fence *fence
	// skipValidation holds while the user may bypass a validator that came from
	// the source, whose documents can be older than it.
	skipValidation atomic.Bool
}

func (s *store) Target(ctx context.Context, path string, options connector.WriteOptions) (connector.Target, error) {
	n, err := parseNamespace(path)
	if err != nil {
		return nil, err
	}
	if !s.client.writeConcern.Acknowledged() {
		return nil, fault.Refuse("with w=0 the server confirms no write, so documents could be lost; take it out of the connection string")
	}
	t := &target{client: s.client.primary().metered(options.Meter), name: n, mode: options.Mode, sync: options.Sync, key: [][]string{{"_id"}}}
	if t.keyNames, err = chooseKey(options); err != nil {
		return nil, err
	}
	if t.keyNames != nil {
		t.key = splitPaths(t.keyNames)
	}
	t.byID = t.keyNames == nil || slices.Equal(t.keyNames, []string{"_id"})
	t.documentLimit = int(min(s.client.server.MaxDocumentSize, s.client.server.MaxMessageSize-commandRoom))
	if err := t.takeCosmosOptions(options); err != nil {
		return nil, err
	}
	existing, err := t.client.lookUp(ctx, n)
	if err != nil {
		return nil, err
	}
	t.info = connector.TargetInfo{Encoding: doc.BSON, Batch: t.client.perRequest(writeBatch), ByID: t.keyNames == nil}
	if options.AsView && t.sync != nil {
		return nil, fault.Refuse("%s would be a view, which cannot follow a source; leave it out with --exclude", n)
	}
	if options.AsView {
		return newViewTarget(t, existing, options.Like)
	}
	if t.client.cosmos {
		t.info.Batch, t.pacer = cosmosBatch, newPacer()
	}
	renames := true
	if t.mode == connector.Overwrite {
		if renames, err = t.client.canRename(ctx, n.db); err != nil {
			return nil, err
		}
	}

	source, err := definitionOf(options.Like)
	if err != nil {
		return nil, err
	}
	t.validator = source.Options.Lookup("validator").Value

	var found setup
	if existing == nil {
		found, err = t.inspectMissing(options)
	} else {
		t.info.Identity = s.identity(existing)
		inspect := t.inspectExisting
		if options.Restoring && options.Like != nil && options.Like.Kind == kindName {
			inspect = t.inspectRestored
		}
		found, err = inspect(ctx, existing, options, renames)
	}
	if err != nil {
		return nil, err
	}
	if err := t.checkWorker(found.Definition); err != nil && !options.Finishing {
		return nil, err
	}
	found.InPlace, found.NoIDs = !renames, options.Restoring && has(found.Definition.Options, "timeseries")
	t.useShardKey(found.Definition)
	t.info.Hidden = found.staged(t.mode)
	t.info.Ordered = has(found.Definition.Options, "capped")
	t.info.Solitary = t.solitary(found.Definition)
	t.info.Setup, err = json.Marshal(found)
	if found.InPlace && t.info.Occupied {
		return unswappable{t}, err
	}
	if options.Restoring && err == nil {
		return newRestoredTarget(t, found, options.Like)
	}
	return t, err
}

func (t *target) inspectMissing(options connector.WriteOptions) (found setup, err error) {
	if t.mode == connector.Update || t.mode == connector.Delete {
		return found, missing(t.name)
	}
	found = setup{Create: true, Inherit: true, Empty: true}
	d := &found.Definition
	if *d, err = definitionOf(options.Like); err != nil {
		return found, err
	}
	if has(d.Options, "viewOn") { // its documents go into a plain collection, which compares as it did
		if d.Options, err = bson.Marshal(without(d.Options, "viewOn", "pipeline")); err != nil {
			return found, err
		}
	}
	if t.sync != nil {
		if err := t.fitSync(d); err != nil {
			return found, err
		}
	}
	for _, what := range d.Unknown {
		t.note("the source's %s could not be read, and so could not be carried over", what)
	}
	if t.client.cosmos {
		t.fitCosmos(d)
	} else if d.Sharding != nil && !t.client.routed() {
		t.note("the shard key %s was not carried over, since the target is not sharded", d.Sharding.Lookup("key"))
		d.Sharding = nil
	}
	if err := t.addKeyIndex(d); err != nil {
		return found, err
	}
	return found, t.checkTimeSeries(found, false)
}

func (t *target) inspectExisting(ctx context.Context, c *collection, options connector.WriteOptions, renames bool) (found setup, err error) {
	if c.kind == kindView {
		return found, fault.Refuse("%s is a view, which cannot be written; name a collection", t.name)
	}
	if err := t.checkFollows(c); err != nil && !options.Finishing {
		return found, err
	}
	if t.info.Occupied, err = t.client.holdsData(ctx, t.name); err != nil {
		return found, err
	}
	found = setup{Empty: !t.info.Occupied, UUID: c.uuid}
	d := &found.Definition
	if *d, err = t.client.define(ctx, c); err != nil {
		return found, err
	}
	if err := t.checkContainer(*d); err != nil {
		return found, err
	}
	if t.mode == connector.Overwrite && renames {
		if len(d.Unknown) > 0 {
			return found, fault.Refuse("an overwrite keeps the %s of %s, which this user may not read; "+
				"give a user that may, or drop the collection first", strings.Join(d.Unknown, " and "), t.name)
		}
		found = setup{Definition: *d, Create: true, Empty: true}
	}
	switch {
	case t.keyNames == nil:
	case found.Create:
		err = t.addKeyIndex(d)
	case d.indexed(t.keyNames):
	case t.sync != nil && found.Empty && len(d.Unknown) == 0:
		t.note("the collection gets an index on %s, to find documents by the key", strings.Join(t.keyNames, ", "))
		found.Gains = make([]bson.Raw, 1)
		found.Gains[0], err = t.keyIndex(*d)
	default:
		t.note("no index serves %s, so the server scans the collection for each document; create one on %s", t.keyWord(), t.keyNames[0])
	}
	if err != nil {
		return found, err
	}
	if has(c.options, "capped") {
		t.note("the collection is capped, so it drops its oldest documents when it is full")
	}
	return found, t.checkTimeSeries(found, !options.Finishing)
}

func (t *target) checkTimeSeries(found setup, exists bool) error {
	if has(found.Definition.Options, "timeseries") && (!t.mode.Adds() || t.mode == connector.Overwrite && exists) {
		return fault.Refuse("%s is a time series, which has no keys and cannot be swapped, so --mode %s is not possible; "+
			"use --mode insert, or drop it first", t.name, t.mode)
	}
	return nil
}

func (t *target) note(format string, args ...any) {
	t.info.Notes = append(t.info.Notes, fmt.Sprintf(format, args...))
}

func (t *target) Info() connector.TargetInfo { return t.info }
