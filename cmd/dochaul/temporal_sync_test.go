package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"dochaul/internal/testenv/cosmostest"
	"dochaul/internal/testenv/mongotest"
)

// twoParts is how many documents a collection needs to be split.
const twoParts = 8000

// withVersions fills a collection with documents whose v is unique, and returns that for each n.
func (c collection) withVersions() map[int64]int64 {
	c.db.t.Helper()
	versions := map[int64]int64{}
	var documents []bson.Raw
	for n := range int64(twoParts) {
		versions[n] = -1 - n
		documents = append(documents, bsonOf(`{_id: %d, n: %[1]d, v: %d}`, n, versions[n]))
	}
	c.insert(documents...)
	return versions
}

// disturb deletes some documents in every batch, and gives others a new v.
func (c collection) disturb(versions map[int64]int64) {
	c.db.t.Helper()
	c.db.command(`{delete: %q, deletes: [{q: {n: {$mod: [50, 0]}}, limit: 0}]}`, c.name)
	c.db.command(`{update: %q, updates: [{q: {n: {$mod: [50, 1]}}, u: {$inc: {v: -100000}}, multi: true}]}`, c.name)
	for n := int64(0); n < twoParts; n += 50 {
		delete(versions, n)
		versions[n+1] -= 100000
	}
}

func (s shell) hasNoBoards() {
	s.t.Helper()
	if left, _ := os.ReadDir(filepath.Join(s.state, "shared")); len(left) > 0 {
		s.t.Errorf("the shared folder still has %v", left)
	}
}

// withSyncTarget returns a crew without workers, and a target whose password is not in its arguments.
func withSyncTarget(sh shell, name string) (crew, syncTarget) {
	target := syncTargets[name](sh.t, sh)
	if connection, table, found := strings.Cut(target.args[0], "#"); found {
		sh, target.args[0] = sh.withEnv("TARGET="+connection), "${env:TARGET}#"+table
	}
	return withWorkers(sh, 0), target
}

// afterADeath begins a sync that runs once. Its first worker dies after three batches, and the next comes after meanwhile.
func (c crew) afterADeath(meanwhile func(), args ...string) (caller *process) {
	c.t.Helper()
	dying := c
	dying.shell = c.crashingAt("written:3")
	worker := dying.hire("--parallel=1")
	caller = c.begin("sync", append(args, "--once", "--batch-size=100")...)
	select {
	case <-worker.ended:
	case <-caller.ended:
		caller.wait().fatalf("it ended before its worker")
	}
	meanwhile()
	c.hire()
	return caller
}

func (c crew) tookOver(caller *process) {
	c.t.Helper()
	caller.wait().exits(0)
	c.hasNoBoards()
	// If a late field has ended the round meanwhile, the part is taken over in the next one.
	history := c.histories()
	if partsIn(history) < 2 || !strings.Contains(history, "attempt: 2") && !strings.Contains(history, "ActivityTaskTimedOut") {
		c.t.Errorf("want several parts, and one that was taken over:\n%s", history)
	}
}

// A delete does not tell v, so only the dead worker's ledger leads to the rows that no other has read.
func TestASpreadSnapshotKnowsTheRowsOfADeadWorker(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"MongoDB", "PostgreSQL"} {
		t.Run(name, func(t *testing.T) {
			sh, source := withSource(t)
			c, target := withSyncTarget(sh, name)
			versions, args := source.withVersions(), slices.Concat([]string{source.at, "--key=v", "--drop=_id"}, target.args)
			caller := c.afterADeath(func() { source.disturb(versions) }, args...)
			writer := &churn{random: rand.New(rand.NewPCG(1, 2)), into: source.db.driver.Collection(source.name), versions: versions}
			for range 200 {
				check(t, writer.step(t.Context()))
			}
			versions = writer.versions
			c.tookOver(caller)
			source.delete(2, twoParts-1)
			delete(versions, 2)
			delete(versions, twoParts-1)
			c.sync(args...).exits(0)
			checkVersions(t, target.rows(), versions)
		})
	}
}

func TestASpreadLogKeepsOneVersionOfItsSnapshot(t *testing.T) {
	sh, source := withSource(t)
	source.withImages().insert(series(twoParts, `{_id: %d, tags: [1]}`)...)
	tag := func(tags string) {
		source.db.command(`{update: %q, updates: [{q: {_id: {$mod: [50, 0]}}, u: {$set: {tags: %s}}, multi: true}]}`, source.name, tags)
	}
	tag("[7, 8]")
	log := source.db.collection("log")
	args := []string{source.at, log.at, "--history", "--unwind=tags"}
	c := withWorkers(sh, 0)
	c.tookOver(c.afterADeath(func() { tag("[1]") }, args...))
	sh.sync(args...).exits(0)

	count := func(filter string) int { return len(log.db.query(`{find: "log", filter: %s}`, filter)) }
	// What the dead worker had in a checkpoint is not read again, and keeps both its rows.
	all, current, old := count(`{__usr_seq: 0}`), count(`{__usr_seq: 0, tags: 1}`), count(`{__usr_seq: 0, tags: 7}`)
	if changes := count(`{__usr_opType: 1}`); current+old != twoParts || all != current+2*old || changes != twoParts/50 {
		t.Errorf("the snapshot has %d rows, of %d current and %d old documents, and there are %d changes", all, current, old, changes)
	}
	if times := log.db.query(`{aggregate: "log", cursor: {}, pipeline: [{$match: {__usr_seq: 0}}, {$group: {_id: "$__usr_time"}}]}`); len(times) != 1 {
		t.Errorf("the snapshot has the times %v", times)
	}
}

func TestASpreadSyncOutlivesItsCaller(t *testing.T) {
	t.Parallel()
	for _, restart := range []bool{false, true} {
		t.Run(fmt.Sprint("restart ", restart), func(t *testing.T) {
			sh, source := withSource(t)
			c, target, versions := withWorkers(sh, 1), syncTargets["MongoDB"](t, sh), source.withVersions()
			args := slices.Concat([]string{source.at, "--key=v", "--drop=_id"}, target.args)
			begin := func() *process {
				before, p := len(target.rows()), c.begin("sync", append(args, "--max-rate=100")...)
				p.until("more rows arrive", func() bool { return len(target.rows()) > before })
				return p
			}
			caller := begin()
			caller.signal(os.Interrupt)
			if r, held := caller.wait().exits(130), len(target.rows()); r.summary.Written != int64(held) || held == twoParts {
				r.fatalf("want the %d rows counted, and no more written", held)
			}
			sh.hasNoBoards()

			caller = begin()
			caller.signal(syscall.SIGKILL)
			caller.wait()
			source.disturb(versions)
			sh.sync(args...).exits(2, "add --temporal")
			c.send("sync", append(args, "--shared", t.TempDir())...).exits(2, "give the --shared")
			c.send("sync", append(args, "--once", fmt.Sprint("--restart=", restart))...).exits(0)
			checkVersions(t, target.rows(), versions)
			sh.hasNoBoards()
		})
	}
}

// A poll has no deletes, so a sweep has to find them in the ledger.
func TestASpreadSnapshotIsTakenBackByTheNextRun(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"PostgreSQL"} {
		t.Run(name, func(t *testing.T) {
			sh, db := withMongo(t, mongotest.Standalone)
			source := db.collection("source").add(`{_id: 1, n: 1, v: 1}, {_id: 2, n: 2, v: 2}, {_id: 3, n: 3, v: 3}`)
			c, target := withSyncTarget(sh, name)
			args := slices.Concat([]string{source.at, "--watermark=v", "--once"}, target.args)
			c.hire()
			dying := c
			dying.shell = c.crashingAt("sync-spread:1")
			dying.send("sync", args...).exits(killed)
			source.delete(1)
			source.update(2, `{$set: {v: 4}}`)
			c.send("sync", args...).exits(0)
			checkVersions(t, target.rows(), map[int64]int64{2: 4, 3: 3})
			c.hasNoBoards()
		})
	}
}

func TestManyObjectsAreSpreadWithinOneLimit(t *testing.T) {
	sh, source := withSource(t)
	from, to := source.db, source.db.sibling()
	for _, name := range []string{"a", "b"} {
		from.collection(name).add(`{_id: "confidential", pin: "1234"}, {_id: 2, pin: "1234"}, {_id: 3, pin: "1", __usr_opType: 0}`)
	}
	c, args := withWorkers(sh, 1), []string{from.at("*"), to.at("*"), "--mask=pin=hash", "--deletes=mark", "--once"}
	c.send("sync", append(args, "--max-rejects=1")...).exits(1, "limit of 1")
	if r := c.send("sync", append(args, "--max-rejects=2")...).counts(4, 2); len(r.rejects()) != 2 {
		r.fatalf("want each reject once")
	}
	from.collection("a").delete(2)
	from.collection("late").add(`{_id: 1, pin: "1234"}`)
	c.send("sync", args...).counts(2, 0)

	sh.shows(to.at("a"), `{__usr_opType: 2, _id: "confidential"}, {__usr_opType: 3, _id: 2}`, "pin")
	if masked := to.collection("late").documents()[0].Lookup("pin"); masked.StringValue() == "1234" || !masked.Equal(to.collection("a").documents()[0].Lookup("pin")) {
		t.Errorf("the pin is %v", masked)
	}
	if history := c.histories(); partsIn(history) < 3 || strings.Contains(history, "confidential") {
		t.Errorf("want a part for each object, and no key:\n%s", history)
	}
	sh.hasNoBoards()
	c.send("sync", source.at, "sqlite:"+sh.path("mirror.db")+"#mirror").exits(2, "one local file")
	account, container, _ := strings.Cut(newCosmos(t, cosmostest.Options{}).at("late"), "#")
	c.shell = c.withEnv("ACCOUNT=" + account)
	c.send("sync", from.at("late"), "${env:ACCOUNT}#"+container, "--partition-key=/pin", "--once").exits(0, "this process takes it")
}
