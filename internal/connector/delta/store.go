// Package delta reads and writes Delta Lake tables in any store of files. The
// transaction log is package deltalog's, and the data files are package parquet's.
package delta

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
	"dochaul/internal/store"
	"dochaul/internal/store/stores"
)

const logFolder = "_delta_log"

// Kind returns the kind for Delta tables. Its connection string is one that package
// stores takes, and an object's path is that of a table's folder.
func Kind() connector.Kind {
	return connector.Kind{
		Name:    "Delta Lake",
		Prefix:  "delta:",
		Address: stores.Address,
		Open: func(ctx context.Context, root string) (connector.Store, error) {
			opened, err := stores.Open(ctx, root)
			if err != nil {
				return nil, err
			}
			return &connection{store: opened}, nil
		},
		Escape:        store.EscapeName,
		SourceOptions: []string{"skip", "limit"},
		TargetOptions: []string{"key", "partition-by", "compression", "json-mode", "deletion-vectors", "keep-columns"},
	}
}

type connection struct {
	store store.Store
}

// List returns the table at a path, or those directly in a folder, or those that a pattern matches.
func (c *connection) List(ctx context.Context, pattern string) ([]connector.Object, error) {
	const foldersAtOnce = 8
	folders, err := c.candidates(ctx, path.Clean(filepath.ToSlash(pattern)))
	if err != nil {
		return nil, err
	}
	slices.Sort(folders)
	objects := make([]connector.Object, len(folders))
	var looking errgroup.Group
	looking.SetLimit(foldersAtOnce)
	for i, folder := range folders {
		looking.Go(fault.Guard(func() error {
			isTable, err := c.isTable(ctx, folder)
			if isTable {
				objects[i] = connector.Object{Path: folder, Name: c.nameOf(folder), Type: "delta"}
			}
			return err
		}))
	}
	err = looking.Wait()
	return slices.DeleteFunc(objects, func(o connector.Object) bool { return o.Path == "" }), err
}

// candidates returns the paths that may be the tables of a pattern.
func (c *connection) candidates(ctx context.Context, pattern string) (folders []string, err error) {
	if isTable, err := c.isTable(ctx, pattern); isTable || err != nil {
		return []string{pattern}, err
	}
	if strings.ContainsAny(pattern, "*?[{") {
		return c.store.Glob(ctx, pattern)
	}
	entries, err := c.store.List(ctx, pattern, func(name string) bool { return strings.HasPrefix(name, ".") })
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if entry.Type == store.Folder {
			folders = append(folders, entry.Path)
		}
	}
	return folders, err
}

func (c *connection) isTable(ctx context.Context, folder string) (bool, error) {
	return store.IsFolder(ctx, c.store, path.Join(folder, logFolder))
}

// nameOf returns what a table is called among others.
func (c *connection) nameOf(folder string) string {
	if folder == "." {
		folder = filepath.ToSlash(c.store.Identify(folder))
	}
	return store.UnescapeName(path.Base(folder))
}

func (*connection) Close() error { return nil }
