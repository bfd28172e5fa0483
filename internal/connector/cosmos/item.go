package cosmos

import (
	"bytes"
	"fmt"
	"slices"

	"dochaul/internal/connector"
	"dochaul/internal/connector/cosmos/rest"
	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/schema"
)

// The service's limits on an item.
const (
	maxItemBytes = 2 << 20
	maxItemDepth = 128
	maxIDBytes   = 1023
	maxKeyPaths  = 3
)

// maxKeyBytes bounds a string in a partition key, by the version of its hash.
var maxKeyBytes = [...]int{1: 101, 2: 2048}

// itemRules say how a load's documents become items.
type itemRules struct {
	keyDefinition rest.KeyDefinition
	paths         []keyPath
	mode          connector.Mode
	jsonMode      extjson.Mode
	// idField is the field that --key names, if any.
	idField string
	autoID  bool
	// native says that the documents come from a container.
	native bool
	// asWritten says that they may have wrappers even in the plain mode, so that a number may take one too.
	asWritten bool
	// tracked says that a sync remembers where each item is, so that none needs a partition key to be found.
	tracked bool
	// main is the class of keys whose ids have no tag.
	main schema.Class
}

// An item is one document on its way to a container. It refers to the
// document's text, and reuses its memory for the next one.
type item struct {
	*itemRules
	// shaped is connector.Write's.
	shaped bool
	fields []extjson.Field
	// These point into fields, and are nil for a member that the document lacks.
	ownID, mongoID, keptID *extjson.Field
	keyFields              [maxKeyPaths]*extjson.Field
	// exported says that the document's system properties are the service's.
	exported bool

	// id is the item's, and quotedID its JSON.
	id, quotedID []byte
	origin       idOrigin
	key          rest.Key

	text, bson, probe []byte
	mended            [maxKeyPaths][]byte
}

// read takes a document apart, in the only pass over its text.
func (it *item) read(document []byte) *doc.Flaw {
	it.fields = it.fields[:0]
	for f := range extjson.Fields(document) {
		it.fields = append(it.fields, f)
	}
	it.ownID, it.mongoID, it.keptID, it.keyFields = nil, nil, nil, [maxKeyPaths]*extjson.Field{}
	var link, etag, stamp bool
	for i := range it.fields {
		f, twice := &it.fields[i], false
		switch string(f.Name) {
		case "id":
			it.ownID, twice = f, it.ownID != nil
		case "_id":
			it.mongoID, twice = f, it.mongoID != nil
		case ownIDName:
			it.keptID = f
		case "_rid", "_self":
			link = true
		case "_etag":
			etag = true
		case "_ts":
			stamp = true
		}
		for k, path := range it.paths {
			if string(f.Name) == path[0] {
				it.keyFields[k], twice = f, it.keyFields[k] != nil
			}
		}
		if twice {
			return &doc.Flaw{Path: string(f.Name), Reason: "the field occurs twice, so the item's identity is in doubt"}
		}
	}
	it.exported = it.native || link || etag && stamp
	return nil
}

// valueAt returns the document's own JSON at key path k, or nil.
func (it *item) valueAt(k int) []byte {
	if it.keyFields[k] == nil {
		return nil
	}
	value := it.keyFields[k].Value
	for _, name := range it.paths[k][1:] {
		if value, _ = extjson.Member(value, name); value == nil {
			return nil
		}
	}
	return value
}

// findKey sets the partition key, once the id is known.
func (it *item) findKey() *doc.Flaw {
	var values [maxKeyPaths][]byte
	for k, path := range it.paths {
		var reason string
		if values[k], reason = it.keyValue(k); reason != "" {
			return &doc.Flaw{Path: path.dotted(), Reason: reason}
		}
	}
	if err := it.keyDefinition.Set(&it.key, values[:len(it.paths)]...); err != nil {
		return new(doc.FlawOf(err))
	}
	return nil
}

// keyValue returns the item's JSON at key path k, which is nil if that is undefined, or says why it is no good.
func (it *item) keyValue(k int) (value []byte, reason string) {
	path := it.paths[k]
	if value = it.valueAt(k); path.isID() {
		value = it.quotedID
	}
	switch {
	case value == nil && (it.mode.Adds() || it.tracked || it.keyDefinition.System):
		return nil, ""
	case value == nil:
		return nil, fmt.Sprintf("it lacks the partition key %s, which --mode %s needs to find the item", path, it.mode)
	case value[0] != '"' && !it.asStored(it.keyFields[k]):
		var err error
		if it.mended[k], err = extjson.AppendForDoubles(it.mended[k][:0], value, it.numberMode(it.keyFields[k])); err != nil {
			return nil, doc.FlawOf(err).Reason
		}
		value = it.mended[k]
	}
	switch limit := maxKeyBytes[min(it.keyDefinition.Version, 2)]; {
	case value[0] == '{' || value[0] == '[':
		return nil, fmt.Sprintf("a partition key must be a string, a number that a double holds, a boolean or null; "+
			"write it as text with --map '*' --map '%s=%[1]s:string'", path.dotted())
	case len(value) > limit && value[0] == '"' && (!it.native || it.shaped):
		if it.text = extjson.AppendUnquoted(it.text[:0], value); len(it.text) > limit {
			return nil, fmt.Sprintf("the partition key has %d bytes, and this container takes at most %d", len(it.text), limit)
		}
	}
	return value, ""
}

// asStored reports whether a field's value is one that a container has held, or could have.
func (it *item) asStored(f *extjson.Field) bool {
	return it.native && (!it.shaped || !f.Delicate || extjson.DoublesKeep(f.Value))
}

// numberMode is the mode for a field's numbers. Those of an _id keep their
// type, so that it derives to the same id when it is read back.
func (it *item) numberMode(f *extjson.Field) extjson.Mode {
	mode := it.jsonMode
	if mode == extjson.Plain && it.asWritten {
		mode = extjson.Relaxed
	}
	if f == it.mongoID && mode.BareNumbers() && mode != extjson.Plain {
		return extjson.Lossless
	}
	return mode
}

// appendBody appends the item, once its identity is known. After a flaw, dst is as it was.
func (it *item) appendBody(dst []byte) ([]byte, *doc.Flaw) {
	out := dst
	out = append(out, '{')
	var flaw *doc.Flaw
	if it.origin == derivedID || it.origin == generatedID {
		out = append(append(append(out, `"id":`...), it.quotedID...), ',')
	}
	if it.origin == derivedID {
		out, flaw = it.appendMember(out, it.mongoID.Quoted, it.mongoID)
	}
	for i := 0; i < len(it.fields) && flaw == nil; i++ {
		switch f := &it.fields[i]; {
		case f == it.ownID && it.origin == derivedID:
			out, flaw = it.appendMember(out, []byte(`"`+ownIDName+`"`), f)
		case f == it.ownID && it.origin == generatedID, f == it.mongoID && (it.origin == derivedID || it.origin == compoundID):
		case f == it.ownID:
			out = append(append(append(out, `"id":`...), it.quotedID...), ',')
		case !isSystemProperty(f.Name):
			out, flaw = it.appendMember(out, f.Quoted, f)
		case !it.exported:
			flaw = &doc.Flaw{Path: string(f.Name), Reason: fmt.Sprintf("Cosmos DB sets this field itself, so its value would be lost; "+
				"keep it under another name with --map '*' --map 'NAME=%s', and leave it out with --drop %[1]s", f.Name)}
		}
	}
	if size := len(out) - len(dst); flaw == nil && size > maxItemBytes {
		flaw = &doc.Flaw{Reason: fmt.Sprintf("it has %d bytes as JSON, and an item can have at most 2 MB", size)}
	}
	if flaw != nil {
		return dst, flaw
	}
	out[len(out)-1] = '}'
	return out, nil
}

// appendMember appends a field's value under a name, and a comma.
func (it *item) appendMember(dst, quoted []byte, f *extjson.Field) ([]byte, *doc.Flaw) {
	dst = append(append(dst, quoted...), ':')
	if it.asStored(f) {
		return append(append(dst, f.Value...), ','), nil
	}
	if f.Depth >= maxItemDepth {
		return dst, &doc.Flaw{Path: string(f.Name), Reason: fmt.Sprintf(
			"it is nested more than the %d levels deep that an item can be; write it as text with --map '*' --map '%s=%[2]s:string'", maxItemDepth, f.Name)}
	}
	mode := it.numberMode(f)
	if !f.Delicate && mode.BareNumbers() {
		return append(append(dst, f.Value...), ','), nil
	}
	dst, err := extjson.AppendForDoubles(dst, f.Value, mode)
	if err != nil {
		return dst, new(doc.FlawOf(err)).InField(f.Name)
	}
	return append(dst, ','), nil
}

// inOtherCase returns the name of a field that differs from name only in letter case, or nothing.
func (it *item) inOtherCase(name string) string {
	for _, f := range it.fields {
		if string(f.Name) != name && bytes.EqualFold(f.Name, []byte(name)) {
			return string(f.Name)
		}
	}
	return ""
}

func isSystemProperty(name []byte) bool {
	return bytes.HasPrefix(name, []byte("_")) && slices.Contains(systemProperties, string(name))
}
