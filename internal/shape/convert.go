package shape

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/schema"
)

const (
	objectIDSize      = 12
	uuidSize          = 16
	subtypeLegacyUUID = 3
)

var null = doc.Value{Type: doc.TypeNull}

// A conversion turns a value that is not null into another, exactly or not at all unless its name says otherwise.
type conversion struct {
	// append appends the data of the result. Type 0 says that there is none.
	append func(dst []byte, v doc.Value) ([]byte, doc.Type, error)
	// blank is some value of the type, or null if the type depends on the value.
	blank doc.Value
}

// A chain is conversions that follow one another.
type chain []*conversion

// append appends the data of what the conversions make of v. They pass null on.
func (c chain) append(dst []byte, v doc.Value) ([]byte, doc.Type, error) {
	if len(c) == 0 || v.IsNull() {
		return append(dst, v.Data...), v.Type, nil
	}
	start := len(dst)
	dst, t, err := c[0].append(dst, v)
	if err != nil || len(c) == 1 {
		return dst, t, err
	}
	end := len(dst)
	if dst, t, err = c[1:].append(dst, doc.Value{Type: t, Data: dst[start:]}); err != nil {
		return dst, t, err
	}
	return append(dst[:start], dst[end:]...), t, nil
}

// blank is some value of the type that the chain gives, or null.
func (c chain) blank() doc.Value {
	if len(c) == 0 {
		return null
	}
	return c[len(c)-1].blank
}

// to makes a conversion of a function whose results all have the type of blank.
func to(t doc.Type, blank []byte, convert func(dst []byte, v doc.Value) ([]byte, error)) *conversion {
	return &conversion{
		blank: doc.Value{Type: t, Data: blank},
		append: func(dst []byte, v doc.Value) ([]byte, doc.Type, error) {
			dst, err := convert(dst, v)
			return dst, t, err
		},
	}
}

var conversions = map[string]*conversion{
	"string": toText(appendNaturalText),
	"int": to(doc.TypeInt32, make([]byte, 4), func(dst []byte, v doc.Value) ([]byte, error) {
		n, err := schema.ToInt(v, 32)
		return doc.AppendInt32(dst, int32(n)), err
	}),
	"long": to(doc.TypeInt64, make([]byte, 8), func(dst []byte, v doc.Value) ([]byte, error) {
		n, err := schema.ToInt(v, 64)
		return doc.AppendInt64(dst, n), err
	}),
	"double": to(doc.TypeDouble, make([]byte, 8), func(dst []byte, v doc.Value) ([]byte, error) {
		f, err := schema.ToDouble(v)
		return doc.AppendDouble(dst, f), err
	}),
	"decimal": to(doc.TypeDecimal128, doc.DecimalOf(0).AppendBSON(nil), func(dst []byte, v doc.Value) ([]byte, error) {
		d, err := schema.ToDecimal(v)
		return d.AppendBSON(dst), err
	}),
	"bool": to(doc.TypeBool, []byte{0}, func(dst []byte, v doc.Value) ([]byte, error) {
		on, err := schema.ToBool(v)
		if on {
			return append(dst, 1), err
		}
		return append(dst, 0), err
	}),
	"date": to(doc.TypeDate, make([]byte, 8), func(dst []byte, v doc.Value) ([]byte, error) {
		millis, err := schema.ToMillis(v)
		return doc.AppendInt64(dst, millis), err
	}),
	"unix-seconds": sinceEpoch(3),
	"unix-millis":  sinceEpoch(0),
	"binary": to(doc.TypeBinary, doc.AppendBinary(nil, 0, nil), func(dst []byte, v doc.Value) ([]byte, error) {
		data, err := schema.ToBytes(v)
		return doc.AppendBinary(dst, 0, data), err
	}),
	"objectid":    to(doc.TypeObjectID, make([]byte, objectIDSize), appendAsObjectID),
	"uuid":        toUUID(),
	"uuid-python": toUUID(0),
	"uuid-java":   toUUID(8, 8),
	"uuid-csharp": toUUID(4, 2, 2),
	"json":        {append: appendParsed, blank: null},

	"int8":           within(math.MinInt8, math.MaxInt8),
	"int16":          within(math.MinInt16, math.MaxInt16),
	"uint8":          within(0, math.MaxUint8),
	"uint16":         within(0, math.MaxUint16),
	"uint32":         within(0, math.MaxUint32),
	"uint64":         to(doc.TypeDecimal128, doc.DecimalOf(0).AppendBSON(nil), appendAsUint64),
	"flat":           {append: appendFlat, blank: null},
	"strict":         {append: appendStrict, blank: strictText.blank},
	"bits":           byType(map[doc.Type]*conversion{doc.TypeBool: within(0, 1)}),
	"truncate":       byType(map[doc.Type]*conversion{doc.TypeDouble: truncatedDouble, doc.TypeDecimal128: truncatedDecimal}),
	"nearest-double": to(doc.TypeDouble, make([]byte, 8), appendNearestDouble),
}

// toText makes a conversion of a function that appends the text of a string.
func toText(text func(dst []byte, v doc.Value) ([]byte, error)) *conversion {
	return to(doc.TypeString, doc.AppendString(nil, ""), func(dst []byte, v doc.Value) ([]byte, error) {
		start := len(dst)
		dst, err := text(doc.AppendInt32(dst, 0), v)
		binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-3))
		return append(dst, 0), err
	})
}

func appendNaturalText(dst []byte, v doc.Value) ([]byte, error) {
	if v.Type == doc.TypeString {
		return append(dst, v.Text()...), nil
	}
	return extjson.AppendText(dst, v, extjson.Lossless)
}

// sinceEpoch converts a count of units since 1970, where a unit is 10^scale milliseconds.
func sinceEpoch(scale int) *conversion {
	return to(doc.TypeDate, make([]byte, 8), func(dst []byte, v doc.Value) ([]byte, error) {
		d, err := schema.ToDecimal(v)
		high, low, ok := d.Fixed(scale)
		if err != nil || !ok || int64(high) != int64(low)>>63 {
			return dst, schema.Unconvertible(v, "a date")
		}
		return doc.AppendInt64(dst, int64(low)), nil
	})
}

func appendAsObjectID(dst []byte, v doc.Value) ([]byte, error) {
	if v.Type == doc.TypeObjectID {
		return append(dst, v.Data...), nil
	}
	if v.Type == doc.TypeString && len(v.Text()) == 2*objectIDSize {
		if dst, err := hex.AppendDecode(dst, v.Text()); err == nil {
			return dst, nil
		}
	}
	return dst, schema.Unconvertible(v, "an ObjectId, which is 24 hex digits")
}

// toUUID converts text and standard UUIDs. Given the sizes of the groups of
// bytes that an old driver reversed, it converts that driver's UUIDs as well.
func toUUID(reversed ...int) *conversion {
	blank := doc.AppendBinary(nil, doc.SubtypeUUID, make([]byte, uuidSize))
	return to(doc.TypeBinary, blank, func(dst []byte, v doc.Value) ([]byte, error) {
		subtype, data := byte(doc.SubtypeUUID), []byte(nil)
		switch v.Type {
		case doc.TypeBinary:
			subtype, data = v.Binary()
		case doc.TypeString:
			if decoded, err := hex.AppendDecode(nil, bytes.ReplaceAll(v.Text(), []byte("-"), nil)); err == nil {
				data = decoded
			}
		}
		switch {
		case len(data) != uuidSize || subtype != doc.SubtypeUUID && subtype != subtypeLegacyUUID:
			return dst, schema.Unconvertible(v, "a UUID")
		case subtype == doc.SubtypeUUID:
			return doc.AppendBinary(dst, subtype, data), nil
		case reversed == nil:
			return dst, &doc.Flaw{Reason: "an old UUID does not say its byte order; use uuid-csharp, uuid-java or uuid-python"}
		}
		dst = doc.AppendBinary(dst, doc.SubtypeUUID, data)
		rest := dst[len(dst)-uuidSize:]
		for _, size := range reversed {
			slices.Reverse(rest[:size])
			rest = rest[size:]
		}
		return dst, nil
	})
}

// appendParsed turns JSON text into the value that it spells. Other values stay as they are.
func appendParsed(dst []byte, v doc.Value) ([]byte, doc.Type, error) {
	if v.Type != doc.TypeString {
		return append(dst, v.Data...), v.Type, nil
	}
	parsed, err := extjson.ParseValue(dst, v.Text(), extjson.Lossless)
	if err != nil {
		return dst, 0, schema.Unconvertible(v, "one JSON value")
	}
	return parsed.Data, parsed.Type, nil
}
