package maxcompute

import (
	"bytes"
	"slices"
	"strconv"

	"dochaul/internal/connector/maxcompute/odps"
	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/schema"
)

// appendDecimal appends a number's digits without an exponent. It works on
// text, since a column can have more of them than a Decimal128.
func appendDecimal(dst []byte, v doc.Value, t odps.Type) ([]byte, error) {
	var buffer, digitBuffer [64]byte
	var text []byte
	if v.Type == doc.TypeString {
		text = v.Text()
	} else if d, err := schema.ToDecimal(v); err == nil {
		text = d.AppendString(buffer[:0])
	}
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		if text[0] == '-' {
			dst = append(dst, '-')
		}
		text = text[1:]
	}
	var exponent int64
	var err error
	if i := bytes.IndexAny(text, "eE"); i >= 0 {
		exponent, err = strconv.ParseInt(string(text[i+1:]), 10, 16)
		text = text[:i]
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	digits := append(append(digitBuffer[:0], whole...), fraction...)
	sound := err == nil && len(digits) > 0 && !slices.ContainsFunc(digits, func(b byte) bool { return b < '0' || b > '9' })
	// The number is 0.digits times ten to the power of point.
	digits, scale := bytes.TrimLeft(digits, "0"), len(fraction)-int(exponent)
	point := len(digits) - scale
	if digits = bytes.TrimRight(digits, "0"); len(digits) == 0 {
		point = 0
	}
	if !sound || point > t.Size-t.Scale || len(digits)-point > t.Scale {
		return dst, schema.Unconvertible(v, t.String())
	}
	for i := min(point-1, 0); i < point+min(max(scale, 0), t.Scale); i++ {
		if i == point {
			dst = append(dst, '.')
		}
		if dst = append(dst, '0'); 0 <= i && i < len(digits) {
			dst[len(dst)-1] = digits[i]
		}
	}
	return dst, nil
}

// MaxCompute's dates go from the year 1 to 9999.
const (
	firstMillis   = -62135596800000
	lastMillis    = 253402300799999
	millisPerDay  = 24 * 60 * 60 * 1000
	nanosPerMilli = 1_000_000
)

func (e *encoder) moment(kind odps.Kind, v doc.Value) error {
	var millis, nanos int64
	var err error
	if v.Type == doc.TypeString && (kind == odps.Timestamp || kind == odps.TimestampNTZ) {
		e.text, nanos = cutNanos(e.text[:0], v.Text())
		if millis, err = extjson.ParseDate(e.text); err != nil {
			err = schema.Unconvertible(v, "a timestamp")
		}
	} else {
		millis, err = schema.ToMillis(v)
	}
	switch {
	case err != nil:
		return err
	case millis < firstMillis || millis > lastMillis:
		return &doc.Flaw{Reason: "the date is outside MaxCompute's years 1 to 9999"}
	case kind == odps.Datetime:
		e.out.Int(millis)
	case kind != odps.Date:
		within := (millis - firstMillis) % 1000
		e.out.Instant((millis-within)/1000, int32(within*nanosPerMilli+nanos))
	case millis%millisPerDay != 0:
		return schema.Unconvertible(v, "a day, which starts at midnight UTC")
	default:
		e.out.Int(millis / millisPerDay)
	}
	return nil
}

// cutNanos appends ISO 8601 text without the six digits after its milliseconds, and returns those as nanoseconds.
func cutNanos(dst, text []byte) (_ []byte, nanos int64) {
	_, fraction, _ := bytes.Cut(text, []byte("."))
	digits := len(fraction) - len(bytes.TrimLeft(fraction, "0123456789"))
	if digits <= 3 || digits > 9 {
		return append(dst, text...), 0
	}
	for i := 3; i < 9; i++ {
		if nanos *= 10; i < digits {
			nanos += int64(fraction[i] - '0')
		}
	}
	return append(append(dst, text[:len(text)-len(fraction)+3]...), fraction[digits:]...), nanos
}
