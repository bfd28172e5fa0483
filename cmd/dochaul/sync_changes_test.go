package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"dochaul/internal/testenv/mongotest"
	"dochaul/internal/testenv/pytest"
	"dochaul/internal/testenv/sqltest"
)

func TestSyncTakesChangesMadeDuringItsSnapshot(t *testing.T) {
	inEachMirror(t, func(_ *testing.T, sh shell, source collection, target string) {
		source.add(`{_id: 1, v: 0}, {_id: 2, v: 0}, {_id: 3, v: 0}, {_id: 4, v: 0}, {_id: 5, v: 0}`)
		proxied, proxy := source.db.proxied()
		var once sync.Once
		var pinned, reading atomic.Bool
		proxy.SetHook(func(command mongotest.Command) mongotest.Action {
			switch {
			case strings.Contains(command.Body.String(), "$changeStream"):
				pinned.Store(true)
				reading.Store(false)
			case command.Name == "find":
				reading.Store(pinned.Load())
			case command.Name == "getMore" && reading.Load():
				once.Do(func() {
					source.update(1, `{$set: {v: 1}}`)
					source.delete(2)
					source.add(`{_id: 0, v: 1}`)
				})
			}
			return mongotest.Pass
		})
		args := []string{proxied.at(source.name), target, "--batch-size", "2"}
		first := sh.sync(args...).exits(0)
		second := sh.sync(args...).exits(0) // they came after the first had begun
		if first.summary.Read+second.summary.Read != 5+3 {
			first.fatalf("want the documents as they were, and then each change")
		}
		sh.shows(target, `{_id: 0, v: 1}, {_id: 1, v: 1}, {_id: 3, v: 0}, {_id: 4, v: 0}, {_id: 5, v: 0}`)
	})
}

func TestSyncFollowsUnsetFieldsAndDocumentsThatVanish(t *testing.T) {
	inEachMirror(t, func(_ *testing.T, sh shell, source collection, target string) {
		source.add(`{_id: 1, nick: "zed", v: 0}, {_id: 4, v: 0}`)
		sh.sync(source.at, target).counts(2, 0)
		source.update(1, `{$unset: {nick: 1}}`)
		source.update(4, `{$set: {v: 1}}`)
		source.delete(4)
		sh.sync(source.at, target).counts(3, 0)
		sh.shows(target, `{_id: 1, v: 0}`)
	})
}

func TestSyncOnceAppliesAllThatIsPendingAndTellsItsLag(t *testing.T) {
	sh, source := withSource(t)
	target := source.db.collection("target")
	args := []string{source.add(`{_id: -1}`).at, target.at, "--batch-size", "100"}
	sh.sync(args...).counts(1, 0)
	source.insert(series(300, `{_id: %d}`)...)
	r := sh.sync(args...).counts(300, 0)
	if lag := r.summary.LagSeconds; lag == nil || *lag < 0 || *lag > r.summary.Seconds+0.01 {
		r.fatalf("want a lag within the run's time")
	}
	sh.sync(args...).counts(0, 0)
	target.holds(source.documents()...)
}

func TestSyncTakesAChangeOfOver16MiB(t *testing.T) {
	sh, source := withSource(t)
	target, text := source.db.collection("target"), func(letter string) bson.M { return bson.M{"text": strings.Repeat(letter, 9<<20)} }
	sh.sync(source.add(`{_id: 1}`).at, target.at).counts(1, 0)
	for _, letter := range []string{"a", "b"} {
		_, err := source.db.driver.Collection(source.name).UpdateByID(t.Context(), 1, bson.M{"$set": text(letter)})
		check(t, err)
	}
	sh.sync(source.at, target.at).counts(2, 0)
	target.holds(source.documents()...)
}

func TestSyncOfAnEmptySourceGoesOn(t *testing.T) {
	inEachMirror(t, func(_ *testing.T, sh shell, source collection, target string) {
		sh.sync(source.create("").at, target).counts(0, 0)
		sh.sync(source.at, target).counts(0, 0)
		source.add(`{_id: 1, v: 1}, {_id: 2, v: 2}`).delete(1)
		sh.sync(source.at, target).counts(3, 0)
		sh.shows(target, `{_id: 2, v: 2}`)
	})
}

func TestSyncAppliesMarksOrIgnoresDeletesAndExpiries(t *testing.T) {
	const kept = `{_id: 1, v: 1, __usr_opType: 2}`
	inEachMirror(t, func(_ *testing.T, sh shell, source collection, target string) {
		// The server's own expiries come once a minute, so a delete of a document that is due stands in for one.
		source.withImages().index(`{key: {at: 1}, name: "ttl", expireAfterSeconds: 0}`).add(`{_id: 1, v: 1}, {_id: 8, v: 8}, {_id: 9, v: 9}`)
		policies := [][3]string{
			{"mark", "mark", kept + `, {_id: 8, v: 8, __usr_opType: 4}, {_id: 9, v: 9, __usr_opType: 3}`},
			{"apply", "ignore", `{_id: 1, v: 1}, {_id: 8, v: 8}`},
			{"ignore", "apply", `{_id: 1, v: 1}, {_id: 9, v: 9}`},
		}
		syncAll := func() {
			for i, policy := range policies {
				sh.sync(source.at, fmt.Sprint(target, i), "--deletes", policy[0], "--expiries", policy[1]).exits(0)
			}
		}
		syncAll()
		source.delete(9)
		source.update(8, `{$set: {at: ISODate("2001-01-01T00:00:00Z")}}`)
		source.delete(8)
		syncAll()
		for i, policy := range policies {
			sh.shows(fmt.Sprint(target, i), policy[2], "at")
		}
	})
}

func TestSyncHistoryHasEachVersionOrSaysWhyNot(t *testing.T) {
	sh, source := withSource(t)
	args := []string{source.add(`{_id: 1, level: 0}`).at, deltaMirror, "--history"}
	sh.sync(args...).counts(1, 0).noted("as of the time of reading")
	source.db.command(`{collMod: %q, changeStreamPreAndPostImages: {enabled: true}}`, source.name)
	for level := range 3 {
		source.update(1, fmt.Sprintf(`{$set: {level: %d}}`, level+1))
	}
	sh.sync(args...).counts(3, 0)
	sh.shows(deltaMirror, `{_id: 1, level: 0, __usr_opType: 2, __usr_seq: 0}, {_id: 1, level: 1, __usr_opType: 1, __usr_seq: 1},
		{_id: 1, level: 2, __usr_opType: 1, __usr_seq: 2}, {_id: 1, level: 3, __usr_opType: 1, __usr_seq: 3}`)
}

func TestSyncPassesOnAndSwapsUniqueValues(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"MongoDB", "SQLite"} {
		t.Run(name, func(t *testing.T) {
			sh, source := withSource(t)
			source.index(`{key: {code: 1}, name: "code", unique: true}`).add(`{_id: 1, code: "p"}, {_id: 2, code: "x"}, {_id: 3, code: "a"}, {_id: 4, code: "b"}`)
			target := source.db.at("mirror")
			if name == "SQLite" {
				db := sqltest.SQLite(t)
				db.Run(t, `CREATE TABLE mirror (_id INTEGER PRIMARY KEY, code TEXT NOT NULL UNIQUE)`)
				target = db.Location("mirror")
			}
			args := []string{source.at, target, "--batch-size", "1", "--commit-bytes", "1"}
			sh.sync(args...).counts(4, 0)
			set := func(id int, code string) { source.update(id, fmt.Sprintf(`{$set: {code: %q}}`, code)) }
			set(1, "q")
			set(2, "p")
			set(3, "spare")
			set(4, "a")
			set(3, "b")
			sh.crashingAt("sync-committed:3").sync(args...).exits(killed)
			sh.sync(args...).counts(5, 0)
			sh.shows(target, `{_id: 1, code: "q"}, {_id: 2, code: "p"}, {_id: 3, code: "b"}, {_id: 4, code: "a"}`)
		})
	}
}

func TestSyncStopsBeforeRejectsPastTheLimit(t *testing.T) {
	sh, source := withSource(t)
	args := []string{source.add(`{_id: 1, n: "1"}`).at, sqliteMirror, "--map", "_id", "--map", "n:int"}
	sh.sync(args...).counts(1, 0)
	source.add(`{_id: 2, n: "two"}, {_id: 3, n: "3"}`)
	for range 2 {
		if r := sh.sync(args...).exits(1, "--max-rejects").rejected("two", "2"); r.summary.Rejected != 1 {
			r.fatalf("want the reject counted once")
		}
	}
	sh.shows(sqliteMirror, `{_id: 1, n: 1}`)
	sh.sync(append(args, "--max-rejects", "1")...).counts(1, 1).rejected("two", "2")
	source.update(2, `{$set: {n: "2"}}`)
	sh.sync(args...).counts(1, 0)
	sh.shows(sqliteMirror, `{_id: 1, n: 1}, {_id: 2, n: 2}, {_id: 3, n: 3}`)
}

func TestSyncRejectsAUniqueValueThatStaysTaken(t *testing.T) {
	sh, source := withSource(t)
	target := source.db.collection("target").index(`{key: {code: 1}, name: "code", unique: true}`).add(`{_id: "theirs", code: "p"}`)
	args := []string{source.add(`{_id: 1, code: "q"}`).at, target.at, "--mode", "upsert", "--max-rejects", "1"}
	sh.sync(args...).counts(1, 0)
	source.update(1, `{$set: {code: "p"}}`)
	source.add(`{_id: 2, code: "r"}`)
	sh.sync(args...).counts(1, 1).rejected("code", "1")
	sh.shows(target.at, `{_id: "theirs", code: "p"}, {_id: 1, code: "q"}, {_id: 2, code: "r"}`)
}

func TestSyncWidensTablesAndLogsAsTheSchemaDrifts(t *testing.T) {
	sh, source := withSource(t)
	source.add(`{_id: 1, n: 1, kind: 1}`)
	syncAll := func() {
		for _, target := range [][]string{{deltaMirror}, {sqliteMirror}, {"csv/", "--format", "csv"}, {"parquet/", "--format", "parquet"}} {
			sh.sync(append([]string{source.at}, target...)...).counts(1, 0)
		}
	}
	syncAll()
	source.add(`{_id: 2, n: 2.5, kind: 2, added: "new"}`)
	syncAll()
	source.add(`{_id: 3, n: 3, kind: "three"}`)
	syncAll()

	parts, err := filepath.Glob(sh.path("csv/*.csv"))
	if check(t, err); len(parts) != 3 {
		t.Errorf("got the parts %q, want one for each run", parts)
	}
	var found map[string][]string
	pytest.Run(t, &found, `
import os, sqlite3
from deltalake import DeltaTable, QueryBuilder
os.chdir(args[0])
query = "select _id, n, kind, added from %s order by _id"
delta = pa.table(QueryBuilder().register("t", DeltaTable("mirror")).execute(query % "t").read_all())
rows = {"Delta": [row.values() for row in delta.to_pylist()], "SQLite": sqlite3.connect("mirror.db").execute(query % "mirror").fetchall()}
for name in "csv", "parquet":
    rows[name] = db.execute(query % f"read_{name}('{name}/*.{name}', union_by_name = true)").fetchall()
emit({name: [f"{id} {float(n)} {kind} {added}" for id, n, kind, added in found] for name, found in rows.items()})`, sh.dir)
	for _, name := range []string{"Delta", "SQLite", "csv", "parquet"} {
		if got, want := strings.Join(found[name], ", "), "1 1.0 1 None, 2 2.5 2 new, 3 3.0 three None"; got != want {
			t.Errorf("%s has %s, want %s", name, got, want)
		}
	}
}

func TestABacklogOfSeveralWindowsIsOneCommit(t *testing.T) {
	sh, source := withSource(t)
	const documents = 70 // of a megabyte, which is more than a window takes
	source.insert(series(documents, `{_id: %d, v: 0, pad: ""}`)...)
	args := []string{source.at, deltaMirror, "--commit-every=1m"}
	sh.sync(args...).counts(documents, 0)
	fallBehind := func() {
		source.db.command(`{update: %q, updates: [{q: {}, u: {$inc: {v: 1}, $set: {pad: %q}}, multi: true}]}`, source.name, strings.Repeat("x", 1<<20))
	}
	// shows takes the merges, the rows, the sum of their v, and the data files that no version has had.
	shows := func(want ...int) {
		t.Helper()
		var got []int
		pytest.Run(t, &got, `
import glob, os
from deltalake import DeltaTable, QueryBuilder
table, log = DeltaTable(args[0]), "".join(open(name).read() for name in glob.glob(args[0] + "/_delta_log/*.json"))
v = pa.table(QueryBuilder().register("t", table).execute("select v from t").read_all())["v"].to_pylist()
emit([log.count('"MERGE"'), len(v), sum(v), sum(name not in log for name in os.listdir(args[0]) if name.endswith(".parquet"))])`, sh.path("mirror"))
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	sh.sync(args...).counts(0, 0)
	shows(1, documents, 0, 0)

	fallBehind()
	source.delete(1)
	sh.crashingAt("sync-deferred:1").sync(args...).exits(killed)
	sh.sync(args...).exits(0)
	shows(2, documents-1, documents-1, 0)

	fallBehind()
	source.update(2, `{$set: {late: true}}`) // which the deferred files have no column for
	sh.sync(args...).exits(0)
	shows(4, documents-1, 2*(documents-1), 0)
}
