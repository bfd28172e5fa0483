package delta

import (
	"context"
	"path"
	"time"

	"dochaul/internal/connector/delta/deltalog"
	"dochaul/internal/connector/staged"
	"dochaul/internal/fault"
	"dochaul/internal/store"
)

// A vacuum lists the whole table. Copies leave so many versions between two, and syncs so much time.
const (
	vacuumEvery = 10
	vacuumPause = 6 * time.Hour
)

func isOurTable(table *deltalog.Table) bool {
	return table.Metadata().Configuration[createdProperty] == "true"
}

// vacuum removes the old files of a table that we created. It returns notes on what went wrong.
func vacuum(ctx context.Context, table *deltalog.Table) (notes []string) {
	if !isOurTable(table) {
		return nil
	}
	_, err := table.Vacuum(ctx, filePrefix)
	return vacuumNotes(ctx, err)
}

func vacuumNotes(ctx context.Context, err error) []string {
	if err == nil || ctx.Err() != nil {
		return nil
	}
	return []string{"the table's old files were not removed: " + err.Error()}
}

// A janitor vacuums a table beside the commits of a sync.
type janitor struct {
	store store.Store
	root  string
	next  time.Time
	// done is set from the start of a vacuum until its notes have been taken.
	done   chan []string
	cancel context.CancelFunc
}

// tend starts a vacuum if one may be due, and returns the notes of the last once it has ended.
func (j *janitor) tend(ctx context.Context, table *deltalog.Table) (notes []string) {
	select {
	case notes = <-j.done:
		j.done = nil
	default:
	}
	if j.done != nil || time.Now().Before(j.next) || !isOurTable(table) {
		return notes
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan []string, 1)
	j.next, j.done, j.cancel = time.Now().Add(vacuumPause/6), done, cancel
	go func() {
		defer cancel()
		done <- vacuumNotes(ctx, fault.Guard(func() error { return j.vacuumIfDue(ctx) })())
	}()
	return notes
}

// vacuumIfDue goes by the age of a file, so that the pace holds over short runs and several syncs.
func (j *janitor) vacuumIfDue(ctx context.Context) error {
	stamp := path.Join(j.root, roomFolder, "vacuumed")
	last, err := staged.StatOrAbsent(ctx, j.store, stamp)
	if err != nil || time.Since(last.Modified) < vacuumPause {
		return err
	}
	table, err := deltalog.Open(ctx, j.store, j.root)
	if err != nil || !isOurTable(table) {
		return err
	}
	if _, err := table.Vacuum(ctx, filePrefix); err != nil {
		return err
	}
	return j.store.Put(ctx, stamp, []byte(time.Now().UTC().Format(time.RFC3339)+"\n"), store.Any)
}

// stop gives a vacuum a little time to end, and then cuts it short.
func (j *janitor) stop() {
	const patience = 5 * time.Second
	if j.done != nil {
		defer time.AfterFunc(patience, j.cancel).Stop()
		<-j.done
		j.done = nil
	}
}
