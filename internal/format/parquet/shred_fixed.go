package parquet

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"time"

	"dochaul/internal/doc"
	"dochaul/internal/schema"
)

// The adders of Fixed columns take any value, and convert it exactly or return a flaw.

const microsPerDay = secondsPerDay * 1_000_000

func fixedAdder(c *schema.Column) func(*branch, doc.Value, level) error {
	switch c.Form() {
	case schema.Int8:
		return intAdder(8)
	case schema.Int16:
		return intAdder(16)
	case schema.Float:
		return (*branch).convertFloat
	case schema.Date:
		return (*branch).convertDate
	case schema.Map:
		return closing((*branch).convertMap)
	}
	switch c.Type {
	case schema.Bool:
		return (*branch).convertBool
	case schema.Int32:
		return intAdder(32)
	case schema.Int64:
		return intAdder(64)
	case schema.Double:
		return (*branch).convertDouble
	case schema.Decimal:
		return (*branch).convertDecimal
	case schema.Timestamp:
		return (*branch).addMicros
	case schema.Binary:
		return (*branch).convertBinary
	case schema.Struct:
		return closing(only(doc.TypeDocument, "a struct", (*branch).addStruct))
	case schema.List:
		return closing(only(doc.TypeArray, "an array", (*branch).addList))
	}
	return (*branch).addText
}

func flawOfNull() error { return &doc.Flaw{Reason: "the column does not take null"} }

func only(t doc.Type, wanted string, add func(*branch, doc.Value, level) error) func(*branch, doc.Value, level) error {
	return func(b *branch, v doc.Value, repetition level) error {
		if v.Type != t {
			return schema.Unconvertible(v, wanted)
		}
		return add(b, v, repetition)
	}
}

// closing makes a flaw of a misfit that no wider table will mend.
func closing(add func(*branch, doc.Value, level) error) func(*branch, doc.Value, level) error {
	return func(b *branch, v doc.Value, repetition level) error {
		err := add(b, v, repetition)
		if b.column.Fixed.Closed && errors.Is(err, schema.ErrMisfit) {
			return &doc.Flaw{Reason: "it has a field or a value for which its column has no place"}
		}
		return err
	}
}

func intAdder(size int) func(*branch, doc.Value, level) error {
	return func(b *branch, v doc.Value, repetition level) error {
		n, err := schema.ToInt(v, size)
		if to := b.begin(repetition); size == 64 {
			to.values = doc.AppendInt64(to.values, n)
		} else {
			to.values = doc.AppendInt32(to.values, int32(n))
		}
		return err
	}
}

func (b *branch) convertBool(v doc.Value, repetition level) error {
	truth, err := schema.ToBool(v)
	to := b.begin(repetition)
	if to.values = append(to.values, 0); truth {
		to.values[len(to.values)-1] = 1
	}
	return err
}

func (b *branch) convertDouble(v doc.Value, repetition level) error {
	f, err := schema.ToDouble(v)
	to := b.begin(repetition)
	to.values = doc.AppendDouble(to.values, f)
	return err
}

// convertFloat takes a number that a float holds, or prints as.
func (b *branch) convertFloat(v doc.Value, repetition level) error {
	f, err := schema.ToFloat(v)
	to := b.begin(repetition)
	to.values = appendFloat(to.values, float64(f))
	return err
}

func (b *branch) convertDecimal(v doc.Value, repetition level) error {
	d, err := schema.ToDecimal(v)
	high, low, ok := d.Fixed(b.column.Scale)
	if err != nil && v.Type == doc.TypeString {
		high, low, ok = parseLongDecimal(string(v.Text()), b.column.Scale)
	} else if err != nil {
		return err
	}
	if !ok || !hasAtMostDigits(high, low, b.column.Precision()) {
		return schema.Unconvertible(v, b.column.String())
	}
	to := b.begin(repetition)
	to.values = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(to.values, high), low)
	return nil
}

// parseLongDecimal reads the text that a Reader gives for more digits than a Decimal128 has.
func parseLongDecimal(text string, scale int) (high, low uint64, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if point := len(text) - scale - 1; scale > 0 {
		if point < 1 || text[point] != '.' {
			return 0, 0, false
		}
		text = text[:point] + text[point+1:]
	}
	for _, c := range []byte(text) {
		if c < '0' || c > '9' || high > math.MaxInt64/10 {
			return 0, 0, false
		}
		high, low = timesTenPlus(high, low, uint64(c-'0'))
	}
	if ok = text != "" && int64(high) >= 0; negative {
		high, low = negate(high, low)
	}
	return high, low, ok
}

func timesTenPlus(high, low, digit uint64) (_, _ uint64) {
	over, low := bits.Mul64(low, 10)
	low, carry := bits.Add64(low, digit, 0)
	return high*10 + over + carry, low
}

func negate(high, low uint64) (_, _ uint64) {
	low, borrow := bits.Sub64(0, low, 0)
	return -high - borrow, low
}

var powersOfTen = func() (powers [doc.MaxFixedDigits + 1]struct{ high, low uint64 }) {
	powers[0].low = 1
	for i := 1; i < len(powers); i++ {
		powers[i].high, powers[i].low = timesTenPlus(powers[i-1].high, powers[i-1].low, 0)
	}
	return powers
}()

func hasAtMostDigits(high, low uint64, digits int) bool {
	if int64(high) < 0 {
		high, low = negate(high, low)
	}
	limit := powersOfTen[digits]
	return high < limit.high || high == limit.high && low < limit.low
}

func (b *branch) convertBinary(v doc.Value, repetition level) error {
	data, err := schema.ToBytes(v)
	to := b.begin(repetition)
	to.values = append(doc.AppendInt32(to.values, int32(len(data))), data...)
	return err
}

func (b *branch) addMicros(v doc.Value, repetition level) error {
	micros, err := toMicros(v)
	to := b.begin(repetition)
	to.values = doc.AppendInt64(to.values, micros)
	return err
}

func (b *branch) convertDate(v doc.Value, repetition level) error {
	micros, err := toMicros(v)
	if err == nil && micros%microsPerDay != 0 {
		err = schema.Unconvertible(v, "a date without a time of day")
	}
	to := b.begin(repetition)
	to.values = doc.AppendInt32(to.values, int32(micros/microsPerDay))
	return err
}

// toMicros is schema.ToMillis for a unit that text may need.
func toMicros(v doc.Value) (int64, error) {
	millis, err := schema.ToMillis(v)
	if err != nil && v.Type == doc.TypeString {
		for _, layout := range [...]string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
			if t, err := time.Parse(layout, string(v.Text())); err == nil && t.Nanosecond()%1000 == 0 {
				return t.UnixMicro(), nil
			}
		}
	}
	if millis > math.MaxInt64/1000 || millis < math.MinInt64/1000 {
		return 0, &doc.Flaw{Reason: "the date is over 292,000 years from 1970, which a timestamp in microseconds cannot hold"}
	}
	return millis * 1000, err
}

// convertMap takes what a Reader gives for a map: an object, or an array of keys and values.
func (b *branch) convertMap(v doc.Value, repetition level) error {
	if !v.IsContainer() {
		return schema.Unconvertible(v, "a map")
	}
	if v.IsEmpty() {
		b.addGap(b.definition, repetition)
	}
	var text []byte
	seen := map[string]bool{}
	for name, value := range doc.Fields(v.Data) {
		text = doc.AppendString(text[:0], name)
		key, err := doc.Value{Type: doc.TypeString, Data: text}, error(nil)
		if v.Type == doc.TypeArray {
			key, value, err = schema.ToEntry(value)
		}
		if err == nil {
			err = b.addPair(key, value, repetition, seen)
		}
		if err != nil {
			return locate(err, doc.Step{Name: string(name)})
		}
		repetition = b.repetition
	}
	return nil
}

func (b *branch) addPair(key, value doc.Value, repetition level, seen map[string]bool) error {
	keys, values := b.fields[0], b.fields[1]
	start := len(keys.buffers[0].values)
	if err := keys.add(keys, key, repetition); err != nil {
		return err
	}
	if written := string(keys.buffers[0].values[start:]); len(keys.buffers) == 1 {
		if seen[written] {
			return &doc.Flaw{Reason: "the map has the key twice"}
		}
		seen[written] = true
	}
	switch {
	case !value.IsNull():
		return values.add(values, value, repetition)
	case values.required:
		return flawOfNull()
	}
	values.addGap(b.definition+1, repetition)
	return nil
}
