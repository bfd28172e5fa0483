// Package lease gives one process at a time the right to something.
//
// On disk that is a lock of the operating system. In an object store or a database the holder keeps
// rewriting a Slot, and a rival watches it for up to a Term to learn whether the holder
// lives. Each times this on its own clock, so their clocks need not agree.
package lease

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"dochaul/internal/store"
)

// Errors of leases.
var (
	ErrHeld = errors.New("another process holds the lease")
	ErrLost = errors.New("the lease was lost")
)

// A Lease lasts until it is released or the process dies, and so outlasts the context that it was taken with.
type Lease struct {
	// Held ends on Release, and with the cause ErrLost.
	Held    context.Context
	Release func()
	// Confirm fails transiently while a patient lease has gone so long without a renewal that a rival may have it.
	Confirm func() error
}

// A Claim is the terms on which a lease is taken. If another has that, the error is ErrHeld.
type Claim struct {
	// Holder, if it is not empty and equals the lease's present one, says that
	// the caller knows that process to be dead. So it takes over at once.
	Holder string
	// Patient is for a holder that calls Confirm before it writes. Only a rival ends
	// such a lease. Any other also ends if it cannot be renewed in time, or is removed.
	Patient bool
}

// File takes the lease at path.
func (c Claim) File(ctx context.Context, files store.Store, path string) (*Lease, error) {
	if shared, ok := files.(store.Swapper); ok {
		return c.Slot(ctx, file{shared, path})
	}
	name, ok := store.OnDisk(files, path)
	if !ok {
		return nil, fmt.Errorf("cannot lock %s: %w", name, errors.ErrUnsupported)
	}
	unlock, err := lockFile(ctx, name)
	if err != nil {
		return nil, err
	}
	held, end := context.WithCancel(context.WithoutCancel(ctx))
	return &Lease{Held: held, Release: func() { end(); unlock() }, Confirm: func() error { return nil }}, nil
}

// Acquire takes the lease at path, on the plainest terms. Held also ends with ctx.
func Acquire(ctx context.Context, files store.Store, path string) (held context.Context, release func(), err error) {
	l, err := Claim{}.File(ctx, files, path)
	if err != nil {
		return nil, nil, err
	}
	held, end := context.WithCancelCause(ctx)
	context.AfterFunc(l.Held, func() { end(context.Cause(l.Held)) })
	return held, func() { end(nil); l.Release() }, nil
}

// Held reports whether a process holds the lease at path. It writes nothing.
func Held(ctx context.Context, files store.Store, path string) (bool, error) {
	shared, ok := files.(store.Swapper)
	if !ok {
		return fileLocked(files.Identify(path)), nil
	}
	_, err := vacancy(ctx, file{shared, path}, "")
	if errors.Is(err, ErrHeld) {
		return true, nil
	}
	return false, err
}

// A file is a Slot in an object store.
type file struct {
	files store.Swapper
	path  string
}

func (f file) String() string { return f.files.Identify(f.path) }

func (f file) Fetch(ctx context.Context) ([]byte, store.Tag, error) {
	return f.files.Fetch(ctx, f.path)
}

func (f file) Swap(ctx context.Context, content []byte, over store.Tag) (store.Tag, error) {
	return f.files.Swap(ctx, f.path, content, over)
}

// Vacate marks the file as free. A removal has no condition, and could remove a successor's.
func (f file) Vacate(ctx context.Context, over store.Tag) error {
	_, err := f.Swap(ctx, record{Tenure: rand.Text(), Released: true}.text(), over)
	return err
}
