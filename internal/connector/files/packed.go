package files

import (
	"cmp"
	"context"
	"io"
	"path"

	"dochaul/internal/connector/staged"
	"dochaul/internal/fault"
	"dochaul/internal/format"
	"dochaul/internal/format/archive"
	"dochaul/internal/store"
)

// unpack returns an input for each file in an archive.
func (s *source) unpack(ctx context.Context, packed input) (inputs []input, err error) {
	kind := s.options.Archive
	if packed.Type == store.Stream {
		return nil, fault.Refuse("--archive needs a file, and %s is a stream", packed.name())
	}
	if !kind.HoldsMany() {
		return []input{packed}, nil
	}
	_, err = withFile(ctx, s.store, packed.File, func(file format.File, size int64) (any, error) {
		entries, err := kind.NewReader(file, size)
		for err == nil {
			var entry archive.Entry
			if entry, err = entries.Next(); err == nil {
				packed.entry, packed.index = entry.Name, len(inputs)
				inputs = append(inputs, packed)
			}
		}
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection
			err = nil
		}
		return nil, err
	})
	for i := range inputs { // each is its share of the progress
		inputs[i].Size /= int64(len(inputs))
		inputs[i].packedSize, inputs[i].followed = packed.Size, i+1 < len(inputs)
	}
	return inputs, refuse(err, "%w")
}

// A packedDraft is published as an archive. That cannot be continued from the middle, so
// the content is first finished as a hidden file, and packed from there.
type packedDraft struct {
	store.Draft // of the hidden file
	files       store.Store
	kind        archive.Kind
	path        string
	hidden      string
	packed      store.Draft
	// finished says that the hidden file is there, so that what is written again is in it already.
	finished bool
}

// draftOf returns the draft of a load's file, whose name starts at a folder. With draftAt it gets the store's own for such names.
func (t *target) draftOf(folder, name, id string, draftAt func(name string) store.Draft) store.Draft {
	if t.archive == "" {
		return draftAt(name)
	}
	hidden := t.contentName(name, id)
	return &packedDraft{Draft: draftAt(hidden), files: t.store, kind: t.archive, path: name, hidden: path.Join(folder, hidden), packed: draftAt(name)}
}

// contentName is that of the draft which takes the documents of a load's file.
func (t *target) contentName(name, id string) string {
	if t.archive == "" {
		return name
	}
	return path.Join(path.Dir(name), "."+hashOf(name)+"."+id+".partial")
}

func (d *packedDraft) look(ctx context.Context) error {
	found, err := staged.StatOrAbsent(ctx, d.files, d.hidden)
	d.finished = found.Tag != store.Absent
	return err
}

func (d *packedDraft) Open(ctx context.Context, size int64) error {
	if err := d.look(ctx); err != nil || d.finished {
		return err
	}
	return d.Draft.Open(ctx, size)
}

func (d *packedDraft) Write(p []byte) (int, error) {
	if d.finished {
		return len(p), nil
	}
	return d.Draft.Write(p)
}

func (d *packedDraft) Cut(ctx context.Context) (func(context.Context) error, error) {
	if d.finished {
		return staged.NothingToSync, nil
	}
	return d.Draft.Cut(ctx)
}

func (d *packedDraft) Pending(ctx context.Context) (bool, error) {
	if err := d.look(ctx); err != nil || d.finished {
		return d.finished, err
	}
	return d.Draft.Pending(ctx)
}

func (d *packedDraft) Publish(ctx context.Context, over store.Tag) error {
	if !d.finished {
		if err := d.Draft.Publish(ctx, store.Any); err != nil {
			return err
		}
		d.finished = true
	}
	plain, err := d.files.Stat(ctx, d.hidden)
	if err != nil {
		return err
	}
	defer d.packed.Close()
	_, err = withFile(ctx, d.files, plain, func(content format.File, size int64) (any, error) {
		if err := d.packed.Open(ctx, 0); err != nil {
			return nil, err
		}
		entries := d.kind.NewWriter(d.packed)
		err := entries.Add(archive.Entry{Name: d.kind.Strip(path.Base(d.path)), Size: size, Modified: plain.Modified, Reader: content})
		return nil, cmp.Or(err, entries.Close())
	})
	if err != nil {
		return err
	}
	return d.packed.Publish(ctx, over)
}

func (d *packedDraft) UnpackedSize(ctx context.Context, published store.File) (int64, error) {
	size, err := withFile(ctx, d.files, published, func(file format.File, size int64) (int64, error) {
		entries, err := d.kind.NewReader(file, size)
		if err != nil {
			return 0, err
		}
		entry, err := entries.Next()
		if err != nil {
			return 0, err
		}
		return io.Copy(io.Discard, entry.Reader)
	})
	if err != nil && !isPassing(err) {
		return -1, nil
	}
	return size, err
}

func (d *packedDraft) Discard(ctx context.Context) error {
	return cmp.Or(d.Draft.Discard(ctx), d.packed.Discard(ctx), d.files.Remove(ctx, d.hidden))
}
