package follow

import (
	"fmt"

	"dochaul/internal/connector"
	"dochaul/internal/doc"
)

const idField = "_id"

// stamps reports whether rows tell their last change.
func (s *Sync) stamps() bool { return s.log || s.OpType || s.uses(Mark) }

// stamp returns rows with the fields that tell their change, if they are to have any.
func (s *Sync) stamp(spare, rows *doc.Batch, reject func(doc.Entry, doc.Flaw), changeOf func(ordinal int64) (_ connector.Change, sequence int64)) *doc.Batch {
	if !s.stamps() {
		return rows
	}
	spare.Reset(doc.BSON)
	spare.Valid = true
	for i, entry := range rows.Entries {
		row := rows.Doc(i)
		if name := s.takenName(row); name != "" {
			reject(entry, doc.Flaw{Path: name, Reason: fmt.Sprintf("the sync needs this field for itself; leave it out with --drop %s", name)})
			continue
		}
		change, sequence := changeOf(entry.Ordinal)
		data, start := doc.Begin(spare.Data)
		if s.log && s.keyed {
			data = appendUnderOwnID(data, row, change.ID, entry.Row)
		} else {
			data = append(data, row[4:len(row)-1]...)
		}
		if s.log {
			data = doc.AppendInt64(doc.AppendName(data, doc.TypeInt64, connector.SequenceField), sequence)
			data = doc.AppendInt64(doc.AppendName(data, doc.TypeDate, connector.TimeField), change.Time)
		}
		spare.Data = doc.End(appendOp(data, change.Op), start)
		entry.Start, entry.End = start, len(spare.Data)
		spare.Entries = append(spare.Entries, entry)
	}
	return spare
}

// takenName returns a field of the row that stamp would add too, if any.
func (s *Sync) takenName(row []byte) string {
	for name := range doc.Fields(row) {
		if string(name) == connector.OpField || s.log && (string(name) == connector.SequenceField || string(name) == connector.TimeField) {
			return string(name)
		}
	}
	return ""
}

// appendUnderOwnID appends a row's fields with an _id that no other change has, so that writing it twice is harmless.
func appendUnderOwnID(dst, row []byte, change connector.ChangeID, unwound int) []byte {
	dst, start := doc.Begin(doc.AppendName(dst, doc.TypeDocument, idField))
	if id, ok := doc.Lookup(row, idField); ok {
		dst = doc.AppendField(dst, "key", id)
	}
	dst = append(doc.AppendName(dst, doc.TypeObjectID, "change"), change[:]...)
	if unwound > 0 {
		dst = doc.AppendInt32(doc.AppendName(dst, doc.TypeInt32, "row"), int32(unwound))
	}
	dst = doc.End(dst, start)
	for name, value := range doc.Fields(row) {
		if string(name) != idField {
			dst = doc.AppendField(dst, name, value)
		}
	}
	return dst
}

func appendOp(dst []byte, op connector.Op) []byte {
	if op == connector.Unselected {
		op = connector.Deleted
	}
	return doc.AppendInt32(doc.AppendName(dst, doc.TypeInt32, connector.OpField), int32(op))
}

// opSize is how many bytes appendOp adds.
const opSize = 1 + len(connector.OpField) + 1 + 4

// withOp returns a document whose fields are followed by an operation.
func withOp(fields []byte, op connector.Op) []byte {
	dst, start := doc.Begin(make([]byte, 0, len(fields)+opSize+5))
	return doc.End(appendOp(append(dst, fields...), op), start)
}

// marking returns a locator as connector.Mark takes it.
func marking(locator []byte, op connector.Op) []byte { return withOp(locator[4:len(locator)-1], op) }

// restamped returns a row from stamp with another operation.
func restamped(row []byte, op connector.Op) []byte { return withOp(row[4:len(row)-1-opSize], op) }

// madeUpID is that of a change which no feed gave, such as a row of a snapshot.
func (s *Sync) madeUpID(op connector.Op, key []byte) connector.ChangeID {
	return connector.NewChangeID(fmt.Appendf(nil, "%s%d%s", s.epoch, op, key))
}
