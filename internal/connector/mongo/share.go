package mongo

import (
	"context"
	"encoding/hex"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
)

// wirePinnedWrites is that of 6.0, whose commands can name their collection's UUID.
const wirePinnedWrites = 17

// checkWorker refuses a collection that a worker's late write would harm.
// A time series has no index on its keys, and a capped collection lets go of them.
func (t *target) checkWorker(d definition) error {
	if t.needsFence() && !t.client.takesDeadlines() {
		return t.cannotFence()
	}
	if t.client.meter.OnWorker() && (has(d.Options, "timeseries") || has(d.Options, "capped")) {
		return fault.Refuse("%s is a time series or capped, so a worker that was thought dead could double its documents; "+
			"write it without --temporal, and leave it out of the others with --exclude", t.name)
	}
	return nil
}

// solitary reports whether several writers could double a document, as two upserts at once may both find nothing.
// A sync's source has each key once, but a late write that no fence stops would undo the changes after its snapshot.
func (t *target) solitary(d definition) bool {
	if t.sync != nil {
		return !t.info.Hidden && (t.mode.Adds() || !t.client.takesDeadlines())
	}
	if t.mode != connector.Upsert || t.byID || slices.Contains(t.keyNames, "_id") {
		return false
	}
	return !slices.ContainsFunc(d.Indexes, func(index bson.Raw) bool {
		fields := d.searchable(index)
		return has(index, "unique") && fields != nil && within(fields, t.keyNames)
	})
}

// join is Prepare for a share, given the collection that the load writes.
func (t *target) join(ctx context.Context, c *collection) error {
	if c == nil || t.setup.UUID == "" {
		return connector.ErrGone
	}
	if t.client.cosmos {
		_, err := t.learnContainer(ctx)
		return err
	}
	if err := t.learnKey(ctx, c); err != nil {
		return err
	}
	return t.pinTo(ctx, c)
}

// pinTo has writes name a collection's UUID if the server takes that. A late one then
// fails, where it would have made a collection that was swapped in or dropped anew.
func (t *target) pinTo(ctx context.Context, c *collection) error {
	uuid, notHex := hex.DecodeString(c.uuid)
	if notHex != nil || t.client.server.TopologyVersion == nil || !t.client.speaks(wirePinnedWrites) {
		return nil //nolint:nilerr // the server gives none
	}
	pin := bson.D{{Key: "collectionUUID", Value: bson.Binary{Subtype: bson.TypeBinaryUUID, Data: uuid}}}
	switch _, err := t.client.ask(ctx, c.db, append(firstID(c.namespace, bson.D{}), pin...)); {
	case err == nil:
		t.pin = pin
	case !declined(err):
		return err
	}
	return nil
}
