package mongo

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"

	"dochaul/internal/connector"
	"dochaul/internal/crashpoint"
)

// resolve reads a load's setup, and finds the collection that it writes. That
// is nil if it does not exist, or is another one by the same name.
func (t *target) resolve(ctx context.Context, load connector.Load) (s setup, written namespace, c *collection, err error) {
	if err := json.Unmarshal(load.Setup, &s); err != nil {
		return s, written, nil, err
	}
	written = t.name
	if s.staged(t.mode) {
		written.name = stagingPrefix + load.ID
	}
	c, err = t.client.lookUp(ctx, written)
	if c != nil && s.UUID != "" && c.uuid != s.UUID {
		c = nil
	}
	return s, written, c, err
}

func (t *target) Prepare(ctx context.Context, load connector.Load) (_ json.RawMessage, err error) {
	var c *collection
	if t.setup, t.written, c, err = t.resolve(ctx, load); err != nil {
		return nil, err
	}
	t.skipValidation.Store(t.setup.Inherit && has(t.setup.Definition.Options, "validator"))
	if err := t.raiseFence(ctx); err != nil {
		return nil, err
	}
	switch {
	case load.Share != nil:
		return load.Setup, t.join(ctx, c)
	case t.setup.InPlace && !t.setup.Empty:
		return nil, t.cannotSwap()
	case t.setup.UUID == "":
		if err := t.create(ctx); err != nil {
			return nil, err
		}
		if c, err = t.client.lookUp(ctx, t.written); c == nil {
			return nil, cmp.Or(err, connector.ErrGone)
		}
		t.setup.UUID = c.uuid
	case c == nil:
		return nil, connector.ErrGone
	}
	// Commit adds the rest, and has the notes.
	if _, err := t.gain(ctx, t.setup, !t.client.cosmos && t.mode.Adds()); err != nil {
		return nil, err
	}
	if t.client.cosmos {
		err = t.prepareContainer(ctx)
	} else {
		err = t.learnKey(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(t.setup)
}

// create makes the collection with the indexes that writing depends on. The
// rest are built faster afterwards.
func (t *target) create(ctx context.Context) error {
	if t.client.cosmos {
		return t.createContainer(ctx)
	}
	if t.setup.DropFirst {
		if err := t.client.drop(ctx, t.written); err != nil {
			return err
		}
	}
	d := t.setup.Definition
	if err := t.client.create(ctx, t.written, d); err != nil {
		return err
	}
	first := d.Indexes
	if t.mode.Adds() {
		first = d.essentialIndexes()
	} else if t.sync != nil {
		first = t.indexesToFollow(d)
	}
	// Commit tries again, and has the notes.
	if _, err := t.index(ctx, t.written, t.setup, first); err != nil || d.Sharding == nil {
		return err
	}
	err := t.client.shard(ctx, t.written, d)
	if declined(err) && t.setup.Inherit {
		t.setup.Notes = append(t.setup.Notes, fmt.Sprintf("the shard key %s was not carried over: %v", d.Sharding.Lookup("key"), err))
	} else if err != nil {
		return fmt.Errorf("sharding %s: %w", t.written, err)
	}
	return nil
}

// index builds indexes. Of inherited ones, it returns notes on those that the server declines.
func (t *target) index(ctx context.Context, n namespace, s setup, indexes []bson.Raw) (notes []string, err error) {
	err = t.client.createIndexes(ctx, n, s.Definition, indexes)
	if err == nil {
		return nil, nil
	}
	if !s.Inherit || !declined(err) || hasCode(err, codeDuplicateKey, codeOutOfDiskSpace, codeInterrupted) {
		return nil, fmt.Errorf("building the indexes of %s: %w", t.name, err)
	}
	if len(indexes) == 1 {
		return []string{fmt.Sprintf("the index %s was not carried over: %v", indexes[0].Lookup("name"), err)}, nil
	}
	for i := range indexes {
		more, err := t.index(ctx, n, s, indexes[i:i+1])
		if err != nil {
			return nil, err
		}
		notes = append(notes, more...)
	}
	return notes, nil
}

func (t *target) Commit(ctx context.Context, load connector.Load) ([]string, error) {
	s, written, c, err := t.resolve(ctx, load)
	if err != nil {
		return nil, err
	}
	if c == nil {
		// A collection keeps its UUID when it is renamed, so this tells a swap that was done.
		if c, err = t.client.lookUp(ctx, t.name); c == nil || c.uuid != s.UUID {
			return nil, cmp.Or(err, connector.ErrGone)
		}
		return s.Notes, nil
	}
	if !s.Create || t.client.cosmos {
		notes, err := t.gain(ctx, s, false)
		if err != nil {
			return nil, err
		}
		return append(s.Notes, notes...), t.restoreThroughput(ctx, s)
	}
	notes, err := t.index(ctx, written, s, s.Definition.Indexes)
	if err == nil && written != t.name {
		crashpoint.Reach("before-swap")
		err = t.client.rename(ctx, written, t.name, load.Replace)
	}
	return append(s.Notes, notes...), err
}

// Abort drops a staging collection, and one that the load created and left empty.
func (t *target) Abort(ctx context.Context, load connector.Load) error {
	s, written, c, err := t.resolve(ctx, load)
	if c == nil || load.Share != nil {
		return err
	}
	if err := t.restoreThroughput(ctx, s); err != nil || !s.Create {
		return err
	}
	if written == t.name {
		if occupied, err := t.client.holdsData(ctx, written); err != nil || occupied || s.UUID == "" {
			return err
		}
	}
	return t.client.drop(ctx, written)
}
