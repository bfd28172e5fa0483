package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// localShares is a folder among a load's drafts, with one in it for each share. Only
// Admit makes it, so that once it is gone no share can leave anything behind.
type localShares struct {
	folder localDraftFolder
	root   string
}

func (f localDraftFolder) Shares() Shares { return f.shares() }

func (f localDraftFolder) shares() localShares {
	return localShares{f, filepath.Join(f.staged, ".dochaul-shares")}
}

func (s localShares) Admit(context.Context) error {
	return explain("make the folder for", s.folder.path, makeFolder(s.root))
}

func (s localShares) Admitted(context.Context) (bool, error) {
	_, err := os.Stat(s.root)
	return err == nil, explain("find the drafts for", s.folder.path, UnlessMissing(err))
}

func (s localShares) Draft(share, name string) Draft {
	return &localDraft{
		path: path.Join(s.folder.path, name), staged: filepath.Join(s.root, share, name), final: filepath.Join(s.folder.final, name), within: s.root,
	}
}

func (s localShares) Discard(_ context.Context, share string) error {
	return explain("remove the drafts for", s.folder.path, os.RemoveAll(filepath.Join(s.root, share)))
}

// Adopt moves the drafts to where the load's own are, so that PublishAll can publish them.
func (s localShares) Adopt(ctx context.Context, drafts []Adoption) error {
	if admitted, err := s.Admitted(ctx); !admitted {
		return err
	}
	return explain("gather the drafts for", s.folder.path, s.move(drafts))
}

func (s localShares) move(drafts []Adoption) error {
	folders := map[string]bool{}
	for _, draft := range drafts {
		to := filepath.Join(s.folder.staged, draft.As)
		if folder := filepath.Dir(to); !folders[folder] {
			if err := makeFolder(folder); err != nil {
				return err
			}
			folders[folder] = true
		}
		if err := os.Rename(filepath.Join(s.root, draft.Share, draft.Name), to); UnlessMissing(err) != nil {
			return err
		}
	}
	for folder := range folders {
		if err := syncFolder(folder); err != nil {
			return err
		}
	}
	return s.dismiss()
}

func (s localShares) Adopted(_, name string) Draft { return s.folder.Draft(name) }

// dismiss removes all shares. It first takes their folder away, since some may still be adding to it.
func (s localShares) dismiss() error {
	away := s.root + "-dismissed"
	if err := os.RemoveAll(away); err != nil {
		return err
	}
	if err := os.Rename(s.root, away); err != nil {
		return UnlessMissing(err)
	}
	return os.RemoveAll(away)
}

// makeFolderWithin is makeFolder below a root that it does not make. It returns ErrDraftLost if that is missing.
func makeFolderWithin(root, name string) error {
	switch {
	case exists(name):
		return nil
	case len(name) <= len(root):
		return ErrDraftLost
	}
	parent := filepath.Dir(name)
	if err := makeFolderWithin(root, parent); err != nil {
		return err
	}
	if err := os.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(parent)
}
