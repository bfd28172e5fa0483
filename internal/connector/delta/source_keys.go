package delta

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"dochaul/internal/connector/delta/deltalog"
	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/schema"
)

// A textKey is a column that spells keys of other types as text. Read as
// text, such a key would not match its own row in another table or a collection.
type textKey struct {
	field  string
	main   schema.Class
	tagged bool
}

// A keyRestorer gives such keys their types back. It is for one goroutine.
type keyRestorer struct {
	keys              []textKey
	spare, data, text []byte
}

func newKeyRestorer(table *deltalog.Table) (r keyRestorer) {
	for _, column := range table.Metadata().Schema.Fields {
		key := textKey{readField(column, false).Name, schema.Class(column.Text(mainKey)), string(column.Metadata[taggedKey]) == "true"}
		if column.Text(typeKey) == string(schema.Text) && key.main != "" && (key.tagged || key.main != schema.Strings) {
			r.keys = append(r.keys, key)
		}
	}
	return r
}

func (r *keyRestorer) restore(batch *doc.Batch) {
	if r.keys == nil {
		return
	}
	out := r.spare[:0]
	for i := range batch.Entries {
		entry, document, start := &batch.Entries[i], batch.Doc(i), len(out)
		if entry.Flaw != nil {
			out = append(out, document...)
		} else {
			out = r.appendRestored(out, document)
		}
		entry.Start, entry.End = start, len(out)
	}
	r.spare, batch.Data = batch.Data, out
}

func (r *keyRestorer) appendRestored(dst, document []byte) []byte {
	dst, start := doc.Begin(dst)
	for name, value := range doc.Fields(document) {
		i := slices.IndexFunc(r.keys, func(key textKey) bool { return key.field == string(name) })
		if i >= 0 && value.Type == doc.TypeString {
			value = r.keyOf(value, r.keys[i])
		}
		dst = doc.AppendField(dst, name, value)
	}
	return doc.End(dst, start)
}

// keyOf returns the key that a column spells exactly as it is stored, or else what is stored. It is good until the next call.
func (r *keyRestorer) keyOf(stored doc.Value, column textKey) doc.Value {
	class, text := column.main, stored.Text()
	if tag, rest, found := bytes.Cut(text, []byte(":")); column.tagged && found && schema.IsClass(tag) {
		class, text = schema.Class(tag), rest
	}
	for _, read := range keyReaders[class] {
		key, err := read(r.data[:0], text)
		if r.data = key.Data; err != nil || schema.ClassOf(key) != class {
			continue
		}
		if r.text, err = extjson.AppendText(r.text[:0], key, extjson.Lossless); err == nil && bytes.Equal(r.text, text) {
			return key
		}
	}
	return stored
}

// A keyReader appends to dst the data of a value that may have the text.
type keyReader func(dst, text []byte) (doc.Value, error)

// keyReaders has those to try for each class.
var keyReaders = map[schema.Class][]keyReader{
	schema.Strings: {readString}, schema.Numbers: {readJSON, readDouble, readDecimal}, "objectId": {readObjectID},
	"uuid": {readUUID}, "date": {readDate, readJSON}, "binData": {readBytes, readJSON}, "bool": {readJSON}, "json": {readJSON},
}

func readString(dst, text []byte) (doc.Value, error) {
	return doc.Value{Type: doc.TypeString, Data: doc.AppendString(dst, text)}, nil
}

func readJSON(dst, text []byte) (doc.Value, error) {
	return extjson.ParseValue(dst, text, extjson.Lossless)
}

func readDouble(dst, text []byte) (doc.Value, error) {
	f, err := strconv.ParseFloat(string(text), 64)
	return doc.Value{Type: doc.TypeDouble, Data: doc.AppendDouble(dst, f)}, err
}

func readDecimal(dst, text []byte) (doc.Value, error) {
	d, err := doc.ParseDecimal(text)
	return doc.Value{Type: doc.TypeDecimal128, Data: d.AppendBSON(dst)}, err
}

func readObjectID(dst, text []byte) (doc.Value, error) {
	const size = 12
	if len(text) != hex.EncodedLen(size) {
		return doc.Value{}, hex.ErrLength
	}
	id, err := hex.AppendDecode(dst, text)
	return doc.Value{Type: doc.TypeObjectID, Data: id}, err
}

func readUUID(dst, text []byte) (doc.Value, error) {
	id, err := uuid.ParseBytes(text)
	return doc.Value{Type: doc.TypeBinary, Data: doc.AppendBinary(dst, doc.SubtypeUUID, id[:])}, err
}

func readDate(dst, text []byte) (doc.Value, error) {
	millis, err := schema.ToMillis(doc.Value{Type: doc.TypeString, Data: doc.AppendString(dst, text)})
	return doc.Value{Type: doc.TypeDate, Data: doc.AppendInt64(dst, millis)}, err
}

func readBytes(dst, text []byte) (doc.Value, error) {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	return doc.Value{Type: doc.TypeBinary, Data: doc.AppendBinary(dst, 0, data)}, err
}
