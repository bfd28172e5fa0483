// Package java reads the date patterns, time zones and regular expressions of programs that are written in Java.
package java

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"

	"dochaul/internal/expr/dotnet"
)

// A DatePattern is one of SimpleDateFormat, in English.
type DatePattern []field

// A field is a run of one letter, or else literal text.
type field struct {
	letter  byte
	width   int
	literal string
}

const patternLetters = "yMdHhmsSaEDXZz"

// ParseDatePattern reads a pattern. The error names what is not supported. The empty pattern is nil.
func ParseDatePattern(source string) (p DatePattern, err error) {
	quoted := false
	for s := source; s != ""; {
		size, letter := 1, s[0]
		switch {
		case strings.HasPrefix(s, "''"):
			p, size = append(p, field{literal: "'"}), 2
		case letter == '\'':
			quoted = !quoted
		case quoted || letter|0x20 < 'a' || letter|0x20 > 'z':
			p = append(p, field{literal: s[:1]})
		case strings.IndexByte(patternLetters, letter) < 0:
			return nil, fmt.Errorf("the letter %c in the date pattern %.60q", letter, source)
		default:
			size = len(s) - len(strings.TrimLeft(s, s[:1]))
			p = append(p, field{letter: letter, width: size})
		}
		s = s[size:]
	}
	return p, nil
}

func (f field) isNumber() bool {
	switch f.letter {
	case 'y', 'd', 'H', 'h', 'm', 's', 'S', 'D':
		return true
	}
	return f.letter == 'M' && f.width < 3
}

// layout is Go's for a field that is no number.
func (f field) layout() string {
	switch long := f.width > 3; {
	case f.letter == 'M' && long:
		return "January"
	case f.letter == 'M':
		return "Jan"
	case f.letter == 'E' && long:
		return "Monday"
	case f.letter == 'E':
		return "Mon"
	case f.letter == 'a':
		return "PM"
	case f.letter == 'X':
		return [...]string{"Z07", "Z0700", "Z07:00"}[min(f.width, 3)-1]
	case f.letter == 'Z':
		return "-0700"
	}
	return "MST"
}

func (f field) number(t time.Time) int {
	switch f.letter {
	case 'y':
		if f.width == 2 {
			return t.Year() % 100
		}
		return t.Year()
	case 'M':
		return int(t.Month())
	case 'd':
		return t.Day()
	case 'D':
		return t.YearDay()
	case 'H':
		return t.Hour()
	case 'h':
		return (t.Hour()+11)%12 + 1
	case 'm':
		return t.Minute()
	}
	return t.Second()
}

// Append appends a time as its own zone shows it.
func (p DatePattern) Append(dst []byte, t time.Time) []byte {
	for _, f := range p {
		switch {
		case f.letter == 0:
			dst = append(dst, f.literal...)
		case f.letter == 'S':
			start := len(dst)
			dst = appendPadded(appendPadded(dst, t.Nanosecond()/1e6, 3), 0, f.width)[:start+f.width]
		case f.isNumber():
			dst = appendPadded(dst, f.number(t), f.width)
		default:
			dst = t.AppendFormat(dst, f.layout())
		}
	}
	return dst
}

func appendPadded(dst []byte, n, width int) []byte {
	var buffer [20]byte
	digits := strconv.AppendInt(buffer[:0], int64(n), 10)
	for range width - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

// A reading is the parts of a time that have been read.
type reading struct {
	year, month, day, dayOfYear, hour, minute, second, milli, offset int
	halfDay, afternoon, zoned, finer                                 bool
}

// time reports false for a day or a time that does not exist.
func (r reading) time(zone *time.Location) (time.Time, bool) {
	if r.halfDay && r.hour == 12 {
		r.hour = 0
	}
	if r.afternoon && r.hour < 12 {
		r.hour += 12
	}
	t := time.Date(r.year, time.Month(r.month), r.day, r.hour, r.minute, r.second, r.milli*1e6, time.UTC)
	ok := 1 <= r.month && r.month <= 12 && r.day >= 1 && r.hour < 24 && r.minute < 60 && r.second < 60 && (r.day <= 28 || t.Day() == r.day)
	if r.dayOfYear > 0 {
		t = t.AddDate(0, 0, r.dayOfYear-t.YearDay())
		ok = ok && t.Year() == r.year
	}
	if r.zoned {
		return t.Add(-time.Duration(r.offset) * time.Second), ok
	}
	if zone != time.UTC {
		t = dotnet.SameClock(t, zone)
	}
	return t, ok
}

// A Match is a time that was read from the start of a text.
type Match struct {
	Time time.Time
	// Rest is the text that is left, which Java ignores.
	Rest []byte
	// Finer says that digits below the millisecond were cut.
	Finer bool
}

// Read takes a time without an offset to be in zone, and reports false for one that does not exist.
// A nil pattern reads yyyy[-M[-d[ H:m[:s[.S]][zone]]]], with a T for the space if need be.
func (p DatePattern) Read(s []byte, zone *time.Location) (Match, bool) {
	r, rest, ok := p.read(s)
	if !ok {
		return Match{}, false
	}
	t, exists := r.time(zone)
	return Match{t, rest, r.finer}, exists
}

func (p DatePattern) read(s []byte) (r reading, rest []byte, ok bool) {
	r = reading{year: 1970, month: 1, day: 1}
	if p == nil {
		r, ok = r.readStandard(bytes.TrimSpace(s))
		return r, nil, ok
	}
	for i, f := range p {
		if len(f.literal) == 1 && len(s) > 0 && s[0] == f.literal[0] {
			s = s[1:]
			continue
		}
		most := 9
		if i+1 < len(p) && p[i+1].isNumber() {
			most = min(f.width, most)
		}
		if s, ok = r.read(f, s, most); !ok {
			return r, nil, false
		}
	}
	return r, s, true
}

func (r reading) readStandard(s []byte) (_ reading, ok bool) {
	s, ok = r.read(field{letter: 'y'}, s, 4)
	for i, before := range [...]string{"-", "-", " T", ":", ":", "."} {
		if !ok || len(s) == 0 || strings.IndexByte(before, s[0]) < 0 {
			break
		}
		s, ok = r.read(field{letter: "MdHmsS"[i]}, s[1:], 9)
	}
	if ok && len(s) > 0 {
		s, ok = r.read(field{letter: 'X'}, s, 0)
	}
	return r, ok && len(s) == 0
}

func (r *reading) read(f field, s []byte, mostDigits int) (rest []byte, ok bool) {
	switch {
	case f.letter == 0:
		return bytes.CutPrefix(s, []byte(f.literal))
	case f.isNumber():
		n, rest := cutNumber(s, mostDigits)
		r.set(f, n, len(s)-len(rest))
		return rest, len(rest) < len(s)
	case f.letter == 'M':
		r.month, rest, ok = cutName(s, 12, func(i int) string { return time.Month(i).String() })
	case f.letter == 'E':
		_, rest, ok = cutName(s, 7, func(i int) string { return time.Weekday(i - 1).String() })
	case f.letter == 'a':
		var half int
		half, rest, ok = cutName(s, 2, func(i int) string { return "AMPM"[2*i-2 : 2*i] })
		r.afternoon = half == 2
	default:
		r.offset, rest, ok = cutOffset(s)
		r.zoned = true
	}
	return rest, ok
}

func (r *reading) set(f field, n, digits int) {
	switch f.letter {
	case 'y':
		if r.year = n; digits == 2 && 0 < f.width && f.width <= 2 { // from 80 years ago on
			first := time.Now().Year() - 80
			r.year = first + (n-first%100+100)%100
		}
	case 'M':
		r.month = n
	case 'd':
		r.day = n
	case 'D':
		r.dayOfYear = n
	case 'H', 'h':
		r.hour, r.halfDay = n, f.letter == 'h'
	case 'm':
		r.minute = n
	case 's':
		r.second = n
	case 'S':
		for r.milli = n * 1000; digits > 0; digits-- {
			r.finer = r.finer || r.milli%10 != 0
			r.milli /= 10
		}
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func cutNumber(s []byte, mostDigits int) (n int, rest []byte) {
	for ; mostDigits > 0 && len(s) > 0 && isDigit(s[0]); mostDigits-- {
		n, s = 10*n+int(s[0]-'0'), s[1:]
	}
	return n, s
}

// cutName reads one of the names with the numbers from 1 to count, or its first three letters.
func cutName(s []byte, count int, nameOf func(int) string) (number int, rest []byte, ok bool) {
	for i := 1; i <= count; i++ {
		name := nameOf(i)
		for _, size := range [...]int{len(name), min(len(name), 3)} {
			if len(s) >= size && strings.EqualFold(string(s[:size]), name[:size]) {
				return i, s[size:], true
			}
		}
	}
	return 0, s, false
}

// cutOffset reads the likes of Z, UTC, +01, -0130 and GMT+1:30, as seconds east.
func cutOffset(s []byte) (seconds int, rest []byte, ok bool) {
	_, s, ok = cutName(s, 3, func(i int) string { return [...]string{"Z", "UTC", "GMT"}[i-1] })
	if len(s) < 2 || s[0] != '+' && s[0] != '-' || !isDigit(s[1]) {
		return 0, s, ok
	}
	hours, rest := cutNumber(s[1:], 2)
	minutes, rest := cutNumber(bytes.TrimPrefix(rest, []byte(":")), 2)
	if seconds = (hours*60 + minutes) * 60; s[0] == '-' {
		seconds = -seconds
	}
	return seconds, rest, true
}
