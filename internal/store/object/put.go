package object

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"time"

	"dochaul/internal/fault"
	"dochaul/internal/store"
)

func (s *objectStore) Put(ctx context.Context, name string, content []byte, over store.Tag) error {
	s.matched.set(nil)
	key := s.key(name)
	if over == store.Absent && !s.exclusive.Load() {
		if err := s.probe(ctx, briefly, name, false); err != nil {
			return s.explain("write", key, err)
		}
	}
	_, err := s.put(ctx, briefly, key, content, over)
	return s.explain("write", key, err)
}

func (s *objectStore) Swap(ctx context.Context, name string, content []byte, over store.Tag) (store.Tag, error) {
	s.matched.set(nil)
	key := s.key(name)
	if !s.matching.Load() {
		if err := s.probe(ctx, patiently, name, true); err != nil {
			return store.Absent, s.explain("write", key, err)
		}
	}
	tag, err := s.put(ctx, patiently, key, content, over)
	// S3 answers If-Match with 404 where there is no object.
	if errors.Is(err, store.ErrConflict) || errors.Is(err, fs.ErrNotExist) {
		var found []byte
		if found, tag, err = s.Fetch(ctx, name); err != nil {
			return store.Absent, err
		}
		if tag == store.Absent || !bytes.Equal(found, content) {
			tag, err = store.Absent, store.ErrConflict
		}
	}
	return tag, s.explain("write", key, err)
}

func (s *objectStore) Fetch(ctx context.Context, name string) (content []byte, tag store.Tag, err error) {
	// One request gets it all, so that the file cannot change halfway.
	const whole = 1 << 30
	key := s.key(name)
	err = s.retry(ctx, patiently, func() error {
		found, body, err := s.bucket.Get(ctx, key, store.Any, 0, whole)
		if errors.Is(err, errEmptyRange) {
			if found, err = s.bucket.Head(ctx, key); found.Size > 0 {
				return ErrBusy
			}
			body = io.NopCloser(bytes.NewReader(nil))
		}
		if err != nil {
			return err
		}
		defer body.Close()
		if found.Size > whole {
			return errors.New("it is larger than 1 GiB")
		}
		content, tag = make([]byte, found.Size), found.Tag
		if _, err := io.ReadFull(body, content); err != nil {
			return connectionError{err}
		}
		return nil
	})
	if err != nil {
		return nil, store.Absent, s.explain("read", key, store.UnlessMissing(err))
	}
	return content, tag, nil
}

func (s *objectStore) put(ctx context.Context, patience time.Duration, key string, content []byte, over store.Tag) (tag store.Tag, err error) {
	err = s.retry(ctx, patience, func() (err error) {
		tag, err = s.bucket.Put(ctx, key, Label{}, io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), over)
		return err
	})
	return tag, err
}

// probe checks, with a hidden key beside name, that the service refuses to create an object
// twice, and perhaps to replace it given a wrong tag. Some imitations of S3 do not. All processes use that
// one key, so the next removes what a killed one has left. Another's removal can let a write pass, hence the many tries.
func (s *objectStore) probe(ctx context.Context, patience time.Duration, name string, matching bool) error {
	if !s.bucket.Conditional() {
		return fault.Refuse("the service takes no conditions on writes, so one writer could overwrite another's work: choose another store")
	}
	const wrongTag, tries = "00000000000000000000000000000000", 20
	key := s.key(path.Join(path.Dir(name), ".dochaul-probe"))
	defer func() { _ = s.delete(ctx, key) }() // a writer need not have the right
	refuses := func(header string, over store.Tag) error {
		for range tries {
			_, err := s.put(ctx, patience, key, []byte("probe"), over)
			if errors.Is(err, store.ErrConflict) || over == wrongTag && errors.Is(err, fs.ErrNotExist) {
				return nil
			} else if err != nil {
				return err
			}
		}
		return fault.Refuse("the service ignores %s, so one writer could overwrite another's work: upgrade it, or choose another store", header)
	}
	if err := refuses("If-None-Match", store.Absent); err != nil {
		return err
	}
	if s.exclusive.Store(true); !matching {
		return nil
	}
	if err := refuses("If-Match", wrongTag); err != nil {
		return err
	}
	s.matching.Store(true)
	return nil
}

func (s *objectStore) Remove(ctx context.Context, name string) error {
	s.matched.set(nil)
	return s.explain("remove", s.key(name), s.delete(ctx, s.key(name)))
}
