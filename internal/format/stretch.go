package format

import (
	"context"
	"errors"
	"io"
)

const (
	// skimSize is how much is passed between two places at which a file may be divided.
	skimSize = 256 << 10
	// mostStretches is more than any copy has parts.
	mostStretches = 4096
	// A file with a longer document than this stays whole, since each of its readers would hold one.
	longestDivided = 4 << 20
)

var errWhole = errors.New("the file can only be read from its start")

// A Stretch is a run of a file's documents that can be read alone, and takes about Size bytes.
type Stretch struct {
	Bounds
	Size int64
}

// Bounds are where a stretch lies. The zero value is a whole file. They are stored in plans.
type Bounds struct {
	// From and To are rows in an Indexed file, and else offsets in the content. A To of 0 is the file's end.
	From int64 `json:"from,omitempty"`
	To   int64 `json:"to,omitempty"`
	// Start is the position at From, unless the file is Indexed.
	Start Position `json:"start,omitzero"`
}

// progress is how much of the stretch lies before an offset.
func (b Bounds) progress(offset int64) int64 {
	if b.To > 0 {
		offset = min(offset, b.To)
	}
	return max(offset-b.From, 0)
}

// A skimmer is a Reader that can pass over documents for less than it costs to read them.
type skimmer interface {
	// skim passes whole documents until they have so many bytes. Its errors are errWhole and those of Read.
	skim(ctx context.Context, bytes int) error
}

// Stretches divides a file into short ones. Unless it is Indexed that takes a pass over it, because only what
// precedes a line break tells whether a document ends there. It returns none for a file that has to
// be read whole, such as one that is compressed or damaged.
func (f Format) Stretches(ctx context.Context, file File, size int64, span Span) ([]Stretch, error) {
	if f.Indexed() {
		return rowGroups(file, size)
	}
	reader, err := f.NewReader(file, size, span, Position{})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	var stretches []Stretch
	var open Bounds
	for passed := int64(0); ; {
		switch err := reader.(skimmer).skim(ctx, skimSize); {
		case errors.Is(err, io.EOF):
			return append(stretches, Stretch{open, size - open.From}), nil
		case err != nil:
			return nil, ctx.Err()
		}
		at := reader.Position()
		offset := max(at.Offset, at.CSV.Offset)
		if offset-passed > skimSize+longestDivided {
			return nil, nil
		}
		if passed = offset; offset-open.From > size/mostStretches && offset < size-skimSize {
			open.To = offset
			stretches, open = append(stretches, Stretch{open, offset - open.From}), Bounds{From: offset, Start: at}
		}
	}
}
