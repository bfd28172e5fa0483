package delta

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"dochaul/internal/connector"
	"dochaul/internal/connector/delta/deltalog"
	"dochaul/internal/connector/staged"
	"dochaul/internal/doc"
)

const (
	// openingCost is what opening a file is worth in bytes, so that tiny files are shared out too.
	openingCost = 4096
	// minDividedSize is the size below which a file is not worth sharing between parts.
	minDividedSize = 1 << 20
	// readersMemory bounds what the readers of all parts hold once they have begun.
	readersMemory = 200 << 20
)

// A place lies before a row, which counts from 0 in its file and includes deleted ones.
type place struct {
	// File is an index into the source's files.
	File int   `json:"file"`
	Row  int64 `json:"row,omitempty"`
}

func (p place) before(other place) bool {
	return p.File < other.File || p.File == other.File && p.Row < other.Row
}

// A span is a part: the rows between two places.
type span struct {
	From place `json:"from"`
	To   place `json:"to"`
}

var _ connector.Scatterer = (*source)(nil)

func (s *source) Plan(ctx context.Context, limit int) (parts []connector.Part, err error) {
	if limit, err = s.partLimit(ctx, limit); err != nil {
		return nil, err
	}
	return s.Scatter(ctx, limit)
}

// Scatter cuts the files into spans of about equal size. It looks once into each file that has a cut, and is large for a span.
func (s *source) Scatter(ctx context.Context, limit int) (parts []connector.Part, err error) {
	if s.isIndivisible() {
		limit = 1
	}
	var total, passed int64
	for _, file := range s.files {
		total += file.Size + openingCost
	}
	each := max(total/int64(max(limit, 1)), 1)
	// goals has, for each file, the shares of it near which a span is to end.
	goals, n := make([][]float64, len(s.files)), 1
	for i, file := range s.files {
		weight := file.Size + openingCost
		for ; n < limit && each*int64(n) < passed+weight; n++ {
			goals[i] = append(goals[i], float64(each*int64(n)-passed)/float64(weight))
		}
		passed += weight
	}
	cuts := make([][]place, len(s.files))
	err = staged.InParallel(ctx, goals, func(file int, shares []float64) (err error) {
		cuts[file], err = s.cutsNear(ctx, file, shares, max(minDividedSize, each/4))
		return err
	})
	if err != nil {
		return nil, err
	}
	var from place
	end := place{File: len(s.files)}
	for _, cut := range slices.Concat(cuts...) {
		if from.before(cut) && cut.before(end) {
			parts, from = append(parts, staged.Encode(span{from, cut})), cut
		}
	}
	return append(parts, staged.Encode(span{from, end})), nil
}

func (s *source) isIndivisible() bool {
	return s.options.Skip > 0 || s.options.Limit > 0 || len(s.files) == 0
}

// partLimit lowers a limit where readers are costly, as they are for many columns with large pages.
func (s *source) partLimit(ctx context.Context, limit int) (int, error) {
	if limit <= 1 || s.isIndivisible() {
		return 1, nil
	}
	largest := slices.MaxFunc(s.files, func(a, b *deltalog.File) int { return cmp.Compare(a.Size, b.Size) })
	if largest.Size < minDividedSize {
		return limit, nil
	}
	opened, err := s.open(ctx, largest, 0)
	if err != nil {
		return 0, err
	}
	defer opened.Close()
	opened.end = min(opened.end, 1)
	if err := opened.Read(ctx, new(doc.Batch), doc.Limit{Docs: 1}); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	return min(limit, max(readersMemory/(opened.rows.Held()+1), 1)), nil
}

// cutsNear returns the places nearest to some shares of a file at which reading is cheap to start. It divides no file below a size.
func (s *source) cutsNear(ctx context.Context, file int, shares []float64, least int64) (cuts []place, _ error) {
	starts, rows := []int64(nil), int64(1)
	if shares != nil && s.files[file].Size >= least {
		opened, err := s.open(ctx, s.files[file], 0)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		starts, rows = opened.rows.RowGroups(), opened.rows.Rows()
	}
	for _, share := range shares {
		cut, distance := place{File: file}, share
		if share > 0.5 {
			cut, distance = place{File: file + 1}, 1-share
		}
		for _, row := range starts {
			if d := math.Abs(float64(row)/float64(rows) - share); d < distance {
				cut, distance = place{file, row}, d
			}
		}
		cuts = append(cuts, cut)
	}
	return cuts, nil
}
