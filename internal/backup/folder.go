package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"runtime"
	"strings"
	"syscall"

	"dochaul/internal/fault"
	"dochaul/internal/store"
)

// maxManifest bounds a manifest, and any other file that is read whole.
const maxManifest = 128 << 20

// A folder is where one backup lies. Names start there.
type folder struct {
	files store.Store
	dir   string
	// root lies above dir if the folders between them go when they are left empty.
	root string
}

func (f folder) path(name string) string { return path.Join(f.dir, name) }

func (f folder) pathsOf(parts []Part) (paths []string) {
	for _, part := range parts {
		paths = append(paths, f.path(part.Path))
	}
	return paths
}

// read returns a small file. One that is not there, or too large to be ours, is an fs.ErrNotExist.
func (f folder) read(ctx context.Context, name string) ([]byte, error) {
	found, err := f.files.Stat(ctx, f.path(name))
	switch {
	case isMissing(err), err == nil && (found.Type != store.Regular || found.Size > maxManifest):
		return nil, fmt.Errorf("cannot read %s: %w", f.path(name), fs.ErrNotExist)
	case err != nil:
		return nil, err
	}
	file, err := f.files.Open(ctx, found.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// write publishes a small file in the place of the one with the tag over. The id is the writer's own.
func (f folder) write(ctx context.Context, name, id string, content []byte, over store.Tag) error {
	return store.WriteDraft(ctx, f.files.Draft(f.path(name), id), over, store.Content(content))
}

// remove removes the files that are there, and the subfolders that this leaves empty.
func (f folder) remove(ctx context.Context, names ...string) error {
	root := cmp.Or(f.root, f.dir)
	remover := f.files.DraftFolder(root, "none")
	return each(ctx, names, func(ctx context.Context, _ int, name string) error {
		return remover.Remove(ctx, below(root, f.path(name)))
	})
}

// below returns a clean path as it starts from a folder that it leads through.
func below(dir, path string) string {
	return strings.TrimPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// list describes the entries of a subfolder, which has none if it is missing.
func (f folder) list(ctx context.Context, name string) ([]store.File, error) {
	entries, err := f.files.List(ctx, f.path(name), func(name string) bool { return name[0] == '.' || name == "lost+found" })
	if errors.Is(err, fs.ErrNotExist) {
		if _, statErr := f.files.Stat(ctx, f.path(name)); isMissing(statErr) {
			return nil, nil
		}
	}
	return entries, err
}

// isMissing includes a path that leads through a file.
func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// each calls do for the items, a few at a time, until one fails.
func each[T any](ctx context.Context, items []T, do func(ctx context.Context, i int, item T) error) error {
	return fault.Each(ctx, min(max(runtime.GOMAXPROCS(0), 4), 8), items, do)
}
