package object

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"dochaul/internal/fault"
	"dochaul/internal/store"
)

// A draftFolder keeps its hidden objects side by side in the folder itself, so
// that they need no other rights and leave no Data Lake directories behind.
type draftFolder struct {
	store       *objectStore
	key, hidden string
}

func (s *objectStore) DraftFolder(folder, id string) store.DraftFolder {
	key := s.key(folder)
	return draftFolder{store: s, key: key, hidden: inside(key) + hiddenName(id+"/")}
}

func (f draftFolder) Draft(name string) store.Draft { return f.draft(name, f.hidden) }

func (f draftFolder) draft(name, hidden string) *draft {
	return f.store.draft(path.Join(f.key, name), hidden)
}

func (draftFolder) PublishAll(context.Context, []string) (bool, error) { return false, nil }

func (f draftFolder) Remove(ctx context.Context, name string) error {
	f.store.matched.set(nil)
	key := path.Join(f.key, name)
	err := f.store.delete(ctx, key)
	for folder, empty := path.Dir(name), true; folder != "." && empty && err == nil; folder = path.Dir(folder) {
		empty, err = f.store.removeIfEmpty(ctx, path.Join(f.key, folder))
	}
	return f.store.explain("remove", key, err)
}

// removeIfEmpty removes the markers of a folder that holds nothing else.
func (s *objectStore) removeIfEmpty(ctx context.Context, folder string) (empty bool, _ error) {
	marked := false
	for found, err := range s.list(ctx, Query{Prefix: inside(folder), Shallow: true, Limit: 2}) {
		if marked = found.Key == inside(folder); err != nil || !marked {
			return false, err
		}
	}
	if marked {
		if err := s.delete(ctx, inside(folder)); err != nil {
			return false, err
		}
	}
	if found, err := s.head(ctx, folder); err != nil || !found.Folder {
		return true, err
	}
	return true, s.delete(ctx, folder)
}

func (f draftFolder) Discard(ctx context.Context) error {
	return f.store.explain("remove the drafts for", f.key, f.store.discard(ctx, f.hidden, false))
}

// discard removes the drafts whose stems have a prefix. If they are rivalled, it leaves
// the notes without an ID, since aborting by one would take another's new upload too.
func (s *objectStore) discard(ctx context.Context, prefix string, rivalled bool) error {
	for stem, resting := range s.resting.Range {
		if strings.HasPrefix(stem.(string), prefix) && s.resting.CompareAndDelete(stem, resting) {
			resting.(*content).drop()
		}
	}
	var keys []string
	for found, err := range s.list(ctx, Query{Prefix: prefix, Shallow: true}) {
		if err != nil {
			return err
		}
		keys = append(keys, found.Key)
	}
	if admission := prefix + admissionName; slices.Contains(keys, admission) { // shares may be adding to the list until it is gone
		if err := s.delete(ctx, admission); err != nil {
			return err
		}
		return s.discard(ctx, prefix, rivalled)
	}
	return fault.Each(ctx, cap(recordSlots), keys, func(ctx context.Context, _ int, key string) error {
		if strings.Contains(key[len(prefix)-1:], "."+noteInfix) {
			upload, err := s.readNote(ctx, key)
			if err != nil || rivalled && upload.ID == "" {
				return store.UnlessMissing(err)
			}
			if err := s.retry(ctx, briefly, func() error { return s.abort(ctx, upload) }); store.UnlessMissing(err) != nil {
				return err
			}
		}
		return s.delete(ctx, key)
	})
}

func (s *objectStore) readNote(ctx context.Context, key string) (upload Upload, _ error) {
	note, err := s.open(ctx, key)
	if err != nil {
		return upload, err
	}
	defer note.Close()
	text, err := io.ReadAll(note)
	err = cmp.Or(err, json.Unmarshal(text, &upload))
	return upload, err
}

// abort makes one attempt to drop an upload, if it is there. One without an ID is
// empty, and may stay if the service refuses: finding it takes a right of its own.
func (s *objectStore) abort(ctx context.Context, upload Upload) error {
	err := plain(s.bucket.Abort(ctx, upload))
	if errors.Is(err, store.ErrDraftLost) || upload.ID == "" && !mayPass(err) {
		return nil
	}
	return store.UnlessMissing(err)
}
