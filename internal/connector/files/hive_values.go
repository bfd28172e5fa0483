package files

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"dochaul/internal/connector/staged"
	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/schema"
)

// Tables leave their partition fields to the folders, since PyArrow refuses a
// field that is in both with two types. A folder's name gives only text, so the
// type is guessed. Where the guess would be wrong, the file's name states it.

// guessable are the types that text is taken for, in this order, if it is just how they are spelled.
var guessable = []doc.Type{doc.TypeInt32, doc.TypeInt64, doc.TypeDouble, doc.TypeBool, doc.TypeDate}

// statable are the types that a file's name can state.
var statable = append([]doc.Type{doc.TypeDecimal128, doc.TypeString, doc.TypeNull}, guessable...)

// levelFor returns the folder for a field's value, and the type that it is to be read back as.
func levelFor(name string, v doc.Value) (level, doc.Type, error) {
	readAs := v.Type
	switch {
	case v.IsNull():
		return level{field: name, null: true}, doc.TypeNull, nil
	case v.Type == doc.TypeObjectID, v.IsUUID():
		readAs = doc.TypeString // as from any column
	case !slices.Contains(statable, v.Type):
		return level{}, 0, &doc.Flaw{Path: name, Reason: fmt.Sprintf("a value of type %s cannot name a partition", v.Type)}
	}
	text, err := extjson.AppendText(nil, v, extjson.Lossless)
	switch {
	case err != nil:
		return level{}, 0, &doc.Flaw{Path: name, Reason: err.Error()}
	case strings.EqualFold(string(text), staged.NullFolder):
		return level{}, 0, &doc.Flaw{Path: name, Reason: "the value is the name of the partition for null"}
	}
	return level{field: name, text: string(text)}, readAs, nil
}

// as returns the level's value if it is the natural text of one of that type.
func (l level) as(t doc.Type) (doc.Value, bool) {
	text := doc.Value{Type: doc.TypeString, Data: doc.AppendString(nil, l.text)}
	v := doc.Value{Type: t}
	switch t { // text that does not convert gives a value that is spelled otherwise
	case doc.TypeInt32:
		n, _ := strconv.ParseInt(l.text, 10, 32)
		v.Data = doc.AppendInt32(nil, int32(n))
	case doc.TypeInt64:
		n, _ := strconv.ParseInt(l.text, 10, 64)
		v.Data = doc.AppendInt64(nil, n)
	case doc.TypeDouble:
		f, _ := strconv.ParseFloat(l.text, 64)
		v.Data = doc.AppendDouble(nil, f)
	case doc.TypeDecimal128:
		d, _ := schema.ToDecimal(text)
		v.Data = d.AppendBSON(nil)
	case doc.TypeDate:
		millis, _ := schema.ToMillis(text)
		v.Data = doc.AppendInt64(nil, millis)
	case doc.TypeBool:
		v.Data = []byte{0}
		if l.text == "true" {
			v.Data[0] = 1
		}
	default:
		return text, t == doc.TypeString
	}
	spelled, err := extjson.AppendText(nil, v, extjson.Lossless)
	return v, err == nil && string(spelled) == l.text
}

// guess returns the level's value, if nothing states its type.
func (l level) guess() doc.Value {
	if l.null {
		return doc.Value{Type: doc.TypeNull}
	}
	for _, t := range guessable {
		if v, ok := l.as(t); ok {
			return v
		}
	}
	v, _ := l.as(doc.TypeString)
	return v
}

// typeTag names the types of a partition's values, unless all would be guessed.
func typeTag(levels []level, types []doc.Type) string {
	if slices.EqualFunc(levels, types, func(l level, t doc.Type) bool { return l.guess().Type == t }) {
		return ""
	}
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.String()
	}
	return strings.Join(names, "-")
}

// A field is a partition's name and value.
type field struct {
	level
	value doc.Value
	// guessed says that nothing states the value's type.
	guessed bool
}

// partitionFields returns those of a file whose path starts at the source's folder.
func partitionFields(name string) []field {
	part, _ := parsePartName(name)
	levels, types := levelsOf(path.Dir(name)), strings.Split(part.types, "-")
	fields := make([]field, len(levels))
	for i, l := range levels {
		fields[i] = field{level: l, value: l.guess(), guessed: !l.null}
		at := len(types) - len(levels) + i // the source may start inside a partition
		for _, t := range statable {
			if at < 0 || l.null || types[at] != t.String() {
				continue
			}
			if v, ok := l.as(t); ok {
				fields[i].value, fields[i].guessed = v, false
			}
		}
	}
	return fields
}

// findPartitionFields gives each table the fields of its folders below root. If
// one value of a field can only be text, such as 00731, so are those guessed beside it.
func findPartitionFields(inputs []input, root string, allText bool) {
	isText := map[string]bool{}
	for i, in := range inputs {
		if !in.format.Tabular() {
			continue
		}
		inputs[i].fields = partitionFields(below(root, in.Path))
		for _, f := range inputs[i].fields {
			isText[f.field] = isText[f.field] || allText || f.guessed && f.value.Type == doc.TypeString
		}
	}
	for _, in := range inputs {
		for i, f := range in.fields {
			if f.guessed && isText[f.field] {
				in.fields[i].value, _ = f.as(doc.TypeString)
			}
		}
	}
}

// below returns the rest of a path that leads through a folder.
func below(folder, name string) string {
	return strings.TrimPrefix(path.Clean(name), path.Clean(folder)+"/")
}

// addFields ends each document of a batch with the fields that it lacks. It
// moves the batch to the spare buffer, and returns the one that is then spare.
func addFields(batch *doc.Batch, fields []field, spare []byte) []byte {
	if len(fields) == 0 {
		return spare
	}
	data := spare[:0]
	for i := range batch.Entries {
		entry, document, start := &batch.Entries[i], batch.Doc(i), len(data)
		data = append(data, document...)
		for _, f := range fields {
			if entry.Flaw != nil {
				break
			}
			if batch.Encoding == doc.JSON {
				data = appendJSONField(data, start, f)
			} else if _, has := doc.Lookup(data[start:], f.field); !has {
				data = doc.End(doc.AppendField(data[:len(data)-1], f.field, f.value), start)
			}
		}
		entry.Start, entry.End = start, len(data)
	}
	spare, batch.Data = batch.Data, data
	return spare
}
