package format

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"

	"dochaul/internal/doc"
	"dochaul/internal/format/parquet"
	"dochaul/internal/schema"
)

type parquetEncoder struct{ rows *parquet.Encoder }

func newParquetEncoder(table *schema.Table, options Options) (Encoder, error) {
	rows, err := parquet.NewEncoder(table, options.Compression, options.JSONMode)
	return parquetEncoder{rows}, err
}

func (e parquetEncoder) Seal(dst []byte, batch *doc.Batch, reject func(int, doc.Flaw)) ([]byte, int, error) {
	segment, err := e.rows.Seal(dst, batch, reject)
	return segment, 0, err
}

func (e parquetEncoder) NewWriter(out io.Writer, state json.RawMessage) (Writer, error) {
	return e.rows.NewWriter(out, state)
}

// Indexed reports whether a file of the format has a footer that tells its
// table and where its rows are, for Published and Stretches.
func (f Format) Indexed() bool { return f.Syntax == Parquet }

// Published returns the table that an Indexed file was written with, or nil if another program wrote it.
func Published(file File, size int64) (*schema.Table, error) { return parquet.Published(file, size) }

// rowGroups are the shortest runs of rows that are cheap to read alone.
func rowGroups(file File, size int64) ([]Stretch, error) {
	rows, err := parquet.NewReader(file, size, 0)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	bounds := slices.Concat(rows.RowGroups(), []int64{rows.Rows()})
	stretches := make([]Stretch, len(bounds)-1)
	for i := range stretches {
		from, to := bounds[i], bounds[i+1]
		stretches[i] = Stretch{Bounds{From: from, To: to}, shareOf(size, to-from, rows.Rows())}
	}
	return stretches, nil
}

// shareOf returns the bytes that some of a file's rows take on average.
func shareOf(size, some, all int64) int64 {
	return int64(float64(size) * (float64(some) / float64(max(all, 1))))
}

type parquetReader struct {
	rows           *parquet.Reader
	size, from, to int64
}

func readParquet(file File, size int64, span Span, at Position) (Reader, error) {
	rows, err := parquet.NewReader(file, size, max(at.Passed, span.From))
	if err != nil {
		return nil, err
	}
	return parquetReader{rows: rows, size: size, from: span.From, to: cmp.Or(span.To, rows.Rows())}, nil
}

func (r parquetReader) Read(ctx context.Context, batch *doc.Batch, limit doc.Limit) error {
	left := r.to - r.rows.Row()
	if left <= 0 {
		batch.Reset(doc.BSON)
		return io.EOF
	}
	limit.Docs = int(min(int64(limit.Docs), left))
	return r.rows.Read(ctx, batch, limit)
}

func (r parquetReader) Position() Position { return Position{Passed: r.rows.Row()} }

func (r parquetReader) Progress() int64 { return shareOf(r.size, r.rows.Row()-r.from, r.rows.Rows()) }

func (r parquetReader) Close() { r.rows.Close() }
