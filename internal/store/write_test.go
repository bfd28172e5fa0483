package store

import (
	"context"
	"errors"
	"io"
	"testing"
)

type stubbornDraft struct{ Draft }

func (stubbornDraft) Discard(context.Context) error { return errors.New("it stays") }

func TestWriteDraftReportsWhatItLeaves(t *testing.T) {
	draft := stubbornDraft{local{}.Draft(t.TempDir()+"/a", "id")}
	if err := WriteDraft(t.Context(), draft, Any, Content([]byte("text"))); !errors.Is(err, errDraftLeft) {
		t.Errorf("a published file gave %v", err)
	}
	if err := WriteDraft(t.Context(), draft, Any, func(io.Writer) error { return io.ErrShortWrite }); !errors.Is(err, io.ErrShortWrite) || errors.Is(err, errDraftLeft) {
		t.Errorf("a failed write gave %v", err)
	}
	draft.Close()
}
