package csv

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// A header names the columns of a file.
type header struct {
	// cells has one for each cell of a row. An empty one has no name.
	cells []cell
	// after lies before the first row of data.
	after Position
	// text is its row, if the file has one.
	text []byte
}

// findHeader returns the header that the options give, or else the one that the sample shows.
func (s *sample) findHeader(options Options, charset Charset) (header, error) {
	line, numbered := options.headerLine()
	switch {
	case s.Literal:
		return s.firstRow(options, charset)
	case options.Header != "" && !numbered:
		return s.givenHeader(options.Header), nil
	case len(s.rows) == 0 && s.err != nil:
		return header{}, s.err
	case numbered && line > 1 && (len(s.rows) == 0 || s.rows[0].line != line):
		return header{}, fmt.Errorf("line %d: there is no header on this line; check --header", line)
	case len(s.rows) == 0:
		return header{after: s.start}, nil
	}
	t, first := s.table(), 0
	if !numbered {
		var err error
		if first, err = t.skipTitles(); err != nil {
			return header{}, err
		}
	}
	r := s.rows[first]
	switch _, err := headerIn(r, charset); {
	case err != nil:
		return header{}, err
	case !numbered && s.looksLikeData(first):
		return header{}, fmt.Errorf("line %d: the first row looks like data; give --header none or the names between commas, "+
			"or --header %d if it is the header", r.line, r.line)
	}
	return header{t.fitted(r.cells), r.after, r.text}, nil
}

// headerIn takes a row for the header, unless it is damaged.
func headerIn(r sampledRow, charset Charset) (header, error) {
	switch {
	case !charset.valid(r.text):
		return header{}, fmt.Errorf("line %d: %s", r.line, charset.complaint())
	case r.misquoted:
		return header{}, fmt.Errorf("line %d: %s", r.line, misquoted)
	}
	return header{r.cells, r.after, r.text}, nil
}

// givenHeader returns the header of a file that has none of its own.
func (s *sample) givenHeader(names string) header {
	h := header{after: s.start}
	if names == NoHeader {
		for i := range s.width() {
			h.cells = append(h.cells, cell{text: []byte(numberedName(i))})
		}
		return h
	}
	for name := range strings.SplitSeq(names, ",") {
		h.cells = append(h.cells, cell{text: []byte(name)})
	}
	return h
}

// looksLikeData reports whether a row has values where a header would not. Years
// and days do head columns, though hardly the first, or one of more years or days.
func (s *sample) looksLikeData(index int) bool {
	for i, c := range s.rows[index].cells {
		if c.quoted || !isValue(c.text) {
			continue
		}
		below := s.firstFilled(index+1, i)
		if heads := isYear(c.text) && !isYear(below) || isDay(c.text) && !isDay(below); i == 0 || !heads {
			return true
		}
	}
	return false
}

// firstFilled returns the first text of a column from a row on, or nil.
func (s *sample) firstFilled(from, column int) []byte {
	for _, r := range s.rows[from:] {
		if column < len(r.cells) && len(r.cells[column].text) > 0 {
			return r.cells[column].text
		}
	}
	return nil
}

func isYear(text []byte) bool {
	count, year := scanDigits(text, 0)
	return count == len(text) && count == 4 && 1800 <= year && year <= 2100
}

func isDay(text []byte) bool { return len(text) > 0 && typeOf(text, new(numeral)) == Date }

// A table is a sample with what most of its rows have in common.
type table struct {
	*sample
	// used says of each column whether a row of the usual width has anything in it.
	used []bool
}

func (s *sample) table() table {
	t := table{s, make([]bool, s.width())}
	for _, r := range s.rows {
		if len(r.cells) == len(t.used) {
			for i, c := range r.cells {
				t.used[i] = t.used[i] || len(c.text) > 0
			}
		}
	}
	return t
}

// namesAll reports whether a row has a name for each used column. The first may
// go without, as a column of row labels does.
func (t table) namesAll(r sampledRow) bool {
	for i, used := range t.used {
		if i > 0 && used && (i >= len(r.cells) || len(r.cells[i].text) == 0) {
			return false
		}
	}
	return true
}

// skipTitles returns the index of the header. Rows too sparse to be one are
// passed over only if two signs agree that they are not part of the table.
func (t table) skipTitles() (int, error) {
	first := slices.IndexFunc(t.rows, t.namesAll)
	if first <= 0 || t.rows[0].filled() >= t.rows[first].filled() {
		return 0, t.checkForSecondHeader()
	}
	lone := !slices.ContainsFunc(t.rows[:first], func(r sampledRow) bool { return r.filled() > 1 })
	switch found, apart, valuesBelow := t.rows[first], t.followsGap(first), t.precedesValues(first); {
	case found.hasValue() && !lone:
		return 0, nil
	case !found.hasValue() && (apart && (lone || valuesBelow) || lone && valuesBelow && found.filled() > 2):
		return first, nil
	}
	return 0, t.unclearHeader(first)
}

// checkForSecondHeader notices notes that are as wide as the table below them.
func (t table) checkForSecondHeader() error {
	if len(t.rows) > 1 && t.rows[0].isProse() && !t.rows[1].isProse() && t.couldBeHeader(1) {
		return t.unclearHeader(1)
	}
	for i := 1; i < len(t.rows); i++ {
		if t.followsGap(i) {
			if t.couldBeHeader(i) {
				return t.unclearHeader(i)
			}
			break
		}
	}
	return nil
}

// couldBeHeader has no values to go by in a table of text. There it takes a second row of words, with the next directly below it.
func (t table) couldBeHeader(i int) bool {
	headsText := i == 1 && len(t.rows) > 2 && !t.followsGap(2) && !bytes.ContainsAny(t.rows[1].text, "0123456789@")
	return t.namesAll(t.rows[i]) && !t.rows[i].hasValue() && (t.precedesValues(i) || headsText)
}

// isProse reports whether a row has a space after each delimiter as a sentence does.
func (r row) isProse() bool {
	tight := func(c cell) bool { return c.quoted || !bytes.HasPrefix(c.text, []byte(" ")) }
	return len(r.cells) > 1 && !slices.ContainsFunc(r.cells[1:], tight)
}

func (t table) unclearHeader(other int) error {
	return fmt.Errorf("line %d: this may be the header or a title above it; say where the header is, as in --header %[1]d or --header %d",
		t.rows[0].line, t.rows[other].line)
}

func (t table) followsGap(i int) bool { return t.rows[i].line > t.rows[i-1].after.Lines+1 }

func (t table) precedesValues(i int) bool { return i+1 < len(t.rows) && t.rows[i+1].hasValue() }

func (r row) hasValue() bool {
	return slices.ContainsFunc(r.cells, func(c cell) bool { return isValue(c.text) })
}

// fitted gives a header the trailing delimiters that the rows have.
func (t table) fitted(cells []cell) []cell {
	width := len(t.used)
	if len(cells) < width && !slices.Contains(t.used[len(cells):], true) {
		return append(cells, make([]cell, width-len(cells))...)
	}
	if len(cells) > width && (row{cells: cells[width:]}).filled() == 0 {
		return cells[:width]
	}
	return cells
}

// names returns the text of the cells as it was before writing. Spaces around a name count only inside quotes.
func (h header) names(keepFormulas bool) []string {
	names := make([]string, len(h.cells))
	for i, c := range h.cells {
		if !c.quoted {
			c.text = bytes.TrimSpace(c.text)
		}
		if !keepFormulas && hasApostrophe(c.text) {
			c.text = c.text[1:]
		}
		names[i] = string(c.text)
	}
	return names
}
