package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"dochaul/internal/connector"
	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/job"
	"dochaul/internal/transfer"
)

var errReadEnough = errors.New("enough rows")

// Read passes the first rows of a copy that has no target to visit, in their order, as BSON that is good until it
// returns. JSON is taken as it is written unless the copy has a JSONMode. A reject among those rows is an error.
func (s *Session) Read(ctx context.Context, c *job.Copy, most int64, visit func(row []byte) error) error {
	spec, from, err := singleSpec(c)
	if err != nil {
		return err
	}
	store, err := s.Open(ctx, job.Source, from)
	if err != nil {
		return err
	}
	limited := *c
	if spec.Shaper == nil && slices.Contains(from.Kind.SourceOptions, "limit") {
		limited.Read.Limit = min(cmp.Or(c.Read.Limit, most), most)
	}
	spec.Bare, spec.PlainInput = false, cmp.Or(c.JSONMode, extjson.Plain) == extjson.Plain
	if err := openSingle(ctx, store, from, &limited, &spec); err != nil {
		return err
	}
	err = transfer.New(c.Limits, nil).Scan(ctx, spec.Source, func(batch *doc.Batch) error {
		return spec.Visit(batch, func(rows *doc.Batch, rejects []transfer.Reject) error {
			for i, row := range rows.Entries {
				if rejects != nil && row.Ordinal > int64(i) { // one before it is missing
					break
				}
				if err := visit(rows.Doc(i)); err != nil {
					return err
				}
				if most--; most == 0 {
					return errReadEnough
				}
			}
			if rejects != nil {
				return errors.New(rejects[0].String())
			}
			return nil
		})
	})
	if errors.Is(err, errReadEnough) {
		return nil
	}
	return err
}

// tryQuery reads the start of a source's query, which not every store checks before that.
func tryQuery(ctx context.Context, source connector.Source) error {
	reader, err := openWhole(ctx, source)
	if err != nil {
		return err
	}
	defer reader.Close()
	if _, err = reader.Read(ctx, new(doc.Batch), doc.Limit{Docs: 1, Bytes: doc.MaxSize}); errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// openWhole reads all of a source as one part.
func openWhole(ctx context.Context, source connector.Source) (connector.Reader, error) {
	parts, err := source.Plan(ctx, 1)
	if err != nil {
		return nil, err
	}
	return source.Open(ctx, parts[0], nil)
}
