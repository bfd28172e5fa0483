package pipeline

import (
	"bytes"
	"context"
	stdcsv "encoding/csv"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"dochaul/internal/connector"
	"dochaul/internal/connector/sqldb"
	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/expr"
	"dochaul/internal/format"
	"dochaul/internal/format/csv"
	"dochaul/internal/job"
	"dochaul/internal/runner"
	"dochaul/internal/store"
	"dochaul/internal/transfer"
)

// A rowSource passes the rows of a log to add, until that fails.
type rowSource = func(add func(cells ...string) error) error

// logRejects writes a copy's rejects in the forms that it asks for, and names their folders in its output.
func (s *step) logRejects(ctx context.Context, a *job.Transfer, c *job.Copy, summary runner.Summary, output *expr.Object) error {
	if !a.SkipLog.IsZero() && summary.Run != 0 {
		tabular := isTabular(c)
		err := s.logSkips(ctx, a.SkipLog, "TabularRowSkip", output, func(add func(...string) error) error {
			return s.eachReject(ctx, summary, func(r transfer.Reject) error { return add(itemOf(r, tabular), r.String()) })
		})
		if err != nil {
			return err
		}
	}
	if a.SkippedRows.IsZero() || summary.Rejected == 0 {
		return nil
	}
	folder, err := s.writeLog(ctx, a.SkippedRows, "", func(add func(...string) error) error {
		return s.eachReject(ctx, summary, func(r transfer.Reject) error {
			return add(append(cellsOf(r), "UserErrorInvalidDataValue", r.String())...)
		})
	})
	if err == nil {
		output.Set("redirectRowPath", folder)
	}
	return err
}

// logSkips writes the log of an operation, for which skips gives items and messages, and names its folder in the output.
func (s *step) logSkips(ctx context.Context, e job.Endpoint, operation string, output *expr.Object, skips rowSource) error {
	name := strings.NewReplacer("/", "_", `\`, "_", "..", "__").Replace(s.Name)
	folder, err := s.writeLog(ctx, e, "copyactivity-logs/"+name, func(add func(...string) error) error {
		if err := add("Timestamp", "Level", "OperationName", "OperationItem", "Message"); err != nil {
			return err
		}
		now := time.Now().UTC().Format("2006-01-02 15:04:05.0000000")
		return skips(func(cells ...string) error { return add(append([]string{now, "Warning", operation}, cells...)...) })
	})
	if err == nil {
		output.Set("logFilePath", folder)
	}
	return err
}

// writeLog writes a CSV file to a folder of this step's own, in a subfolder of an endpoint. It replaces that of an earlier try.
func (s *step) writeLog(ctx context.Context, e job.Endpoint, subfolder string, rows rowSource) (folder string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("logging what was skipped: %w", err)
		}
	}()
	l, err := s.locate(ctx, e)
	if err != nil {
		return "", err
	}
	id := uuid.NewSHA1(uuid.Nil, []byte(s.run.id+s.key))
	inner := path.Join(subfolder, id.String())
	// A worker may write it twice, which leaves the same.
	_, err = s.look(ctx, &job.Copy{Source: l}, logChore{
		Name: path.Join(inner, uuid.NewSHA1(id, []byte(subfolder)).String()+".csv"), Draft: id.String(),
		write: func(w io.Writer) error { return s.writeRows(stdcsv.NewWriter(w), rows) },
	})
	return s.conceal(path.Join(l.Path, inner) + "/"), err
}

// A logChore writes a file in the source of its copy: what write gives, or else Text.
type logChore struct {
	Name, Draft string
	Text        []byte
	write       func(io.Writer) error
}

// written returns it with its Text.
func (a logChore) written() (logChore, error) {
	var text bytes.Buffer
	err := a.write(&text)
	return logChore{Name: a.Name, Draft: a.Draft, Text: text.Bytes()}, err
}

func (a logChore) do(ctx context.Context, at *site, c *job.Copy) (any, error) {
	place, err := at.openFiles(ctx, c.Source)
	if err != nil {
		return nil, err
	}
	write := a.write
	if write == nil {
		write = store.Content(a.Text)
	}
	return nil, store.WriteDraft(ctx, place.Draft(path.Join(place.path, a.Name), a.Draft), store.Any, write)
}

func (s *step) writeRows(w *stdcsv.Writer, rows rowSource) error {
	err := rows(func(cells ...string) error {
		for i, cell := range cells {
			cells[i] = csv.Inert(s.conceal(cell))
		}
		return w.Write(cells)
	})
	w.Flush()
	return errors.Join(err, w.Error())
}

// isTabular reports whether a copy is known to read rows.
func isTabular(c *job.Copy) bool {
	f, _ := format.Parse(c.Read.Format)
	return slices.Contains([]format.Syntax{format.CSV, format.TSV, format.Parquet}, f.Syntax) ||
		slices.ContainsFunc(sqldb.Kinds(), func(k connector.Kind) bool { return k.Name == c.Source.Kind.Name })
}

// itemOf returns a document as JSON, and a row as its cells in quotes.
func itemOf(r transfer.Reject, tabular bool) string {
	if r.Document == nil {
		return cellsOf(r)[0]
	}
	if !tabular {
		return string(r.Document)
	}
	cells := cellsOf(r)
	for i, cell := range cells {
		cells[i] = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
	}
	return strings.Join(cells, ",")
}

// cellsOf returns the text of each field of a reject, or else one cell with all that there is of it.
func cellsOf(r transfer.Reject) (cells []string) {
	document, err := extjson.AppendBSON(nil, r.Document, extjson.Lossless)
	if err != nil {
		return []string{string(r.Document) + r.Text + strings.ToValidUTF8(string(r.Bytes), "\uFFFD")}
	}
	for _, v := range doc.Fields(document) {
		var text []byte
		if !v.IsNull() {
			text, _ = extjson.AppendText(nil, v, extjson.Strict) // it has just been JSON
		}
		cells = append(cells, string(text))
	}
	return cells
}
