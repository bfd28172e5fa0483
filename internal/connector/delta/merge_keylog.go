package delta

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"

	"dochaul/internal/doc"
	"dochaul/internal/format"
)

// A slot is a row's position in one of some files, which count from 1. A deletion has the file 0.
type slot struct {
	file int
	row  int64
}

// markSlot is the file of a mark, whose row is the op to set.
const markSlot = -1

func (p slot) append(dst []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(p.file)), uint64(p.row))
}

func readSlot(data []byte) slot {
	file, size := binary.Uvarint(data)
	row, _ := binary.Uvarint(data[size:])
	return slot{int(file), int64(row)}
}

// A keyLog has a slot and a frame with a key for each of count changes. Its
// slots are in so many of a stage's files, which come after filesBefore others.
type keyLog struct {
	name               string
	count              int64
	filesBefore, files int
	// held has its content, if it has no name in the table's folder.
	held *io.SectionReader
}

// The segments of a key log are written as they are.
type (
	keyLogEncoder struct{}
	keyLogWriter  struct{ out io.Writer }
)

func (keyLogEncoder) NewWriter(out io.Writer, _ json.RawMessage) (format.Writer, error) {
	return keyLogWriter{out}, nil
}

func (w keyLogWriter) Append(segment []byte) error {
	_, err := w.out.Write(segment)
	return err
}

func (keyLogWriter) Buffered() int          { return 0 }
func (keyLogWriter) Flush() error           { return nil }
func (keyLogWriter) State() json.RawMessage { return json.RawMessage("{}") }
func (keyLogWriter) Finish() error          { return nil }

func (s *stage) openKeyLog(ctx context.Context, log keyLog) (io.ReadCloser, error) {
	if log.held != nil {
		return io.NopCloser(io.NewSectionReader(log.held, 0, log.held.Size())), nil
	}
	return s.store.Open(ctx, path.Join(s.root, log.name))
}

// readKeys visits the changes of a stage that has been published, in their order. A key is good until visit returns.
func (s *stage) readKeys(ctx context.Context, visit func(key []byte, at slot) error) error {
	in := bufio.NewReaderSize(nil, 256<<10)
	for _, log := range s.logs {
		if err := s.readKeyLog(ctx, log, in, visit); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) readKeyLog(ctx context.Context, log keyLog, in *bufio.Reader, visit func(key []byte, at slot) error) error {
	file, err := s.openKeyLog(ctx, log)
	if err != nil {
		return err
	}
	defer file.Close()
	in.Reset(file)
	var key []byte
	next := func(least, most int64) int64 {
		n, readErr := binary.ReadUvarint(in)
		if err = cmp.Or(err, readErr); err == nil && (int64(n) < least || int64(n) > most) {
			err = io.ErrUnexpectedEOF
		}
		return int64(n)
	}
	lowest := int64(0)
	if log.held != nil { // only a window has marks
		lowest = markSlot
	}
	for range log.count {
		at := slot{file: int(next(lowest, int64(log.files))), row: next(0, 1<<62)}
		if at.file > 0 {
			at.file += log.filesBefore
		}
		if size := int(next(0, doc.MaxSize)); err == nil {
			key = slices.Grow(key[:0], size)[:size]
			_, err = io.ReadFull(in, key)
		}
		if err != nil {
			return fmt.Errorf("reading the keys in %s: %w", path.Join(s.root, log.name), err)
		}
		if err := visit(key, at); err != nil {
			return err
		}
	}
	return nil
}
