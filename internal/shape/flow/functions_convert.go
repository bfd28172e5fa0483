package flow

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"time"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/expr/java"
	"dochaul/internal/schema"
)

// The functions here are the user's own conversions. They cut what does not fit, and give null for what they cannot read.
func init() {
	for _, k := range []kind{byteKind, shortKind, integerKind, longKind, floatKind, doubleKind} {
		defineConversion(k, prepared(1, 2, 1, k, parseNumberFormat, func(e *env, f *numberFormat, a []value) value {
			return e.toNumber(f.strip(e, a[0]), k)
		}))
	}
	defineConversion(decimalKind, prepared(1, 4, 3, decimalKind, parseNumberFormat, func(e *env, f *numberFormat, a []value) value {
		return e.toDecimal(f.strip(e, a[0]), e.count(optional(a, 1, integer(10))), e.count(optional(a, 2, integer(2))))
	}))
	defineConversion(booleanKind, strict(1, 1, booleanKind, toBoolean))
	defineConversion(dateKind, prepared(1, 2, 1, dateKind, java.ParseDatePattern, func(e *env, p java.DatePattern, a []value) value {
		if t, ok := e.toTime(a[0], p, time.UTC); ok && !a[0].kind.isNumber() {
			return date(t)
		}
		return nullOf(dateKind)
	}))
	defineConversion(timestampKind, function{1, 3, toTimestamp})
	functions["tostring"] = prepared(1, 2, 1, stringKind, parseAnyFormat, toString)
}

// defineConversion defines toX, and isX, which tells whether that gives a value.
func defineConversion(k kind, to function) {
	functions["to"+k.String()] = to
	functions["is"+k.String()] = function{to.least, to.most, func(c *compiler, args []*node) expression {
		converted := to.compile(c, args)
		return func(e *env) value { return boolean(converted(e).set) }
	}}
}

// numeric returns a number, the number in a string, or the milliseconds of a time. Anything else is null.
func (e *env) numeric(v value) value {
	switch {
	case v.kind.isNumber():
		return v
	case v.kind == booleanKind || v.kind.isTime():
		return scalar(longKind, v.n)
	case v.kind == stringKind:
		if d, err := doc.ParseDecimal(bytes.TrimSpace(v.data)); err == nil {
			if n, ok := d.Int(); ok {
				return scalar(longKind, n)
			}
			return holding(decimalKind, e.keep(d.AppendBSON(e.buf)))
		}
	}
	return null
}

func (e *env) toNumber(v value, k kind) value {
	switch v = e.numeric(v); {
	case !v.set:
	case k == doubleKind:
		return double(e.float(v))
	case k == floatKind: // as the double that prints the same
		return scalar(floatKind, double(schema.WidenFloat(float32(e.float(v)))).n)
	default:
		if v = e.whole(v, roundDown); v.set && fits(v.n, k) {
			return scalar(k, v.n)
		}
	}
	return nullOf(k)
}

func (e *env) toDecimal(v value, precision, scale int) value {
	if v = e.numeric(v); v.set && 0 <= scale && scale <= maxScale {
		if digits := e.digits(v); digits != nil {
			digits = e.rounded(digits, scale, roundHalfUp)
			if whole, _, _ := bytes.Cut(bytes.TrimLeft(digits, "-0"), []byte(".")); len(whole) <= precision-scale {
				return e.parseDecimal(digits)
			}
		}
	}
	return nullOf(decimalKind)
}

func toBoolean(e *env, a []value) value {
	if a[0].kind.isNumber() {
		return boolean(e.float(a[0]) != 0)
	}
	word := string(bytes.TrimSpace(e.spell(a[0])))
	for i, known := range [...]string{"t", "f", "true", "false", "y", "n", "yes", "no", "1", "0"} {
		if strings.EqualFold(word, known) {
			return boolean(i%2 == 0)
		}
	}
	return nullOf(booleanKind)
}

func toTimestamp(c *compiler, args []*node) expression {
	p, hasPattern := prepareArgument(c, args, 1, java.ParseDatePattern)
	zone, hasZone := prepareArgument(c, args, 2, java.Zone)
	return c.strictly(args[:1], timestampKind, func(e *env, a []value) value {
		if hasPattern && hasZone {
			if t, ok := e.toTime(a[0], p, zone); ok {
				return timestamp(t)
			}
		}
		return nullOf(timestampKind)
	})
}

// toTime takes a number as milliseconds since 1970.
func (e *env) toTime(v value, p java.DatePattern, zone *time.Location) (time.Time, bool) {
	switch {
	case v.kind.isTime():
		return e.time(v), true
	case v.kind.isNumber():
		v = e.whole(v, roundDown)
		return time.UnixMilli(v.n).UTC(), v.set
	}
	match, ok := p.Read(e.spell(v), zone)
	return match.Time, ok
}

// An anyFormat is one for dates, for numbers, or for both.
type anyFormat struct {
	date   java.DatePattern
	number *numberFormat
}

func parseAnyFormat(source string) (f anyFormat, err error) {
	if f.number, err = parseNumberFormat(source); f.number == nil && !strings.ContainsAny(source, "#0") {
		f.date, err = java.ParseDatePattern(source)
	}
	return f, err
}

func toString(e *env, f anyFormat, a []value) value {
	switch v := a[0]; {
	case f.date != nil && v.kind != stringKind:
		t := e.time(v)
		return text(e.keep(f.date.Append(e.buf, t)))
	case f.number != nil && v.kind != stringKind:
		return f.number.format(e, v)
	default:
		return text(e.spell(v))
	}
}

// spell returns the text that Data Factory has for a value, and JSON for an array or a struct.
func (e *env) spell(v value) []byte {
	switch v.kind {
	case stringKind:
		return v.data
	case dateKind: // Go spells RFC 3339 faster than any other layout
		spelled := e.time(v).AppendFormat(e.buf, time.RFC3339)
		return e.keep(spelled[:len(spelled)-len("T00:00:00Z")])
	case timestampKind:
		return e.keep(e.time(v).AppendFormat(e.buf, time.DateTime+".999"))
	case floatKind, doubleKind:
		return e.keep(appendDouble(e.buf, v.double()))
	}
	return e.natural(v)
}

// natural returns the text that a cell of a table has for a value.
func (e *env) natural(v value) []byte {
	encoded := e.bson(v)
	dst, err := extjson.AppendText(e.buf, encoded, extjson.Plain)
	if err != nil {
		e.fail("%v", err)
		return nil
	}
	return e.keep(dst)
}

func (e *env) bson(v value) doc.Value {
	return doc.Value{Type: v.bsonType(), Data: e.keep(v.appendData(e.buf))}
}

// appendDouble spells a number as Java does: 1.0, 0.001, 1.0E7.
func appendDouble(dst []byte, f float64) []byte {
	if math.IsInf(f, 0) {
		return append(dst, "-Infinity"[max(int(math.Copysign(1, f)), 0):]...)
	}
	form := byte('f')
	if size := math.Abs(f); size >= 1e7 || size != 0 && size < 1e-3 {
		form = 'E'
	}
	var buffer [32]byte
	digits, exponent, scientific := bytes.Cut(strconv.AppendFloat(buffer[:0], f, form, -1, 64), []byte("E"))
	if dst = append(dst, digits...); !bytes.ContainsAny(digits, ".N") {
		dst = append(dst, ".0"...)
	}
	if scientific {
		n, _ := strconv.Atoi(string(exponent))
		dst = strconv.AppendInt(append(dst, 'E'), int64(n), 10)
	}
	return dst
}
