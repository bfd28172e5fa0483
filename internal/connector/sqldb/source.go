package sqldb

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
)

type source struct {
	*store
	// table is nil for a query.
	table *table
	query string
	// key orders a table's rows for reading in pages. Without one, they are read as a stream.
	key         []*column
	skip, limit int64
	isolation   connector.Isolation
	positional  bool
	info        connector.SourceInfo
}

func (s *store) Source(ctx context.Context, path string, options connector.ReadOptions) (connector.Source, error) {
	if err := s.file.checkExists(); err != nil {
		return nil, err
	}
	if options.Statement.Text != "" {
		return s.newScriptSource(options), nil
	}
	src := &source{store: s, query: options.Query, skip: options.Skip, limit: options.Limit, isolation: options.Isolation, positional: options.Positional}
	if src.query != "" {
		src.info.Ordered = true
		return src, nil
	}
	n, err := s.parseName(path)
	if err != nil {
		return nil, err
	}
	if err := src.survey(ctx, n); err != nil {
		return nil, s.explain(err, "look at %s", s.path(n))
	}
	return src, nil
}

func (s *source) survey(ctx context.Context, n tableName) (err error) {
	if s.table, err = s.describe(ctx, n); err != nil {
		return err
	}
	if s.table == nil {
		return fault.Refuse("there is no table %s; dochaul ls lists those that exist", s.path(n))
	}
	if s.key, err = s.pagingKey(ctx); err != nil {
		return err
	}
	s.query = s.selection(s.table.columns)
	rows := s.table.rows
	if rows <= 0 && s.table.sort != sortView {
		if _, err := oneRow(ctx, s.db, "SELECT "+s.traits().count+" FROM "+s.from(), nil, &rows); err != nil {
			return err
		}
	}
	docs := max(rows-s.skip, 0)
	if s.limit > 0 {
		docs = min(docs, s.limit)
	}
	s.info = connector.SourceInfo{
		Identities: []string{s.identity(s.table.tableName)}, Resumable: s.key != nil, Ordered: s.table.sort == sortView,
		Docs: docs, Extent: docs, Bytes: max(s.table.bytes, 0) / max(rows, 1) * docs,
	}
	return nil
}

func (s *source) from() string { return s.traits().table(s.table.tableName) + " AS t" }

func (s *source) selection(columns []*column) string {
	q := s.traits()
	return "SELECT " + q.names(q.verbatim+"t.", columns) + " FROM " + s.from()
}

// pagingKey returns the first key that puts every row in order, or nil.
func (s *source) pagingKey(ctx context.Context) ([]*column, error) {
	if s.isolation != "" { // it holds for one transaction
		return nil, nil
	}
	for _, key := range s.table.keys() {
		usable := !slices.ContainsFunc(key.columns, func(c *column) bool { return !c.orderly })
		for _, c := range key.columns {
			if usable && !c.notNull {
				hasNull, err := anyRow(ctx, s.db, s.from()+" WHERE t."+s.traits().quote(c.name)+" IS NULL")
				if err != nil {
					return nil, err
				}
				usable = !hasNull
			}
		}
		if usable && strings.Join(key.collations, "") != "" {
			// Pages compare by the columns' collations, under which the index may allow ties.
			hasTie, err := anyRow(ctx, s.db, s.from()+" GROUP BY "+s.traits().names("t.", key.columns)+" HAVING COUNT(*) > 1")
			if err != nil {
				return nil, err
			}
			usable = !hasTie
		}
		if usable {
			return key.columns, nil
		}
	}
	return nil, nil
}

func (s *source) String() string {
	if s.table == nil {
		return "the query's result"
	}
	return s.path(s.table.tableName)
}

func (s *source) Info() connector.SourceInfo { return s.info }

// Version changes when the table is created again, or when its key changes.
func (s *source) Version(ctx context.Context) (string, error) {
	if s.table == nil {
		return "", nil
	}
	now, err := s.lookUp(ctx, s.table.tableName)
	if now != nil && s.key != nil {
		err = s.readColumns(ctx, now, s.traits().columnsQuery)
	}
	if now == nil || err != nil {
		return "missing", s.explain(err, "look at %s", s)
	}
	version := sha256.New()
	fmt.Fprintln(version, now.stamp, now.tag)
	for _, c := range s.key {
		if c = now.column(c.name); c != nil {
			fmt.Fprintf(version, "%q %q\n", c.name, c.collatedType())
		}
	}
	return fmt.Sprintf("%x", version.Sum(nil)[:12]), nil
}

// A position is where a reader is in its part.
type position struct {
	// After is the key of the last row that was read, if the table is read in pages.
	After keyValue `json:"after,omitempty"`
	// Rows counts those read, and those skipped.
	Rows int64 `json:"rows"`
	// Ended says that the part has no more, whatever After is.
	Ended bool `json:"ended,omitempty"`
}

func (s *source) Open(_ context.Context, part connector.Part, at connector.Position) (connector.Reader, error) {
	var bounds keyRange
	if err := json.Unmarshal(part, &bounds); err != nil {
		return nil, err
	}
	start := position{After: bounds.After}
	if at != nil {
		if err := json.Unmarshal(at, &start); err != nil {
			return nil, err
		}
	}
	switch {
	case s.key != nil:
		return &pageReader{filler: s.newFiller(start), upTo: bounds.UpTo}, nil
	case at != nil:
		return nil, errors.New("the reading of " + s.String() + " broke off, and without a key it cannot go on from there; copy again")
	case s.file.isTarget():
		return &spooledReader{source: s.newStreamReader()}, nil
	}
	return s.newStreamReader(), nil
}
