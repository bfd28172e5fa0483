package files

import (
	"context"
	"fmt"
	"io"
	"slices"

	"dochaul/internal/connector"
	"dochaul/internal/connector/staged"
	"dochaul/internal/format"
)

const (
	// openingCost is what opening a file is worth in bytes, so that empty files are shared out too.
	openingCost = 4096
	// minDividedSize is the size below which a file is not worth sharing between parts.
	minDividedSize = 4 << 20
)

// A run is a part: the inputs from First up to End.
type run struct {
	First int `json:"first"`
	End   int `json:"end"`
	// Bounds say where the first input starts, and where the last ends.
	format.Bounds
	// Layouts spare a resumed run the survey. LayoutOf has an index into them for each input, if there are any.
	Layouts  []*format.Layout `json:"layouts,omitempty"`
	LayoutOf []int            `json:"layoutOf,omitempty"`
}

// span says what the run reads of one of its inputs.
func (r run) span(input int) (span format.Span) {
	if input == r.First {
		span.From, span.Start = r.From, r.Start
	}
	if input == r.End-1 {
		span.To = r.To
	}
	if len(r.Layouts) > 0 {
		span.Layout = r.Layouts[r.LayoutOf[input-r.First]]
	}
	return span
}

// keepLayouts stores each distinct layout once, since a folder may hold thousands of like files.
func (r *run) keepLayouts(layouts []*format.Layout) {
	if !slices.ContainsFunc(layouts, func(layout *format.Layout) bool { return layout != nil }) {
		return
	}
	indexes := map[string]int{}
	for _, layout := range layouts {
		stored := string(staged.Encode(layout))
		if _, known := indexes[stored]; !known {
			indexes[stored], r.Layouts = len(r.Layouts), append(r.Layouts, layout)
		}
		r.LayoutOf = append(r.LayoutOf, indexes[stored])
	}
}

// A piece is what cannot be shared between parts: an input, or a stretch of one.
type piece struct {
	input int
	format.Stretch
}

func (p piece) weight() int64 { return p.Size + openingCost }

// Plan divides only the files that have an index.
func (s *source) Plan(ctx context.Context, limit int) ([]connector.Part, error) {
	return s.plan(ctx, limit, func(in input) bool { return in.format.Indexed() })
}

// Subdivide passes over local files too. A second download would cost about as much as it saves.
func (s *source) Subdivide(ctx context.Context, limit int) ([]connector.Part, error) {
	return s.plan(ctx, limit, func(in input) bool { return in.format.Indexed() || !s.remote && s.options.Archive == "" })
}

// plan cuts the inputs into runs of about equal size.
func (s *source) plan(ctx context.Context, limit int, divisible func(input) bool) ([]connector.Part, error) {
	if s.options.Skip > 0 || s.options.Limit > 0 {
		limit = 1
	}
	if len(s.inputs) == 0 {
		return []connector.Part{staged.Encode(run{})}, nil
	}
	layouts, err := s.survey(ctx)
	if err != nil {
		return nil, err
	}
	pieces, err := s.pieces(ctx, int64(max(limit, 1)), layouts, divisible)
	if err != nil {
		return nil, err
	}
	var unplanned int64
	for _, p := range pieces {
		unplanned += p.weight()
	}
	var parts []connector.Part
	for len(pieces) > 0 {
		share, taken, count := unplanned/int64(max(limit-len(parts), 1)), pieces[0].weight(), 1
		for ; count < len(pieces) && taken+pieces[count].weight()/2 < share; count++ {
			taken += pieces[count].weight()
		}
		first, last := pieces[0], pieces[count-1]
		part := run{First: first.input, End: last.input + 1, Bounds: format.Bounds{From: first.From, Start: first.Start, To: last.To}}
		part.keepLayouts(layouts[part.First:part.End])
		parts, pieces, unplanned = append(parts, staged.Encode(part)), pieces[count:], unplanned-taken
	}
	return parts, nil
}

// survey finds the layouts of the inputs that need one, which takes a pass over them.
func (s *source) survey(ctx context.Context) ([]*format.Layout, error) {
	s.surveying.Lock()
	defer s.surveying.Unlock()
	if s.layouts != nil {
		return s.layouts, nil
	}
	ctx, closeArchives := context.WithCancel(ctx)
	defer closeArchives()
	layouts := make([]*format.Layout, len(s.inputs))
	err := staged.InParallel(ctx, s.inputs, func(i int, in input) (err error) {
		open := func() (io.ReadCloser, error) {
			file, _, err := s.open(ctx, in)
			return file, err
		}
		if layouts[i], err = in.format.Survey(ctx, open, s.formatOptions()); err != nil {
			return fmt.Errorf("%s: %w", in.name(), err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	format.Unify(layouts)
	for i, layout := range layouts {
		if layout != nil && layout.Note() != "" {
			s.surveyNote.Store(new(s.inputs[i].name() + ": " + layout.Note()))
			break
		}
	}
	s.layouts = layouts
	return layouts, nil
}

// pieces divides the inputs that are more than one of so many parts should take.
func (s *source) pieces(ctx context.Context, parts int64, layouts []*format.Layout, divisible func(input) bool) (pieces []piece, err error) {
	divided := make([][]format.Stretch, len(s.inputs))
	err = staged.InParallel(ctx, s.inputs, func(i int, in input) (err error) {
		if divisible(in) && in.Size > max(s.info.Bytes/parts, minDividedSize) && parts > 1 {
			divided[i], err = withFile(ctx, s.store, in.File, func(file format.File, size int64) ([]format.Stretch, error) {
				return in.format.Stretches(ctx, file, size, format.Span{Layout: layouts[i], JSONEncoding: s.options.JSONEncoding})
			})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, stretches := range divided {
		if len(stretches) == 0 {
			stretches = []format.Stretch{{Size: s.inputs[i].Size}}
		}
		for _, stretch := range stretches {
			pieces = append(pieces, piece{i, stretch})
		}
	}
	return pieces, nil
}
