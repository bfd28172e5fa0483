package main

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"dochaul/internal/testenv/sqltest"
)

// A sqlHost has a database for each side.
type sqlHost interface {
	host
	db(side string) *sql.DB
}

var (
	postgres = &sqlServer{
		launch: sqltest.StartPostgreSQL,
		setup:  []string{"ALTER SYSTEM SET autovacuum = off", "ALTER SYSTEM SET checkpoint_timeout = '1d'", "SELECT pg_reload_conf()"},
		flush:  flushPostgres,
	}
	mysql = &sqlServer{
		launch: sqltest.StartMySQL,
		setup:  []string{"SET GLOBAL local_infile = ON", "SET GLOBAL innodb_strict_mode = OFF"}, // for every contestant
		flush:  flushMySQL,
	}
	sqlite = new(sqliteFiles)
)

// A sqlServer has the usual, durable settings, but for those of setup.
type sqlServer struct {
	launch func() (*sqltest.Server, error)
	setup  []string
	flush  func(ctx context.Context, source *sql.DB) error

	server    *sqltest.Server
	databases map[string]*sqltest.Database
}

// control is a third database, from which the other two can be dropped.
const control = "control"

func (h *sqlServer) start(ctx context.Context) (err error) {
	if h.server, err = h.launch(); err != nil {
		return err
	}
	h.databases = map[string]*sqltest.Database{}
	if err := errors.Join(h.create(control), h.create(source), h.create(target)); err != nil {
		return err
	}
	return execute(ctx, h.db(control), h.setup...)
}

func (h *sqlServer) create(name string) error {
	db, err := h.server.Create(name)
	if err == nil {
		h.databases[name] = db
	}
	return err
}

func (h *sqlServer) stop() {
	if h.server != nil {
		h.server.Stop()
	}
}

func (h *sqlServer) db(side string) *sql.DB           { return h.databases[side].DB }
func (h *sqlServer) address(side string) string       { return h.databases[side].URI }
func (h *sqlServer) env() []string                    { return nil }
func (h *sqlServer) settle(ctx context.Context) error { return h.flush(ctx, h.db(source)) }

func (h *sqlServer) empty(ctx context.Context, side string) error {
	_ = h.db(side).Close()
	if err := execute(ctx, h.db(control), "DROP DATABASE "+side); err != nil {
		return err
	}
	return h.create(side)
}

// flushPostgres also vacuums, or the first reader of an input would have to mark its rows as committed.
func flushPostgres(ctx context.Context, db *sql.DB) error {
	return execute(ctx, db, "VACUUM ANALYZE", "CHECKPOINT")
}

func flushMySQL(ctx context.Context, db *sql.DB) error {
	err := execute(ctx, db, "RESET BINARY LOGS AND GTIDS", "SET GLOBAL innodb_max_dirty_pages_pct = 0")
	for dirty := 1; err == nil && dirty > 0; time.Sleep(50 * time.Millisecond) {
		err = db.QueryRowContext(ctx, "SHOW GLOBAL STATUS LIKE 'Innodb_buffer_pool_pages_dirty'").Scan(new(string), &dirty)
	}
	return errors.Join(err, execute(ctx, db,
		"SET GLOBAL innodb_max_dirty_pages_pct = DEFAULT", "SET GLOBAL innodb_max_dirty_pages_pct_lwm = DEFAULT"))
}

func execute(ctx context.Context, db *sql.DB, statements ...string) error {
	for _, statement := range statements {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// sqliteFiles has a file in each of the disk's folders.
type sqliteFiles struct {
	diskHost
	databases map[string]*sql.DB
}

const sqliteFile = "/docs.db"

func (h *sqliteFiles) start(ctx context.Context) error {
	h.databases = map[string]*sql.DB{}
	for _, side := range []string{source, target} {
		db, err := sql.Open("sqlite", side+sqliteFile)
		if err != nil {
			return err
		}
		db.SetMaxIdleConns(0) // the file is replaced between uses
		h.databases[side] = db
	}
	return h.diskHost.start(ctx)
}

func (h *sqliteFiles) db(side string) *sql.DB     { return h.databases[side] }
func (h *sqliteFiles) address(side string) string { return "sqlite:" + side + sqliteFile }
