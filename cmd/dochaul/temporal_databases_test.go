package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"dochaul/internal/testenv/cosmostest"
	"dochaul/internal/testenv/mongotest"
	"dochaul/internal/testenv/sqltest"
)

// The documents of these tests have no keys, so that one which was written twice would be there twice.
const keylessCount = 900

func (s shell) writeKeyless() string {
	return s.writeParts("in", 3, keylessCount/3, `{"n":%d,"pk":1,"note":"`+strings.Repeat("keyless ", 500)+`"}`)
}

func hasEachNumberOnce(t *testing.T, got []string) {
	t.Helper()
	slices.Sort(got)
	sameText(t, strings.Join(got, "\n"), strings.Join(slices.Sorted(slices.Values(itemSeries(keylessCount, "%d"))), "\n"))
}

func numbersOf(documents []bson.Raw) (numbers []string) {
	for _, document := range documents {
		numbers = append(numbers, fmt.Sprint(document.Lookup("n").AsInt64()))
	}
	return numbers
}

// crewReaching returns a crew that has a location's connection in a variable, and the location without its secret.
func crewReaching(sh shell, workers int, location string) (crew, string) {
	connection, path, _ := strings.Cut(location, "#")
	return withWorkers(sh.withEnv("DATABASE="+connection), workers), "${env:DATABASE}#" + path
}

// A mishap is how a test sees and holds up the writes to its target.
type mishap struct {
	// written grows with each batch.
	written func() int
	// catch returns once a write is under way, which stays so until the worker is frozen.
	catch func(freeze func())
	// release lets that write arrive, if it has not.
	release func()
}

// endure copies the keyless documents. One worker is killed, and another is frozen in a write until after the commit.
func (m mishap) endure(sh shell, target string, args ...string) {
	sh.t.Helper()
	sh.lifetime = 3 * patience
	c, target := crewReaching(sh, 0, target)
	caller := c.begin("copy", slices.Concat([]string{sh.writeKeyless(), target, "--batch-size=10"}, args)...)
	hireSlow := func() *process {
		before := m.written()
		worker := c.hire("--parallel=1", "--max-rate=20")
		eventually(sh.t, "a worker writes", func() bool {
			select {
			case <-caller.ended:
				caller.wait().fatalf("the run has ended")
			case <-time.After(100 * time.Millisecond):
			}
			return m.written() > before+1
		})
		return worker
	}
	doomed := hireSlow()
	doomed.signal(syscall.SIGKILL)
	doomed.wait()
	frozen := hireSlow()
	m.catch(func() { frozen.signal(syscall.SIGSTOP) })

	c.hire()
	caller.wait().counts(keylessCount, 0)
	m.release()
	frozen.signal(syscall.SIGCONT)
	frozen.signal(os.Interrupt)
	frozen.wait()
	if history := c.histories(); partsIn(history) < 2 && !slices.Contains(args, "--mode=upsert") { // that keeps the files' order
		sh.t.Errorf("want several parts in the history:\n%s", history)
	}
}

// holdUp returns a mishap, and what a server calls before each write.
func holdUp(t *testing.T) (m mishap, arrive func()) {
	var writes atomic.Int64
	catching, released := make(chan struct{}), make(chan struct{})
	m = mishap{
		written: func() int { return int(writes.Load()) },
		catch: func(freeze func()) {
			select {
			case catching <- struct{}{}:
				freeze()
			case <-time.After(patience):
				t.Fatal("no write has come")
			}
		},
		release: sync.OnceFunc(func() { close(released) }),
	}
	t.Cleanup(m.release)
	return m, func() {
		writes.Add(1)
		select {
		case <-catching:
			<-released
		default:
		}
	}
}

func onInsert(do func()) mongotest.Hook {
	return func(c mongotest.Command) mongotest.Action {
		if c.Name == "insert" {
			do()
		}
		return mongotest.Pass
	}
}

// The cases mostly wait for Temporal to give a worker up, so they share one of the turns of parallel tests.
func TestDatabasesOutliveAKilledAndAFrozenWorker(t *testing.T) {
	t.Parallel()
	var cases sync.WaitGroup
	for name, test := range map[string]func(*testing.T){
		"PostgreSQL insert":    func(t *testing.T) { endureInSQL(t, sqltest.PostgreSQL(t), "insert", "-1") },
		"PostgreSQL overwrite": func(t *testing.T) { endureInSQL(t, sqltest.PostgreSQL(t), "overwrite") },
		"MySQL insert":         func(t *testing.T) { endureInSQL(t, sqltest.MySQL(t), "insert", "-1") },
		"MySQL overwrite":      func(t *testing.T) { endureInSQL(t, sqltest.MySQL(t), "overwrite") },
		"MongoDB":              endureInMongo, "MongoDB upsert": endureUpsertInMongo, "Cosmos DB for MongoDB": endureInCosmosMongo, "Cosmos DB": endureInCosmos,
	} {
		cases.Go(func() { t.Run(name, test) })
	}
	cases.Wait()
}

func endureInSQL(t *testing.T, db *sqltest.Database, mode string, old ...string) {
	s := newSQLShell(t, db)
	s.write("old.jsonl", `{"n":-1}`)
	s.copy("old.jsonl", s.db.Location("t")).counts(1, 0)
	mishap{
		written: func() (rows int) {
			check(t, s.db.QueryRow("SELECT coalesce(sum(reached), 0) FROM _dochaul_marks WHERE part >= 0").Scan(&rows))
			return rows
		},
		catch: func(freeze func()) {
			tx, err := s.db.Begin()
			check(t, err)
			_, err = tx.Exec("UPDATE _dochaul_marks SET reached = reached WHERE part >= 0")
			check(t, err)
			time.Sleep(time.Second) // in which the next transaction begins, and waits for its mark
			freeze()
			check(t, tx.Rollback())
			if mode == "overwrite" {
				s.selects("SELECT n FROM t", "-1")
			}
		},
		release: func() {},
	}.endure(s.shell, s.db.Location("t"), "--mode", mode)
	hasEachNumberOnce(t, s.db.Rows(t, "SELECT n FROM t WHERE pk = 1"))
	s.selects("SELECT n FROM t WHERE pk IS NULL", old...)
	s.hasNoLitter()
}

// The late insert must not bring the staging collection back.
func endureInMongo(t *testing.T) {
	db, proxy := newDatabase(t, mongotest.Standalone(t)).proxied()
	orders := db.collection("orders").insert(bsonOf(`{n: -1}`))
	m, arrive := holdUp(t)
	proxy.SetHook(onInsert(arrive))
	m.endure(newShell(t), orders.at, "--mode=overwrite")
	hasEachNumberOnce(t, numbersOf(orders.documents()))
	db.lists("orders")
}

// The late upsert must not undo what an application has changed since the run.
func endureUpsertInMongo(t *testing.T) {
	db, proxy := newDatabase(t, mongotest.Standalone(t)).proxied()
	orders := db.collection("orders")
	db.command(`{createIndexes: "orders", indexes: [{key: {n: 1}, name: "n", unique: true}]}`)
	m, arrive := holdUp(t)
	proxy.SetHook(func(c mongotest.Command) mongotest.Action {
		if c.Name == "update" {
			arrive()
		}
		return mongotest.Pass
	})
	release := m.release
	m.release = func() {
		db.command(`{update: "orders", updates: [{q: {}, u: {$set: {pk: 2}}, multi: true}]}`)
		release()
		time.Sleep(time.Second) // in which it arrives
	}
	m.endure(newShell(t), orders.at, "--mode=upsert", "--key=n")
	hasEachNumberOnce(t, numbersOf(db.query(`{find: "orders", filter: {pk: 2}}`)))
}

func endureInCosmosMongo(t *testing.T) {
	sh, db := newShell(t), newDatabase(t, mongotest.Standalone(t))
	proxy := mongotest.NewCosmos(t, db.server, mongotest.Account{Wire: 8})
	db.uri = proxy.URI
	orders := db.collection("orders")
	sh.copy(sh.writeBSON("none.bson"), orders.at, "--throughput=500").counts(0, 0)
	m, arrive := holdUp(t)
	proxy.SetHook(onInsert(func() {
		if got := proxy.Container(db.driver.Name(), orders.name).Throughput; got != 2000 {
			t.Errorf("documents were sent at %d RU/s", got)
		}
		arrive()
	}))
	m.endure(sh, orders.at, "--throughput=2000")
	hasEachNumberOnce(t, numbersOf(orders.documents()))
	wantContainer(proxy, orders, mongotest.Container{Throughput: 500})
}

func endureInCosmos(t *testing.T) {
	sh, account := newShell(t), newCosmos(t, cosmostest.Options{})
	orders := account.create("orders", `{"id":"old","pk":1,"n":-1}`)
	m, arrive := holdUp(t)
	account.OnRequest(func(r *cosmostest.Request) *cosmostest.Fault {
		if bytes.Contains(r.Body, []byte("keyless")) {
			arrive()
		}
		return nil
	})
	m.endure(sh, account.at("orders"), "--mode=overwrite", "--auto-id", "--throughput=5000")
	var numbers []string
	for _, item := range orders.Items() {
		var fields struct{ N json.Number }
		check(t, json.Unmarshal([]byte(item), &fields))
		numbers = append(numbers, fields.N.String())
	}
	hasEachNumberOnce(t, numbers)
	account.hadThroughputs("orders", ownUnits, raisedUnits, ownUnits)
}

func TestWorkersPutTheThroughputBackHoweverARunEnds(t *testing.T) {
	sh, account := withCosmos(t, cosmostest.Options{})
	c, shop := crewReaching(sh, 2, account.at(""))
	source := sh.writeKeyless()
	begin := func(name string, args ...string) *process {
		account.create(name)
		return c.begin("copy", append([]string{source, shop + name, "--auto-id", "--throughput=5000"}, args...)...)
	}

	const limit = 300
	caller := begin("cancelled", fmt.Sprint("--max-ru=", limit))
	eventually(t, "three seconds of the limit are spent", func() bool { return account.container("cancelled").Stats().RU > 3*limit })
	caller.signal(os.Interrupt)
	caller.wait().exits(130)
	account.hadThroughputs("cancelled", ownUnits, raisedUnits, ownUnits)
	if s := account.container("cancelled").Stats(); s.RU > limit*(s.LastCharge.Sub(s.FirstCharge).Seconds()+1) {
		t.Errorf("%v RU were spent in %v", s.RU, s.LastCharge.Sub(s.FirstCharge))
	}

	// The last step cannot open the source either.
	account.OnRequest(func(r *cosmostest.Request) *cosmostest.Fault {
		if r.Kind != cosmostest.KindBulk {
			return nil
		}
		_ = os.RemoveAll(sh.path("in"))
		return &cosmostest.Fault{Status: http.StatusForbidden}
	})
	if r := begin("failed").wait(); r.exit == 0 {
		r.fatalf("want a failure")
	}
	account.hadThroughputs("failed", ownUnits, raisedUnits, ownUnits)
}

func TestWorkersGiveATableOneSchema(t *testing.T) {
	s := inSQL(t, sqltest.PostgreSQL)
	c, target := crewReaching(s.shell, 2, s.db.Location("t"))
	const each = 1200
	source := s.writeParts("in", 2, each, `{"n":%d,"note":"`+strings.Repeat("x", 1000)+`"}`)
	s.write("in/001.jsonl", s.read("in/001.jsonl")+`{"n":0.5,"late":true}`)
	c.send("copy", source, target, "--batch-size=100").counts(2*each+1, 0)
	s.selects("SELECT count(*), count(DISTINCT n), count(late) FROM t", fmt.Sprintf("%d|%[1]d|1", 2*each+1))
	s.hasNoLitter()
	if history := c.histories(); strings.Count(history, "activityType.name: commit\n") < 2 {
		t.Errorf("want a second round of parts in the history:\n%s", history)
	}
}
