package main

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"dochaul/bench/floor"
)

// onDisk gives a medium of local files its floors: to read those of the input, and to write the same bytes.
func onDisk(m *medium) *medium {
	m.read = &part{settings: noSetting, prepare: func(d *dataset, ctx context.Context) (trial, error) {
		paths, err := d.inputFiles(ctx, m)
		return func(int) error { return floor.ReadFiles(ctx, paths) }, err
	}}
	m.write = &part{settings: connectionCounts, prepare: func(d *dataset, ctx context.Context) (trial, error) {
		paths, err := d.inputFiles(ctx, m)
		files := make([]floor.File, len(paths))
		for i := 0; i < len(paths) && err == nil; i++ {
			files[i].Path = target + strings.TrimPrefix(paths[i], source)
			files[i].Content, err = os.ReadFile(paths[i])
		}
		return func(atOnce int) error { return floor.WriteFiles(ctx, files, atOnce) }, err
	}}
	return m
}

func (d *dataset) inputFiles(ctx context.Context, m *medium) (paths []string, err error) {
	err = d.input(ctx, m)
	for i := 0; i < len(d.collections) && err == nil; i++ {
		err = filepath.WalkDir(source+named(m.suffix, d.collections[i].Name), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				paths = append(paths, path)
			}
			return err
		})
	}
	return paths, err
}
