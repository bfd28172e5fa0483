package main

import (
	"context"
	"io"
	"runtime"

	"dochaul/bench/floor"
)

var (
	s3Object  = object(minio)
	azureBlob = object(azurite)
)

// object holds JSON lines. Its write floor uploads the bytes of the input, which dochaul makes.
func object(h *objectHost) *medium {
	m := &medium{host: h, suffix: jsonName}
	m.check = func(d *dataset, ctx context.Context) error {
		return d.checkJSONLines(func(collection string) (io.ReadCloser, error) {
			return h.client.Open(ctx, target+named(jsonName, collection))
		})
	}
	m.read = reading(noSetting, func(d *dataset, ctx context.Context, _ int) error {
		return d.together(runtime.NumCPU(), func(_ int, collection string) error {
			body, err := h.client.Open(ctx, source+named(jsonName, collection))
			if err != nil {
				return err
			}
			return floor.Discard(body)
		})
	})
	m.write = &part{settings: connectionCounts, prepare: func(d *dataset, ctx context.Context) (trial, error) {
		if err := d.input(ctx, m); err != nil {
			return nil, err
		}
		contents := make([][]byte, len(d.collections))
		err := d.together(1, func(i int, collection string) (err error) {
			contents[i], err = h.bucket.Get(ctx, source+named(jsonName, collection))
			return err
		})
		return func(connections int) error {
			return d.together(connections, func(i int, collection string) error {
				return h.client.Upload(ctx, target+named(jsonName, collection), contents[i], connections)
			})
		}, err
	}}
	return m
}
