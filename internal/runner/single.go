package runner

import (
	"cmp"
	"context"
	"time"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
	"dochaul/internal/job"
	"dochaul/internal/transfer"
)

// singleSpec returns the spec of a copy that has one source and no target, and that source with its dates filled in.
func singleSpec(c *job.Copy) (transfer.Spec, job.Location, error) {
	if c.Source.IsTemplate() {
		return transfer.Spec{}, job.Location{}, fault.Refuse("%s is many objects; name one of those that dochaul ls shows", c.Source)
	}
	spec, specErr := newSpec(c)
	from, dateErr := c.Source.On(time.Now())
	spec.SourceName = from.String()
	return spec, from, cmp.Or(c.Validate(), specErr, dateErr)
}

// openSingle gives such a spec its source.
func openSingle(ctx context.Context, store connector.Store, from job.Location, c *job.Copy, spec *transfer.Spec) (err error) {
	if spec.Source, err = openSource(ctx, store, from, c, connector.NewMeter(c.Limits.MaxRU)); err != nil {
		return err
	}
	if spec.Source.Info().Hollow {
		return errHollow(spec.SourceName)
	}
	return fitRecords(ctx, c, spec)
}
