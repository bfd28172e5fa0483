package extjson

import (
	"encoding/base64"
	"math"
	"math/bits"
	"strconv"
	"unicode/utf8"

	"dochaul/internal/doc"
)

// AppendText appends a value's natural text, as a cell of a table has it: a
// string as it is, a number with all its digits, a date in ISO 8601, an ObjectId
// in hex, a UUID with its dashes and generic binary data in base64. Any other
// value is its JSON in the mode.
func AppendText(dst []byte, v doc.Value, mode Mode) ([]byte, error) {
	switch v.Type {
	case doc.TypeString:
		text := v.Data[4 : len(v.Data)-1]
		if !utf8.Valid(text) {
			return dst, &doc.Flaw{Reason: "the string is not valid UTF-8"}
		}
		return append(dst, text...), nil
	case doc.TypeInt32, doc.TypeInt64:
		n, _ := v.Int()
		return appendInt(dst, n), nil
	case doc.TypeDouble:
		if digits, scale, ok := shortestDigits(v.Double()); ok {
			return appendScaled(dst, v.Double() < 0, digits, scale), nil
		}
		return appendDouble(dst, v.Double()), nil
	case doc.TypeBool:
		return strconv.AppendBool(dst, v.Data[0] != 0), nil
	case doc.TypeDecimal128:
		return doc.ReadDecimal(v.Data).AppendString(dst), nil
	case doc.TypeDate:
		return appendDate(dst, v.Millis(), true), nil
	case doc.TypeObjectID:
		return appendObjectID(dst, v.Data), nil
	case doc.TypeBinary:
		if subtype, data := v.Binary(); v.IsUUID() {
			return appendUUID(dst, data), nil
		} else if subtype == 0 {
			return base64.StdEncoding.AppendEncode(dst, data), nil
		}
	}
	return AppendValue(dst, v, mode)
}

var powersOfTen = [...]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// shortestDigits returns the number that strconv would print for |f|, as digits
// over 10^scale. It works where 128 bits hold the exact product, from 2^-8 to
// 2^49, but not for powers of two, whose neighbours are unevenly far.
func shortestDigits(f float64) (digits uint64, scale int, ok bool) {
	raw := math.Float64bits(f)
	mantissa, shift := raw&(1<<52-1), 1075-raw>>52&0x7FF // |f| is (2^52 + mantissa) / 2^shift
	if mantissa == 0 || shift < 4 || shift > 60 {
		return 0, 0, false
	}
	// At this scale, neighbouring doubles are 1 to 10 apart. So the nearest integer
	// reads back as f, and at most one multiple of ten does.
	scale = int(shift*1233>>12) + 1 // 1233/4096 is the logarithm of 2
	gap, one := powersOfTen[scale], uint64(1)<<shift
	high, low := bits.Mul64(1<<52|mantissa, gap)
	digits, fraction := high<<(64-shift)|low>>shift, low&(one-1)
	last := digits % 10
	switch pastTen := last<<shift | fraction; {
	case pastTen < gap/2:
		digits -= last
	case 10*one-pastTen < gap/2:
		digits += 10 - last
	case fraction+digits&1 > one/2:
		digits++
	}
	return digits, scale, true
}

// appendScaled appends digits over 10^scale, with no zeros at the end but that of 5.0.
func appendScaled(dst []byte, negative bool, digits uint64, scale int) []byte {
	if negative {
		dst = append(dst, '-')
	}
	// A 1 before the fraction keeps its leading zeros, and then gives way to the point.
	unit := powersOfTen[scale]
	dst = appendUint(dst, digits/unit)
	point := len(dst)
	dst = appendUint(dst, unit+digits%unit)
	dst[point] = '.'
	for len(dst) > point+2 && dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

// ParseDate reads an ISO 8601 day, with or without a time and a zone, as
// milliseconds since 1970. The error completes a sentence that starts with the text.
func ParseDate(text []byte) (int64, error) { return parseDate(text) }
