package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	modernc "modernc.org/sqlite"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/fault"
	"dochaul/internal/lazyregexp"
	disk "dochaul/internal/store"
)

// sqliteFiles knows each file that the process has opened, so that stores share it.
type sqliteFiles struct{ byPath sync.Map }

// A sqliteFile is a database's file, which need not exist until it is written.
// The methods of a nil one do what suits a server.
type sqliteFile struct {
	path string
	// turn is full while the one writer that SQLite allows is at work.
	turn     chan struct{}
	targeted atomic.Bool
}

// optionInPath matches what other programs take for an option, and would become part of the file's name.
var optionInPath = lazyregexp.New(`\?\w+=`)

func sqlitePath(connection string) (string, error) {
	path := strings.TrimPrefix(strings.TrimPrefix(connection, "sqlite:"), "//")
	if path == "" || path == ":memory:" {
		return "", fault.Refuse("name a database file, as in sqlite:shop.db#orders")
	}
	if optionInPath.MatchString(path) {
		return "", fault.Refuse("SQLite takes no password or other option; leave out the ? and what follows it")
	}
	return filepath.Abs(path)
}

func sqliteAddress(connection string) (string, error) {
	path, err := sqlitePath(connection)
	return "sqlite:" + path, err
}

func (files *sqliteFiles) open(ctx context.Context, connection string, _ []string) (*store, error) {
	path, err := sqlitePath(connection)
	if err != nil {
		return nil, err
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	file, _ := files.byPath.LoadOrStore(path, &sqliteFile{path: path, turn: make(chan struct{}, 1)})
	s := &store{dialect: sqlite{}, database: path, schema: "main", file: file.(*sqliteFile)}
	var opener driver.Connector = s.file
	if guard := disk.GuardOf(ctx); guard != nil {
		if err := guard.Check(disk.Resolve(path)); err != nil {
			return nil, err
		}
		opener = loneFile{s.file}
	}
	s.db = sql.OpenDB(opener)
	s.db.SetMaxIdleConns(idleConnections)
	if s.file.checkExists() == nil {
		if _, err := anyRow(ctx, s.db, "sqlite_schema"); err != nil {
			return nil, errors.Join(s.explain(err, "open %s", path), s.db.Close())
		}
	}
	return s, nil
}

// sqliteTextFunction gives a number's or a blob's natural text.
const sqliteTextFunction = "dochaul_text"

var sqliteDriver = sync.OnceValue(func() *modernc.Driver {
	d := new(modernc.Driver)
	d.MustRegisterDeterministicScalarFunction(sqliteTextFunction, 1, func(_ *modernc.FunctionContext, args []driver.Value) (driver.Value, error) {
		var v doc.Value
		v.Data, v.Type = new(decoder).appendCell(nil, new(valueType), nil, cell{value: args[0], isBlob: true})
		text, err := extjson.AppendText(nil, v, extjson.Lossless)
		return string(text), err
	})
	return d
})

func (f *sqliteFile) Driver() driver.Driver { return sqliteDriver() }

// Connect never creates the file. With legacy_alter_table, views do not stand in the way of a rebuilt table.
func (f *sqliteFile) Connect(context.Context) (driver.Conn, error) {
	name := url.URL{
		Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(f.path), "/"),
		RawQuery: "mode=rw&_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=cache_size(-8192)&_pragma=legacy_alter_table(1)",
	}
	return f.Driver().Open(name.String())
}

// A loneFile is one whose statements can reach no other file. VACUUM INTO attaches one too.
type loneFile struct{ *sqliteFile }

func (f loneFile) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := f.sqliteFile.Connect(ctx)
	if err != nil {
		return nil, err
	}
	err = conn.(modernc.AuthorizerRegisterer).RegisterAuthorizer(func(action modernc.AuthorizerActionCode, name, _, _, _ string) modernc.AuthorizerReturnCode {
		if action == modernc.AuthAttach || action == modernc.AuthPragma && strings.HasSuffix(strings.ToLower(name), "_directory") {
			return modernc.AuthorizerDeny
		}
		return modernc.AuthorizerOK
	})
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func (f *sqliteFile) checkExists() error {
	if f == nil {
		return nil
	}
	if _, err := os.Stat(f.path); errors.Is(err, fs.ErrNotExist) {
		return fault.Refuse("%w", noFileError(f.path))
	}
	return nil
}

type noFileError string

func (path noFileError) Error() string {
	return "there is no file " + string(path) + "; check the path"
}

func (noFileError) Unwrap() error { return fs.ErrNotExist }

// create makes an empty database unless there is one.
func (f *sqliteFile) create() error {
	if f.checkExists() == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o777); err != nil {
		return err
	}
	// Closing a file drops the locks that the process has on it, so an existing one is never opened.
	file, err := os.OpenFile(f.path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

// awaitTurn waits for the other writers of this process.
func (f *sqliteFile) awaitTurn(ctx context.Context) (release func(), err error) {
	if f == nil {
		return func() {}, nil
	}
	select {
	case f.turn <- struct{}{}:
		return func() { <-f.turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (f *sqliteFile) noteTarget() {
	if f != nil {
		f.targeted.Store(true)
	}
}

// isTarget reports whether this process may write to the file.
func (f *sqliteFile) isTarget() bool { return f != nil && f.targeted.Load() }
