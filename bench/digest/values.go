package digest

import (
	"encoding/base64"
	"encoding/json"
	"hash/maphash"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// Values stands for scalars and their paths, and + joins two of them. It ignores
// what a table does not keep: the order of fields, nulls, and a value's type and
// spelling. So 12.50 is "12.5", true is 1, a date is its milliseconds, and bytes are their base64.
type Values uint64

// A Path stands for a place in a document.
type Path uint64

// Root is the document itself.
const Root Path = 0

// Columns returns the paths of a table's columns, in whose names a dot leads inwards.
func Columns(names []string) []Path {
	paths := make([]Path, len(names))
	for i, name := range names {
		for field := range strings.SplitSeq(name, ".") {
			paths[i] = paths[i].field(field)
		}
	}
	return paths
}

func (p Path) child(name string) Path { return Path(p.mix(maphash.String(seed, name))) }

func (p Path) mix(hash uint64) uint64 { return maphash.Comparable(seed, [2]uint64{uint64(p), hash}) }

// field is child for a name, in which a Delta table has no spaces.
func (p Path) field(name string) Path { return p.child(strings.ReplaceAll(name, " ", "_")) }

// Row returns the values in a table's row. A cell holds JSON, the text of a scalar, bytes or nothing.
func Row[Cell ~string | ~[]byte](columns []Path, cells []Cell) (sum Values) {
	for i, cell := range cells {
		if text := string(cell); utf8.ValidString(text) {
			sum += columns[i].text(text)
		} else {
			sum += columns[i].binary([]byte(cell))
		}
	}
	return sum
}

// BSON returns the values in a document or array.
func (p Path) BSON(doc []byte) (sum Values) {
	for field, rest, ok := bsoncore.ReadElement(doc[4:]); ok; field, rest, ok = bsoncore.ReadElement(rest) {
		sum += p.field(field.Key()).bsonValue(field.Value())
	}
	return sum
}

func (p Path) bsonValue(v bsoncore.Value) Values {
	switch v.Type {
	case bsoncore.TypeEmbeddedDocument, bsoncore.TypeArray:
		return p.BSON(v.Data)
	case bsoncore.TypeNull:
		return 0
	case bsoncore.TypeString:
		return p.text(v.StringValue())
	case bsoncore.TypeBinary:
		_, data := v.Binary()
		return p.binary(data)
	case bsoncore.TypeObjectID:
		return p.text(bson.ObjectID(v.ObjectID()).Hex())
	case bsoncore.TypeBoolean:
		return p.text(strconv.FormatBool(v.Boolean()))
	case bsoncore.TypeDecimal128:
		return p.text(bson.NewDecimal128(v.Decimal128()).String())
	case bsoncore.TypeDouble:
		return p.number(v.Double())
	case bsoncore.TypeInt32, bsoncore.TypeInt64:
		return p.number(float64(v.AsInt64()))
	case bsoncore.TypeDateTime:
		return p.number(float64(v.DateTime()))
	default:
		return p.text(v.String())
	}
}

// number is exact, since no workload has a number that a double cannot tell from its neighbours.
func (p Path) number(n float64) Values { return Values(p.mix(math.Float64bits(n))) }

func (p Path) binary(data []byte) Values { return p.text(base64.StdEncoding.EncodeToString(data)) }

// text may be JSON, as it is in a column of mixed types.
func (p Path) text(text string) Values {
	if text != "" && strings.ContainsAny(text[:1], `{["`) && json.Valid([]byte(text)) {
		return p.JSON(text)
	}
	switch text = unwrap(text); text {
	case "":
		return 0
	case "false":
		return p.number(0)
	case "true":
		return p.number(1)
	}
	if n, ok := parseNumber(text); ok {
		return p.number(n)
	}
	return Values(p.child(text))
}

// unwrap removes how mongoexport marks an ObjectId, and how dochaul tags keys of mixed types and disarms formulas.
func unwrap(text string) string {
	if bare := strings.TrimLeft(text, "'"); bare != "" && strings.ContainsAny(bare[:1], "=+-@\t\r") {
		text = bare
	}
	if id, ok := strings.CutPrefix(text, "ObjectId("); ok {
		return strings.TrimSuffix(id, ")")
	}
	return strings.TrimPrefix(strings.TrimPrefix(text, "number:"), "string:")
}

var timeLayouts = []string{time.RFC3339, time.DateTime, time.DateTime + "-07"}

// parseNumber reads a number or a time. A code with a leading zero is neither.
func parseNumber(text string) (float64, bool) {
	unsigned := strings.TrimPrefix(text, "-")
	isDigit := func(i int) bool { return i < len(unsigned) && '0' <= unsigned[i] && unsigned[i] <= '9' }
	if !isDigit(0) || unsigned[0] == '0' && isDigit(1) {
		return 0, false
	}
	if len(text) >= len(time.DateTime) && text[4] == '-' {
		for _, layout := range timeLayouts {
			if t, err := time.Parse(layout, text); err == nil {
				return float64(t.UnixMilli()), true
			}
		}
	}
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil
}
