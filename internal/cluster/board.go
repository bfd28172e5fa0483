package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"

	"golang.org/x/sync/errgroup"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
	"dochaul/internal/job"
	"dochaul/internal/store"
	"dochaul/internal/store/stores"
)

const (
	orderFile = "order.json"
	// atOnce is how many files of a board are read or removed at a time.
	atOnce = 32
)

// A Folder is one that the caller and all workers see.
type Folder struct {
	files store.Store
	dir   string
}

// OpenFolder connects to nothing.
func OpenFolder(ctx context.Context, l job.Location) (Folder, error) {
	files, err := stores.Open(l.Opening(ctx), l.Connection)
	return Folder{files, l.Path}, err
}

// Files returns the store of the folder, and the path there of a name in it.
func (f Folder) Files(name string) (store.Store, string) { return f.files, path.Join(f.dir, name) }

// Read returns a file, or nil if there is none.
func (f Folder) Read(ctx context.Context, name string) ([]byte, error) {
	content, err := store.ReadFile(ctx, f.files, path.Join(f.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// Create writes a file that is not there yet. It returns connector.ErrSuperseded if another's is.
func (f Folder) Create(ctx context.Context, name string, content []byte) error {
	err := f.files.Put(ctx, path.Join(f.dir, name), content, store.Absent)
	if !errors.Is(err, store.ErrConflict) {
		return err
	}
	found, err := f.Read(ctx, name)
	if err == nil && !bytes.Equal(found, content) { // else the reply to an earlier try was lost
		err = connector.ErrSuperseded
	}
	return err
}

// Remove removes a file, if it is there.
func (f Folder) Remove(ctx context.Context, name string) error {
	return f.files.Remove(ctx, path.Join(f.dir, name))
}

// A Board is the folder of one order. Its files are written once, so that of two processes that would both
// take a next step, one fails. The order's file is the first to come and the first to go.
type Board struct{ Folder }

// Board touches nothing.
func (f Folder) Board(id string) Board { return Board{Folder{f.files, path.Join(f.dir, id)}} }

// Post begins the board.
func (b Board) Post(ctx context.Context, order any) error {
	content, err := json.Marshal(order)
	if err != nil {
		return err
	}
	return b.files.Put(ctx, path.Join(b.dir, orderFile), content, store.Any)
}

// Order reports whether the board is there.
func (b Board) Order(ctx context.Context, into any) (bool, error) {
	content, err := b.Read(ctx, orderFile)
	if content == nil || err != nil {
		return false, err
	}
	return true, json.Unmarshal(content, into)
}

// Add is Create, but takes a board that has been cleared for another's.
func (b Board) Add(ctx context.Context, name string, content []byte) error {
	if err := b.Create(ctx, name, content); err != nil {
		return err
	}
	_, err := b.files.Stat(ctx, path.Join(b.dir, orderFile))
	if errors.Is(err, fs.ErrNotExist) {
		_ = b.Clear(ctx) // it is only litter
		return connector.ErrSuperseded
	}
	return err
}

// Clear removes the board.
func (b Board) Clear(ctx context.Context) error {
	if err := b.Remove(ctx, orderFile); err != nil {
		return err
	}
	return b.removeAll(ctx, b.dir)
}

func (b Board) removeAll(ctx context.Context, dir string) error {
	var removing errgroup.Group
	removing.SetLimit(atOnce)
	for file, err := range b.files.Scan(ctx, dir, "") {
		removing.Go(fault.Guard(func() error {
			switch {
			case err != nil:
				return err
			case file.Type == store.Folder:
				return b.removeAll(ctx, file.Path)
			}
			return b.files.Remove(ctx, file.Path)
		}))
	}
	if err := removing.Wait(); err != nil {
		return err
	}
	return store.RemoveFolder(ctx, b.files, dir)
}

// A Log is a row of entries on a board. An entry is added only after the last that its writer knew.
type Log[T any] struct {
	board Board
	name  string
	// Len is the number of the last entry, counted from 1.
	Len int
	// Last is the zero value if there is none.
	Last T
}

// signed tells the equal entries of two writers apart.
type signed[T any] struct {
	Entry T      `json:"entry"`
	Nonce string `json:"nonce"`
}

// OpenLog finds the end of a log, which need not have begun.
func OpenLog[T any](ctx context.Context, b Board, name string) (_ *Log[T], err error) {
	l := &Log[T]{board: b, name: name}
	for file, err := range b.files.Scan(ctx, path.Join(b.dir, name), "") {
		if err != nil {
			return nil, err
		}
		if number, err := strconv.Atoi(path.Base(file.Path)); err == nil {
			l.Len = max(l.Len, number)
		}
	}
	if l.Len > 0 {
		l.Last, err = l.Entry(ctx, l.Len)
	}
	return l, err
}

func (l *Log[T]) file(number int) string { return fmt.Sprintf("%s/%06d", l.name, number) }

// Entry returns one by its number.
func (l *Log[T]) Entry(ctx context.Context, number int) (T, error) {
	var found signed[T]
	content, err := l.board.Read(ctx, l.file(number))
	switch {
	case err != nil:
	case content == nil: // the board is being cleared
		err = connector.ErrSuperseded
	case json.Unmarshal(content, &found) != nil:
		err = fmt.Errorf("%s is damaged", path.Join(l.board.dir, l.file(number)))
	}
	return found.Entry, err
}

// Append returns connector.ErrSuperseded if another process has added an entry since this one last looked.
func (l *Log[T]) Append(ctx context.Context, entry T) error {
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false) // a reject's document stays as it was spelled
	if err := encoder.Encode(signed[T]{entry, rand.Text()}); err != nil {
		return err
	}
	if err := l.board.Add(ctx, l.file(l.Len+1), content.Bytes()); err != nil {
		return err
	}
	l.Len, l.Last = l.Len+1, entry
	return nil
}
