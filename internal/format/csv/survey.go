package csv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
)

// rowsPerCheck is how many rows a survey reads between looks at its context.
const rowsPerCheck = 1024

// Survey reads all of a file's content, which it opens once, and returns its
// layout. With tabs, a tab is the likeliest delimiter. An error about the
// content starts by naming the line.
func Survey(ctx context.Context, open func() (io.Reader, error), options Options, tabs bool) (*Layout, error) {
	content, err := open()
	if err != nil {
		return nil, err
	}
	layout := &Layout{
		Charset: Charset{Encoding: options.Encoding}, Null: options.Null, HasNull: options.HasNull && options.positional(),
		KeepFormulas: options.KeepFormulas || options.literal(),
	}
	text, err := layout.decode(content)
	if err != nil {
		return nil, err
	}
	start, err := io.ReadAll(io.LimitReader(text, sampleSize))
	if err != nil {
		return nil, err
	}
	header, err := layout.findTable(head{text: start, whole: len(start) < sampleSize}, options, tabs)
	if err != nil {
		return nil, err
	}
	if layout.Literal {
		layout.nameLiterally(header)
		return layout, nil
	}
	s := newSurvey(layout, header, options.AllText)
	rows := newScanner(io.MultiReader(bytes.NewReader(start[layout.Start.Offset:]), text), layout.Dialect, layout.Start)
	for count := 0; err == nil; count++ {
		switch err = rows.next(); {
		case err != nil:
		case rows.row.repeats(s.header):
			s.repeated = true
		case layout.fits(&rows.row):
			s.line, s.early = rows.row.line, count < earlyRows
			s.observe(&rows.row)
		}
		if err == nil && count%rowsPerCheck == 0 {
			err = ctx.Err()
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	s.conclude()
	return layout, nil
}

// findTable sets the dialect, the start and the number of columns.
func (l *Layout) findTable(h head, options Options, tabs bool) (header, error) {
	if rest := h; bytes.IndexByte(rest.skipLine(options.dialect()), 0) >= 0 {
		return header{}, fmt.Errorf("line 1: the file has zero bytes, so it is not text or is UTF-16 or UTF-32; %s", adviseEncoding)
	}
	s, err := h.findDialect(options, tabs)
	if err != nil {
		return header{}, err
	}
	found, err := s.findHeader(options, l.Charset)
	if err == nil && options.FirstName != "" {
		err = found.countFrom(options.FirstName)
	}
	switch {
	case err != nil:
		return header{}, err
	case len(found.cells) > maxColumns:
		return header{}, fmt.Errorf("line %d: the table has over %d columns; check --delimiter", s.start.Lines+1, maxColumns)
	case slices.ContainsFunc(found.cells, func(c cell) bool { return bytes.IndexByte(c.text, 0) >= 0 }):
		return header{}, fmt.Errorf("line %d: a name has a zero byte, which no field's can; %s", found.after.Lines, adviseEncoding)
	}
	l.Dialect, l.Start, l.Columns = s.Dialect, found.after, make([]Column, len(found.cells))
	return found, nil
}

// A survey gathers what the rows of a file show.
type survey struct {
	*Layout
	columns []evidence
	// quotedHeader says that all names are in quotes, though not all need to be.
	quotedHeader bool
	allText      bool
	// bareValue and bareNull are set by such a cell without quotes; the second only while it matters.
	bareValue, bareNull bool
	hasForks            bool
	// header is the text of that row, and repeated says that it has come again.
	header   string
	repeated bool
	// line is that of the present row, and early says that it is one of the first.
	line  int64
	early bool

	json   jsonParser
	number numeral
}

// A fork is a node that a row could give two shapes, under a top-level field: a value of its own, an object or an array.
type fork struct {
	field string
	// taken is the branch of the latest row that had a value there, and line is that row's.
	taken *branch
	line  int64
}

// A branch is one shape of a fork. Above it lies the branch that leads to that fork, if there is one.
type branch struct {
	fork  *fork
	above *branch
}

// evidence is what the cells of one column show.
type evidence struct {
	// join is that of the cells' types, whatever their quotes.
	join           Type
	filled, quoted bool
	// point and comma are set by those decimal separators, and settled by one that cannot be grouping thousands.
	point, comma, settled bool
	// json holds while the column is marked as JSON and all its cells are. container is set by an object or array.
	json, container bool
	// branch is the innermost one that a value in the column takes, or nil.
	branch *branch
	oddity
}

func newSurvey(layout *Layout, h header, allText bool) *survey {
	layout.names, layout.unnested = h.names(layout.KeepFormulas), map[string]bool{}
	s := &survey{Layout: layout, columns: make([]evidence, len(h.cells)), header: string(h.text), allText: allText}
	someBare := slices.ContainsFunc(h.cells, func(c cell) bool { return !c.quoted && len(c.text) > 0 })
	for i, c := range h.cells {
		marked := c.quoted && !s.headerNeedsQuotes(c.text)
		s.quotedHeader = s.quotedHeader || marked && !someBare
		if s.columns[i].json = marked && someBare && !allText; allText {
			s.columns[i].join = Text
		}
	}
	for _, field := range newTree(pathsOf(s.names, nil)).fields {
		s.findForks(field.name, field, nil)
	}
	return s
}

// findForks gives a branch to the columns at and below a node of a top-level field.
func (s *survey) findForks(field string, n *node, above *branch) {
	value, object, array := above, above, above
	switch hasValue, hasFields, hasElements := n.column >= 0, len(n.fields) > 0, len(n.elements) > 0; {
	case n.skipsPositions():
		s.unnested[field] = true
	case hasValue && !n.isLeaf(), hasFields && hasElements:
		f := &fork{field: field}
		value, object, array, s.hasForks = &branch{f, above}, &branch{f, above}, &branch{f, above}, true
	}
	if n.column >= 0 {
		s.columns[n.column].branch = value
	}
	for _, child := range n.fields {
		s.findForks(field, child, object)
	}
	for _, child := range n.elements {
		s.findForks(field, child, array)
	}
}

func (s *survey) observe(r *row) {
	cells, n := r.cells, &s.number
	for i := 0; i < len(cells) && s.mayQuoteNulls(); i++ {
		s.bareNull = !cells[i].quoted && s.isPlaceholder(cells[i].text) && s.names[i] != ""
	}
	for _, i := range r.written {
		c, e := &cells[i], &s.columns[i]
		if s.isPlaceholder(c.text) {
			e.filled = e.filled || len(c.text) > 0
			continue
		}
		e.filled = true
		if c.quoted {
			e.quoted = true
		} else {
			s.bareValue = true
		}
		if e.json {
			_, e.json = s.json.parse(c.text)
			e.container = e.container || c.text[0] == '{' || c.text[0] == '['
		}
		if e.join == Text && !s.early {
			continue
		}
		t := typeOf(c.text, n)
		if s.early || t == Text {
			e.observe(c, t, s.line)
		}
		if e.join = e.join.join(t); t.isNumber() && n.separator != 0 {
			e.point, e.comma = e.point || n.separator == '.', e.comma || n.separator == ','
			e.settled, e.separatorLine = e.settled || !n.couldBeThousands(), cmp.Or(e.separatorLine, s.line)
		}
	}
	if s.hasForks {
		s.observeForks(r)
	}
}

// observeForks gives up nesting where a row has values for both a and a.b.
func (s *survey) observeForks(r *row) {
	for _, i := range r.written {
		if c := &r.cells[i]; s.isPlaceholder(c.text) && (!c.quoted || s.mayQuoteNulls()) {
			continue
		}
		b := s.columns[i].branch
		for ; b != nil && b.fork.line != r.line; b = b.above {
			b.fork.taken, b.fork.line = b, r.line
		}
		if b != nil && b.fork.taken != b {
			s.unnested[b.fork.field] = true
		}
	}
}

// mayQuoteNulls reports whether every cell so far was in quotes.
func (s *survey) mayQuoteNulls() bool { return s.quotedHeader && !s.bareValue && !s.bareNull }

func (s *survey) conclude() {
	s.QuotedValues, s.QuotedNulls = s.quotedHeader && !s.bareValue, s.mayQuoteNulls()
	// Where a comma is the decimal separator, a point groups thousands.
	commaLocale := s.Delimiter == ";" ||
		slices.ContainsFunc(s.columns, func(e evidence) bool { return e.commaAmount || e.comma && e.settled && e.join.isNumber() })
	for i, path := range pathsOf(s.names, s.unnested) {
		if e := s.columns[i]; e.filled || s.names[i] != "" {
			s.Columns[i] = Column{Path: path, Type: s.columnType(e, commaLocale), marked: e.json}
			spelledAsText := e.quoted && !s.QuotedValues && !e.comma && e.join != Text // values in needless quotes
			if s.Columns[i].Type == Text && !s.allText && !spelledAsText {
				s.Columns[i].oddLine = e.cause(e.join)
			}
		}
	}
	// Among text alone, the names may as well be a row of data.
	if s.repeated && slices.ContainsFunc(s.Columns, func(c Column) bool { return c.Type != Text && c.Type != Empty }) {
		s.RepeatedHeader = s.header
	} else if s.repeated {
		for i := range s.Columns {
			s.Columns[i].Type = Text
		}
	}
}

func (s *survey) columnType(e evidence, commaLocale bool) Type {
	switch {
	case e.json && e.container:
		return JSON
	case e.quoted && !s.QuotedValues:
		return Text
	case e.comma && (e.point || s.Delimiter != ";"): // elsewhere, 1,2 is as likely a list
		return Text
	case commaLocale && (e.point || e.comma) && !e.settled:
		return Text
	}
	return e.join
}
