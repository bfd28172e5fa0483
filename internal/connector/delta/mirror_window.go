package delta

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"dochaul/internal/connector"
	"dochaul/internal/connector/delta/deltalog"
	"dochaul/internal/connector/staged"
	"dochaul/internal/doc"
	"dochaul/internal/fault"
)

// A window is what a stage of a sync holds in memory, besides its files' pages.
// After a crash it is simply made again, so each file is written once, in one go.
type window struct{ keyLog []byte }

// A piece is some documents of a window, and what was made of them.
type piece struct {
	action connector.Action
	batch  doc.Batch
	// indexes has the place of each document in the window, and part that of them all in the stage.
	indexes []int
	part    int
	connector.Sealed
	// marks counts the entries of a key log that the segment is, if the action is Mark.
	marks int64
}

// piecesOf divides a window so that all processors have work.
func piecesOf(w connector.Window) (pieces []*piece) {
	next := 0
	add := func(action connector.Action, batches []*doc.Batch) {
		for _, batch := range batches {
			for entries := range slices.Chunk(batch.Entries, storedBatch.Docs) {
				p := &piece{action: action, batch: *batch}
				for p.batch.Entries = entries; len(p.indexes) < len(entries); next++ {
					p.indexes = append(p.indexes, next)
				}
				pieces = append(pieces, p)
			}
		}
	}
	add(connector.Remove, w.Removals)
	add(connector.Mark, w.Marks)
	add(connector.Put, w.Puts)
	return pieces
}

// fill takes a window into a new stage, and touches nothing. Known is a pruner of the table, or nil for a log.
func (s *stage) fill(ctx context.Context, pieces []*piece, known *pruner) (refusals []connector.Refusal, _ error) {
	s.window = new(window)
	sealed := make([][]*piece, len(pieces))
	var sealing errgroup.Group
	sealing.SetLimit(runtime.GOMAXPROCS(0))
	for i, whole := range pieces {
		sealing.Go(fault.Guard(func() error {
			if sealed[i] = []*piece{whole}; known != nil {
				sealed[i] = s.divide(whole, known)
			}
			for _, p := range sealed[i] {
				if err := s.sealPiece(p, known != nil); err != nil {
					return err
				}
			}
			return nil
		}))
	}
	if err := sealing.Wait(); err != nil {
		return nil, err
	}
	for _, p := range slices.Concat(sealed...) {
		for _, refusal := range p.Refusals {
			refusal.Index = p.indexes[refusal.Index]
			refusals = append(refusals, refusal)
		}
		if p.action == connector.Mark {
			s.window.keyLog, s.keyCount = append(s.window.keyLog, p.Segment...), s.keyCount+p.marks
		} else if err := s.append(ctx, p.part, p.Segment); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(refusals, func(a, b connector.Refusal) int { return a.Index - b.Index })
	return refusals, nil
}

func (s *stage) sealPiece(p *piece, keyed bool) (err error) {
	if p.action == connector.Mark {
		return s.sealMarks(p)
	}
	var by *keying
	if keyed {
		by = &keying{deletes: func(int) bool { return p.action == connector.Remove }}
	}
	p.Sealed, err = s.seal(nil, &p.batch, by)
	return err
}

func (s *stage) sealMarks(p *piece) error {
	sealer := s.sealers.Get().(*sealer)
	defer s.sealers.Put(sealer)
	var key []byte
	for i := range p.batch.Len() {
		document := p.batch.Doc(i)
		var err error
		key, err = sealer.appendKey(key[:0], document, true)
		if flaw, ok := errors.AsType[*doc.Flaw](err); ok {
			p.Refusals = append(p.Refusals, connector.Refusal{Index: i, Flaw: *flaw})
		} else if err == nil {
			v, _ := doc.Lookup(document, connector.OpField)
			op, _ := v.Int()
			p.Segment, p.marks = staged.AppendFrame(slot{markSlot, op}.append(p.Segment), key), p.marks+1
		} else if !errors.Is(err, errAbsent) {
			return err
		}
	}
	return nil
}

// publishWindow is publish for a stage that has been filled.
func (s *stage) publishWindow(ctx context.Context) ([]*deltalog.File, error) {
	files, keys := make([]*deltalog.File, len(s.files)), s.window.keyLog
	s.logs = []keyLog{{count: s.keyCount, files: len(s.files), held: io.NewSectionReader(bytes.NewReader(keys), 0, int64(len(keys)))}}
	return files, staged.InParallel(ctx, s.files, func(i int, f *dataFile) (err error) {
		defer f.file.Close()
		for _, pages := range f.pages {
			if err := f.file.Append(ctx, pages, 1); err != nil {
				return err
			}
		}
		f.pages = nil
		f.Stats, err = s.publishOpen(ctx, f.file)
		files[i] = s.describe(f.name, f.Partition, f.file.Size, f.Stats)
		files[i].Tags = tagsFor(f.Part == scatteredPart)
		return err
	})
}
