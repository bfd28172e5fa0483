package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"path/filepath"

	"go.mongodb.org/mongo-driver/v2/bson"

	"dochaul/bench/digest"
	"dochaul/bench/workload"
)

const (
	jsonName = "/docs.jsonl"
	csvName  = "/docs.csv"
)

var (
	jsonFile    = onDisk(&medium{host: disk, suffix: jsonName, fill: (*dataset).writeJSONLines, check: (*dataset).checkJSONFile})
	csvFile     = onDisk(&medium{host: disk, suffix: csvName, check: (*dataset).checkCSV})
	parquetFile = onDisk(&medium{host: disk, suffix: "/docs.parquet", check: (*dataset).checkParquet})
)

// writeJSONLines writes relaxed Extended JSON, as mongoexport does.
func (d *dataset) writeJSONLines(context.Context) (err error) {
	for i := 0; i < len(d.collections) && err == nil; i++ {
		err = writeFile(source+named(jsonName, d.collections[i].Name), d.collections[i].Docs, func(doc bson.Raw) ([]byte, error) {
			line, err := bson.MarshalExtJSON(doc, false, false)
			return append(line, '\n'), err
		})
	}
	return err
}

func writeFile(path string, docs iter.Seq[bson.Raw], encode func(bson.Raw) ([]byte, error)) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	buffered := bufio.NewWriterSize(file, 1<<20)
	for doc := range docs {
		record, err := encode(doc)
		if err != nil {
			return err
		}
		_, _ = buffered.Write(record) // Flush reports any error
	}
	return buffered.Flush()
}

func (d *dataset) checkJSONFile(context.Context) error {
	return d.checkJSONLines(written(jsonName))
}

func (d *dataset) checkCSV(context.Context) error {
	var got digest.Sum
	if err := d.eachCollection(func(name string) error { return addCSV(&got, name) }); err != nil {
		return err
	}
	return d.values().Expect(got)
}

func addCSV(sum *digest.Sum, collection string) error {
	names, _ := filepath.Glob(target + "/" + collection + "*") // DataX's writer adds to the name
	if len(names) != 1 {
		return fmt.Errorf("want one file, not %q", names)
	}
	file, err := os.Open(names[0])
	if err != nil {
		return err
	}
	defer file.Close()
	records := csv.NewReader(bufio.NewReaderSize(file, 1<<20))
	records.ReuseRecord = true
	header, err := records.Read()
	if err != nil {
		return err
	}
	columns := digest.Columns(header)
	for {
		cells, err := records.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		sum.AddValues(collection, digest.Row(columns, cells))
	}
}

// checkParquet has DuckDB read every file, since the peer writes two.
func (d *dataset) checkParquet(ctx context.Context) error {
	return d.checkPrinted(ctx, "scripts/print_parquet.py")
}

// checkPrinted takes the rows from a script that prints them as JSON lines, under a # and the name of each file or table.
func (d *dataset) checkPrinted(ctx context.Context, script string) error {
	var complaints bytes.Buffer
	reader := exec.CommandContext(ctx, "python3", script, target)
	reader.Env, reader.Stderr = append(os.Environ(), "TZ=UTC"), &complaints
	output, err := reader.StdoutPipe()
	if err != nil {
		return err
	}
	if err := reader.Start(); err != nil {
		return err
	}
	var got digest.Sum
	collection := workload.Sole
	err = eachLine(output, func(line []byte) {
		if name, heads := bytes.CutPrefix(line, []byte("# ")); !heads {
			got.AddValues(collection, digest.Root.JSON(string(line)))
		} else if len(d.collections) > 1 {
			collection = string(name)
		}
	})
	if err := errors.Join(err, reader.Wait()); err != nil {
		return fmt.Errorf("%w\n%s", err, &complaints)
	}
	return d.values().Expect(got)
}
