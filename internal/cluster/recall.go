package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
	"dochaul/internal/schema"
	"dochaul/internal/transfer"
)

// rejectsAtOnce bounds the bytes of rejects that are held on their way to a journal.
const rejectsAtOnce = 8 << 20

// Recalled is what came of a round for one object.
type Recalled struct {
	Checkpoint transfer.Checkpoint
	// Failure is that of a part, if any failed.
	Failure error
	// Obstacles are rejects of shares that were not finished. They do not count, since those parts start again.
	Obstacles []transfer.Reject
	// Notes has those of each part.
	Notes [][]string
}

// Recall takes back the parts of a checkpoint that is Away, and stores how far they came in the object's journal.
// It is harmless to repeat from any checkpoint that it has stored.
func (b Board) Recall(ctx context.Context, away transfer.Checkpoint, journal transfer.Journal) (Recalled, error) {
	r := Recalled{Checkpoint: away}
	r.Checkpoint.Parts = slices.Clone(away.Parts)
	left := away.Left()
	journals := make([]Journal, len(left))
	err := fault.Each(ctx, atOnce, left, func(ctx context.Context, i, part int) (err error) {
		journals[i], err = b.closePart(ctx, away, part)
		return err
	})
	if err != nil {
		return r, err
	}

	var unsaved, obstacles pile
	for i, part := range left {
		last, end := journals[i].Last()
		if r.takeEnd(end); last.Parts == nil {
			continue
		}
		state, counts := &r.Checkpoint.Parts[part], !away.Shared || last.Parts[0].Receipt != nil
		err := journals[i].Replay(ctx, state.Rejected, func(at transfer.Checkpoint, rejects []transfer.Reject) error {
			if !counts {
				if !obstacles.full() {
					obstacles.add(rejects)
				}
				return nil
			}
			*state = at.Parts[0]
			state.Done = false // until the last of its entries has been taken
			if unsaved.add(rejects); !unsaved.full() {
				return nil
			}
			return journal.Save(ctx, r.Checkpoint, unsaved.take())
		})
		if err != nil {
			return r, err
		}
		if counts {
			*state = last.Parts[0]
		}
	}
	if r.Failure != nil && !errors.Is(r.Failure, schema.ErrMisfit) {
		r.Obstacles = obstacles.take()
	}
	r.Checkpoint.Away = false
	return r, journal.Save(ctx, r.Checkpoint, unsaved.take())
}

// closePart ends a part's journal, also in a race with a worker that is still at it.
func (b Board) closePart(ctx context.Context, away transfer.Checkpoint, part int) (j Journal, err error) {
	const tries = 10
	for range tries {
		if j, err = b.Part(ctx, away, part); err != nil || j.log.Last.End != nil {
			break
		}
		if err = j.Close(ctx, End{}); !errors.Is(err, connector.ErrSuperseded) {
			break
		}
	}
	return j, err
}

func (r *Recalled) takeEnd(end *End) {
	r.Notes = append(r.Notes, end.Notes)
	switch {
	case end.Misfit:
		r.Failure = cmp.Or(r.Failure, schema.ErrMisfit)
	case end.Failure != "" && (r.Failure == nil || errors.Is(r.Failure, schema.ErrMisfit)):
		r.Failure = errors.New(end.Failure)
	}
}

// A pile is some rejects, and their size.
type pile struct {
	rejects []transfer.Reject
	bytes   int
}

func (p *pile) add(rejects []transfer.Reject) {
	p.rejects = append(p.rejects, rejects...)
	for _, reject := range rejects {
		p.bytes += reject.Size()
	}
}

func (p *pile) full() bool { return p.bytes >= rejectsAtOnce }

func (p *pile) take() (rejects []transfer.Reject) {
	rejects, *p = p.rejects, pile{}
	return rejects
}
