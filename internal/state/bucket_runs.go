package state

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"dochaul/internal/fault"
	"dochaul/internal/store"
	"dochaul/internal/store/lease"
)

// A runRecord is a Run as a bucket stores it.
type runRecord struct {
	Fingerprint string              `json:"fingerprint"`
	Source      string              `json:"source"`
	Target      string              `json:"target"`
	Options     map[string][]string `json:"options"`
	Status      Status              `json:"status"`
	// Open counts only while this is the fingerprint's latest run.
	Open     bool           `json:"open"`
	Started  int64          `json:"started"` // Unix milliseconds
	Attempts int            `json:"attempts"`
	Seconds  float64        `json:"seconds"`
	Error    string         `json:"error"`
	Objects  []objectRecord `json:"objects"`
}

type objectRecord struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	Target string `json:"target"`
	// Checkpoint holds until the object has a file of its own.
	Checkpoint json.RawMessage `json:"checkpoint"`
}

// A claim is the files of one run.
type claim struct {
	id     int64
	record *slot[runRecord]

	mu      sync.Mutex
	objects map[string]*objectFile
}

// object returns nil if the run has none of that name.
func (c *claim) object(name string) *objectFile {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.objects[name]
}

func (b *bucket) newClaim(id int64) *claim {
	return &claim{id: id, record: newSlot[runRecord](b.files, b.path("runs/%d/run.json", id)), objects: map[string]*objectFile{}}
}

// load reads the files of a run, or returns nil.
func (b *bucket) load(ctx context.Context, id int64) (*claim, error) {
	c := b.newClaim(id)
	if err := c.record.read(ctx); err != nil || c.record.tag == store.Absent {
		return nil, err
	}
	b.addObjects(c)
	if err := c.eachObject(func(o *objectFile) error { return o.read(ctx) }); err != nil {
		return nil, err
	}
	return c, nil
}

func (b *bucket) addObjects(c *claim) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.record.value.Objects {
		if c.objects[o.Name] == nil {
			c.objects[o.Name] = b.objectFile(c.id, o.Name, o.Checkpoint)
		}
	}
}

func (c *claim) eachObject(do func(*objectFile) error) error {
	objects := c.record.value.Objects
	return inParallel(objects, func(i int) error { return do(c.object(objects[i].Name)) })
}

func (c *claim) run() (*Run, error) {
	r := c.record.value
	run := &Run{
		ID: c.id, Fingerprint: r.Fingerprint, Source: r.Source, Target: r.Target, Options: r.Options, Status: r.Status, Open: r.Open,
		Started: time.UnixMilli(r.Started).UTC(), Attempts: r.Attempts, Seconds: r.Seconds, Error: r.Error,
	}
	for _, o := range r.Objects {
		object := Object{Name: o.Name, Source: o.Source, Target: o.Target}
		if err := json.Unmarshal(c.object(o.Name).value.Checkpoint, &object.Checkpoint); err != nil {
			return nil, err
		}
		run.Objects = append(run.Objects, object)
	}
	return run, nil
}

func (b *bucket) keep(c *claim) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.claims[c.id] = c
}

// claimed returns a run that this process has begun or found open.
func (b *bucket) claimed(id int64) (*claim, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if c := b.claims[id]; c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("this process is not working on run %d", id)
}

// fenced words the error of a write that only the holder of a run's lock may make.
func fenced(err error) error {
	if errors.Is(err, store.ErrConflict) {
		return fmt.Errorf("%w: another dochaul process has worked on this run meanwhile", lease.ErrLost)
	}
	return err
}

func (b *bucket) pointer(ctx context.Context, fingerprint string) (*slot[int64], error) {
	pointer := newSlot[int64](b.files, b.path("latest/%s.json", fingerprint))
	return pointer, pointer.read(ctx)
}

func (b *bucket) openRun(ctx context.Context, fingerprint string) (*Run, error) {
	pointer, err := b.pointer(ctx, fingerprint)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	b.pointers[fingerprint] = pointer
	b.mu.Unlock()
	if pointer.tag == store.Absent {
		return nil, nil
	}
	c, err := b.load(ctx, pointer.value)
	if c == nil || !c.record.value.Open {
		return nil, err
	}
	b.keep(c)
	return c.run()
}

func (b *bucket) begin(ctx context.Context, run *Run) error {
	if run.ID == 0 {
		return fenced(b.create(ctx, run))
	}
	c, err := b.claimed(run.ID)
	if err != nil {
		return err
	}
	if err := c.eachObject(func(o *objectFile) error { return o.write(ctx, o.value) }); err != nil {
		return fenced(err)
	}
	r := c.record.value
	r.Status, r.Attempts, r.Options, r.Error = run.Status, run.Attempts, run.Options, ""
	return fenced(c.record.write(ctx, r))
}

func (b *bucket) create(ctx context.Context, run *Run) (err error) {
	b.mu.Lock()
	pointer := b.pointers[run.Fingerprint]
	b.mu.Unlock()
	if pointer == nil {
		if pointer, err = b.pointer(ctx, run.Fingerprint); err != nil {
			return err
		}
	}
	id, err := b.nextID(ctx)
	if err != nil {
		return err
	}
	r := runRecord{
		Fingerprint: run.Fingerprint, Source: run.Source, Target: run.Target, Options: run.Options, Status: run.Status, Open: run.Open,
		Started: run.Started.UnixMilli(), Attempts: run.Attempts,
	}
	c := b.newClaim(id)
	if err := b.record(ctx, c, r, run.Objects); err != nil {
		return err
	}
	b.keep(c)
	run.ID = id
	return pointer.write(ctx, id)
}

func (b *bucket) join(ctx context.Context, run int64, objects []Object) error {
	c, err := b.claimed(run)
	if err != nil {
		return err
	}
	objects = slices.DeleteFunc(slices.Clone(objects), func(o Object) bool { return c.object(o.Name) != nil })
	if len(objects) == 0 {
		return nil
	}
	return fenced(b.record(ctx, c, c.record.value, objects))
}

// record stores a run with more objects.
func (b *bucket) record(ctx context.Context, c *claim, r runRecord, objects []Object) error {
	r.Objects = slices.Clone(r.Objects)
	for _, o := range objects {
		checkpoint, err := json.Marshal(o.Checkpoint)
		if err != nil {
			return err
		}
		r.Objects = append(r.Objects, objectRecord{o.Name, o.Source, o.Target, checkpoint})
	}
	slices.SortFunc(r.Objects, func(a, b objectRecord) int { return cmp.Compare(a.Name, b.Name) })
	if err := c.record.write(ctx, r); err != nil {
		return err
	}
	b.addObjects(c)
	return nil
}

func (b *bucket) counter(ctx context.Context) (*slot[int64], error) {
	counter := newSlot[int64](b.files, b.path("last-run.json"))
	return counter, counter.read(ctx)
}

// nextID gives out a number once. It may skip one.
func (b *bucket) nextID(ctx context.Context) (int64, error) {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		counter, err := b.counter(ctx)
		if err == nil {
			err = counter.write(ctx, counter.value+1)
		}
		if !errors.Is(err, store.ErrConflict) {
			return counter.value, err
		}
		if err := fault.Sleep(ctx, rand.N(pause)); err != nil {
			return 0, err
		}
	}
}

func (b *bucket) end(ctx context.Context, run *Run) error {
	c, err := b.claimed(run.ID)
	if err != nil {
		return err
	}
	r := c.record.value
	r.Status, r.Open, r.Seconds, r.Error = run.Status, run.Open, run.Seconds, run.Error
	return fenced(c.record.write(ctx, r))
}

func (b *bucket) forget(ctx context.Context, id int64) error {
	record := b.newClaim(id).record
	if err := record.read(ctx); err != nil || !record.value.Open {
		return err
	}
	r := record.value
	r.Open = false
	return fenced(record.write(ctx, r))
}

func (b *bucket) run(ctx context.Context, id int64) (*Run, error) {
	c, err := b.load(ctx, id)
	if c == nil {
		return nil, err
	}
	run, err := c.run()
	if err != nil || !run.Open {
		return run, err
	}
	pointer, err := b.pointer(ctx, run.Fingerprint)
	if err != nil {
		return nil, err
	}
	run.Open = pointer.value == id
	return run, nil
}

// latest passes over skipped numbers, and takes a long gap for the end of a history whose old runs were deleted.
func (b *bucket) latest(ctx context.Context, limit int) (runs []*Run, err error) {
	counter, err := b.counter(ctx)
	if err != nil {
		return nil, err
	}
	if limit < 0 {
		limit = int(counter.value)
	}
	for next, gap := counter.value, 0; next > 0 && len(runs) < limit && gap < atOnce; {
		page := make([]*Run, min(atOnce, limit-len(runs), int(next)))
		err := inParallel(page, func(i int) (err error) {
			page[i], err = b.run(ctx, next-int64(i))
			return err
		})
		if err != nil {
			return nil, err
		}
		next -= int64(len(page))
		for _, run := range page {
			if gap++; run != nil {
				runs, gap = append(runs, run), 0
			}
		}
	}
	return runs, nil
}
