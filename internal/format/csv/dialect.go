package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	// usualDelimiters are those that are found without being named.
	usualDelimiters = ",;\t|"
	// rareDelimiters are those that are only asked about, since one column may have them too.
	rareDelimiters = "\x01\x1f^~:，；§¦"
	// delimiterLine starts the line by which a file names its delimiter to Excel.
	delimiterLine = "sep="
	// typeLine starts the line that Windows PowerShell's Export-Csv puts above the header.
	typeLine = "#TYPE "
	// The dialect and the header are found from a sample with these bounds.
	sampleRows, sampleSize = 100, 4 << 20
)

// A Dialect is the punctuation of a file.
type Dialect struct {
	// Delimiter is empty if a row is one cell.
	Delimiter Mark `json:"delimiter"`
	Quote     Mark `json:"quote"`
	// LineEnd is empty for LF, CRLF and CR alike, and None if the file is one row.
	LineEnd Mark `json:"lineEnd,omitempty"`
	// Spaced says that a space after a delimiter belongs to that delimiter.
	Spaced bool `json:"spaced,omitempty"`
	// Escape is empty if quotes are doubled. Bare says that there are none.
	Escape Mark `json:"escape,omitempty"`
	Bare   bool `json:"bare,omitempty"`
	// Literal says that only an empty line is no row.
	Literal bool `json:"literal,omitempty"`
	Habits
}

// terse reports whether each mark is one byte, and rows end as lines do. Such text is cut by words.
func (d Dialect) terse() bool {
	return len(d.Delimiter) == 1 && len(d.Quote) <= 1 && len(d.Escape) <= 1 && d.LineEnd == "" && !d.Positional
}

// marks returns the characters of all that gives structure, but for the Escape.
func (d Dialect) marks() string { return string(d.Delimiter + d.Quote + d.LineEnd.given("\r\n")) }

// clashes reports whether only a cell in quotes can hold text.
func (d *Dialect) clashes(text []byte) bool {
	switch {
	case d.Delimiter.clashes(text) || d.Quote.clashes(text):
		return true
	case d.LineEnd == "" || d.LineEnd == None:
		return bytes.ContainsAny(text, "\r\n")
	}
	// A line end may start like a delimiter, and be completed by the text that follows one.
	return d.LineEnd.clashes(text) || len(text) > 0 && d.LineEnd.shares(d.Delimiter) && strings.IndexByte(string(d.LineEnd), text[0]) >= 0
}

// A head is the text that a file starts with.
type head struct {
	text []byte
	// whole says that the file has no more.
	whole bool
	// start lies after the lines that are known to be no part of the table.
	start Position
}

// A sample is the first rows of a file, as one dialect reads them.
type sample struct {
	Dialect
	rows []sampledRow
	// start lies before the first row, and err says why there are no more, unless the file ends.
	start Position
	err   error
}

type sampledRow struct {
	row
	after Position
}

// skipLine moves the start past one line, whatever quotes it has.
func (h *head) skipLine(dialect Dialect) (line []byte) {
	rest, end := h.text[h.start.Offset:], 0
	for end < len(rest) && dialect.lineEndAt(rest[end:]) == 0 {
		end++
	}
	h.start = Position{h.start.Offset + int64(end+dialect.lineEndAt(rest[end:])), h.start.Lines + 1}
	return rest[:end]
}

// findDialect returns the sample of the dialect that the options or the file
// name, or else of the one whose rows agree best on their number of cells.
func (h head) findDialect(options Options, tabs bool) (*sample, error) {
	dialect, named := options.dialect(), options.Delimiter != ""
	for skipped := 0; skipped < options.SkipLines && h.start.Offset < int64(len(h.text)); {
		if len(h.skipLine(dialect)) > 0 || dialect.Positional {
			skipped++
		}
	}
	rest := h
	if mark, ok := bytes.CutPrefix(rest.skipLine(dialect), []byte(delimiterLine)); ok && !dialect.Literal && len(mark) == 1 && Mark(mark).isSign() {
		if h = rest; !named && Mark(mark) != dialect.Quote {
			dialect.Delimiter, named = Mark(mark), true
		}
	}
	if rest = h; options.Header == "" && !dialect.Literal && bytes.HasPrefix(rest.skipLine(dialect), []byte(typeLine)) {
		h = rest
	}
	if line, numbered := options.headerLine(); numbered {
		for h.start.Lines < line-1 && h.start.Offset < int64(len(h.text)) {
			h.skipLine(dialect)
		}
	}
	if tabs && !named {
		dialect.Delimiter = "\t"
	}
	if dialect.Literal {
		return h.read(dialect), nil
	}
	best := h.sample(dialect)
	bestScore := best.score(options)
	if named || tabs && bestScore > 0 {
		return best, nil
	}
	var rival *sample
	for _, c := range usualDelimiters {
		other := dialect
		if other.Delimiter = Mark(c); other.Delimiter.shares(dialect.Delimiter+dialect.Quote+dialect.LineEnd) || !bytes.ContainsRune(h.text, c) {
			continue
		}
		s := h.sample(other)
		if score := s.score(options); score > bestScore {
			best, bestScore, rival = s, score, nil
		} else if score == bestScore && score > 0 {
			rival = s
		}
	}
	if rival != nil {
		return nil, fmt.Errorf("line %d: the cells could be separated by %q or by %q; say which with --delimiter",
			best.rows[0].line, best.Delimiter[0], rival.Delimiter[0])
	}
	return best, best.checkOneColumn()
}

// checkOneColumn notices rows of one cell that all have a rare delimiter equally often.
func (s *sample) checkOneColumn() error {
	if len(s.rows) < 2 || s.width() > 1 || s.rows[0].hasValue() {
		return nil
	}
	for _, c := range rareDelimiters {
		sign := []byte(string(c))
		count := bytes.Count(s.rows[0].text, sign)
		differs := func(r sampledRow) bool { return r.cells[0].quoted || bytes.Count(r.text, sign) != count }
		if count > 0 && !slices.ContainsFunc(s.rows, differs) {
			return fmt.Errorf("line %d: the cells could be separated by %q; give that as --delimiter, or none for one column", s.rows[0].line, c)
		}
	}
	return nil
}

// sample reads the first rows. It takes the dialect as Spaced if all their delimiters are.
func (h head) sample(dialect Dialect) *sample {
	dialect.Spaced = dialect.Delimiter != " " && dialect.terse()
	s := h.read(dialect)
	tight := slices.ContainsFunc(s.rows, func(r sampledRow) bool { return r.tight })
	spaced := slices.ContainsFunc(s.rows, func(r sampledRow) bool { return r.spaced })
	if tight || !spaced {
		dialect.Spaced = false
		s = h.read(dialect)
	}
	return s
}

func (h head) read(dialect Dialect) *sample {
	s := &sample{Dialect: dialect, start: h.start}

	rows := newScanner(bytes.NewReader(h.text[h.start.Offset:]), dialect, h.start)
	for len(s.rows) < sampleRows {
		err := rows.next()
		if !h.whole && (err != nil || rows.at.Offset == int64(len(h.text))) {
			err = fmt.Errorf("line %d: the first row does not end within %d MiB; look there for a quote that is never closed",
				h.start.Lines+1, sampleSize>>20)
		}
		if err != nil {
			if !errors.Is(err, io.EOF) {
				s.err = err
			}
			break
		}
		s.rows = append(s.rows, sampledRow{rows.row.clone(), rows.at})
	}
	return s
}

func (r row) clone() row {
	r.text, r.cells, r.written = bytes.Clone(r.text), slices.Clone(r.cells), slices.Clone(r.written)
	for i := range r.cells {
		r.cells[i].text = bytes.Clone(r.cells[i].text)
	}
	return r
}

// filled counts the cells that hold anything.
func (r row) filled() (count int) {
	for _, c := range r.cells {
		count += min(len(c.text), 1)
	}
	return count
}

// width returns the commonest number of cells in the rows that have several. It
// is 1 if those are too few to be a table under a title.
func (s *sample) width() int {
	counts, width := map[int]int{}, 1
	for _, r := range s.rows {
		if n := len(r.cells); n > 1 {
			if counts[n]++; counts[n] > counts[width] {
				width = n
			}
		}
	}
	if width > 1 && len(s.rows[0].cells) == 1 && (counts[width] < 2 || 3*counts[width] < len(s.rows)) {
		return 1
	}
	return width
}

// score is the share of rows that have the sample's width and sound quotes. It is 0 for one column.
func (s *sample) score(options Options) float64 {
	width, agreeing := s.width(), 0
	if _, numbered := options.headerLine(); width == 1 || numbered && len(s.rows[0].cells) == 1 {
		return 0
	}
	hasStrayQuote := func(c cell) bool { return !c.quoted && s.Quote.clashes(c.text) }
	for _, r := range s.rows {
		if len(r.cells) == width && !r.misquoted && !slices.ContainsFunc(r.cells, hasStrayQuote) {
			agreeing++
		}
	}
	return float64(agreeing) / float64(len(s.rows))
}

// headerNeedsQuotes reports whether a header cell would, without quotes, be
// read as another or mislead the finding of the dialect and the header.
func (d Dialect) headerNeedsQuotes(text []byte) bool {
	name := string(text)
	return d.clashes(text) || strings.ContainsAny(name, usualDelimiters) || strings.TrimSpace(name) != name ||
		strings.HasPrefix(name, delimiterLine) || strings.HasPrefix(name, typeLine) || strings.HasPrefix(name, byteOrderMark) || isValue(text)
}
