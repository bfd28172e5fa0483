package delta

import (
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"dochaul/internal/connector"
	"dochaul/internal/connector/delta/deltalog"
	"dochaul/internal/schema"
)

func (m *mirror) Commit(ctx context.Context, w connector.Window) (notes []string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.table.Refresh(ctx); err != nil {
		return nil, err
	}
	if m.table.Sweeps = ""; isOurTable(m.table) {
		m.table.Sweeps = filePrefix
	}
	var warnings []string
	m.table.Warn = func(err error) { warnings = append(warnings, err.Error()) }
	switch now := m.committed(); {
	case slices.Contains(m.tried, now) && now.number() == w.Number:
	case now == m.last && now.number() == w.Number:
		return nil, nil
	case now != m.last || now.number() != w.Number-1:
		return nil, fmt.Errorf("%s: %w", m.target.root, connector.ErrRival)
	default:
		// What looks like a rival may be an earlier try that has landed late.
		if notes, err = m.try(ctx, w); err != nil && !slices.Contains(m.tried, m.committed()) {
			return nil, err
		}
	}
	notes = append(notes, m.settle(ctx)...)
	return append(notes, warnings...), nil
}

// try commits the next window, or leaves nothing of it unless the outcome is in doubt.
func (m *mirror) try(ctx context.Context, w connector.Window) (notes []string, err error) {
	ours := newTicket(w.Number)
	s, refusals, err := m.stageOf(ctx, w, ours, false)
	if err != nil {
		return nil, err
	}
	m.tried = append(m.tried, ours)
	defer func(own []*dataFile) {
		if errors.Is(err, deltalog.ErrUnsettled) {
			m.deferred.inDoubt = true
		} else if err != nil {
			m.withdraw(context.WithoutCancel(ctx), own, ours)
		}
	}(s.files)
	fresh, err := s.publishWindow(ctx)
	if err != nil {
		return nil, err
	}
	mark, err := w.Mark(refusals)
	if err != nil {
		return nil, err
	}
	if err := m.marks.write(ctx, ours, mark); err != nil {
		return nil, err
	}
	notes, err = s.commitFiles(ctx, m.table, intent{
		mode: m.target.options.Mode, txn: deltalog.Txn{AppID: m.app, Version: int64(ours)}, follows: int64(m.last),
		base: m.columns, vectors: m.target.options.DeletionVectors, known: m.known,
	}, m.deferred.precede(s, fresh), false)
	if _, stale := errors.AsType[changedColumnError](err); stale && m.deferred.waits() {
		return nil, fmt.Errorf("another writer changed the columns of %s while the sync was catching up: run it again", m.target.root)
	} else if stale {
		if _, err = m.adoptColumns(); err == nil {
			return nil, schema.ErrMisfit
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.target.root, err)
	}
	return notes, nil
}

// stageOf returns a stage that is filled with a window. It touches nothing. Deferred windows keep the columns
// as they were before the first, so each try at their commit fits if one does, and all that have one number hold the same changes.
func (m *mirror) stageOf(ctx context.Context, w connector.Window, try ticket, defers bool) (*stage, []connector.Refusal, error) {
	if !m.deferred.waits() {
		if changed, err := m.adoptColumns(); err != nil {
			return nil, nil, err
		} else if changed && w.Table != nil {
			return nil, nil, schema.ErrMisfit
		}
	}
	pieces := piecesOf(w)
	l, err := m.layoutFor(w.Table, pieces)
	if err != nil {
		return nil, nil, err
	}
	if (defers || m.deferred.waits()) && !reflect.DeepEqual(l.metadata.Schema.Fields, m.Fields) {
		return nil, nil, schema.ErrMisfit
	}
	s, err := newStage(m.workspace(try), l, false, nil)
	if err != nil {
		return nil, nil, err
	}
	if !m.target.options.Mode.Adds() {
		m.known = newPruner(m.table.Metadata(), m.columns, l.keys, m.table.All(), m.known)
	}
	refusals, err := s.fill(ctx, pieces, m.known)
	return s, refusals, err
}

// layoutFor returns that of a window. Wanted is nil if the table's columns are to do.
func (m *mirror) layoutFor(wanted *schema.Table, pieces []*piece) (*layout, error) {
	has := func(action connector.Action) bool {
		return slices.ContainsFunc(pieces, func(p *piece) bool { return p.action == action })
	}
	_, naming := published(nil, m.Key)
	var err error
	columns := m.columns
	switch {
	case wanted != nil:
		columns = wanted.Columns
	case has(connector.Put) && slices.ContainsFunc(m.Key, m.isUnclassed):
		return nil, schema.ErrMisfit
	case columns == nil: // an empty table has its key
		columns, err = withFields(nil, m.Key, *naming)
	}
	if err == nil {
		columns, err = m.target.columnsFor(m.setup, m.columns, columns)
	}
	if err != nil {
		return nil, err
	}
	if has(connector.Mark) {
		c, err := columnFor(columns, connector.OpField, opValue(0), *naming)
		if err != nil {
			return nil, err
		}
		columns = extend(columns, []*schema.Column{c})
	}
	return m.target.layoutOf(m.setup, columns)
}

// isUnclassed reports whether a field has a column of text that has not been a key so far, and would take 1 for "1".
func (m *mirror) isUnclassed(field string) bool {
	c := holding(m.columns, field)
	return c != nil && c.Type == schema.Text && c.Main == "" && c.Fixed == nil
}

// withdraw removes what a try has written that was not committed. What it cannot remove goes after the window's commit.
func (m *mirror) withdraw(ctx context.Context, files []*dataFile, try ticket) {
	var names []string
	for _, f := range files {
		names = append(names, f.name)
	}
	w := m.workspace(try)
	_ = errors.Join(w.remove(ctx, names), m.marks.remove(ctx, try), w.drafts.Discard(ctx))
}

// settle follows the commit of a window. It never fails that, and returns notes on what went wrong.
func (m *mirror) settle(ctx context.Context) (notes []string) {
	before, littered := m.last, !m.swept || len(m.tried) > 1
	m.last, m.tried, m.swept = m.committed(), nil, true
	defer m.deferred.clear()
	_, _ = m.adoptColumns() // the next window meets any error again
	w, options := m.workspace(m.last), m.target.options
	var err error
	if littered {
		tries := filePrefix + m.tag + "-" + spellNumber(m.last.number())
		err = errors.Join(m.marks.sweep(ctx, m.last), w.removeWhere(ctx, func(name string) bool {
			return strings.HasPrefix(path.Base(name), tries) && !w.owns(name) && !m.deferred.has(name) && m.table.File(deltalog.EncodePath(name)) == nil
		}))
	} else {
		err = m.marks.remove(ctx, before)
	}
	notes = compact(ctx, w, m.table, m.style(options))
	if err = errors.Join(err, w.drafts.Discard(context.WithoutCancel(ctx))); err != nil && ctx.Err() == nil {
		notes = append(notes, "some temporary files are left: "+err.Error())
	}
	return append(notes, m.vacuum.tend(ctx, m.table)...)
}
