package mongo_test

import (
	"errors"
	"io"
	"slices"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"dochaul/internal/connector"
	"dochaul/internal/connector/mongo"
	"dochaul/internal/doc"
	"dochaul/internal/testenv/mongotest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func marshal(t *testing.T, document any) []byte {
	t.Helper()
	raw, err := bson.Marshal(document)
	check(t, err)
	return raw
}

func openSource(t *testing.T, uri, path string, options connector.ReadOptions) connector.Source {
	t.Helper()
	store, err := mongo.Kind().Open(t.Context(), uri)
	check(t, err)
	t.Cleanup(func() { _ = store.Close() })
	source, err := store.Source(t.Context(), path, options)
	check(t, err)
	return source
}

// readSorted returns the bytes of each document of a source, and the number of its parts.
func readSorted(t *testing.T, source connector.Source) (documents []string, parts int) {
	t.Helper()
	plan, err := source.Plan(t.Context(), 4)
	check(t, err)
	for _, part := range plan {
		reader, err := source.Open(t.Context(), part, nil)
		check(t, err)
		for batch := new(doc.Batch); ; {
			_, err := reader.Read(t.Context(), batch, doc.Limit{Docs: 300, Bytes: 1 << 20})
			if errors.Is(err, io.EOF) {
				break
			}
			check(t, err)
			for i := range batch.Entries {
				documents = append(documents, string(batch.Doc(i)))
			}
		}
		check(t, reader.Close())
	}
	slices.Sort(documents)
	return documents, len(plan)
}

func TestScanGivesWhatTheRangesDo(t *testing.T) {
	const count = 9000
	documents := make([]bson.D, count)
	for i := range documents {
		id := []any{count - i, float64(i) + 0.5, bson.NewObjectID()}[i%3]
		documents[i] = bson.D{{Key: "_id", Value: id}, {Key: "n", Value: i}, {Key: "text", Value: "x"}}
	}
	for _, layout := range []string{"plain", "clustered", "sharded"} {
		t.Run(layout, func(t *testing.T) {
			start := mongotest.Standalone
			if layout == "sharded" {
				start = mongotest.Sharded
			}
			server := start(t)
			db := server.DB(t)
			path := db.Name() + ".orders"
			switch layout {
			case "clustered":
				index := bson.M{"key": bson.M{"_id": 1}, "unique": true}
				check(t, db.RunCommand(t.Context(), bson.D{{Key: "create", Value: "orders"}, {Key: "clusteredIndex", Value: index}}).Err())
			case "sharded":
				shard := bson.D{{Key: "shardCollection", Value: path}, {Key: "key", Value: bson.M{"n": "hashed"}}}
				check(t, server.Client.Database("admin").RunCommand(t.Context(), shard).Err())
			}
			_, err := db.Collection("orders").InsertMany(t.Context(), documents, options.InsertMany().SetOrdered(false))
			check(t, err)

			for name, test := range map[string]struct {
				options connector.ReadOptions
				count   int
			}{
				"whole":     {connector.ReadOptions{}, count},
				"filtered":  {connector.ReadOptions{Filter: marshal(t, bson.M{"n": bson.M{"$gte": 1000}})}, count - 1000},
				"projected": {connector.ReadOptions{Project: marshal(t, bson.M{"text": 0})}, count},
			} {
				source := openSource(t, server.URI, path, test.options)
				scan := source.(connector.Scanner).Scan()
				if scan == nil {
					t.Fatalf("%s: there is no scan", name)
				}
				want, ranges := readSorted(t, source)
				got, cursors := readSorted(t, scan)
				if len(got) != test.count || !slices.Equal(got, want) || ranges < 2 || cursors != 1 {
					t.Errorf("%s: %d cursors gave %d documents and %d ranges gave %d, want the same %d",
						name, cursors, len(got), ranges, len(want), test.count)
				}
			}
		})
	}
}

func TestNoScanWhereOrderCountsOrReadingCosts(t *testing.T) {
	server := mongotest.Standalone(t)
	db := server.DB(t)
	_, err := db.Collection("orders").InsertMany(t.Context(), []bson.M{{"n": 1}, {"n": 2}})
	check(t, err)
	path := db.Name() + ".orders"
	for name, source := range map[string]connector.Source{
		"--skip":    openSource(t, server.URI, path, connector.ReadOptions{Skip: 1}),
		"--limit":   openSource(t, server.URI, path, connector.ReadOptions{Limit: 1}),
		"--sort":    openSource(t, server.URI, path, connector.ReadOptions{Sort: marshal(t, bson.M{"n": 1})}),
		"Cosmos DB": openSource(t, mongotest.NewCosmos(t, server, mongotest.Account{Wire: 8}).URI, path, connector.ReadOptions{}),
	} {
		if source.(connector.Scanner).Scan() != nil {
			t.Errorf("there is a scan with %s", name)
		}
	}
}

func TestAFarServerGetsLargerRequests(t *testing.T) {
	server := mongotest.Standalone(t)
	f, proxy := newFollowed(t, server, ""), mongotest.NewProxy(t, server)
	_, err := f.collection.InsertMany(t.Context(), slices.Repeat([]bson.M{{}}, 5000))
	check(t, err)
	proxy.SetHook(func(mongotest.Command) mongotest.Action {
		time.Sleep(10 * time.Millisecond)
		return mongotest.Pass
	})
	reader, err := openSource(t, proxy.URI, f.path(), connector.ReadOptions{}).Open(t.Context(), connector.Part("{}"), nil)
	check(t, err)
	defer reader.Close()
	var batch doc.Batch
	_, err = reader.Read(t.Context(), &batch, doc.Limit{Docs: 1000, Bytes: 1 << 20})
	if check(t, err); batch.Len() != 1000 || proxy.Commands("find")[0].Returned != 4000 {
		t.Errorf("got a batch of %d from %+v, want 1000 from a page of 4000", batch.Len(), proxy.Commands("find"))
	}
	f.uri = proxy.URI
	if got := f.target(connector.WriteOptions{Mode: connector.Insert}).Info().Batch.Docs; got != 4000 {
		t.Errorf("a write takes %d documents, want 4000", got)
	}
}
