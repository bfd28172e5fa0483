package ledger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"sync"

	"dochaul/internal/fault"
)

// requests is how many calls of the store one operation makes at a time.
const requests = 32

// A run is a file with the effect of the flushes from first to last.
type run struct {
	folder      *folder
	first, last int64
	size        int64

	// The ledger's lock guards these.
	viewers           int
	merging, replaced bool

	// index is loaded, and file opened, when first needed.
	loading sync.Mutex
	index   *index
	mu      sync.Mutex
	file    file
}

type file interface {
	io.ReaderAt
	io.Closer
}

const namePattern = "%012d-%012d.run"

func (r *run) name() string { return fmt.Sprintf(namePattern, r.first, r.last) }
func (r *run) path() string { return path.Join(r.folder.path, r.name()) }

func lastOf(runs []*run) int64 {
	if len(runs) == 0 {
		return 0
	}
	return runs[len(runs)-1].last
}

// spareOf returns the runs that nothing needs any more.
func spareOf(runs []*run) []*run {
	return slices.DeleteFunc(slices.Clone(runs), func(r *run) bool { return !r.replaced || r.viewers > 0 })
}

// ErrUnusable says that part of a ledger is damaged, missing, or not to be read with these options.
var ErrUnusable = errors.New("the sync's ledger cannot be used")

func (r *run) unusable(problem string) error {
	return fmt.Errorf("%w: %s %s", ErrUnusable, r.folder.files.Identify(r.path()), problem)
}

func (r *run) connect(ctx context.Context) (file, error) {
	r.mu.Lock()
	open := r.file
	r.mu.Unlock()
	if open != nil {
		return open, nil
	}
	opened, err := r.folder.files.Open(ctx, r.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, r.unusable("is missing")
	} else if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file == nil {
		r.file = opened.(file)
	} else {
		opened.Close()
	}
	return r.file, nil
}

// disconnect closes the open file if it is that one, or if that is nil, and reports whether it did.
func (r *run) disconnect(that file) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file == nil || that != nil && that != r.file {
		return false
	}
	r.file.Close()
	r.file = nil
	return true
}

// readAt fills p. Only closing the file interrupts a read, so one that another's closing broke is repeated.
func (r *run) readAt(ctx context.Context, p []byte, offset int64) error {
	for len(p) > 0 && ctx.Err() == nil {
		open, err := r.connect(ctx)
		if err != nil {
			return err
		}
		stop := context.AfterFunc(ctx, func() { r.disconnect(open) })
		n, err := open.ReadAt(p, offset)
		stop()
		switch {
		case n == len(p):
			return nil
		case errors.Is(err, io.EOF):
			return r.unusable("is cut short")
		case r.disconnect(open) && ctx.Err() == nil:
			return err
		}
	}
	return ctx.Err()
}

// loadIndexes must come before any use of the runs' indexes.
func loadIndexes(ctx context.Context, runs []*run) error {
	unloaded := slices.DeleteFunc(slices.Clone(runs), func(r *run) bool {
		r.loading.Lock()
		defer r.loading.Unlock()
		return r.index != nil
	})
	return fault.Each(ctx, requests, unloaded, func(ctx context.Context, _ int, r *run) error { return r.loadIndex(ctx) })
}

func (r *run) loadIndex(ctx context.Context) error {
	loaded, err := r.readIndex(ctx)
	r.loading.Lock()
	defer r.loading.Unlock()
	if err == nil && r.index == nil {
		r.index = loaded
	}
	return err
}

// A span is the blocks of a run from one to before another, which are read in one request.
type span struct {
	run      *run
	from, to int
	data     []byte
}

func (s *span) read(ctx context.Context) error {
	start := s.run.index.offset(s.from)
	size := int(s.run.index.offset(s.to) - start)
	s.data = slices.Grow(s.data[:0], size)[:size]
	return s.run.readAt(ctx, s.data, start)
}

// block returns the records of a block, once.
func (s *span) block(i int) ([]byte, error) {
	x := s.run.index
	base, start := x.offset(s.from), x.offset(i)
	return s.run.unblock(s.data[start-base:x.offset(i+1)-base], start)
}

// records is like that of a table. It reads about readSize bytes at a time.
func (r *run) records(ctx context.Context, readSize int64) func(*record) (bool, error) {
	x, s, block := r.index, span{run: r}, 0
	var rest []byte
	return func(next *record) (_ bool, err error) {
		for ; len(rest) == 0; block++ {
			if block == x.blocks() {
				return false, nil
			}
			if block == s.to {
				s.from, s.to = block, block+1
				for limit := x.offset(block) + readSize; s.to < x.blocks() && x.offset(s.to+1) <= limit; {
					s.to++
				}
				if err = s.read(ctx); err != nil {
					return false, err
				}
			}
			if rest, err = s.block(block); err != nil {
				return false, err
			}
		}
		rest = next.cut(rest)
		return true, nil
	}
}
