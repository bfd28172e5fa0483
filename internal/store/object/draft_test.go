package object_test

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"testing"

	"dochaul/internal/store"
	"dochaul/internal/store/object"
)

func everySize(t *testing.T, in func(*testing.T, func(*testing.T, place)), test func(t *testing.T, p place, size int)) {
	for name, size := range sizes {
		t.Run(name, func(t *testing.T) { in(t, func(t *testing.T, p place) { test(t, p, size) }) })
	}
}

func TestDraftIsHiddenUntilPublished(t *testing.T) {
	everyStore(t, func(t *testing.T, p place) {
		for _, size := range []int{0, 1000, part, 2 * part} {
			name := fmt.Sprintf("out%d/a b+é.json", size)
			draft := cut(t, write(t, p.Draft(name, "load"), 0, noise[:size]))
			_, err := p.Stat(t.Context(), name)
			wantError(t, err, fs.ErrNotExist)
			wantList(t, "visible files", p.glob(fmt.Sprintf("out%d/*", size)))
			wantPending(t, p.again().Draft(name, "load"), true)
			wantPending(t, p.again().Draft(name, "other"), false)

			must(t, draft.Publish(t.Context(), store.Absent))
			wantPending(t, p.again().Draft(name, "load"), false)
			p.wantFile(name, noise[:size])
			must(t, p.again().Draft(name, "load").Discard(t.Context()))
		}
		p.wantOnly(p.glob("*/*.json")...)
	})
}

func TestPublishChecksTheTag(t *testing.T) {
	everySize(t, everyStore, func(t *testing.T, p place, size int) {
		p.put([]byte("older"), "a", "gone/b")
		stale := p.tag("a")
		p.put([]byte("old"), "a")
		for name, over := range map[string]store.Tag{"a": store.Absent, "./a": stale, "none": p.tag("gone/b")} {
			draft := write(t, p.Draft(name, "load"), 0, noise[:size])
			wantError(t, draft.Publish(t.Context(), over), store.ErrConflict)
			must(t, draft.Discard(t.Context()))
		}
		p.wantFile("a", []byte("old"))
		for i, over := range []store.Tag{p.tag("a"), store.Any} {
			publish(t, write(t, p.Draft("a", "load"), 0, noise[i:size]), over)
			p.wantFile("a", noise[i:size])
		}
		p.wantOnly("a", "gone/b")
	})
}

func TestOneOfTwoLoadsWins(t *testing.T) {
	everySize(t, everyStore, func(t *testing.T, p place, size int) {
		var drafts [2]store.Draft
		var results [2]error
		for i := range drafts {
			drafts[i] = cut(t, write(t, p.again().Draft("a", fmt.Sprint("load", i)), 0, noise[i:i+size]))
		}
		var racers sync.WaitGroup
		for i, draft := range drafts {
			racers.Go(func() { results[i] = draft.Publish(t.Context(), store.Absent) })
		}
		racers.Wait()
		winner := 0
		if results[0] != nil {
			winner = 1
		}
		must(t, results[winner])
		wantError(t, results[1-winner], store.ErrConflict)
		must(t, errors.Join(drafts[0].Discard(t.Context()), drafts[1].Discard(t.Context())))
		p.wantFile("a", noise[winner:winner+size])
		p.wantOnly("a")
	})
}

func TestOverwritingLoadsNeverMix(t *testing.T) {
	objectStores(t, func(t *testing.T, p place) {
		const size = part + 1000
		slow := cut(t, write(t, p.Draft("a", "slow"), 0, noise[:size]))
		publish(t, write(t, p.Draft("a", "quick"), 0, noise[1:size]), store.Any)
		want := noise[:size]
		if err := slow.Publish(t.Context(), store.Any); err != nil { // Azure has dropped its blocks
			wantError(t, err, store.ErrDraftLost)
			wantError(t, p.again().Draft("a", "slow").Open(t.Context(), size), store.ErrDraftLost)
			want = noise[1:size]
		}
		p.wantFile("a", want)
	})
}

func TestDraftContinuesAtEitherOfTheLastTwoCuts(t *testing.T) {
	cuts := []int{10, part - 5, part + 20, part + 3000, 2*part + 7}
	for _, at := range cuts[len(cuts)-2:] {
		everyStore(t, func(t *testing.T, p place) {
			draft, size := write(t, p.Draft("a", "load"), 0, nil), 0
			for _, next := range cuts {
				cut(t, add(t, draft, noise[size:next]))
				size = next
			}
			must(t, add(t, draft, []byte("never confirmed")).Close())

			rest := noise[5 : 5+2*part+100-at]
			publish(t, write(t, p.again().Draft("a", "load"), at, rest), store.Absent)
			p.wantFile("a", append(noise[:at:at], rest...))
			p.wantOnly("a")
		})
	}
}

func TestDraftEndsShortOfAPartThatWasSent(t *testing.T) {
	objectStores(t, func(t *testing.T, p place) {
		draft := cut(t, write(t, p.Draft("a", "load"), 0, noise[:10]))
		must(t, cut(t, add(t, draft, noise[10:part+1])).Close())
		publish(t, write(t, p.again().Draft("a", "load"), 10, nil), store.Absent)
		p.wantFile("a", noise[:10])
	})
}

func TestDraftSurvivesManyShortLives(t *testing.T) {
	everyStore(t, func(t *testing.T, p place) {
		const step, lives = 100, 12
		for at := 0; at < step*lives; at += step {
			draft := cut(t, write(t, p.again().Draft("a", "load"), at, noise[at:at+step]))
			must(t, cut(t, add(t, draft, noise[:step+at%3])).Close())
		}
		publish(t, write(t, p.again().Draft("a", "load"), step*lives, nil), store.Absent)
		p.wantFile("a", noise[:step*lives])
		p.wantOnly("a")
	})
}

func TestSyncRunsBesideWrites(t *testing.T) {
	everyStore(t, func(t *testing.T, p place) {
		draft := write(t, p.Draft("a", "load"), 0, noise[:mib])
		wait, err := draft.Cut(t.Context())
		must(t, err)
		synced := make(chan error)
		go func() { synced <- wait(t.Context()) }()
		add(t, draft, noise[1:part+mib])
		must(t, errors.Join(<-synced, draft.Close()))

		publish(t, write(t, p.again().Draft("a", "load"), mib, nil), store.Absent)
		p.wantFile("a", noise[:mib])
		p.wantOnly("a")
	})
}

func TestDiscardedDraftIsLost(t *testing.T) {
	everySize(t, everyStore, func(t *testing.T, p place, size int) {
		must(t, cut(t, write(t, p.Draft("a", "load"), 0, noise[:size])).Close())
		if strings.HasPrefix(p.connection, "s3:") {
			if count, err := p.bucket.Uploads(t.Context()); count != size/part {
				t.Errorf("got %d uploads, %v", count, err)
			}
		}
		wantError(t, p.again().Draft("a", "load").Open(t.Context(), int64(size+1)), store.ErrDraftLost)
		must(t, p.Draft("a", "load").Discard(t.Context()))
		p.wantOnly()
		wantError(t, p.Draft("a", "load").Open(t.Context(), int64(size)), store.ErrDraftLost)
	})
}

func TestDraftFolder(t *testing.T) {
	everyStore(t, func(t *testing.T, p place) {
		names := []string{"part-0", "day=1/part-0", "day=2/hour=3/part-0"}
		for _, load := range []string{"new", "replacing"} {
			folder := p.DraftFolder("out/", load)
			for _, name := range names {
				must(t, cut(t, write(t, folder.Draft(name), 0, []byte(load+name))).Close())
			}
			must(t, cut(t, write(t, folder.Draft("day=9/unconfirmed"), 0, noise[:part+1])).Close())

			folder = p.again().DraftFolder("out", load)
			all, err := folder.PublishAll(t.Context(), names)
			must(t, err)
			for _, name := range names {
				if !all {
					must(t, write(t, folder.Draft(name), len(load+name), nil).Publish(t.Context(), store.Any))
				}
				p.wantFile("out/"+name, []byte(load+name))
			}
			must(t, folder.Discard(t.Context()))
			p.wantOnly("out/"+names[0], "out/"+names[1], "out/"+names[2])
		}
		for _, name := range []string{names[2], names[2], "day=1/none"} {
			must(t, p.DraftFolder("out", "load").Remove(t.Context(), name))
		}
		wantList(t, "out", p.list("out"), "out/part-0", "out/day=1/")
	})
}

func TestDraftsCostFewRequests(t *testing.T) {
	objectStores(t, func(t *testing.T, p place) {
		must(t, write(t, p.Draft("a", "load"), 0, noise[:mib]).Publish(t.Context(), store.Absent))
		p.wantOneRequest("a small file")

		must(t, cut(t, cut(t, write(t, p.Draft("b", "load"), 0, noise[:100]))).Close())
		p.wantOneRequest("two cuts at one size")
		draft := p.Draft("b", "load")
		wantPending(t, draft, true)
		must(t, write(t, draft, 100, noise[100:200]).Publish(t.Context(), store.Absent))
		p.wantOneRequest("opening again and publishing")
		p.wantFile("b", noise[:200])
	})
}

func TestOldCutsAreRemoved(t *testing.T) {
	objectStores(t, func(t *testing.T, p place) {
		draft := write(t, p.Draft("a", "load"), 0, nil)
		for range 30 {
			cut(t, add(t, draft, noise[:10]))
		}
		must(t, draft.Close())
		if hidden := p.names(); len(hidden) > 9 {
			t.Errorf("%d hidden objects are left", len(hidden))
		}
	})
}

func TestManyDraftsShareLittleMemory(t *testing.T) {
	objectStores(t, func(t *testing.T, p place) {
		const count, size, limit = 20, 150_000, mib
		before := object.Memory()
		object.LimitMemory(t, limit)
		folder := p.DraftFolder("out", "load")
		var drafts []store.Draft
		for i := range count {
			drafts = append(drafts, write(t, folder.Draft(fmt.Sprint(i)), 0, noise[i:size/2]))
		}
		for _, draft := range drafts {
			cut(t, add(t, draft, noise[size/2:size]))
		}
		if held := object.Memory() - before; held > limit {
			t.Errorf("the drafts hold %d bytes", held)
		}
		for i, draft := range drafts {
			must(t, draft.Publish(t.Context(), store.Absent))
			p.wantFile(fmt.Sprint("out/", i), noise[i:size])
		}
		if held := object.Memory() - before; held > 0 {
			t.Errorf("published drafts hold %d bytes", held)
		}
	})
}

func TestPartsFitBothVendorsLimits(t *testing.T) {
	var total int64
	for index := range 10_000 {
		size := object.PartSize(index)
		if total += size; size < 5*mib || size > 4000*mib {
			t.Fatalf("part %d has %d bytes", index, size)
		}
	}
	if total < 5<<40 {
		t.Errorf("10,000 parts hold only %d bytes", total)
	}
}
