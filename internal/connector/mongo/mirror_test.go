package mongo_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	driver "go.mongodb.org/mongo-driver/v2/mongo"

	"dochaul/internal/connector"
	"dochaul/internal/connector/conformance"
	"dochaul/internal/connector/mongo"
	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/fault"
	"dochaul/internal/store/lease"
	"dochaul/internal/testenv/mongotest"
)

// A syncing is the target side of a sync to the collection "to".
type syncing struct {
	*testing.T
	db      *driver.Database
	store   connector.Store
	options connector.WriteOptions
	load    connector.Load
	notes   string
}

func newSyncing(t *testing.T, server *mongotest.Server, uri string, sync connector.Syncing) *syncing {
	s := &syncing{T: t, db: server.DB(t), options: connector.WriteOptions{Mode: connector.Upsert, Sync: &sync}}
	var err error
	s.store, err = mongo.Kind().Open(t.Context(), uri)
	s.must(err)
	t.Cleanup(func() { s.must(s.store.Close()) })
	return s
}

func (s *syncing) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *syncing) bson(text string) []byte {
	document, err := extjson.AppendBSON(nil, []byte(text), extjson.Lossless)
	s.must(err)
	return document
}

func (s *syncing) run(commands ...string) {
	s.Helper()
	for _, command := range commands {
		db := s.db
		if strings.Contains(command, "shardCollection") {
			db = db.Client().Database("admin")
		}
		s.must(db.RunCommand(s.Context(), bson.Raw(s.bson(strings.ReplaceAll(command, "DB", s.db.Name())))).Err())
	}
}

// inherit has the target take after the collection "from", which the commands make.
func (s *syncing) inherit(commands ...string) {
	s.run(commands...)
	source, err := s.store.Source(s.Context(), s.db.Name()+".from", connector.ReadOptions{})
	s.must(err)
	s.options.Like = source.Info().Definition
}

func (s *syncing) target() connector.Target {
	s.Helper()
	target, err := s.store.Target(s.Context(), s.db.Name()+".to", s.options)
	s.must(err)
	s.Cleanup(func() { s.must(target.Close()) })
	return target
}

// snapshot loads rows without a commit, and opens the mirror.
func (s *syncing) snapshot(rows ...string) *conformance.Follower {
	s.Helper()
	target, batch := s.target(), &doc.Batch{Encoding: doc.BSON, Valid: true}
	s.notes = strings.Join(target.Info().Notes, "\n")
	var err error
	s.load.Setup, err = target.Prepare(s.Context(), connector.Load{Setup: target.Info().Setup})
	s.must(err)
	for _, row := range rows {
		batch.Add(s.bson(row))
	}
	refusals, err := target.(connector.KeyedTarget).Write(s.Context(), connector.Write{Batch: batch})
	if s.must(err); refusals != nil {
		s.Fatal(refusals)
	}
	return conformance.Follow(s.T, s.target(), s.load)
}

func (s *syncing) commit() {
	s.Helper()
	_, err := s.target().Commit(s.Context(), s.load)
	s.must(err)
}

// all returns the documents of a cursor as sorted text, less some fields.
func (s *syncing) all(cursor *driver.Cursor, err error, less ...string) (texts []string) {
	s.Helper()
	s.must(err)
	var documents []bson.D
	s.must(cursor.All(s.Context(), &documents))
	for _, d := range documents {
		text, err := bson.MarshalExtJSON(slices.DeleteFunc(d, func(e bson.E) bool { return slices.Contains(less, e.Key) }), false, false)
		s.must(err)
		texts = append(texts, string(text))
	}
	slices.Sort(texts)
	return texts
}

func (s *syncing) docs(less ...string) []string {
	cursor, err := s.db.Collection("to").Find(s.Context(), bson.D{})
	return s.all(cursor, err, less...)
}

func (s *syncing) indexes() []string {
	cursor, err := s.db.Collection("to").Indexes().List(s.Context())
	return slices.DeleteFunc(s.all(cursor, err, "v", "name", "collation"), func(index string) bool { return index == `{"key":{"_id":1}}` })
}

func (s *syncing) same(got []string, want ...string) {
	s.Helper()
	if slices.Sort(want); !slices.Equal(got, want) {
		s.Fatalf("got  %s\nwant %s", got, want)
	}
}

// profile returns the plans of the upserts that do makes.
func (s *syncing) profile(do func()) []string {
	s.run(`{"profile": 2}`)
	do()
	s.run(`{"profile": 0}`)
	cursor, err := s.db.Collection("system.profile").Aggregate(s.Context(), bson.A{
		bson.M{"$match": bson.M{"op": "update"}}, bson.M{"$project": bson.M{"_id": 0, "plan": "$planSummary"}},
	})
	return s.all(cursor, err)
}

func TestMirrorGoesByTheSourceKey(t *testing.T) {
	server := mongotest.Standalone(t)
	s := newSyncing(t, server, server.URI, connector.Syncing{SourceKey: []string{"shop", "n"}})
	var f *conformance.Follower
	plans := s.profile(func() {
		f = s.snapshot(`{"n":1,"shop":"a","v":1}`, `{"n":2,"shop":"a","v":2}`, `{"n":1,"shop":"b","v":3}`)
		f.Fresh = true
		f.Do(connector.Put, `{"n":3,"shop":"a","v":4}`, `{"n":2,"shop":"a","w":5}`)
	})
	if len(plans) != 1 || !strings.Contains(plans[0], "IXSCAN") {
		t.Errorf("the upserts are %s, want one by the index, and inserts for the rest", plans)
	}
	s.same(s.docs("_id"), `{"n":1,"shop":"a","v":1}`, `{"n":2,"shop":"a","w":5}`, `{"n":1,"shop":"b","v":3}`, `{"n":3,"shop":"a","v":4}`)
	s.same([]string{conformance.Locate(t, f.Target, `{"n":1}`), conformance.Locate(t, f.Target, `{"v":1,"n":1,"shop":"a"}`)}, "", `{"shop":"a","n":1}`)
}

func TestExchangeKeepsTheIDsOfRowsWithoutOne(t *testing.T) {
	server := mongotest.Standalone(t)
	s := newSyncing(t, server, server.URI, connector.Syncing{SourceKey: []string{"n"}})
	s.run(`{"createIndexes": "to", "indexes": [{"key": {"code": 1}, "name": "code", "unique": true}]}`)
	f := s.snapshot(`{"_id":1,"n":1,"code":"p"}`, `{"_id":2,"n":2,"code":"q"}`, `{"_id":3,"n":3,"code":"r"}`)
	s.same(s.indexes(), `{"key":{"code":1},"unique":true}`, `{"key":{"n":1},"unique":true}`)
	f.Do(connector.Exchange, `{"n":1,"code":"q"}`, `{"n":2,"code":"p"}`)
	f.Do(connector.Mark, `{"n":1}`)
	f.Do(connector.Remove, `{"n":3}`)
	s.same(s.docs(), `{"_id":1,"n":1,"code":"q","__usr_opType":2}`, `{"_id":2,"n":2,"code":"p"}`)
}

func TestKeyOfANewCollectionGetsAnIndexThatServesIt(t *testing.T) {
	server := mongotest.Standalone(t)
	for name, source := range map[string]string{
		"collation":     `{"create": "from", "collation": {"locale": "fr"}}`,
		"partial index": `{"createIndexes": "from", "indexes": [{"key": {"a.b": 1}, "name": "a.b_1", "partialFilterExpression": {"x": 1}}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSyncing(t, server, server.URI, connector.Syncing{})
			s.options.Sync, s.options.Key = nil, []string{"a.b"}
			s.inherit(source)
			if plans := s.profile(func() { s.snapshot(`{"a":{"b":"x"}}`) }); len(plans) != 1 || !strings.Contains(plans[0], "IXSCAN") {
				t.Errorf("the upserts are %s, want one by an index", plans)
			}
		})
	}
}

var strictSource = []string{
	`{"create": "from", "validator": {"code": {"$type": "string"}}}`,
	`{"createIndexes": "from", "indexes": [{"key": {"code": 1}, "name": "c", "unique": true}, {"key": {"at": 1}, "name": "t", "expireAfterSeconds": 9}]}`,
}

func TestUniqueIndexesWaitForTheCommit(t *testing.T) {
	server := mongotest.Standalone(t)
	s := newSyncing(t, server, server.URI, connector.Syncing{})
	s.inherit(strictSource...)
	f := s.snapshot(`{"_id":1,"code":"p"}`, `{"_id":2,"code":"p"}`)
	if _, err := s.target().Commit(t.Context(), s.load); err == nil {
		t.Error("the commit succeeded without the unique index")
	}
	f.Do(connector.Put, `{"_id":1,"code":7}`) // which is older than the validator
	s.commit()
	s.same(s.indexes(), `{"key":{"code":1},"unique":true}`, `{"key":{"at":1},"expireAfterSeconds":9}`)
	if _, err := s.db.Collection("to").InsertOne(t.Context(), bson.M{"code": 8}); err == nil {
		t.Error("the validator was not inherited")
	}
}

func TestTargetThatOutlivesInheritsNothingThatRemoves(t *testing.T) {
	server := mongotest.Standalone(t)
	s := newSyncing(t, server, server.URI, connector.Syncing{Outlives: true})
	s.inherit(strings.Replace(strictSource[0], `"validator"`, `"capped": true, "size": 4096, "validator"`, 1), strictSource[1])
	s.snapshot(`{"_id":1,"code":"p"}`, `{"_id":2,"code":"p"}`)
	s.commit()
	s.same(s.indexes(), `{"key":{"code":1}}`, `{"key":{"at":1}}`)
	cursor, err := s.db.ListCollections(t.Context(), bson.M{"name": "to"})
	s.same(s.all(cursor, err, "name", "type", "info", "idIndex"), `{"options":{}}`)
	for _, word := range []string{"capped", "validator", "not unique", "expires nothing"} {
		if !strings.Contains(s.notes, word) {
			t.Errorf("no note has %q:\n%s", word, s.notes)
		}
	}
}

func TestSyncIsRefusedWhereItCannotFollow(t *testing.T) {
	server := mongotest.Standalone(t)
	for word, options := range map[string]string{
		"capped": `"capped": true, "size": 4096`, "time series": `"timeseries": {"timeField": "at"}`, "view": `"viewOn": "from"`,
	} {
		s := newSyncing(t, server, server.URI, connector.Syncing{})
		s.run(`{"drop": "to"}`, `{"create": "to", `+options+`}`)
		if _, err := s.store.Target(t.Context(), s.db.Name()+".to", s.options); !fault.IsRefusal(err) || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want a refusal with %q", err, word)
		}
	}
}

func TestMirrorMovesDocumentsBetweenShards(t *testing.T) {
	server := mongotest.Sharded(t)
	s := newSyncing(t, server, server.URI, connector.Syncing{})
	s.inherit(`{"shardCollection": "DB.from", "key": {"at.city": "hashed"}}`)
	const row = `{"v":1,"at":{"zip":1,"city":"a"},"_id":1}`
	early := conformance.Locate(t, s.target(), row)
	f := s.snapshot(row, `{"_id":2}`, `{"_id":3,"at":{"city":"c"}}`, `{"_id":4,"at":{"city":"d"}}`)
	s.same([]string{early, conformance.Locate(t, f.Target, row)}, `{"_id":1,"at":{"city":"a"}}`, `{"_id":1,"at":{"city":"a"}}`)
	last := row
	for i := range 8 { // some of which lie on the other shard
		f.Do(connector.Remove, last)
		last, f.Fresh = fmt.Sprintf(`{"_id":1,"at":{"city":"c%d"}}`, i), i%2 == 0
		f.Do(connector.Put, last)
	}
	f.Do(connector.Put, `{"_id":2,"v":2}`, `{"_id":5}`)
	f.Do(connector.Remove, `{"_id":3}`, `{"_id":4,"at":{"city":"elsewhere"}}`)
	f.Do(connector.Mark, `{"_id":4}`, last)
	s.commit()
	s.same(s.docs(), `{"_id":1,"at":{"city":"c7"},"__usr_opType":2}`, `{"_id":2,"v":2}`, `{"_id":4,"at":{"city":"d"},"__usr_opType":2}`, `{"_id":5}`)
}

func TestMirrorInCosmos(t *testing.T) {
	server := mongotest.Standalone(t)
	proxy := mongotest.NewCosmos(t, server, mongotest.Account{Wire: 8, RequestUnits: 2000, Burst: 30})
	t.Run("moves", func(t *testing.T) {
		s := newSyncing(t, server, proxy.URI, connector.Syncing{})
		s.options.PartitionKey = []string{"/at/city"}
		s.same([]string{conformance.Locate(t, s.target(), `{"at":{"city":"a"},"v":1,"_id":1}`)}, `{"_id":1,"at":{"city":"a"}}`)
		f := s.snapshot()
		var rows []string
		for i := range 20 {
			rows = append(rows, fmt.Sprintf(`{"_id":%d,"at":{"city":"a"}}`, i))
		}
		f.Do(connector.Put, rows...)
		f.Do(connector.Remove, rows[1:]...)
		f.Do(connector.Mark, rows...)
		f.Do(connector.Put, `{"_id":1,"at":{"city":"b"}}`)
		s.same(s.docs(), `{"_id":0,"at":{"city":"a"},"__usr_opType":2}`, `{"_id":1,"at":{"city":"b"}}`)
	})
	t.Run("log", func(t *testing.T) {
		s := newSyncing(t, server, proxy.URI, connector.Syncing{Log: true})
		s.options.PartitionKey, s.options.Key = []string{"/at/city"}, []string{"_id"}
		f := s.snapshot()
		for range 2 {
			f.Do(connector.Put, `{"_id":{"change":1},"at":{"city":"a"}}`, `{"_id":{"change":2}}`, `{"_id":{"change":3},"at":{"zip":1}}`)
		}
		s.same(s.docs("_id"), `{"at":{"city":"a"}}`, `{"at":{"city":null}}`, `{"at":{"zip":1,"city":null}}`)
	})
}

func TestOneOfManyGetsTheLease(t *testing.T) {
	defer func(term time.Duration) { lease.Term = term }(lease.Term)
	lease.Term = 5 * time.Second
	f := newFollowed(t, mongotest.Standalone(t), "")
	var rivals sync.WaitGroup
	var winners atomic.Int32
	start := make(chan struct{})
	for i := range 8 {
		target := f.target(connector.WriteOptions{}).(connector.Leasable)
		rivals.Go(func() {
			<-start
			if l, err := target.Lease(t.Context(), fmt.Sprint(i)); err == nil {
				winners.Add(1)
				t.Cleanup(l.Release)
			} else if !errors.Is(err, lease.ErrHeld) {
				t.Error(err)
			}
		})
	}
	close(start)
	if rivals.Wait(); winners.Load() != 1 {
		t.Errorf("%d have the lease", winners.Load())
	}
}
