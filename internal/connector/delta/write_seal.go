package delta

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"dochaul/internal/connector"
	"dochaul/internal/connector/staged"
	"dochaul/internal/doc"
	"dochaul/internal/format/parquet"
	"dochaul/internal/schema"
)

// A sealer makes segments of batches. It is for one goroutine.
//
// A segment is a frame of keys and then, for each share of the batch, a frame with its partition,
// its number of rows, and a frame of Parquet pages. The keys are in the batch's order. Each is the
// number of its row's share, counted from 1 or else 0 for a deletion, and then a frame.
type sealer struct {
	*layout
	keyCells, soughtCells, partitionCells []parquet.Cell
	cell, values, keyData, pages          []byte
	rows                                  doc.Batch
}

// A share is the documents of a batch that have one partition.
type share struct {
	partition
	indexes []int
}

// A placed document has a share, or 0 if it is deleted, or left if it is not written.
type placed struct {
	share int
	key   []byte
}

const left = -1

func newSealer(l *layout) *sealer {
	s := &sealer{layout: l}
	for _, c := range l.keys {
		sought := *c
		if sought.Fixed == nil && !isString(c) && isScalar(c) { // an int64 finds the int32 of its value
			sought.Fixed = &schema.Fixed{Precision: c.Precision()}
		}
		s.keyCells, s.soughtCells = append(s.keyCells, parquet.NewCell(c, l.mode)), append(s.soughtCells, parquet.NewCell(&sought, l.mode))
	}
	for _, c := range l.partitioning {
		s.partitionCells = append(s.partitionCells, parquet.NewCell(c, l.mode))
	}
	return s
}

// errAbsent says that no row can have a key.
var errAbsent = errors.New("the key does not fit its column")

// appendKey appends a frame for each of a document's key columns. A key that is only sought
// needs no room in the table, so for that the error is errAbsent in place of schema.ErrMisfit.
func (s *sealer) appendKey(dst, document []byte, sought bool) (_ []byte, err error) {
	for i, c := range s.keys {
		field := c.Path[0].Name
		v, _ := doc.Lookup(document, field)
		switch {
		case v.IsNull():
			return dst, &doc.Flaw{Path: field, Reason: "the key is missing or null"}
		case blurred(c, v):
			return dst, &doc.Flaw{Path: field, Reason: "a part of the key has several types, which its column of text cannot tell apart"}
		case !sought:
			s.cell, err = s.keyCells[i].Append(s.cell[:0], v)
		case c.Fixed == nil && !c.Fits(v) && (!isNumeric(c) || schema.ClassOf(v) != schema.Numbers):
			err = errAbsent
		default:
			if s.cell, err = s.soughtCells[i].Append(s.cell[:0], v); err != nil {
				err = errAbsent
			}
		}
		if err != nil {
			return dst, doc.InField(err, field)
		}
		dst = staged.AppendFrame(dst, s.cell)
	}
	return dst, nil
}

func isNumeric(c *schema.Column) bool {
	return slices.Contains([]schema.Type{schema.Int32, schema.Int64, schema.Double, schema.Decimal}, c.Type)
}

// appendPartition appends a frame for each of a document's partition values: empty for null, and else its cell behind a byte.
func (s *sealer) appendPartition(dst, document []byte) (_ []byte, err error) {
	for i, c := range s.partitioning {
		field := c.Path[0].Name
		if v, _ := doc.Lookup(document, field); !v.IsNull() {
			s.cell, err = s.partitionCells[i].Append(append(s.cell[:0], 1), v)
		} else if s.cell = s.cell[:0]; c.Required() {
			err = &doc.Flaw{Reason: "the column does not take null"}
		}
		if err != nil {
			return dst, doc.InField(err, field)
		}
		dst = staged.AppendFrame(dst, s.cell)
	}
	return dst, nil
}

// spell takes what appendPartition made.
func (s *sealer) spell(values []byte) (p partition, err error) {
	p = make(partition, len(s.partitioning))
	for i, c := range s.partitioning {
		var cell []byte
		if cell, values = staged.CutFrame(values); len(cell) > 0 {
			if p[i], err = spellPartition(c, cell[1:]); err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}

// A keying says what a merge does with the documents of a batch. It is nil for a load that only adds.
type keying struct {
	// deletes reports whether a document stands for the deletion of its key.
	deletes func(index int) bool
	// present is set if a document must have one of its keys.
	present *keySet
}

func (s *sealer) seal(dst []byte, batch *doc.Batch, by *keying) (sealed connector.Sealed, err error) {
	places := make([]placed, batch.Len())
	reject := func(index int, flaw doc.Flaw) {
		places[index].share = left
		sealed.Refusals = append(sealed.Refusals, connector.Refusal{Index: index, Flaw: flaw})
	}
	shares, err := s.split(batch, by, places, reject)
	if err != nil {
		return sealed, err
	}
	var framed []byte
	for _, share := range shares {
		s.rows.Data, s.rows.Entries = batch.Data, s.rows.Entries[:0]
		for _, i := range share.indexes {
			s.rows.Entries = append(s.rows.Entries, batch.Entries[i])
		}
		refused := len(sealed.Refusals)
		s.pages, err = s.encoder.Seal(s.pages[:0], &s.rows, func(row int, flaw doc.Flaw) { reject(share.indexes[row], flaw) })
		if s.rows.Data = nil; err != nil {
			return sealed, err
		}
		rows := len(share.indexes) - (len(sealed.Refusals) - refused)
		framed = staged.AppendFrame(binary.AppendUvarint(staged.AppendFrame(framed, share.id()), uint64(rows)), s.pages)
	}
	var keys []byte
	for _, place := range places {
		if by != nil && place.share != left {
			keys = staged.AppendFrame(binary.AppendUvarint(keys, uint64(place.share)), place.key)
		}
	}
	slices.SortFunc(sealed.Refusals, func(a, b connector.Refusal) int { return cmp.Compare(a.Index, b.Index) })
	sealed.Segment = append(staged.AppendFrame(dst, keys), framed...)
	return sealed, nil
}

// split places each document, and returns the shares.
func (s *sealer) split(batch *doc.Batch, by *keying, places []placed, reject func(int, doc.Flaw)) (shares []*share, _ error) {
	numbers := map[string]int{}
	s.keyData = s.keyData[:0]
	place := func(i int) (err error) {
		if by != nil {
			start, deleted := len(s.keyData), by.deletes(i)
			s.keyData, err = s.appendKey(s.keyData, batch.Doc(i), deleted)
			if places[i].key = s.keyData[start:]; err != nil || deleted {
				return err
			}
			if err := by.present.require(places[i].key); err != nil {
				return err
			}
		}
		if s.values, err = s.appendPartition(s.values[:0], batch.Doc(i)); err != nil {
			return err
		}
		number, known := numbers[string(s.values)]
		if !known {
			p, err := s.spell(s.values)
			if err != nil {
				return err
			}
			shares = append(shares, &share{partition: p})
			number, numbers[string(s.values)] = len(shares), len(shares)
		}
		places[i].share, shares[number-1].indexes = number, append(shares[number-1].indexes, i)
		return nil
	}
	for i := range places {
		if err := place(i); err == nil {
			continue
		} else if flaw, ok := errors.AsType[*doc.Flaw](err); ok {
			reject(i, *flaw)
		} else if errors.Is(err, errAbsent) {
			places[i].share = left
		} else {
			return nil, err
		}
	}
	return shares, nil
}
