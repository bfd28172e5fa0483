package deltalog

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"dochaul/internal/testenv/pytest"
)

func TestOthersReadOurTables(t *testing.T) {
	ctx := t.Context()
	// The plain table has odd partitions, and has lost the commits before its checkpoint.
	plain := open(t, disk, t.TempDir())
	m := NewMetadata(structOf(column("id", Long), column("p", String)), []string{"p"})
	check(t, plain.Commit(ctx, Change{Metadata: &m}))
	values := []*string{new("a:b é+"), nil, new("x/y")}
	folders := []string{"p=a%3Ab é+", "p=__HIVE_DEFAULT_PARTITION__", "p=x%2Fy"}
	for id := int64(1); id <= 21; id++ {
		file := writeData(t, plain, fmt.Sprint(folders[id%3], "/", id, ".parquet"), id)
		file.PartitionValues = map[string]*string{"p": values[id%3]}
		change := Change{Add: []*File{file}, Txn: &Txn{AppID: "app", Version: 1<<60 + id}}
		if id == 5 {
			change.Remove = plain.Files()
		}
		if id == 20 {
			age(t, plain.root, 31*day)
			plain.nextCleanup = time.Time{}
		}
		check(t, plain.Commit(ctx, change))
	}
	equal(t, "commits 9 and 10 exist", []bool{exists(plain.logPath(commitName(9))), exists(plain.logPath(commitName(10)))}, []bool{false, true})

	// The other has vectors, both in its checkpoint and after it.
	vectors := create(t, PropertyDeletionVectors, "true")
	check(t, vectors.Commit(ctx, Change{
		Add: []*File{writeData(t, vectors, "a.parquet", 0, 1, 2, 3), writeData(t, vectors, "b.parquet", 4, 5, 6, 7)},
	}))
	writeLog(t, vectors.root, commitName(vectors.Version()+1), `{"domainMetadata":{"domain":"d","configuration":"c","removed":false}}`)
	vectors = reopen(t, vectors)
	deleteRows(t, vectors, vectors.Files(), roaring64.BitmapOf(1, 3), roaring64.BitmapOf(0))
	check(t, vectors.Checkpoint(ctx))
	deleteRows(t, vectors, vectors.Files()[1:], roaring64.BitmapOf(0, 2))
	check(t, os.Remove(vectors.logPath(commitName(0))))

	var got struct {
		Arrow, Polars, Filtered, Vectors, PolarsVectors []string
		Txn                                             int64
		Features                                        [][]string
		Maps                                            []bool
	}
	pytest.Run(t, &got, `
import polars as pl
from deltalake import DeltaTable, QueryBuilder
plain, vectors = DeltaTable(args[0]), DeltaTable(args[1])
def show(rows): return [" ".join(map(str, row.values())) for row in sorted(rows, key=lambda row: row["id"])]
def query(table, where): return show(pa.table(QueryBuilder().register("t", table).execute("select * from t " + where).read_all()).to_pylist())
schema = pq.read_schema(args[0] + "/_delta_log/00000000000000000020.checkpoint.parquet")
emit({
    "Arrow": show(plain.to_pyarrow_table().to_pylist()), "Polars": show(pl.read_delta(args[0]).to_dicts()), "Filtered": query(plain, "where id = 7"),
    "Vectors": query(vectors, ""), "PolarsVectors": show(pl.read_delta(args[1]).to_dicts()), "Txn": plain.transaction_version("app"),
    "Features": [t.protocol().reader_features for t in (plain, vectors)],
    "Maps": [pa.types.is_map(schema.field(a).type.field(f).type) for a, f in (("add", "partitionValues"), ("metaData", "configuration"))],
})`, plain.root, vectors.root)

	var want []string
	for id := 5; id <= 21; id++ {
		want = append(want, fmt.Sprint(id, " ", []string{"a:b é+", "None", "x/y"}[id%3]))
	}
	equal(t, "deltalake", got.Arrow, want)
	equal(t, "Polars", got.Polars, want)
	equal(t, "filtered", got.Filtered, []string{"7 None"})
	equal(t, "txn", got.Txn, 1<<60+21)
	equal(t, "deltalake with vectors", got.Vectors, []string{"0", "2", "5", "7"})
	equal(t, "Polars with vectors", got.PolarsVectors, got.Vectors)
	equal(t, "features", got.Features, [][]string{nil, {FeatureDeletionVectors}})
	equal(t, "maps", got.Maps, []bool{true, true})
	for _, table := range []*Table{plain, vectors} {
		sameState(t, reopen(t, table), table)
	}
}

// sameState compares all that a checkpoint keeps.
func sameState(t *testing.T, got, want *Table) {
	t.Helper()
	equal(t, "version", got.version, want.version)
	equal(t, "protocol", got.protocol, want.protocol)
	equal(t, "schema", got.metadata.origin.SchemaString, want.metadata.origin.SchemaString)
	equal(t, "properties", got.Metadata().Configuration, want.Metadata().Configuration)
	equal(t, "txns", got.txns, want.txns)
	equal(t, "domains", got.domains, want.domains)
	equal(t, "tombstones", len(got.tombstones), len(want.tombstones))
	equal(t, "paths", paths(got), paths(want))
	for file := range want.All() {
		a, b := *got.File(file.Path), *file
		a.DataChange, b.DataChange = false, false
		equal(t, "file", a, b)
	}
}

func TestWeReadTheirTables(t *testing.T) {
	ctx, folder := t.Context(), t.TempDir()
	var theirs []string
	pytest.Run(t, &theirs, `
import os, shutil
from deltalake import DeltaTable, write_deltalake, CommitProperties, Transaction
root, parts = args[0] + "/classic", args[0] + "/parts"
def rows(id, p):
    return pa.table({"id": [id], "p": pa.array([p], pa.string()), "at": pa.array([1500], pa.timestamp("us", "UTC")), "s": [{"n": 1.5}], "l": [[1]]})
for id, p in enumerate(["a:b é", None, "gone"]):
    write_deltalake(root, rows(2**62 + id + 1, p), mode="append", partition_by=["p"],
        commit_properties=CommitProperties(app_transactions=[Transaction("app", id)]))
table = DeltaTable(root)
table.delete("p = 'gone'")
table.create_checkpoint()
write_deltalake(root, rows(9, "z"), mode="append")
emit(sorted(DeltaTable(root).to_pyarrow_dataset().files))
for version in range(3):
    os.remove(f"{root}/_delta_log/{version:020}.json")
shutil.copytree(root, parts)
stem = f"{parts}/_delta_log/{3:020}.checkpoint"
whole = pq.read_table(stem + ".parquet")
os.remove(stem + ".parquet")
pq.write_table(whole[:2], f"{stem}.{1:010}.{2:010}.parquet")
pq.write_table(whole[2:], f"{stem}.{2:010}.{2:010}.parquet")
pq.write_table(whole[:2], f"{parts}/_delta_log/{4:020}.checkpoint.{1:010}.{2:010}.parquet")
write_deltalake(args[0] + "/vectors", rows(1, "a"), configuration={"delta.enableDeletionVectors": "true"})
write_deltalake(args[0] + "/structs", rows(1, "a"), configuration={"delta.checkpoint.writeStatsAsStruct": "true"})
DeltaTable(args[0] + "/structs").create_checkpoint()
`, folder)

	table := open(t, disk, folder+"/classic")
	check(t, table.CheckRewrite())
	equal(t, "schema", table.Metadata().Schema.String(), "struct<id:long,p:string,at:timestamp,s:struct<n:double>,l:array<long>>")
	var names []string
	for _, file := range table.Files() {
		path, err := table.Locate(file.Path)
		check(t, err)
		equal(t, path+" exists", exists(path), true)
		names = append(names, path[len(table.root)+1:])
	}
	slices.Sort(names)
	equal(t, "files", names, theirs)
	equal(t, "tombstones", len(table.tombstones), 1)
	reached, _ := table.Txn("app")
	equal(t, "txn", reached, 2)
	files := table.Files()
	equal(t, "a null partition", files[0].PartitionValues, map[string]*string{"p": nil})
	equal(t, "an odd partition", *files[1].PartitionValues["p"], "a:b é")
	stats := ParseStats(files[1].Stats, table.Metadata())
	equal(t, "a long bound", stats.Column("id").Max, any(int64(1<<62+1)))
	equal(t, "a nested bound", stats.Column("s", "n").Min, any(1.5))
	if at := stats.Column("at"); at.Min.(time.Time).UnixMicro() > 1500 || at.Max.(time.Time).UnixMicro() < 1500 {
		t.Errorf("%v does not hold its row", at)
	}

	sameState(t, open(t, disk, folder+"/parts"), table)
	check(t, table.Checkpoint(ctx))
	sameState(t, reopen(t, table), table)
	vectors := open(t, disk, folder+"/vectors")
	check(t, vectors.CheckRewrite())
	equal(t, "vectors may be written", vectors.DeletionVectors(), true)
	structs := open(t, disk, folder+"/structs")
	equal(t, "files of a checkpoint with typed statistics", len(structs.Files()), 1)
	failsWith(t, structs.Checkpoint(ctx), "left to its other writers")
}
