package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"dochaul/internal/connector"
	"dochaul/internal/connector/staged"
	"dochaul/internal/doc"
)

// A progress is a position in a span.
type progress struct {
	place
	// Seen counts the span's documents so far, skipped ones included.
	Seen int64 `json:"seen"`
}

func (s *source) Open(_ context.Context, part connector.Part, position connector.Position) (connector.Reader, error) {
	r := &spanReader{source: s, keys: newKeyRestorer(s.table)}
	err := json.Unmarshal(part, &r.span)
	if r.at.place = r.span.From; position != nil && err == nil {
		r.at = progress{}
		err = json.Unmarshal(position, &r.at)
	}
	if err != nil || r.at.File < 0 || (place{File: len(s.files)}).before(r.span.To) {
		return nil, fmt.Errorf("the checkpoint does not fit version %d of %s: run again with --restart", s.table.Version(), s.root)
	}
	return r, nil
}

// A spanReader reads one file after another.
type spanReader struct {
	source *source
	span   span
	at     progress
	// file is at.File, if that is open.
	file *fileRows
	// covered is the progress in bytes that has not been reported.
	covered int64
	keys    keyRestorer
}

func (r *spanReader) Read(ctx context.Context, batch *doc.Batch, limit doc.Limit) (connector.Step, error) {
	err := r.source.options.ReadNext(&r.at.Seen, limit, func(docs int64) error { return r.read(ctx, batch, docs, limit.Bytes) })
	if err != nil {
		return connector.Step{}, err
	}
	r.keys.restore(batch)
	step := connector.Step{Position: staged.Encode(r.at), Covered: r.covered}
	r.covered = 0
	return step, nil
}

// read fills batch from the first file that has documents left.
func (r *spanReader) read(ctx context.Context, batch *doc.Batch, docs int64, bytes int) (err error) {
	for docs > 0 && r.at.before(r.span.To) {
		if r.file == nil {
			if r.file, err = r.source.open(ctx, r.source.files[r.at.File], r.at.Row); err != nil {
				return err
			}
			if r.at.File == r.span.To.File {
				r.file.end = min(r.file.end, r.span.To.Row)
			}
		}
		err := r.file.Read(ctx, batch, doc.Limit{Docs: int(docs), Bytes: bytes})
		r.advance()
		if !errors.Is(err, io.EOF) {
			r.at.Seen += int64(batch.Len())
			return err
		}
		r.closeFile()
		r.at.place = place{File: r.at.File + 1}
	}
	batch.Reset(doc.BSON)
	return io.EOF
}

// advance moves the position to where the open file has come.
func (r *spanReader) advance() {
	size, rows := r.source.files[r.at.File].Size, r.file.rows
	bytesBefore := func(row int64) int64 { return int64(float64(size) * (float64(row) / float64(max(rows.Rows(), 1)))) }
	r.covered += bytesBefore(rows.Row()) - bytesBefore(r.at.Row)
	r.at.Row = rows.Row()
}

func (r *spanReader) closeFile() {
	if r.file != nil {
		r.file.Close()
		r.file = nil
	}
}

func (r *spanReader) Close() error {
	r.closeFile()
	return nil
}
