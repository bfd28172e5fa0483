package record

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"dochaul/internal/expr/dotnet"
	"dochaul/internal/expr/java"
)

// A calendar says how dates are written as text, and read from it.
type calendar struct {
	zone *time.Location
	// formats are tried in order. The first also writes.
	formats []java.DatePattern
}

func newCalendar(o Options) *calendar {
	c := &calendar{zone: cmp.Or(o.Zone, time.UTC), formats: slices.Clone(o.DateFormats)}
	for _, text := range []string{"yyyy-MM-dd HH:mm:ss", "yyyy-MM-dd", "HH:mm:ss", "yyyyMMdd"} {
		format, _ := java.ParseDatePattern(text)
		c.formats = append(c.formats, format)
	}
	return c
}

func (c *calendar) appendDate(dst []byte, v value, format java.DatePattern) []byte {
	t := time.UnixMilli(v.n).In(c.zone)
	switch {
	case format != nil:
		return format.Append(dst, t)
	case v.kind == kindDay:
		return t.AppendFormat(dst, time.DateOnly)
	}
	return c.formats[0].Append(dst, t)
}

// readDate reads text in a format, or without one in any of the calendar's or in ISO 8601. It has to read all
// of the text: Java would stop where the format does, and so take 2030-01-02T03:04:05Z for midnight.
func (c *calendar) readDate(text []byte, format java.DatePattern) (time.Time, bool) {
	text = bytes.TrimSpace(text)
	formats := c.formats
	if format != nil {
		formats = []java.DatePattern{format}
	}
	for _, format := range formats {
		if match, ok := format.Read(text, c.zone); ok && len(match.Rest) == 0 {
			return match.Time, true
		}
	}
	if format != nil || bytes.Count(text, []byte("-")) < 2 {
		return time.Time{}, false
	}
	match, ok := java.DatePattern(nil).Read(text, c.zone)
	return match.Time, ok
}

// fromClock returns the instant at which the zone's clocks show what those of UTC do at another.
func (c *calendar) fromClock(millis int64) int64 {
	return dotnet.SameClock(time.UnixMilli(millis).UTC(), c.zone).UnixMilli()
}

// toClock undoes fromClock.
func (c *calendar) toClock(millis int64) int64 {
	_, offset := time.UnixMilli(millis).In(c.zone).Zone()
	return millis + 1000*int64(offset)
}
