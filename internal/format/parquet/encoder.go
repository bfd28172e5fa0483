package parquet

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/schema"
)

// An Encoder turns batches into the pages of one table. It is safe for concurrent use.
type Encoder struct {
	layout
	codec format.CompressionCodec
	// signature is as the footer holds it, unless the layout is a lake's.
	signature string
	shredders sync.Pool
}

// NewEncoder returns an encoder for a table of this package's Style. Compression
// is as for CheckCompression, and mode spells the values of JSON columns.
func NewEncoder(table *schema.Table, compression string, mode extjson.Mode) (*Encoder, error) {
	return newEncoder(table, nil, compression, spelling{mode: mode})
}

// NewLakeEncoder is NewEncoder for a table whose schema is kept outside its files, as
// Delta Lake's is. Timestamps are in microseconds, JSON is plain text, and columns may be
// Fixed. Documents may also have the fields of the omitted columns, which are not written.
func NewLakeEncoder(table *schema.Table, omitted []*schema.Column, compression string, mode extjson.Mode) (*Encoder, error) {
	return newEncoder(table, omitted, compression, spelling{mode: mode, lake: true})
}

func newEncoder(table *schema.Table, omitted []*schema.Column, compression string, s spelling) (*Encoder, error) {
	codec, err := codecNamed(compression)
	if err != nil {
		return nil, err
	}
	s.mode = cmp.Or(s.mode, extjson.Lossless)
	signed, err := json.Marshal(signature{Version: formatVersion, JSONMode: s.mode, Table: table})
	if err != nil {
		return nil, fmt.Errorf("describing the table for a Parquet file: %w", err)
	}
	e := &Encoder{layout: newLayout(table, s.lake), codec: codec, signature: string(signed)}
	e.shredders.New = func() any { return newShredder(table, omitted, s) }
	return e, nil
}

// Seal appends a batch of valid BSON to dst as a segment for Writer.Append, or
// nothing if no document is left. It passes to reject the documents that no table
// could hold, and returns schema.ErrMisfit if one needs a wider table.
//
// A segment is its number of rows and, for each leaf, a page and then its summary.
func (e *Encoder) Seal(dst []byte, batch *doc.Batch, reject func(index int, flaw doc.Flaw)) ([]byte, error) {
	s := e.shredders.Get().(*shredder)
	defer e.shredders.Put(s)
	s.reset()
	for i := range batch.Entries {
		if err := s.addRow(batch.Doc(i)); err != nil {
			flaw, ok := errors.AsType[*doc.Flaw](err)
			if !ok {
				return dst, err
			}
			reject(i, *flaw)
		}
	}
	if s.rows == 0 {
		return dst, nil
	}
	p := pagers.Get().(*pager)
	defer pagers.Put(p)
	dst = binary.AppendUvarint(dst, uint64(s.rows))
	for i, buffer := range s.finish() {
		page, summary := p.page(buffer, e.leaves[i], e.codec)
		dst = summary.append(appendSized(dst, page))
	}
	return dst, nil
}
