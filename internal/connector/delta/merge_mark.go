package delta

import (
	"context"
	"slices"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"dochaul/internal/connector"
	"dochaul/internal/doc"
)

// mark sets connector.OpField in a row. That is dropped from its file, and written anew to another.
func (m *member) mark(row int64, op int32) {
	if m.marked == nil {
		m.marked = map[int32]*roaring64.Bitmap{}
	}
	if m.marked[op] == nil {
		m.marked[op] = roaring64.New()
	}
	m.marked[op].Add(uint64(row))
}

func opValue(op int32) doc.Value {
	return doc.Value{Type: doc.TypeInt32, Data: doc.AppendInt32(nil, op)}
}

// markings returns a rewriting for each partition and op that has marked rows. Values reads the members' partitions.
func (e *edit) markings(members []*member, rows, values *storedRows) (all []rewriting, _ error) {
	type destination struct {
		partition string
		op        int32
	}
	places, level := map[destination]int{}, slices.Index(e.after.partitionBy, connector.OpField)
	for _, m := range members {
		for op := range m.marked {
			p, err := values.partitionToKeep(m.File, e.after.partitioning)
			if err != nil {
				return nil, err
			}
			if level >= 0 {
				p[level] = strconv.Itoa(int(op))
			}
			to := destination{p.id(), op}
			if _, known := places[to]; !known {
				places[to], all = len(all), append(all, rewriting{rows: rows, partition: p, op: &op, scattered: true})
			}
			all[places[to]].members = append(all[places[to]].members, m)
		}
	}
	return all, nil
}

// readMarked sends the rows of a file that are marked with an op, with that in place of the one they had.
func (r *rewriter) readMarked(ctx context.Context, rows *storedRows, m *member, op int32, send sender) error {
	marked, column, value := m.marked[op], holding(r.layout.data, connector.OpField), opValue(op)
	var stored doc.Batch
	var row []byte
	var p *parcel
	left := marked.GetCardinality()
	in := stretch{int64(marked.Minimum()), int64(marked.Maximum()) + 1}
	_, err := rows.each(ctx, m.File, in, func() *doc.Batch { return &stored }, func(*doc.Batch) error {
		for i, entry := range stored.Entries {
			if !marked.Contains(uint64(entry.Line - 1)) {
				continue
			}
			if p == nil {
				p = parcels.Get().(*parcel)
				p.batch.Reset(doc.BSON)
				p.batch.Origin = stored.Origin
			}
			if row = append(row[:0], stored.Doc(i)...); column != nil { // or else the partition has it
				row = appendWithField(row[:0], stored.Doc(i), column.Name, value)
			}
			p.batch.Add(row).Line = entry.Line
			left--
		}
		if p == nil || left > 0 && !p.batch.Full(storedBatch) {
			return nil
		}
		full := p
		p = nil
		return send(full, func() error { return r.seal(full, nil) })
	})
	return err
}

// appendWithField appends a document that has a value in a top-level field, in place of any other.
func appendWithField(dst, document []byte, field string, v doc.Value) []byte {
	dst, start := doc.Begin(dst)
	for name, old := range doc.Fields(document) {
		if string(name) != field {
			dst = doc.AppendField(dst, name, old)
		}
	}
	return doc.End(doc.AppendField(dst, field, v), start)
}
