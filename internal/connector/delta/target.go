package delta

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"

	"dochaul/internal/connector"
	"dochaul/internal/connector/delta/deltalog"
	"dochaul/internal/connector/staged"
	"dochaul/internal/doc"
	"dochaul/internal/schema"
)

// createdProperty marks the tables that we created, which are the only ones that we vacuum.
const createdProperty = "dochaul.created"

// A target writes each load as one version of a table.
type target struct {
	*connection
	root    string
	options connector.WriteOptions
	info    connector.TargetInfo
	table   *deltalog.Table
	// key names the fields of the documents that identify a row.
	key []string
	// mirror is set once a sync has asked for it.
	mirror *mirror

	// These are set by attach.
	stage *stage
	base  []*schema.Column
	// depot is that of a load in shares, and share names the one that this target writes, if any.
	depot *depot
	share string
	// keying is set by Prepare, unless the mode only adds.
	keying *keying
	// releaseKeys is set while that has the table's keys.
	releaseKeys func()
}

// A setup is what the table was when a load began.
type setup struct {
	// Fields are empty if there was no table.
	Fields []deltalog.Field `json:"fields,omitempty"`
	// Key and PartitionBy name fields of the documents.
	Key         []string `json:"key"`
	PartitionBy []string `json:"partitionBy,omitempty"`
	// Compression is what the table asked for. It is kept here since the parts of one file must agree.
	Compression string `json:"compression,omitempty"`
	// Opened says that the load has a depot, and MadeFolder that the table's folder was made for that.
	Opened     bool `json:"opened,omitempty"`
	MadeFolder bool `json:"madeFolder,omitempty"`
}

func (s setup) style(options connector.WriteOptions) style {
	return style{key: s.Key, partitionBy: s.PartitionBy, compression: cmp.Or(options.Compression, s.Compression), mode: options.JSONMode}
}

func (t *target) Info() connector.TargetInfo { return t.info }

// attach points the target at the load's stage, as far as that is confirmed.
func (t *target) attach(load connector.Load) (err error) {
	var began setup
	if err := cmp.Or(staged.Decode(load.Setup, &began), t.Close()); err != nil {
		return err
	}
	if t.base, err = columnsOf(began.Fields); err != nil {
		return err
	}
	columns := t.base
	if load.Table != nil {
		if columns, err = t.columnsFor(began, t.base, load.Table.Columns); err != nil {
			return err
		}
	}
	l, err := t.layoutOf(began, columns)
	if err != nil {
		return err
	}
	w := newWorkspace(t.store, t.root, load.ID)
	if t.depot, t.share = nil, ""; load.Shared || load.Share != nil {
		t.depot = newDepot(t.store, t.root, load.ID)
	}
	if load.Share != nil {
		t.share = load.Share.String()
		w = t.depot.workspaceOf(t.share)
	}
	if t.stage, err = newStage(w, l, !t.options.Mode.Adds(), load.Receipt); err != nil {
		return err
	}
	if load.Share == nil {
		t.stage.depot = t.depot
	}
	if t.keepsColumns() && load.Receipt == nil {
		for _, c := range columns {
			t.stage.unfed.names = append(t.stage.unfed.names, c.Name)
		}
	}
	return nil
}

func (t *target) keepsColumns() bool {
	return t.options.KeepColumns && (t.options.Mode == connector.Upsert || t.options.Mode == connector.Update)
}

// columnsFor extends a table's columns by the wanted ones, and by those that its partitions and merges need.
func (t *target) columnsFor(began setup, base, wanted []*schema.Column) ([]*schema.Column, error) {
	needed := began.PartitionBy
	if sync := t.options.Sync; !t.options.Mode.Adds() || sync != nil && !sync.Log {
		needed = slices.Concat(began.Key, needed)
	}
	_, naming := published(nil, began.Key)
	wanted, err := withFields(wanted, needed, *naming)
	return extend(base, wanted), err
}

func (t *target) layoutOf(began setup, columns []*schema.Column) (*layout, error) {
	metadata := deltalog.NewMetadata(deltalog.Type{Kind: deltalog.Struct, Fields: began.Fields}, nil)
	metadata.Configuration = withProperty(metadata.Configuration, createdProperty, "true")
	return newLayout(began.style(t.options), metadata, columns)
}

func withProperty(configuration map[string]string, key, value string) map[string]string {
	with := map[string]string{}
	maps.Copy(with, configuration)
	with[key] = value
	return with
}

func (t *target) Prepare(ctx context.Context, load connector.Load) (json.RawMessage, error) {
	if err := t.attach(load); err != nil {
		return nil, err
	}
	if load.Share != nil {
		if err := t.depot.checkOpen(ctx); err != nil {
			return nil, err
		}
	} else if load.Shared {
		return t.depot.open(ctx, load.Setup)
	}
	if mode := t.options.Mode; !mode.Adds() {
		t.keying = &keying{deletes: func(int) bool { return mode == connector.Delete }}
	}
	if t.options.Mode == connector.Update {
		if err := t.readPresentKeys(ctx, load); err != nil {
			return nil, err
		}
	}
	return load.Setup, t.stage.resume(ctx)
}

func (t *target) readPresentKeys(ctx context.Context, load connector.Load) (err error) {
	if err := t.checkKeysUnchanged(); err != nil {
		return err
	}
	read := func() (*keySet, error) { return newKeySet(ctx, t.stage.workspace, t.table, t.stage.layout) }
	if load.Share != nil {
		t.keying.present, t.releaseKeys, err = keySets.borrow(path.Join(t.info.Identity, load.ID), read)
		return err
	}
	t.keying.present, err = read()
	t.releaseKeys = t.keying.present.close
	return err
}

// checkKeysUnchanged makes sure that the table's keys can be read as the load spells them.
func (t *target) checkKeysUnchanged() error {
	current, err := columnsOf(t.table.Metadata().Schema.Fields)
	for _, c := range t.stage.keys {
		if now := named(current, c.Name); err == nil && (now == nil || !identical(now, named(t.base, c.Name))) {
			err = changedColumnError(c.Name)
		}
	}
	return err
}

// Key lets the engine refuse a row that would take the place of its twin.
func (t *target) Key(dst, document []byte) []byte {
	if t.keying == nil || t.options.Mode == connector.Delete {
		return dst
	}
	sealer := t.stage.sealers.Get().(*sealer)
	defer t.stage.sealers.Put(sealer)
	if keyed, err := sealer.appendKey(dst, document, false); err == nil {
		return keyed
	}
	return dst
}

func (t *target) Seal(dst []byte, batch *doc.Batch) (connector.Sealed, error) {
	return t.stage.seal(dst, batch, t.keying)
}

func (t *target) Append(ctx context.Context, part int, segment []byte) error {
	return t.stage.append(ctx, part, segment)
}

func (t *target) Cut(ctx context.Context) (connector.Receipt, func(context.Context) error, error) {
	return t.stage.cut(ctx)
}

func txnOf(load connector.Load) deltalog.Txn {
	return deltalog.Txn{AppID: "dochaul-" + load.ID, Version: 1}
}

func (t *target) Commit(ctx context.Context, load connector.Load) (notes []string, err error) {
	if err := cmp.Or(t.attach(load), t.reopen(ctx)); err != nil {
		return nil, err
	}
	in := intent{
		mode: t.options.Mode, refills: load.Replace, forebears: load.Forebears, txn: txnOf(load), base: t.base,
		vectors: t.options.DeletionVectors, keeps: t.keepsColumns(),
	}
	from := t.table.Version()
	t.table.Warn = func(err error) { notes = append(notes, err.Error()) }
	told, err := t.stage.commit(ctx, t.table, in)
	if err != nil && load.Shared && t.reopen(ctx) == nil { // a worker that was given up may have committed, and cleared the depot
		if applied, _ := in.appliedTo(t.table); applied {
			err = nil
		}
	}
	if errors.Is(err, connector.ErrGone) {
		return nil, errors.Join(err, t.Abort(ctx, load))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.root, err)
	}
	for _, c := range t.stage.partitioning {
		if c.Type == schema.Null && t.stage.files != nil {
			told = append(told, "no document has a value in the top-level field "+c.Path[0].Name+", so all are in its partition for null")
		}
	}
	told = append(told, compact(ctx, t.stage.workspace, t.table, t.stage.style)...)
	if t.table.Version()/vacuumEvery > max(from, 0)/vacuumEvery {
		told = append(told, vacuum(ctx, t.table)...)
	}
	if err := t.clear(context.WithoutCancel(ctx), load); err != nil { // an error would say that nothing was committed
		notes = append(notes, "some temporary files are left: "+err.Error())
	}
	return append(told, notes...), nil
}

// reopen looks at the table anew, since it may have been replaced as well as added to.
func (t *target) reopen(ctx context.Context) error {
	table, err := deltalog.Open(ctx, t.store, t.root)
	if err == nil {
		t.table = table
	}
	return err
}

func (t *target) Abort(ctx context.Context, load connector.Load) error {
	t.Close()
	if load.Share != nil {
		return t.abortShare(ctx, load)
	}
	if load.Shared {
		if err := newDepot(t.store, t.root, load.ID).shut(ctx); err != nil {
			return err
		}
	}
	if err := t.reopen(ctx); err != nil {
		return err
	}
	// Files get their names only in a share, or in a commit, which needs a receipt.
	if _, committed := t.table.Txn(txnOf(load).AppID); !committed && (load.Shared || load.Receipt != nil) {
		live := map[string]bool{} // in case the table has let the txn expire
		for file := range t.table.All() {
			if name, err := url.PathUnescape(file.Path); err == nil {
				live[name] = true
			}
		}
		if err := newWorkspace(t.store, t.root, load.ID).sweep(ctx, live); err != nil {
			return err
		}
	}
	return cmp.Or(t.clear(ctx, load), t.removeMadeFolder(ctx, load))
}

// clear removes all of a load but the data files that have been published.
func (t *target) clear(ctx context.Context, load connector.Load) error {
	w := newWorkspace(t.store, t.root, load.ID)
	if !load.Shared {
		return w.clear(ctx)
	}
	return errors.Join(w.clear(ctx), newDepot(t.store, t.root, load.ID).clear(ctx))
}

func (t *target) Close() error {
	if t.mirror != nil {
		t.mirror.close()
	}
	if t.releaseKeys != nil {
		t.releaseKeys()
		t.releaseKeys = nil
	}
	if t.stage == nil {
		return nil
	}
	return t.stage.close()
}
