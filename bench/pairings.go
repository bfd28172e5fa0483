package main

import "slices"

// A store is a medium that is paired both ways with MongoDB and with JSON lines.
type store struct {
	name string
	*medium
	// keepsTypes says that documents come back exactly, and not only their values.
	keepsTypes bool
	memory     aim
}

var stores = []store{
	{"bson", bsonFile, true, smallMemory},
	{"array", arrayFile, true, smallMemory},
	{"gzip", gzipFile, true, smallMemory},
	{"zstd", zstdFile, true, smallMemory},
	{"csv", csvFile, false, smallMemory},
	{"parquet", parquetFile, false, parquetMemory},
	{"delta", deltaTable, false, parquetMemory},
	{"postgres", postgresTable, false, smallMemory},
	{"mysql", mysqlTable, false, smallMemory},
	{"sqlite", sqliteTable, false, smallMemory},
	{"s3", s3Object, true, smallMemory},
	{"azure", azureBlob, true, smallMemory},
}

var everyShape = append(slices.Clip(general), "tiny", "many")

// pairingRows has four for each store: NAME and from-NAME with MongoDB, and jsonl-NAME and NAME-jsonl.
// Where copyRows has one with a peer, that takes its workloads.
func pairingRows() (all []*row) {
	for _, s := range stores {
		documents, lines := collection, jsonFile
		if !s.keepsTypes {
			documents, lines = rebuiltCollection, jsonValues
		}
		all = append(all,
			pairing(s.name, collection, s.medium, s.memory, everyShape...),
			pairing("from-"+s.name, s.medium, documents, s.memory, everyShape...),
			pairing("jsonl-"+s.name, jsonFile, s.medium, s.memory, everyShape...),
			pairing(s.name+"-jsonl", s.medium, lines, s.memory, everyShape...),
		)
	}
	return append(all, pairing("jsonl-database", jsonFile, collection, smallMemory, "many"), pairing("mysql-insert", collection, mysqlInserts, smallMemory, "orders", "flat"))
}

// pairing makes a row without a peer, which is judged by its floor.
func pairing(name string, from, to *medium, memory aim, workloads ...string) *row {
	return &row{name: name, workloads: workloads, from: from, to: to, must: []aim{withinFloor(2), memory}, goal: []aim{withinFloor(1.2)}}
}
