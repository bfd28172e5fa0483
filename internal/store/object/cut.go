package object

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"dochaul/internal/store"
)

const (
	recordVersion = 1
	// maxPieces bounds the records that one tail is spread over.
	maxPieces = 8
)

// recordSlots bounds the requests for records that all drafts together are making.
var recordSlots = make(chan struct{}, 16)

// A record is the first line of the hidden object that stands for a cut, and is
// named after the draft's size there. The last piece of the tail follows it.
type record struct {
	Version int      `json:"version"`
	Upload  Upload   `json:"upload"`
	Tokens  []string `json:"tokens"`
	// Pieces are the sizes at the cuts whose objects hold the tail, in order, this
	// one included. So a tail that grows slowly is not sent whole at every cut.
	Pieces []int64 `json:"pieces"`
	// Ended says that the parts are all of the content.
	Ended bool `json:"ended,omitempty"`
}

// cuts is what a content knows of its records.
type cuts struct {
	// last is the latest cut, and synced the latest whose sync has returned.
	last, synced *cut
	// recorded holds the sizes that have records, in order.
	recorded []int64
}

// A cut's task ends when its record is stored, with all that the record names.
type cut struct {
	size   int64
	pieces []int64
	*task
}

func (c *content) recordKey(size int64) string { return fmt.Sprint(c.draft.stem, "cut-", size) }

func (c *content) atSyncedCut() bool {
	return c.synced != nil && c.synced.size == c.size() && c.ctx.Err() == nil
}

// cut starts to record the present size, and returns the wait for that.
func (c *content) cut() (sync func(context.Context) error) {
	if c.last == nil || c.last.size != c.size() {
		c.last = c.startCut()
		c.recorded = append(c.recorded, c.last.size)
	}
	latest := c.last
	return func(ctx context.Context) error {
		select {
		case <-latest.done:
		case <-ctx.Done():
			return ctx.Err()
		}
		if latest.err == nil && latest != c.synced {
			c.prune()
			c.synced = latest
		}
		return latest.err
	}
}

func (c *content) startCut() *cut {
	next, pieceStart := &cut{size: c.size()}, c.tailStart
	before := c.last
	if before != nil && before.size > c.tailStart && len(before.pieces) < maxPieces {
		next.pieces, pieceStart = slices.Clone(before.pieces), before.size
	}
	next.pieces = append(next.pieces, next.size)

	upload, parts, ended, tail := c.upload, c.parts, c.ended, c.tail.hold()
	piece := io.NewSectionReader(tail, pieceStart-c.tailStart, next.size-pieceStart)
	next.task = c.start(func() error {
		defer tail.release()
		tokens, err := tokensOf(parts)
		if before != nil {
			err = cmp.Or(err, before.wait())
		}
		if err != nil {
			return err
		}
		line, _ := json.Marshal(record{Version: recordVersion, Upload: upload, Tokens: tokens, Pieces: next.pieces, Ended: ended})
		body := headed{append(line, '\n'), piece}
		recordSlots <- struct{}{}
		defer func() { <-recordSlots }()
		return c.retry(func() error {
			_, err := c.draft.store.bucket.Put(c.ctx, c.recordKey(next.size), Label{}, body.reader(), store.Any)
			return err
		})
	})
	return next
}

// prune removes the records that are older than all which the synced cut needs.
// Any that stay go when the draft is discarded.
func (c *content) prune() {
	if c.synced == nil {
		return
	}
	count, _ := slices.BinarySearch(c.recorded, c.synced.pieces[0])
	for _, size := range c.recorded[:count] {
		c.background.Go(func() {
			recordSlots <- struct{}{}
			defer func() { <-recordSlots }()
			_ = c.draft.store.delete(c.ctx, c.recordKey(size))
		})
	}
	c.recorded = c.recorded[count:]
}

// recover fills an empty content with what was there at a cut.
func (c *content) recover(ctx context.Context, size int64) error {
	lastPiece := newSpool()
	defer lastPiece.release()
	at, err := c.readRecord(ctx, size, lastPiece)
	if err != nil {
		return err
	}
	for _, earlier := range at.Pieces[:len(at.Pieces)-1] {
		if _, err := c.readRecord(ctx, earlier, c.tail); err != nil {
			return err
		}
	}
	if _, err := io.Copy(c.tail, lastPiece.reader()); err != nil {
		return err
	}

	done := startTask(func() error { return nil })
	for index, token := range at.Tokens {
		c.parts = append(c.parts, &part{token, done})
		c.tailStart += c.partSize(index)
	}
	if c.ended = at.Ended; c.ended {
		c.tailStart = size
	}
	if c.size() != size {
		return store.ErrDraftLost
	}
	c.upload = at.Upload
	c.last = &cut{size: size, pieces: at.Pieces, task: done}
	c.synced, c.recorded = c.last, at.Pieces
	return c.checkParts(ctx, at.Tokens)
}

// readRecord returns the record of a cut, and adds its piece to tail.
func (c *content) readRecord(ctx context.Context, size int64, tail *spool) (at record, _ error) {
	file, err := c.draft.store.open(ctx, c.recordKey(size))
	if errors.Is(err, fs.ErrNotExist) {
		return at, store.ErrDraftLost
	}
	if err != nil {
		return at, err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, file.cancel)()
	buffered := bufio.NewReader(file)
	line, err := buffered.ReadBytes('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return at, err
	}
	if json.Unmarshal(line, &at) != nil || at.Version != recordVersion || len(at.Pieces) == 0 {
		return at, store.ErrDraftLost
	}
	_, err = io.Copy(tail, buffered)
	return at, err
}

// checkParts finds out whether the service still holds the parts, in the upload or
// in the object that they became.
func (c *content) checkParts(ctx context.Context, tokens []string) error {
	if len(tokens) == 0 {
		return nil
	}
	var held []string
	err := c.draft.store.retry(ctx, briefly, func() (err error) {
		held, err = c.draft.store.bucket.Parts(ctx, c.upload)
		return err
	})
	if store.UnlessMissing(err) != nil && !errors.Is(err, store.ErrDraftLost) {
		return err
	}
	slices.Sort(held)
	lost := func(token string) bool {
		_, found := slices.BinarySearch(held, token)
		return !found
	}
	if !slices.ContainsFunc(tokens, lost) {
		return nil
	}
	if now, err := c.draft.store.head(ctx, c.upload.Key); err != nil || now.Mark != c.upload.Mark {
		return cmp.Or(err, store.ErrDraftLost)
	}
	return nil
}

// headed reads as head followed by body.
type headed struct {
	head []byte
	body *io.SectionReader
}

func (h headed) reader() *io.SectionReader {
	return io.NewSectionReader(h, 0, int64(len(h.head))+h.body.Size())
}

func (h headed) ReadAt(p []byte, offset int64) (int, error) {
	split := int64(len(h.head))
	n := copy(p, h.head[min(offset, split):])
	if n == len(p) {
		return n, nil
	}
	rest, err := h.body.ReadAt(p[n:], offset+int64(n)-split)
	return n + rest, err
}
