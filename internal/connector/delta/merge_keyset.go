package delta

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"hash/maphash"
	"slices"
	"sort"

	"dochaul/internal/connector/delta/deltalog"
	"dochaul/internal/doc"
	"dochaul/internal/extsort"
	"dochaul/internal/fault"
	"dochaul/internal/store/spool"
)

const (
	digestSize = 16
	blockSize  = 128 * digestSize
)

type digest = [digestSize]byte

// A keySet has the keys of a table, so that an update can tell at once that it matches nothing. Their
// digests lie in order on disk, and memory has the first of each block. It is safe for concurrent lookups.
type keySet struct {
	seeds  [2]maphash.Seed
	sorted spool.File
	firsts []digest
}

// newKeySet reads the keys of a table, as a layout that extends its columns has them.
func newKeySet(ctx context.Context, w *workspace, table *deltalog.Table, l *layout) (*keySet, error) {
	s := &keySet{seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}}
	rows, err := newStoredRows(w.store, table, table.Metadata(), l.style, l.keys)
	if err != nil {
		return nil, err
	}
	sorter := extsort.New(sortMemory)
	defer sorter.Close()
	err = fault.Each(ctx, filesAtOnce(), table.Files(), func(ctx context.Context, _ int, file *deltalog.File) error {
		_, err := rows.eachKey(ctx, file, l.keys, func(key []byte, _ int64) error {
			d := s.digest(key)
			return sorter.Add(ctx, d[:], nil)
		})
		return err
	})
	if err == nil {
		err = s.fill(ctx, sorter)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *keySet) fill(ctx context.Context, sorter *extsort.Sorter) error {
	digests, err := sorter.Sort(ctx)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(&s.sorted, 256<<10)
	for size := 0; digests.Next(); size += digestSize {
		if size%blockSize == 0 {
			s.firsts = append(s.firsts, digest(digests.Key()))
		}
		_, _ = out.Write(digests.Key()) // errors stick until Flush
	}
	if err := digests.Err(); err != nil {
		return err
	}
	return out.Flush()
}

func (s *keySet) digest(key []byte) (d digest) {
	binary.BigEndian.PutUint64(d[:], maphash.Bytes(s.seeds[0], key))
	binary.BigEndian.PutUint64(d[8:], maphash.Bytes(s.seeds[1], key))
	return d
}

// require returns a *doc.Flaw unless the set has the key. A nil set has all.
func (s *keySet) require(key []byte) error {
	if s == nil {
		return nil
	}
	d := s.digest(key)
	if i := sort.Search(len(s.firsts), func(i int) bool { return bytes.Compare(s.firsts[i][:], d[:]) > 0 }); i > 0 {
		offset := int64(i-1) * blockSize
		block := make([]byte, min(blockSize, s.sorted.Size()-offset))
		if _, err := s.sorted.ReadAt(block, offset); err != nil {
			return err
		}
		for other := range slices.Chunk(block, digestSize) {
			if digest(other) == d {
				return nil
			}
		}
	}
	return &doc.Flaw{Reason: "no row has its key, so there is nothing to update", Unmatched: true}
}

func (s *keySet) close() {
	if s != nil {
		s.sorted.Close()
	}
}
