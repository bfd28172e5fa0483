package csv

import (
	"fmt"
	"maps"

	"dochaul/internal/doc"
)

const misquoted = "text follows a closing quote; double each quote inside a cell, or give the file's own --quote or --delimiter"

// A Layout says how to read one file. It is stored as JSON, in plans.
type Layout struct {
	Charset
	Dialect
	// Null, HasNull and KeepFormulas are as in Options.
	HasNull      bool   `json:"hasNull,omitempty"`
	Null         string `json:"null,omitempty"`
	KeepFormulas bool   `json:"keepFormulas,omitempty"`
	// QuotedValues says that all values are in quotes, which therefore do not
	// make them text. QuotedNulls says that nulls are too.
	QuotedValues bool `json:"quotedValues,omitempty"`
	QuotedNulls  bool `json:"quotedNulls,omitempty"`
	// RepeatedHeader is the text of the header, if it comes again and cannot be data.
	RepeatedHeader string `json:"repeatedHeader,omitempty"`
	// Start lies before the first row of data.
	Start   Position `json:"start"`
	Columns []Column `json:"columns"`

	// names are the header's, and unnested holds the top-level fields whose columns turned out not to be paths.
	names    []string
	unnested map[string]bool
}

// A Column says what one cell of each row becomes.
type Column struct {
	// Path is empty for a column that has neither a name nor values.
	Path doc.Path `json:"path,omitempty"`
	Type Type     `json:"type"`
	// marked says that the column has the mark of JSON and only JSON cells, if perhaps only scalars.
	marked bool
	// oddLine has the first cell that keeps a column of numbers or dates from being one. It is 0 for other columns.
	oddLine int64
}

// Unify makes the columns that have the same name in several files agree on their path and their type.
// JSON is a spelling rather than a type, so it spreads only to the files that have its mark.
func Unify(layouts []*Layout) {
	unifyPaths(layouts)
	types, isJSON := map[string]Type{}, map[string]bool{}
	each := func(do func(c *Column, path string)) {
		for _, layout := range layouts {
			for i := range layout.Columns {
				do(&layout.Columns[i], layout.Columns[i].Path.String())
			}
		}
	}
	each(func(c *Column, path string) { isJSON[path] = isJSON[path] || c.Type == JSON })
	each(func(c *Column, path string) {
		if c.marked && isJSON[path] {
			c.Type = JSON
		} else {
			types[path] = types[path].join(c.Type)
		}
	})
	each(func(c *Column, path string) {
		if c.Type != JSON {
			c.Type = types[path]
		}
	})
}

// unifyPaths keeps a name whole in every file if one of them has to.
func unifyPaths(layouts []*Layout) {
	unnested := map[string]bool{}
	for _, layout := range layouts {
		maps.Copy(unnested, layout.unnested)
	}
	for _, layout := range layouts {
		if len(layout.unnested) == len(unnested) {
			continue
		}
		for i, path := range pathsOf(layout.names, unnested) {
			if layout.Columns[i].Path != nil {
				layout.Columns[i].Path = path
			}
		}
	}
}

// isPlaceholder reports whether text, without quotes, would stand for no value.
func (l *Layout) isPlaceholder(text []byte) bool { return len(text) == 0 || string(text) == l.Null }

// isVacant reports whether a cell has no value.
func (l *Layout) isVacant(c *cell) bool {
	return l.isPlaceholder(c.text) && (!c.quoted || l.QuotedNulls)
}

// fits reports whether a row has one sound cell for each column.
func (l *Layout) fits(r *row) bool {
	return (len(r.cells) == len(l.Columns) || l.Positional && len(r.cells) <= maxColumns) && !r.misquoted
}

// misfit says why a row does not fit.
func (l *Layout) misfit(r *row) string {
	if r.misquoted {
		return misquoted
	}
	return fmt.Sprintf("the row has %s, and the table %s; mend the row, or check --delimiter and --header",
		counted(len(r.cells), "cell"), counted(len(l.Columns), "column"))
}

func counted(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case n > maxColumns:
		return fmt.Sprintf("over %d %ss", maxColumns, noun)
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
