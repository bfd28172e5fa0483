package delta

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"sync"

	"dochaul/internal/connector"
	"dochaul/internal/connector/delta/deltalog"
	"dochaul/internal/connector/staged"
	"dochaul/internal/doc"
	"dochaul/internal/schema"
)

const (
	syncAppPrefix = "dochaul-sync-"
	// overwrittenProperty has the ID of the last load that replaced the rows of a sync, whose txn outlasts them.
	overwrittenProperty = "dochaul.overwritten"
)

func (t *target) Locate(dst, row []byte) []byte {
	located, start := doc.Begin(dst)
	for _, field := range t.key {
		v, _ := doc.Lookup(row, field)
		if v.IsNull() {
			return dst
		}
		located = doc.AppendField(located, field, v)
	}
	return doc.End(located, start)
}

// A mirror commits each window of a sync as one version of the table, whose log it keeps loaded.
type mirror struct {
	target *target
	// app is the sync's name in txns, and tag its name in those of data files.
	app, tag string
	marks    markFolder
	vacuum   janitor

	mu    sync.Mutex
	table *deltalog.Table
	// setup and columns are those of the table as Table tells of it.
	setup
	columns []*schema.Column
	// known has the bounds of the files as of the last try, unless the table is a log.
	known *pruner
	// last is the window that was recalled or committed, and tried has the tries at the next.
	last  ticket
	tried []ticket
	// swept says that no earlier try at the next window can have left files.
	swept bool
	// deferred has the windows that go with the next.
	deferred reserve
}

func (t *target) Mirror(_ context.Context, name string) (connector.Mirror, error) {
	m := &mirror{
		target: t, table: t.table, app: syncAppPrefix + name, tag: fmt.Sprintf("%.6x", sha256.Sum256([]byte(name))),
		marks: markFolder{t.store, path.Join(t.root, roomFolder, "marks", name)}, vacuum: janitor{store: t.store, root: t.root},
	}
	if err := staged.Decode(t.info.Setup, &m.setup); err != nil {
		return nil, err
	}
	m.last, m.Fields, t.mirror = m.committed(), nil, m
	_, err := m.adoptColumns()
	return m, err
}

// committed returns the sync's last window, as far as the loaded log tells.
func (m *mirror) committed() ticket {
	version, _ := m.table.Txn(m.app)
	return ticket(version)
}

// adoptColumns takes the columns from the loaded log, and reports whether they are others than before.
func (m *mirror) adoptColumns() (changed bool, _ error) {
	metadata := m.table.Metadata()
	if reflect.DeepEqual(metadata.Schema.Fields, m.Fields) {
		return false, nil
	}
	columns, err := columnsOf(metadata.Schema.Fields)
	var partitionBy []string
	if err == nil {
		partitionBy, err = m.target.partitionFields(m.table, columns)
	}
	if err != nil {
		return false, fmt.Errorf("cannot write to the Delta table %s: %w", m.target.root, err)
	}
	m.Fields, m.PartitionBy, m.columns = metadata.Schema.Fields, partitionBy, columns
	return true, nil
}

func (m *mirror) Birth(ctx context.Context) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.table.Refresh(ctx); err != nil {
		return "", err
	}
	metadata := m.table.Metadata()
	return metadata.ID + metadata.Configuration[overwrittenProperty], nil
}

func (m *mirror) Table() (*schema.Style, *schema.Table) {
	m.mu.Lock()
	defer m.mu.Unlock()
	table, style := published(m.columns, m.Key)
	return style, table
}

// Recall clears only drafts. A commit that an earlier process has sent may land at any time
// until its window has been taken, so the files that it would add are removed after that.
func (m *mirror) Recall(ctx context.Context) (int64, json.RawMessage, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.workspace(0).drafts.Discard(ctx); err != nil {
		return 0, nil, err
	}
	for missing := ticket(0); ; missing = m.last { // a later commit may have removed the mark meanwhile
		if err := m.table.Refresh(ctx); err != nil {
			return 0, nil, err
		}
		m.last, m.tried, m.swept = m.committed(), nil, false
		m.deferred.clear()
		if _, err := m.adoptColumns(); err != nil || m.last == 0 {
			return 0, nil, err
		}
		mark, err := m.marks.read(ctx, m.last)
		if !errors.Is(err, fs.ErrNotExist) {
			return m.last.number(), mark, err
		}
		if m.last == missing {
			return 0, nil, fmt.Errorf("%s, which tells how far the sync has come, is missing; put it back, or sync to a new table: %w",
				m.marks.path(m.last), connector.ErrGone)
		}
	}
}

// workspace returns that of a try. All have one folder of drafts, so that a later process finds it.
func (m *mirror) workspace(try ticket) *workspace {
	w := newWorkspace(m.target.store, m.target.root, m.tag)
	w.id += "-" + try.String()
	return w
}
