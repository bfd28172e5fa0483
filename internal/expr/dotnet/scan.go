package dotnet

import (
	"bytes"
	"strings"
	"time"
)

// Scan reads a time that is spelled exactly in the layout. It keeps its offset. A date that is left out is 1970-01-01.
func (l Layout) Scan(text []byte) (Time, bool) {
	s := scanner{rest: text, year: 1970, month: 1, day: 1}
	for i, k := range l {
		// A point goes with the fraction after it, if that may be left out.
		optional := k.text == "." && i+1 < len(l) && l[i+1].letter == 'F'
		if !s.scan(k) && !optional {
			return Time{}, false
		}
	}
	if s.hasHalf {
		s.hour = s.hour%12 + 12*s.half
	}
	t := time.Date(s.year, time.Month(s.month), s.day, s.hour, s.minute, s.second, s.nanosecond, time.UTC)
	exists := s.year > 0 && int(t.Month()) == s.month && t.Day() == s.day
	if s.offset != 0 {
		t = SameClock(t, time.FixedZone("", s.offset))
	}
	return Time{t, !s.hasZone}, exists && len(s.rest) == 0
}

// A scanner holds the fields of a time as far as they have been read.
type scanner struct {
	rest                                               []byte
	year, month, day, hour, minute, second, nanosecond int
	// half is 1 after noon, and offset is in seconds.
	half, offset     int
	hasHalf, hasZone bool
}

func (s *scanner) scan(k token) (ok bool) {
	var ignored int
	switch least := min(k.count, 2); {
	case k.letter == 'y' && k.count <= 2:
		ok = s.number(&s.year, least, 2, 99)
		s.year = (s.year+50)%100 + 1950
		return ok
	case k.letter == 'y':
		return s.number(&s.year, k.count, max(k.count, 4), 9999)
	case k.letter == 'M' && k.count > 2:
		return s.name(&s.month, k, 12, func(i int) string { return time.Month(i).String() })
	case k.letter == 'd' && k.count > 2:
		return s.name(&ignored, k, 7, func(i int) string { return time.Weekday(i - 1).String() })
	case k.letter == 'M':
		return s.number(&s.month, least, 2, 12)
	case k.letter == 'd':
		return s.number(&s.day, least, 2, 31)
	case k.letter == 'H':
		return s.number(&s.hour, least, 2, 23)
	case k.letter == 'h':
		return s.number(&s.hour, least, 2, 12)
	case k.letter == 'm':
		return s.number(&s.minute, least, 2, 59)
	case k.letter == 's':
		return s.number(&s.second, least, 2, 59)
	case k.letter == 'f', k.letter == 'F':
		return s.fraction(k)
	case k.letter == 't':
		if s.hasHalf = true; s.word("PM"[:least]) {
			s.half = 1
			return true
		}
		return s.word("AM"[:least])
	case k.letter == 'g':
		return s.word("A.D.")
	case k.letter == 'K' && (len(s.rest) == 0 || s.rest[0] != '+' && s.rest[0] != '-'):
		s.hasZone = s.word("Z")
		return true
	case k.letter == 'K', k.letter == 'z':
		return s.zone(k.letter == 'K' || k.count > 2)
	}
	return s.word(k.text)
}

// number reads from least to most digits.
func (s *scanner) number(into *int, least, most, limit int) bool {
	n, digits := 0, 0
	for ; digits < min(most, len(s.rest)) && s.rest[digits]-'0' <= 9; digits++ {
		n = 10*n + int(s.rest[digits]-'0')
	}
	*into, s.rest = n, s.rest[digits:]
	return digits >= least && n <= limit
}

func (s *scanner) fraction(k token) bool {
	before := len(s.rest)
	s.number(&s.nanosecond, 0, k.count, 1e9)
	digits := before - len(s.rest)
	for range 9 - digits {
		s.nanosecond *= 10
	}
	return digits == k.count || k.letter == 'F'
}

// name reads one of the names from 1 to last.
func (s *scanner) name(into *int, k token, last int, nameOf func(int) string) bool {
	for *into = 1; *into <= last; *into++ {
		if name := nameOf(*into); k.count == 3 && s.word(name[:3]) || k.count > 3 && s.word(name) {
			return true
		}
	}
	return false
}

func (s *scanner) zone(withMinutes bool) bool {
	var hours, minutes int
	behind := bytes.HasPrefix(s.rest, []byte("-"))
	ok := (s.word("+") || s.word("-")) && s.number(&hours, 1, 2, 14)
	if ok && withMinutes {
		s.word(":")
		ok = s.number(&minutes, 2, 2, 59)
	}
	if s.hasZone, s.offset = true, 3600*hours+60*minutes; behind {
		s.offset = -s.offset
	}
	return ok
}

// word reads some text in any letter case, if that is next.
func (s *scanner) word(text string) bool {
	if len(s.rest) < len(text) || !strings.EqualFold(string(s.rest[:len(text)]), text) {
		return false
	}
	s.rest = s.rest[len(text):]
	return true
}
