package delta

import (
	"bytes"
	"context"
	"hash/maphash"
	"math/bits"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"dochaul/internal/connector/delta/deltalog"
	"dochaul/internal/extsort"
	"dochaul/internal/fault"
)

// sortMemory is how many bytes of keys are sorted without the disk. Tests lower it.
var sortMemory = 48 << 20

// A member is a data file that a commit may keep, thin out or rewrite.
type member struct {
	*deltalog.File
	// fresh says that it is the commit's own, and not yet in the table.
	fresh bool
	// inherits says that some of its rows get values from those that they replace.
	inherits bool
	// rows counts all that it has, and dropped has the positions of those that the commit takes out, if any.
	// Before a rewrite it gets those that were deleted already.
	rows    int64
	dropped *roaring64.Bitmap
	// marked has those of the dropped rows that come back with an op, by that op.
	marked map[int32]*roaring64.Bitmap
}

// match finds the rows that the stage's changes supersede: those of the table with one of their keys,
// and the stage's own but for the last with each key. Members starts with the stage's files, in their order.
// With mustExist, a row whose key the table does not have is dropped too.
//
// The keys of both sides are sorted together, so memory does not follow their number.
func (e *edit) match(ctx context.Context, members []*member, mustExist bool) (mayHold func(*deltalog.File) bool, err error) {
	sorter := extsort.New(sortMemory)
	defer sorter.Close()
	prune, filter := newPruner(e.before, e.old, e.stage.keys, e.table.All(), e.known), newKeyFilter(e.stage.keyCount)
	var value []byte
	err = e.stage.readKeys(ctx, func(key []byte, at slot) error {
		prune.add(key)
		filter.add(key)
		value = at.append(value[:0])
		return sorter.Add(ctx, key, value)
	})
	if err != nil {
		return nil, err
	}
	keys, err := e.read(e.before, e.after.keys)
	if err != nil {
		return nil, err
	}
	var scanned []int
	for i, m := range members {
		if !m.fresh && prune.mayHold(m.File) {
			scanned = append(scanned, i)
		}
	}
	err = fault.Each(ctx, filesAtOnce(), scanned, func(ctx context.Context, _, i int) (err error) {
		var value []byte
		members[i].rows, err = keys.eachKey(ctx, members[i].File, e.stage.keys, func(key []byte, row int64) error {
			if !filter.mayHave(key) {
				return nil
			}
			value = slot{i + 1, row}.append(value[:0])
			return sorter.Add(ctx, key, value)
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	sorted, err := sorter.Sort(ctx)
	if err != nil {
		return nil, err
	}
	return prune.mayHold, e.dropSuperseded(ctx, sorted, members, mustExist)
}

// dropSuperseded takes, for each key, its changes in their order and then the table's rows.
func (e *edit) dropSuperseded(ctx context.Context, sorted *extsort.Reader, members []*member, mustExist bool) error {
	drop := func(at slot) {
		if at.file <= 0 {
			return
		}
		m := members[at.file-1]
		if m.dropped == nil {
			m.dropped = roaring64.New()
		}
		m.dropped.Add(uint64(at.row))
	}
	apply := func(mark, at slot) {
		if mark.file == markSlot && at.file > 0 {
			drop(at)
			members[at.file-1].mark(at.row, int32(mark.row))
		}
	}
	var key []byte
	for more := sorted.Next(); more; {
		// Last is the last put or deletion, and mark the last mark after that.
		var last, mark slot
		var replaced, existed bool
		for key = append(key[:0], sorted.Key()...); more && bytes.Equal(key, sorted.Key()); more = sorted.Next() {
			switch at := readSlot(sorted.Value()); {
			case at.file == markSlot:
				mark = at
			case at.file == 0 || members[at.file-1].fresh:
				drop(last)
				last, mark, replaced = at, slot{}, true
			case !replaced:
				apply(mark, at)
			default:
				if drop(at); e.legacy != nil && last.file > 0 && !existed {
					members[last.file-1].inherits = true
					if err := e.legacy.bequeath(ctx, at, last); err != nil {
						return err
					}
				}
				existed = true
			}
		}
		if apply(mark, last); mustExist && !existed {
			drop(last)
		}
	}
	return sorted.Err()
}

// A keyFilter spares the sorter most of the keys that no change has. It has a bit for each hash.
type keyFilter struct {
	seed  maphash.Seed
	words []uint64
}

func newKeyFilter(keys int64) keyFilter {
	const maxWords = 4 << 20
	return keyFilter{seed: maphash.MakeSeed(), words: make([]uint64, min(keys+1, maxWords))}
}

func (f keyFilter) bit(key []byte) (word *uint64, mask uint64) {
	hash := maphash.Bytes(f.seed, key)
	index, _ := bits.Mul64(hash, uint64(len(f.words)))
	return &f.words[index], 1 << (hash % 64)
}

func (f keyFilter) add(key []byte) {
	word, mask := f.bit(key)
	*word |= mask
}

func (f keyFilter) mayHave(key []byte) bool {
	word, mask := f.bit(key)
	return *word&mask != 0
}
