package main

import (
	"bufio"
	"errors"
	"io"
	"os"
	"runtime"

	"go.mongodb.org/mongo-driver/v2/bson"
	"golang.org/x/sync/errgroup"

	"dochaul/bench/digest"
)

// An opener starts to read the file or the object that holds a collection.
type opener func(collection string) (io.ReadCloser, error)

// written opens the target's local files.
func written(suffix string) opener {
	return func(collection string) (io.ReadCloser, error) { return os.Open(target + named(suffix, collection)) }
}

// checkJSONLines parses only lines that it has not passed before, since the
// driver's parser takes longer than most contestants.
func (d *dataset) checkJSONLines(open opener) error {
	var text digest.Sum
	if err := d.eachLine(open, text.AddBytes); err != nil || d.rightText[text] {
		return err
	}
	got, err := d.parseJSONLines(open)
	if err == nil {
		err = d.exact.Expect(got)
	}
	d.rightText[text] = err == nil
	return err
}

// parseJSONLines has each core parse every nth line.
func (d *dataset) parseJSONLines(open opener) (total digest.Sum, err error) {
	shares := make([]digest.Sum, runtime.NumCPU())
	var parsers errgroup.Group
	for i := range shares {
		parsers.Go(func() error {
			var malformed error
			number := 0
			err := d.eachLine(open, func(collection string, line []byte) {
				if number++; number%len(shares) == i && malformed == nil {
					var doc bson.Raw
					malformed = bson.UnmarshalExtJSON(line, false, &doc)
					shares[i].AddBytes(collection, doc)
				}
			})
			return errors.Join(err, malformed)
		})
	}
	err = parsers.Wait()
	for _, share := range shares {
		total.Merge(share)
	}
	return total, err
}

func (d *dataset) eachLine(open opener, visit func(collection string, line []byte)) error {
	return d.eachCollection(func(name string) error {
		text, err := open(name)
		if err != nil {
			return err
		}
		return eachLine(text, func(line []byte) { visit(name, line) })
	})
}

func eachLine(text io.ReadCloser, visit func(line []byte)) error {
	defer text.Close()
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 1<<20), 64<<20)
	for lines.Scan() {
		visit(lines.Bytes())
	}
	return lines.Err()
}
