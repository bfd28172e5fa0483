package native

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"dochaul/internal/expr/dotnet"
	"dochaul/internal/job"
	"dochaul/internal/lazyregexp"
)

func (r *reader) trigger(j *job.Job, name, it *item) *job.Trigger {
	t := &job.Trigger{Name: name.text, Place: name.Place, Problems: r.unsupported(it)}
	if !r.is(it, mapping) {
		return t
	}
	if r.zone = ""; it.get("zone") != nil {
		parsed(r, it.get("zone"), dotnet.Zone)
		r.zone = it.get("zone").text
	}
	r.fill(it.without([]string{"unsupported"}), "a trigger", fieldsOf(t), nil)
	if t.Problems != nil {
		return t
	}
	if clocks := slices.DeleteFunc([]bool{t.Cron != "", t.Recurrence != nil, t.Windows != nil}, func(has bool) bool { return !has }); len(clocks) != 1 {
		r.wrong(name.Place, "a trigger needs one of cron, schedule and windows")
	}
	if t.Recurrence != nil && t.Recurrence.Every.Count == 0 || t.Windows != nil && (t.Windows.Every.Count == 0 || t.Windows.Start.IsZero()) {
		r.wrong(name.Place, "a schedule needs every, and windows need every and start")
	}
	switch {
	case it.get("starts") != nil:
	case len(j.Pipelines) == 1:
		t.Starts = []job.Call{{Pipeline: j.Pipelines[0].Name}}
	default:
		r.wrong(name.Place, "the file has several pipelines, so the trigger must say which it starts")
	}
	return t
}

// parseTime takes a time without an offset to be in the trigger's zone.
func (r *reader) parseTime(text string) (time.Time, error) {
	t, err := dotnet.Parse(text)
	zone, _ := dotnet.Zone(r.zone) // a wrong one has been reported
	return t.In(cmp.Or(zone, time.UTC)), err
}

var periodPattern = lazyregexp.New(`^([1-9]\d{0,5})? *([a-z]+?)s?$`)

// ParsePeriod reads one such as "5 minutes".
func ParsePeriod(text string) (job.Period, error) {
	if parts := periodPattern.FindStringSubmatch(strings.ToLower(text)); parts != nil && slices.Contains(job.Units, parts[2]) {
		count, _ := strconv.Atoi(parts[1])
		return job.Period{Count: max(count, 1), Unit: parts[2]}, nil
	}
	return job.Period{}, fmt.Errorf("%.40q is not a period such as 5 minutes, hour, 2 days, week, month or year", text)
}

var weekdayPattern = lazyregexp.New(`^([a-z]{3,})(?: +(-?[1-5]))?$`)

func parseWeekday(text string) (job.Weekday, error) {
	parts := weekdayPattern.FindStringSubmatch(strings.ToLower(text))
	for day := time.Sunday; parts != nil && day <= time.Saturday; day++ {
		if strings.HasPrefix(strings.ToLower(day.String()), parts[1]) {
			nth, _ := strconv.Atoi(parts[2])
			return job.Weekday{Day: day, Nth: nth}, nil
		}
	}
	return job.Weekday{}, fmt.Errorf("%.40q is not a weekday such as monday, or friday -1 for a month's last", text)
}

func spellWeekday(w job.Weekday) string {
	return strings.TrimSuffix(strings.ToLower(fmt.Sprint(w.Day, " ", w.Nth)), " 0")
}
