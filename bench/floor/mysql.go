package floor

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"
)

var escapeCell = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`).Replace

// LoadData prepares a MySQL table's rows for one LOAD DATA LOCAL on each connection.
// The setting is the number of connections.
func LoadData(ctx context.Context, model Table) (load Load, err error) {
	if err := model.DB.QueryRowContext(ctx, "SHOW CREATE TABLE "+model.Name).Scan(new(string), &load.Definition); err != nil {
		return load, err
	}
	charset := "utf8mb4"
	if strings.Contains(load.Definition, "blob") { // a column of JSON would refuse this one
		charset = "binary"
	}
	var lines [][]byte
	err = EachRow(ctx, model.DB, model.inKeyOrder(), func(_ []string, cells []sql.NullString) {
		lines = append(lines, tabbedLine(cells))
	})
	load.Send = func(ctx context.Context, to Table, connections int) error {
		return inShares(ctx, lines, connections, func(ctx context.Context, share [][]byte, first int) error {
			name := to.Name + strconv.Itoa(first)
			mysql.RegisterReaderHandler(name, func() io.Reader { return concatenated(share) })
			defer mysql.DeregisterReaderHandler(name)
			_, err := to.DB.ExecContext(ctx, fmt.Sprintf("LOAD DATA LOCAL INFILE 'Reader::%s' INTO TABLE %s CHARACTER SET %s", name, to.Name, charset))
			return err
		})
	}
	return load, err
}

func tabbedLine(cells []sql.NullString) (line []byte) {
	for _, cell := range cells {
		text := `\N`
		if cell.Valid {
			text = escapeCell(cell.String)
		}
		line = append(append(line, text...), '\t')
	}
	line[len(line)-1] = '\n'
	return line
}
