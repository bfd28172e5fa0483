package delta

import (
	"context"
	"io"
	"reflect"
	"slices"

	"dochaul/internal/connector"
	"dochaul/internal/connector/delta/deltalog"
	"dochaul/internal/schema"
	"dochaul/internal/store/spool"
)

var _ connector.Deferrer = (*mirror)(nil)

// A reserve has the windows that wait for a commit. Their data files are published, and named as the
// tries at that commit are, so that a later process clears them away. Their keys lie on the local disk.
type reserve struct {
	// layout is nil if there are none. It has just the columns of base, which were the table's.
	layout *layout
	base   []*schema.Column

	files []*dataFile
	fresh []*deltalog.File
	logs  []keyLog
	keys  spool.File
}

func (l *layout) has(fields []deltalog.Field) bool {
	return reflect.DeepEqual(l.metadata.Schema.Fields, fields)
}

func (m *mirror) Defer(ctx context.Context, w connector.Window) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	try := newTicket(w.Number)
	s, refusals, err := m.stageOf(ctx, w, try)
	if err != nil {
		return err
	}
	if !s.has(m.Fields) {
		return schema.ErrMisfit
	}
	fresh, err := s.publishWindow(ctx)
	if err == nil {
		_, err = w.Mark(refusals)
	}
	if err == nil {
		err = m.deferred.add(s, fresh, m.columns)
	}
	if err != nil {
		m.swept = false
		m.withdraw(context.WithoutCancel(ctx), s.files, try)
	}
	return err
}

// add takes a window's stage, and what publishing it returned.
func (r *reserve) add(s *stage, fresh []*deltalog.File, base []*schema.Column) error {
	log, start := s.logs[0], r.keys.Size()
	if _, err := io.Copy(&r.keys, log.held); err != nil {
		return err
	}
	log.filesBefore, log.held = len(r.files), io.NewSectionReader(&r.keys, start, log.held.Size())
	for _, f := range s.files {
		r.files = append(r.files, &dataFile{Partition: f.Partition, Rows: f.Rows, name: f.name})
	}
	r.layout, r.base, r.fresh, r.logs = s.layout, base, append(r.fresh, fresh...), append(r.logs, log)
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
