package state

import (
	"context"
	"errors"
	"path"

	"dochaul/internal/fault"
	"dochaul/internal/store/lease"
)

// Lock gives this process a name, such as the fingerprint of its runs, as lease.Acquire
// does. The name must suit a file. If it is taken, the error is a refusal and a lease.ErrHeld.
func (s *Store) Lock(ctx context.Context, name string) (held context.Context, unlock func(), err error) {
	held, unlock, err = lease.Acquire(ctx, s.files, s.lockPath(name))
	if errors.Is(err, lease.ErrHeld) {
		err = fault.Refuse("%w", errRival{})
	}
	return held, unlock, err
}

type errRival struct{}

func (errRival) Unwrap() error { return lease.ErrHeld }

func (errRival) Error() string {
	return "another dochaul process is running this same copy; wait for it to end, or stop it"
}

// RemoveLock tidies away the file of an unlocked name that will never be used again.
func (s *Store) RemoveLock(name string) { _ = s.files.Remove(context.Background(), s.lockPath(name)) }

func (s *Store) lockPath(name string) string { return path.Join(s.folder, locksFolder, name) }
