// Package schedule fires triggers, queues runs, and supervises syncs, for a server.
//
// A tick or a request becomes a run in the history, in the transaction that moves its trigger's
// position, and stays pending there until its end has been dealt with. So all that a Scheduler
// holds can be read again after a kill. Nothing starts before what led to it is stored.
package schedule

import (
	"cmp"
	"context"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"dochaul/internal/fault"
	"dochaul/internal/job"
	"dochaul/internal/pipeline"
	"dochaul/internal/runner"
	"dochaul/internal/state"
)

const (
	defaultQueueLimit = 10
	// lookEvery is how soon a change of the wall clock is noticed, since timers do not follow it.
	lookEvery = 10 * time.Second
	// saveAgainAfter is the wait after the state has failed.
	saveAgainAfter = time.Second
	// idleAfter is how long after its last run the server gives back its memory.
	idleAfter = 3 * time.Second
	// The history is pruned a while after the start, and then now and again.
	firstPruneAfter, pruneEvery = 5 * time.Second, time.Hour
)

// A Config sets up a Scheduler.
type Config struct {
	// Session is shared by all runs, and has its state in StateDir. The caller closes it after the Scheduler.
	Session  *runner.Session
	StateDir string
	// Resolver is asked as each attempt starts, so that it has the connections of that moment.
	Resolver func(context.Context) job.Resolver
	// Ended, if set, hears of each run that has ended for good, so not of one that will be tried again. Of a sync
	// that keeps failing it hears once. It is called with no lock held, one call at a time, and should be quick.
	Ended func(run *state.Run)
	// KeepFailures has the failures among those stored with the run's end, for state.Store.NextFailure.
	KeepFailures bool
	// Keep is how long the history is kept; for ever if it is 0.
	Keep time.Duration
	// QueueLimit is how many runs of one job may wait; 10 by default.
	QueueLimit int
	// Log may be nil.
	Log *slog.Logger
	// Now is the wall clock; time.Now by default.
	Now func() time.Time

	// Tests put others in the place of pipeline.Run and freeMemory.
	perform func(context.Context, *job.Job, pipeline.Options) (pipeline.Result, error)
	idle    func()
}

// A Scheduler is safe for concurrent use.
type Scheduler struct {
	config  Config
	history *state.Store
	// ctx is that of all work, which stop ends.
	ctx     context.Context
	stop    context.CancelFunc
	release func()
	// nudge has the loop look again.
	nudge   chan struct{}
	workers sync.WaitGroup
	closing sync.Once

	mu sync.Mutex
	// incoming are the definitions that have yet to take effect, if it is not nil.
	incoming    []*Definition
	definitions map[string]*loaded
	lanes       map[state.JobID]*lane
	syncs       map[state.JobID]*supervised
	// unsaved is what has been decided and is not stored yet, and ended the runs that are to be told of once it is.
	unsaved []func(*state.Change)
	ended   []*state.Run
	// wakeAt is when the loop has to look again.
	wakeAt time.Time
	idle   *time.Timer
}

// Open takes the state for this server alone, resumes what was interrupted, and starts firing triggers. Only Close stops it.
func Open(ctx context.Context, config Config, definitions []*Definition) (_ *Scheduler, err error) {
	config.QueueLimit = cmp.Or(config.QueueLimit, defaultQueueLimit)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	if config.Now == nil {
		config.Now = time.Now
	}
	if config.perform == nil {
		config.perform = pipeline.Run
	}
	if config.idle == nil {
		config.idle = freeMemory
	}
	s := &Scheduler{
		config: config, nudge: make(chan struct{}, 1), incoming: append([]*Definition{}, definitions...),
		lanes: map[state.JobID]*lane{}, syncs: map[state.JobID]*supervised{},
	}
	if s.history, err = config.Session.State(ctx); err != nil {
		return nil, err
	}
	if s.release, err = s.history.Serve(ctx); err != nil {
		return nil, err
	}
	s.ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.idle = time.AfterFunc(idleAfter, s.rest)
	s.mu.Lock()
	if err = s.recall(); err == nil {
		err = s.advance()
	}
	s.mu.Unlock()
	if err != nil {
		s.Close()
		return nil, err
	}
	s.workers.Go(s.loop)
	if config.Keep > 0 {
		s.workers.Go(s.keepPruning)
	}
	return s, nil
}

// Close interrupts the runs, and returns when they have saved their checkpoints.
func (s *Scheduler) Close() {
	s.closing.Do(func() {
		s.mu.Lock()
		s.stop()
		s.mu.Unlock()
		s.workers.Wait()
		s.idle.Stop()
		s.look()
		s.release()
	})
}

func (s *Scheduler) loop() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-s.nudge:
		case <-timer.C:
		}
		timer.Reset(s.look())
	}
}

// look advances, tells of the runs that have ended, and returns how long nothing needs doing.
func (s *Scheduler) look() time.Duration {
	s.mu.Lock()
	if err := s.advance(); err != nil {
		s.mu.Unlock()
		s.config.Log.Error("nothing can be started", "error", err)
		return saveAgainAfter
	}
	ended, wakeAt := s.ended, s.wakeAt
	s.ended = nil
	s.mu.Unlock()
	for _, run := range ended {
		if s.config.Ended != nil {
			s.config.Ended(run)
		}
	}
	return time.Until(wakeAt)
}

// advance does all that is due. It and the rest of the unexported methods need s.mu, unless they take it.
func (s *Scheduler) advance() error {
	if err := s.save(); err != nil || s.ctx.Err() != nil {
		return err
	}
	s.wakeAt = time.Now().Add(lookEvery)
	now := s.now()
	for _, d := range s.definitions {
		for _, t := range d.triggers {
			s.fire(t, now)
		}
	}
	if err := s.reload(now); err != nil {
		return err
	}
	for _, d := range s.definitions {
		for _, t := range d.triggers {
			if err := s.openWindows(t, now); err != nil {
				return err
			}
		}
	}
	if err := cmp.Or(s.supervise(), s.save()); err != nil {
		return err
	}
	s.dispatch()
	return nil
}

// now is the wall clock, as exact as the history keeps it.
func (s *Scheduler) now() time.Time { return s.config.Now().Truncate(time.Millisecond) }

// wakeIn has the loop look again after some time at the latest.
func (s *Scheduler) wakeIn(wait time.Duration) {
	if wait < time.Until(s.wakeAt) {
		s.wakeAt = time.Now().Add(wait)
	}
}

func (s *Scheduler) wake() {
	select {
	case s.nudge <- struct{}{}:
	default:
	}
}

// decide has a change stored with the next save.
func (s *Scheduler) decide(change func(*state.Change)) { s.unsaved = append(s.unsaved, change) }

// save stores all that has been decided in one transaction. If that fails, it is all still to be stored.
func (s *Scheduler) save() error {
	if s.unsaved == nil {
		return nil
	}
	err := s.history.Change(context.Background(), func(c *state.Change) {
		for _, change := range s.unsaved {
			change(c)
		}
	})
	if err == nil {
		s.unsaved = nil
	}
	return err
}

// act carries out what a user asks for, on a scheduler that is up to date, and starts what follows from it.
func (s *Scheduler) act(do func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.wake()
	if s.ctx.Err() != nil {
		return refuse(ErrConflict, "the server is shutting down")
	}
	if err := s.advance(); err != nil {
		return err
	}
	if err := do(); err != nil {
		return err
	}
	return s.advance()
}

// rest frees the buffers of past runs, unless more are under way. Continuous syncs always are.
func (s *Scheduler) rest() {
	s.mu.Lock()
	busy := false
	for id, l := range s.lanes {
		busy = busy || len(l.running) > 0 && s.syncs[id] == nil
	}
	s.mu.Unlock()
	if !busy {
		s.config.idle()
	}
}

// freeMemory collects twice, since a pool keeps its buffers through one collection.
func freeMemory() {
	debug.FreeOSMemory()
	debug.FreeOSMemory()
}

func (s *Scheduler) keepPruning() {
	for wait := firstPruneAfter; fault.Sleep(s.ctx, wait) == nil; wait = pruneEvery {
		switch pruned, err := s.history.Prune(s.ctx, s.now().Add(-s.config.Keep)); {
		case err != nil && s.ctx.Err() == nil:
			s.config.Log.Error("the history cannot be pruned", "error", err)
		case pruned > 0:
			s.config.Log.Info("the history was pruned", "runs", pruned)
		}
	}
}
