package main

import (
	"context"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"dochaul/bench/digest"
	"dochaul/bench/floor"
	"dochaul/bench/workload"
)

var (
	collection = &medium{
		host: mongo, suffix: ".docs",
		fill: (*dataset).loadSource, read: drain,
		check: (*dataset).checkCollections, write: insert, watch: watchCollection,
	}
	staleCollection = &medium{
		host: mongo, suffix: ".docs", flags: "--mode upsert", prepare: (*dataset).loadStaleTarget,
		check: (*dataset).checkCollections, write: send(floor.Upsert),
	}
	// collectionOfItems has been through Cosmos DB, where a whole double becomes an integer.
	collectionOfItems = &medium{host: mongo, suffix: ".docs", check: (*dataset).checkCollectionValues}
	// equalCollection holds the documents already, so its part of a floor is to be read.
	equalCollection = &medium{
		host: mongo, suffix: ".docs", prepare: (*dataset).loadTarget,
		check: (*dataset).checkCollections, write: draining(target),
	}
	// rebuiltCollection is made from a table, so its types may differ from the
	// originals', which its floor inserts: an ObjectId comes back as text.
	rebuiltCollection = &medium{
		host: mongo, suffix: ".docs",
		check: (*dataset).checkCollectionValues, write: insert,
	}
)

var (
	insert = send(floor.Insert)
	drain  = draining(source)
)

func draining(side string) *part {
	return reading([]int{1000, 4000, math.MaxInt32}, func(d *dataset, _ context.Context, batchDocs int) error {
		count, err := floor.Drain(mongo.way(), side, d.collections, batchDocs)
		if err != nil {
			return err
		}
		return d.exact.ExpectCount(count)
	})
}

func send(write *floor.Write) *part {
	return &part{settings: connectionCounts, prepare: func(d *dataset, ctx context.Context) (trial, error) {
		messages := slices.Collect(write.Messages(target, d.collections))
		return func(connections int) error {
			return floor.Send(ctx, mongo.way(), slices.Values(messages), connections)
		}, nil
	}}
}

func (d *dataset) loadSource(ctx context.Context) error {
	return load(ctx, source, d.collections...)
}

func (d *dataset) loadTarget(ctx context.Context) error {
	return load(ctx, target, d.collections...)
}

// loadStaleTarget makes every upsert replace a document that differs.
func (d *dataset) loadStaleTarget(ctx context.Context) error {
	return load(ctx, target, d.collections[0].Stale())
}

func load(ctx context.Context, side string, collections ...workload.Collection) error {
	if err := mongo.empty(ctx, side); err != nil { // two media share the source
		return err
	}
	// One connection keeps the natural order that of the ids.
	return floor.Send(ctx, mongo.Addr, floor.Insert.Messages(side, collections), 1)
}

func (d *dataset) checkCollections(ctx context.Context) error {
	var got digest.Sum
	if err := d.eachWritten(ctx, got.AddBytes); err != nil {
		return err
	}
	return d.exact.Expect(got)
}

func (d *dataset) checkCollectionValues(ctx context.Context) error {
	var got digest.Sum
	if err := d.eachWritten(ctx, func(collection string, doc []byte) { got.AddValues(collection, digest.Root.BSON(doc)) }); err != nil {
		return err
	}
	return d.values().Expect(got)
}

func (d *dataset) eachWritten(ctx context.Context, visit func(collection string, doc []byte)) error {
	return d.eachCollection(func(name string) error {
		return eachDocument(ctx, target, name, func(doc []byte) { visit(name, doc) })
	})
}

func eachDocument(ctx context.Context, side, collection string, visit func(doc []byte)) error {
	cursor, err := mongo.Client.Database(side).Collection(collection).Find(ctx, bson.D{})
	if err != nil {
		return err
	}
	for cursor.Next(ctx) {
		visit(cursor.Current)
	}
	return cursor.Err()
}
