package verify

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"math"
	"slices"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/schema"
)

// Losses are what a store does not keep of a document. A comparison overlooks
// the losses of its two sides and nothing else. BSON has none.
type Losses uint16

const (
	// oddBits are the payload of a NaN and the order of a regular expression's options.
	oddBits Losses = 1 << iota
	// intWidth is whether an integer has 32 or 64 bits.
	intWidth
	// numberType is all about a number but its value.
	numberType
	// valueType is the type of a value that is kept as its text, and innerTypes that of one in an object or array.
	valueType
	innerTypes
	// rareTypes are those that plain JSON spells as other values.
	rareTypes
	fieldOrder
	// topNulls and innerNulls are whether a field is null or missing.
	topNulls
	innerNulls
	// hollows are objects and arrays with nothing but nulls in them.
	hollows
	// keyTypes are the types of keys, which may be written before their text.
	keyTypes
	// columnTraits are the letter case of a top-level name, and whether 1 is a boolean.
	columnTraits
	// idType is the type of an item's id, also within the _id that is made of it.
	idType

	table = RelaxedJSON | numberType | valueType | fieldOrder | topNulls | keyTypes
)

// The losses of each sort of store.
const (
	JSON        = oddBits
	RelaxedJSON = JSON | intWidth
	PlainJSON   = RelaxedJSON | numberType | valueType | innerTypes | rareTypes
	// Items are JSON whose numbers are doubles and whose members have no order.
	Items   = RelaxedJSON | numberType | fieldOrder
	SQL     = table | columnTraits
	Parquet = table | innerTypes | innerNulls
	CSV     = Parquet | hollows
)

func (l Losses) has(loss Losses) bool { return l&loss != 0 }

// dropsNulls reports whether a null field of the document, or of an object in it, is as good as none.
func (l Losses) dropsNulls(top bool) bool { return l.has(innerNulls) || top && l.has(topNulls) }

// dropsTypes reports whether a value of the document, or of an object or array in it, may be kept as its text.
func (l Losses) dropsTypes(top bool) bool { return l.has(innerTypes) || top && l.has(valueType) }

// InJSONColumns returns what is left of a table's losses if all that is nested is in JSON columns.
func (l Losses) InJSONColumns() Losses {
	if l.has(rareTypes) { // the JSON is plain
		return l &^ (innerNulls | hollows)
	}
	return l &^ (innerNulls | hollows | innerTypes)
}

func isNumber(v doc.Value) bool {
	return v.Type == doc.TypeInt32 || v.Type == doc.TypeInt64 || v.Type == doc.TypeDouble || v.Type == doc.TypeDecimal128
}

// isRare reports whether a value has no natural text but its JSON.
func isRare(v doc.Value) bool {
	switch v.Type {
	case 0, doc.TypeNull, doc.TypeString, doc.TypeBool, doc.TypeDate, doc.TypeObjectID, doc.TypeBinary:
		return false
	}
	return !isNumber(v) && !v.IsContainer()
}

// isHollow reports whether a value is an object or array that has only nulls at its ends.
func isHollow(v doc.Value) bool {
	if !v.IsContainer() || v.IsEmpty() {
		return false
	}
	for _, inner := range doc.Fields(v.Data) {
		if (!inner.IsNull() || v.Type == doc.TypeArray) && !isHollow(inner) {
			return false
		}
	}
	return true
}

// sameNumber compares exact values. A double also is the decimal that it prints as.
func sameNumber(a, b doc.Value) bool {
	var x, y [24]byte
	if bytes.Equal(doc.AppendKey(x[:0], a), doc.AppendKey(y[:0], b)) {
		return true
	}
	if a.Type == doc.TypeDecimal128 {
		a, b = b, a
	}
	return a.Type == doc.TypeDouble && b.Type == doc.TypeDecimal128 &&
		bytes.Equal(doc.AppendKey(x[:0], printed(a)), doc.AppendKey(y[:0], b))
}

// printed returns the decimal with the fewest digits that names a double.
func printed(double doc.Value) doc.Value {
	d, _ := schema.ToDecimal(double) // every double prints as one
	return decimal(d)
}

func decimal(d doc.Decimal) doc.Value {
	return doc.Value{Type: doc.TypeDecimal128, Data: d.AppendBSON(nil)}
}

// parseNumber reads text that is spelled as a number is written, so not 007, +7 or .5.
func parseNumber(text []byte) (doc.Value, bool) {
	digits := bytes.TrimPrefix(text, []byte("-"))
	startsWell := len(digits) > 0 && isDigit(digits[0]) && (digits[0] != '0' || len(digits) == 1 || !isDigit(digits[1]))
	if !startsWell && string(digits) != "Infinity" && string(text) != "NaN" || bytes.HasSuffix(text, []byte(".")) ||
		startsWell && slices.ContainsFunc(digits, func(c byte) bool { return c > '9' && c|0x20 != 'e' || c == ':' }) {
		return doc.Value{}, false
	}
	d, err := doc.ParseDecimal(text)
	return decimal(d), err == nil
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// spellsNumber reports whether text has the value of a number, and no zeros at
// its end that the number has lost: "1.10" is not the double 1.1. Nor is a code such as "12E3" a number.
func spellsNumber(text []byte, number doc.Value) bool {
	parsed, ok := parseNumber(text)
	if !ok || !sameNumber(parsed, number) {
		return false
	}
	_, fraction, hasPoint := bytes.Cut(text, []byte("."))
	if e := bytes.IndexAny(text, "eE"); e >= 0 && !hasPoint && isDigit(text[e+1]) {
		return false
	}
	padded := len(fraction) > 1 && fraction[len(fraction)-1] == '0' && !bytes.ContainsAny(fraction, "eE")
	return !padded || number.Type == doc.TypeDecimal128
}

// appendBytesText appends the text of an ObjectId or of binary data, and reports
// whether v is one. It does not call the writers, whose faults it is to find.
func appendBytesText(dst []byte, v doc.Value) ([]byte, bool) {
	switch {
	case v.Type == doc.TypeObjectID:
		return hex.AppendEncode(dst, v.Data), true
	case v.IsUUID():
		_, data := v.Binary()
		for _, size := range []int{4, 2, 2, 2} {
			dst, data = append(hex.AppendEncode(dst, data[:size]), '-'), data[size:]
		}
		return hex.AppendEncode(dst, data), true
	case v.Type == doc.TypeBinary:
		_, data := v.Binary()
		return base64.StdEncoding.AppendEncode(dst, data), true
	}
	return dst, false
}

// parseJSON reads text that is one JSON object or array, or the wrapper of a value.
func parseJSON(text []byte) (doc.Value, bool) {
	if len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return doc.Value{}, false
	}
	v, err := extjson.ParseValue(nil, text, extjson.Lossless)
	return v, err == nil
}

// respelled returns a value as it comes back from JSON of a mode, or else as it is.
func respelled(v doc.Value, mode extjson.Mode) doc.Value {
	if text, err := extjson.AppendValue(nil, v, mode); err == nil {
		if back, err := extjson.ParseValue(nil, text, mode); err == nil {
			return back
		}
	}
	return v
}

// cutTag parts a key's text from the class that a table wrote before it.
func cutTag(text []byte) (class schema.Class, rest []byte, tagged bool) {
	tag, rest, _ := bytes.Cut(text, []byte(":"))
	if len(tag) == len(text) || !schema.IsClass(tag) {
		return "", text, false
	}
	return schema.Class(tag), rest, true
}

// sameBits reports whether two values of one type differ only in their odd bits.
func sameBits(a, b doc.Value) bool {
	switch a.Type {
	case doc.TypeDouble:
		return math.IsNaN(a.Double()) && math.IsNaN(b.Double())
	case doc.TypeDecimal128:
		return bytes.Equal(doc.ReadDecimal(a.Data).AppendString(nil), doc.ReadDecimal(b.Data).AppendString(nil))
	case doc.TypeRegex:
		patternA, optionsA, _ := bytes.Cut(a.Data, []byte{0})
		patternB, optionsB, _ := bytes.Cut(b.Data, []byte{0})
		return bytes.Equal(patternA, patternB) && bytes.Equal(slices.Sorted(slices.Values(optionsA)), slices.Sorted(slices.Values(optionsB)))
	}
	return false
}
