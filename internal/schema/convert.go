package schema

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
)

// The functions here convert a value that is not null to a type that a column
// or the user has chosen. They take its natural text too. They never round or
// cut: an error is a *doc.Flaw without a path.

// ToInt converts to an integer of so many bits.
func ToInt(v doc.Value, bits int) (int64, error) {
	n, ok := v.Int()
	switch {
	case v.Type == doc.TypeBool:
		n, ok = int64(v.Data[0]), true
	case v.Type == doc.TypeDouble:
		f := v.Double()
		n, ok = int64(f), f == math.Trunc(f) && f >= math.MinInt64 && f < math.MaxInt64
	case !ok:
		d, err := ToDecimal(v)
		n, ok = d.Int()
		ok = ok && err == nil
	}
	if !ok || n<<(64-bits)>>(64-bits) != n {
		return 0, Unconvertible(v, fmt.Sprintf("a whole number of %d bits", bits))
	}
	return n, nil
}

// ToDouble converts to the double that prints as the same number.
func ToDouble(v doc.Value) (float64, error) {
	if v.Type == doc.TypeDouble {
		return v.Double(), nil
	}
	if n, ok := v.Int(); ok && exactInDouble(n) {
		return float64(n), nil
	}
	if d, err := ToDecimal(v); err == nil {
		f, err := strconv.ParseFloat(string(d.AppendString(nil)), 64)
		// Programs print doubles with the fewest digits that do, or with a fixed number of them.
		for _, digits := range []int{-1, 16, 15} {
			back, _ := doc.ParseDecimal(strconv.AppendFloat(nil, f, 'e', digits, 64))
			if err == nil && sameNumber(d, back) {
				return f, nil
			}
		}
	}
	return 0, Unconvertible(v, "a double")
}

func sameNumber(a, b doc.Decimal) bool {
	key := func(d doc.Decimal) string {
		return string(doc.AppendKey(nil, doc.Value{Type: doc.TypeDecimal128, Data: d.AppendBSON(nil)}))
	}
	return key(a) == key(b)
}

// ToDecimal converts to a decimal. A double gives the digits that it prints as.
func ToDecimal(v doc.Value) (d doc.Decimal, err error) {
	var buffer [32]byte
	switch n, isInt := v.Int(); {
	case isInt:
		return doc.DecimalOf(n), nil
	case v.Type == doc.TypeDecimal128:
		return doc.ReadDecimal(v.Data), nil
	case v.Type == doc.TypeDouble:
		return doc.ParseDecimal(strconv.AppendFloat(buffer[:0], v.Double(), 'g', -1, 64))
	case v.Type == doc.TypeString:
		if d, err = doc.ParseDecimal(v.Text()); err == nil {
			return d, nil
		}
	}
	return d, Unconvertible(v, "a decimal")
}

// ToBool converts true and false, their words in any case, and 1 and 0.
func ToBool(v doc.Value) (bool, error) {
	if v.Type == doc.TypeString {
		if word := strings.ToLower(string(v.Text())); word == "true" || word == "false" {
			return word == "true", nil
		}
	}
	if n, err := ToInt(v, 64); err == nil && (n == 0 || n == 1) {
		return n == 1, nil
	}
	return false, Unconvertible(v, "true or false")
}

// ToMillis converts a date, or ISO 8601 text, to milliseconds since 1970. A
// number is refused, since it does not say its unit.
func ToMillis(v doc.Value) (int64, error) {
	switch v.Type {
	case doc.TypeDate:
		return v.Millis(), nil
	case doc.TypeString:
		millis, err := extjson.ParseDate(v.Text())
		if err != nil {
			return 0, &doc.Flaw{Reason: fmt.Sprintf("%.60q %v", v.Text(), err)}
		}
		return millis, nil
	}
	return 0, Unconvertible(v, "a date")
}

// ToBytes converts binary data of any subtype, or base64 text. The result may be part of v.
func ToBytes(v doc.Value) ([]byte, error) {
	switch v.Type {
	case doc.TypeBinary:
		_, data := v.Binary()
		return data, nil
	case doc.TypeString:
		if data, err := base64.StdEncoding.Strict().AppendDecode(nil, v.Text()); err == nil {
			return data, nil
		}
	}
	return nil, Unconvertible(v, "binary data")
}

// Unconvertible is the flaw of a value that is not exactly what is wanted, such as "a date".
func Unconvertible(v doc.Value, wanted string) *doc.Flaw {
	shown, err := extjson.AppendValue(nil, v, extjson.Plain)
	if err != nil || v.IsContainer() {
		return &doc.Flaw{Reason: fmt.Sprintf("a value of type %s does not convert to %s", v.Type, wanted)}
	}
	return &doc.Flaw{Reason: fmt.Sprintf("the %s %.60s does not convert exactly to %s", v.Type, shown, wanted)}
}

// ToEntry splits an entry of a map: an object of a key, which is not null, and a value.
func ToEntry(pair doc.Value) (key, value doc.Value, err error) {
	if pair.Type == doc.TypeDocument {
		for name, v := range doc.Fields(pair.Data) {
			switch {
			case string(name) == "key" && key.Type == 0:
				key = v
			case string(name) == "value" && value.Type == 0:
				value = v
			default:
				return key, value, &doc.Flaw{Reason: fmt.Sprintf("an entry of a map has no place for the field %q", name)}
			}
		}
	}
	if key.IsNull() {
		err = Unconvertible(pair, "a key and a value")
	}
	return key, value, err
}

// ToFloat converts to the float of 32 bits that is the same number, or prints as it.
func ToFloat(v doc.Value) (float32, error) {
	f, err := ToDouble(v)
	narrow := float32(f)
	if err != nil || float64(narrow) != f && !math.IsNaN(f) && WidenFloat(narrow) != f {
		return 0, Unconvertible(v, "a float of 32 bits")
	}
	return narrow, nil
}

// WidenFloat returns the double that prints as f does.
func WidenFloat(f float32) float64 {
	var buffer [32]byte
	wide, _ := strconv.ParseFloat(string(strconv.AppendFloat(buffer[:0], float64(f), 'e', -1, 32)), 64)
	return wide
}
