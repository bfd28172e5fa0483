package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"dochaul/internal/connector"
	"dochaul/internal/connector/staged"
	"dochaul/internal/doc"
	"dochaul/internal/format"
)

// A place is a position in a part.
type place struct {
	// File is an index into the source's inputs.
	File   int             `json:"file"`
	Within format.Position `json:"within"`
	// Covered is how many bytes of that file have been reported as progress.
	Covered int64 `json:"covered"`
	// Seen counts the part's documents so far, skipped ones included.
	Seen int64 `json:"seen"`
}

// A reader reads a run of files.
type reader struct {
	source *source
	run    run
	at     place
	// covered is the progress not yet reported.
	covered int64
	// file and documents are open together, on the input at.File.
	file      io.Closer
	documents format.Reader
	// life is the context of the files, which stay open from one Read to the next.
	life context.Context
	end  context.CancelFunc
	// spare is the buffer that documents move to when they gain fields.
	spare []byte
}

func (r *reader) Read(ctx context.Context, batch *doc.Batch, limit doc.Limit) (connector.Step, error) {
	defer context.AfterFunc(ctx, r.end)()
	err := r.source.options.ReadNext(&r.at.Seen, limit, func(docs int64) error { return r.read(ctx, batch, docs, limit.Bytes) })
	if err != nil {
		return connector.Step{}, err
	}
	step := connector.Step{Position: staged.Encode(r.at), Covered: r.covered}
	r.covered = 0
	return step, nil
}

// read fills batch from the first file that has documents left.
func (r *reader) read(ctx context.Context, batch *doc.Batch, docs int64, bytes int) error {
	for docs > 0 && r.at.File < r.run.End {
		in := r.source.inputs[r.at.File]
		if r.documents == nil {
			if err := r.open(in); err != nil {
				return cmp.Or(ctx.Err(), err)
			}
		}
		switch err := r.documents.Read(ctx, batch, doc.Limit{Docs: int(docs), Bytes: bytes}); {
		case err == nil:
			batch.Origin = r.source.origin(in)
			r.spare = addFields(batch, in.fields, r.spare)
			r.at.Within = r.documents.Position()
			r.at.Seen += int64(batch.Len())
			r.cover(in)
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !errors.Is(err, io.EOF):
			return fmt.Errorf("%s, %w", in.name(), err)
		}
		r.cover(in)
		_ = r.closeFile() // all of it was read
		r.at = place{File: r.at.File + 1, Seen: r.at.Seen}
	}
	batch.Reset(batch.Encoding)
	return io.EOF
}

// cover records the progress in the current file.
func (r *reader) cover(in input) {
	if offset := min(r.documents.Progress(), in.Size); offset > r.at.Covered {
		r.covered += offset - r.at.Covered
		r.at.Covered = offset
	}
}

func (r *reader) open(in input) error {
	file, size, err := r.source.open(r.life, in)
	if err != nil {
		return err
	}
	span := r.run.span(r.at.File)
	span.JSONEncoding = r.source.options.JSONEncoding
	documents, err := in.format.NewReader(file, size, span, r.at.Within)
	if err != nil {
		file.Close()
		return fmt.Errorf("%s: %w", in.name(), err)
	}
	r.file, r.documents = file, documents
	return nil
}

func (r *reader) closeFile() error {
	if r.documents == nil {
		return nil
	}
	r.documents.Close()
	r.documents = nil
	return r.file.Close()
}

func (r *reader) Close() error {
	r.end() // first, so that closing waits for no request
	return r.closeFile()
}
