package mongo

import (
	"bytes"
	"strings"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"dochaul/internal/connector"
	"dochaul/internal/doc"
)

// traits are what a document's top-level fields mean for writing it.
type traits struct {
	hasID bool
	// dollar is set by a name that a replacement would take for an operator.
	dollar bool
	// emptyTimestamp is set by a Timestamp(0, 0), which a server replaces with the time unless told not to.
	emptyTimestamp bool
}

func traitsOf(document []byte) (t traits) {
	for name, value := range doc.Fields(document) {
		switch {
		case string(name) == "_id":
			t.hasID = true
		case len(name) > 0 && name[0] == '$':
			t.dollar = true
		case value.Type == doc.TypeTimestamp && bytes.Equal(value.Data, make([]byte, 8)):
			t.emptyTimestamp = true
		}
	}
	return t
}

// appendAsStored appends document i of a write as the server stores it: with
// its _id in front, generated if it has none.
func appendAsStored(dst []byte, write connector.Write, i int) []byte {
	document := write.Batch.Doc(i)
	dst, start := doc.Begin(dst)
	if id, ok := doc.Lookup(document, "_id"); ok {
		dst = doc.AppendField(dst, "_id", id)
		for name, value := range doc.Fields(document) {
			if string(name) != "_id" {
				dst = doc.AppendField(dst, name, value)
			}
		}
	} else {
		dst = bsoncore.AppendObjectIDElement(dst, "_id", write.IDs.At(write.Batch.Entries[i]))
		dst = append(dst, document[4:len(document)-1]...)
	}
	return doc.End(dst, start)
}

// keyFlaw says why a document cannot be found by its key, if so.
func (t *target) keyFlaw(document []byte) *doc.Flaw {
	for _, path := range t.key {
		value, ok := doc.Lookup(document, path...)
		var reason string
		switch {
		case !ok:
			reason = "the key is missing"
		case value.Type == doc.TypeArray:
			reason = "the key is an array"
		case value.Type == doc.TypeNull && !t.byID:
			reason = "the key is null, which would also match documents that lack it"
		default:
			continue
		}
		return &doc.Flaw{Path: strings.Join(path, "."), Reason: reason}
	}
	return nil
}

var null = doc.Value{Type: doc.TypeNull}

// shardValue returns what a cluster places a document by, which is null if the document lacks the path.
func shardValue(document []byte, path []string) (_ doc.Value, present bool) {
	if value, ok := doc.Lookup(document, path...); ok {
		return value, true
	}
	return null, false
}

// appendFilter appends a query for the document's key, which must have no flaw. Unless
// it is whole, a document that lacks a field of the shard key is looked for on every shard.
func (t *target) appendFilter(dst, document []byte, whole bool) []byte {
	dst, start := doc.Begin(dst)
	for _, path := range t.key {
		value, _ := doc.Lookup(document, path...)
		dst = appendEquals(dst, path, value)
	}
	for _, path := range t.spread {
		if value, present := shardValue(document, path); present || whole {
			dst = appendEquals(dst, path, value)
		}
	}
	return doc.End(dst, start)
}

func appendEquals(dst []byte, path []string, value doc.Value) []byte {
	name := strings.Join(path, ".")
	if value.Type != doc.TypeDocument && value.Type != doc.TypeRegex { // these would be read as conditions
		return doc.AppendField(dst, name, value)
	}
	dst, condition := doc.Begin(doc.AppendName(dst, doc.TypeDocument, name))
	return doc.End(doc.AppendField(dst, "$eq", value), condition)
}

// markField picks what a mark sets.
var markField = doc.Pick{}.With(connector.OpField)

// appendStatement appends the update or delete statement for a document.
func (w *writer) appendStatement(dst, document []byte, traits traits) []byte {
	dst, start := doc.Begin(dst)
	dst = bsoncore.AppendHeader(dst, bsoncore.TypeEmbeddedDocument, "q")
	filter := len(dst)
	dst = w.appendFilter(dst, document, w.mode == connector.Upsert)
	if w.fence != nil && w.mode == connector.Delete {
		dst = doc.End(bsoncore.AppendDocumentElement(dst[:len(dst)-1], "$expr", inTime), filter)
	}
	switch {
	case w.mode == connector.Delete && w.byID:
		dst = bsoncore.AppendInt32Element(dst, "limit", 1)
	case w.mode == connector.Delete: // all matches, so that sending it twice does no more than once
		dst = bsoncore.AppendInt32Element(dst, "limit", 0)
	case w.marks:
		var update int
		dst, update = doc.Begin(doc.AppendName(dst, doc.TypeDocument, "u"))
		dst = doc.End(markField.Append(doc.AppendName(dst, doc.TypeDocument, "$set"), document), update)
		dst = bsoncore.AppendBooleanElement(dst, "multi", !w.byID)
	case traits.dollar:
		literal := bsoncore.NewDocumentBuilder().AppendDocument("$literal", document).Build()
		stage := bsoncore.NewDocumentBuilder().AppendDocument("$replaceWith", literal).Build()
		dst = bsoncore.AppendArrayElement(dst, "u", bsoncore.NewArrayBuilder().AppendDocument(stage).Build())
	default:
		dst = bsoncore.AppendDocumentElement(dst, "u", document)
	}
	if w.mode == connector.Upsert {
		dst = bsoncore.AppendBooleanElement(dst, "upsert", true)
	}
	return doc.End(dst, start)
}
