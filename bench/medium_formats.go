package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"dochaul/bench/digest"
)

const bsonName = "/docs.bson"

var (
	bsonFile = onDisk(&medium{host: disk, suffix: bsonName, check: (*dataset).checkBSON})
	gzipFile = packedJSON(jsonName+".gz", func(packed []byte) (io.Reader, error) { return gzip.NewReader(bytes.NewReader(packed)) })
	zstdFile = packedJSON(jsonName+".zst", func(packed []byte) (io.Reader, error) {
		return zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1))
	})
	// arrayFile has one document on each line between the brackets.
	arrayFile = packedJSON("/docs.json", func(array []byte) (io.Reader, error) {
		items, opened := bytes.CutPrefix(bytes.TrimSpace(array), []byte("[\n"))
		items, closed := bytes.CutSuffix(items, []byte("]"))
		if !opened || !closed {
			return nil, errors.New("the file is no array")
		}
		return bytes.NewReader(bytes.ReplaceAll(items, []byte(",\n"), []byte("\n"))), nil
	})
)

// packedJSON is a file that unpacks to JSON lines.
func packedJSON(suffix string, unpack func([]byte) (io.Reader, error)) *medium {
	return onDisk(&medium{host: disk, suffix: suffix, check: func(d *dataset, _ context.Context) error {
		return d.checkJSONLines(func(collection string) (io.ReadCloser, error) {
			content, err := os.ReadFile(target + named(suffix, collection))
			if err != nil {
				return nil, err
			}
			lines, err := unpack(content)
			return io.NopCloser(lines), err
		})
	}})
}

func (d *dataset) checkBSON(context.Context) error {
	var got digest.Sum
	err := d.eachCollection(func(name string) error {
		rest, err := os.ReadFile(target + named(bsonName, name))
		for len(rest) > 0 {
			doc, after, whole := bsoncore.ReadDocument(rest)
			if !whole {
				return errors.New("the file ends within a document")
			}
			got.AddBytes(name, doc)
			rest = after
		}
		return err
	})
	return cmp.Or(err, d.exact.Expect(got))
}
