package csv

import "bytes"

// cutLong is cut for a dialect that is not terse.
func (s *scanner) cutLong() bool {
	text, cells, written, i, lines := s.window[:s.end], s.row.cells[:0], s.row.written[:0], s.start, int64(1)
	s.row.misquoted, s.undoubled = false, s.undoubled[:0]
	if s.LineEnd != "" && s.drained && !s.EmptyRows && len(bytes.TrimLeft(text[i:], "\r\n")) == 0 { // an editor's last line break is no row
		s.start, i = s.end, s.end
	}
	if s.Comment.starts(text[i:]) {
		for i < s.end && s.lineEndAt(text[i:]) == 0 {
			i++
		}
	}
	for {
		c, end := s.cutCell(i)
		if end < 0 {
			return false
		}
		if s.LineEnd == "" && (c.quoted || s.Escape != "") {
			lines += countLineEnds(text[i:end])
		}
		cells, written = addCell(cells, written, c)
		if i = end; i == s.end || s.lineEndAt(text[i:]) > 0 {
			break
		}
		i += len(s.Delimiter)
	}
	next := i + s.lineEndAt(text[i:])
	if next == s.end && !s.drained {
		return false
	}
	s.row.cells, s.row.written, s.row.text, s.row.line = cells, written, text[s.start:i], s.at.Lines+1
	s.at = Position{s.at.Offset + int64(next-s.start), s.at.Lines + lines}
	s.start = next
	return true
}

// cutCell returns the cell that starts at i and its end, or -1 if its closing quote is not in the window.
func (s *scanner) cutCell(i int) (c cell, end int) {
	if s.Positional {
		return s.cutRecordCell(i)
	}
	start := i
	if s.Quote.starts(s.window[i:s.end]) {
		if c.text, i = s.cutEscaped(i + len(s.Quote)); i < 0 {
			return c, -1
		}
		c.quoted = true
	}
	bare, end := s.cutBare(i)
	switch {
	case !c.quoted:
		c.text = bare
	case end > i && s.Delimiter == "": // the quotes were part of the line
		c = cell{text: s.window[start:end]}
	case end > i:
		s.row.misquoted = true
	}
	return c, end
}

// lineEndAt returns the size of the line end that text starts with, or 0.
func (d *Dialect) lineEndAt(text []byte) int {
	switch {
	case d.LineEnd != "" && d.LineEnd != None && d.LineEnd.starts(text):
		return len(d.LineEnd)
	case d.LineEnd != "" || len(text) == 0:
		return 0
	case text[0] == '\r' && len(text) > 1 && text[1] == '\n':
		return 2
	case text[0] == '\r' || text[0] == '\n':
		return 1
	}
	return 0
}

// endsCell reports whether text starts with a delimiter or a line end.
func (d *Dialect) endsCell(text []byte) bool {
	return d.Delimiter.starts(text) || d.lineEndAt(text) > 0
}
