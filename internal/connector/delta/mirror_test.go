package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dochaul/internal/connector"
	"dochaul/internal/connector/delta/deltalog"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/schema"
	"dochaul/internal/store"
)

func TestMirrorFollowsPutsRemovalsAndMarks(t *testing.T) {
	var benches []*bench
	for _, options := range []connector.WriteOptions{
		{}, {DeletionVectors: true}, {PartitionBy: []string{"p"}}, {PartitionBy: []string{connector.OpField, "p"}, DeletionVectors: true},
	} {
		b, random, want := newSyncBench(t, options), rand.New(rand.NewPCG(1, 2)), map[int]string{}
		f := b.follow()
		for window := range 24 {
			var changes []string
			for _, id := range random.Perm(60)[:20] {
				// A key may have any of the three actions, which apply in this order.
				actions := random.IntN(8)
				if actions&1 != 0 {
					changes = append(changes, fmt.Sprintf(`-{"_id":%d}`, id))
					delete(want, id)
				}
				if actions&2 != 0 {
					if changes = append(changes, fmt.Sprintf(`*{"_id":%d}`, id)); want[id] != "" {
						want[id] = strings.Replace(want[id], `Type":1`, `Type":2`, 1)
					}
				}
				if actions&4 != 0 {
					want[id] = fmt.Sprintf(`{"_id":%d,"p":"%s","a b":[%d],"__usr_opType":1}`, id, []string{"A&B", "x"}[random.IntN(2)], window)
					changes = append(changes, want[id])
				}
			}
			if window > 12 && window%4 != 3 { // so that a key's changes meet in one commit
				b.must(f.m.Defer(t.Context(), f.window(changes...)))
				continue
			}
			f.commit(changes...)
			b.holds(slices.Collect(maps.Values(want))...)
			if window%10 == 3 {
				f = b.follow()
			}
		}
		f.commit(`{"_id":0,"p":"x"}`)
		if marks, drafts := b.files("*.json"), b.files(".*"); len(marks) != 1 || drafts != nil {
			t.Errorf("there are the marks %q and the drafts %q, want one mark", marks, drafts)
		}
		benches = append(benches, b)
	}
	for _, b := range benches { // the others know the column by its own name
		table := b.table()
		metadata := table.Metadata()
		for _, field := range metadata.Schema.Fields {
			delete(field.Metadata, originalNameKey)
		}
		b.must(table.Commit(t.Context(), deltalog.Change{Metadata: &metadata}))
	}
	theyRead(t, benches...)
}

func TestMirrorKeysAndColumns(t *testing.T) {
	// An empty window makes a table of the key, whose type is still open.
	pairs := newSyncBench(t, connector.WriteOptions{Sync: &connector.Syncing{SourceKey: []string{"categoryId", "id"}}, PartitionBy: []string{"categoryId"}})
	f := pairs.follow()
	if birth, err := f.m.Birth(t.Context()); birth != "" || err != nil {
		t.Errorf("a missing table has the birth %q, %v", birth, err)
	}
	f.commit()
	f.commit(`-{"categoryId":1,"id":"a"}`, `*{"categoryId":1,"id":"a"}`)
	if birth, _ := f.m.Birth(t.Context()); birth != pairs.table().Metadata().ID || birth == "" {
		t.Errorf("the birth is %q, want the table's id", birth)
	}
	f.commit(`{"id":"a","categoryId":1,"n":1}`, `{"categoryId":2,"id":"a","n":2,"nick":"zed"}`, `{"categoryId":2,"id":"b"}`)
	f.commit(`-{"id":"b","categoryId":2}`, `*{"id":"a","categoryId":1}`, `{"id":"keyless"}`, `{"categoryId":2,"id":"a","n":2.5}`)
	if len(f.refusals) != 1 || f.refusals[0].Index != 2 || len(f.notes) != 1 {
		t.Errorf("got the refusals %v and the notes %q, want the third document and the rewrite", f.refusals, f.notes)
	}
	pairs.holds(`{"categoryId":1,"id":"a","__usr_opType":2,"n":1.0,"nick":null}`, `{"categoryId":2,"id":"a","__usr_opType":null,"n":2.5,"nick":null}`)
	for row, want := range map[string]string{`{"n":1,"id":"a","categoryId":1}`: `{"categoryId":1,"id":"a"}`, `{"id":"a","categoryId":null}`: ""} {
		located := f.m.target.Locate(nil, f.window(row).Puts[0].Doc(0))
		if len(located) > 0 {
			located, _ = extjson.AppendJSON(nil, located, extjson.Plain)
		}
		if string(located) != want {
			t.Errorf("%s is located by %s, want %s", row, located, want)
		}
	}

	typed := newSyncBench(t, connector.WriteOptions{DeletionVectors: true})
	f = typed.follow()
	f.commit(`{"_id":1}`, `{"_id":2}`, `{"_id":3}`)
	f.commit(`-{"_id":"1"}`, `*{"_id":"2"}`, `-{"_id":1.5}`, `-{"_id":{"a":1}}`, `-{"_id":{"$numberLong":"3"}}`)
	f.commit(`{"_id":"1"}`, `{"_id":"2"}`)
	f.commit(`-{"_id":"1"}`, `*{"_id":2}`)
	typed.holds(`{"_id":"1","__usr_opType":null}`, `{"_id":"2","__usr_opType":2}`, `{"_id":"string:2","__usr_opType":null}`)

	// A column of text that becomes the key tells types apart from then on.
	rekeyed := newSyncBench(t, connector.WriteOptions{})
	rekeyed.must(rekeyed.merge([]string{`{"_id":1,"_rid":"1"}`}))
	rekeyed.options.Key = []string{"_rid"}
	rekeyed.follow().commit(`{"_id":2,"_rid":1}`, `{"_id":3,"_rid":"a"}`, `{"_id":4,"_rid":"b"}`)
	rekeyed.holds(`{"_id":1,"_rid":"1"}`, `{"_id":2,"_rid":"number:1"}`, `{"_id":3,"_rid":"a"}`, `{"_id":4,"_rid":"b"}`)

	log := newSyncBench(t, connector.WriteOptions{Sync: &connector.Syncing{Log: true}, PartitionBy: []string{"p"}})
	f = log.follow()
	f.commit(`{"_id":1,"p":"a"}`, `{"_id":1,"p":"a"}`, `{"p":"b"}`)
	f.commit(`{"_id":1}`)
	log.holds(`{"_id":1,"p":"a"}`, `{"_id":1,"p":"a"}`, `{"_id":null,"p":"b"}`, `{"_id":1,"p":null}`)
	theyRead(t, pairs, typed, rekeyed, log)
}

func TestWindowIsCommittedOnce(t *testing.T) {
	b := newSyncBench(t, connector.WriteOptions{Sync: &connector.Syncing{Log: true}})
	f := b.follow()
	f.commit(`{"_id":1}`)

	// The reply is lost, and so the window is sent again.
	b.beforeCommit = func() { b.afterCommit = errors.New("no reply") }
	w := f.window(`{"_id":2}`)
	f.must(f.send(w))
	b.afterCommit = nil
	f.must(f.send(w))

	// The commit lands only during the next try.
	var late func()
	b.holdCommit = func(land func()) { late, b.holdCommit = land, nil }
	if w = f.window(`{"_id":3}`); f.send(w) == nil {
		t.Fatal("a commit without a reply has succeeded")
	}
	b.beforeCommit = late
	f.must(f.send(w))

	failure := errors.New("no mark")
	w = f.window(`{"_id":4}`)
	w.Mark = func([]connector.Refusal) (json.RawMessage, error) { return nil, failure }
	if err := f.send(w); !errors.Is(err, failure) {
		t.Errorf("got %v, want the error of Mark", err)
	}
	b.holds(`{"_id":1}`, `{"_id":2}`, `{"_id":3}`)
	if data, marks := b.files("*.parquet"), b.files("*.json"); len(data) != 3 || len(marks) != 1 || b.follow().number != 3 {
		t.Errorf("want a file for each of three windows, and one mark: %q, %q", data, marks)
	}
}

func TestDeferredWindowsWaitForTheNextCommit(t *testing.T) {
	b := newSyncBench(t, connector.WriteOptions{})
	f := b.follow()
	misfits := func(err error) {
		t.Helper()
		if !errors.Is(err, schema.ErrMisfit) {
			t.Fatalf("got %v, want %v", err, schema.ErrMisfit)
		}
	}
	misfits(f.m.Defer(t.Context(), f.window(`{"_id":1}`)))
	f.commit(`{"_id":1}`)
	b.must(f.m.Defer(t.Context(), f.window(`{"_id":9}`)))

	f = b.follow() // after a kill
	b.must(f.m.Defer(t.Context(), f.window(`{"_id":2}`, `-{"_id":1}`)))
	misfits(f.m.Defer(t.Context(), f.window(`{"_id":3,"late":1}`)))
	misfits(f.send(f.window(`{"_id":3,"late":1}`)))
	misfits(f.send(f.window(`*{"_id":2}`)))
	failing := f.window(`{"_id":4}`)
	failing.Mark = func([]connector.Refusal) (json.RawMessage, error) { return nil, errors.New("no mark") }
	if f.m.Defer(t.Context(), failing) == nil || f.send(failing) == nil {
		t.Fatal("a window without a mark was taken")
	}
	b.holds(`{"_id":1}`)

	f.commit()
	b.holds(`{"_id":2}`)
	if data := b.files("*.parquet"); len(data) != 2 || b.follow().number != 2 {
		t.Errorf("want the files of the first window and the one that was kept, in two commits: %q", data)
	}
	b.must(errors.Join(f.m.Defer(t.Context(), f.window(`{"_id":5}`)), f.m.target.Close()))
	if data := b.files("*.parquet"); len(data) != 2 {
		t.Errorf("a sync that stopped has left the files of a deferred window: %q", data)
	}
}

func TestCommitOfDeferredWindowsMayLandLate(t *testing.T) {
	for _, stops := range []bool{false, true} {
		b := newSyncBench(t, connector.WriteOptions{Sync: &connector.Syncing{Log: true}})
		f := b.follow()
		f.commit(`{"_id":1}`)
		b.must(f.m.Defer(t.Context(), f.window(`{"_id":2}`)))
		var late func()
		b.holdCommit = func(land func()) { late, b.holdCommit = land, nil }
		w := f.window(`{"_id":3}`)
		if f.send(w) == nil {
			t.Fatal("a commit without a reply has succeeded")
		}
		if stops { // and must leave the deferred files, which the commit names
			b.must(f.m.target.Close())
			late()
			f = b.follow()
		} else {
			b.beforeCommit = late
			f.must(f.send(w))
		}
		f.commit(`{"_id":4}`)
		b.holds(`{"_id":1}`, `{"_id":2}`, `{"_id":3}`, `{"_id":4}`)
		if data := b.files("*.parquet"); len(data) != 4 {
			t.Errorf("stops=%v: want a file for each of four windows: %q", stops, data)
		}
	}
}

func TestKilledWindowIsClearedAway(t *testing.T) {
	b := newSyncBench(t, connector.WriteOptions{})
	f := b.follow()
	f.commit(`{"_id":1}`)
	b.holdCommit = func(func()) { b.holdCommit = nil }
	if f.send(f.window(`{"_id":2}`)) == nil {
		t.Fatal("a commit without a reply has succeeded")
	}
	draft := f.m.workspace(newTicket(2)).drafts.Draft("half.parquet")
	b.must(errors.Join(draft.Open(t.Context(), 0), draft.Close()))
	f = b.follow()
	if drafts := b.files(".*"); drafts != nil {
		t.Errorf("the drafts %q are left", drafts)
	}
	f.commit(`{"_id":3}`)
	b.holds(`{"_id":1}`, `{"_id":3}`)
	if data, marks := b.files("*.parquet"), b.files("*.json"); len(data) != 2 || len(marks) != 1 {
		t.Errorf("want a file for each of two windows, and one mark: %q, %q", data, marks)
	}
}

func TestRivalIsToldApartFromOtherWriters(t *testing.T) {
	b := newSyncBench(t, connector.WriteOptions{})
	f := b.follow()
	f.commit(`{"_id":0,"v":0}`)
	for id := 1; id < 9; id++ { // the rival's nonce is now higher, now lower
		winner := b.follow()
		b.beforeCommit = func() { winner.commit(fmt.Sprintf(`{"_id":0,"v":%d}`, id)) }
		for range 2 {
			if err := f.send(f.window(`{"_id":-1}`)); !errors.Is(err, connector.ErrRival) {
				t.Fatalf("got %v, want a rival", err)
			}
		}
		f = b.follow()
	}
	b.beforeCommit = func() { b.must(b.merge([]string{`{"_id":1,"v":1,"theirs":true}`, `{"_id":2,"v":1}`})) }
	f.commit(`{"_id":1,"v":2}`)
	b.beforeCommit = func() { b.must(b.merge([]string{`{"_id":2,"v":1.5}`})) }
	f.commit(`{"_id":3,"v":3}`)
	b.holds(`{"_id":0,"v":8.0,"theirs":null}`, `{"_id":1,"v":2.0,"theirs":null}`, `{"_id":2,"v":1.5,"theirs":null}`, `{"_id":3,"v":3.0,"theirs":null}`)
}

func TestRoomOutlivesOverwritesAndTheLog(t *testing.T) {
	b := newSyncBench(t, connector.WriteOptions{})
	files, folder := b.follow().m.target.Room()
	b.must(files.Put(t.Context(), folder+"/syncs/s/ledger.parquet", []byte("kept"), store.Absent))
	f := b.follow()
	for id := range 12 {
		f.commit(fmt.Sprintf(`{"_id":%d}`, id))
	}
	b.options.Mode = connector.Overwrite
	b.must(b.merge([]string{`{"_id":20}`}))
	b.options.Mode = connector.Upsert
	b.must(b.table().Checkpoint(t.Context()))
	commits, _ := filepath.Glob(filepath.Join(b.folder, "t", logFolder, "*.json"))
	for _, name := range commits[:len(commits)-1] {
		b.must(os.Remove(name))
	}
	if number := b.follow().number; number != 12 || b.files("ledger.*") == nil {
		t.Errorf("recalled window %d, and the room has %q", number, b.files("ledger.*"))
	}
	theyRead(t, b)

	b.must(os.Remove(b.files("*.json")[0]))
	if _, _, err := f.m.Recall(t.Context()); !errors.Is(err, connector.ErrGone) {
		t.Errorf("without its mark, got %v", err)
	}
}

func TestTicketsAreAStoredFormat(t *testing.T) {
	b := newSyncBench(t, connector.WriteOptions{})
	b.must(b.merge([]string{`{"_id":1}`}))
	b.must(b.table().Commit(t.Context(), deltalog.Change{Txn: &deltalog.Txn{AppID: "dochaul-sync-s", Version: 0x7_0abcdef}}))
	b.must(b.Put(t.Context(), "t/_dochaul/marks/s/00000000007-0abcdef.json", markOf(7), store.Absent))
	if number := b.follow().number; number != 7 {
		t.Errorf("recalled window %d, want 7", number)
	}
}
