package main

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"dochaul/internal/testenv/cosmostest"
	"dochaul/internal/testenv/mongotest"
	"dochaul/internal/testenv/storetest"
)

func TestSyncStartsNowOrAtATime(t *testing.T) {
	inEachMirror(t, func(_ *testing.T, sh shell, source collection, target string) {
		source.add(`{_id: 1}, {_id: 2}`)
		moment := time.Now().Truncate(time.Second).Add(time.Second) // a stream starts at a whole second
		time.Sleep(time.Until(moment))
		source.add(`{_id: 3}`)
		now, timed := []string{source.at, target, "--start", "now"}, []string{source.at, target + "2", "--start", moment.UTC().Format(time.RFC3339)}
		sh.sync(now...).counts(0, 0)
		source.add(`{_id: 4}`).delete(1)
		sh.sync(now...).counts(2, 0)
		sh.sync(timed...).counts(3, 0)
		sh.shows(target, `{_id: 4}`)
		sh.shows(target+"2", `{_id: 3}, {_id: 4}`)
	})
}

func TestSecondSyncToATargetIsRefused(t *testing.T) {
	inEachMirror(t, func(_ *testing.T, sh shell, source collection, target string) {
		other := source.db.collection("other").add(`{_id: 2}`)
		first := sh.startSync(source.add(`{_id: 1}`).at, target)
		first.until("it has loaded", func() bool {
			runs := sh.history()
			return len(runs) > 0 && runs[0].Objects[0].Done
		})
		sh.sync(source.at, target).exits(2, "another sync")
		sh.sync(other.at, target, "--mode", "upsert").exits(2, "another sync")
		first.stop()
		sh.sync(source.at, target).counts(0, 0)
		sh.shows(target, `{_id: 1}`)
	})
}

// The cases mostly wait for a lease to show life, so they share one of the turns of parallel tests.
func TestSecondSyncFromAnotherStateIsRefused(t *testing.T) {
	t.Parallel()
	var cases sync.WaitGroup
	for _, name := range []string{"MongoDB", "Cosmos DB", "PostgreSQL", "MySQL", "SQLite", "Delta", "files"} {
		cases.Go(func() {
			t.Run(name, func(t *testing.T) {
				sh, db := newShell(t), newDatabase(t, mongotest.ReplicaSet(t))
				target, elsewhere := syncTargets[name](t, sh), sh
				elsewhere.state = t.TempDir()
				first := sh.startSync(slices.Concat([]string{db.collection("one").add(`{_id: 1, n: 1, v: 1, note: "a"}`).at}, target.args)...)
				first.until("it has loaded", func() bool {
					runs := sh.history()
					return len(runs) > 0 && runs[0].Objects[0].Done
				})
				second := slices.Concat([]string{db.collection("two").add(`{_id: 2, n: 2, v: 2, note: "a"}`).at, "--mode=overwrite"}, target.args)
				elsewhere.sync(second...).exits(2, "another sync")
				checkVersions(t, target.rows(), map[int64]int64{1: 1})
				first.stop()
				elsewhere.sync(second...).counts(1, 0)
				checkVersions(t, target.rows(), map[int64]int64{2: 2})
			})
		})
	}
	cases.Wait()
}

func TestSyncSaysWhereItCanHoldNoLease(t *testing.T) {
	sh, source := withSource(t)
	account := newDatabase(t, mongotest.Standalone(t))
	account.uri = mongotest.NewCosmos(t, account.server, mongotest.Account{Wire: 8}).URI
	args := []string{source.add(`{_id: 1}`).at, account.at("mirror")}
	sh.sync(args...).exits(0, "would not be noticed", "dochaul.leases")
	sh.copy(sh.writeBSON("none.bson"), account.at("dochaul.leases")).exits(0)
	if r := sh.sync(args...).exits(0); strings.Contains(r.stdout, "would not be noticed") {
		r.fatalf("want the lease taken")
	}
}

func TestALeaseIsNoPartOfABackup(t *testing.T) {
	sh, source := withSource(t)
	account, mirror := newCosmos(t, cosmostest.Options{}), source.db.sibling()
	container := account.create("mirror")
	toCosmos := sh.startSync(source.add(`{_id: 1, pk: 1}`).at, account.at("mirror"))
	toMongo := sh.startSync(source.at, mirror.at("mirror"))
	toCosmos.until("it has loaded", func() bool { return len(container.Items()) == 1 && len(container.Scripts("sprocs")) == 1 })
	toMongo.until("it has loaded", mirror.collection("mirror").counts(1))
	sh.run("backup", account.at("mirror"), "backups/cosmos").exits(0)
	sh.run("backup", mirror.at("*"), "backups/mongo").exits(0)
	check(t, filepath.WalkDir(sh.path("backups"), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && regexp.MustCompile("dochaul.lease").MatchString(name+sh.read(name)) {
			t.Errorf("%s has a lease", name)
		}
		return err
	}))
	toCosmos.stop()
	toMongo.stop()
	if scripts, documents := container.Scripts("sprocs"), mirror.collection("dochaul.leases").documents(); len(scripts)+len(documents) > 0 {
		t.Errorf("the leases %v and %v are left", scripts, documents)
	}
}

func TestSyncOfADatabaseTakesInLatecomers(t *testing.T) {
	sh, from := withMongo(t, mongotest.ReplicaSet)
	to := newDatabase(t, mongotest.Standalone(t))
	from.collection("first").add(`{_id: 1}`)
	from.collection("view").create(`viewOn: "first"`)
	args := []string{from.at("*"), to.at("*"), "--start", "now"}
	sh.crashingAt("sync-attached:1").sync(args...).exits(killed)

	from.collection("between").add(`{_id: 1}`)
	p := sh.startSync(args...)
	p.until("a later attempt has a new collection", to.collection("between").counts(1))
	from.collection("during").add(`{_id: 1}`)
	p.until("a running sync has a new collection", to.collection("during").counts(1))
	p.stop()

	for _, name := range []string{"first", "between", "during"} {
		from.collection(name).add(`{_id: 2}`)
	}
	sh.sync(args...).exits(0)
	to.lists("between", "during", "first")
	to.collection("first").holds(bsonOf(`{_id: 2}`))
	to.collection("between").holds(bsonList(`{_id: 1}, {_id: 2}`)...)
	to.collection("during").holds(bsonList(`{_id: 1}, {_id: 2}`)...)
}

func TestSyncOnceNeedsNoDisk(t *testing.T) {
	sh, source := withSource(t)
	b, target := bucket{storetest.Azure(t), t}, source.db.collection("target")
	sh = sh.withEnv(b.Env...).withoutDisk(b)
	args := []string{source.add(`{_id: 1, sku: "a"}, {_id: 2, sku: "b"}`).at, target.at, "--key", "sku", "--max-rejects", "1"}
	sh.sync(args...).counts(2, 0)
	source.add(`{_id: 3, sku: "c"}, {_id: 4}`).delete(1)
	if r := sh.sync(args...).counts(2, 1); !strings.Contains(b.get("state/rejects/run-2.jsonl"), `"key":4`) {
		r.fatalf("want the reject in the state")
	}
	source.delete(2)
	sh.sync(append(args, "--restart")...).exits(0)
	target.holds(bsonOf(`{_id: 3, sku: "c"}`))
	sh.hasOnly()
}

func TestRunThatLosesItsLeaseHasFailed(t *testing.T) {
	sh, source := withSource(t)
	b := bucket{storetest.Azure(t), t}
	sh = sh.withEnv(b.Env...).withoutDisk(b)
	source.insert(series(1000, `{_id: %d}`)...)
	copied, synced := source.db.collection("copied"), source.db.collection("synced")
	copying, syncing := sh.startCopy(source.at, copied.at, "--max-rate", "5"), sh.startSync(source.at, synced.at)
	copying.until("it copies", func() bool { return len(copied.documents()) > 0 })
	syncing.until("it follows", synced.counts(1000))
	for _, key := range b.keys() {
		if strings.HasPrefix(key, "state/locks/") {
			b.put(key, `{"tenure":"another"}`)
		}
	}
	copying.wait().exits(1, "lease")
	syncing.wait().exits(1, "lease")
	for _, run := range sh.history() {
		if run.Status != "failed" || !strings.Contains(run.Error, "lease") {
			t.Errorf("run %d is %s: %s", run.Run, run.Status, run.Error)
		}
	}
}

func TestSyncDryRunTouchesNothing(t *testing.T) {
	inEachMirror(t, func(_ *testing.T, sh shell, source collection, target string) {
		if r := sh.sync(source.add(`{_id: 1}`).at, target, "--dry-run").counts(0, 0); r.summary.Objects[0].Plan.Docs != 1 || len(sh.history()) > 0 {
			r.fatalf("want a plan of one document, and no run")
		}
		source.db.lists(source.name)
		sh.hasOnly()
		sh.sync(source.at, target).counts(1, 0)
		sh.sync(source.add(`{_id: 2}`).at, target, "--dry-run").exits(0)
		sh.shows(target, `{_id: 1}`)
		sh.sync(source.at, target).counts(1, 0)
	})
}

func TestSyncRefusesAtTheStartAndTouchesNothing(t *testing.T) {
	sh, source := withSource(t)
	source.index(`{key: {at: 1}, name: "ttl", expireAfterSeconds: 0}`).add(`{_id: 1, v: 1}`)
	occupied, standalone := source.db.collection("occupied").add(`{_id: 9}`), newDatabase(t, mongotest.Standalone(t)).collection("c").add(`{_id: 1}`)
	target := source.db.at("target")
	sh.write("in.jsonl", "{}\n")
	for phrase, args := range map[string][]string{
		"already holds data":   {source.at, occupied.at},
		"is also the source":   {source.at, source.at, "--mode", "upsert"},
		"--watermark":          {standalone.at, target},
		"use dochaul copy":     {"in.jsonl", target},
		"folder":               {source.at, "out.jsonl"},
		"--expiries differs":   {source.at, target, "--expiries", "ignore"},
		"lack the key":         {source.at, deltaMirror, "--map", "v"},
		"leave out --start":    {source.at, occupied.at, "--mode", "upsert", "--key", "v", "--start", "now"},
		"in the future":        {source.at, target, "--start", "2201-01-01"},
		"needs --watermark":    {source.at, target, "--lookback", "5m"},
		"has no --mode delete": {source.at, target, "--mode", "delete"},
	} {
		sh.sync(args...).exits(2, phrase)
	}
	source.db.lists("occupied", "source")
	occupied.holds(bsonOf(`{_id: 9}`))
	sh.hasOnly("in.jsonl")
	if runs := sh.history(); len(runs) > 0 {
		t.Errorf("the history has %+v", runs)
	}
}
