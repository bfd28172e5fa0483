package object

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"dochaul/internal/store"
)

// pageSize is the most that every service lists at once. Tests lower it.
var pageSize int32 = 1000

// New returns the store whose paths start from a prefix of the bucket's keys.
func New(bucket Bucket, prefix string) store.Store {
	return &objectStore{bucket: bucket, prefix: prefix}
}

type objectStore struct {
	bucket   Bucket
	prefix   string
	writing  store.Writing
	answered atomic.Bool
	// exclusive and matching are set once the service has been seen to honour If-None-Match and If-Match.
	exclusive, matching atomic.Bool
	matched             matchCache
	// resting holds the *content of each draft that was closed at a cut, by its stem.
	resting sync.Map
}

func (s *objectStore) key(name string) string { return path.Join("/", s.prefix, name)[1:] }

// inside returns the prefix of the keys in a folder.
func inside(folder string) string {
	if folder == "" {
		return ""
	}
	return folder + "/"
}

func (s *objectStore) Identify(name string) string { return s.bucket.URL(s.key(name)) }

func (s *objectStore) explain(verb, key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s %s: %w", verb, s.bucket.URL(key), err)
}

func (s *objectStore) Stat(ctx context.Context, name string) (store.File, error) {
	if file, ok := s.matched.take(name); ok {
		return file, nil
	}
	key := s.key(name)
	var found Object
	if key != "" && !strings.HasSuffix(name, "/") {
		var err error
		if found, err = s.head(ctx, key); err != nil {
			return store.File{}, s.explain("find", key, err)
		}
	}
	// An empty object may be some tool's marker for the folder of the same name.
	if found.Size == 0 && !found.Folder {
		holds, err := s.holdsAny(ctx, inside(key))
		if err != nil {
			return store.File{}, s.explain("find", key, err)
		}
		found.Folder = holds || key == ""
	}
	if found.Tag == store.Absent && !found.Folder {
		return store.File{}, s.explain("find", key, fs.ErrNotExist)
	}
	return describe(name, found), nil
}

func describe(name string, found Object) store.File {
	if found.Folder {
		return store.File{Path: name, Type: store.Folder}
	}
	// Only listings give fractions of a second.
	return store.File{Path: name, Size: found.Size, Modified: found.Modified.UTC().Truncate(time.Second), Tag: found.fileTag()}
}

// head describes a missing object as one whose tag is Absent.
func (s *objectStore) head(ctx context.Context, key string) (found Object, err error) {
	err = s.retry(ctx, briefly, func() (err error) {
		found, err = s.bucket.Head(ctx, key)
		return err
	})
	return found, store.UnlessMissing(err)
}

func (s *objectStore) delete(ctx context.Context, key string) error {
	return store.UnlessMissing(s.retry(ctx, briefly, func() error { return s.bucket.Delete(ctx, key) }))
}

// list goes through all pages. Nothing follows an error.
func (s *objectStore) list(ctx context.Context, query Query) iter.Seq2[Object, error] {
	if query.Limit == 0 {
		query.Limit = pageSize
	}
	return func(yield func(Object, error) bool) {
		for more := true; more; more = query.From != "" {
			var page Page
			err := s.retry(ctx, briefly, func() (err error) {
				page, err = s.bucket.List(ctx, query)
				return err
			})
			if errors.Is(err, fs.ErrNotExist) {
				err = errors.New("there is no such bucket or container at this endpoint: check both")
			}
			if err != nil {
				yield(Object{}, err)
				return
			}
			for _, found := range page.Objects {
				if !yield(found, nil) {
					return
				}
			}
			query.From = page.Next
		}
	}
}

func (s *objectStore) holdsAny(ctx context.Context, prefix string) (bool, error) {
	for _, err := range s.list(ctx, Query{Prefix: prefix, Shallow: true, Limit: 1}) {
		return true, err
	}
	return false, nil
}

func (s *objectStore) List(ctx context.Context, folder string, skip func(string) bool) ([]store.File, error) {
	key := s.key(folder)
	var files []store.File
	for found, err := range s.list(ctx, Query{Prefix: inside(key), Shallow: true}) {
		if err != nil {
			return nil, s.explain("list", key, err)
		}
		name := nameBelow(inside(key), &found)
		if found.Key == inside(key) || skip(name) {
			continue
		}
		if !isPath(name) {
			return nil, s.explain("list", key, errOddKey(found.Key))
		}
		files = append(files, describe(path.Join(folder, name), found))
	}
	return withoutMarkers(files), nil
}

func (s *objectStore) Scan(ctx context.Context, folder, prefix string) iter.Seq2[store.File, error] {
	key := s.key(folder)
	return func(yield func(store.File, error) bool) {
		for found, err := range s.list(ctx, Query{Prefix: inside(key) + prefix, Shallow: true}) {
			if err != nil {
				yield(store.File{}, s.explain("list", key, err))
				return
			}
			if name := nameBelow(inside(key), &found); isPath(name) && !yield(describe(path.Join(folder, name), found), nil) {
				return
			}
		}
	}
}

// nameBelow returns the rest of an object's key, and notes if that is a folder's.
func nameBelow(prefix string, found *Object) string {
	name := strings.TrimPrefix(found.Key, prefix)
	for _, ending := range []string{"/", "_$folder$"} { // the second is Hadoop's
		if folder, ok := strings.CutSuffix(name, ending); ok && found.Size == 0 {
			found.Folder = true
			return folder
		}
	}
	return name
}

func isPath(name string) bool { return name != "." && fs.ValidPath(name) }

func errOddKey(key string) error {
	return fmt.Errorf("no path leads to the key %q, which has an empty, . or .. segment: rename it, or choose files with a pattern", key)
}

// withoutMarkers sorts files, and keeps one entry for each folder.
func withoutMarkers(files []store.File) []store.File {
	folders := map[string]bool{}
	files = slices.DeleteFunc(files, func(file store.File) bool {
		if file.Type == store.Folder {
			folders[file.Path] = true
		}
		return file.Type == store.Folder
	})
	files = slices.DeleteFunc(files, func(file store.File) bool { return file.Size == 0 && folders[file.Path] })
	for folder := range folders {
		files = append(files, store.File{Path: folder, Type: store.Folder})
	}
	slices.SortStableFunc(files, func(a, b store.File) int { return strings.Compare(a.Path, b.Path) })
	return files
}

func (s *objectStore) OpenStream(_ context.Context, name string) (io.WriteCloser, error) {
	return nil, s.explain("write", s.key(name), errors.New("an object store has no pipes or devices"))
}
