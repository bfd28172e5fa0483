package sqldb

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
	"unsafe"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/lazyregexp"
	"dochaul/internal/schema"
)

// A cell is a value that was read: one from a driver, or PostgreSQL's text. Null has neither.
type cell struct {
	value any
	text  []byte
	// isBlob says that a value of type []byte is binary data, and never text.
	isBlob bool
}

// A decoder turns rows into BSON. A value that no BSON type holds exactly becomes its text.
//
// Its methods append a value's data and return its type, or return type 0 if they cannot.
type decoder struct{ scratch, unquoted []byte }

func (d *decoder) appendDocument(dst []byte, columns []*column, row []cell) []byte {
	dst, start := doc.Begin(dst)
	for i, c := range columns {
		tag := len(dst)
		var t doc.Type
		dst, t = d.appendCell(doc.AppendName(dst, 0, c.field()), &c.valueType, c.logical, row[i])
		dst[tag] = byte(t)
	}
	return doc.End(dst, start)
}

func (d *decoder) appendCell(dst []byte, t *valueType, logical *schema.Column, from cell) ([]byte, doc.Type) {
	switch v := from.value.(type) {
	case nil:
		if from.text == nil {
			return dst, doc.TypeNull
		}
		return d.appendText(dst, t, logical, from.text)
	case string:
		return d.appendText(dst, t, logical, unsafe.Slice(unsafe.StringData(v), len(v)))
	case []byte:
		if t.kind == kindBytes || from.isBlob {
			return doc.AppendBinary(dst, 0, v), doc.TypeBinary
		}
		return d.appendText(dst, t, logical, v)
	case int64:
		return appendInteger(dst, t, v)
	case float64:
		if t.bits == 32 {
			v = schema.WidenFloat(float32(v))
		}
		return doc.AppendDouble(dst, v), doc.TypeDouble
	case float32:
		return doc.AppendDouble(dst, schema.WidenFloat(v)), doc.TypeDouble
	case bool:
		return append(dst, byteOf(v)), doc.TypeBool
	case time.Time:
		if t.kind == kindClock {
			return doc.AppendString(dst, v.Format("15:04:05.999999999")), doc.TypeString
		}
		return appendInstant(dst, v)
	default:
		return doc.AppendString(dst, fmt.Sprint(v)), doc.TypeString
	}
}

// appendInteger gives an int64 for a type that needs one, and else the narrower that fits.
func appendInteger(dst []byte, t *valueType, n int64) ([]byte, doc.Type) {
	switch {
	case t.readAs == kindBool && (n == 0 || n == 1):
		return append(dst, byte(n)), doc.TypeBool
	case t.bits > 32 || n != int64(int32(n)):
		return doc.AppendInt64(dst, n), doc.TypeInt64
	}
	return doc.AppendInt32(dst, int32(n)), doc.TypeInt32
}

// appendInstant gives a date, or ISO 8601 text if the time is finer than a millisecond.
func appendInstant(dst []byte, at time.Time) ([]byte, doc.Type) {
	if at.Nanosecond()%1e6 != 0 {
		return doc.AppendString(dst, at.UTC().AppendFormat(make([]byte, 0, 40), time.RFC3339Nano)), doc.TypeString
	}
	return doc.AppendInt64(dst, at.UnixMilli()), doc.TypeDate
}

func (d *decoder) appendText(dst []byte, t *valueType, logical *schema.Column, text []byte) ([]byte, doc.Type) {
	if value, bsonType := d.appendParsed(dst, t, logical, text); bsonType != 0 {
		return value, bsonType
	}
	return doc.AppendString(dst, text), doc.TypeString
}

func (d *decoder) appendParsed(dst []byte, t *valueType, logical *schema.Column, text []byte) ([]byte, doc.Type) {
	switch cmp.Or(t.readAs, t.kind) {
	case kindBool:
		if len(text) == 1 && (text[0] == 't' || text[0] == 'f') {
			return append(dst, byteOf(text[0] == 't')), doc.TypeBool
		}
	case kindInt:
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return appendInteger(dst, t, n)
		}
		return appendDecimal(dst, text)
	case kindBits:
		return appendBits(dst, t, text)
	case kindFloat:
		if f, err := strconv.ParseFloat(string(text), 64); err == nil {
			return doc.AppendDouble(dst, canonicalNaN(f)), doc.TypeDouble
		}
	case kindDecimal:
		return appendDecimal(dst, text)
	case kindInstant:
		if t.offset != "" {
			d.scratch = append(append(d.scratch[:0], text...), t.offset...)
			text = d.scratch
		}
		return appendInstantText(dst, text)
	case kindBytes:
		return d.appendDecoded(dst, bytes.TrimPrefix(text, []byte(`\x`)), hex.AppendDecode)
	case kindUUID:
		return appendUUID(dst, text)
	case kindJSON:
		return appendJSON(dst, text)
	case kindArray:
		value, rest := d.appendArray(dst, t.element, text)
		if value != nil && len(rest) == 0 {
			return value, doc.TypeArray
		}
	case kindKey:
		return d.appendKey(dst, logical, text)
	}
	return dst, 0
}

// canonicalNaN replaces Go's NaN, which has a payload, by MongoDB's.
func canonicalNaN(f float64) float64 {
	if math.IsNaN(f) {
		return math.Float64frombits(0x7FF8 << 48)
	}
	return f
}

func appendDecimal(dst, text []byte) ([]byte, doc.Type) {
	decimal, err := doc.ParseDecimal(text)
	if err != nil {
		return dst, 0
	}
	return decimal.AppendBSON(dst), doc.TypeDecimal128
}

func appendBits(dst []byte, t *valueType, data []byte) ([]byte, doc.Type) {
	var n uint64
	for _, b := range data {
		n = n<<8 | uint64(b)
	}
	switch {
	case t.max == 1:
		return append(dst, byte(n)), doc.TypeBool
	case n > math.MaxInt64:
		return appendDecimal(dst, strconv.AppendUint(nil, n, 10))
	}
	return appendInteger(dst, t, int64(n))
}

func appendUUID(dst, text []byte) ([]byte, doc.Type) {
	id, ok := parseUUID(text)
	if len(text) == len(id) {
		id, ok = [16]byte(text), true
	}
	if !ok {
		return dst, 0
	}
	return doc.AppendBinary(dst, doc.SubtypeUUID, id[:]), doc.TypeBinary
}

func (d *decoder) appendDecoded(dst, text []byte, decode func(dst, src []byte) ([]byte, error)) ([]byte, doc.Type) {
	data, err := decode(d.scratch[:0], text)
	if d.scratch = data; err != nil {
		return dst, 0
	}
	return doc.AppendBinary(dst, 0, data), doc.TypeBinary
}

func appendInstantText(dst, text []byte) ([]byte, doc.Type) {
	if millis, err := extjson.ParseDate(text); err == nil {
		return doc.AppendInt64(dst, millis), doc.TypeDate
	}
	if at, ok := parseInstant(text); ok {
		return appendInstant(dst, at)
	}
	return dst, 0
}

// instantPattern has the year, the rest up to the seconds, their fraction, the zone and the era.
var instantPattern = lazyregexp.New(`^([+-]?\d{4,9})(-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d)?)(?:\.(\d{1,9}))?(Z|[+-][\d:]+)?( BC)?$`)

// parseInstant reads the times that extjson.ParseDate does not: those finer
// than a millisecond, and those outside the years 0 to 9999.
func parseInstant(text []byte) (time.Time, bool) {
	found := instantPattern.FindSubmatch(text)
	if found == nil {
		return time.Time{}, false
	}
	year, _ := strconv.Atoi(string(found[1]))
	if found[5] != nil {
		year = 1 - year
	}
	// The calendar repeats itself every 400 years.
	const cycle = 400
	near := 2000 + year%cycle
	millis, err := extjson.ParseDate(slices.Concat(strconv.AppendInt(nil, int64(near), 10), found[2], found[4]))
	nanos, _ := strconv.Atoi((string(found[3]) + "000000000")[:9])
	return time.UnixMilli(millis).UTC().AddDate(year-near, 0, 0).Add(time.Duration(nanos)), err == nil
}

// appendJSON gives the type 0 for text that is no JSON.
func appendJSON(dst, text []byte) ([]byte, doc.Type) {
	v, err := extjson.ParseForeign(dst, text, extjson.Lossless)
	if err != nil {
		return dst, 0
	}
	return v.Data, v.Type
}

// appendKey is the inverse of schema.AppendKeyText.
func (d *decoder) appendKey(dst []byte, c *schema.Column, text []byte) ([]byte, doc.Type) {
	class := string(c.Main)
	if tag, rest, found := bytes.Cut(text, []byte(":")); c.Tagged && found {
		if i := slices.Index(keyClasses, string(tag)); i >= 0 {
			class, text = keyClasses[i], rest
		}
	}
	switch class {
	case "string":
		return doc.AppendString(dst, text), doc.TypeString
	case "objectId":
		if id, err := hex.AppendDecode(dst, text); err == nil && len(text) == 24 {
			return id, doc.TypeObjectID
		}
		return dst, 0
	case "uuid":
		return appendUUID(dst, text)
	case "date":
		return appendInstantText(dst, text)
	case "binData":
		return d.appendDecoded(dst, text, base64.StdEncoding.AppendDecode)
	}
	return appendJSON(dst, text)
}
