package mongo_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"dochaul/internal/connector"
	"dochaul/internal/connector/mongo"
	"dochaul/internal/doc"
	"dochaul/internal/fault"
	"dochaul/internal/testenv/mongotest"
)

func (f *followed) target(options connector.WriteOptions) connector.KeyedTarget {
	f.t.Helper()
	store, err := mongo.Kind().Open(f.t.Context(), f.uri)
	check(f.t, err)
	f.t.Cleanup(func() { _ = store.Close() })
	target, err := store.Target(f.t.Context(), f.path(), options)
	check(f.t, err)
	return target.(connector.KeyedTarget)
}

func (f *followed) write(target connector.KeyedTarget, documents ...string) error {
	batch := &doc.Batch{Encoding: doc.BSON, Valid: true}
	for _, document := range documents {
		batch.Add(f.bson(document))
	}
	refusals, err := target.Write(f.t.Context(), connector.Write{Batch: batch})
	if len(refusals) > 0 {
		f.t.Fatalf("%s was refused: %v", documents, refusals)
	}
	return err
}

func TestAShareOnlyJoins(t *testing.T) {
	for name, start := range map[string]func(testing.TB) *mongotest.Server{"secured": mongotest.Secured, "sharded": mongotest.Sharded} {
		t.Run(name, func(t *testing.T) {
			f, ctx := newFollowed(t, start(t), ""), t.Context()
			if name == "sharded" {
				f.admin(`{"shardCollection": "PATH", "key": {"_id": "hashed"}}`)
			}
			isGone := func(_ any, err error) {
				t.Helper()
				if !errors.Is(err, connector.ErrGone) {
					t.Fatalf("got %v, want %v", err, connector.ErrGone)
				}
			}
			options := connector.WriteOptions{Mode: connector.Overwrite}
			leader, worker := f.target(options), f.target(options)
			load := connector.Load{ID: "load", Setup: leader.Info().Setup, Replace: true}
			share := load
			share.Share = &connector.Share{Epoch: 1}
			isGone(worker.Prepare(ctx, share))

			var err error
			load.Setup, err = leader.Prepare(ctx, load)
			check(t, err)
			share.Setup = load.Setup
			_, err = worker.Prepare(ctx, share)
			check(t, errors.Join(err, f.write(worker, `{"_id": 1}`), worker.Abort(ctx, share)))
			_, err = leader.Commit(ctx, load)
			check(t, err)

			isGone(nil, f.write(worker, `{"_id": 2}`))
			isGone(worker.Prepare(ctx, share))
			names, err := f.collection.Database().ListCollectionNames(ctx, bson.D{})
			check(t, err)
			if count, err := f.collection.CountDocuments(ctx, bson.D{}); count != 1 || len(names) != 1 {
				t.Fatalf("got %d documents (%v) and the collections %q, want one of each", count, err, names)
			}
		})
	}
}

func TestAWorkerThatWasGivenUpSendsNothing(t *testing.T) {
	f, meter := newFollowed(t, mongotest.Standalone(t), ""), connector.NewMeter(0)
	var lost error
	meter.HoldBy(func(context.Context) (time.Time, error) { return time.Time{}, lost })
	target := f.target(connector.WriteOptions{Metering: connector.Metering{Meter: meter}})
	_, err := target.Prepare(t.Context(), connector.Load{Setup: target.Info().Setup})
	check(t, err)
	lost = connector.ErrSuperseded
	err = f.write(target, `{"_id": 1}`)
	if count, _ := f.collection.CountDocuments(t.Context(), bson.D{}); count > 0 || !errors.Is(err, lost) {
		t.Fatalf("got %d documents and the error %v", count, err)
	}
}

// onWorker returns the options of a worker whose every hold lasts as long as lease says then.
func onWorker(mode connector.Mode, lease *time.Duration) connector.WriteOptions {
	meter := connector.NewMeter(0)
	meter.HoldBy(func(context.Context) (time.Time, error) { return time.Now().Add(*lease), nil })
	return connector.WriteOptions{Mode: mode, Metering: connector.Metering{Meter: meter}}
}

func TestTheServerTurnsALateChangeAway(t *testing.T) {
	for name, start := range map[string]func(testing.TB) *mongotest.Server{"secured": mongotest.Secured, "sharded": mongotest.Sharded} {
		for _, mode := range []connector.Mode{connector.Upsert, connector.Update, connector.Delete} {
			t.Run(name+" "+string(mode), func(t *testing.T) {
				f := newFollowed(t, start(t), "")
				if name == "sharded" {
					f.admin(`{"shardCollection": "PATH", "key": {"_id": "hashed"}}`)
				}
				f.run(`{"insert": "c", "documents": [{"_id": 1, "v": "newer"}]}`)
				lease := -time.Second // as if the request were long on its way
				target := f.target(onWorker(mode, &lease))
				_, err := target.Prepare(t.Context(), connector.Load{Setup: target.Info().Setup})
				check(t, err)
				for _, want := range []int64{1, 0} {
					err := f.write(target, `{"_id": 1, "v": "older"}`)
					_, turnedAway := fault.IsTransient(err)
					if newer, _ := f.collection.CountDocuments(t.Context(), bson.M{"v": "newer"}); newer != want || turnedAway != (want == 1) {
						t.Fatalf("with a lease of %v, %d newer documents are left: %v", lease, newer, err)
					}
					lease = time.Minute
				}
			})
		}
	}
}

func TestWorkersRefuseAServerThatTakesNoDeadline(t *testing.T) {
	server := mongotest.Standalone(t)
	lookalike := mongotest.NewProxy(t, server)
	lookalike.SetHook(func(c mongotest.Command) mongotest.Action {
		if _, err := c.Body.LookupErr("let"); err == nil {
			return mongotest.Fail(40415, "BSON field 'let' is an unknown field.")
		}
		return mongotest.Pass
	})
	for _, uri := range []string{lookalike.URI, mongotest.NewCosmos(t, server, mongotest.Account{Wire: 8}).URI} {
		store, err := mongo.Kind().Open(t.Context(), uri)
		check(t, err)
		for _, mode := range []connector.Mode{connector.Insert, connector.Upsert, connector.Update, connector.Delete} {
			target, err := store.Target(t.Context(), newFollowed(t, server, "").path(), onWorker(mode, new(time.Minute)))
			if err == nil {
				_, err = target.Prepare(t.Context(), connector.Load{Setup: target.Info().Setup})
			}
			if refused := fault.IsRefusal(err) && strings.Contains(err.Error(), "no deadline"); refused == mode.Adds() {
				t.Errorf("in mode %s got %v", mode, err)
			}
		}
		check(t, store.Close())
	}
}

func TestALateRequestIsHalved(t *testing.T) {
	server := mongotest.Standalone(t)
	f, proxy := newFollowed(t, server, ""), mongotest.NewProxy(t, server)
	f.uri = proxy.URI
	f.insert(`{"_id": 0}`)
	target := f.target(onWorker(connector.Upsert, new(200*time.Millisecond)))
	_, err := target.Prepare(t.Context(), connector.Load{Setup: target.Info().Setup})
	check(t, err)
	proxy.SetHook(func(c mongotest.Command) mongotest.Action {
		if c.Sent > 1 { // a link that is too slow for two
			time.Sleep(300 * time.Millisecond)
		}
		return mongotest.Pass
	})
	check(t, f.write(target, `{"_id": 1}`, `{"_id": 2}`))
	if count, err := f.collection.CountDocuments(t.Context(), bson.D{}); count != 3 {
		t.Errorf("got %d documents (%v), want 3", count, err)
	}
}

func TestALateWriteBringsNothingBackIntoASync(t *testing.T) {
	f := newFollowed(t, mongotest.Standalone(t), "")
	options := onWorker(connector.Upsert, new(-time.Second))
	options.Sync = &connector.Syncing{}
	target := f.target(options)
	_, err := target.Prepare(t.Context(), connector.Load{Setup: target.Info().Setup})
	check(t, err)
	err = f.write(target, `{"_id": 1}`)
	if count, _ := f.collection.CountDocuments(t.Context(), bson.D{}); count > 0 || err == nil || target.Info().Solitary {
		t.Errorf("got %d documents and the error %v, want a spread snapshot whose late write is turned away", count, err)
	}
	f.uri = mongotest.NewCosmos(t, mongotest.Standalone(t), mongotest.Account{Wire: 8}).URI
	if !f.target(connector.WriteOptions{Mode: connector.Upsert, Sync: options.Sync}).Info().Solitary {
		t.Error("a snapshot would be spread where nothing turns a late write away")
	}
}

func TestWorkersRefuseWhatALateInsertWouldDouble(t *testing.T) {
	for _, options := range []string{`, "timeseries": {"timeField": "at"}`, `, "capped": true, "size": 4096`} {
		f := newFollowed(t, mongotest.Standalone(t), options)
		store, err := mongo.Kind().Open(t.Context(), f.uri)
		check(t, err)
		_, err = store.Target(t.Context(), f.path(), onWorker(connector.Insert, new(time.Minute)))
		if check(t, store.Close()); !fault.IsRefusal(err) || !strings.Contains(err.Error(), "without --temporal") {
			t.Errorf("with %s got %v", options, err)
		}
	}
}

func TestWhatNoIndexGuardsHasOneWriter(t *testing.T) {
	server, byCode := mongotest.Standalone(t), connector.WriteOptions{Mode: connector.Upsert, Key: []string{"code"}}
	keyed := newFollowed(t, server, "")
	if !keyed.target(byCode).Info().Solitary {
		t.Error("a loose key would be spread")
	}
	if keyed.run(`{"createIndexes": "c", "indexes": [{"key": {"code": 1}, "name": "code", "unique": true}]}`); keyed.target(byCode).Info().Solitary {
		t.Error("a unique key would not be spread")
	}
}
