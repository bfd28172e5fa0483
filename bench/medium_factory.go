package main

import (
	"context"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"dochaul/bench/digest"
	"dochaul/internal/testenv"
)

// largestFactory is that of the corpus.
const largestFactory = "adf/HelpMyStreet__datafactory"

// These hold what the pipelines of scripts/factory make of orders.
var (
	jsonValues    = shapedJSON("", func(doc bson.Raw) []byte { return doc })
	mappedOrders  = shapedJSON("--map="+strings.Join(orderMappings, " --map="), mapOrder)
	derivedOrders = shapedJSON("", deriveOrder)
	datedOrders   = shapedJSON("", dateOrder)
)

var orderMappings = strings.Fields("id=_id status=status placed=createdAt buyer=customer.name city=address.city items=items total=total")

// shapedJSON is a file of JSON lines in any spelling, with the values of each document's shape, unless that is nil.
func shapedJSON(flags string, shape func(bson.Raw) []byte) *medium {
	return &medium{host: disk, suffix: jsonName, flags: flags, write: jsonFile.write, check: func(d *dataset, _ context.Context) error {
		var want, got digest.Sum
		for _, collection := range d.collections {
			for doc := range collection.Docs {
				if shaped := shape(doc); shaped != nil {
					want.AddValues(collection.Name, digest.Root.BSON(shaped))
				}
			}
		}
		err := d.eachLine(written(jsonName), func(collection string, line []byte) {
			got.AddValues(collection, digest.Root.JSON(string(line)))
		})
		if err != nil {
			return err
		}
		return want.Expect(got)
	}}
}

func mapOrder(order bson.Raw) []byte {
	mapped := bsoncore.NewDocumentBuilder()
	for _, mapping := range orderMappings {
		name, path, _ := strings.Cut(mapping, "=")
		mapped.AppendValue(name, bsoncore.Document(order).Lookup(strings.Split(path, ".")...))
	}
	return mapped.Build()
}

func deriveOrder(order bson.Raw) []byte {
	text := func(path ...string) string { return order.Lookup(path...).StringValue() }
	if text("status") == "returned" {
		return nil
	}
	return bsoncore.BuildDocument(nil, order[4:len(order)-1],
		bsoncore.AppendStringElement(nil, "stage", strings.ToUpper(text("status"))),
		bsoncore.AppendStringElement(nil, "place", text("address", "zip")+" "+text("address", "city")),
		bsoncore.AppendBooleanElement(nil, "heavy", order.Lookup("weight").Double() > 25),
	)
}

func dateOrder(order bson.Raw) []byte {
	derived := deriveOrder(order)
	if derived == nil {
		return nil
	}
	day := order.Lookup("createdAt").Time().UTC().Format(time.DateOnly)
	return bsoncore.BuildDocument(nil, derived[4:len(derived)-1], bsoncore.AppendStringElement(nil, "day", day))
}

// runCheck times a command on the largest factory.
func (d *dataset) runCheck(ctx context.Context, r *row, c command) (usage, error) {
	factory, err := testenv.FindCorpus(largestFactory)
	if err != nil {
		return usage{}, err
	}
	words, env := c.fill(r.from, r.to, target)
	return measure(ctx, append(words, factory), env)
}
