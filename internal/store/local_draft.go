package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"dochaul/internal/crashpoint"
)

// writeBackStep is how much is written before the disk is told to take it, so
// that a sync has little left to wait for.
const writeBackStep = 4 << 20

// link makes a hard link. Tests replace it to act as a file system that has none.
var link = os.Link

// A localDraft is a hidden file that is renamed or linked into place.
type localDraft struct {
	path          string // as the user knows it
	staged, final string
	within        string // a folder that Open must not make, if any
	file          *os.File
	size, started int64 // of what is written, and of what the disk was told to take
	syncName      sync.Once
}

func (l local) Draft(path, id string) Draft {
	final := l.Identify(path)
	return &localDraft{path: path, final: final, staged: filepath.Join(filepath.Dir(final), hiddenName(final, id))}
}

// hiddenName names what the load id stages for final, within any limit on the length of names.
func hiddenName(final, id string) string {
	const maxBase = 100
	base := filepath.Base(final)
	return "." + strings.ToValidUTF8(base[:min(len(base), maxBase)], "") + "." + id + ".partial"
}

func (d *localDraft) Open(_ context.Context, size int64) error {
	d.Close()
	flag, mode := os.O_WRONLY, fs.FileMode(0o666)
	if _, err := os.Stat(d.final); err == nil {
		// The draft is private until it takes the permissions of the file that it replaces.
		mode = 0o600
		_ = os.Chmod(d.staged, mode)
	}
	if size == 0 {
		flag |= os.O_CREATE
		if err := d.makeFolder(); err != nil {
			return explain("make the folder for", d.path, err)
		}
	}
	file, err := os.OpenFile(d.staged, flag, mode)
	if size > 0 && errors.Is(err, fs.ErrNotExist) {
		return ErrDraftLost
	}
	if err != nil {
		return explain("write", d.path, err)
	}
	d.file, d.size, d.started = file, size, size
	end, err := file.Seek(0, io.SeekEnd)
	if err == nil && end < size {
		return ErrDraftLost
	}
	if err == nil && end > size {
		err = file.Truncate(size)
	}
	return explain("write", d.path, err)
}

func (d *localDraft) makeFolder() error {
	if d.within != "" {
		return makeFolderWithin(d.within, filepath.Dir(d.staged))
	}
	return makeFolder(filepath.Dir(d.staged))
}

func (d *localDraft) Write(p []byte) (int, error) {
	n, err := d.file.WriteAt(p, d.size)
	d.size += int64(n)
	if d.size-d.started >= writeBackStep {
		startWriteBack(d.file, d.started, d.size-d.started)
		d.started = d.size
	}
	return n, explain("write", d.path, err)
}

func (d *localDraft) Cut(context.Context) (func(context.Context) error, error) { return d.sync, nil }

func (d *localDraft) sync(context.Context) error {
	err := d.file.Sync()
	if err == nil {
		d.syncName.Do(func() { err = syncFolder(filepath.Dir(d.staged)) })
	}
	return explain("write", d.path, err)
}

func (d *localDraft) Publish(_ context.Context, over Tag) error {
	if old, err := os.Stat(d.final); err == nil && over != Absent {
		inheritAccess(d.file, old)
	}
	if err := errors.Join(d.file.Sync(), d.Close()); err != nil {
		return explain("write", d.path, err)
	}
	if err := makeFolder(filepath.Dir(d.final)); err != nil {
		return explain("make the folder for", d.path, err)
	}
	if err := d.place(over); err != nil {
		return explain("publish", d.path, err)
	}
	crashpoint.Reach("file-published")
	return explain("publish", d.path, syncFolder(filepath.Dir(d.final)))
}

// place gives the draft its final name.
func (d *localDraft) place(over Tag) error {
	if over == Any {
		return os.Rename(d.staged, d.final)
	}
	if over == Absent {
		err := link(d.staged, d.final)
		if errors.Is(err, fs.ErrExist) {
			return ErrConflict
		}
		if err == nil {
			return nil
		}
	}
	// No system call renames only over a given file, so loads take turns to check and rename.
	defer lockFolder(filepath.Dir(d.final))()
	if err := d.claim(over); err != nil {
		return err
	}
	return os.Rename(d.staged, d.final)
}

// claim checks that the file has the tag over. It takes an Absent name with an empty file.
func (d *localDraft) claim(over Tag) error {
	if over != Absent {
		if info, err := os.Stat(d.final); err != nil || tagOf(info) != over {
			return ErrConflict
		}
		return nil
	}
	placeholder, err := os.OpenFile(d.final, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return ErrConflict
	}
	if err != nil {
		return err
	}
	return placeholder.Close()
}

func (d *localDraft) Pending(context.Context) (bool, error) {
	staged, err := os.Stat(d.staged)
	if err != nil {
		return false, explain("write", d.path, UnlessMissing(err))
	}
	final, err := os.Stat(d.final)
	return err != nil || !os.SameFile(staged, final), nil
}

func (d *localDraft) Discard(context.Context) error {
	d.Close()
	return explain("remove the draft of", d.path, UnlessMissing(os.Remove(d.staged)))
}

func (d *localDraft) Close() error {
	if d.file == nil {
		return nil
	}
	file := d.file
	d.file = nil
	return explain("write", d.path, file.Close())
}
