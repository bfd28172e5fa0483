package csv

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"dochaul/internal/doc"
)

const (
	// maxColumns is more than any table that we write has.
	maxColumns = 32_768
	maxRowSize = doc.MaxSize
	// A window doubles from the first size to the usual one, and past that only for a long row.
	firstWindow, usualWindow = 1 << 10, 256 << 10

	wordSize = 8
	eachByte = 0x0101010101010101
	// sentinel follows the text in a window, so that a search by words needs no other bound.
	sentinel = "\n\n\n\n\n\n\n\n"
)

// A Position lies between two rows. The zero value is the start of the file. It is stored in checkpoints.
type Position struct {
	// Offset counts bytes of UTF-8 text, and Lines the line ends among them.
	Offset int64 `json:"offset,omitempty"`
	Lines  int64 `json:"lines,omitempty"`
}

// A cell is the text between two delimiters, without the quotes around it.
type cell struct {
	text   []byte
	quoted bool
}

// A row is one record of the file. Its bytes are good until the scanner reads the next.
type row struct {
	// cells stops growing just past maxColumns.
	cells []cell
	// written has the indexes of the cells with text or quotes, which in a sparse row are few.
	written []int32
	// text is the row as the file has it, without its line end.
	text []byte
	line int64
	// misquoted says that text follows a closing quote.
	misquoted bool
	// In a Spaced dialect, spaced says that a space follows some delimiter, and tight that a bare cell does.
	spaced, tight bool
}

// addCell returns a row's cells and written with one more cell.
func addCell(cells []cell, written []int32, c cell) ([]cell, []int32) {
	if len(cells) > maxColumns {
		return cells, written
	}
	if len(c.text) > 0 || c.quoted {
		written = append(written, int32(len(cells)))
	}
	return append(cells, c), written
}

// isBlank reports whether a row has only delimiters, or only white space.
func (r *row) isBlank() bool {
	return len(r.written) == 0 || len(r.cells) == 1 && !r.cells[0].quoted && len(bytes.Trim(r.cells[0].text, " \t")) == 0
}

// repeats reports whether a row is a header again, as where files were joined with their byte order marks or without.
func (r *row) repeats(header string) bool {
	return len(r.text) >= len(header) && len(r.text) <= len(header)+len(byteOrderMark) &&
		header != "" && string(bytes.TrimPrefix(r.text, []byte(byteOrderMark))) == header
}

// A scanner cuts text into rows.
type scanner struct {
	Dialect
	// cut takes the next row from the window, and reports whether all of it was there.
	cut func(*scanner) bool
	// startsMark is true for the first bytes of the dialect's marks.
	startsMark [256]bool

	row row
	// at lies just after row.
	at Position

	source  io.Reader
	drained bool
	// window[start:end] is the text not yet cut. The sentinel follows it.
	window     []byte
	start, end int
	// undoubled holds the cells that had doubled quotes.
	undoubled []byte
}

// newScanner reads source, which starts at the position.
func newScanner(source io.Reader, dialect Dialect, at Position) *scanner {
	s := &scanner{Dialect: dialect, cut: (*scanner).cutLong, at: at, source: source}
	if dialect.terse() {
		s.cut = (*scanner).cutTerse
	}
	for _, c := range []byte{dialect.Delimiter.first(), dialect.Escape.first(), dialect.LineEnd.first(), '\r', '\n'} {
		s.startsMark[c] = true
	}
	return s
}

// next moves to the next row that is not blank, or returns io.EOF.
func (s *scanner) next() error {
	for {
		if s.start < s.end && s.cut(s) {
			if s.isRow() {
				return nil
			}
		} else if err := s.fill(); err != nil {
			return err
		}
	}
}

// isRow reports whether what was cut counts.
func (s *scanner) isRow() bool {
	switch r := &s.row; {
	case s.Positional:
		return !s.Comment.starts(r.text) && (s.EmptyRows || len(r.cells) > 1 || r.cells[0].quoted || len(r.cells[0].text) > 0)
	case s.Literal && len(r.text) > 0:
		return true
	}
	return !s.row.isBlank()
}

// fill moves the text not yet cut to the start of the window, and reads more.
func (s *scanner) fill() error {
	pending := s.window[s.start:s.end]
	switch {
	case s.drained && len(pending) == 0:
		return io.EOF
	case s.drained:
		return fmt.Errorf("line %d: a quote in this row is never closed; mend the row, or give the file's own --quote", s.at.Lines+1)
	case len(pending) >= maxRowSize:
		return fmt.Errorf("line %d: the row is longer than %d MiB; look there for a quote that is never closed", s.at.Lines+1, maxRowSize>>20)
	}
	size := max(firstWindow, min(2*len(s.window), usualWindow), min(2*len(pending), maxRowSize))
	if size += len(sentinel); size > len(s.window) {
		s.window = make([]byte, size)
	}
	s.start, s.end = 0, copy(s.window, pending)
	room := s.window[:len(s.window)-len(sentinel)]
	for s.end < len(room) && !s.drained {
		n, err := s.source.Read(room[s.end:])
		s.end, s.drained = s.end+n, err == io.EOF
		switch {
		case s.drained:
		case errors.Is(err, io.EOF): // a broken connection must not pass for the end of the file
			return fmt.Errorf("%s: %w", err.Error(), io.ErrUnexpectedEOF)
		case err != nil:
			return err
		}
	}
	copy(s.window[s.end:], sentinel)
	return nil
}

// cutTerse is cut for a terse dialect.
func (s *scanner) cutTerse() bool {
	delimiter, quote := s.Delimiter[0], s.Quote.first()
	window, cells, written, i, lines := s.window, s.row.cells[:0], s.row.written[:0], s.start, int64(1)
	s.row.misquoted, s.row.spaced, s.row.tight, s.undoubled = false, false, false, s.undoubled[:0]
	for {
		if window[i] == delimiter && !s.Spaced { // a sparse row is mostly these
			empty := countRun(window[i:], delimiter)
			cells, i = append(cells, make([]cell, min(empty, maxColumns+1-len(cells)))...), i+empty
		}
		var c cell
		if window[i] == quote && !s.Bare {
			if c.text, i = s.cutQuoted(i + 1); i < 0 {
				return false
			}
			c.quoted, lines = true, lines+countLineEnds(c.text)
		}
		end := cellEnd(window, i, delimiter)
		switch {
		case c.quoted:
			s.row.misquoted = s.row.misquoted || end > i
		case s.Bare && s.Escape != "":
			c.text, end = s.cutBare(i)
			lines += countLineEnds(c.text)
		default:
			c.text = window[i:end]
		}
		cells, written = addCell(cells, written, c)
		if i = end; window[i] != delimiter {
			break
		}
		if i++; s.Spaced {
			i = s.skipSpace(i)
		}
	}
	s.row.cells, s.row.written, s.row.text, s.row.line = cells, written, window[s.start:i], s.at.Lines+1
	if window[i] == '\r' && window[i+1] == '\n' {
		i++
	}
	if i >= s.end && !s.drained {
		return false
	}
	next := min(i+1, s.end)
	s.at = Position{s.at.Offset + int64(next-s.start), s.at.Lines + lines}
	s.start = next
	return true
}

// countRun returns how many delimiters a window starts with.
func countRun(window []byte, delimiter byte) int {
	for i := 0; ; i += wordSize {
		if others := binary.LittleEndian.Uint64(window[i:]) ^ uint64(delimiter)*eachByte; others != 0 {
			return i + bits.TrailingZeros64(others)/8
		}
	}
}

// cellEnd returns the place of the first delimiter or line end from i on.
func cellEnd(window []byte, i int, delimiter byte) int {
	for delimiters := uint64(delimiter) * eachByte; ; i += wordSize {
		word := binary.LittleEndian.Uint64(window[i:])
		// Only a byte that was zero turns its high bit on by losing one, up to the first that does.
		found := ((word ^ delimiters) - eachByte) | ((word ^ '\n'*eachByte) - eachByte) | ((word ^ '\r'*eachByte) - eachByte)
		if found &= ^word & (0x80 * eachByte); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
}

// cutQuoted returns the text from i to the closing quote and the place after
// that, or -1 if the quote is not in the window.
func (s *scanner) cutQuoted(i int) (text []byte, after int) {
	if s.Escape != "" {
		return s.cutEscaped(i)
	}
	for start, quote := len(s.undoubled), s.Quote[0]; ; {
		length := bytes.IndexByte(s.window[i:s.end], quote)
		if length < 0 {
			return nil, -1
		}
		text, i = s.window[i:i+length], i+length+1
		switch {
		case s.window[i] == quote:
			s.undoubled = append(append(s.undoubled, text...), quote)
			i++
		case len(s.undoubled) > start:
			s.undoubled = append(s.undoubled, text...)
			return s.undoubled[start:], i
		default:
			return text, i
		}
	}
}

func (s *scanner) skipSpace(i int) int {
	switch s.window[i] {
	case ' ':
		s.row.spaced = true
		return i + 1
	case '\n', '\r', s.Delimiter[0], s.Quote.first():
	default:
		s.row.tight = true
	}
	return i
}

func countLineEnds(text []byte) int64 {
	count := bytes.Count(text, []byte("\n"))
	if returns := bytes.Count(text, []byte("\r")); returns > 0 {
		count += returns - bytes.Count(text, []byte("\r\n"))
	}
	return int64(count)
}
