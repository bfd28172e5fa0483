package transfer

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"dochaul/internal/connector"
	"dochaul/internal/doc"
	"dochaul/internal/fault"
	"dochaul/internal/schema"
)

const (
	// A sample is the start of each part: this many batches, or its share of these bytes.
	sampleBatches = 8
	sampleBytes   = 4 << 20
	// maxWidenings bounds the passes over a source that keeps changing.
	maxWidenings = 4
)

// guessTable returns the table that fits a sample, which is kept to be moved
// first. Where a wrong guess could not be mended, it reads the whole source.
func (c *Copy) guessTable(ctx context.Context, parts []connector.Part) (*schema.Table, error) {
	target := c.Target.Info()
	sampled := parts
	if c.Spreads() {
		sampled = evenlySpaced(parts, c.engine.limits.Parallel)
	}
	seen, err := c.sample(ctx, sampled)
	if err == nil && seen.Documents() == 0 && target.Published == nil {
		err = c.observeColumns(ctx, seen)
	}
	if err != nil {
		return nil, err
	}
	table, err := c.tableOf(seen, target.Published)
	c.settled = len(sampled) == len(parts) && !slices.ContainsFunc(c.heads, func(head *partReader) bool { return !head.ended })
	if err != nil || c.settled {
		return table, err
	}
	// Which keys get a tag depends on which type is the commonest of all.
	final := func(column *schema.Column) bool {
		named := func(old *schema.Column) bool { return old.Name == column.Name }
		return column.Tagged || target.Rigid && !slices.ContainsFunc(target.Published.Columns, named)
	}
	if !c.canWiden() || slices.ContainsFunc(table.Columns, final) {
		return c.fullTable(ctx, parts, target.Published)
	}
	return table, nil
}

// observeColumns lets a source without rows give the table its columns, if it states them.
func (c *Copy) observeColumns(ctx context.Context, seen *schema.Schema) error {
	declared, ok := c.Source.(connector.Declared)
	if !ok || c.Shaper.Raw() {
		return nil
	}
	columns, err := declared.Columns(ctx)
	if err != nil || columns == nil {
		return err
	}
	row, start := doc.Begin(nil)
	for _, column := range columns {
		row = doc.AppendName(row, doc.TypeNull, column.Name)
	}
	batch := doc.Batch{Encoding: doc.BSON}
	batch.Add(doc.End(row, start))
	return observe(seen, c.convert(new(Stages), &batch, doc.BSON, func(doc.Entry, doc.Flaw) {}))
}

// canWiden reports whether a load can go on after a misfit: from the start if
// it is hidden, and else from where the source stopped.
func (c *Copy) canWiden() bool {
	target := c.Target.Info()
	_, spooled := c.Source.(connector.Spooling)
	return !target.Stream && (target.Hidden || spooled || c.Source.Info().Resumable)
}

// widen makes the table fit the whole source. Hidden output is written again
// from the start, so that it does not depend on where the surprise came.
func (c *Copy) widen(ctx context.Context) error {
	last := c.Checkpoint()
	var parts []connector.Part
	for _, state := range last.Parts {
		parts = append(parts, state.Part)
	}
	published := last.Table
	if last.Hidden {
		published = c.Target.Info().Published
	}
	table, err := c.fullTable(ctx, parts, published)
	if err != nil {
		return err
	}
	if !last.Hidden {
		return c.save(ctx, func(cp *Checkpoint) { cp.Table = table })
	}
	heir := last.Heir()
	heir.Table, heir.Parts, heir.SourceVersion = table, last.Parts, last.SourceVersion
	c.startAgain(heir)
	return nil
}

func (c *Copy) fullTable(ctx context.Context, parts []connector.Part, published *schema.Table) (*schema.Table, error) {
	c.dropHeads()
	seen, err := c.observeAll(ctx, parts, c.style(), func(*doc.Batch, doc.Entry, doc.Flaw) error { return nil })
	if err != nil {
		return nil, err
	}
	c.settled = true
	return c.tableOf(seen, published)
}

func (c *Copy) tableOf(seen *schema.Schema, published *schema.Table) (*schema.Table, error) {
	return c.Table(seen, c.style(), published)
}

// Table returns the table that extends a published one by what was seen and what the shape declares.
func (s Spec) Table(seen *schema.Schema, style schema.Style, published *schema.Table) (*schema.Table, error) {
	if declared := s.Shaper.Declared(); declared != nil {
		if err := seen.Observe(declared); err != nil {
			return nil, err
		}
	}
	return seen.Table(style, published)
}

func (c *Copy) style() schema.Style {
	return c.Style(*c.Target.Info().Style)
}

// Style returns a target's style as the shape needs it.
func (s Spec) Style(style schema.Style) schema.Style {
	if s.Shaper.Raw() {
		style.Nesting = schema.TopLevel
	}
	return style
}

// sample reads the start of each part into c.heads, and returns its schema.
func (c *Copy) sample(ctx context.Context, parts []connector.Part) (*schema.Schema, error) {
	c.dropHeads()
	samples := make([]*schema.Schema, len(parts))
	var work errgroup.Group
	for i, part := range parts {
		head := c.newReader(part, nil)
		c.heads, samples[i] = append(c.heads, head), schema.New(c.style())
		work.Go(fault.Guard(func() error { return c.sampleHead(ctx, head, samples[i], sampleBytes/len(parts)) }))
	}
	err := work.Wait()
	seen := schema.New(c.style())
	for i := 0; i < len(samples) && err == nil; i++ {
		err = seen.Join(samples[i])
	}
	return seen, err
}

func (c *Copy) sampleHead(ctx context.Context, head *partReader, seen *schema.Schema, bytes int) error {
	if err := c.engine.readers.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.engine.readers.Release(1)
	b := bufferPool.Get().(*buffers)
	defer bufferPool.Put(b)
	var taken []sampled
	defer func() { head.ahead = taken }()
	for growth := c.firstGrowth(); len(taken) < sampleBatches && bytes > 0; {
		var next sampled
		limit := c.engine.readLimit(c.Target.Info().Batch, growth)
		limit.Bytes = min(limit.Bytes, bytes)
		step, ended, err := head.read(ctx, &next.batch, limit)
		if ended || err != nil {
			return err
		}
		next.step = step
		Number(&next.batch, 0)
		taken, bytes = append(taken, next), bytes-len(next.batch.Data)
		rows := c.convert(&b.Stages, &next.batch, doc.BSON, func(doc.Entry, doc.Flaw) {})
		if err := observe(seen, rows); err != nil {
			return err
		}
		growth = growthOf(&next.batch, rows)
	}
	return nil
}

// takeHead returns the reader that took a part's sample, if there is one. Each
// part's mover may call it at the same time.
func (c *Copy) takeHead(part int) (head *partReader) {
	if c.heads != nil {
		head, c.heads[part] = c.heads[part], nil
	}
	return head
}

func (c *Copy) dropHeads() {
	for _, head := range c.heads {
		if head != nil {
			head.close()
		}
	}
	c.heads = nil
}
