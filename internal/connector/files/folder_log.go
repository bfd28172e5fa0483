package files

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"dochaul/internal/connector"
	"dochaul/internal/connector/staged"
	"dochaul/internal/fault"
	"dochaul/internal/format"
	"dochaul/internal/lazyregexp"
	"dochaul/internal/store"
	"dochaul/internal/store/lease"
)

// leaseFile is hidden from readers by its first letter.
const leaseFile = ".dochaul-lease"

func (t *folderTarget) Lease(ctx context.Context, holder string) (*lease.Lease, error) {
	held, err := lease.Claim{Holder: holder, Patient: true}.File(ctx, t.connection.store, path.Join(t.path, leaseFile))
	if _, passing := fault.IsTransient(err); err != nil && !passing && ctx.Err() == nil && !errors.Is(err, lease.ErrHeld) {
		err = connector.Unleasable(err.Error()) // as on a mount without locks, or in a bucket that takes each name once
	}
	return held, err
}

// windowID matches the ID of a load that is one window of a sync. It starts with the window's number.
var windowID = lazyregexp.New(`^(\d{12})-`)

// windowOf returns the number of a load's window, or "" for any other load.
func windowOf(id string) string {
	if match := windowID.FindStringSubmatch(id); match != nil {
		return match[1]
	}
	return ""
}

// A logEnd is the last of a folder's parts, in order of name. Windows share one part number for as
// long as their own numbers rise, so that names sort in order however many there come to be.
type logEnd struct {
	// Next is the first part number that is free.
	Next int `json:"next"`
	// Window is the last with the part number before that, if it has any.
	Window string `json:"window,omitempty"`
}

// add moves the end past a part.
func (e *logEnd) add(part partName) {
	if window := windowOf(part.load); part.number >= e.Next || part.number == e.Next-1 && window > e.Window {
		e.Next, e.Window = part.number+1, window
	}
}

// name returns that of one of the files that a window has in a folder.
func (e *logEnd) name(id string, file int) partName {
	part := partName{number: e.Next, load: fmt.Sprintf("%s-%05d", id, file)}
	if e.Window != "" && windowOf(id) >= e.Window {
		part.number--
	}
	return part
}

// isWindow reports whether the load is one of a sync's windows.
func (t *folderTarget) isWindow() bool { return t.setup.End != nil && windowOf(t.id) != "" }

// withoutEarlierWindows keeps one file of each run of windows. The last has all the columns of the others.
func withoutEarlierWindows(contents map[string]store.File, f format.Format) map[string]store.File {
	kept, last := map[string]store.File{}, map[int]string{}
	for name, file := range contents {
		part, _ := parsePartName(name)
		if _, own := format.Split(name); own != f || windowOf(part.load) == "" {
			kept[name] = file
		} else if path.Base(name) > path.Base(last[part.number]) {
			last[part.number] = name
		}
	}
	for _, name := range last {
		kept[name] = contents[name]
	}
	return kept
}

// A logID tells apart the logs that one connection writes.
type logID struct {
	folder, partitionBy string
	format              format.Format
}

func (t *folderTarget) logID() logID {
	return logID{t.path, string(staged.Encode(t.partitionBy)), t.format}
}

// recallLog fills in the target's info from the last window, if that was this connection's last load there.
// So only a process's first window looks at all the parts.
func (t *folderTarget) recallLog() bool {
	setup, known := t.logs.Load(t.logID())
	if known {
		t.describe(setup.(folderSetup))
		t.info.Occupied = true
	}
	return known
}

// rememberLog follows the commit of a load.
func (t *folderTarget) rememberLog() {
	if !t.isWindow() {
		t.logs.Delete(t.logID())
		return
	}
	if len(t.files) == 0 {
		return
	}
	end, partitions := *t.setup.End, slices.Clone(t.setup.Partitions)
	for name := range t.files {
		part, _ := parsePartName(name)
		end.add(part)
		partitions = append(partitions, path.Dir(name))
	}
	slices.Sort(partitions)
	setup := folderSetup{Insert: true, Adding: true, First: end.Next, End: &end, Partitions: without(slices.Compact(partitions), ".")}
	if t.format.Indexed() {
		setup.Published = t.joined
	}
	t.logs.Store(t.logID(), setup)
	t.describe(setup)
}
