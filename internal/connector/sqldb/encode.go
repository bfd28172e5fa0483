package sqldb

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/google/uuid"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/schema"
)

// A cellFormat appends values, already checked against their type, as a bulk path takes them.
type cellFormat interface {
	appendBool(dst []byte, b bool) []byte
	appendInt(dst []byte, t *valueType, n int64) []byte
	appendFloat(dst []byte, t *valueType, f float64) []byte
	appendNumber(dst []byte, n number) []byte
	appendInstant(dst []byte, t *valueType, at time.Time) []byte
	appendUUID(dst []byte, id [16]byte) []byte
	// beginText and beginBytes append what precedes the value itself.
	beginText(dst []byte, t *valueType) []byte
	beginBytes(dst []byte) []byte
}

// An encoder converts values to the types of columns. It never rounds or cuts: each error is a *doc.Flaw.
type encoder struct {
	format  cellFormat
	mode    extjson.Mode
	scratch []byte
}

// appendValue appends a value that is not null. Logical is set for a column of ours.
func (e *encoder) appendValue(dst []byte, t *valueType, logical *schema.Column, v doc.Value) ([]byte, error) {
	switch t.kind {
	case kindBool:
		b, err := schema.ToBool(v)
		return e.format.appendBool(dst, b), err
	case kindInt:
		n, err := toInt(t, v)
		return e.format.appendInt(dst, t, n), err
	case kindFloat:
		f, err := toFloat(t, v)
		return e.format.appendFloat(dst, t, f), err
	case kindDecimal:
		n, err := e.toNumber(t, v)
		return e.format.appendNumber(dst, n), err
	case kindInstant:
		at, err := toInstant(t, v)
		return e.format.appendInstant(dst, t, at), err
	case kindBytes:
		data, err := toBytes(t, v)
		return append(e.format.beginBytes(dst), data...), err
	case kindUUID:
		id, err := toUUID(v)
		return e.format.appendUUID(dst, id), err
	case kindArray:
		return e.appendArray(dst, t, v)
	case kindAny:
		return e.appendAny(dst, t, v)
	}
	return e.appendText(dst, t, logical, v)
}

func toInt(t *valueType, v doc.Value) (int64, error) {
	n, err := schema.ToInt(v, 64)
	if err != nil && t.readAs == kindBool {
		if b, err := schema.ToBool(v); b || err != nil {
			return 1, err
		}
		return 0, nil
	}
	if err != nil || n < t.min || n > t.max {
		return 0, schema.Unconvertible(v, fmt.Sprintf("a whole number from %d to %d", t.min, t.max))
	}
	return n, nil
}

func toFloat(t *valueType, v doc.Value) (float64, error) {
	f, err := schema.ToDouble(v)
	switch {
	case err != nil:
		return 0, err
	case math.IsNaN(f) || math.IsInf(f, 0):
		return f, t.checkNonFinite(math.IsNaN(f))
	case t.bits == 32 && float64(float32(f)) != f && schema.WidenFloat(float32(f)) != f:
		return 0, schema.Unconvertible(v, "a float of 32 bits")
	case t.precision > 0:
		if n, _ := parseNumber(strconv.AppendFloat(make([]byte, 0, 32), f, 'e', -1, 64)); !n.fits(t) {
			return 0, unfitNumber(t, v)
		}
	}
	if t.bits == 32 {
		f = float64(float32(f))
	}
	return f, nil
}

func (t *valueType) checkNonFinite(isNaN bool) error {
	switch {
	case isNaN && !t.nan:
		return &doc.Flaw{Reason: "its column cannot hold NaN"}
	case !isNaN && !t.infinity:
		return &doc.Flaw{Reason: "its column cannot hold an infinity"}
	}
	return nil
}

// toNumber goes by a value's text, which may have more digits than a Decimal128.
func (e *encoder) toNumber(t *valueType, v doc.Value) (n number, err error) {
	ok := false
	switch v.Type {
	case doc.TypeInt32, doc.TypeInt64, doc.TypeDouble, doc.TypeDecimal128, doc.TypeString:
		if e.scratch, err = extjson.AppendText(e.scratch[:0], v, e.mode); err == nil {
			n, ok = parseNumber(e.scratch)
		}
	}
	switch {
	case !ok:
		return number{}, schema.Unconvertible(v, "a decimal")
	case n.nan || n.infinite:
		return n, t.checkNonFinite(n.nan)
	case !n.fits(t):
		return number{}, unfitNumber(t, v)
	}
	return n, nil
}

func unfitNumber(t *valueType, v doc.Value) error {
	return schema.Unconvertible(v, fmt.Sprintf("a number with %d digits before the point and %d after it", t.precision-t.scale, t.scale))
}

func toInstant(t *valueType, v doc.Value) (time.Time, error) {
	millis, err := schema.ToMillis(v)
	at := time.UnixMilli(millis).UTC()
	if err != nil {
		var ok bool
		if v.Type == doc.TypeString {
			at, ok = parseInstant(v.Text())
		}
		if !ok {
			return at, err
		}
	}
	switch last := at.Nanosecond() / 1e6 % 10; {
	case at.Unix() < t.min || at.Unix() > t.max:
		return at, schema.Unconvertible(v, fmt.Sprintf("a time from %s to %s",
			time.Unix(t.min, 0).UTC().Format(time.DateOnly), time.Unix(t.max, 0).UTC().Format(time.DateOnly)))
	case t.thirds && last != 0 && last != 3 && last != 7:
		return at, schema.Unconvertible(v, "a time whose milliseconds end in 0, 3 or 7")
	case at.Truncate(t.tick).Equal(at):
		return at, nil
	case t.tick == day:
		return at, schema.Unconvertible(v, "a day without a time")
	}
	return at, schema.Unconvertible(v, "a time in steps of "+t.tick.String())
}

func toBytes(t *valueType, v doc.Value) ([]byte, error) {
	data, err := schema.ToBytes(v)
	if v.Type == doc.TypeObjectID {
		data, err = v.Data, nil
	}
	if err == nil && t.length > 0 && (len(data) > t.length || t.padded && len(data) < t.length) {
		err = &doc.Flaw{Reason: fmt.Sprintf("it has %d bytes, and its column holds %d", len(data), t.length)}
	}
	return data, err
}

func toUUID(v doc.Value) (id [16]byte, err error) {
	ok := false
	switch v.Type {
	case doc.TypeBinary:
		_, data := v.Binary()
		ok = v.IsUUID()
		copy(id[:], data)
	case doc.TypeString:
		id, ok = parseUUID(v.Text())
	}
	if !ok {
		return id, schema.Unconvertible(v, "a UUID")
	}
	return id, nil
}

// parseUUID takes only the form with dashes.
func parseUUID(text []byte) ([16]byte, bool) {
	id, err := uuid.ParseBytes(text)
	return id, err == nil && len(text) == 36
}
