package delta

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"sync"

	"dochaul/internal/connector"
	"dochaul/internal/connector/delta/deltalog"
	"dochaul/internal/connector/staged"
	"dochaul/internal/doc"
	"dochaul/internal/store"
)

// A file ends at the first chance after it has reached fileSize. Tests lower it.
var fileSize int64 = 120 << 20

// maxStates bounds the writers' states in a receipt. A file that passes its share is ended early.
const maxStates = 8 << 20

// A stage gathers the rows of one commit in drafts of data files, which a later process can continue.
// For a merge it also logs their keys, and those to delete, in the order of their arrival.
type stage struct {
	*layout
	*workspace
	sealers sync.Pool

	files []*dataFile
	// current has the number of the file that a stream is writing.
	current map[stream]int
	backlog staged.Backlog
	// keyLog is nil unless the stage is for a merge.
	keyLog   *staged.File
	keyCount int64
	// unfed is empty unless the merge keeps columns.
	unfed unfedColumns
	// window is set if the stage is one of a sync, which needs no drafts to continue.
	window *window
	// logs has all the keys, in order, once the stage is published.
	logs []keyLog
	// depot is set if the stage is to gather shares from there.
	depot  *depot
	shares []string
	// leftovers are what earlier tries at committing those have rewritten. They must stay
	// while such a try may still land, and a later listing would take in what it does after that.
	leftovers []string
}

// A stream is rows that go to one file after another. Each part of a source has its own, since that keeps
// the ranges of keys apart, unless there are partitions, which would multiply them.
type stream struct {
	part      int
	partition string
}

// A dataFile is one of a stage's.
type dataFile struct {
	Part      int       `json:"part,omitempty"`
	Partition partition `json:"partition,omitempty"`
	Rows      int64     `json:"rows"`
	// Stats is set once the file is finished.
	Stats string `json:"stats,omitempty"`
	// At is as of the last cut.
	At staged.Progress `json:"at"`

	name string
	file *staged.File
	// pages are those that wait in a window.
	pages [][]byte
}

// A receipt is how far a stage has come.
type receipt struct {
	Files    []*dataFile     `json:"files,omitempty"`
	KeyLog   staged.Progress `json:"keyLog,omitzero"`
	KeyCount int64           `json:"keyCount,omitempty"`
	Unfed    []string        `json:"unfed,omitempty"`
	// Shares names those of a load that has come in shares, each of which has a receipt in the depot.
	Shares []string `json:"shares,omitempty"`
}

// newStage returns the stage that has come as far as a stored receipt. It touches nothing.
func newStage(w *workspace, l *layout, merges bool, stored connector.Receipt) (*stage, error) {
	var confirmed receipt
	if err := staged.Decode(stored, &confirmed); err != nil {
		return nil, err
	}
	s := &stage{layout: l, workspace: w, current: map[stream]int{}, keyCount: confirmed.KeyCount, shares: confirmed.Shares}
	s.unfed.names = confirmed.Unfed
	s.sealers.New = func() any { return newSealer(l) }
	for _, f := range confirmed.Files {
		s.addFile(f)
	}
	if merges {
		s.keyLog = s.draft(s.keyLogName, keyLogEncoder{}, confirmed.KeyLog)
	}
	return s, nil
}

func (s *stage) addFile(f *dataFile) {
	s.current[stream{f.Part, f.Partition.id()}] = len(s.files)
	s.placeFile(f, s.workspace, len(s.files))
}

// placeFile takes on the file that has a number in a workspace.
func (s *stage) placeFile(f *dataFile, w *workspace, number int) {
	f.name = path.Join(s.folder(f.Partition), w.fileName(fmt.Sprintf("%05d", number)))
	f.file = s.draft(f.name, s.layout, f.At)
	s.files = append(s.files, f)
}

func (s *stage) draft(name string, encoder staged.Encoder, at staged.Progress) *staged.File {
	return staged.NewFile(s.store, path.Join(s.root, name), s.drafts.Draft(name), store.Absent, encoder, at)
}

// all returns the drafts of the data files, and then that of the keys if it has any.
func (s *stage) all() (files []*staged.File) {
	for _, f := range s.files {
		files = append(files, f.file)
	}
	if s.keyLog != nil && s.keyCount > 0 {
		files = append(files, s.keyLog)
	}
	return files
}

// resume drops what was written after the receipt, or returns connector.ErrGone.
func (s *stage) resume(ctx context.Context) error {
	return staged.InParallel(ctx, s.all(), func(_ int, f *staged.File) error { return cmp.Or(f.Open(ctx), f.Close()) })
}

// seal is that of a connector.StagedTarget.
func (s *stage) seal(dst []byte, batch *doc.Batch, by *keying) (connector.Sealed, error) {
	sealer := s.sealers.Get().(*sealer)
	defer s.sealers.Put(sealer)
	s.unfed.strike(batch, s.columns)
	return sealer.seal(dst, batch, by)
}

// append is that of a connector.StagedTarget.
func (s *stage) append(ctx context.Context, part int, segment []byte) error {
	if len(s.partitioning) > 0 && s.window == nil {
		part = 0
	}
	keys, shares := staged.CutFrame(segment)
	next := []slot{{}} // for each share's number
	for len(shares) > 0 {
		var id, pages []byte
		id, shares = staged.CutFrame(shares)
		rows, size := binary.Uvarint(shares)
		pages, shares = staged.CutFrame(shares[size:])
		first, err := s.appendShare(ctx, stream{part, string(id)}, int64(rows), pages)
		if err != nil {
			return err
		}
		next = append(next, first)
	}
	var block []byte
	for ; len(keys) > 0; s.keyCount++ {
		share, size := binary.Uvarint(keys)
		var key []byte
		key, keys = staged.CutFrame(keys[size:])
		block = staged.AppendFrame(next[share].append(block), key)
		next[share].row++
	}
	if block == nil {
		return nil
	}
	if s.window != nil {
		s.window.keyLog = append(s.window.keyLog, block...)
		return nil
	}
	return s.keyLog.Append(ctx, block, 1)
}

// appendShare returns the slot of the first row.
func (s *stage) appendShare(ctx context.Context, to stream, rows int64, pages []byte) (slot, error) {
	if rows == 0 {
		return slot{}, nil
	}
	if number, known := s.current[to]; !known || s.files[number].file.Finished {
		if !known && len(s.current) >= staged.MaxPartitions {
			return slot{}, staged.ErrTooManyPartitions
		}
		f := &dataFile{Part: to.part}
		if err := json.Unmarshal([]byte(to.partition), &f.Partition); err != nil {
			return slot{}, err
		}
		s.addFile(f)
	}
	f := s.files[s.current[to]]
	first := slot{file: s.current[to] + 1, row: f.Rows}
	switch f.Rows += rows; {
	case s.window != nil:
		f.pages = append(f.pages, pages)
		return first, nil
	case len(s.partitioning) > 0:
		return first, s.backlog.Add(f.file, pages)
	}
	return first, f.file.Append(ctx, pages, len(s.current))
}

// cut is that of a connector.StagedTarget.
func (s *stage) cut(ctx context.Context) (connector.Receipt, func(context.Context) error, error) {
	// Files of partitions are durable and closed after this, and any others are as they were.
	byDraft := map[*staged.File]*dataFile{}
	for _, f := range s.files {
		byDraft[f.file] = f
	}
	if err := s.backlog.Move(ctx, func(f *staged.File) error { return s.finishIfFull(byDraft[f]) }); err != nil {
		return nil, nil, err
	}
	for _, f := range s.files {
		if f.file.Finished || len(s.partitioning) > 0 {
			continue
		}
		if err := cmp.Or(f.file.Flush(), s.finishIfFull(f)); err != nil {
			return nil, nil, err
		}
		if f.file.Finished {
			if err := f.file.SetAside(ctx); err != nil {
				return nil, nil, err
			}
		}
	}
	var syncs []func(context.Context) error
	for _, f := range s.all() {
		sync, err := f.Cut(ctx)
		if err != nil {
			return nil, nil, err
		}
		syncs = append(syncs, sync)
	}
	return s.receipt(), func(ctx context.Context) error {
		return staged.InParallel(ctx, syncs, func(_ int, sync func(context.Context) error) error { return sync(ctx) })
	}, nil
}

// finishIfFull takes a file that has been flushed.
func (s *stage) finishIfFull(f *dataFile) (err error) {
	if f.file.Size < fileSize && len(f.file.State) <= maxStates/len(s.current) {
		return nil
	}
	if f.Stats, err = s.statistics(f.file.State); err != nil {
		return err
	}
	return f.file.Finish()
}

func (s *stage) receipt() connector.Receipt {
	r := receipt{Files: s.files, KeyCount: s.keyCount, Unfed: s.unfed.list()}
	for _, f := range s.files {
		f.At = f.file.Progress
	}
	if s.keyLog != nil {
		r.KeyLog = s.keyLog.Progress
	}
	return staged.Encode(r)
}

// publish ends the files, which are as of a cut, and gives them their names. Readers go by
// the log, and do not see them yet. Repeated says that an earlier attempt got that far.
func (s *stage) publish(ctx context.Context) (files []*deltalog.File, repeated bool, err error) {
	if s.depot != nil {
		files, err = s.gather(ctx)
		return files, false, err
	}
	for _, f := range s.files {
		if !f.file.Finished {
			if f.Stats, err = s.statistics(f.file.State); err != nil {
				return nil, false, err
			}
		}
	}
	all := s.all()
	s.logs = []keyLog{{name: s.keyLogName, count: s.keyCount, files: len(s.files)}}
	sizes, published := make([]int64, len(all)), make([]bool, len(all))
	err = staged.InParallel(ctx, all, func(i int, f *staged.File) (err error) {
		if sizes[i], err = f.FinalSize(); err != nil {
			return err
		}
		if published[i], err = f.Published(ctx); published[i] || err != nil {
			return err
		}
		if err := f.Open(ctx); err != nil {
			return err
		}
		return f.Publish(ctx, false)
	})
	for i, f := range s.files {
		files = append(files, s.describe(f.name, f.Partition, sizes[i], f.Stats))
	}
	return files, slices.Contains(published, true), err
}

// close leaves the stage to be resumed.
func (s *stage) close() (err error) {
	s.backlog.Close()
	for _, f := range s.all() {
		err = cmp.Or(err, f.Close())
	}
	return err
}
