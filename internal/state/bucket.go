package state

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"

	"dochaul/internal/store"
)

// bucketFormat is the version of a bucket's layout and JSON. Optional fields do not change it.
const bucketFormat = "1"

// A bucket is the backend of a folder in an object store. Each file is found by
// its name and never by a listing, so old runs cost no time.
//
//	format                          bucketFormat
//	last-run.json                   the highest run number given out
//	latest/FINGERPRINT.json         the number of the command's latest run
//	runs/RUN/run.json               a runRecord
//	runs/RUN/OBJECT.json            a progress; OBJECT is a hash of the name
//	runs/RUN/rejects/SERIES-N.jsonl the rejects of one save
//
// A process writes a JSON file only over the version that it read or wrote last, and
// an attempt begins by rewriting those of its run. That fences off all earlier attempts.
type bucket struct {
	files        store.Swapper
	folder, name string

	mu sync.Mutex
	// pointers and claims are what this process read in order to write, by fingerprint and by run.
	pointers map[string]*slot[int64]
	claims   map[int64]*claim
}

func newBucket(files store.Swapper, folder, name string) *bucket {
	return &bucket{files: files, folder: folder, name: name, pointers: map[string]*slot[int64]{}, claims: map[int64]*claim{}}
}

func (b *bucket) path(format string, args ...any) string {
	return path.Join(b.folder, fmt.Sprintf(format, args...))
}

func (b *bucket) open(ctx context.Context) error {
	format, err := b.settle(ctx, "format", bucketFormat)
	if err == nil && format != bucketFormat {
		err = fmt.Errorf("a newer dochaul wrote it (format %.20s; this one knows %s)", format, bucketFormat)
	}
	return err
}

func (b *bucket) close() error { return nil }

func (b *bucket) settle(ctx context.Context, name, proposal string) (string, error) {
	name = path.Join(b.folder, name)
	for {
		content, tag, err := b.files.Fetch(ctx, name)
		text := strings.TrimSpace(string(content))
		if err != nil || text != "" {
			return text, err
		}
		if _, err := b.files.Swap(ctx, name, []byte(proposal), tag); !errors.Is(err, store.ErrConflict) {
			return proposal, err
		}
	}
}

func (b *bucket) export(ctx context.Context, name string, write func(io.Writer) error) (string, error) {
	return strings.TrimRight(b.name, "/") + "/" + name, store.WriteDraft(ctx, b.files.Draft(path.Join(b.folder, name), rand.Text()), store.Any, write)
}

// A slot is a JSON file as this process last knew it.
type slot[T any] struct {
	files store.Swapper
	path  string
	tag   store.Tag
	stamp
	value T
}

// A stamp makes each version of a file unique, and so its tag.
type stamp struct {
	Writer string `json:"writer"`
	Serial int64  `json:"serial"`
}

type stamped[T any] struct {
	stamp
	Value T `json:"value"`
}

// newSlot returns the slot of a file that is taken to be missing.
func newSlot[T any](files store.Swapper, path string) *slot[T] {
	return &slot[T]{files: files, path: path, stamp: stamp{Writer: rand.Text()}}
}

func (s *slot[T]) fetch(ctx context.Context) (found stamped[T], tag store.Tag, err error) {
	content, tag, err := s.files.Fetch(ctx, s.path)
	if tag != store.Absent && (json.Unmarshal(content, &found) != nil || found.Writer == "") {
		err = fmt.Errorf("%s is damaged, or is not dochaul's", s.files.Identify(s.path))
	}
	return found, tag, err
}

// read leaves the value as it is if the file is missing.
func (s *slot[T]) read(ctx context.Context) error {
	found, tag, err := s.fetch(ctx)
	if err == nil && tag != store.Absent {
		s.value, s.tag = found.Value, tag
	}
	return err
}

// write returns store.ErrConflict if anyone else has written the file.
func (s *slot[T]) write(ctx context.Context, value T) error {
	s.Serial++
	content, err := json.Marshal(stamped[T]{s.stamp, value})
	if err != nil {
		return err
	}
	for {
		tag, failure := s.files.Swap(ctx, s.path, content, s.tag)
		if failure == nil {
			s.value, s.tag = value, tag
		}
		if !errors.Is(failure, store.ErrConflict) {
			return failure
		}
		// An earlier write that seemed to fail may have taken effect.
		found, tag, err := s.fetch(ctx)
		if err != nil {
			return err
		}
		if found.Writer != s.Writer || tag == s.tag {
			return failure
		}
		s.tag = tag
	}
}
