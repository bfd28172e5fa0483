package schedule

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestBackFillGoesOldestFirstAndStaysSmall(t *testing.T) {
	const definition = `
parameters: {bounds: ''}
steps: [{wait: 60}, {return: '@{pipeline().parameters.bounds} @{pipeline().TriggerType}'}]
triggers:
	w:
		windows: {every: %s, start: '1990-01-01T00:00:07Z', at-once: 2}
		starts: [{run: job, with: {bounds: '@{trigger().outputs.windowStartTime} @{trigger().outputs.windowEndTime}'}}]`
	serve(t, fmt.Sprintf(definition, "5 minutes"), func(s *server) {
		s.start()
		s.same(s.ticks(), "00:05 running, 00:10 running")
		s.same(s.Triggers("")[0].Next.UTC().Format(time.DateTime), "1990-01-01 00:15:07")
		s.kill()
		s.start()
		s.pass(time.Minute)
		s.same(s.ticks(), "00:05 succeeded, 00:10 succeeded, 00:15 running, 00:20 running")
		s.same(s.returned(s.run(2)), "1990-01-01T00:05:07.0000000Z 1990-01-01T00:10:07.0000000Z TumblingWindowTrigger")
		s.define(fmt.Sprintf(definition, "hour"))
		s.pass(time.Minute)
		s.same(fmt.Sprint(len(s.runs()), strings.Contains(s.Triggers("")[0].Problem, "every 5 minutes from 1990-01-01T00:00:07Z, which cannot change")), "4 true")
	})
}

func TestWindowsHaveADelayAndAnEndThatMayMove(t *testing.T) {
	const definition = "wait: 0\ntriggers: {w: {windows: {every: 10 minutes, start: 2000-01-01, end: 2000-01-01 00:%d, delay: 3m}}}"
	serve(t, fmt.Sprintf(definition, 25), func(s *server) {
		s.start()
		s.pass(13*time.Minute - time.Second)
		s.same(s.ticks(), "")
		s.pass(time.Second)
		s.same(s.ticks(), "00:10 succeeded")
		s.must(s.PauseTrigger(s.Context(), jobFile, "w", true))
		s.pass(time.Hour)
		s.same(s.ticks(), "00:10 succeeded")
		s.must(s.PauseTrigger(s.Context(), jobFile, "w", false))
		s.same(fmt.Sprint(s.ticks(), s.Triggers("")[0].Next.IsZero()), "00:10 succeeded, 00:20 succeededtrue")
		s.define(fmt.Sprintf(definition, 30))
		s.same(s.ticks(), "00:10 succeeded, 00:20 succeeded, 00:30 succeeded")
	})
}

func TestAWindowIsRetriedAcrossAKill(t *testing.T) {
	serve(t, "fail: no\ntriggers: {w: {windows: {every: hour, start: 1999-12-31 22:00, end: 1999-12-31 23:00, retries: 2, retry-wait: 30s}}}", func(s *server) {
		s.start()
		s.pass(31 * time.Second)
		s.same(fmt.Sprint(s.ticks(), s.run(1).Attempts, s.failures()), "23:00 queued2 []")
		s.kill()
		s.start()
		s.pass(29 * time.Second)
		s.same(s.run(1).Attempts, "2")
		s.pass(5 * time.Minute)
		s.same(fmt.Sprint(s.ticks(), s.run(1).Attempts, s.failures()), "23:00 failed3 [1]")
	})
}

// needsFile is a pipeline that fails unless there is a file named after the end of its window.
const needsFile = `{steps: [{describe: "d#@{formatDateTime(pipeline().TriggerTime, 'HH')}", fields: size}]}`

func TestARerunFreesTheWindowsAfterIt(t *testing.T) {
	serve(t, "pipelines: {job: "+needsFile+"}\ntriggers: {w: {windows: {every: hour, start: 1999-12-31 19:00, end: 1999-12-31 23:00, at-once: 3, after: [{offset: -1h}]}}}", func(s *server) {
		for _, hour := range []string{"20", "22", "23"} {
			s.put(hour, "")
		}
		s.Keep = time.Minute
		s.start()
		s.same(s.ticks(), "20:00 succeeded, 21:00 failed")
		s.kill()
		s.start()
		s.same(s.ticks(), "20:00 succeeded, 21:00 failed")
		s.put("21", "")
		again, err := s.Rerun(s.Context(), 2, nil)
		s.must(err)
		s.same(s.ticks(), "20:00 succeeded, 21:00 failed, 21:00 succeeded, 22:00 succeeded, 23:00 succeeded")
		details := Describe(s.run(again.ID))
		s.same(fmt.Sprint(details.WindowStart.Hour(), details.WindowEnd.Hour(), Describe(s.run(2)).CanResume), "20 21 false")
	})
}

func TestWindowsWaitForThoseOfAnotherTrigger(t *testing.T) {
	serve(t, `
pipelines: {load: `+needsFile+`, sum: {steps: [{wait: 0}]}}
triggers:
	sums: {starts: [sum], windows: {every: 2 hours, start: 1999-12-31 17:00, end: 1999-12-31 23:00, after: [{trigger: loads}]}}
	loads: {starts: [load], paused: true, windows: {every: hour, start: 1999-12-31 17:00, end: 1999-12-31 23:00}}`, func(s *server) {
		for _, hour := range []string{"18", "19", "21", "22", "23"} {
			s.put(hour, "")
		}
		s.Keep = time.Minute
		s.start()
		s.same(s.ticks(), "")
		s.must(s.PauseTrigger(s.Context(), jobFile, "loads", false))
		s.same(s.ticks("sum"), "19:00 succeeded, 23:00 succeeded")
		s.pass(2 * time.Hour)
		s.same(s.ticks("load"), "20:00 failed") // the rest have been pruned
		s.put("20", "")
		s.must(second(s.Resume(s.Context(), s.failures()[0], nil)))
		s.same(strings.HasSuffix(s.ticks("sum"), "21:00 succeeded"), "true")
	})
}

func TestTriggersThatWaitForEachOtherAreShown(t *testing.T) {
	const definition = `
wait: 0
triggers:
	a: {windows: {every: hour, start: 1999-12-31 22:00, after: [{trigger: b}]}}
	b: {windows: {every: hour, start: 1999-12-31 22:00, after: [{trigger: a, offset: %s}]}}`
	serve(t, fmt.Sprintf(definition, "0s"), func(s *server) {
		s.start()
		s.same(strings.Contains(s.Triggers("")[0].Problem, "those of b wait for each other"), "true")
		s.define(fmt.Sprintf(definition, "-1h"))
		s.same(s.ticks(), "23:00 succeeded, 23:00 succeeded, succeeded, succeeded")
	})
}
