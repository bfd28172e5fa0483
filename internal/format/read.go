package format

import (
	"cmp"
	"context"
	"io"

	"dochaul/internal/doc"
	"dochaul/internal/format/csv"
)

// A Reader gives the documents of one file. It is used by one goroutine.
type Reader interface {
	// Read resets batch and fills it with at least one document and up to limit, or returns io.EOF.
	Read(ctx context.Context, batch *doc.Batch, limit doc.Limit) error
	// Position lies just after the last batch.
	Position() Position
	// Progress is about how many bytes of the file, as stored, the span has covered.
	Progress() int64
	// Close frees the reader, and leaves the file open.
	Close()
}

// A Position is a place between two documents of a file. Its zero value is the
// start. It is stored in checkpoints.
type Position struct {
	// Offset counts bytes of content: decompressed, and after any byte order mark.
	Offset int64 `json:"offset,omitempty"`
	// Passed counts line breaks in JSON, documents in BSON and rows in Parquet.
	Passed int64 `json:"passed,omitempty"`
	jsonState
	CSV csv.Position `json:"csv,omitzero"`
}

// A Span says what to read of a file, and how.
type Span struct {
	// Layout is from Survey.
	Layout *Layout
	// Bounds reach from the start of one Stretch to the end of another.
	Bounds
	// JSONEncoding is as in Options. A byte order mark overrules it.
	JSONEncoding string
}

// A File is one whose bytes are all there.
type File interface {
	io.ReadSeeker
	io.ReaderAt
}

// NewReader reads a span of a file of so many bytes, from a position that an
// earlier reader of it gave. It recognises compression by itself. If the format
// is Tabular, file must be a File.
func (f Format) NewReader(file io.Reader, size int64, span Span, at Position) (Reader, error) {
	switch at = cmp.Or(at, span.Start); f.Syntax {
	case CSV, TSV:
		return readCSV(file, span, at)
	case Parquet:
		return readParquet(file.(File), size, span, at)
	default:
		return readDocuments(file, f.Encoding(), span, at)
	}
}
