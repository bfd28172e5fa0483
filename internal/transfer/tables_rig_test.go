package transfer_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"dochaul/internal/connector"
	"dochaul/internal/connector/memory"
	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/schema"
	"dochaul/internal/shape"
	"dochaul/internal/transfer"
)

// Values that a table refuses: one as it packs the row, and one as it writes it.
const (
	unpackable = "unpackable"
	unwritable = "unwritable"
)

// A tableKind is one way for a table to be written.
type tableKind string

const (
	file          tableKind = "a staged file"
	newTable      tableKind = "a hidden table"
	existingTable tableKind = "a visible table"
)

var tableKinds = []tableKind{file, newTable, existingTable}

// A tableStore holds one table without a key, whose rows are text.
type tableStore struct {
	kind tableKind
	hook memory.Hook

	mu        sync.Mutex
	published draft
	drafts    map[string]*draft
}

// A draft is the output of one load.
type draft struct {
	load  string
	table *schema.Table
	rows  []string
	marks map[int]json.RawMessage
}

// A tableRig copies to a table in place of a collection.
type tableRig struct {
	*rig
	*tableStore
}

func (r *rig) toTable(kind tableKind, shaping shape.Options) tableRig {
	store := &tableStore{kind: kind, drafts: map[string]*draft{}}
	if kind == existingTable {
		store.published.table, r.mode = new(schema.Table), connector.Insert
	}
	r.adapt = func(spec *transfer.Spec) {
		var err error
		spec.Target = store.open()
		spec.Shaper, err = shape.New(shaping)
		r.must(err)
	}
	return tableRig{r, store}
}

func (s *tableStore) open() connector.Target {
	t := &tableTarget{tableStore: s, info: connector.TargetInfo{
		Identity: "table", Encoding: doc.BSON, Batch: doc.Limit{Docs: 100, Bytes: 4 << 20}, Style: &schema.Style{Nesting: schema.TopLevel},
		Occupied: len(s.published.rows) > 0, Hidden: true,
	}}
	if s.kind == file {
		return stagedTable{t}
	}
	t.info.Hidden, t.info.Published = s.published.table == nil, s.published.table
	return transactionalTable{t}
}

// at runs do under the lock, between two steps of the hook.
func (s *tableStore) at(ctx context.Context, before, after memory.Step, do func() error) error {
	reach := func(step memory.Step) error {
		if s.hook == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		return s.hook(ctx, step, nil)
	}
	if err := reach(before); err != nil {
		return err
	}
	s.mu.Lock()
	err := do()
	s.mu.Unlock()
	if err != nil {
		return err
	}
	return reach(after)
}

type tableTarget struct {
	*tableStore
	info connector.TargetInfo
	// written is set by Prepare.
	written *draft
}

func (t *tableTarget) Info() connector.TargetInfo { return t.info }

func (*tableTarget) Close() error { return nil }

func (t *tableTarget) Prepare(ctx context.Context, load connector.Load) (json.RawMessage, error) {
	return json.RawMessage(`"begun"`), t.at(ctx, "", memory.AfterPrepare, func() error {
		switch t.written = t.drafts[load.ID]; {
		case !t.info.Hidden:
			if t.written = &t.published; t.written.load != load.ID {
				t.written.load, t.written.marks = load.ID, map[int]json.RawMessage{}
			}
		case t.written == nil && string(load.Setup) == `"begun"`:
			return connector.ErrGone
		case t.written == nil:
			t.written = &draft{load: load.ID, marks: map[int]json.RawMessage{}}
			t.drafts[load.ID] = t.written
		case t.kind == file:
			var length int
			_ = json.Unmarshal(load.Receipt, &length) // without a receipt, nothing stays
			t.written.rows = t.written.rows[:length]
		}
		t.written.table = load.Table
		return nil
	})
}

func (t *tableTarget) Commit(ctx context.Context, load connector.Load) ([]string, error) {
	return nil, t.at(ctx, memory.BeforeCommit, memory.AfterCommit, func() error {
		if d := t.drafts[load.ID]; d != nil {
			t.published = *d
			delete(t.drafts, load.ID)
		}
		if t.published.marks = nil; t.published.load != load.ID {
			return connector.ErrGone
		}
		return nil
	})
}

func (t *tableTarget) Abort(_ context.Context, load connector.Load) error {
	delete(t.drafts, load.ID)
	return nil
}

// pack turns each document into its cells, as name=text in the order of the names.
func (t *tableTarget) pack(rows, batch *doc.Batch, refused ...string) (refusals []connector.Refusal, err error) {
	rows.Reset(doc.JSON)
	columns := t.written.table.Columns
	binder, bound := schema.NewBinder(columns), schema.NewRow(len(columns))
	for i, entry := range batch.Entries {
		if err := binder.Bind(bound, batch.Doc(i)); err != nil {
			return nil, err
		}
		var row []string
		for j, cell := range bound.Cells {
			if !cell.IsNull() {
				text, _ := columns[j].AppendText([]byte(columns[j].Name+"="), cell, extjson.Lossless)
				row = append(row, string(text))
			}
		}
		slices.Sort(row)
		text := strings.Join(row, " ")
		if slices.ContainsFunc(refused, func(value string) bool { return strings.Contains(text, value) }) {
			refusals = append(refusals, connector.Refusal{Index: i, Flaw: doc.Flaw{Reason: "refused"}})
			continue
		}
		added := rows.Add([]byte(text + "\n"))
		entry.Start, entry.End = added.Start, added.End
		*added = entry
	}
	return refusals, nil
}

type stagedTable struct{ *tableTarget }

func (t stagedTable) Seal(dst []byte, batch *doc.Batch) (connector.Sealed, error) {
	var rows doc.Batch
	refusals, err := t.pack(&rows, batch, unpackable, unwritable)
	return connector.Sealed{Segment: append(dst, rows.Data...), Refusals: refusals}, err
}

func (t stagedTable) Append(_ context.Context, _ int, segment []byte) error {
	t.written.rows = append(t.written.rows, strings.Split(strings.TrimSuffix(string(segment), "\n"), "\n")...)
	return nil
}

func (t stagedTable) Cut(context.Context) (connector.Receipt, func(context.Context) error, error) {
	return fmt.Append(nil, len(t.written.rows)), func(context.Context) error { return nil }, nil
}

type transactionalTable struct{ *tableTarget }

func (transactionalTable) Key(dst, _ []byte) []byte { return dst }

func (t transactionalTable) Marks(context.Context) (map[int]json.RawMessage, error) {
	return maps.Clone(t.written.marks), nil
}

func (t transactionalTable) Pack(rows, batch *doc.Batch) ([]connector.Refusal, error) {
	return t.pack(rows, batch, unpackable)
}

func (t transactionalTable) Apply(ctx context.Context, tx connector.Transaction) error {
	var at transfer.PartState
	t.mu.Lock()
	_ = json.Unmarshal(t.written.marks[tx.Part], &at) // without a mark, the part is at its start
	t.mu.Unlock()
	if at.Read == tx.To {
		return nil
	} else if at.Read != tx.From {
		return errors.New("a transaction does not start at its part's mark")
	}
	var rows []string
	var refusals []connector.Refusal
	for i := range tx.Rows.Entries {
		if row := string(tx.Rows.Doc(i)); strings.Contains(row, unwritable) {
			refusals = append(refusals, connector.Refusal{Index: i, Flaw: doc.Flaw{Reason: "refused"}})
		} else {
			rows = append(rows, strings.TrimSuffix(row, "\n"))
		}
	}
	mark, err := tx.Mark(refusals)
	if err != nil {
		return err
	}
	return t.at(ctx, memory.BeforeWrite, memory.AfterWrite, func() error {
		t.written.rows, t.written.marks[tx.Part] = append(t.written.rows, rows...), mark
		return nil
	})
}
