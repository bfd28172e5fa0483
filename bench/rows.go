package main

import (
	"context"
	"slices"
	"time"
)

// A row is one kind of work. Rows that differ by workload share a name, and the first that has a workload takes it.
type row struct {
	name      string
	workloads []string // on which it runs by default
	firstDocs int      // if set, it takes only so many documents

	from, to *medium
	own      command // if dochaul does not copy
	peer     command // if there is one
	noFloor  bool
	// peerTo, if set, is the peer's target, where it cannot write dochaul's.
	peerTo *medium
	// peerStart, if set, only starts the peer. Its time is taken off the peer's.
	peerStart command
	// turn, if set, is how dochaul's command is run, timed and checked.
	turn func(*dataset, context.Context, *row, command) (usage, error)
	// floorTurn, if set, takes the place of the floor's parts.
	floorTurn func(*dataset, context.Context, *row, command) (usage, error)

	must, goal []aim
}

const (
	mongoexport    = "mongoexport --uri={mongo} --db=source --collection=docs"
	mongoimport    = "mongoimport --uri={mongo} --db=target --collection=docs -j4 --file={from}"
	mongorestore   = "mongorestore --uri={mongo} --db=target --collection=docs"
	dochaulRestore = "dochaul restore {from} {to}"
	dochaulFactory = "dochaul run scripts/factory --connection mongo={mongo} --connection disk={address} --pipeline "
	dumpRestore    = "mongodump --uri={mongo} --db=source --archive | " +
		"mongorestore --uri={mongo} --archive --nsFrom=source.* --nsTo=target.*"
	// Nothing goes through this pipe: it runs the two halves at once, and sums their memory.
	pyArrow = "python3 scripts/mongo_to_parquet.py {mongo} first {address}/1.parquet | " +
		"python3 scripts/mongo_to_parquet.py {mongo} second {address}/2.parquet"
	deltaPython = "delta-peer/python3"
	deltaLoad   = deltaPython + " -B scripts/mongo_to_delta.py {mongo} " + target + deltaName
	deltaMerge  = deltaPython + " scripts/merge_delta.py"
	flatFields  = "_id,name,city,status,age,account,score,active,seenAt,count"
)

var (
	headline = []string{"orders"}
	general  = []string{"orders", "flat", "wide", "large", "drift", "real"}

	smallMemory   = memoryWithin(256)
	parquetMemory = memoryWithin(512)
	nearFloor     = withinFloor(1.1)
)

var rows = slices.Concat(copyRows, pairingRows(), interfaceRows, serveRows, workerRows)

var copyRows = []*row{
	{
		name: "export", workloads: general, from: collection, to: jsonFile,
		peer: mongoexport + " --out={to}",
		must: []aim{timesPeer(15), smallMemory}, goal: []aim{timesPeer(25)},
	},
	{
		name: "import", workloads: general, from: jsonFile, to: collection,
		peer: mongoimport,
		must: []aim{timesPeer(4), smallMemory}, goal: []aim{nearFloor},
	},
	{
		name: "upsert", workloads: headline, firstDocs: 100_000, from: jsonFile, to: staleCollection,
		peer: mongoimport + " --mode=upsert",
		must: []aim{timesPeer(2.5), smallMemory}, goal: []aim{nearFloor},
	},
	{
		name: "copy", workloads: general, from: collection, to: collection,
		peer: dumpRestore,
		must: []aim{timesPeer(2), smallMemory}, goal: []aim{nearFloor, lessCPU(5)},
	},
	{
		name: "backup", workloads: headline, from: collection, to: backupFolder,
		own:  "dochaul backup {from} {to}",
		peer: "mongodump --uri={mongo} --db=source --gzip --out={address}",
		must: []aim{timesPeer(5), smallMemory}, goal: []aim{timesPeer(10)},
	},
	{
		name: "restore", workloads: headline, from: backupFolder, to: collection,
		own: dochaulRestore, peer: mongorestore + " source/plain/source/docs.bson",
		must: []aim{timesPeer(1.6), smallMemory}, goal: []aim{timesPeer(2)},
	},
	{
		name: "restore-gzip", workloads: headline, from: backupFolder, to: collection,
		own: dochaulRestore, peer: mongorestore + " --gzip source/gzip/source/docs.bson.gz",
		must: []aim{timesPeer(1.6), smallMemory}, goal: []aim{timesPeer(2)},
	},
	{
		name: "verify", workloads: headline, from: collection, to: equalCollection,
		own:  "dochaul verify {from} {to} --quiet",
		must: []aim{withinFloor(3), smallMemory}, goal: []aim{withinFloor(1.5)},
	},
	{
		name: "startup", workloads: []string{"tiny"}, from: collection, to: jsonFile,
		peer: mongoexport + " --out={to}",
		must: []aim{timesPeer(1), smallMemory}, goal: []aim{timesPeer(2)},
	},
	{
		name: "database", workloads: []string{"many"}, from: collection, to: collection,
		peer: dumpRestore,
		must: []aim{timesPeer(2), smallMemory}, goal: []aim{nearFloor, lessCPU(5)},
	},
	{
		name: "database-jsonl", workloads: []string{"many"}, from: collection, to: jsonFile,
		peer: "bash scripts/export_each.sh {mongo} {address} 500",
		must: []aim{withinFloor(2), smallMemory},
	},
	{
		name: "for-each", workloads: []string{"crumbs"}, from: collection, to: jsonFile, noFloor: true,
		own:  "dochaul run scripts/for_each.yaml --quiet --connection mongo={mongo} --connection out={address}",
		peer: "bash scripts/export_each.sh {mongo} {address} 200",
		must: []aim{timesPeer(5), smallMemory}, goal: []aim{timesPeer(10)},
	},
	{
		name: "adf-copy", workloads: headline, from: collection, to: jsonValues, noFloor: true,
		own: dochaulFactory + "copy", peer: dochaulCommand + " --json-mode=strict",
		must: []aim{withinPeer(1.1), smallMemory},
	},
	{
		name: "adf-map", workloads: headline, from: collection, to: mappedOrders, noFloor: true,
		own: dochaulFactory + "map", peer: dochaulCommand + " --json-mode=strict",
		must: []aim{withinPeer(1.1), smallMemory},
	},
	{
		name: "adf-flow", workloads: headline, from: collection, to: derivedOrders, noFloor: true,
		own: dochaulFactory + "flow", peer: dochaulCommand + " --json-mode=plain", peerTo: jsonValues,
		must: []aim{withinPeer(2), smallMemory},
	},
	{
		name: "adf-flow-typed", workloads: headline, from: collection, to: datedOrders, noFloor: true,
		own: dochaulFactory + "typed", peer: dochaulCommand + " --json-mode=plain", peerTo: jsonValues,
		must: []aim{withinPeer(2), smallMemory},
	},
	{
		name: "adf-check", workloads: []string{"tiny"}, from: jsonFile, to: jsonFile, noFloor: true,
		own: "dochaul check", turn: (*dataset).runCheck,
		must: []aim{within(time.Second), smallMemory},
	},
	{
		name: "csv", workloads: []string{"flat"}, from: collection, to: csvFile,
		peer: mongoexport + " --type=csv --fields=" + flatFields + " --out={to}",
		must: []aim{timesPeer(5), smallMemory}, goal: []aim{timesPeer(10)},
	},
	{
		name: "parquet", workloads: []string{"orders", "flat", "wide"}, from: collection, to: parquetFile,
		peer: pyArrow,
		must: []aim{timesPeer(5), parquetMemory}, goal: []aim{timesPeer(10)},
	},
	{
		name: "postgres-raw", workloads: headline, from: collection, to: jsonbTable,
		peer: mongoexport + " | psql --no-psqlrc --set=ON_ERROR_STOP=on --file=scripts/load_raw.sql {address}",
		must: []aim{timesPeer(3), smallMemory}, goal: []aim{nearFloor},
	},
	{
		name: "cosmos", workloads: headline, firstDocs: 100_000, from: jsonFile, to: stubContainer, noFloor: true,
		peer: "node scripts/cosmos_bulk.cjs {address} {from}",
		must: []aim{lessCPU(4), smallMemory}, goal: []aim{lessCPU(10)},
	},
	{
		name: "cosmos-budget", workloads: []string{"flat"}, firstDocs: 100_000, from: jsonFile, to: limitedContainer,
		must: []aim{budgetUsed(95), smallMemory}, goal: []aim{budgetUsed(99)},
	},
	{name: "cosmos-wide", workloads: headline, from: collection, to: wideContainer, noFloor: true, must: []aim{smallMemory}},
	{name: "from-cosmos", workloads: headline, from: wideContainer, to: collectionOfItems, noFloor: true, must: []aim{smallMemory}},
	{
		name: "maxcompute", workloads: []string{"flat"}, from: collection, to: stubTable, noFloor: true,
		peer: dochaulCommand, peerTo: jsonFile,
		must: []aim{withinPeerCPU(1.5), parquetMemory}, goal: []aim{withinPeerCPU(1.1)},
	},
	{
		name: "datax", workloads: []string{"flat"}, from: generatedRows, to: generatedTable, noFloor: true,
		own: "dochaul run scripts/stream_to_odps.json", turn: (*dataset).runStreamJob,
		must: []aim{parquetMemory}, goal: []aim{timesDataX(10)},
	},
	{
		name: "from-maxcompute", workloads: []string{"flat", "orders"}, from: maxComputeTable, to: jsonValues, noFloor: true,
		must: []aim{parquetMemory},
	},
	{
		name: "delta", workloads: headline, from: collection, to: deltaTable,
		peer: deltaLoad,
		must: []aim{timesPeer(6), parquetMemory}, goal: []aim{timesPeer(12)},
	},
	{
		name: "delta-sync", workloads: headline, from: collection, to: deltaTable,
		own: dochaulOnce, turn: (*dataset).runFirstSync, peer: deltaLoad,
		must: []aim{timesPeer(6), parquetMemory}, goal: []aim{timesPeer(12)},
	},
	merge("delta-merge", staleDelta(""), 2),
	merge("delta-merge-vectors", staleDelta("--deletion-vectors"), 10),
	backlog("backlog-mongo", laggingCollection),
	backlog("backlog-postgres", laggingPostgres),
	backlog("backlog-delta", deltaWith("")),
	latency("latency-mongo", collection, time.Second),
	latency("latency-postgres", postgresTable, time.Second),
	latency("latency-delta-history", deltaHistory, deltaDelay),
	latency("latency-delta-vectors", deltaVectors, deltaDelay),
}

// deltaDelay is the default of --commit-every, and two seconds more.
const deltaDelay = 7 * time.Second

func merge(name string, to *medium, goal float64) *row {
	return &row{
		name: name, workloads: []string{"flat"}, from: changedRows, to: to, noFloor: true,
		peer: deltaMerge + " {from} " + target + deltaName, peerStart: deltaMerge, peerTo: staleDelta(""),
		must: []aim{timesPeer(1), parquetMemory}, goal: []aim{timesPeer(goal)},
	}
}

func backlog(name string, to *medium) *row {
	return &row{
		name: name, workloads: headline, from: pendingChanges, to: to,
		own: dochaulOnce, turn: (*dataset).runBacklog,
		must: []aim{withinFloor(1.5), parquetMemory}, goal: []aim{nearFloor},
	}
}

func latency(name string, to *medium, p99 time.Duration) *row {
	return &row{
		name: name, workloads: []string{"flat"}, from: busyCollection, to: to, noFloor: true,
		own: dochaulSync, turn: (*dataset).runLatency,
		must: []aim{p99Within(p99), parquetMemory},
	}
}
