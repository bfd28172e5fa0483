package runner

import (
	"context"
	"fmt"
	"time"

	"dochaul/internal/backup"
	"dochaul/internal/job"
	"dochaul/internal/state"
)

// A BackupVerdict says whether a backup is sound. Its JSON form is what --json prints.
type BackupVerdict struct {
	Status state.Status `json:"status"`
	backup.Verdict
	Graphs  []GraphReport `json:"graphs,omitempty"`
	Seconds float64       `json:"seconds"`
	Error   string        `json:"error,omitempty"`
}

// VerifyBackup reads all of a backup. Damage is an error.
func VerifyBackup(ctx context.Context, l job.Location) (v BackupVerdict, err error) {
	began := time.Now()
	err = withBackup(ctx, l, func(b *backup.Backup, at job.Location) (err error) {
		if v.Verdict, err = b.Verify(ctx, at.Path); err == nil && len(v.Damage) > 0 {
			err = fmt.Errorf("the backup in %s is damaged", at)
		}
		if err != nil {
			return err
		}
		return v.inspectGraphs(ctx, b, at)
	})
	var s Summary
	s.conclude(err, time.Since(began))
	v.Status, v.Seconds, v.Error = s.Status, s.Seconds, s.Error
	return v, err
}
