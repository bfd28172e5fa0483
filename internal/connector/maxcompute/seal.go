package maxcompute

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"dochaul/internal/connector"
	"dochaul/internal/connector/maxcompute/odps"
	"dochaul/internal/connector/staged"
	"dochaul/internal/doc"
	"dochaul/internal/schema"
)

// A piece is the rows that one batch has for one partition. A segment is a run of them.
type piece struct {
	partition []byte
	// sums has the rows' checksums.
	sums []byte
	// body is what the codec made of size bytes.
	body []byte
	size int64
}

// appendPiece compresses rows in place, behind the room for their length.
func appendPiece(dst []byte, partition string, sums, rows []byte, codec odps.Codec) []byte {
	dst = staged.AppendFrame(staged.AppendFrame(dst, partition), sums)
	dst = binary.LittleEndian.AppendUint64(dst, uint64(len(rows)))
	start := len(dst)
	dst = codec.Append(dst, rows)
	binary.LittleEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

func cutPiece(segment []byte) (p piece, rest []byte) {
	p.partition, rest = staged.CutFrame(segment)
	p.sums, rest = staged.CutFrame(rest)
	end := 8 + binary.LittleEndian.Uint32(rest[4:])
	p.size, p.body = int64(binary.LittleEndian.Uint32(rest)), rest[8:end]
	return p, rest[end:]
}

// A sealer is the memory that sealing one batch needs.
type sealer struct {
	encoder
	// runs are the stretches of rows that have one partition, in the order of the batch.
	runs       []run
	partitions []string
	numbers    map[string]int
	sums       []byte
	// rows and rowSums gather a partition's runs.
	rows, rowSums []byte
}

// A run has the bounds of its rows, and of their sums.
type run struct{ partition, start, end, sumStart, sumEnd int }

var sealers = sync.Pool{New: func() any { return &sealer{numbers: map[string]int{}} }}

func (t *target) Seal(dst []byte, batch *doc.Batch) (sealed connector.Sealed, err error) {
	s := sealers.Get().(*sealer)
	defer sealers.Put(s)
	s.reset(t.layout)
	for i := range batch.Entries {
		start := len(s.out.Data)
		if err := s.row(batch.Doc(i)); err == nil {
			s.endRow(start)
		} else if errors.Is(err, schema.ErrMisfit) {
			return sealed, err
		} else {
			s.out.DropRow()
			sealed.Refusals = append(sealed.Refusals, connector.Refusal{Index: i, Flaw: doc.FlawOf(err)})
		}
	}
	sealed.Segment = s.appendPieces(dst, t.codec)
	return sealed, nil
}

func (s *sealer) reset(l *layout) {
	s.out.Reset()
	clear(s.numbers)
	s.bound = schema.NewRow(len(l.columns) + len(l.levels) + len(l.aliases))
	s.layout, s.partition, s.runs, s.partitions, s.sums = l, s.partition[:0], s.runs[:0], s.partitions[:0], s.sums[:0]
}

func (s *sealer) endRow(start int) {
	if len(s.runs) == 0 || s.partitions[s.runs[len(s.runs)-1].partition] != string(s.partition) {
		number, known := s.numbers[string(s.partition)]
		if !known {
			number, s.partitions = len(s.partitions), append(s.partitions, string(s.partition))
			s.numbers[s.partitions[number]] = number
		}
		s.runs = append(s.runs, run{partition: number, start: start, sumStart: len(s.sums)})
	}
	s.sums = binary.LittleEndian.AppendUint32(s.sums, s.out.EndRow())
	last := &s.runs[len(s.runs)-1]
	last.end, last.sumEnd = len(s.out.Data), len(s.sums)
}

func (s *sealer) appendPieces(dst []byte, codec odps.Codec) []byte {
	if len(s.runs) == 1 {
		return appendPiece(dst, s.partitions[0], s.sums, s.out.Data, codec)
	}
	slices.SortFunc(s.runs, func(a, b run) int { return cmp.Or(a.partition-b.partition, a.start-b.start) })
	for i, r := range s.runs {
		s.rows, s.rowSums = append(s.rows, s.out.Data[r.start:r.end]...), append(s.rowSums, s.sums[r.sumStart:r.sumEnd]...)
		if i+1 == len(s.runs) || s.runs[i+1].partition != r.partition {
			dst = appendPiece(dst, s.partitions[r.partition], s.rowSums, s.rows, codec)
			s.rows, s.rowSums = s.rows[:0], s.rowSums[:0]
		}
	}
	return dst
}
