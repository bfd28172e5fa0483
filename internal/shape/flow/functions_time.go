package flow

import (
	"time"

	"dochaul/internal/expr/dotnet"
	"dochaul/internal/expr/java"
)

const dayMillis = 24 * 60 * 60 * 1000

func init() {
	define(map[string]function{
		"currentTimestamp": present(0, timestamp),
		"currentUTC":       present(0, timestamp),
		"currentDate":      present(1, date),
		"year":             part(time.Time.Year),
		"month":            part(func(t time.Time) int { return int(t.Month()) }),
		"dayOfMonth":       part(time.Time.Day),
		"dayOfYear":        part(time.Time.YearDay),
		"dayOfWeek":        part(func(t time.Time) int { return int(t.Weekday()) + 1 }),
		"weekOfYear":       part(func(t time.Time) int { _, week := t.ISOWeek(); return week }),
		"hour":             part(time.Time.Hour),
		"minute":           part(time.Time.Minute),
		"second":           part(time.Time.Second),
		"millisecond":      part(func(t time.Time) int { return t.Nanosecond() / 1e6 }),
		"weeks":            span(7 * dayMillis),
		"days":             span(dayMillis),
		"hours":            span(60 * 60 * 1000),
		"minutes":          span(60 * 1000),
		"seconds":          span(1000),
		"milliseconds":     span(1),
		"addDays":          moved(1, addDays),
		"subDays":          moved(-1, addDays),
		"addMonths":        moved(1, addMonths),
		"subMonths":        moved(-1, addMonths),
		"lastDayOfMonth":   strict(1, 1, dateKind, func(e *env, a []value) value { return date(endOfMonth(e.time(a[0]), 0)) }),
		"fromUTC": prepared(1, 2, 1, timestampKind, java.Zone, func(e *env, zone *time.Location, a []value) value {
			return timestamp(dotnet.SameClock(e.time(a[0]).In(zone), time.UTC))
		}),
		"toUTC": prepared(1, 2, 1, timestampKind, java.Zone, func(e *env, zone *time.Location, a []value) value {
			return timestamp(dotnet.SameClock(e.time(a[0]), zone))
		}),
	})
}

func timestamp(t time.Time) value { return scalar(timestampKind, t.UnixMilli()) }

// date returns the day that a time has in its zone, as midnight in UTC.
func date(t time.Time) value {
	_, offset := t.Zone()
	millis := t.UnixMilli() + int64(offset)*1000
	return scalar(dateKind, millis-(millis%dayMillis+dayMillis)%dayMillis)
}

// present gives the moment at which the run began, for all its rows.
func present(most int, as func(time.Time) value) function {
	return function{0, most, func(c *compiler, args []*node) expression {
		if zone, ok := prepareArgument(c, args, 0, java.Zone); ok {
			return always(as(c.now.In(zone)))
		}
		return always(null)
	}}
}

func part(of func(time.Time) int) function {
	return prepared(1, 2, 1, integerKind, java.Zone, func(e *env, zone *time.Location, a []value) value {
		return integer(of(e.time(a[0]).In(zone)))
	})
}

func span(millis int64) function {
	return strict(1, 1, longKind, func(e *env, a []value) value { return e.reckonIntegers('*', e.int(a[0]), millis, longKind) })
}

// shift adds days to a date, or milliseconds to a timestamp.
func (e *env) shift(v value, n int64) value {
	if v.kind == dateKind {
		n = e.reckonIntegers('*', n, dayMillis, longKind).n
	}
	return scalar(v.kind, e.reckonIntegers('+', v.n, n, longKind).n)
}

func moved(sign int, move func(t time.Time, n int) time.Time) function {
	return strict(2, 2, anyKind, func(e *env, a []value) value {
		return scalar(a[0].kind, move(e.time(a[0]), sign*e.count(a[1])).UnixMilli())
	})
}

func addDays(t time.Time, n int) time.Time { return t.AddDate(0, 0, n) }

// addMonths takes the last day of a month to the last day of another.
func addMonths(t time.Time, n int) time.Time {
	if last := endOfMonth(t, n); t.Day() > last.Day() || t.Equal(endOfMonth(t, 0)) {
		return last
	}
	return t.AddDate(0, n, 0)
}

func endOfMonth(t time.Time, monthsLater int) time.Time { return t.AddDate(0, monthsLater+1, -t.Day()) }
