package extjson

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"dochaul/internal/doc"
)

// wrapped writes a well-formed value that is no container in its Extended JSON wrapper.
func (w *writer) wrapped(dst []byte, t doc.Type, data []byte) ([]byte, *doc.Flaw) {
	v := doc.Value{Type: t, Data: data}
	switch t {
	case doc.TypeObjectID:
		dst = appendObjectID(append(dst, `{"$oid":"`...), data)
	case doc.TypeDate:
		millis := readInt64(data)
		if w.legacy {
			return append(appendInt(append(dst, `{"$date":`...), millis), '}'), nil
		}
		if w.canonical || millis < 0 || millis > endOfYear9999 {
			return append(appendInt(append(dst, `{"$date":{"$numberLong":"`...), millis), `"}}`...), nil
		}
		dst = appendDate(append(dst, `{"$date":"`...), millis, false)
	case doc.TypeInt32:
		n, _ := v.Int()
		dst = appendInt(append(dst, `{"$numberInt":"`...), n)
	case doc.TypeInt64:
		if w.bareInt64 {
			return appendInt(dst, readInt64(data)), nil
		}
		dst = appendInt(append(dst, `{"$numberLong":"`...), readInt64(data))
	case doc.TypeDouble:
		dst = appendDouble(append(dst, `{"$numberDouble":"`...), readDouble(data))
	case doc.TypeDecimal128:
		dst = doc.ReadDecimal(data).AppendString(append(dst, `{"$numberDecimal":"`...))
	case doc.TypeBinary:
		return w.binary(dst, v), nil
	case doc.TypeRegex:
		if w.legacy {
			return appendRegex(dst, data, `{"$regex":"`, `","$options":"`, `"}`)
		}
		return appendRegex(dst, data, `{"$regularExpression":{"pattern":"`, `","options":"`, `"}}`)
	default:
		return appendRareWrapper(dst, v)
	}
	return append(dst, '"', '}'), nil
}

func (w *writer) binary(dst []byte, v doc.Value) []byte {
	before, between, after := `{"$binary":{"base64":"`, `","subType":"`, `"}}`
	if w.legacy {
		before, between, after = `{"$binary":"`, `","$type":"`, `"}`
	}
	subtype, data := v.Binary()
	dst = append(base64.StdEncoding.AppendEncode(append(dst, before...), data), between...)
	return append(append(dst, hexDigits[subtype>>4], hexDigits[subtype&0xF]), after...)
}

func appendRareWrapper(dst []byte, v doc.Value) ([]byte, *doc.Flaw) {
	switch v.Type {
	case doc.TypeTimestamp:
		return append(appendTimestamp(append(dst, `{"$timestamp":`...), v.Data), '}'), nil
	case doc.TypeDBPointer:
		dst, flaw := appendQuoted(dst, `{"$dbPointer":{"$ref":`, v.Text(), `,"$id":{"$oid":"`)
		return append(appendObjectID(dst, v.Data[len(v.Data)-objectIDSize:]), `"}}}`...), flaw
	case doc.TypeCode:
		return appendQuoted(dst, `{"$code":`, v.Text(), "}")
	case doc.TypeSymbol:
		return appendQuoted(dst, `{"$symbol":`, v.Text(), "}")
	case doc.TypeUndefined:
		return append(dst, `{"$undefined":true}`...), nil
	case doc.TypeMinKey:
		return append(dst, `{"$minKey":1}`...), nil
	default:
		return append(dst, `{"$maxKey":1}`...), nil
	}
}

// appendPlain is the counterpart of wrapped for the plain mode.
func appendPlain(dst []byte, t doc.Type, data []byte) ([]byte, *doc.Flaw) {
	v := doc.Value{Type: t, Data: data}
	switch t {
	case doc.TypeObjectID:
		dst = appendObjectID(append(dst, '"'), data)
	case doc.TypeDate:
		dst = appendDate(append(dst, '"'), readInt64(data), true)
	case doc.TypeInt64:
		return appendInt(dst, readInt64(data)), nil
	case doc.TypeDouble:
		dst = appendDouble(append(dst, '"'), readDouble(data))
	case doc.TypeDecimal128:
		d := doc.ReadDecimal(data)
		if d.IsFinite() {
			return d.AppendString(dst), nil
		}
		dst = d.AppendString(append(dst, '"'))
	case doc.TypeBinary:
		if _, data := v.Binary(); v.IsUUID() {
			dst = appendUUID(append(dst, '"'), data)
		} else {
			dst = base64.StdEncoding.AppendEncode(append(dst, '"'), data)
		}
	case doc.TypeTimestamp:
		return appendTimestamp(dst, data), nil
	case doc.TypeRegex:
		return appendRegex(dst, data, `"/`, "/", `"`)
	case doc.TypeDBPointer:
		dst, flaw := appendQuoted(dst, `{"ref":`, v.Text(), `,"id":"`)
		return append(appendObjectID(dst, data[len(data)-objectIDSize:]), `"}`...), flaw
	case doc.TypeCode, doc.TypeSymbol:
		return appendQuoted(dst, "", v.Text(), "")
	case doc.TypeUndefined:
		return append(dst, "null"...), nil
	case doc.TypeMinKey:
		dst = append(dst, `"MinKey`...)
	default:
		dst = append(dst, `"MaxKey`...)
	}
	return append(dst, '"'), nil
}

func readInt64(data []byte) int64 { return int64(binary.LittleEndian.Uint64(data)) }

func appendTimestamp(dst, data []byte) []byte {
	dst = appendUint(append(dst, `{"t":`...), uint64(binary.LittleEndian.Uint32(data[4:])))
	dst = appendUint(append(dst, `,"i":`...), uint64(binary.LittleEndian.Uint32(data)))
	return append(dst, '}')
}

// appendRegex appends the pattern and the options, escaped, amid the given texts.
func appendRegex(dst, data []byte, before, between, after string) ([]byte, *doc.Flaw) {
	split := bytes.IndexByte(data, 0)
	dst, flaw := appendEscaped(append(dst, before...), data, 0, split)
	if flaw != nil {
		return nil, flaw
	}
	options := append(make([]byte, 0, 16), data[split+1:len(data)-1]...)
	sortOptions(options)
	dst, flaw = appendEscaped(append(dst, between...), options, 0, len(options))
	return append(dst, after...), flaw
}

// sortOptions puts the options of a regex in the order that BSON and Extended
// JSON both demand, unless that would tear a character apart.
func sortOptions(options []byte) {
	if len(options) > 1 && slices.Max(options) < utf8.RuneSelf {
		slices.Sort(options)
	}
}
