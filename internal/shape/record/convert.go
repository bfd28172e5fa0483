package record

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"time"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/expr/java"
	"dochaul/internal/schema"
)

// A conversion appends the data of the BSON that a value becomes. The value is not null.
type conversion func(c *converter, dst []byte, v value) ([]byte, doc.Type, error)

// appendField appends a whole element.
func appendField[T string | []byte](c *converter, dst []byte, name T, v value, to conversion) (_ []byte, err error) {
	start := len(dst)
	if dst = doc.AppendName(dst, doc.TypeNull, name); v.kind != kindNull {
		var t doc.Type
		dst, t, err = to(c, dst, v)
		dst[start] = byte(t)
	}
	return dst, err
}

func appendElement(c *converter, dst []byte, index int, v value, to conversion) ([]byte, error) {
	var name [20]byte
	dst, err := appendField(c, dst, strconv.AppendInt(name[:0], int64(index), 10), v, to)
	if err != nil {
		return dst, withinElement(err, index)
	}
	return dst, nil
}

// toOwnKind is for a column whose type is not known.
func toOwnKind(c *converter, dst []byte, v value) ([]byte, doc.Type, error) {
	switch v.kind {
	case kindInt:
		return doc.AppendInt32(dst, int32(v.n)), doc.TypeInt32, nil
	case kindLong:
		return doc.AppendInt64(dst, v.n), doc.TypeInt64, nil
	case kindDouble:
		return toDouble(c, dst, v)
	case kindDecimal:
		return appendDecimal(dst, v.data)
	case kindBool:
		return toBool(c, dst, v)
	case kindDate, kindDay:
		return doc.AppendInt64(dst, v.n), doc.TypeDate, nil
	case kindBytes:
		return toBytes(c, dst, v)
	}
	text, err := c.text(v, nil)
	return doc.AppendString(dst, text), doc.TypeString, err
}

func toText(format java.DatePattern) conversion {
	return func(c *converter, dst []byte, v value) ([]byte, doc.Type, error) {
		text, err := c.text(v, format)
		return doc.AppendString(dst, text), doc.TypeString, err
	}
}

func toInt(bits int) conversion {
	return func(c *converter, dst []byte, v value) ([]byte, doc.Type, error) {
		n, err := c.long(v, bits)
		if bits <= 32 {
			return doc.AppendInt32(dst, int32(n)), doc.TypeInt32, err
		}
		return doc.AppendInt64(dst, n), doc.TypeInt64, err
	}
}

func toDouble(c *converter, dst []byte, v value) ([]byte, doc.Type, error) {
	f, err := c.double(v)
	return doc.AppendDouble(dst, f), doc.TypeDouble, err
}

// toFloat rounds to 32 bits.
func toFloat(c *converter, dst []byte, v value) ([]byte, doc.Type, error) {
	f, err := c.double(v)
	rounded := float64(float32(f))
	if math.IsInf(rounded, 0) && !math.IsInf(f, 0) {
		err = c.unfit(v, "a float of 32 bits")
	}
	return doc.AppendDouble(dst, rounded), doc.TypeDouble, err
}

// toDecimal rounds to a scale, as the databases do.
func toDecimal(precision, scale int) conversion {
	return func(c *converter, dst []byte, v value) ([]byte, doc.Type, error) {
		n, ok := c.digitsOf(v)
		if n = n.round(scale); !ok || !n.isZero() && n.point > precision-scale {
			return dst, 0, c.unfit(v, fmt.Sprintf("a decimal with %d digits before its point", precision-scale))
		}
		return appendDecimal(dst, c.keep(n.append(c.made)))
	}
}

// appendDecimal leaves as text a number that has more digits than a Decimal128. The tables' writers take that.
func appendDecimal(dst, text []byte) ([]byte, doc.Type, error) {
	if d, err := doc.ParseDecimal(text); err == nil {
		return d.AppendBSON(dst), doc.TypeDecimal128, nil
	}
	return doc.AppendString(dst, text), doc.TypeString, nil
}

func toBool(c *converter, dst []byte, v value) ([]byte, doc.Type, error) {
	n, err := c.boolean(v)
	return append(dst, byte(n)), doc.TypeBool, err
}

// toDate cuts a time to a whole number of steps. In any form but the plain one, it gives what the zone's clocks show.
func toDate(format java.DatePattern, form schema.Form, step time.Duration) conversion {
	if form == schema.Date {
		step = 24 * time.Hour
	}
	every := max(step.Milliseconds(), 1)
	return func(c *converter, dst []byte, v value) ([]byte, doc.Type, error) {
		millis, err := c.millis(v, format)
		if form != "" {
			if millis > math.MaxInt64/2 || millis < math.MinInt64/2 { // the offset must not wrap it
				return dst, 0, c.unfit(v, "a date")
			}
			millis = c.toClock(millis)
		}
		if every > 1 {
			millis -= (millis%every + every) % every
		}
		return doc.AppendInt64(dst, millis), doc.TypeDate, err
	}
}

func toBytes(c *converter, dst []byte, v value) ([]byte, doc.Type, error) {
	data, err := c.bytes(v)
	return doc.AppendBinary(dst, 0, data), doc.TypeBinary, err
}

// fromBase64 is toBytes for a value inside JSON.
func fromBase64(c *converter, dst []byte, v value) ([]byte, doc.Type, error) {
	if v.kind == kindString {
		data, err := base64.StdEncoding.AppendDecode(c.made, v.data)
		if err != nil {
			return dst, 0, c.unfit(v, "binary data, since it is not base64")
		}
		v.data = c.keep(data)
	}
	return toBytes(c, dst, v)
}

func toObjectID(c *converter, dst []byte, v value) ([]byte, doc.Type, error) {
	const digits = 24
	if v.kind == kindString && len(v.data) == digits {
		if dst, err := hex.AppendDecode(dst, v.data); err == nil {
			return dst, doc.TypeObjectID, nil
		}
	}
	return dst, 0, c.unfit(v, "an ObjectId, which has 24 hex digits")
}

// toParsed gives the value that JSON text spells. One that was never text stays as it is.
func toParsed(mode extjson.Mode) conversion {
	return func(c *converter, dst []byte, v value) ([]byte, doc.Type, error) {
		if v.kind != kindString && !v.isNested() {
			return toOwnKind(c, dst, v)
		}
		parsed, err := c.parse(v, mode)
		return append(dst, parsed.Data...), parsed.Type, err
	}
}

// parse takes text, an object or an array.
func (c *converter) parse(v value, mode extjson.Mode) (doc.Value, error) {
	if v.isNested() {
		return v.nested(), nil
	}
	if parsed, err := extjson.ParseValue(c.made, v.data, mode); err == nil && v.kind == kindString {
		return doc.Value{Type: parsed.Type, Data: c.keep(parsed.Data)}, nil
	}
	return doc.Value{}, c.unfit(v, "one JSON value")
}
