package schedule

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"dochaul/internal/state"
)

// maxWaiting bounds the windows of a trigger that are set aside. At that, it goes no further.
const maxWaiting = 1000

// A waitingWindow is set aside, since one that it depends on has failed, and later ones may not depend on that.
type waitingWindow struct {
	number int64
	// behind is the last obstacle that was found, until that succeeds.
	behind *obstacle
}

// An obstacle is a window that has not succeeded.
type obstacle struct {
	trigger state.TriggerID
	number  int64
	// stuck says that it will not without the user's help. Unreached says that its trigger has yet to come to it.
	stuck, unreached bool
}

// readWindows reads those that are waiting, and makes sure that their numbers still mean the same.
func (s *Scheduler) readWindows(t *trigger) error {
	if t.windows == nil {
		return nil
	}
	tiling := fmt.Sprintf("every %s from %s", t.Windows.Every, t.windows.bound(0).UTC().Format(time.RFC3339))
	if !fixed(t.Windows.Every) {
		tiling += " in " + t.windows.zone.String()
	}
	if t.position.Window > 0 && t.position.Tiling != tiling {
		t.problem = "its windows have been " + t.position.Tiling + ", which cannot change; for others, give the trigger another name"
		return nil
	}
	t.position.Tiling = tiling
	numbers, err := s.history.WaitingWindows(context.Background(), t.id)
	for _, number := range numbers {
		t.waiting = append(t.waiting, &waitingWindow{number: number})
	}
	return err
}

// openWindows queues a trigger's windows that are due, oldest first, as far as its at-once and their dependencies allow.
func (s *Scheduler) openWindows(t *trigger, now time.Time) error {
	if t.windows == nil || t.problem != "" || t.paused() {
		return nil
	}
	room := cmp.Or(t.Windows.AtOnce, 1) - len(s.pendingWindows(t))
	for i := 0; i < len(t.waiting) && room > 0; i++ {
		w := t.waiting[i]
		if w.behind != nil && !w.behind.unreached {
			continue
		}
		var err error
		if w.behind, err = s.obstacleTo(t, w.number); err != nil {
			return err
		}
		if w.behind == nil {
			s.queueWindow(t, w.number, now)
			t.waiting = slices.Delete(t.waiting, i, i+1)
			i, room = i-1, room-1
		}
	}
	due := t.windows.dueBy(now)
	for at := &t.position.Window; *at < due && room > 0; s.moved(t) {
		switch behind, err := s.obstacleTo(t, *at); {
		case err != nil:
			return err
		case behind == nil:
			s.queueWindow(t, *at, now)
			room--
		case !behind.stuck || len(t.waiting) >= maxWaiting:
			return nil
		default:
			w := state.Window{Trigger: t.id, Number: *at}
			t.waiting = append(t.waiting, &waitingWindow{w.Number, behind})
			s.decide(func(c *state.Change) { c.SetWindow(w, 0) })
		}
		*at++
	}
	if due < t.windows.count() {
		s.wakeIn(t.windows.due(due).Sub(s.config.Now()))
	}
	return nil
}

// pendingWindows returns the numbers of those of a trigger that are queued or under way.
func (s *Scheduler) pendingWindows(t *trigger) (numbers []int64) {
	for _, id := range t.jobs {
		for _, e := range s.entries(id) {
			if e.Window != nil && e.storedWindow().Trigger == t.id && !slices.Contains(numbers, e.Window.Number) {
				numbers = append(numbers, e.Window.Number)
			}
		}
	}
	return numbers
}

func (t *trigger) window(number int64) *window {
	w := t.windows
	return &window{number, w.bound(number), w.bound(number + 1), w.AtOnce, w.Retries, w.RetryWait}
}

func (s *Scheduler) queueWindow(t *trigger, number int64, now time.Time) {
	w := t.window(number)
	for call := range t.jobs {
		e := s.newTick(t, call, w.End, now, w)
		s.enqueue(e)
		s.decide(func(c *state.Change) {
			c.Add(e.run)
			c.SetWindow(e.storedWindow(), e.run.ID)
		})
	}
}

// obstacleTo returns a window that one depends on and that has not succeeded, or nil. Time that no window covers holds nothing up.
func (s *Scheduler) obstacleTo(t *trigger, number int64) (*obstacle, error) {
	w := t.window(number)
	for _, dependency := range t.Windows.After {
		other := t.definition.trigger(cmp.Or(dependency.Trigger, t.Name))
		if other.problem != "" {
			return &obstacle{unreached: true}, nil
		}
		from := w.Start.Add(dependency.Offset)
		first, last := other.windows.covering(from, from.Add(cmp.Or(dependency.Size, w.End.Sub(w.Start))))
		if other == t {
			last = min(last, number-1)
		}
		if last < first {
			continue
		}
		if last >= other.position.Window {
			return &obstacle{unreached: true}, nil
		}
		i, _ := slices.BinarySearchFunc(other.waiting, first, func(w *waitingWindow, n int64) int { return cmp.Compare(w.number, n) })
		if i < len(other.waiting) && other.waiting[i].number <= last {
			return &obstacle{trigger: other.id, number: other.waiting[i].number, stuck: true}, nil
		}
		if err := s.save(); err != nil {
			return nil, err
		}
		if found, pending, err := s.history.UnfinishedWindow(context.Background(), other.id, first, last); found >= 0 || err != nil {
			return &obstacle{trigger: other.id, number: found, stuck: !pending, unreached: err != nil}, err
		}
	}
	return nil, nil
}

// closeWindow records that the run of one has succeeded, and has those behind it looked at again.
func (s *Scheduler) closeWindow(e *entry) {
	closed := e.storedWindow()
	s.decide(func(c *state.Change) { c.DropWindow(closed) })
	for _, t := range cmp.Or(s.definitions[e.run.Source], new(loaded)).triggers {
		for _, w := range t.waiting {
			if w.behind != nil && w.behind.trigger == closed.Trigger && w.behind.number == closed.Number {
				w.behind = nil
			}
		}
	}
}
