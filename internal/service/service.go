// Package service is the one layer under the console and the API: the jobs that are served, their
// runs, connections, and drafts of copies. What it returns holds no secret, once an error has been
// through Explain. What it is given is not trusted with the machine's files.
package service

import (
	"context"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"dochaul/internal/fault"
	"dochaul/internal/job"
	"dochaul/internal/runner"
	"dochaul/internal/schedule"
	"dochaul/internal/state"
	"dochaul/internal/store"
	"dochaul/internal/store/stores"
)

// A Config is what the operator has chosen.
type Config struct {
	// Path is a definition, or a folder that has some at any depth.
	Path     string
	StateDir string
	// Names has the operator's connections, besides those of the environment.
	Names job.Connections
	// Folders and Secrets are those of a job.Fence, in any spelling. Private has files that it is to seal, besides the state.
	Folders, Secrets, Private []string
	// Webhook, if set, is told of each run that fails. It may have marks such as ${env:X}.
	Webhook string
	// Workers is nil unless they do the copies.
	Workers *runner.Workers
	// Keep is how long the history is kept; for ever if it is 0.
	Keep    time.Duration
	Version string
	Log     *slog.Logger
	Now     func() time.Time
}

// A Service is safe for concurrent use.
type Service struct {
	config    Config
	fence     *job.Fence
	session   *runner.Session
	history   *state.Store
	scheduler *schedule.Scheduler
	library   *library
	added     *addedConnections
	webhook   *webhook
	tally     tally
	// inspecting has an element for each test, preview or the like that is under way.
	inspecting chan struct{}

	stopWatching context.CancelFunc
	watching     sync.WaitGroup
}

// Open reads the definitions, resumes what was interrupted, and starts firing triggers. Only Close stops it.
func Open(ctx context.Context, config Config) (_ *Service, err error) {
	if stores.Remote(config.StateDir) {
		return nil, fault.Refuse("a server cannot keep its state in an object store; name a local folder with --state")
	}
	s := &Service{config: config, session: runner.NewSession(config.StateDir), inspecting: make(chan struct{}, InspectsAtOnce)}
	s.session.SendTo(config.Workers)
	if err := s.open(ctx); err != nil {
		s.Close()
		return nil, err
	}
	ctx, s.stopWatching = context.WithCancel(context.WithoutCancel(ctx))
	s.watching.Go(func() { s.library.watch(ctx) })
	return s, nil
}

func (s *Service) open(ctx context.Context) (err error) {
	if s.config.Path, err = filepath.Abs(s.config.Path); err != nil {
		return err
	}
	if s.fence, err = s.config.fence(); err != nil {
		return err
	}
	if s.library, err = openLibrary(s.config.Path, s.fence, s.config.Log); err != nil {
		return fault.Refuse("%v", err)
	}
	if s.history, err = s.session.State(ctx); err != nil {
		return err
	}
	if s.added, err = openAdded(s.config.StateDir); err != nil {
		return err
	}
	if s.webhook, err = openWebhook(s.resolver(ctx), s.config.Webhook, s.config.Log); err != nil {
		return err
	}
	s.scheduler, err = schedule.Open(ctx, schedule.Config{
		Session: s.session, StateDir: s.config.StateDir, Keep: s.config.Keep, Log: s.config.Log, Now: s.config.Now, Ended: s.ended,
		KeepFailures: s.webhook != nil,
		Resolver:     s.resolver,
	}, s.library.catalog().definitions())
	if err != nil {
		return err
	}
	s.library.changed = s.scheduler.Load
	s.webhook.start(s.history, s.describe)
	// Only now is the state this server's alone.
	return s.added.setFence(s.fence)
}

// Close interrupts the runs, and returns when they have saved their checkpoints.
func (s *Service) Close() {
	if s.stopWatching != nil {
		s.stopWatching()
		s.watching.Wait()
	}
	if s.scheduler != nil {
		s.scheduler.Close()
	}
	s.webhook.close()
	s.session.Close()
}

// Settings returns what the operator has chosen.
func (s *Service) Settings() Settings {
	return Settings{Version: s.config.Version, Path: s.config.Path, CanSave: s.library.isFolder, Folders: s.fence.Folders, Secrets: s.fence.Secrets}
}

func (c Config) fence() (*job.Fence, error) {
	f := &job.Fence{Definitions: store.Resolve(c.Path), Sealed: []string{store.Resolve(c.StateDir)}}
	if w := c.Workers; w != nil && !stores.Remote(w.Shared.Connection) { // whoever writes there commands the workers
		f.Sealed = append(f.Sealed, store.Resolve(filepath.Join(w.Shared.Connection, w.Shared.Path)))
	}
	for _, file := range c.Private {
		if file != "" {
			f.Sealed = append(f.Sealed, store.Resolve(file))
		}
	}
	for _, folder := range c.Folders {
		if folder == "" || stores.Remote(folder) || f.Seals(store.Resolve(folder)) {
			return nil, fault.Refuse("--data takes a local folder outside the state")
		}
		f.Folders = append(f.Folders, store.Resolve(folder))
	}
	for _, mark := range c.Secrets {
		switch from, name, _ := strings.Cut(mark, ":"); {
		case name == "" || from != "env" && from != "file" && from != "keyvault":
			return nil, fault.Refuse("--allow-secret takes env:NAME, file:PATH or keyvault:URL, each of which may end in *")
		case from == "file":
			mark = "file:" + store.Resolve(name)
		}
		f.Secrets = append(f.Secrets, mark)
	}
	return f, nil
}

// resolver has the connections of this moment. What comes through the web needs it Confined.
func (s *Service) resolver(ctx context.Context) job.Resolver {
	r := runner.NewResolver(ctx, noStream{}, noStream{}, s.config.Names)
	r = s.added.current().addTo(r)
	r.Fence = s.fence
	return r
}

// noStream fails, where an empty input or a discarded output would lose documents quietly.
type noStream struct{}

var errNoStream = fault.Refuse("a server has no standard input or output for documents; name a file")

func (noStream) Read([]byte) (int, error)  { return 0, errNoStream }
func (noStream) Write([]byte) (int, error) { return 0, errNoStream }

// ended hears of each run that has ended for good.
func (s *Service) ended(stored *state.Run) {
	run := s.describe(stored)
	s.tally.end(run, stored.RequestUnits)
	if run.Status == state.Failed {
		s.webhook.wake()
	}
}
