package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"
)

var errDraftLeft = errors.New("the file is written, but its draft is left")

// WriteDraft publishes what fill writes to a new draft, in the place of the file with the tag over, or else leaves that as it was.
// It also fails if the file is published and only the draft cannot be cleared away, and then says so.
func WriteDraft(ctx context.Context, draft Draft, over Tag, fill func(io.Writer) error) (err error) {
	defer func() {
		tidying, stop := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer stop()
		if left := draft.Discard(tidying); left != nil && err == nil {
			err = fmt.Errorf("%w: %w", errDraftLeft, left)
		}
	}()
	if err := draft.Open(ctx, 0); err != nil {
		return err
	}
	if err := fill(draft); err != nil {
		return err
	}
	return draft.Publish(ctx, over)
}

// Content is the fill of a draft that is to have these bytes.
func Content(content []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}
}

// UnlessMissing returns nil for an error that says that there is no such file.
func UnlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
