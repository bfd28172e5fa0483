package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"dochaul/internal/testenv/mongotest"
	"dochaul/internal/testenv/pytest"
	"dochaul/internal/testenv/storetest"
)

func TestWorkersWritePartitionsWithOneSchema(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	c := withWorkers(sh, 2)
	for file := range 4 {
		var lines strings.Builder
		for i := range 50 {
			fmt.Fprintf(&lines, "{\"n\":%d,\"k\":%d}\n", file*50+i, i%2)
		}
		if file == 3 { // which the sample does not reach
			lines.WriteString(`{"n":200,"k":1,"late":"here"}` + "\n")
		}
		sh.write(fmt.Sprintf("in/%d.jsonl", file), lines.String())
	}
	c.send("copy", "in/", "out/", "--format", "parquet", "--partition-by", "k", "--parallel", "2").counts(201, 0)

	var want []string
	for part := range 4 {
		want = append(want, fmt.Sprintf("in/%d.jsonl", part), fmt.Sprintf("out/k=0/part-%05d.parquet", part), fmt.Sprintf("out/k=1/part-%05d.parquet", part))
	}
	sh.hasOnly(want...)
	var found string
	pytest.Run(t, &found, `
import glob
schemas = {str(pq.read_schema(name)) for name in glob.glob(args[0])}
row = db.execute("select count(*), count(distinct n), count(late), count(*) filter (k = n % 2) from read_parquet(?, hive_partitioning = true)", args).fetchone()
emit(f"{len(schemas)} {row}")`, filepath.Join(sh.path("out"), "*", "*.parquet"))
	if found != "1 (201, 201, 1, 200)" {
		t.Errorf("the schemas, then the rows, distinct ones, late values and those in their partitions are %s", found)
	}
	if parts := partsIn(c.histories()); parts <= 4 {
		t.Errorf("%d parts were run, so the table was never widened", parts)
	}
}

func TestWorkerKilledInAnUploadLeavesNothing(t *testing.T) {
	inEachBucket(t, "", killedInAnUpload)
}

func killedInAnUpload(t *testing.T, sh shell, b bucket) {
	large, many := bulkyLines(9)
	middling, some := bulkyLines(1)
	contents := []string{large, middling, jsonLines(3)}
	for i, content := range contents {
		sh.write(fmt.Sprintf("in/%d.jsonl", i), content)
	}
	c := withWorkers(sh, 0)
	doomed := c
	doomed.shell = c.crashingAt("part-uploaded:1")
	worker := doomed.hire()
	run := c.begin("copy", "in/", b.at("out/"), "--shared", b.at("boards"))
	worker.wait().exits(killed)
	c.hire()
	run.wait().counts(many+some+3, 0)

	keys := []string{"out/part-00000.jsonl", "out/part-00001.jsonl", "out/part-00002.jsonl"}
	b.hasOnly(keys...)
	for i, key := range keys {
		sameText(t, b.get(key), contents[i])
	}
}

// wake lets a frozen worker go on, until it has given up its parts and ended.
func (p *process) wake() {
	p.signal(syscall.SIGCONT)
	time.Sleep(time.Second)
	p.signal(os.Interrupt)
	p.wait()
}

func TestWorkerFrozenInAnUploadChangesNothingWhenItWakes(t *testing.T) {
	content, count := bulkyLines(9)
	inEachBucket(t, content, func(t *testing.T, sh shell, b bucket) {
		c, proxy := withWorkers(sh, 0), storetest.NewProxy(t, b.Bucket)
		watched := c
		watched.shell = c.withEnv(proxy.Env...)
		worker, frozen := watched.hire(), make(chan struct{})
		freeze := sync.OnceFunc(func() { worker.signal(syscall.SIGSTOP); close(frozen) })
		proxy.SetHook(func(r *http.Request) storetest.Action {
			if query := r.URL.Query(); query.Has("partNumber") || query.Has("blockid") {
				freeze()
			}
			return storetest.Pass
		})
		run := c.begin("copy", "in.jsonl", b.at("out/"))
		select {
		case <-frozen:
		case <-run.ended:
			run.wait().fatalf("it ended without an upload")
		}
		c.hire()
		run.wait().counts(count, 0)
		worker.wake()
		b.hasOnly("out/part-00000.jsonl")
		sameText(t, b.get("out/part-00000.jsonl"), content)
	})
}

func (s shell) awaitCSVDrafts(count int) {
	s.t.Helper()
	eventually(s.t, "the workers have drafts", func() bool {
		return len(slices.DeleteFunc(s.tree("."), func(name string) bool { return !strings.HasSuffix(name, ".csv") })) >= count
	})
}

func TestFilesThatChangeUnderWorkersFailTheRun(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	c, source := withWorkers(sh, 1, "--max-rate=100"), sh.writeParts("in", 1, 800, `{"n":%d}`)
	run := c.begin("copy", source, "out/", "--format=csv", "--batch-size=100")
	sh.awaitCSVDrafts(1)
	sh.write("in/001.jsonl", jsonLines(1))
	run.wait().exits(1, "while it was being read")
	if _, err := os.Stat(sh.path("out")); err == nil {
		t.Error("the folder was published")
	}
}

func TestCSVPartsOutliveAKilledAndAFrozenWorker(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	c, source := withWorkers(sh, 0), sh.writeParts("in", 4, 3000, `{"n":%d}`)
	sh.write("in/003.jsonl", sh.read("in/003.jsonl")+`{"n":12000,"late":"here"}`+"\n")
	slow := []string{"--parallel=1", "--max-rate=50"}
	dying, sleeping := c.hire(slow...), c.hire(slow...)
	run := c.begin("copy", source, "out/", "--format=csv", "--batch-size=10")
	sh.awaitCSVDrafts(2)
	dying.signal(syscall.SIGKILL)
	sleeping.signal(syscall.SIGSTOP)
	c.hire()
	run.wait().counts(12001, 0)
	sleeping.wake()

	var want []string
	for part := range 4 {
		want = append(want, fmt.Sprintf("in/%03d.jsonl", part), fmt.Sprintf("out/part-%05d.csv", part))
	}
	sh.hasOnly(want...)
	var found string
	pytest.Run(t, &found, `
import csv, glob
files = [list(csv.reader(open(name))) for name in sorted(glob.glob(args[0]))]
numbers = [int(row[0]) for rows in files for row in rows[1:]]
emit(f"{sorted({','.join(rows[0]) for rows in files})} {numbers == list(range(12001))}")`, filepath.Join(sh.path("out"), "*.csv"))
	if found != "['n,late'] True" {
		t.Errorf("the headers, and whether the rows are whole and in order, are %s", found)
	}
}

func TestAFailedRunOfWorkersLeavesNothing(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	c, source := withWorkers(sh, 1), sh.writeParts("in", 2, 10, `{"n":%d}`)
	sh.write("in/002.jsonl", "broken\n")
	c.send("copy", source, "out/", "--max-rejects=0", "--rejects=none").exits(1)
	sh.hasOnly("in/000.jsonl", "in/001.jsonl", "in/002.jsonl")
}

func TestAWorkerThatSeesAnotherFolderWritesNothing(t *testing.T) {
	t.Parallel()
	sh, elsewhere := newShell(t), newShell(t)
	c, source := withWorkers(sh, 0), sh.writeParts("in", 2, 10, `{"n":%d}`)
	leaving := c
	leaving.shell = c.crashingAt("written:1")
	worker := leaving.hire("--connection", "lake="+sh.dir, "--parallel=1")
	run := c.begin("copy", source, "lake#out/")
	worker.wait().exits(killed)
	c.hire("--connection", "lake="+elsewhere.dir)
	run.wait().exits(1, "reaches another one")
	elsewhere.hasOnly()
}

func TestAWorkerListsASourceOnceForAllItsParts(t *testing.T) {
	t.Parallel()
	const files = 40
	sh, b := newShell(t), bucket{storetest.S3(t), t}
	for i := range files {
		b.put(fmt.Sprintf("in/%02d.csv", i), fmt.Sprintf("n\n%d\n", i))
	}
	proxy := storetest.NewProxy(t, b.Bucket)
	c := withWorkers(sh.withEnv(proxy.Env...), 1)
	c.send("copy", b.at("in/*.csv"), "out/").counts(files, 0)
	requests := strings.Join(proxy.TakeRequests(), "\n")
	parts, lists := partsIn(c.histories()), strings.Count(requests, "list-type")
	reads, looks := strings.Count(requests, "GET /"+b.Name+"/in/07.csv"), strings.Count(requests, "HEAD /"+b.Name+"/in/07.csv")
	if parts < 16 || lists >= 2*parts || reads == 0 || reads > 2 || looks > 2 {
		t.Errorf("%d parts took %d listings, and %d reads of one file and %d looks at it:\n%s", parts, lists, reads, looks, requests)
	}
}

func TestASpreadSnapshotStartsALogOfFiles(t *testing.T) {
	sh, source := withSource(t)
	source.withVersions()
	c := withWorkers(sh, 1)
	c.send("sync", source.at, "log/", "--once").exits(0)
	source.delete(2)
	c.send("sync", source.at, "log/", "--once").exits(0)
	var lines []string
	names := sh.tree("log")[1:] // after the lease
	for _, name := range names {
		lines = append(lines, strings.Split(strings.TrimSpace(sh.read("log/"+name)), "\n")...)
	}
	if len(names) < 3 || len(lines) != twoParts+1 || !strings.Contains(lines[twoParts], `"_id":2`) {
		t.Errorf("%q have %d lines, of which the last is %s", names, len(lines), lines[len(lines)-1])
	}
}

func TestWorkersBackUpOneMomentAndRestoreIt(t *testing.T) {
	sh, db := withMongo(t, mongotest.ReplicaSet)
	c, connection := withWorkers(sh, 0), []string{"--connection", "bank=" + db.uri}
	doomed := c
	doomed.shell = c.crashingAt("written:12")
	worker := doomed.hire(connection...)
	db.collection("notes").insert(series(twoParts, `{_id: %d}`)...)
	db.collection("empty").create(``)
	db.command(`{create: "rich", viewOn: "savings", pipeline: []}`)
	stop := openBank(db)
	run := c.begin("backup", "bank#"+db.driver.Name(), "b", "--batch-size=500")
	worker.wait().exits(killed)
	stop() // the parts that it finished are older than the rest
	c.hire(connection...)
	run.wait().exits(0)
	sh.isAsOf("b", db).holdsAllTheMoney()
	m := sh.manifest("b")
	if !slices.ContainsFunc(sh.tree("b"), func(name string) bool { return strings.Contains(name, "notes/part-00001") }) {
		t.Errorf("no object has several parts: %q", sh.tree("b"))
	}

	c.send("verify", "b").exits(0)
	restored := db.sibling()
	c.send("restore", "b", "bank#"+restored.driver.Name(), "--verify").exits(0)
	restored.holdsAllTheMoney()
	restored.collection("notes").holds(db.collection("notes").documents()...)
	sh.write("b/"+m.Objects[0].Parts[0].Path, "damaged")
	c.send("verify", "b").exits(1, "damaged")
}

func TestWorkersBackUpToABucket(t *testing.T) {
	sh, db := withMongo(t, mongotest.Standalone)
	notes := db.collection("notes")
	notes.insert(series(twoParts, `{_id: %d}`)...)
	storetest.Each(t, func(t *testing.T, stored *storetest.Bucket) {
		sh.t = t
		b, c, restored := bucket{stored, t}, withWorkers(sh.withEnv(stored.Env...), 1), db.sibling()
		c.send("backup", db.whole(), b.at("b")).exits(0)
		b.hasOnly("b/manifest.json", "b/notes/part-00000.bson.zst", "b/notes/part-00001.bson.zst")
		c.send("restore", b.at("b"), restored.whole()).exits(0)
		restored.collection("notes").holds(notes.documents()...)
	})
}

func TestWorkersCopyFilesThroughADeltaTable(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	c, source := withWorkers(sh, 1), sh.writeParts("in", 3, 10, `{"n":%d}`)
	c.send("copy", source, "delta:table").counts(30, 0)
	c.send("copy", "delta:table", "out/", "--format=csv").counts(30, 0)
	var found string
	pytest.Run(t, &found, `emit(str(db.execute("select count(*), count(distinct n), max(n) from read_csv(?)", args).fetchone()))`, filepath.Join(sh.path("out"), "*.csv"))
	if parts := partsIn(c.histories()); found != "(30, 30, 29)" || parts < 4 {
		t.Errorf("the rows, distinct ones and the highest are %s, from %d parts", found, parts)
	}
}
