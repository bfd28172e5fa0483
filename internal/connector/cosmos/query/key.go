package query

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"strconv"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
)

// A reader parses JSON values of any type, each valid until the next.
type reader struct {
	bson []byte
}

func (r *reader) read(text []byte) (doc.Value, error) {
	v, err := extjson.ParseValue(r.bson[:0], text, extjson.Plain)
	r.bson = v.Data
	return v, err
}

// A key starts with one of these, which are in Cosmos DB's order of types.
const (
	tagUndefined byte = iota
	tagNull
	tagBool
	tagNumber
	tagString
	tagArray
	tagObject
)

// appendScalarKey appends bytes that compare as Cosmos DB compares the values.
// The zero Value is undefined. No key is a prefix of another, so keys can be
// joined and inverted.
func appendScalarKey(dst []byte, v doc.Value) []byte {
	switch v.Type {
	case 0:
		return append(dst, tagUndefined)
	case doc.TypeNull:
		return append(dst, tagNull)
	case doc.TypeBool:
		return append(dst, tagBool, v.Data[0])
	case doc.TypeString:
		return appendStringKey(append(dst, tagString), v.Text())
	default:
		return appendNumberKey(append(dst, tagNumber), v)
	}
}

// appendStringKey orders by UTF-16 code units, as Microsoft's SDKs all do. That
// is the order of UTF-8 bytes, except that U+E000 to U+FFFF, which start with EE
// or EF, come after the characters that need surrogates, which start with F0 to F4.
func appendStringKey(dst, text []byte) []byte {
	for _, c := range text {
		if c == 0xEE || c == 0xEF {
			c += 0xF5 - 0xEE
		}
		dst = append(dst, c+1) // which frees zero to mark the end
	}
	return append(dst, 0)
}

// appendNumberKey orders by the nearest double, and then by how far an int64 is
// from that: long integers that a server keeps apart stay apart.
func appendNumberKey(dst []byte, v doc.Value) []byte {
	var f float64
	var excess int64
	switch n, isInt := v.Int(); {
	case isInt:
		f = float64(n)
		excess = int64(uint64(max(n, -n)) - uint64(math.Abs(f))) // unsigned, as f may be 2^63
		if n < 0 {
			excess = -excess
		}
	case v.Type == doc.TypeDouble:
		f = v.Double()
	default:
		f, _ = strconv.ParseFloat(string(doc.ReadDecimal(v.Data).AppendString(nil)), 64) // out of range is infinite
	}
	const sign = 1 << 63
	bits := math.Float64bits(f) | sign // which also makes -0 into 0
	if f < 0 {
		bits = ^bits
	}
	dst = binary.BigEndian.AppendUint64(dst, bits)
	return binary.BigEndian.AppendUint16(dst, uint16(excess+math.MaxInt16))
}

// A digest is 128 bits of a hash.
type digest [16]byte

func digestOf(data []byte) digest {
	sum := sha256.Sum256(data)
	return digest(sum[:])
}

// appendIdentity appends bytes that are the same for values that Cosmos DB takes
// as equal. An object is the sum of its members' digests, so their order is lost.
func appendIdentity(dst []byte, v doc.Value) []byte {
	switch v.Type {
	case doc.TypeArray:
		dst = append(dst, tagArray)
		for _, element := range doc.Fields(v.Data) {
			dst = appendIdentity(dst, element)
		}
		return append(dst, tagUndefined)
	case doc.TypeDocument:
		var low, high uint64
		start := len(dst)
		for name, member := range doc.Fields(v.Data) {
			dst = append(appendIdentity(dst[:start], member), name...)
			d := digestOf(dst[start:])
			low, high = low+binary.LittleEndian.Uint64(d[:8]), high+binary.LittleEndian.Uint64(d[8:])
		}
		dst = append(dst[:start], tagObject)
		return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, low), high)
	default:
		return appendScalarKey(dst, v)
	}
}
