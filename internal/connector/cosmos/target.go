package cosmos

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"dochaul/internal/connector"
	"dochaul/internal/connector/cosmos/rest"
	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/fault"
	"dochaul/internal/schema"
)

// A setup records what a load found and decided. A restart inherits it.
type setup struct {
	// Create is the container to make, if it was missing.
	Create *definition `json:"create,omitempty"`
	// Adopt is the backup's definition, for a container that was there and is empty or overwritten.
	Adopt *definition `json:"adopt,omitempty"`
	// RID is the container's, once it exists.
	RID string `json:"rid,omitempty"`
	// Main is the class of keys whose ids have no tag.
	Main schema.Class `json:"main,omitempty"`
	// Restore is the throughput to put back after an override.
	Restore connector.Throughput `json:"restore,omitzero"`
	// Overwrite tells the old items from the new.
	Overwrite overwrite `json:"overwrite,omitzero"`
	Notes     []string  `json:"notes,omitempty"`
}

type target struct {
	client  *rest.Client
	name    namespace
	options connector.WriteOptions
	info    connector.TargetInfo
	rules   itemRules
	locator *locator
	// found is the setup for a load that starts now.
	found setup
	// tagged lists classes of keys that the container's ids are known to tag.
	tagged []schema.Class

	// These are set by Prepare, and the sender by Mirror too.
	setup    setup
	sender   *sender
	override connector.Override
}

func (s *store) Target(ctx context.Context, path string, options connector.WriteOptions) (connector.Target, error) {
	n, err := s.parseNamespace(path)
	if err != nil {
		return nil, err
	}
	if err := checkWriteOptions(options); err != nil {
		return nil, err
	}
	t := &target{client: s.client.Metered(options.Metering), name: n, options: options}
	t.info = connector.TargetInfo{Encoding: doc.JSON, Spelling: extjson.Relaxed, Batch: batchFor(1, 0, 0)}
	t.rules = itemRules{
		mode: options.Mode, jsonMode: cmp.Or(options.JSONMode, extjson.Relaxed), idField: strings.Join(options.Key, ","),
		autoID: options.AutoID, native: options.From == kindName, asWritten: options.AsWritten,
	}
	if options.Sync != nil { // even its overwrite must give items the identities that its changes will
		t.rules.mode, t.rules.tracked = connector.Upsert, true
		t.info.Solitary = true // nothing stops a worker's late create, which would bring back what the sync has deleted since
	}
	existing, err := t.client.Container(ctx, n.db, n.name)
	switch {
	case err != nil:
	case existing != nil:
		t.info.Identity = s.identity(existing)
		if err = t.inspectExisting(ctx, existing); err == nil {
			err = t.inspectRestored(existing)
		}
	case options.Finishing:
	case options.Mode == connector.Update || options.Mode == connector.Delete:
		err = s.missing(ctx, n)
	default:
		err = t.inspectMissing(ctx)
	}
	if err = cmp.Or(err, t.checkLogKey()); err != nil {
		return nil, err
	}
	t.locator = newLocator(t.rules)
	t.info.Setup, err = json.Marshal(t.found)
	return t, err
}

func checkWriteOptions(options connector.WriteOptions) error {
	for _, path := range options.PartitionKey {
		if !strings.HasPrefix(path, "/") {
			return fault.Refuse("--partition-key %q: a path starts with a slash; write it like /tenant or /address/city", path)
		}
	}
	switch key := strings.Join(options.Key, ","); {
	case options.Mode == connector.OverwritePartitions:
		return fault.Refuse("--mode %s is for folders of files; for a container, use upsert or overwrite", options.Mode)
	case key != "" && key != "id" && key != "_id":
		return fault.Refuse("--key %s: an item goes by its partition key and id, so --key only chooses between id and _id; "+
			"to make another field the id, use --map '*' --map id=FIELD --key id", key)
	case options.AutoID && (options.Mode == connector.Update || options.Mode == connector.Delete):
		return fault.Refuse("--auto-id makes new ids, so --mode %s would find no item by them", options.Mode)
	}
	return nil
}

func (t *target) inspectExisting(ctx context.Context, c *rest.Container) error {
	t.found.RID = c.RID
	if err := t.useKey(c.Key); err != nil || t.options.Finishing {
		return err
	}
	if given := t.options.PartitionKey; given != nil && !isKey(given, c.Key) {
		return fault.Refuse("%s has the partition key %s, which cannot be changed to %s; leave out --partition-key, or name a new container",
			t.name, strings.Join(c.Key.Paths, ","), strings.Join(given, ","))
	}
	t.noteOwnExpiry(c)
	throughput, err := t.inspectThroughput(ctx, c)
	if err != nil {
		return err
	}
	sample, err := someItems(ctx, c)
	if err != nil {
		return err
	}
	t.info.Occupied = len(sample) > 0
	t.found.Main, t.tagged = mainClassOf(slices.Values(sample))
	routing, err := c.Routing(ctx)
	if err == nil {
		t.info.Batch = batchFor(len(routing.Ranges), throughput.Units, t.options.Meter.Cap())
	}
	return err
}

func (t *target) useKey(key rest.KeyDefinition) error {
	if len(key.Fields) > maxKeyPaths {
		return fmt.Errorf("the partition key of %s has more than the %d paths that dochaul knows of", t.name, maxKeyPaths)
	}
	t.rules.keyDefinition, t.rules.paths, t.info.PartitionKey = key, keyPaths(key), partitionKey(key)
	return nil
}

// batchFor sizes a batch to fill a few requests to each range, but to take no
// more than about half a second of a small budget, which is 0 if unknown.
func batchFor(ranges, provisioned int, limit float64) doc.Limit {
	const unitsPerItem, bytesPerItem = 10, 4 << 10
	docs := min(max(4*rest.MaxOperations*ranges, 1000), 4000)
	if provisioned > 0 {
		docs = min(docs, max(provisioned/2/unitsPerItem, rest.MaxOperations))
	}
	if limit > 0 {
		docs = int(min(float64(docs), max(limit/2/unitsPerItem, 1)))
	}
	return doc.Limit{Docs: docs, Bytes: min(docs*bytesPerItem, 4<<20)}
}

func (t *target) note(format string, args ...any) {
	t.info.Notes = append(t.info.Notes, fmt.Sprintf(format, args...))
}

func (t *target) Info() connector.TargetInfo { return t.info }

// resolve reads a load's setup, and finds its container. That is nil if it does
// not exist, or is another one by the same name.
func (t *target) resolve(ctx context.Context, load connector.Load) (s setup, c *rest.Container, err error) {
	if err := json.Unmarshal(load.Setup, &s); err != nil {
		return s, nil, err
	}
	c, err = t.client.Container(ctx, t.name.db, t.name.name)
	if c != nil && s.RID != "" && c.RID != s.RID {
		c = nil
	}
	return s, c, err
}

func (t *target) Prepare(ctx context.Context, load connector.Load) (json.RawMessage, error) {
	s, c, err := t.resolve(ctx, load)
	if err == nil && s.RID == "" && s.Create != nil && load.Share == nil {
		c, err = t.create(ctx, &s, c)
	}
	if c == nil || err != nil {
		return nil, cmp.Or(err, connector.ErrGone)
	}
	if err := t.useKey(c.Key); err != nil {
		return nil, err
	}
	s.RID, s.Main = c.RID, cmp.Or(s.Main, t.found.Main, untaggedDefault(t.tagged))
	if load.Share == nil {
		if err := t.lead(ctx, c, &s, load.ID); err != nil {
			return nil, err
		}
	}
	t.setup, t.rules.main, t.sender = s, s.Main, newSender(c, t.options)
	return json.Marshal(s)
}

// lead prepares what is the whole load's.
func (t *target) lead(ctx context.Context, c *rest.Container, s *setup, load string) error {
	err := t.prepareThroughput(ctx, c, s)
	if err == nil && t.options.Mode == connector.Overwrite && s.Overwrite.Load != load {
		s.Overwrite, err = beginOverwrite(ctx, c, load)
	}
	return err
}

func (t *target) Commit(ctx context.Context, load connector.Load) ([]string, error) {
	s, c, err := t.resolve(ctx, load)
	if c == nil {
		return nil, cmp.Or(err, connector.ErrGone)
	}
	t.adoptThroughput(c, s.Restore)
	if s.Overwrite.Start != 0 {
		if err := s.Overwrite.sweep(ctx, newSender(c, t.options)); errors.Is(err, rest.ErrReplaced) {
			return nil, connector.ErrGone
		} else if err != nil {
			return nil, fmt.Errorf("deleting the old items of %s: %w", t.name, err)
		}
	}
	if err := t.complete(ctx, c, &s); err != nil {
		return nil, err
	}
	if s.Restore.Units == 0 {
		return s.Notes, nil
	}
	return append(s.Notes, fmt.Sprintf("the throughput is back at %s RU/s", s.Restore)), t.override.End(ctx)
}

// Abort puts the throughput back, and deletes a container that the load created and left empty.
func (t *target) Abort(ctx context.Context, load connector.Load) error {
	s, c, err := t.resolve(ctx, load)
	if c == nil || s.RID == "" || load.Share != nil {
		return err
	}
	if s.Create == nil {
		t.adoptThroughput(c, s.Restore)
		return t.override.End(ctx)
	}
	if items, err := someItems(ctx, c); err != nil || len(items) > 0 {
		return err
	}
	return t.client.DeleteContainer(ctx, t.name.db, t.name.name)
}

// Close puts the throughput back, since it may be long before the load is resumed.
func (t *target) Close() error {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return t.override.End(ctx)
}
