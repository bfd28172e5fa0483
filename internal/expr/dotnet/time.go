// Package dotnet has the times of .NET, in the culture en-US: their formats, spans and Windows time zones.
package dotnet

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"dochaul/internal/lazyregexp"
)

// A Time is a moment, or a reading of some clock.
type Time struct {
	time.Time
	// Zoneless says that it is only a reading, which Time holds as if in UTC.
	Zoneless bool
}

// ErrRange is the error of a time that .NET cannot hold.
var ErrRange = errors.New("the time is not between the years 1 and 9999")

var (
	dateLayouts  = []string{"2006-1-2T", "2006-1-2 ", "1/2/2006 ", "2006/1/2 ", "1-2-2006 ", "Mon, 2 Jan 2006 ", "January 2, 2006 ", "Jan 2, 2006 ", "2 Jan 2006 "}
	clockLayouts = []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM"}
	zoneLayouts  = []string{"", "Z07:00", " Z07:00", "Z0700", " GMT"}
)

// Parse reads ISO 8601 or a date as it is written in the United States. A time with an offset is given in UTC.
func Parse(text string) (Time, error) {
	text = strings.TrimSpace(text)
	for _, date := range dateLayouts {
		if t, err := time.Parse(date[:len(date)-1], text); err == nil {
			return Time{t, true}, nil
		}
		for _, clock := range clockLayouts {
			for _, zone := range zoneLayouts {
				if t, err := time.Parse(date+clock+zone, text); err == nil {
					return Time{t.UTC(), zone == ""}, nil
				}
			}
		}
	}
	return Time{}, fmt.Errorf("%.60q is not a time such as 2027-01-31T08:00:00Z", text)
}

// Ticks counts the tenths of a microsecond since the year 1.
func (t Time) Ticks() int64 {
	return (t.Unix()-time.Time{}.Unix())*1e7 + int64(t.Nanosecond()/100)
}

// AddMonths keeps the day, or takes the last of a month that is too short.
func (t Time) AddMonths(n int) Time {
	first := t.AddDate(0, 0, 1-t.Day()).AddDate(0, n, 0)
	t.Time = first.AddDate(0, 0, min(t.Day(), first.AddDate(0, 1, -1).Day())-1)
	return t
}

// In returns the moment of the time, which is taken to be in a zone if it has none.
func (t Time) In(zone *time.Location) time.Time {
	if !t.Zoneless {
		return t.Time.In(zone)
	}
	return SameClock(t.Time, zone)
}

// SameClock returns the time at which a zone's clocks show what those of t's zone do at t.
func SameClock(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
}

// Convert returns what the clocks of one zone show at a time in another.
func (t Time) Convert(from, to *time.Location) Time {
	return Time{SameClock(t.In(from).In(to), time.UTC), to != time.UTC}
}

var spanPattern = lazyregexp.New(`^(-?)(?:(\d{1,5})\.)?(\d{1,4}):([0-5]?\d)(?::([0-5]?\d(?:\.\d{1,7})?))?$`)

// ParseSpan reads [-][d.]hh:mm[:ss].
func ParseSpan(text string) (time.Duration, error) {
	parts := spanPattern.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return 0, fmt.Errorf("%.40q is not a time span such as 00:30:00 or 7.00:00:00", text)
	}
	days, _ := strconv.Atoi(parts[2])
	hours, _ := strconv.Atoi(parts[3])
	return time.ParseDuration(fmt.Sprintf("%s%dh%sm0%ss", parts[1], 24*days+hours, parts[4], parts[5]))
}
