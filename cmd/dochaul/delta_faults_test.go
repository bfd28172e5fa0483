package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"dochaul/internal/testenv/cosmostest"
	"dochaul/internal/testenv/pytest"
	"dochaul/internal/testenv/storetest"
)

func TestRestartedDeltaCopyReplacesOnlyItsOwnRows(t *testing.T) {
	l := newLake(t)
	l.write("mine.jsonl", `{"_id":1}`)
	for table, point := range map[string]string{"before": "delta-written:1", "after": "delta-committed:1"} {
		l.crashingAt(point).copy("mine.jsonl", "delta:"+table).exits(killed)
		l.load(table, `{"_id":2}`, "--mode", "insert").counts(1, 0)
		l.copy("mine.jsonl", "delta:"+table, "--restart").exits(1, "another writer has put rows")
	}
	l.expect("before", "", `{"_id":2}`)
	l.expect("after", "", `{"_id":1}`, `{"_id":2}`)
	l.crashingAt("delta-written:1").copy("mine.jsonl", "delta:filled").exits(killed)
	l.load("filled", `{"_id":2}`).counts(1, 0)
	l.copy("mine.jsonl", "delta:filled", "--restart").exits(1, "another writer has put rows")
	l.expect("filled", "", `{"_id":2}`)
	l.crashingAt("delta-committed:1").copy("mine.jsonl", "delta:alone").exits(killed)
	l.crashingAt("delta-written:1").copy("mine.jsonl", "delta:alone", "--restart").exits(killed)
	l.copy("mine.jsonl", "delta:alone", "--restart").counts(1, 0)
	l.expect("alone", "", `{"_id":1}`)

	l.write("drifting.jsonl", strings.Repeat(`{"n":1}`+"\n", 50_000)+`{"n":"past the sample"}`)
	l.crashingAt("delta-committed:1").copy("drifting.jsonl", "delta:widened").exits(killed)
	l.write("drifting.jsonl", strings.Repeat(`{"n":1}`+"\n", 50_000)+`{"late":true}`)
	l.copy("drifting.jsonl", "delta:widened", "--restart").counts(50_001, 0)
	l.readBack()
}

func TestKilledChangeOfADeltaTypeResumes(t *testing.T) {
	l := newLake(t)
	l.write("wider.jsonl", `{"_id":4,"p":1,"n":"x"}`)
	for i, point := range []string{"file-published:2", "delta-written:1", "delta-committed:1"} {
		table := fmt.Sprint("t", i)
		l.load(table, `{"_id":1,"p":1,"n":1} {"_id":2,"p":1,"n":2} {"_id":3,"p":2,"n":3}`, "--partition-by", "p", "--deletion-vectors").counts(3, 0)
		l.load(table, `{"_id":1}`, "--mode", "delete").counts(1, 0)
		l.crashingAt(point).copy("wider.jsonl", "delta:"+table, "--mode", "insert").exits(killed)
		l.copy("wider.jsonl", "delta:"+table, "--mode", "insert", "--resume").counts(1, 0)
		l.expect(table, "", `{"_id":2,"p":1,"n":"2"}`, `{"_id":3,"p":2,"n":"3"}`, `{"_id":4,"p":1,"n":"x"}`)
	}
	l.readBack()
}

func TestDeltaKeysAreNeitherDoubledNorJoined(t *testing.T) {
	l := newLake(t)
	for i, c := range [][2]string{
		{`{"_id":1} {"_id":2.5}`, `{"_id":"x"} {"_id":1}`},
		{`{"_id":1} {"_id":{"$numberDecimal":"2.5"}}`, `{"_id":"x"} {"_id":1}`},
		{`{"_id":{"a":1,"b":null}}`, `{"_id":"x"} {"_id":{"a":1,"b":null}}`},
		{`{"_id":{"a":1}}`, `{"_id":{"a":"1"}}`},
	} {
		table := fmt.Sprint("t", i)
		l.load(table, c[0]).exits(0)
		l.load(table, c[1], "--mode", "upsert").exits(1, "would no longer match")
		if versions := l.versions(table); len(versions) != 1 {
			t.Errorf("after %s the table has %d versions", c[1], len(versions))
		}
		l.load(table, c[1], "--mode", "overwrite").exits(0)
	}
	l.load("parts", `{"_id":{"a":["1"]}} {"_id":{"a":[1]}}`, "--mode", "upsert", "--max-rejects", "1").counts(1, 1).rejectedFor("cannot tell apart")
}

func TestDeltaFilesKeepNullOutWhereTheTableDoes(t *testing.T) {
	l := newLake(t)
	pytest.Run(t, nil, `
from deltalake import write_deltalake
def strict(name, kind): return pa.field(name, kind, False)
schema = pa.schema([
    strict("_id", pa.int64()), strict("yes", pa.bool_()), ("s", pa.struct([strict("n", pa.int32())])),
    strict("l", pa.list_(strict("element", pa.string()))), ("m", pa.map_(pa.string(), strict("value", pa.int32()))),
])
rows = [{"_id": n, "yes": True, "s": {"n": n}, "l": ["a"], "m": [("k", n)]} for n in (1, 2)]
write_deltalake(args[0] + "/t", pa.Table.from_pylist(rows, schema))`, l.dir)
	l.load("t", `{"_id":2,"yes":false,"l":[]} {"_id":3,"yes":true,"s":{"n":3},"l":["b","c"],"m":{}} {"_id":4,"yes":true,"l":[]}
		{"_id":5,"yes":true,"l":[null]} {"_id":5,"yes":true,"l":[],"s":{}} {"_id":5,"yes":true,"l":[],"m":{"k":null}}`,
		"--mode", "upsert", "--max-rejects", "3").counts(3, 3)
	l.load("t", `{"_id":4}`, "--mode", "delete").counts(1, 0)
	l.expect("t", "", `{"_id":1,"yes":true,"s":{"n":1},"l":["a"],"m":[{"key":"k","value":1}]}`,
		`{"_id":2,"yes":false,"l":[]}`, `{"_id":3,"yes":true,"s":{"n":3},"l":["b","c"],"m":[]}`)
	l.readBack()
}

func TestDeltaColumnOfJSONCanBeFilteredOn(t *testing.T) {
	l := newLake(t)
	l.load("t", `{"_id":1,"j":"a"} {"_id":2,"j":{"b":1}} {"_id":3,"j":true}`).counts(3, 0)
	var found []int
	pytest.Run(t, &found, `
from deltalake import DeltaTable
emit([DeltaTable(args[0]).to_pyarrow_table(filters=[("j", "=", v)]).num_rows for v in ('"a"', '{"b":1}', "true")])`, l.path("t"))
	if !slices.Equal(found, []int{1, 1, 1}) {
		t.Errorf("deltalake finds %v rows, want one each time", found)
	}
}

func TestCosmosContainerBecomesADeltaTable(t *testing.T) {
	l := newLake(t)
	account := newCosmos(t, cosmostest.Options{Ranges: 3})
	want := []string{`{"id":"a","pk":"x","n":1}`, `{"id":"a","pk":"y","n":2}`, `{"id":"b","pk":"x","n":9007199254740991}`}
	orders := account.create("orders", want...)
	l.copy(account.at("orders"), "delta:t", "--verify").counts(3, 0)
	l.expect("t", "", want...)
	want[1] = `{"id":"a","pk":"y","n":3,"new":true}`
	orders.Put(want[1])
	l.copy(account.at("orders"), "delta:t", "--mode", "upsert").exits(2, "no column for the key _id")
	l.copy(account.at("orders"), "delta:t", "--mode", "upsert", "--key", "id,pk", "--verify").counts(3, 0)
	l.expect("t", "", want...)
	l.readBack()
}

func TestDeltaPartitionColumnMayStartWithAnUnderscore(t *testing.T) {
	l := newLake(t)
	l.write("in.jsonl", `{"_id":1,"_p":"a"} {"_id":2}`)
	l.crashingAt("delta-written:1").copy("in.jsonl", "delta:t", "--partition-by", "_p").exits(killed)
	l.copy("in.jsonl", "delta:t", "--partition-by", "_p", "--restart").counts(2, 0)
	l.expect("t", "", `{"_id":1,"_p":"a"}`, `{"_id":2}`)
	l.tidy("t", 1)
	l.readBack()
}

func TestSignatureStaysOutOfADeltaTable(t *testing.T) {
	t.Parallel()
	b := bucket{storetest.Azure(t), t}
	sh := newShell(t).withEnv(b.Env...)
	signed, err := b.SAS()
	check(t, err)
	_, sas, _ := strings.Cut(signed, "?")
	_, signature, _ := strings.Cut(sas, "sig=")
	signature, _, _ = strings.Cut(signature, "&")
	table := "delta:" + b.at("t?"+sas)
	sh.write("in.jsonl", `{"_id":1}`)
	sh.copy("in.jsonl", table, "--verify").counts(1, 0).keepsSecret(signature)
	sh.copy("in.jsonl", table).exits(2, "already holds data").keepsSecret(signature)
	sh.copy("in.jsonl", table, "--mode", "upsert").counts(1, 0).keepsSecret(signature)
	sh.copy(table, "out.jsonl").counts(1, 0).keepsSecret(signature)
	for _, key := range b.keys() {
		if strings.Contains(key+b.get(key), signature) {
			t.Errorf("%s has the signature", key)
		}
	}
}

func TestOddDeltaPartitionsSuitOtherPrograms(t *testing.T) {
	l := newLake(t)
	rows := func(ids ...int) (rows []string) {
		for _, id := range ids {
			for i, value := range []string{"plain", "a b", "é/:%", "!$&'()*+,;=@`}"} {
				rows = append(rows, fmt.Sprintf(`{"_id":%d,"$p":%q}`, 10*id+i, value))
			}
			rows = append(rows, fmt.Sprintf(`{"_id":%d}`, 10*id+9))
		}
		return rows
	}
	l.load("marked", asLines(rows(1, 2)), "--partition-by", "$p", "--deletion-vectors").counts(10, 0)
	l.load("marked", asLines(rows(1)), "--mode", "delete").counts(5, 0)
	l.expect("marked", "", rows(2)...)

	for i := range 11 { // so that a checkpoint has removed files
		l.load("shared", asLines(rows(i%2)), "--partition-by", "$p", "--mode", "upsert").counts(5, 0)
	}
	pytest.Run(t, nil, `
from deltalake import DeltaTable
DeltaTable(args[0]).optimize.compact()
DeltaTable(args[0]).create_checkpoint()`, l.path("shared"))
	l.expect("shared", "", rows(0, 1)...)
	l.copy("delta:shared", "shared.jsonl").counts(10, 0)
	l.readBack()
}

func TestRewrittenDeltaFileKeepsTheTimeOfItsPartition(t *testing.T) {
	l := newLake(t)
	pytest.Run(t, nil, `
from deltalake import write_deltalake
at = pa.array([datetime.datetime(2027, 1, 31, 10)] * 2, pa.timestamp("us", "UTC"))
write_deltalake(args[0], pa.table({"_id": [1, 2], "at": at}), partition_by=["at"])`, l.path("t"))
	l.load("t", `{"_id":1}`, "--mode", "delete").counts(1, 0)
	sameText(t, *l.latest("t").added[0].PartitionValues["at"], "2027-01-31 10:00:00.000000")
	l.expect("t", "", `{"_id":2,"at":"2027-01-31 10:00:00+00:00"}`)
	l.readBack()
}
