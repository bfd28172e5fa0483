package deltalog

import (
	"fmt"
)

// A ConflictError says that another writer's commit undid what a change was planned on.
type ConflictError struct {
	// Version is that commit, or the latest if it is not known which one did it.
	Version int64
	// Reason says what the writer did.
	Reason string

	place string
}

func (e *ConflictError) Error() string {
	return fmt.Sprintf("another writer of the Delta table %s %s (version %d): try again, or let one writer finish first", e.place, e.Reason, e.Version)
}

func (t *Table) conflict(version int64, reason string) *ConflictError {
	return &ConflictError{Version: version, Reason: reason, place: t.place}
}

// checkRemoved checks that what a change removes is still in the table.
func (t *Table) checkRemoved(change Change) *ConflictError {
	for _, file := range change.Remove {
		if t.live(file.Path, file.DeletionVector) == nil {
			return t.conflict(t.version, "removed or changed "+file.Path)
		}
	}
	return nil
}

// checkWinner checks a change against the commit that follows t's version, so that commits are serializable.
func (t *Table) checkWinner(change Change, winner commit) *ConflictError {
	for _, a := range winner.actions {
		if reason := t.clash(change, a); reason != "" {
			return t.conflict(t.version+1, reason)
		}
	}
	return nil
}

func (t *Table) clash(change Change, a action) (reason string) {
	switch {
	case a.Protocol != nil:
		return "changed its protocol"
	case a.Metadata != nil:
		return "changed its schema or properties"
	case a.Txn != nil && change.Txn != nil && a.Txn.AppID == change.Txn.AppID:
		return "committed as the same application, " + a.Txn.AppID
	case change.Reads == nil:
		return ""
	case a.Add != nil && change.Reads(a.Add):
		return "added " + a.Add.Path
	case a.Remove != nil:
		if file := t.File(a.Remove.Path); file != nil && change.Reads(file) {
			return "removed or changed " + file.Path
		}
	}
	return ""
}
