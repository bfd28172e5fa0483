package ledger

import (
	"bytes"
	"context"
	"slices"
	"sort"
	"sync"

	"dochaul/internal/fault"
)

const (
	// maxGap is how much may be read for nothing to save a request, and maxSpan how much a request reads.
	maxGap  = 128 << 10
	maxSpan = 1 << 20
)

var spanMemory = sync.Pool{New: func() any { return new([]byte) }}

// A question is one key of a Get. Its record is the sum of what was found, from the newest back.
type question struct {
	record
	place int
	seen  bool
}

// precede takes in an older record, and keeps its value's memory.
func (q *question) precede(older record) {
	if q.seen {
		older.apply(&q.record)
	}
	q.op, q.value, q.seen = older.op, older.value, true
}

// Get calls found, one call at a time and in no set order, with the place and value of each key that has one.
func (l *Ledger) Get(ctx context.Context, keys [][]byte, found func(i int, value []byte)) error {
	v, err := l.view()
	if err != nil || len(keys) == 0 {
		l.release(v)
		return err
	}
	defer l.release(v)
	all, open := make([]question, len(keys)), make([]*question, len(keys))
	for i, key := range keys {
		all[i], open[i] = question{record: record{key: key}, place: i}, &all[i]
		v.askTables(open[i])
	}
	slices.SortFunc(open, func(a, b *question) int { return bytes.Compare(a.key, b.key) })
	if err := askRuns(ctx, v.runs, open); err != nil {
		return err
	}
	for _, q := range all {
		if q.seen && q.op != opDelete {
			found(q.place, q.value)
		}
	}
	return nil
}

func (v view) askTables(q *question) {
	var sum, next record
	seen := false
	for _, t := range v.tables {
		for _, e := range t.find(q.key) {
			next.cut(t.log[e.offset:])
			sum.apply(&next)
			seen = true
		}
	}
	q.op, q.value, q.seen = sum.op, sum.value, seen
}

// answered reports whether older records no longer matter.
func (q *question) answered() bool { return q.op != opAppend }

// askRuns goes from the newest run back. It asks several at once while that takes few requests.
func askRuns(ctx context.Context, runs []*run, open []*question) error {
	for len(runs) > 0 {
		if open = slices.DeleteFunc(open, (*question).answered); len(open) == 0 {
			break
		}
		if err := loadIndexes(ctx, runs); err != nil {
			return err
		}
		var probes []*probe
		for ; len(runs) > 0 && len(probes) < requests; runs = runs[:len(runs)-1] {
			probes = runs[len(runs)-1].plan(probes, open)
		}
		if err := fault.Each(ctx, requests, probes, func(ctx context.Context, _ int, p *probe) error { return p.search(ctx) }); err != nil {
			return err
		}
		for _, p := range probes {
			for _, h := range p.hits {
				if !h.question.answered() {
					h.question.precede(h.record)
				}
			}
		}
	}
	return nil
}

// A probe looks for some keys, which are in order, in a span.
type probe struct {
	span
	targets []target
	hits    []hit
}

type target struct {
	*question
	block int
}

type hit struct {
	question *question
	record   record
}

// plan appends the probes that look for the sorted questions in the run.
func (r *run) plan(probes []*probe, questions []*question) []*probe {
	x, block := r.index, 0
	if x.blocks() == 0 {
		return probes
	}
	least, _ := x.entry(0)
	var p *probe
	for _, q := range questions {
		if bytes.Compare(q.key, least) < 0 {
			continue
		}
		reaches := func(ahead int) bool {
			greatest, _ := x.entry(block + ahead + 1)
			return bytes.Compare(greatest, q.key) >= 0
		}
		if !reaches(0) {
			block += sort.Search(x.blocks()-block, reaches)
		}
		if block == x.blocks() {
			break
		}
		if p == nil || block >= p.to && (x.offset(block)-x.offset(p.to) > maxGap || x.offset(block+1)-x.offset(p.from) > maxSpan) {
			p = &probe{span: span{run: r, from: block}}
			probes = append(probes, p)
		}
		p.to, p.targets = block+1, append(p.targets, target{q, block})
	}
	return probes
}

func (p *probe) search(ctx context.Context) error {
	memory := spanMemory.Get().(*[]byte)
	defer func() { *memory, p.data = p.data, nil; spanMemory.Put(memory) }()
	p.data = *memory
	err := p.read(ctx)
	var rest []byte
	var at record
	for i, t := range p.targets {
		if err == nil && (i == 0 || t.block != p.targets[i-1].block) {
			if rest, err = p.block(t.block); err == nil {
				rest = at.cut(rest)
			}
		}
		if err != nil {
			return err
		}
		for len(rest) > 0 && bytes.Compare(at.key, t.key) < 0 {
			rest = at.cut(rest)
		}
		if bytes.Equal(at.key, t.key) {
			p.hits = append(p.hits, hit{t.question, record{op: at.op, value: bytes.Clone(at.value)}})
		}
	}
	return nil
}
