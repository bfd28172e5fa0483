// Package sqldb reads and writes the tables of SQLite, PostgreSQL, MySQL and
// SQL Server. An object's path is "table" or "schema.table".
//
// What differs between the databases is behind the dialect interface, in files
// that are named after them.
package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
)

const (
	// connectTimeout bounds the making of each connection.
	connectTimeout = 5 * time.Second
	// idleConnections is more than a run uses. A new one to SQLite has to parse the whole schema.
	idleConnections = 32
)

// Kinds returns a connector for each database.
func Kinds() []connector.Kind {
	postgreSQL := kindOf("PostgreSQL", postgresAddress, openPostgres, "postgres", "postgresql")
	microsoft := kindOf("SQL Server", sqlServerAddress, openSQLServer, "sqlserver")
	postgreSQL.Claims, microsoft.Claims = claimsHost("host"), claimsHost("server", "datasource", "address", "addr", "networkaddress")
	sqlite := kindOf("SQLite", sqliteAddress, new(sqliteFiles).open, "sqlite")
	sqlite.File = sqlitePath
	// These change no result, and are taken so that a file can stand in for MaxCompute.
	sqlite.SourceOptions, sqlite.TargetOptions = append(sqlite.SourceOptions, "compress"), append(sqlite.TargetOptions, "compress", "block-size")
	return []connector.Kind{
		postgreSQL,
		kindOf("MySQL", mysqlAddress, openMySQL, "mysql"),
		microsoft,
		sqlite,
	}
}

func kindOf(name string, address func(string) (string, error),
	open func(context.Context, string, []string) (*store, error), schemes ...string,
) connector.Kind {
	openSession := func(ctx context.Context, connection string, statements []string) (connector.Store, error) {
		s, err := open(ctx, connection, statements)
		if err != nil {
			return nil, err
		}
		return s, nil
	}
	return connector.Kind{
		Name: name, Schemes: schemes, Address: address, Escape: escapeName, Path: pathsOf(schemes[0]),
		OpenSession: openSession, Slices: true,
		Open: func(ctx context.Context, connection string) (connector.Store, error) {
			return openSession(ctx, connection, nil)
		},
		SourceOptions: []string{"query", "skip", "limit", "script", "procedure", "arguments", "isolation"},
		// A row needs no id, and --auto-id is taken so that a table can stand in for a container.
		TargetOptions: []string{"key", "json-mode", "keep-columns", "auto-id", "write-procedure", "write-arguments", "rows-parameter"},
	}
}

type store struct {
	dialect
	db *sql.DB
	// tx is set if the catalog is read within a transaction.
	tx session
	// database tells this one from all others, whichever host name reached it.
	database string
	// schema is where a table without one is. It is empty if the connection has none.
	schema string
	// zoning is the statement, if any, that sets the time zone for the user's own SQL. Ours always runs in UTC.
	zoning string
	// zonedAsClocks says that such SQL gives instants as the clocks of that zone show them, with no offset.
	zonedAsClocks bool
	// file is nil for a server.
	file *sqliteFile
	// founding is held while the bookkeeping tables are created.
	founding sync.Mutex
}

// openServer makes the first connection and runs a query for the store's
// database and schema, and for any extra values that the dialect needs.
func openServer(ctx context.Context, d dialect, db *sql.DB, address, query string, extra ...any) (*store, error) {
	db.SetMaxIdleConns(idleConnections)
	limited, cancel := context.WithTimeout(ctx, 2*connectTimeout)
	defer cancel()
	s := &store{dialect: d, db: db}
	if err := db.QueryRowContext(limited, query).Scan(append([]any{&s.database, &s.schema}, extra...)...); err != nil {
		_ = db.Close()
		if _, passing := fault.IsTransient(s.explain(err, "connect")); passing {
			return nil, fault.Transient(s.cannotConnect(address, err), 0)
		}
		return nil, s.cannotConnect(address, err)
	}
	return s, nil
}

func (s *store) Close() error { return s.db.Close() }

func (s *store) identity(n tableName) string {
	return fmt.Sprintf("sql:%s/%q.%q", s.database, n.schema, n.name)
}

// List takes "", "*" for the connection's own schema, "schema.*" or a table's path.
func (s *store) List(ctx context.Context, pattern string) (objects []connector.Object, err error) {
	if err := s.file.checkExists(); err != nil {
		return nil, err
	}
	var wanted tableName
	if pattern != "" {
		if wanted, err = s.parseName(pattern); err != nil {
			return nil, err
		}
	}
	everyName := pattern == "" || strings.HasSuffix(pattern, "*") && wanted.name == "*"
	var n tableName
	var sort string
	err = eachRow(ctx, s.db, s.traits().listQuery, nil, []any{&n.schema, &n.name, &sort}, func() {
		if (pattern == "" || n.schema == wanted.schema) && (everyName || n.name == wanted.name) && !isOwnName(n.name) {
			objects = append(objects, connector.Object{Path: s.path(n), Name: n.name, Type: sort})
		}
	})
	slices.SortFunc(objects, func(a, b connector.Object) int { return strings.Compare(a.Path, b.Path) })
	return objects, s.explain(err, "list the tables")
}

// A session runs statements: it is the pool, or a transaction.
type session interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// A transaction keeps its connection at hand for the drivers' own interfaces.
type transaction struct {
	*sql.Tx
	conn *sql.Conn
}

// transact commits what work does, unless it fails. MySQL commits at each
// statement that changes a definition, and each by itself from there on.
func (s *store) transact(ctx context.Context, work func(transaction) error) error {
	return s.transactThen(ctx, work, nil)
}

// transactThen is transact with statements that put the connection back as it was after a commit.
func (s *store) transactThen(ctx context.Context, work func(transaction) error, tidy []string) error {
	release, err := s.file.awaitTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	tx, err := conn.BeginTx(ctx, &sql.TxOptions{Isolation: s.traits().isolation})
	if err != nil {
		return err
	}
	if err = work(transaction{tx, conn}); err == nil {
		err = tx.Commit()
	}
	if err != nil {
		_ = tx.Rollback()
	}
	if err != nil || run(ctx, conn, tidy...) != nil {
		discard(conn) // it may hold a temporary table or a setting
	}
	return err
}

// run executes statements in order. It skips the empty ones.
func run(ctx context.Context, s session, statements ...string) error {
	for _, statement := range statements {
		if statement == "" {
			continue
		}
		if _, err := s.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// affect executes a statement, and counts the rows that it wrote.
func affect(ctx context.Context, s session, statement string) (int64, error) {
	result, err := s.ExecContext(ctx, statement)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// eachRow scans each row of a query into targets, and then calls visit.
func eachRow(ctx context.Context, s session, query string, args, targets []any, visit func()) error {
	rows, err := s.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}

// oneRow scans the row of a query that has at most one, and reports whether it had.
func oneRow(ctx context.Context, s session, query string, args []any, targets ...any) (found bool, err error) {
	err = eachRow(ctx, s, query, args, targets, func() { found = true })
	return found, err
}

// anyRow reports whether a FROM clause, with its conditions, gives a row.
func anyRow(ctx context.Context, s session, from string) (found bool, err error) {
	_, err = oneRow(ctx, s, "SELECT CASE WHEN EXISTS (SELECT 1 FROM "+from+") THEN 1 ELSE 0 END", nil, &found)
	return found, err
}
