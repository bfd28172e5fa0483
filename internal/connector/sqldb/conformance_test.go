package sqldb

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"dochaul/internal/connector"
	"dochaul/internal/connector/conformance"
	"dochaul/internal/testenv"
	"dochaul/internal/testenv/sqltest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func kindFor(scheme string) connector.Kind {
	kinds := Kinds()
	return kinds[slices.IndexFunc(kinds, func(kind connector.Kind) bool { return kind.Schemes[0] == scheme })]
}

func TestConformance(t *testing.T) {
	for _, create := range []struct {
		name     string
		database func(testing.TB) *sqltest.Database
	}{{"SQLite", sqltest.SQLite}, {"PostgreSQL", sqltest.PostgreSQL}, {"MySQL", sqltest.MySQL}, {"SQLServer", sqltest.SQLServer}} {
		t.Run(create.name, func(t *testing.T) {
			db := create.database(t)
			conformance.Run(t, conformance.Subject{
				Kind: kindFor(db.Scheme), Modes: conformance.AllModes, Keyed: true,
				// The test's own connections outlive each check. pgx leaves a reader on one after a slow write.
				Bystanders: []goleak.Option{
					goleak.IgnoreAnyFunction("github.com/go-sql-driver/mysql.(*mysqlConn).startWatcher.func1"),
					goleak.IgnoreAnyFunction("github.com/jackc/pgx/v5/pgconn/internal/bgreader.(*BGReader).bgRead"),
				},
				NewPlace: func(t *testing.T) conformance.Place {
					p := tablePlace{t, db}
					p.wipe()
					return conformance.Place{
						Connection: db.URI, Path: "docs", Seed: p.seed, ReadBack: p.readBack, Litter: p.litter, Wipe: p.wipe,
					}
				},
			})
		})
	}
}

// A tablePlace is the table docs, in a database that holds nothing else.
type tablePlace struct {
	t  *testing.T
	db *sqltest.Database
}

func (p tablePlace) tables() []string { return p.db.Tables(p.t) }

func (p tablePlace) wipe() {
	for _, name := range p.tables() {
		p.db.Run(p.t, `DROP TABLE "`+name+`"`)
	}
}

func (p tablePlace) seed(docs []conformance.Doc) {
	text := map[string]string{"sqlite": "text", "postgres": "text", "mysql": "longtext", "sqlserver": "nvarchar(max)"}[p.db.Scheme]
	if slices.Contains(p.tables(), "docs") {
		p.replaceDistinctly()
	}
	p.db.Run(p.t, fmt.Sprintf(`CREATE TABLE docs (_id int NOT NULL PRIMARY KEY, "text" %s)`, text))
	prefix := map[string]string{"sqlserver": "N"}[p.db.Scheme]
	for some := range slices.Chunk(docs, 1000) {
		p.db.Run(p.t, "INSERT INTO docs VALUES "+join(some, ",", func(d conformance.Doc) string {
			return fmt.Sprintf("(%d, %s%s)", d.ID, prefix, literal(d.Text))
		}))
	}
}

// replaceDistinctly drops the table so that its successor can be told from it:
// MySQL knows only the second of its creation, and SQLite only its first page.
func (p tablePlace) replaceDistinctly() {
	p.db.Run(p.t, "DROP TABLE docs")
	switch p.db.Scheme {
	case "mysql":
		time.Sleep(time.Second)
	case "sqlite":
		p.db.Run(p.t, "CREATE TABLE IF NOT EXISTS filler (n)")
	}
}

func (p tablePlace) readBack() (docs []conformance.Doc) {
	if !slices.Contains(p.tables(), "docs") || p.db.Rows(p.t, "SELECT count(*) FROM docs")[0] == "0" {
		return nil
	}
	for _, row := range p.db.Rows(p.t, `SELECT _id, "text" FROM docs`) {
		var d conformance.Doc
		id, text, _ := strings.Cut(row, "|")
		if _, err := fmt.Sscan(id, &d.ID); err != nil {
			p.t.Fatal(err)
		}
		d.Text = text
		docs = append(docs, d)
	}
	return docs
}

func (p tablePlace) litter() (litter []string) {
	for _, name := range p.tables() {
		switch name {
		case "docs", "filler", ownPrefix + recordsTable:
		case ownPrefix + marksTable:
			litter = append(litter, p.db.Rows(p.t, "SELECT * FROM "+name)...)
		default:
			litter = append(litter, name)
		}
	}
	return litter
}
