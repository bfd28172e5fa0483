package doc

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
)

// Type is the byte that tags a BSON value.
type Type byte

// The BSON types.
const (
	TypeDouble        Type = 0x01
	TypeString        Type = 0x02
	TypeDocument      Type = 0x03
	TypeArray         Type = 0x04
	TypeBinary        Type = 0x05
	TypeUndefined     Type = 0x06
	TypeObjectID      Type = 0x07
	TypeBool          Type = 0x08
	TypeDate          Type = 0x09
	TypeNull          Type = 0x0A
	TypeRegex         Type = 0x0B
	TypeDBPointer     Type = 0x0C
	TypeCode          Type = 0x0D
	TypeSymbol        Type = 0x0E
	TypeCodeWithScope Type = 0x0F
	TypeInt32         Type = 0x10
	TypeTimestamp     Type = 0x11
	TypeInt64         Type = 0x12
	TypeDecimal128    Type = 0x13
	TypeMaxKey        Type = 0x7F
	TypeMinKey        Type = 0xFF
)

// The binary subtypes whose bytes have a form of their own.
const (
	SubtypeOld  = 0x02 // repeats its length before the bytes
	SubtypeUUID = 0x04
)

var typeNames = [256]string{
	TypeDouble: "double", TypeString: "string", TypeDocument: "object", TypeArray: "array",
	TypeBinary: "binData", TypeUndefined: "undefined", TypeObjectID: "objectId", TypeBool: "bool",
	TypeDate: "date", TypeNull: "null", TypeRegex: "regex", TypeDBPointer: "dbPointer",
	TypeCode: "javascript", TypeSymbol: "symbol", TypeCodeWithScope: "javascriptWithScope",
	TypeInt32: "int", TypeTimestamp: "timestamp", TypeInt64: "long", TypeDecimal128: "decimal",
	TypeMaxKey: "maxKey", TypeMinKey: "minKey",
}

// String is the name that MongoDB's $type operator has for t.
func (t Type) String() string {
	if name := typeNames[t]; name != "" {
		return name
	}
	return fmt.Sprintf("0x%02x", byte(t))
}

// A Value is one BSON value. Data is what follows the name in an element: for
// a string, its length, its text and a NUL. The methods need well-formed Data.
type Value struct {
	Type Type
	Data []byte
}

// Text returns the text of a string, symbol, code, code with scope or DBPointer.
func (v Value) Text() []byte {
	data := v.Data
	if v.Type == TypeCodeWithScope {
		data = data[4:]
	}
	return data[4 : 3+length(data)]
}

// Int returns an int32 or int64, and false for any other type.
func (v Value) Int() (int64, bool) {
	switch v.Type {
	case TypeInt32:
		return int64(int32(binary.LittleEndian.Uint32(v.Data))), true
	case TypeInt64:
		return int64(binary.LittleEndian.Uint64(v.Data)), true
	default:
		return 0, false
	}
}

// Binary returns the subtype and bytes of binary data.
func (v Value) Binary() (subtype byte, data []byte) {
	if v.Data[4] == SubtypeOld {
		return SubtypeOld, v.Data[9:]
	}
	return v.Data[4], v.Data[5:]
}

// IsUUID reports whether a value of any type is binary data of that subtype and length.
func (v Value) IsUUID() bool {
	return v.Type == TypeBinary && v.Data[4] == SubtypeUUID && len(v.Data) == 5+16
}

// Scope returns the document of code with scope.
func (v Value) Scope() []byte {
	return v.Data[8+length(v.Data[4:]):]
}

// Fields yields the names and values of a valid document or array, in order.
// They are parts of document, not copies.
func Fields(document []byte) iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		for rest := elementsOf(document); len(rest) > 0; {
			name, v, size := firstElement(rest)
			if size < 0 || !yield(name, v) {
				return
			}
			rest = rest[size:]
		}
	}
}

// Lookup finds the value at path in a valid document. It goes through
// subdocuments but not arrays, and takes the first of two equal names.
func Lookup(document []byte, path ...string) (Value, bool) {
	v := Value{TypeDocument, document}
	for _, name := range path {
		if v.Type != TypeDocument {
			return Value{}, false
		}
		v = field(v.Data, name)
	}
	return v, v.Type != 0
}

func field(document []byte, name string) Value {
	for candidate, v := range Fields(document) {
		if string(candidate) == name {
			return v
		}
	}
	return Value{}
}

// elementsOf returns what lies between a document's length and its last byte.
func elementsOf(document []byte) []byte {
	if len(document) < emptyDocumentSize {
		return nil
	}
	return document[4 : len(document)-1]
}

// firstElement reads the first of some elements. If it is malformed, size is
// negative, and the name and type are given as far as they are known.
func firstElement(elements []byte) (name []byte, v Value, size int) {
	v.Type = Type(elements[0])
	nameSize := bytes.IndexByte(elements[1:], 0)
	if nameSize < 0 {
		return nil, v, -1
	}
	name, data := elements[1:1+nameSize:1+nameSize], elements[2+nameSize:]
	size = Size(v.Type, data)
	if size < 0 {
		return name, v, -1
	}
	v.Data = data[:size:size]
	return name, v, 2 + nameSize + size
}
