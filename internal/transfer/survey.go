package transfer

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"dochaul/internal/connector"
	"dochaul/internal/doc"
	"dochaul/internal/fault"
	"dochaul/internal/schema"
)

var (
	surveyBatch = doc.Limit{Docs: 4096, Bytes: 1 << 20}
	errEnough   = errors.New("the survey has seen enough")
)

// Survey reads the whole source of a spec that has no target, and returns the
// schema of its rows. A document that cannot be read fails it.
func (e *Engine) Survey(ctx context.Context, spec Spec, style schema.Style) (*schema.Schema, error) {
	c := &Copy{Spec: spec, engine: e}
	parts, err := e.Split(ctx, c.Source, e.limits.Parallel)
	if err != nil {
		return nil, err
	}
	c.lastPass()
	return c.observeAll(ctx, parts, style, func(source *doc.Batch, entry doc.Entry, flaw doc.Flaw) error {
		return errors.New(spec.Reject(source, int(entry.Ordinal), flaw).String())
	})
}

// CheckHidden reads the copies' sources until each path that their shaper masks
// or drops has been seen, and refuses one that is nowhere. It writes nothing.
func (e *Engine) CheckHidden(ctx context.Context, copies []*Copy) error {
	var read atomic.Bool
	for _, c := range copies {
		parts, err := c.parts(ctx)
		if err == nil {
			err = c.survey(ctx, parts, func(into *Stages, source *doc.Batch) error {
				read.Store(true)
				if c.convert(into, source, doc.BSON, func(doc.Entry, doc.Flaw) {}); c.Shaper.CheckHidden() == nil {
					return errEnough
				}
				return nil
			})
		}
		if errors.Is(err, errEnough) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	if !read.Load() { // an empty source has nothing to hide
		return nil
	}
	return copies[0].Shaper.CheckHidden()
}

// A flawHandler hears of a document that a survey cannot convert, and may end the survey.
type flawHandler = func(*doc.Batch, doc.Entry, doc.Flaw) error

// observeAll returns the schema of every row. It reads the parts only if the
// source has no cheaper way, or that fails.
func (c *Copy) observeAll(ctx context.Context, parts []connector.Part, style schema.Style, onFlaw flawHandler) (*schema.Schema, error) {
	scan := &Copy{Spec: c.Spec, engine: c.engine}
	if scan.Source = scanOf(c.Source); scan.Source != nil {
		if whole, err := scan.Source.Plan(ctx, c.engine.limits.Parallel); err == nil {
			if seen, err := scan.observeParts(ctx, whole, style, onFlaw); err == nil {
				return seen, nil
			}
		}
	}
	return c.observeParts(ctx, parts, style, onFlaw)
}

func (c *Copy) observeParts(ctx context.Context, parts []connector.Part, style schema.Style, onFlaw flawHandler) (*schema.Schema, error) {
	// A schema serves one batch at a time, so there are as many as run at once.
	var mu sync.Mutex
	var idle []*schema.Schema
	err := c.survey(ctx, parts, func(into *Stages, source *doc.Batch) (err error) {
		mu.Lock()
		if len(idle) == 0 {
			idle = append(idle, schema.New(style))
		}
		seen := idle[len(idle)-1]
		idle = idle[:len(idle)-1]
		mu.Unlock()

		rows := c.convert(into, source, doc.BSON, func(entry doc.Entry, flaw doc.Flaw) { err = cmp.Or(err, onFlaw(source, entry, flaw)) })
		err = cmp.Or(err, observe(seen, rows))
		mu.Lock()
		defer mu.Unlock()
		idle = append(idle, seen)
		return err
	})
	all := schema.New(style)
	for _, seen := range idle {
		err = cmp.Or(err, all.Join(seen))
	}
	return all, err
}

func observe(seen *schema.Schema, rows *doc.Batch) (err error) {
	for i := 0; i < rows.Len() && err == nil; i++ {
		err = seen.Observe(rows.Doc(i))
	}
	return err
}

// survey passes every batch of the parts to visit, concurrently, until that fails.
func (c *Copy) survey(ctx context.Context, parts []connector.Part, visit func(into *Stages, source *doc.Batch) error) error {
	work, ctx := errgroup.WithContext(ctx)
	for _, part := range parts {
		work.Go(fault.Guard(func() error { return c.surveyPart(ctx, work, part, visit) }))
	}
	return work.Wait()
}

func (c *Copy) surveyPart(ctx context.Context, work *errgroup.Group, part connector.Part, visit func(*Stages, *doc.Batch) error) error {
	e := c.engine
	if err := e.readers.Acquire(ctx, 1); err != nil {
		return err
	}
	defer e.readers.Release(1)
	reader := c.newReader(part, nil)
	defer reader.close()
	for {
		b := bufferPool.Get().(*buffers)
		if _, ended, err := reader.read(ctx, &b.source, e.readLimit(surveyBatch, c.firstGrowth())); ended || err != nil {
			return err
		}
		Number(&b.source, 0)
		if err := e.Pace(ctx, b.source.Len(), len(b.source.Data)); err != nil {
			return err
		}
		if err := e.converters.Acquire(ctx, 1); err != nil {
			return err
		}
		work.Go(fault.Guard(func() error {
			defer e.converters.Release(1)
			defer bufferPool.Put(b)
			return visit(&b.Stages, &b.source)
		}))
	}
}
