package record

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/expr/java"
)

// A kind is what a cell holds.
type kind uint8

const (
	kindNull kind = iota
	kindString
	// kindInt is a kindLong that came in 32 bits.
	kindInt
	kindLong
	kindDouble
	// kindDecimal is a number that is known by its digits. In all else it is a double.
	kindDecimal
	kindBool
	kindDate
	// kindDay is a date that is written without its time.
	kindDay
	kindBytes
	// kindObject and kindArray behave as their JSON text, which is made only when it is needed.
	kindObject
	kindArray
)

func (k kind) String() string {
	return [...]string{"null", "text", "number", "number", "number", "number", "boolean", "date", "date", "binary data", "object", "array"}[k]
}

// A value is what a cell holds. Its data belongs to the document, the plan or the converter.
type value struct {
	kind kind
	// n is a whole number, a boolean, milliseconds since 1970, or the bits of a double.
	n int64
	// data is text, bytes or BSON. A double has the text that it was read from, if any.
	data []byte
}

func textValue(text []byte) value { return value{kind: kindString, data: text} }

func doubleValue(f float64) value { return value{kind: kindDouble, n: int64(math.Float64bits(f))} }

func (v value) double() float64 { return math.Float64frombits(uint64(v.n)) }

func (v value) isEmptyText() bool { return v.kind == kindString && len(v.data) == 0 }

func (v value) isNested() bool { return v.kind == kindObject || v.kind == kindArray }

// nested returns an object or an array.
func (v value) nested() doc.Value {
	if v.kind == kindArray {
		return doc.Value{Type: doc.TypeArray, Data: v.data}
	}
	return doc.Value{Type: doc.TypeDocument, Data: v.data}
}

// A converter changes the kinds of values for one goroutine. Each error is a *doc.Flaw without a path.
type converter struct {
	*calendar
	// made holds the data of the values that were made for the present record.
	made []byte
}

// keep takes made with something appended, and returns that.
func (c *converter) keep(grown []byte) []byte {
	start := len(c.made)
	c.made = grown
	return grown[start:len(grown):len(grown)]
}

// valueOf returns what a cell makes of BSON. What has no kind of its own becomes its natural text.
func (c *converter) valueOf(v doc.Value) (value, error) {
	switch v.Type {
	case 0, doc.TypeNull, doc.TypeUndefined:
		return value{}, nil
	case doc.TypeString, doc.TypeSymbol:
		return textValue(v.Text()), nil
	case doc.TypeInt32:
		n, _ := v.Int()
		return value{kind: kindInt, n: n}, nil
	case doc.TypeInt64:
		n, _ := v.Int()
		return value{kind: kindLong, n: n}, nil
	case doc.TypeDouble:
		return doubleValue(v.Double()), nil
	case doc.TypeDecimal128:
		return value{kind: kindDecimal, data: c.keep(doc.ReadDecimal(v.Data).AppendString(c.made))}, nil
	case doc.TypeBool:
		return value{kind: kindBool, n: int64(v.Data[0])}, nil
	case doc.TypeDate:
		return value{kind: kindDate, n: v.Millis()}, nil
	case doc.TypeDocument:
		return value{kind: kindObject, data: v.Data}, nil
	case doc.TypeArray:
		return value{kind: kindArray, data: v.Data}, nil
	case doc.TypeBinary:
		if _, data := v.Binary(); !v.IsUUID() {
			return value{kind: kindBytes, data: data}, nil
		}
	}
	text, err := extjson.AppendText(c.made, v, extjson.Plain)
	if err != nil {
		return value{}, err
	}
	return textValue(c.keep(text)), nil
}

// as converts a value to one of the kinds that can be declared. Format, if set, is that of a date's text.
func (c *converter) as(k kind, v value, format java.DatePattern) (converted value, err error) {
	if v.kind == kindNull || v.kind == k {
		return v, nil
	}
	switch converted.kind = k; k {
	case kindString:
		converted.data, err = c.text(v, format)
	case kindLong:
		converted.n, err = c.long(v, 64)
	case kindDouble:
		var f float64
		f, err = c.double(v)
		if converted = doubleValue(f); v.kind == kindString || v.kind == kindDecimal {
			converted.data = v.data // it may have more digits than a double
		}
	case kindBool:
		converted.n, err = c.boolean(v)
	case kindDate:
		converted.n, err = c.millis(v, format)
	case kindBytes:
		converted.data, err = c.bytes(v)
	}
	return converted, err
}

// text returns nothing for null.
func (c *converter) text(v value, format java.DatePattern) ([]byte, error) {
	switch v.kind {
	case kindInt, kindLong:
		return c.keep(strconv.AppendInt(c.made, v.n, 10)), nil
	case kindDouble:
		if v.data == nil {
			return c.keep(appendDouble(c.made, v.double())), nil
		}
	case kindDecimal:
		if n, ok := c.number(v.data); ok {
			return c.keep(n.append(c.made)), nil
		}
	case kindBool:
		return c.keep(strconv.AppendBool(c.made, v.n != 0)), nil
	case kindDate, kindDay:
		return c.keep(c.appendDate(c.made, v, format)), nil
	case kindBytes:
		if !utf8.Valid(v.data) {
			return nil, &doc.Flaw{Reason: "its binary data is not UTF-8, so it does not convert to text"}
		}
	case kindObject, kindArray:
		json, err := extjson.AppendValue(c.made, v.nested(), extjson.Plain)
		if err != nil {
			return nil, err
		}
		return c.keep(json), nil
	}
	return v.data, nil
}

// long drops a fraction, and refuses what does not fit so many bits.
func (c *converter) long(v value, bits int) (n int64, err error) {
	var ok bool
	switch v.kind {
	case kindInt, kindLong, kindBool, kindDate, kindDay:
		n, ok = v.n, true
	default:
		var exact number
		if exact, ok = c.digitsOf(v); ok {
			n, ok = exact.whole()
		}
	}
	if !ok || n<<(64-bits)>>(64-bits) != n {
		return 0, c.unfit(v, fmt.Sprintf("a whole number of %d bits", bits))
	}
	return n, nil
}

// digitsOf reports false for what is no finite number.
func (c *converter) digitsOf(v value) (number, bool) {
	switch v.kind {
	case kindInt, kindLong, kindBool:
		return c.number(c.keep(strconv.AppendInt(c.made, v.n, 10)))
	case kindDouble, kindDecimal, kindString:
		if v.kind == kindDouble && v.data == nil {
			v.data = c.keep(appendDouble(c.made, v.double()))
		}
		return c.number(v.data)
	}
	return number{}, false
}

func (c *converter) double(v value) (float64, error) {
	switch v.kind {
	case kindDouble:
		return v.double(), nil
	case kindInt, kindLong, kindBool:
		return float64(v.n), nil
	case kindString, kindDecimal:
		switch string(v.data) {
		case "NaN":
			return math.NaN(), nil
		case "Infinity":
			return math.Inf(1), nil
		case "-Infinity":
			return math.Inf(-1), nil
		}
		exact, ok := c.number(v.data)
		if f, err := strconv.ParseFloat(string(v.data), 64); ok && err == nil && (f != 0 || exact.isZero()) {
			return f, nil
		}
	}
	return 0, c.unfit(v, "a double")
}

// boolean returns 1 or 0.
func (c *converter) boolean(v value) (int64, error) {
	switch whole := v.kind == kindBool || v.kind == kindInt || v.kind == kindLong; {
	case whole && v.n != 0, v.kind == kindString && bytes.EqualFold(v.data, []byte("true")):
		return 1, nil
	case whole, v.kind == kindString && bytes.EqualFold(v.data, []byte("false")):
		return 0, nil
	}
	return 0, c.unfit(v, "true or false")
}

func (c *converter) millis(v value, format java.DatePattern) (int64, error) {
	switch v.kind {
	case kindDate, kindDay, kindInt, kindLong:
		return v.n, nil
	case kindString:
		if t, ok := c.readDate(v.data, format); ok {
			return t.UnixMilli(), nil
		}
	}
	return 0, c.unfit(v, "a date")
}

func (c *converter) bytes(v value) ([]byte, error) {
	if v.kind != kindBytes && v.kind != kindString && !v.isNested() {
		return nil, c.unfit(v, "binary data")
	}
	if v.isNested() {
		return c.text(v, nil)
	}
	return v.data, nil
}

// unfit is the flaw of a value that does not convert to what is wanted, such as "a date".
func (c *converter) unfit(v value, wanted string) error {
	shown, err := c.text(v, nil)
	if err != nil || v.kind == kindBytes {
		return &doc.Flaw{Reason: fmt.Sprintf("the %s does not convert to %s", v.kind, wanted)}
	}
	return &doc.Flaw{Reason: fmt.Sprintf("the %s %.60q does not convert to %s", v.kind, shown, wanted)}
}
