package job

import (
	"fmt"
	"slices"
	"time"
)

// A Trigger starts pipelines at certain times. It has one of Cron, Recurrence and Windows.
type Trigger struct {
	Name   string `job:"-"`
	Paused bool   `job:"paused" help:"whether it is switched off"`
	// Starts may use trigger() in their arguments.
	Starts []Call `job:"starts" help:"the pipelines to start; a file's only one by default"`
	// Zone is a name that dotnet.Zone knows, or empty for UTC.
	Zone string `job:"zone" help:"the time zone; UTC by default"`

	Cron       string      `job:"cron" help:"five fields, as in '0 2 * * *'"`
	Recurrence *Recurrence `job:"schedule" help:"a schedule whose past times are dropped"`
	Windows    *Windows    `job:"windows" help:"tumbling windows, of which none is left out"`

	// Problems keep it from firing.
	Problems []Problem `job:"-"`
	Place    `job:"-"`
}

// A Period is some minutes, hours, days, weeks, months or years.
type Period struct {
	Count int
	// Unit is one of Units.
	Unit string
}

// Units are those of a Period.
var Units = []string{"minute", "hour", "day", "week", "month", "year"}

// A Recurrence fires in each period from Start on: at every combination of its lists, of
// which an empty one follows Start. With Minutes and no Hours, that is every hour.
type Recurrence struct {
	Every Period    `job:"every" help:"the period, as in '5 minutes'"`
	Start time.Time `job:"start" help:"the first moment"`
	End   time.Time `job:"end" help:"the last moment"`

	Minutes []int `job:"minutes" help:"the minutes of the hour"`
	Hours   []int `job:"hours" help:"the hours of the day"`
	// Weekdays in a monthly period may say which in the month.
	Weekdays []Weekday `job:"weekdays" help:"days such as monday or, in a month, 'friday -1' for the last"`
	// Days count from the end of the month if negative.
	Days []int `job:"days" help:"the days of the month; -1 is the last"`
}

// A Weekday is the Nth such day of a month, from its end if that is negative, or any if it is 0.
type Weekday struct {
	Day time.Weekday
	Nth int
}

// Windows lie end to end from Start on, and each is due Delay after its end.
type Windows struct {
	Every Period        `job:"every" help:"the size of a window, as in '1 hour'"`
	Start time.Time     `job:"start" help:"where the first begins"`
	End   time.Time     `job:"end" help:"where the last ends at the latest"`
	Delay time.Duration `job:"delay" help:"how long after its end a window is due"`

	AtOnce    int                `job:"at-once" help:"how many windows may run at a time; 1 by default"`
	Retries   int                `job:"retries" help:"how often a failed window is tried again"`
	RetryWait time.Duration      `job:"retry-wait" help:"how long to wait before that"`
	After     []WindowDependency `job:"after" help:"other windows that must have succeeded"`
}

// A WindowDependency is on the windows of a trigger that cover Size from Offset after a window's start.
type WindowDependency struct {
	Trigger string        `job:"trigger" help:"the trigger that has them; this one by default"`
	Offset  time.Duration `job:"offset" help:"from how long after this window's start"`
	Size    time.Duration `job:"size" help:"for how long; this window's size by default"`
}

// checkTimes finds what keeps a trigger from having any.
func (t *Trigger) checkTimes() (wrong []string) {
	if t.Cron != "" {
		if _, err := ParseCron(t.Cron); err != nil {
			wrong = append(wrong, err.Error())
		}
	}
	within := func(name string, list []int, least, most int) {
		if i := slices.IndexFunc(list, func(n int) bool { return n < least || n > most || n == 0 && least < 0 }); i >= 0 {
			wrong = append(wrong, fmt.Sprintf("%s cannot have %d", name, list[i]))
		}
	}
	if r := t.Recurrence; r != nil {
		within("minutes", r.Minutes, 0, 59)
		within("hours", r.Hours, 0, 23)
		within("days", r.Days, -31, 31)
	}
	if w := t.Windows; w != nil && (w.Delay < 0 || w.AtOnce < 0 || w.AtOnce > MaxWindowsAtOnce || w.Retries < 0) {
		wrong = append(wrong, fmt.Sprintf("at-once is from 1 to %d, and neither delay nor retries can be negative", MaxWindowsAtOnce))
	}
	return wrong
}

// MaxWindowsAtOnce bounds Windows.AtOnce, as Data Factory does.
const MaxWindowsAtOnce = 50

// String spells it as a job file does, such as "hour" or "5 minutes".
func (p Period) String() string {
	if p.Count == 1 {
		return p.Unit
	}
	return fmt.Sprintf("%d %ss", p.Count, p.Unit)
}
