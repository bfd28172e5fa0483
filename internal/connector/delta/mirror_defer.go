package delta

import (
	"context"
	"io"
	"slices"
	"time"

	"dochaul/internal/connector"
	"dochaul/internal/connector/delta/deltalog"
	"dochaul/internal/store/spool"
)

var _ connector.Deferrer = (*mirror)(nil)

// A reserve has the windows that wait for a commit. Their data files are published, and named as the
// tries at that commit are, so that a later process clears them away. Their keys lie on the local disk.
type reserve struct {
	files []*dataFile
	fresh []*deltalog.File
	logs  []keyLog
	keys  spool.File
	// inDoubt says that a commit with them may have landed, or may yet.
	inDoubt bool
}

func (r *reserve) waits() bool { return r.logs != nil }

func (r *reserve) has(name string) bool {
	return slices.ContainsFunc(r.files, func(f *dataFile) bool { return f.name == name })
}

func (m *mirror) Defer(ctx context.Context, w connector.Window) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	try := newTicket(w.Number)
	s, refusals, err := m.stageOf(ctx, w, try, true)
	if err != nil {
		return err
	}
	fresh, err := s.publishWindow(ctx)
	if err == nil {
		_, err = w.Mark(refusals)
	}
	if err == nil {
		err = m.deferred.add(s, fresh)
	}
	if err != nil {
		m.swept = false
		m.withdraw(context.WithoutCancel(ctx), s.files, try)
	}
	return err
}

// add takes a window's stage, and what publishing it returned.
func (r *reserve) add(s *stage, fresh []*deltalog.File) error {
	log, start := s.logs[0], r.keys.Size()
	if _, err := io.Copy(&r.keys, log.held); err != nil {
		return err
	}
	log.filesBefore, log.held = len(r.files), io.NewSectionReader(&r.keys, start, log.held.Size())
	for _, f := range s.files {
		r.files = append(r.files, &dataFile{Partition: f.Partition, Rows: f.Rows, name: f.name})
	}
	r.fresh, r.logs = append(r.fresh, fresh...), append(r.logs, log)
	return nil
}

// precede puts the windows before that of a published stage, and returns the files of all.
func (r *reserve) precede(s *stage, fresh []*deltalog.File) []*deltalog.File {
	s.logs[0].filesBefore = len(r.files)
	s.files, s.logs = slices.Concat(r.files, s.files), slices.Concat(r.logs, s.logs)
	for _, log := range r.logs {
		s.keyCount += log.count
	}
	return slices.Concat(r.fresh, fresh)
}

func (r *reserve) clear() {
	r.keys.Close()
	*r = reserve{}
}

// close gives up the deferred windows. Files that it cannot remove go after the next commit.
func (m *mirror) close() {
	const patience = 10 * time.Second
	if m.vacuum.stop(); m.deferred.waits() && !m.deferred.inDoubt {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		m.withdraw(ctx, m.deferred.files, 0)
	}
	m.deferred.clear()
}
