package delta

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"dochaul/internal/connector"
	"dochaul/internal/connector/delta/deltalog"
	"dochaul/internal/connector/staged"
	"dochaul/internal/crashpoint"
	"dochaul/internal/store"
)

// loadsFolder has a folder for each load that comes in shares.
const loadsFolder = roomFolder + "/loads"

var _ connector.Divisible = (*target)(nil)

// A depot is where the shares of a load meet. Each gives its data files their final names, which readers
// do not see before the commit, and leaves their list and its key log in the depot's folder.
//
// A sign there says that the depot is open. The leader takes it down before it clears anything away, and a share
// looks for it after its last write. So whatever a late share writes, one of the two removes it.
type depot struct {
	// workspace is the whole load's, but has the shares' drafts, apart from those of the commit.
	workspace
	folder string
}

func newDepot(files store.Store, root, id string) *depot {
	return &depot{workspace{store: files, root: root, id: id, drafts: files.DraftFolder(root, id+"-shares")}, path.Join(loadsFolder, id)}
}

func (d *depot) sign() string { return path.Join(d.root, d.folder, "open") }

func (d *depot) listName(share string) string { return path.Join(d.folder, share+".json") }

func (d *depot) workspaceOf(share string) *workspace {
	return &workspace{store: d.store, root: d.root, id: d.id + "-" + share, drafts: d.drafts, keyLogName: path.Join(d.folder, share+".keys")}
}

// checkOpen returns connector.ErrGone if the sign is not there.
func (d *depot) checkOpen(ctx context.Context) error {
	_, err := d.store.Stat(ctx, d.sign())
	return goneIfMissing(err)
}

func goneIfMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return connector.ErrGone
	}
	return err
}

// open is the leader's Prepare.
func (d *depot) open(ctx context.Context, stored json.RawMessage) (json.RawMessage, error) {
	var began setup
	if err := staged.Decode(stored, &began); err != nil {
		return nil, err
	}
	if began.Opened {
		return stored, d.checkOpen(ctx)
	}
	found, err := store.IsFolder(ctx, d.store, d.root)
	if err != nil {
		return nil, err
	}
	began.Opened, began.MadeFolder = true, !found
	return staged.Encode(began), d.store.Put(ctx, d.sign(), []byte("Workers are writing to this table.\n"), store.Any)
}

func (d *depot) shut(ctx context.Context) error { return d.store.Remove(ctx, d.sign()) }

// clear removes all of a depot that is shut, but for the data files.
func (d *depot) clear(ctx context.Context) error {
	var names []string
	for file, err := range d.store.Scan(ctx, path.Join(d.root, d.folder), "") {
		if err != nil {
			return err
		}
		names = append(names, path.Join(d.folder, path.Base(file.Path)))
	}
	return cmp.Or(d.unlink(ctx, names), d.clearRemains(ctx))
}

// clearRemains removes the drafts of a depot that is shut, and its folder if that is empty.
func (d *depot) clearRemains(ctx context.Context) error {
	return errors.Join(d.drafts.Discard(ctx), d.drafts.Remove(ctx, d.listName("none")))
}

// unlink is remove, but leaves the folders, in which a share may be about to put a file.
func (d *depot) unlink(ctx context.Context, names []string) error {
	return staged.InParallel(ctx, names, func(_ int, name string) error { return d.store.Remove(ctx, path.Join(d.root, name)) })
}

// Finish returns the share's name.
func (t *target) Finish(ctx context.Context) (connector.Receipt, error) {
	s := t.stage
	if err := s.close(); err != nil {
		return nil, err
	}
	if _, _, err := s.publish(ctx); err != nil {
		return nil, err
	}
	crashpoint.Reach("delta-share-written")
	if err := t.store.Put(ctx, path.Join(t.root, t.depot.listName(t.share)), s.receipt(), store.Any); err != nil {
		return nil, err
	}
	if err := s.discardDrafts(ctx); err != nil {
		return nil, err
	}
	return staged.Encode(t.share), t.depot.checkOpen(ctx)
}

// discardDrafts leaves alone those of other stages in the same folder.
func (s *stage) discardDrafts(ctx context.Context) error {
	return staged.InParallel(ctx, s.all(), func(_ int, f *staged.File) error { return f.Draft.Discard(ctx) })
}

func (*target) Gather(_ context.Context, _ connector.Load, shares []connector.Receipt) (connector.Receipt, error) {
	gathered := receipt{Shares: make([]string, len(shares))}
	for i, share := range shares {
		if err := staged.Decode(share, &gathered.Shares[i]); err != nil {
			return nil, err
		}
	}
	return staged.Encode(gathered), nil
}

// abortShare lists the table only if this target has not written the share.
func (t *target) abortShare(ctx context.Context, load connector.Load) error {
	d, share := newDepot(t.store, t.root, load.ID), load.Share.String()
	w := d.workspaceOf(share)
	names := []string{d.listName(share), w.keyLogName}
	var err error
	if t.stage != nil && t.stage.id == w.id {
		for _, f := range t.stage.files {
			names = append(names, f.name)
		}
		err = t.stage.discardDrafts(ctx)
	} else {
		err = w.sweep(ctx, nil)
	}
	if errors.Is(d.checkOpen(ctx), connector.ErrGone) {
		return errors.Join(err, d.remove(ctx, names), d.clearRemains(ctx), t.removeMadeFolder(ctx, load))
	}
	return errors.Join(err, d.unlink(ctx, names))
}

// removeMadeFolder removes the table's folder if the load has made it, and it is empty.
func (t *target) removeMadeFolder(ctx context.Context, load connector.Load) error {
	var began setup
	if err := staged.Decode(load.Setup, &began); err != nil || !began.MadeFolder {
		return err
	}
	return store.RemoveFolder(ctx, t.store, t.root)
}

// gather is publish for a stage whose shares have published their files. It shuts their
// depot, takes on what they wrote in the order of the parts, and removes the files of any other share.
func (s *stage) gather(ctx context.Context) (files []*deltalog.File, err error) {
	if err := s.depot.shut(ctx); err != nil {
		return nil, err
	}
	lists := make([]receipt, len(s.shares))
	err = staged.InParallel(ctx, s.shares, func(i int, share string) error {
		list, err := store.ReadFile(ctx, s.store, path.Join(s.root, s.depot.listName(share)))
		return cmp.Or(goneIfMissing(err), staged.Decode(list, &lists[i]))
	})
	if err != nil {
		return nil, err
	}
	gathered := map[string]bool{}
	for i, list := range lists {
		w := s.depot.workspaceOf(s.shares[i])
		if list.KeyCount > 0 {
			s.logs = append(s.logs, keyLog{name: w.keyLogName, count: list.KeyCount, filesBefore: len(s.files), files: len(list.Files)})
		}
		for number, f := range list.Files {
			s.placeFile(f, w, number)
			files, gathered[f.name] = append(files, s.describe(f.name, f.Partition, f.At.Size, f.Stats)), true
		}
		if s.keyCount += list.KeyCount; i == 0 {
			s.unfed.names = list.Unfed
		} else {
			s.unfed.names = slices.DeleteFunc(s.unfed.names, func(name string) bool { return !slices.Contains(list.Unfed, name) })
		}
	}
	err = s.removeWhere(ctx, func(name string) bool {
		unique, ours := strings.CutPrefix(path.Base(name), filePrefix+s.id+"-")
		if ours && !strings.Contains(unique, "-") { // no share is in its name
			s.leftovers = append(s.leftovers, name)
			return false
		}
		return ours && !gathered[name]
	})
	return files, err
}
