package cosmos

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"dochaul/internal/connector"
	"dochaul/internal/connector/cosmos/rest"
	"dochaul/internal/doc"
)

var verbOfMode = map[connector.Mode]rest.Verb{
	connector.Create: rest.Create, connector.Insert: rest.Create, connector.Overwrite: rest.Create,
	connector.Upsert: rest.Upsert, connector.Update: rest.Replace, connector.Delete: rest.Delete,
}

// A draft is the operations of one batch. Its memory is reused by later ones.
type draft struct {
	item item
	ops  []*operation
	// room holds what ops point to, and data what those refer to.
	room []operation
	data []byte
}

var (
	draftPool = sync.Pool{New: func() any { return new(draft) }}
	itemPool  = sync.Pool{New: func() any { return new(item) }}
)

// Key is the hash of the partition key, and the id. A document that will be
// refused for its identity stands for itself, since no key is made up for it.
func (t *target) Key(dst, document []byte) []byte {
	it := itemPool.Get().(*item)
	defer itemPool.Put(it)
	it.itemRules = &t.rules
	if it.identify(document, [12]byte{}) != nil {
		return append(dst, document...)
	}
	if it.origin == generatedID {
		return dst
	}
	return it.appendIdentity(dst)
}

func (it *item) appendIdentity(dst []byte) []byte {
	return append(append(append(dst, it.key.EPK...), '/'), it.id...)
}

// fill makes an operation of each document, or refuses it. One that repeats an
// identity is deferred, since the service keeps no order.
func (d *draft) fill(rules *itemRules, write connector.Write, verb rest.Verb, withItems bool) (refusals []connector.Refusal) {
	const overhead = 128
	size := 0
	for _, entry := range write.Batch.Entries {
		size += entry.End - entry.Start + overhead
	}
	it := &d.item
	it.itemRules, it.shaped = rules, write.Shaped
	d.ops, d.room, d.data = d.ops[:0], slices.Grow(d.room[:0], write.Batch.Len()), slices.Grow(d.data[:0], size)
	taken := map[string]bool{}
	for i, entry := range write.Batch.Entries {
		flaw, start := it.identify(write.Batch.Doc(i), write.IDs.At(entry)), len(d.data)
		if flaw == nil && withItems {
			d.data, flaw = it.appendBody(d.data)
		}
		if flaw != nil {
			refusals = append(refusals, connector.Refusal{Index: i, Flaw: *flaw})
			continue
		}
		if write.Repeats {
			if it.text = it.appendIdentity(it.text[:0]); taken[string(it.text)] {
				refusals = append(refusals, connector.Refusal{Index: i, Deferred: true, Flaw: doc.Flaw{Reason: "an earlier write to the item is waiting"}})
				continue
			}
			taken[string(it.text)] = true
		}
		body := d.data[start:]
		d.room = append(d.room, operation{
			Operation: rest.Operation{Verb: verb, Item: body, Key: d.keep(it.key.Text), ID: d.keep(it.quotedID)},
			epk:       d.keep(it.key.EPK), index: i,
		})
		d.ops = append(d.ops, &d.room[len(d.room)-1])
	}
	return refusals
}

// keep returns a copy that lasts as long as the draft.
func (d *draft) keep(text []byte) []byte {
	d.data = append(d.data, text...)
	return d.data[len(d.data)-len(text):]
}

// Write makes one pass. It defers what was throttled or has to go to another range.
func (t *target) Write(ctx context.Context, write connector.Write) ([]connector.Refusal, error) {
	if err := t.override.Begin(ctx); err != nil {
		return nil, err
	}
	verb, send := verbOfMode[t.options.Mode], t.send
	switch {
	case t.setup.Overwrite.Start != 0:
		// A new item does not count, so the create fails as its duplicate.
		verb, send = rest.Upsert, func(ctx context.Context, ops []*operation) error {
			return t.sender.overVersions(ctx, ops, t.setup.Overwrite.oldETag)
		}
	case verb != rest.Create && t.options.Meter.OnWorker():
		send = t.sender.fenced
	}
	return t.write(ctx, &t.rules, write, verb, send)
}

func (t *target) send(ctx context.Context, ops []*operation) error {
	return t.sender.pass(ctx, ops, nil)
}

// write has an operation sent for each document, and lists the refusals. Deleting or reading what is absent is none.
func (t *target) write(ctx context.Context, rules *itemRules, write connector.Write, verb rest.Verb,
	send func(context.Context, []*operation) error,
) ([]connector.Refusal, error) {
	d := draftPool.Get().(*draft)
	defer draftPool.Put(d)
	refusals := d.fill(rules, write, verb, verb != rest.Delete && verb != rest.Read)
	if err := send(ctx, d.ops); err != nil {
		return nil, fmt.Errorf("writing to %s: %w", t.name, err)
	}
	for _, op := range d.ops {
		absent := op.result.Verdict() == rest.Missing && (op.Verb == rest.Delete || op.Verb == rest.Read)
		if op.result.Verdict() != rest.Done && !absent {
			refusals = append(refusals, op.refusal())
		}
	}
	return refusals, nil
}

// refusal says why an operation was not applied.
func (op *operation) refusal() connector.Refusal {
	r := connector.Refusal{Index: op.index}
	switch verdict := op.result.Verdict(); {
	case op.deferred() || op.overtaken():
		r.Deferred, r.Wait, r.Reason = true, op.result.Wait, op.result.Err().Error()
	case verdict == rest.Missing && op.Verb == rest.Replace:
		r.Unmatched, r.Reason = true, "no item has its id and partition key; --mode upsert would add it"
	case verdict == rest.Conflict && op.Verb == rest.Create:
		r.Duplicate, r.Reason = true, "another item with its partition key has the same id, or the same value of a unique key"
	case verdict == rest.Conflict:
		r.Duplicate, r.Reason = true, "another item with its partition key has the same value of a unique key"
	default:
		r.Reason = op.result.Err().Error()
	}
	return r
}

func (t *target) Holds(ctx context.Context, write connector.Write) ([]bool, error) {
	held := make([]bool, write.Batch.Len())
	return held, t.readBack(ctx, write, func(op *operation, stored []byte) { held[op.index] = sameContent(op.Item, stored) })
}

// readBack visits the stored items that have the identities of the documents.
func (t *target) readBack(ctx context.Context, write connector.Write, visit onRead) error {
	d := draftPool.Get().(*draft)
	defer draftPool.Put(d)
	write.Repeats = false // reads need no order
	d.fill(&t.rules, write, rest.Read, true)
	if err := t.sender.settle(ctx, d.ops, visit); err != nil {
		return fmt.Errorf("reading back from %s: %w", t.name, err)
	}
	return nil
}

// sameContent compares by value, since the service spells numbers and strings in its own way.
func sameContent(sent, stored []byte) bool {
	var want, got map[string]any
	if json.Unmarshal(sent, &want) != nil || json.Unmarshal(stored, &got) != nil {
		return false
	}
	maps.DeleteFunc(got, func(name string, _ any) bool { return slices.Contains(systemProperties, name) })
	return reflect.DeepEqual(want, got)
}
