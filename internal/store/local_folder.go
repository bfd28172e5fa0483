package store

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"dochaul/internal/crashpoint"
)

// A localDraftFolder is a hidden folder. It lies beside a final folder that does
// not exist, which it can then become, and inside one that does, which may be a
// mount point or have a parent that cannot be written.
type localDraftFolder struct {
	path          string // as the user knows it
	staged, final string
}

func (l local) DraftFolder(folder, id string) DraftFolder {
	final := l.Identify(folder)
	name := hiddenName(final, id)
	staged := filepath.Join(filepath.Dir(final), name)
	if !exists(staged) && exists(final) {
		staged = filepath.Join(final, name)
	}
	return localDraftFolder{path: folder, staged: staged, final: final}
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// makeFolder makes a folder with those above it, durably.
func makeFolder(name string) error {
	parent := filepath.Dir(name)
	if parent == name || exists(name) {
		return nil
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(name, 0o777); err != nil {
		return err
	}
	return syncFolder(parent)
}

func (f localDraftFolder) Draft(name string) Draft {
	return &localDraft{path: path.Join(f.path, name), staged: filepath.Join(f.staged, name), final: filepath.Join(f.final, name)}
}

func (f localDraftFolder) PublishAll(_ context.Context, names []string) (bool, error) {
	if exists(f.final) {
		return false, nil
	}
	if err := f.keepOnly(names); err != nil {
		return false, explain("publish", f.path, err)
	}
	if err := os.Rename(f.staged, f.final); err != nil {
		if exists(f.final) {
			return false, nil
		}
		return false, explain("publish", f.path, err)
	}
	crashpoint.Reach("file-published")
	return true, explain("publish", f.path, syncFolder(filepath.Dir(f.final)))
}

// keepOnly removes the drafts that are not named, and the folders that hold none that is.
func (f localDraftFolder) keepOnly(names []string) error {
	kept := map[string]bool{}
	for _, name := range names {
		for ; !kept[name]; name = path.Dir(name) {
			kept[name] = true
		}
	}
	return fs.WalkDir(os.DirFS(f.staged), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." || kept[name] {
			return err
		}
		unwanted := filepath.Join(f.staged, name)
		if err := cmp.Or(os.RemoveAll(unwanted), syncFolder(filepath.Dir(unwanted))); err != nil || !entry.IsDir() {
			return err
		}
		return fs.SkipDir
	})
}

func (f localDraftFolder) Remove(_ context.Context, name string) error {
	err := UnlessMissing(os.Remove(filepath.Join(f.final, name)))
	if err == nil {
		folder := path.Dir(name)
		for folder != "." && UnlessMissing(syscall.Rmdir(filepath.Join(f.final, folder))) == nil {
			folder = path.Dir(folder)
		}
		err = UnlessMissing(syncFolder(filepath.Join(f.final, folder)))
	}
	return explain("remove", path.Join(f.path, name), err)
}

func (f localDraftFolder) Discard(context.Context) error {
	_ = f.shares().dismiss() // what that leaves goes with the rest
	return explain("remove the drafts for", f.path, os.RemoveAll(f.staged))
}
