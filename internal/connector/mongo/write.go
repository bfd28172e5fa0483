package mongo

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"dochaul/internal/connector"
	"dochaul/internal/doc"
)

// A verb is a write command, with the name of its list of statements.
type verb struct{ command, sequence string }

var (
	verbInsert = verb{"insert", "documents"}
	verbUpdate = verb{"update", "updates"}
	verbDelete = verb{"delete", "deletes"}
)

// A request is one write command, for some documents of a batch.
type request struct {
	verb
	// places holds the index in the batch of each statement's document.
	places     []int
	statements []bsoncore.Document
	ordered    bool
	// keepTimestamps asks the server to store a Timestamp(0, 0) as it is.
	keepTimestamps bool
}

// add appends the statement for one of a batch's size documents.
func (r *request) add(place int, statement []byte, size int) {
	if r.places == nil {
		r.places, r.statements = make([]int, 0, size), make([]bsoncore.Document, 0, size)
	}
	r.places, r.statements = append(r.places, place), append(r.statements, statement)
}

func (r request) slice(from, to int) request {
	r.places, r.statements = r.places[from:to], r.statements[from:to]
	return r
}

var scratchPool = sync.Pool{New: func() any { return new([]byte) }}

func (t *target) Key(dst, document []byte) []byte {
	start := len(dst)
	for _, path := range t.key {
		value, ok := doc.Lookup(document, path...)
		if !ok {
			return dst[:start]
		}
		dst = doc.AppendKey(dst, value)
	}
	for _, path := range t.spread {
		value, _ := shardValue(document, path)
		dst = doc.AppendKey(dst, value)
	}
	return dst
}

// A writer carries out one Write.
type writer struct {
	*target
	connector.Write
	// mode takes the place of the target's.
	mode connector.Mode
	// marks says that an update only sets connector.OpField, in the documents that are there.
	marks bool
	// bypass holds while validation is to be skipped.
	bypass *atomic.Bool
	// scratch holds the statements that are more than a document of the batch.
	scratch  []byte
	refusals []connector.Refusal
}

func (t *target) Write(ctx context.Context, write connector.Write) ([]connector.Refusal, error) {
	if err := t.override.Begin(ctx); err != nil {
		return nil, err
	}
	return t.newWriter(t.mode, write).write(ctx)
}

func (t *target) newWriter(mode connector.Mode, write connector.Write) *writer {
	write.Batch = t.placeable(write.Batch)
	return &writer{target: t, Write: write, mode: mode, bypass: &t.skipValidation}
}

func (w *writer) write(ctx context.Context) ([]connector.Refusal, error) {
	scratch := scratchPool.Get().(*[]byte)
	w.scratch = (*scratch)[:0]
	defer func() {
		*scratch = w.scratch
		scratchPool.Put(scratch)
	}()
	err := w.run(ctx)
	return w.refusals, err
}

func (w *writer) run(ctx context.Context) error {
	var present []bool
	if w.Doubtful && w.timeSeries() { // no index would report a duplicate
		err := w.checkRecognisable(w.Batch)
		if err != nil {
			return err
		}
		if present, err = w.Holds(ctx, w.Write); err != nil {
			return err
		}
	}
	inserts, changes := w.sort(present)
	_, failures, err := w.send(ctx, inserts)
	if err != nil {
		return err
	}
	for _, f := range failures {
		document := w.Batch.Doc(f.index)
		if traits := traitsOf(document); w.mode == connector.Upsert && f.code == codeDuplicateKey && (traits.hasID || !w.byID) {
			w.addChange(&changes, f.index, traits)
		} else {
			w.refusals = append(w.refusals, f.refusal())
		}
	}

	matched, failures, err := w.send(ctx, changes)
	if err != nil {
		return err
	}
	for _, f := range failures {
		w.refusals = append(w.refusals, f.refusal())
	}
	if unmatched := len(changes.places) - len(failures) - matched; w.mode == connector.Update && !w.marks && unmatched > 0 {
		return w.refuseUnmatched(ctx, unmatched)
	}
	return nil
}

// sort divides the batch into documents to insert, statements that go by key, and refusals.
func (w *writer) sort(present []bool) (inserts, changes request) {
	// A throttled insert must not be overtaken by a later one with its key.
	inserts = request{verb: verbInsert, ordered: w.info.Ordered || w.Repeats && w.client.cosmos}
	changes = request{verb: verbUpdate, ordered: w.info.Ordered || w.Repeats}
	if w.mode == connector.Delete {
		changes = request{verb: verbDelete}
	}
	// An insert costs a server a third of an upsert, and in a collection that
	// began empty it seldom meets a duplicate. Across shards it would not see one.
	// On Cosmos DB, a failed insert could use up the request units that its upsert needs, each time.
	// No fence stops an insert, and a late one would bring back what a sync has deleted since.
	insertFirst := w.mode == connector.Upsert && w.guarded && (w.setup.Empty || w.Fresh) && !w.Doubtful && !changes.ordered &&
		(w.fence == nil || w.sync == nil)
	limit := w.documentLimit

	for i := range w.Batch.Entries {
		document := w.Batch.Doc(i)
		traits := traitsOf(document)
		// A generated _id is always inserted, so that it can replace nothing.
		generates := !traits.hasID && (w.mode.Adds() || w.mode == connector.Upsert && w.byID)
		insert := w.mode.Adds() || generates || insertFirst && (w.byID || w.keyFlaw(document) == nil)
		if generates && !w.setup.NoIDs {
			start := len(w.scratch)
			w.scratch = appendAsStored(w.scratch, w.Write, i)
			document = w.scratch[start:]
		}
		switch unplaced := w.shardKeyFlaw(document); {
		case unplaced != nil:
			w.refuse(i, *unplaced)
		case len(document) > limit && w.mode != connector.Delete:
			w.refuse(i, doc.Flaw{Reason: fmt.Sprintf("the document takes %d bytes, and the server's limit is %d", len(document), limit)})
		case present != nil && present[i]:
			w.refusals = append(w.refusals, connector.Refusal{
				Index: i, Duplicate: true, Flaw: doc.Flaw{Path: "_id", Reason: "the time series already has this _id"},
			})
		case insert:
			inserts.add(i, document, w.Batch.Len())
			inserts.keepTimestamps = inserts.keepTimestamps || traits.emptyTimestamp
		default:
			w.addChange(&changes, i, traits)
		}
	}
	return inserts, changes
}

func (w *writer) addChange(changes *request, i int, traits traits) {
	document := w.Batch.Doc(i)
	if flaw := w.keyFlaw(document); flaw != nil {
		w.refuse(i, *flaw)
		return
	}
	if traits.dollar && changes.verb == verbUpdate && (w.client.cosmos || !w.client.speaks(wirePipelineUpdates)) {
		w.refuse(i, doc.Flaw{Reason: "this server would take a top-level name that starts with $ for an operator"})
		return
	}
	start := len(w.scratch)
	w.scratch = w.appendStatement(w.scratch, document, traits)
	changes.add(i, w.scratch[start:], w.Batch.Len())
	changes.keepTimestamps = changes.keepTimestamps || traits.emptyTimestamp && changes.verb == verbUpdate
}

func (w *writer) refuse(i int, flaw doc.Flaw) {
	w.refusals = append(w.refusals, connector.Refusal{Index: i, Flaw: flaw})
}
