package csv

import (
	"context"
	"errors"
	"io"

	"dochaul/internal/doc"
)

var errChanged = errors.New("the file changed while it was being read")

// A Reader makes documents of rows. It is used by one goroutine.
type Reader struct {
	layout  *Layout
	rows    *scanner
	builder *builder
	// end is the offset of a position at which to stop, or 0.
	end int64
	err error
}

// NewReader reads content, which is given from its start, from a position that an earlier reader gave.
func NewReader(content io.Reader, layout *Layout, at Position) (*Reader, error) {
	if at == (Position{}) {
		at = layout.Start
	}
	text, err := layout.textFrom(content, at.Offset)
	if err != nil {
		return nil, err
	}
	return &Reader{layout: layout, rows: newScanner(text, layout.Dialect, at), builder: newBuilder(layout)}, nil
}

// Read resets batch and fills it with at least one entry and up to limit, or
// returns io.EOF. A row that makes no document is an entry with a flaw. Where
// the file is damaged, the rows before that place come first, then an error.
func (r *Reader) Read(ctx context.Context, batch *doc.Batch, limit doc.Limit) error {
	batch.Reset(doc.BSON)
	batch.Valid, batch.Text = true, true
	if err := ctx.Err(); err != nil {
		return err
	}
	for r.err == nil && (batch.Len() == 0 || !batch.Full(limit)) {
		if r.err = r.next(); r.err == nil {
			r.add(batch, &r.rows.row)
		}
	}
	if batch.Len() > 0 {
		return nil
	}
	return r.err
}

func (r *Reader) next() error {
	if r.end > 0 && r.rows.at.Offset >= r.end {
		return io.EOF
	}
	return r.rows.next()
}

// EndAt has the reader take the offset of a position for the end of the file. 0 is its real end.
func (r *Reader) EndAt(offset int64) { r.end = offset }

// Pass goes over rows until they have so many bytes, and makes no documents of them.
func (r *Reader) Pass(bytes int) error {
	for start := r.rows.at.Offset; r.err == nil && r.rows.at.Offset-start < int64(bytes); {
		r.err = r.next()
	}
	return r.err
}

// Position lies just after the last batch.
func (r *Reader) Position() Position { return r.rows.at }

func (r *Reader) add(batch *doc.Batch, row *row) {
	entry := doc.Entry{Start: len(batch.Data), Line: row.line}
	switch {
	case !r.layout.valid(row.text):
		entry.Flaw = &doc.Flaw{Reason: r.layout.complaint()}
	case row.repeats(r.layout.RepeatedHeader):
		entry.Flaw = &doc.Flaw{Reason: "the row repeats the header, as where files were joined; take it out, or copy the files from their folder"}
	case !r.layout.fits(row):
		entry.Flaw = &doc.Flaw{Reason: r.layout.misfit(row)}
	default:
		batch.Data, entry.Flaw = r.builder.appendDocument(batch.Data, row)
	}
	if entry.Flaw != nil {
		batch.Data = append(batch.Data[:entry.Start], row.text...)
	} else {
		batch.Unescaped += r.builder.unescaped
	}
	entry.End = len(batch.Data)
	batch.Entries = append(batch.Entries, entry)
}
