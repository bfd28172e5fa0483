package verify

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
)

// A digest is a hash of 128 bits.
type digest [2]uint64

const digestSize = 16

// seed is drawn anew by each process, so that no two documents collide every time.
var seed = rand.Uint64()

func digestOf(data []byte) digest {
	sum := xxh3.Hash128Seed(data, seed)
	return digest{sum.Hi, sum.Lo}
}

func readDigest(data []byte) digest {
	return digest{binary.BigEndian.Uint64(data), binary.BigEndian.Uint64(data[8:])}
}

func (d digest) appendTo(dst []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, d[0]), d[1])
}

// add makes d stand for a multiset with one more member.
func (d *digest) add(member digest) { d[0], d[1] = d[0]+member[0], d[1]+member[1] }

// A speller gives values bytes to hash, which bound a comparer from one side.
// Values with the same fine spelling are equal, though equal ones may have
// different ones. Equal values have the same coarse spelling, though different
// ones may have it too.
type speller struct {
	Losses
	coarse bool
}

// coarseSpeller takes any text for what it may stand for, if an id may be such text.
func coarseSpeller(losses Losses) speller {
	if losses.has(idType) {
		losses |= valueType
	}
	return speller{losses, true}
}

// inside returns the speller for the values in an object or array.
func (s speller) inside() speller {
	if !s.coarse && !s.dropsTypes(false) {
		s.Losses &^= valueType
	}
	return s
}

// appendValue appends bytes that are no prefix of another value's.
func (s speller) appendValue(dst []byte, v doc.Value) []byte {
	switch {
	case v.Type == doc.TypeDocument:
		return s.inside().appendObject(dst, v.Data, false)
	case v.Type == doc.TypeArray:
		s = s.inside()
		dst = append(dst, byte(v.Type))
		for _, element := range doc.Fields(v.Data) {
			start := len(dst)
			if dst = s.appendValue(dst, element); s.isVacant(dst[start:]) {
				dst = dst[:start]
			}
		}
		return append(dst, 0)
	case s.coarse:
		return s.appendCoarse(dst, v)
	case isNumber(v) && (s.has(numberType) || s.has(intWidth) && v.Type != doc.TypeDouble && v.Type != doc.TypeDecimal128):
		return doc.AppendKey(dst, v)
	case s.has(valueType) && (v.Type == doc.TypeObjectID || v.IsUUID()):
		var text [36]byte
		own, _ := appendBytesText(text[:0], v)
		return doc.AppendString(append(dst, byte(doc.TypeString)), own)
	}
	return append(append(dst, byte(v.Type)), v.Data...)
}

// appendObject appends a digest of the fields: their sum, in which their places count unless order is lost.
func (s speller) appendObject(dst, document []byte, top bool) []byte {
	var sum digest
	start, place := len(dst), uint64(0)
	for name, v := range doc.Fields(document) {
		if s.coarse && s.has(rareTypes) && v.Type == doc.TypeUndefined {
			v = doc.Value{Type: doc.TypeNull}
		}
		if v.Type == doc.TypeNull && s.dropsNulls(top) {
			continue
		}
		field := s
		if s.has(idType) && !s.coarse {
			field, v = s.aboutID(name, v, top)
		}
		if dst = field.appendValue(dst, v); s.isVacant(dst[start:]) {
			dst = dst[:start]
			continue
		}
		if !s.has(fieldOrder) && (!top || string(name) != idField) {
			place++
			dst = binary.AppendUvarint(dst, place)
		} else {
			dst = append(dst, 0)
		}
		if s.coarse && top && s.has(columnTraits) {
			name = bytes.ToLower(name)
		}
		dst = append(dst, name...)
		sum.add(digestOf(dst[start:]))
		dst = dst[:start]
	}
	return sum.appendTo(append(dst, byte(doc.TypeDocument)))
}

// aboutID gives an item's id that is an integer as its text, which spares it the second pass.
func (s speller) aboutID(name []byte, v doc.Value, top bool) (speller, doc.Value) {
	if n, isInt := v.Int(); isInt && string(name) == itemIDField {
		v = doc.Value{Type: doc.TypeString, Data: doc.AppendString(nil, strconv.FormatInt(n, 10))}
	}
	if !top || string(name) != idField || v.Type != doc.TypeDocument {
		s.Losses &^= idType
	}
	return s, v
}

// vacancies are the spellings of null, an empty array and an empty object.
var vacancies = []string{
	string([]byte{byte(doc.TypeNull)}), string([]byte{byte(doc.TypeArray), 0}), string(digest{}.appendTo([]byte{byte(doc.TypeDocument)})),
}

// isVacant reports whether a value is left out, since it may be a hollow one.
func (s speller) isVacant(spelling []byte) bool {
	return s.coarse && s.has(hollows) && slices.Contains(vacancies, string(spelling))
}

func (s speller) appendCoarse(dst []byte, v doc.Value) []byte {
	switch {
	case isRare(v) && s.has(rareTypes):
		if plain := respelled(v, extjson.Plain); !isRare(plain) {
			return s.appendValue(dst, plain)
		}
	case v.Type == doc.TypeRegex:
		v = respelled(v, extjson.Lossless)
	case v.Type == doc.TypeDouble && s.has(numberType):
		if f := v.Double(); f != math.Trunc(f) || math.Abs(f) >= math.MaxInt64 {
			v = printed(v)
		}
	case !s.has(valueType):
	case v.Type == doc.TypeString:
		return s.appendCoarseText(dst, v.Text())
	case v.Type == doc.TypeBool:
		return appendBool(dst, v.Data[0] != 0)
	default:
		var text [36]byte
		if own, ok := appendBytesText(text[:0], v); ok {
			return s.appendCoarseText(dst, own)
		}
	}
	return doc.AppendKey(dst, v)
}

// appendCoarseText spells text as the value that it may stand for.
func (s speller) appendCoarseText(dst, text []byte) []byte {
	for tagged := true; tagged; {
		_, text, tagged = cutTag(text)
	}
	if string(text) == "true" || string(text) == "false" {
		return appendBool(dst, text[0] == 't')
	}
	if mayBeDate(text) {
		if millis, err := extjson.ParseDate(text); err == nil {
			return doc.AppendInt64(append(dst, byte(doc.TypeDate)), millis)
		}
	}
	if number, ok := parseNumber(text); ok {
		return doc.AppendKey(dst, number)
	}
	if v, ok := parseJSON(text); ok {
		return s.appendValue(dst, v)
	}
	return doc.AppendString(append(dst, byte(doc.TypeString)), text)
}

// appendBool spells a boolean as the number that a database may keep for it.
func appendBool(dst []byte, truth bool) []byte {
	var n [4]byte
	if truth {
		n[0] = 1
	}
	return doc.AppendKey(dst, doc.Value{Type: doc.TypeInt32, Data: n[:]})
}

func mayBeDate(text []byte) bool {
	return len(text) >= len("2027-01-02") && (text[4] == '-' || text[0] == '+' || text[0] == '-')
}
