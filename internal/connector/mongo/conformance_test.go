package mongo_test

import (
	"fmt"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.uber.org/goleak"

	"dochaul/internal/connector"
	"dochaul/internal/connector/conformance"
	"dochaul/internal/connector/mongo"
	"dochaul/internal/testenv"
	"dochaul/internal/testenv/mongotest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const topology = "go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology."

// heartbeats come and go in the servers' own clients. A client that is left open has other goroutines too.
var heartbeats = []goleak.Option{
	goleak.IgnoreAnyFunction(topology + "(*rttMonitor).start"),
	goleak.IgnoreAnyFunction(topology + "(*contextDoneListener).Listen"),
}

func TestConformance(t *testing.T) {
	for name, start := range map[string]func(testing.TB) *mongotest.Server{
		"standalone": mongotest.Standalone, "replica set": mongotest.ReplicaSet, "sharded": mongotest.Sharded,
	} {
		t.Run(name, func(t *testing.T) {
			server := start(t)
			conformance.Run(t, conformance.Subject{
				Kind: mongo.Kind(), Modes: conformance.AllModes, Keyed: true, Mirrors: true, Bystanders: heartbeats,
				NewPlace: func(t *testing.T) conformance.Place { return newPlace(t, server) },
			})
		})
	}
}

func newPlace(t *testing.T, server *mongotest.Server) conformance.Place {
	ctx, db := t.Context(), server.DB(t)
	orders := db.Collection("orders")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	litter := func() []string {
		names, err := db.ListCollectionNames(ctx, bson.M{"name": bson.M{"$ne": orders.Name()}})
		must(err)
		return names
	}
	seed := func(docs []conformance.Doc) {
		must(orders.Drop(ctx))
		_, err := orders.InsertMany(ctx, docs)
		must(err)
	}
	return conformance.Place{
		// These tests connect hundreds of times, on a machine that other tests keep busy.
		Connection: server.URI + "&serverSelectionTimeoutMS=30000", Path: db.Name() + "." + orders.Name(), Litter: litter,
		Seed: seed,
		SeedUnique: func(docs []conformance.Doc) {
			seed(docs)
			index := bson.M{"key": bson.M{"text": 1}, "name": "text", "unique": true}
			must(db.RunCommand(ctx, bson.D{{Key: "createIndexes", Value: orders.Name()}, {Key: "indexes", Value: bson.A{index}}}).Err())
		},
		ReadBack: func() (docs []conformance.Doc) {
			cursor, err := orders.Find(ctx, bson.D{})
			must(err)
			must(cursor.All(ctx, &docs))
			return docs
		},
		Wipe: func() {
			for _, name := range append(litter(), orders.Name()) {
				must(db.Collection(name).Drop(ctx))
			}
		},
	}
}

func TestConformanceAsCosmos(t *testing.T) {
	for _, version := range []int{2, 8} {
		t.Run(fmt.Sprint("wire ", version), func(t *testing.T) {
			server := mongotest.Standalone(t)
			proxy := mongotest.NewCosmos(t, server, mongotest.Account{Wire: version})
			conformance.Run(t, conformance.Subject{
				Kind: mongo.Kind(), Keyed: true, Mirrors: true, Bystanders: heartbeats,
				Modes: []connector.Mode{connector.Create, connector.Insert, connector.Upsert, connector.Update, connector.Delete},
				NewPlace: func(t *testing.T) conformance.Place {
					switch check := t.Name(); {
					case strings.Contains(check, "mode_that_it_lacks"):
						t.Skip("an overwrite is refused only when the engine vets it, and only if there is data to replace")
					case version == 2 && (strings.Contains(check, "source_replaced") || strings.Contains(check, "data_appears") ||
						strings.Contains(check, "birth")):
						t.Skip("without UUIDs, a collection cannot be told from a later one by its name")
					}
					place := newPlace(t, server)
					place.Connection = proxy.URI
					return place
				},
			})
		})
	}
}
