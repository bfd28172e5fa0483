package cosmos

import (
	"bytes"
	"encoding/hex"
	"fmt"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
)

// An idOrigin says where an item's id comes from.
type idOrigin uint8

const (
	// givenID is the document's own.
	givenID idOrigin = iota
	// compoundID is its own too, and its _id only repeats that and the partition key.
	compoundID
	derivedID
	generatedID
)

var flawTwoIDs = &doc.Flaw{Reason: "it has both id and _id; say which of them identifies the item with --key id or --key _id"}

// identify reads a document and finds its id and partition key. Generated is
// the id for one that has none, if the rules allow that.
func (it *item) identify(document []byte, generated [12]byte) *doc.Flaw {
	if flaw := it.read(document); flaw != nil {
		return flaw
	}
	if flaw := it.chooseOrigin(); flaw != nil {
		return flaw
	}
	if flaw := it.spellID(generated); flaw != nil {
		return flaw
	}
	return it.findKey()
}

// chooseOrigin decides which field gives the id. An id that is null is none.
func (it *item) chooseOrigin() *doc.Flaw {
	hasID := it.ownID != nil && it.ownID.Value[0] != 'n'
	both := hasID && it.mongoID != nil
	switch it.origin = givenID; {
	case both && !it.native && it.isCompound():
		it.origin = compoundID
	case both && it.idField == "":
		if !it.native && !it.mode.Adds() && !it.isDerived() {
			return flawTwoIDs
		}
	case hasID && it.idField != "_id":
	case both && it.leadsMongoID() && it.isDerived(): // it has been in a container before
	case it.mongoID != nil && (it.idField != "id" || it.autoID):
		if it.origin = derivedID; it.keptID != nil {
			return &doc.Flaw{Path: ownIDName, Reason: "beside an id that derives from _id, this field would be taken for the document's own id; " +
				"rename it with --map"}
		}
	case it.autoID && !hasID && it.mongoID == nil:
		it.origin = generatedID
	case it.idField != "":
		return &doc.Flaw{Reason: fmt.Sprintf("it has no %s, which --key names", it.idField)}
	case it.inOtherCase("id") != "":
		return &doc.Flaw{Reason: fmt.Sprintf("it has neither id nor _id, and letter case counts; use --map '*' --map id=%s", it.inOtherCase("id"))}
	default:
		return &doc.Flaw{Reason: "it has neither id nor _id; name the field that identifies it with --map '*' --map id=FIELD, " +
			"or have new items get an id with --auto-id"}
	}
	return nil
}

// idSource returns the field that gives the id, or nil if that is generated.
func (it *item) idSource() *extjson.Field {
	switch it.origin {
	case derivedID:
		return it.mongoID
	case generatedID:
		return nil
	default:
		return it.ownID
	}
}

func (it *item) spellID(generated [12]byte) *doc.Flaw {
	from := it.idSource()
	var err error
	switch {
	case from == nil:
		it.id = hex.AppendEncode(it.id[:0], generated[:])
	case from == it.ownID && from.Value[0] == '"':
		it.id, it.quotedID = extjson.AppendUnquoted(it.id[:0], from.Value), append(it.quotedID[:0], from.Value...)
		return it.checkID(from)
	default:
		var v doc.Value
		if v, err = it.parse(from.Value); err == nil {
			it.id, err = appendDerivedID(it.id[:0], v, it.main)
		}
	}
	if err == nil {
		it.quotedID, err = extjson.AppendQuoted(it.quotedID[:0], it.id)
	}
	if err != nil {
		return &doc.Flaw{Path: string(from.Name), Reason: doc.FlawOf(err).Reason}
	}
	return it.checkID(from)
}

func (it *item) checkID(from *extjson.Field) *doc.Flaw {
	var reason string
	switch {
	case len(it.id) == 0:
		reason = "an id cannot be empty"
	case len(it.id) > maxIDBytes:
		reason = fmt.Sprintf("the id has %d bytes, and can have at most %d", len(it.id), maxIDBytes)
	case bytes.IndexByte(it.id, '/') >= 0 || bytes.IndexByte(it.id, '\\') >= 0:
		reason = `an id cannot hold / or \; to have them escaped, use --map '*' --map _id=id --key _id`
	default:
		return nil
	}
	return &doc.Flaw{Path: string(from.Name), Reason: reason}
}

// parse returns the BSON of a JSON value, which is good until the next call.
func (it *item) parse(value []byte) (doc.Value, error) {
	v, err := extjson.ParseValue(it.bson[:0], value, extjson.Lossless)
	it.bson = v.Data
	return v, err
}

// leadsMongoID reports whether the document starts with id and _id, as an item with a derived id does.
func (it *item) leadsMongoID() bool {
	return len(it.fields) > 1 && it.ownID == &it.fields[0] && it.mongoID == &it.fields[1]
}

// isDerived reports whether the document's id is what its _id derives to under some main class.
func (it *item) isDerived() bool {
	derived, _, _ := it.derivation()
	return derived
}

func (it *item) derivation() (derived, main bool, mongoID doc.Value) {
	mongoID, err := it.parse(it.mongoID.Value)
	if err != nil || it.ownID.Value[0] != '"' {
		return false, false, mongoID
	}
	it.id = extjson.AppendUnquoted(it.id[:0], it.ownID.Value)
	derived, main = derivation(it.text[:0], it.id, mongoID)
	return derived, main, mongoID
}

// isCompound reports whether _id is just what an item of this container gets on its way to MongoDB.
func (it *item) isCompound() bool {
	if it.mongoID.Value[0] != '{' {
		return false
	}
	k, ended := 0, false
	for f := range extjson.Fields(it.mongoID.Value) {
		for k < len(it.paths) && (it.paths[k].isID() || it.valueAt(k) == nil) {
			k++
		}
		switch {
		case k < len(it.paths) && it.paths[k].labelled(f.Name) && bytes.Equal(f.Value, it.valueAt(k)):
			k++
		case k == len(it.paths) && !ended && string(f.Name) == "id" && bytes.Equal(f.Value, it.ownID.Value):
			ended = true
		default:
			return false
		}
	}
	return ended
}
