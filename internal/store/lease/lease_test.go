package lease

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"dochaul/internal/store"
	"dochaul/internal/store/stores"
	"dochaul/internal/testenv"
	"dochaul/internal/testenv/storetest"
)

func TestMain(m *testing.M) {
	Term = 4 * time.Second
	testenv.Main(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is a bucket's lease, which is reached through a proxy.
type site struct {
	file
	*storetest.Proxy
}

func eachSite(t *testing.T, test func(*testing.T, site)) {
	for name, newBucket := range map[string]func(testing.TB) *storetest.Bucket{"azure": storetest.Azure, "s3": storetest.S3} {
		b := newBucket(t)
		proxy := storetest.NewProxy(t, b)
		storetest.Setenv(t, proxy.Env)
		files, err := stores.Open(t.Context(), b.URL)
		must(t, err)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, site{file{files.(store.Swapper), "locks/a"}, proxy})
		})
	}
}

func (s site) mustAcquire(t *testing.T, holder string) (context.Context, func()) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	l, err := Claim{Holder: holder}.File(ctx, s.files, s.path)
	must(t, err)
	t.Cleanup(l.Release)
	return l.Held, l.Release
}

func TestOneOfManyGetsTheLease(t *testing.T) {
	test := func(t *testing.T, files store.Store, path string) {
		wantHeld := func(want bool) {
			t.Helper()
			if got, err := Held(t.Context(), files, path); got != want || err != nil {
				t.Errorf("Held gives %t (%v), want %t", got, err, want)
			}
		}
		wantHeld(false)
		// The lease outlasts the context of its holder, who may have work to finish.
		ctx, interrupt := context.WithCancel(t.Context())
		releases := make(chan func(), 4)
		var rivals sync.WaitGroup
		for range cap(releases) {
			rivals.Go(func() {
				if _, release, err := Acquire(ctx, files, path); err == nil {
					releases <- release
				} else if !errors.Is(err, ErrHeld) {
					t.Error(err)
				}
			})
		}
		rivals.Wait()
		if interrupt(); len(releases) != 1 {
			t.Fatalf("%d got the lease", len(releases))
		}
		wantHeld(true)
		(<-releases)()
		wantHeld(false)
	}
	t.Run("disk", func(t *testing.T) { test(t, store.Local(""), filepath.Join(t.TempDir(), "locks", "a")) })
	eachSite(t, func(t *testing.T, at site) { test(t, at.files, at.path) })
}

func TestLeaseOfTheDeadIsTakenOver(t *testing.T) {
	ended := exec.Command(os.Args[0], "-test.list=^$")
	must(t, ended.Run())
	const never = 1 << 30
	left := map[string]record{
		"released":    {TermMS: never, Released: true},
		"same holder": {TermMS: never, Holder: "me"},
		"run out":     {TermMS: 300, Holder: "other", process: process{"elsewhere", ended.Process.Pid}},
	}
	if self().Machine != "" {
		left["ended here"] = record{TermMS: never, process: process{self().Machine, ended.Process.Pid}}
	}
	eachSite(t, func(t *testing.T, at site) {
		for name, r := range left {
			_, err := at.Swap(t.Context(), r.text(), store.Any)
			must(t, err)
			began := time.Now()
			_, release := at.mustAcquire(t, "me")
			if took := time.Since(began); r.TermMS != never && took < r.term() {
				t.Errorf("%s: it was taken after only %v", name, took)
			}
			release()
			if r, _, err := read(t.Context(), at.file); !r.Released {
				t.Errorf("%s: a release leaves %+v (%v)", name, r, err)
			}
		}
	})
}

func TestHolderLearnsOfATakeoverAndLeavesItAlone(t *testing.T) {
	eachSite(t, func(t *testing.T, at site) {
		held, release := at.mustAcquire(t, "me")
		successor, _ := at.mustAcquire(t, "me")
		if <-held.Done(); !errors.Is(context.Cause(held), ErrLost) {
			t.Errorf("got %v", context.Cause(held))
		}
		release()
		if r, _, err := read(t.Context(), at.file); r.Released || err != nil || successor.Err() != nil {
			t.Errorf("the successor is left with %+v (%v, %v)", r, err, context.Cause(successor))
		}
	})
}

func TestHolderOutlivesLostRepliesButNotAnOutage(t *testing.T) {
	eachSite(t, func(t *testing.T, at site) {
		held, _ := at.mustAcquire(t, "")
		puts, outage := 0, make(chan struct{})
		at.SetHook(func(request *http.Request) storetest.Action {
			if request.Method != http.MethodPut {
				return storetest.Pass
			}
			switch puts++; puts {
			case 1:
				return storetest.LoseReply
			case 2:
				return storetest.Pass
			case 3:
				close(outage)
			}
			return storetest.Busy
		})
		if <-held.Done(); !errors.Is(context.Cause(held), ErrLost) {
			t.Errorf("got %v", context.Cause(held))
		}
		select {
		case <-outage:
		default:
			t.Errorf("a lost reply ended the lease: %v", context.Cause(held))
		}
		at.SetHook(nil)
	})
}

func TestPatientHolderYieldsOnlyToARival(t *testing.T) {
	eachSite(t, func(t *testing.T, at site) {
		l, err := Claim{Holder: "me", Patient: true}.File(t.Context(), at.files, at.path)
		must(t, err)
		defer l.Release()
		must(t, l.Confirm())
		held := l.Held
		at.SetHook(func(*http.Request) storetest.Action { return storetest.Busy })
		if time.Sleep(Term); l.Confirm() == nil {
			t.Error("a lease that has lapsed was confirmed")
		}
		at.SetHook(nil)
		must(t, at.files.Remove(t.Context(), at.path))
		for tag := store.Absent; tag == store.Absent || l.Confirm() != nil; time.Sleep(Term / 20) {
			_, tag, err = at.Fetch(t.Context())
			must(t, errors.Join(err, context.Cause(held)))
		}
		at.mustAcquire(t, "me")
		if <-held.Done(); !errors.Is(context.Cause(held), ErrLost) {
			t.Errorf("got %v", context.Cause(held))
		}
	})
}

func TestLeaseThatWasSlowToTakeIsHeld(t *testing.T) {
	eachSite(t, func(t *testing.T, at site) {
		var slow sync.Once
		at.SetHook(func(request *http.Request) storetest.Action {
			if request.Method == http.MethodPut && strings.HasSuffix(request.URL.Path, at.path) {
				slow.Do(func() { time.Sleep(Term) })
			}
			return storetest.Pass
		})
		held, _ := at.mustAcquire(t, "")
		select {
		case <-held.Done():
			t.Error(context.Cause(held))
		case <-time.After(Term / beats):
		}
	})
}

func TestRecordIsPinned(t *testing.T) {
	const want = `{"holder":"h","machine":"m","pid":1,"tenure":"t","beat":2,"termMs":3,"released":true}`
	if got, err := json.Marshal(record{"h", process{"m", 1}, "t", 2, 3, true}); string(got) != want {
		t.Errorf("got %s (%v)", got, err)
	}
}
