package parquet

import "encoding/binary"

// The hybrid encoding has runs of one repeated number, and runs of bit-packed groups.
const (
	groupSize = 8
	// minRepeat is about where a run of its own is shorter than packing.
	minRepeat = 3 * groupSize
)

// appendHybrid appends levels of so many bits in the hybrid encoding.
func appendHybrid(dst []byte, levels []level, width int) []byte {
	for len(levels) > 0 {
		packed, repeats := 0, 0
		for ; packed < len(levels); packed += groupSize {
			if repeats = leadingRepeats(levels[packed:]); repeats >= minRepeat || repeats == len(levels) {
				break
			}
			repeats = 0
		}
		if packed > 0 {
			dst = binary.AppendUvarint(dst, uint64(packed/groupSize)<<1|1)
			end := len(dst) + packed/groupSize*width
			packed = min(packed, len(levels))
			dst = appendPacked(dst, levels[:packed], width)
			dst = append(dst, make([]byte, end-len(dst))...)
		}
		if repeats > 0 {
			dst = binary.AppendUvarint(dst, uint64(repeats)<<1)
			dst = appendPacked(dst, levels[packed:packed+1], width)
		}
		levels = levels[packed+repeats:]
	}
	return dst
}

func leadingRepeats(levels []level) int {
	for i, l := range levels {
		if l != levels[0] {
			return i
		}
	}
	return len(levels)
}

// appendPacked appends numbers of so many bits, lowest bit first, up to a whole byte.
func appendPacked[T byte | level](dst []byte, numbers []T, width int) []byte {
	pending, count := uint64(0), 0
	for _, n := range numbers {
		pending |= uint64(n) << (count & 63)
		if count += width; count >= 32 {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(pending))
			pending, count = pending>>32, count-32
		}
	}
	for ; count > 0; count -= 8 {
		dst, pending = append(dst, byte(pending)), pending>>8
	}
	return dst
}

// unpack returns the number of up to 64 bits that starts at a bit of data. Bits past the end are 0.
func unpack(data []byte, at, width int) uint64 {
	const longest = 9
	data = data[at>>3:]
	if len(data) < longest {
		var padded [longest]byte
		copy(padded[:], data)
		data = padded[:]
	}
	shift := uint(at & 7)
	return (binary.LittleEndian.Uint64(data)>>shift | uint64(data[8])<<(64-shift)) & (1<<uint(width) - 1)
}

// A hybrid reads numbers of up to 32 bits in the hybrid encoding. Having read too many spoils it.
type hybrid struct {
	cursor
	width int
	// The current run has either repeats of value left, or bits from at to end of packed.
	repeats int
	value   uint32
	packed  []byte
	at, end int
}

func newHybrid(data []byte, width int) hybrid {
	return hybrid{cursor: cursor{data: data}, width: width}
}

func (h *hybrid) next() uint32 {
	if h.repeats > 0 {
		h.repeats--
		return h.value
	}
	return h.nextUnrepeated()
}

func (h *hybrid) nextUnrepeated() uint32 {
	for h.width > 0 && !h.spoiled {
		if h.at+h.width <= h.end {
			h.at += h.width
			return uint32(unpack(h.packed, h.at-h.width, h.width))
		}
		if h.startRun(); h.repeats > 0 {
			h.repeats--
			return h.value
		}
	}
	return 0
}

func (h *hybrid) startRun() {
	if header := h.count(); header&1 == 1 {
		// Some writers do not fill the last group.
		h.packed = h.take(min(header>>1*h.width, len(h.data)))
		h.at, h.end = 0, 8*len(h.packed)
	} else {
		h.value, h.repeats = uint32(unpack(h.take((h.width+7)/8), 0, 32)), header>>1
	}
}

// fill reads levels until it is spoiled, and returns how many.
func (h *hybrid) fill(levels []level) (count int) {
	if h.width == 0 {
		clear(levels)
		return len(levels)
	}
	for count < len(levels) && !h.spoiled {
		run := levels[count:]
		switch {
		case h.repeats > 0:
			run = run[:min(len(run), h.repeats)]
			for i := range run {
				run[i] = level(h.value)
			}
			h.repeats -= len(run)
		case h.at+h.width <= h.end:
			run = run[:min(len(run), min(64, h.end-h.at)/h.width)]
			word, mask := unpack(h.packed, h.at, 64), uint64(1)<<h.width-1
			for i := range run {
				run[i], word = level(word&mask), word>>(h.width&63)
			}
			h.at += len(run) * h.width
		default:
			h.startRun()
			continue
		}
		count += len(run)
	}
	return count
}
