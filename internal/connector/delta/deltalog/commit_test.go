package deltalog

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"dochaul/internal/store"
	"dochaul/internal/testenv/storetest"
)

func TestRacingWritersLoseAndDoubleNothing(t *testing.T) {
	race := func(t *testing.T, files store.Store, root string) {
		const writers, batches = 3, 4
		check(t, open(t, files, root).Commit(t.Context(), Change{Metadata: described()}))
		var group errgroup.Group
		for writer := range writers {
			table := open(t, files, root)
			group.Go(func() error {
				for batch := range int64(batches) {
					// All of them try the same numbered batch, and each appends a file of its own.
					name := fmt.Sprint(writer, "-", batch)
					err := table.Commit(t.Context(), Change{Add: named("batch" + name), Txn: &Txn{AppID: "app", Version: batch}})
					if err != nil && !errors.Is(err, ErrApplied) {
						return err
					}
					if err := table.Commit(t.Context(), Change{Add: named(name)}); err != nil {
						return err
					}
				}
				return nil
			})
		}
		check(t, group.Wait())
		table := open(t, files, root)
		equal(t, "version", table.Version(), writers*batches+batches)
		equal(t, "files", len(table.Files()), writers*batches+batches)
		equal(t, "checkpoint", table.checkpointed >= 10, true)
	}
	t.Run("disk", func(t *testing.T) { race(t, disk, t.TempDir()) })
	storetest.Each(t, func(t *testing.T, bucket *storetest.Bucket) {
		storetest.Setenv(t, bucket.Env)
		race(t, connect(t, bucket.URL), "lake/a [table]")
	})
}

func TestLostReplyCommitsOnceAndCheaply(t *testing.T) {
	storetest.Each(t, func(t *testing.T, bucket *storetest.Bucket) {
		proxy := storetest.NewProxy(t, bucket)
		storetest.Setenv(t, proxy.Env)
		table := open(t, connect(t, bucket.URL), "t")
		check(t, table.Commit(t.Context(), Change{Metadata: described()}))
		lost := false
		proxy.SetHook(func(request *http.Request) storetest.Action {
			if request.Method != http.MethodPut || lost {
				return storetest.Pass
			}
			lost = true
			return storetest.LoseReply
		})
		proxy.TakeRequests()
		appendMany(t, table, 1)
		equal(t, "tries", strings.Count(fmt.Sprint(proxy.TakeRequests()), "PUT "), 2)
		appendMany(t, table, 1)
		equal(t, "requests of a commit", len(proxy.TakeRequests()), 2)
		equal(t, "version", reopen(t, table).Version(), 2)
	})
}

// A failingStore reports an error for the Puts of names with an ending, after making them if late is set.
type failingStore struct {
	store.Store
	ending string
	late   bool
}

func (s failingStore) Put(ctx context.Context, path string, content []byte, over store.Tag) error {
	if !strings.HasSuffix(path, s.ending) {
		return s.Store.Put(ctx, path, content, over)
	}
	if s.late {
		_ = s.Store.Put(ctx, path, content, over)
	}
	return errors.New("no answer")
}

func TestUnsettledCommitCanBeRepeated(t *testing.T) {
	for late, want := range map[bool]error{true: ErrApplied, false: nil} {
		table, change := create(t), Change{Add: named("a")}
		table.store = failingStore{disk, ".json", late}
		equal(t, "unsettled", errors.Is(table.Commit(t.Context(), change), ErrUnsettled), true)
		table.store = disk
		equal(t, "second try", table.Commit(t.Context(), change), want)
		equal(t, "version", reopen(t, table).Version(), 1)
	}
}

func TestFailedCheckpointOnlyWarns(t *testing.T) {
	table := create(t, PropertyCheckpointInterval, "2")
	warnings := 0
	table.store, table.Warn = failingStore{Store: disk, ending: ".parquet"}, func(error) { warnings++ }
	appendMany(t, table, 5)
	equal(t, "warnings", warnings, 2)
}

func TestConflicts(t *testing.T) {
	only := func(start string) func(*File) bool {
		return func(file *File) bool { return strings.HasPrefix(file.Path, start) }
	}
	for name, c := range map[string]struct {
		winner, loser Change
		reason        string
	}{
		"appends":                {Change{Add: named("c")}, Change{}, ""},
		"append and delete":      {Change{Remove: named("a")}, Change{}, ""},
		"compaction and append":  {Change{Add: named("c")}, Change{Remove: named("a"), Rearranges: true}, ""},
		"merges apart":           {Change{Remove: named("b"), Add: named("b2")}, Change{Remove: named("a"), Reads: only("a")}, ""},
		"two applications":       {Change{Txn: &Txn{AppID: "x", Version: 9}}, Change{Txn: &Txn{AppID: "y", Version: 1}}, ""},
		"metadata":               {Change{Metadata: described()}, Change{}, "schema"},
		"protocol":               {Change{Metadata: described(PropertyDeletionVectors, "true")}, Change{}, "protocol"},
		"one application":        {Change{Txn: &Txn{AppID: "x", Version: 1}}, Change{Txn: &Txn{AppID: "x", Version: 2}}, "same application"},
		"added what was read":    {Change{Add: named("a2")}, Change{Reads: only("a")}, "added a2"},
		"removed what was read":  {Change{Remove: named("a")}, Change{Reads: only("a")}, "removed or changed a"},
		"both removed":           {Change{Remove: named("a")}, Change{Remove: named("a"), Rearranges: true}, "removed or changed a"},
		"gave the file a vector": {Change{Remove: named("a"), Add: []*File{{Path: "a", DeletionVector: &DeletionVector{StorageType: "i"}}}}, Change{Remove: named("a")}, "removed or changed a"},
	} {
		t.Run(name, func(t *testing.T) {
			winner := open(t, disk, t.TempDir())
			check(t, winner.Commit(t.Context(), Change{Metadata: described(), Add: named("a", "b")}))
			loser := reopen(t, winner)
			check(t, winner.Commit(t.Context(), c.winner))
			appendMany(t, winner, 1)
			c.loser.Add = named("ours")
			err := loser.Commit(t.Context(), c.loser)
			if c.reason == "" {
				check(t, err)
			} else {
				failsWith(t, err, c.reason)
				equal(t, "a conflict", errors.As(err, new(*ConflictError)), true)
			}
			equal(t, "committed", reopen(t, winner).File("ours") != nil, c.reason == "")
			sameState(t, loser, reopen(t, winner))
		})
	}
}

func TestWriterThatFellBehindDoesNotFillAGap(t *testing.T) {
	table := create(t, PropertyCheckpointInterval, "2")
	sleeper, reader := reopen(t, table), reopen(t, table)
	appendMany(t, table, 3)
	age(t, table.root, 31*day)
	table.nextCleanup = time.Time{}
	appendMany(t, table, 1)
	equal(t, "commit 1 exists", exists(table.logPath(commitName(1))), false)

	failsWith(t, sleeper.Commit(t.Context(), Change{Add: named("late")}), "cleaned up its log")
	check(t, sleeper.Commit(t.Context(), Change{Add: named("late")}))
	check(t, reader.Refresh(t.Context()))
	equal(t, "files", paths(reader), []string{"1.parquet", "2.parquet", "3.parquet", "4.parquet", "late"})
}

func TestWriterNoticesAnotherTableInItsPlace(t *testing.T) {
	old := create(t)
	check(t, os.RemoveAll(old.root))
	first, second := reopen(t, old), reopen(t, old)
	check(t, first.Commit(t.Context(), Change{Metadata: described()}))
	failsWith(t, second.Commit(t.Context(), Change{Metadata: described()}), "created or replaced")
	failsWith(t, old.Commit(t.Context(), Change{Add: named("a")}), "created or replaced")
	equal(t, "version", reopen(t, old).Version(), 0)
}

func TestChangeWhoseTxnHasExpiredIsKnownByItsFiles(t *testing.T) {
	table := create(t)
	check(t, table.Commit(t.Context(), Change{Add: named("a.parquet")}))
	err := table.Commit(t.Context(), Change{Add: named("a.parquet"), Txn: &Txn{AppID: "expired", Version: 1}})
	failsWith(t, err, ErrApplied.Error())
}
