package schema

import (
	"encoding/binary"
	"math/bits"
)

// A fieldIndex finds a slot's fields by a name as BSON has it, which ends with a NUL. It takes
// under half the time of a map, for which that end would have to be found first.
// Each entry is 1 more than the place of a field, or 0. At least half are 0.
type fieldIndex []int32

func newFieldIndex(fields []*slot) fieldIndex {
	index := make(fieldIndex, 4<<bits.Len(uint(len(fields))))
	for place, field := range fields {
		i := index.start([]byte(field.name + "\x00"))
		for index[i] != 0 {
			i = index.after(i)
		}
		index[i] = int32(place + 1)
	}
	return index
}

// find returns the place among fields of the first of some elements, or -1.
func (index fieldIndex) find(fields []*slot, elements []byte) int {
	if len(fields) == 0 {
		return -1
	}
	for i := index.start(elements[1:]); ; i = index.after(i) {
		if place := int(index[i]) - 1; place < 0 || fields[place].isNameOf(elements) {
			return place
		}
	}
}

func (index fieldIndex) after(i int) int { return (i + 1) & (len(index) - 1) }

// start hashes the text up to its first NUL, a word at a time.
func (index fieldIndex) start(text []byte) int {
	const eachByte, odd = 0x0101010101010101, 0x9E3779B97F4A7C15
	var hash uint64
	for ; ; text = text[8:] {
		var word uint64
		if len(text) >= 8 {
			word = binary.LittleEndian.Uint64(text)
		} else {
			var padded [8]byte
			copy(padded[:], text)
			word = binary.LittleEndian.Uint64(padded[:])
		}
		// The lowest of these bits is the high bit of the first NUL.
		nuls := (word - eachByte) &^ word & (0x80 * eachByte)
		high, low := bits.Mul64(hash^word&(nuls^(nuls-1)), odd)
		if hash = high ^ low; nuls != 0 {
			return int(hash>>32) & (len(index) - 1)
		}
	}
}
