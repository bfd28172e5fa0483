package staged

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"

	"dochaul/internal/fault"
)

// filesAtOnce bounds the files that one step works on, and so keeps open.
const filesAtOnce = 8

// InParallel calls do for each item, until one fails. Those under way then go on to their end.
func InParallel[T any](ctx context.Context, items []T, do func(i int, item T) error) error {
	return fault.Each(ctx, filesAtOnce, items, func(_ context.Context, i int, item T) error { return do(i, item) })
}

// Encode stores a target's own setup or receipt, which cannot fail.
func Encode(value any) json.RawMessage {
	stored, _ := json.Marshal(value)
	return stored
}

// Decode leaves value as it is if nothing was stored.
func Decode(stored json.RawMessage, value any) error {
	if len(stored) > 0 && json.Unmarshal(stored, value) != nil {
		return fmt.Errorf("the checkpoint holds %.200s, which this version cannot continue from: run again with --restart", stored)
	}
	return nil
}

// AppendFrame appends content behind its length, as a piece of a segment.
func AppendFrame[T string | []byte](dst []byte, content T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(content))), content...)
}

// CutFrame takes apart what AppendFrame made.
func CutFrame(frames []byte) (content, rest []byte) {
	size, start := binary.Uvarint(frames)
	return frames[start:][:size], frames[start:][size:]
}
