package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"go.mongodb.org/mongo-driver/v2/bson"
	"golang.org/x/sync/errgroup"

	"dochaul/bench/digest"
	"dochaul/bench/workload"
)

// A dataset is some documents, and what has been made and learnt of them so far.
// A lab holds one at a time.
type dataset struct {
	*lab
	collections []workload.Collection

	exact  digest.Sum        // of the documents' bytes
	values func() digest.Sum // of what a table keeps of them

	inputs    map[*medium]error   // with how the making of each ended
	rightText map[digest.Sum]bool // sums of JSON lines that are known to hold the documents
	fastest   map[*part]record

	pasts        map[workload.Mix]*past
	backlogStart bson.Timestamp // of the changes that the source last gathered
}

func (l *lab) newDataset(collections []workload.Collection) *dataset {
	d := &dataset{
		lab:         l,
		collections: collections,
		inputs:      map[*medium]error{},
		rightText:   map[digest.Sum]bool{},
		fastest:     map[*part]record{},
		pasts:       map[workload.Mix]*past{},
	}
	for _, collection := range collections {
		for doc := range collection.Docs {
			d.exact.AddBytes(collection.Name, doc)
		}
	}
	d.values = sync.OnceValue(func() (sum digest.Sum) {
		for _, collection := range collections {
			for doc := range collection.Docs {
				sum.AddValues(collection.Name, digest.Root.BSON(doc))
			}
		}
		return sum
	})
	return d
}

// close removes the inputs.
func (d *dataset) close(ctx context.Context) (err error) {
	for _, p := range d.pasts {
		err = errors.Join(err, os.Remove(p.beforeFile), os.Remove(p.putsFile))
	}
	for m := range d.inputs {
		err = errors.Join(err, d.empty(ctx, m.host, source))
	}
	return err
}

// input puts the documents on the source side of a medium whose host runs, once.
func (d *dataset) input(ctx context.Context, m *medium) error {
	if _, tried := d.inputs[m]; !tried {
		d.inputs[m], d.unsettled[m.host] = d.makeInput(ctx, m), true
	}
	if err := d.inputs[m]; err != nil {
		return fmt.Errorf("make the input: %w", err)
	}
	return nil
}

func (d *dataset) makeInput(ctx context.Context, m *medium) error {
	if m.fill != nil {
		return m.fill(d, ctx)
	}
	if err := d.input(ctx, collection); err != nil {
		return err
	}
	_, err := d.copyCommand().run(ctx, collection, m, source)
	return err
}

// copyCommand copies all the documents.
func (d *dataset) copyCommand() command {
	if len(d.collections) > 1 {
		return dochaulCopyAll
	}
	return dochaulCommand
}

func (d *dataset) eachCollection(do func(name string) error) error {
	return d.together(1, func(_ int, name string) error { return do(name) })
}

// together does something for each collection, so many at once.
func (d *dataset) together(atOnce int, do func(i int, name string) error) error {
	var work errgroup.Group
	work.SetLimit(atOnce)
	for i, collection := range d.collections {
		work.Go(func() error { return do(i, collection.Name) })
	}
	return work.Wait()
}

// reset gives every run that writes to a medium the same start. More, if set, adds to that.
func (d *dataset) reset(ctx context.Context, to *medium, more step) error {
	if err := d.reserveTarget(ctx, to.host); err != nil {
		return err
	}
	for _, prepare := range []step{to.prepare, more} {
		if prepare == nil {
			continue
		}
		d.unsettled[to.host] = true
		if err := prepare(d, ctx); err != nil {
			return err
		}
	}
	return d.settle(ctx)
}
