package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"math"
	"runtime"
	"sync/atomic"

	"dochaul/bench/digest"
	"dochaul/bench/floor"
	"dochaul/bench/workload"
)

var (
	postgresPaths = fastPaths{floor.CopyOut, floor.CopyIn, connectionCounts, true}

	postgresTable = watched(table(postgres, "docs", postgresPaths), watchPostgres)
	mysqlTable    = table(mysql, "docs", fastPaths{floor.Select, floor.LoadData, connectionCounts, true})
	sqliteTable   = table(sqlite, "docs", fastPaths{floor.Select, floor.InsertPrepared, []int{1, 4, 16}, false})
	jsonbTable    = rawTable()
	// mysqlInserts is filled by statements, as on a server with the default settings.
	mysqlInserts = withoutLoadData(mysqlTable)
)

// fastPaths are the quickest ways out of a database's tables and into them.
type fastPaths struct {
	scan         func(context.Context, floor.Table) (count int, err error)
	load         func(ctx context.Context, model floor.Table) (floor.Load, error)
	loadSettings []int
	// concurrent says that a setting is a number of connections. Of many tables, each then gets one.
	concurrent bool
}

// table has a column for each top-level field. Its write floor takes the shape
// and the rows from the input, which dochaul makes.
func table(h sqlHost, name string, paths fastPaths) *medium {
	on := func(side, collection string) floor.Table {
		return floor.Table{DB: h.db(side), Name: named(name, collection)}
	}
	m := &medium{host: h, suffix: "#" + name}
	m.check = func(d *dataset, ctx context.Context) error { return d.checkTables(ctx, h.db(target), name) }
	m.read = reading(noSetting, func(d *dataset, ctx context.Context, _ int) error {
		defer keepConnections(h.db(source))()
		var rows atomic.Int64
		err := d.together(2*runtime.NumCPU(), func(_ int, collection string) error {
			count, err := paths.scan(ctx, on(source, collection))
			rows.Add(int64(count))
			return err
		})
		return cmp.Or(err, d.exact.ExpectCount(int(rows.Load())))
	})
	m.write = &part{settings: paths.loadSettings, prepare: func(d *dataset, ctx context.Context) (trial, error) {
		if err := d.input(ctx, m); err != nil {
			return nil, err
		}
		defer keepConnections(h.db(source))()
		loads := make([]floor.Load, len(d.collections))
		err := d.together(1, func(i int, collection string) (err error) {
			loads[i], err = paths.load(ctx, on(source, collection))
			return err
		})
		return func(setting int) error {
			defer keepConnections(h.db(target))()
			atOnce := 1
			if len(loads) > 1 && paths.concurrent {
				atOnce, setting = setting, 1
			}
			return d.together(atOnce, func(i int, collection string) error {
				if err := execute(ctx, h.db(target), loads[i].Definition); err != nil {
					return err
				}
				return loads[i].Send(ctx, on(target, collection), setting)
			})
		}, err
	}}
	return m
}

// keepConnections spares each table a new one. Afterwards there is none, since SQLite's file may be replaced.
func keepConnections(db *sql.DB) (release func()) {
	db.SetMaxIdleConns(math.MaxInt)
	return func() { db.SetMaxIdleConns(0) }
}

func watched(m *medium, watch func() watcher) *medium {
	m.watch = watch
	return m
}

// withoutLoadData denies dochaul the fast path into MySQL, which the floor keeps.
func withoutLoadData(original *medium) *medium {
	allow := func(ctx context.Context, setting string) error {
		return execute(ctx, mysql.db(control), "SET GLOBAL local_infile = "+setting)
	}
	m := *original
	m.prepare = func(_ *dataset, ctx context.Context) error { return allow(ctx, "OFF") }
	m.check = func(d *dataset, ctx context.Context) error {
		return errors.Join(allow(ctx, "ON"), original.check(d, ctx))
	}
	m.write = &part{settings: original.write.settings, prepare: func(d *dataset, ctx context.Context) (trial, error) {
		load, err := original.write.prepare(d, ctx)
		return func(setting int) error { return cmp.Or(allow(ctx, "ON"), load(setting)) }, err
	}}
	return &m
}

// rawTable has the key, which the peer leaves null, and the document as jsonb.
func rawTable() *medium {
	m := table(postgres, "whole", postgresPaths)
	m.flags = "--raw"
	m.check = func(d *dataset, ctx context.Context) error {
		const query = `SELECT document FROM whole WHERE _id IS NULL OR _id = document #>> '{_id,$oid}'`
		var got digest.Sum
		err := floor.EachRow(ctx, postgres.db(target), query, func(_ []string, cells []string) {
			got.AddValues(workload.Sole, digest.Root.JSON(cells[0]))
		})
		if err != nil {
			return err
		}
		return d.values().Expect(got)
	}
	return m
}

func (d *dataset) checkTables(ctx context.Context, db *sql.DB, name string) error {
	defer keepConnections(db)()
	var got digest.Sum
	err := d.eachCollection(func(collection string) error {
		var paths []digest.Path
		return floor.EachRow(ctx, db, "SELECT * FROM "+named(name, collection), func(columns []string, cells []sql.RawBytes) {
			if paths == nil {
				paths = digest.Columns(columns)
			}
			got.AddValues(collection, digest.Row(paths, cells))
		})
	})
	return cmp.Or(err, d.values().Expect(got))
}
