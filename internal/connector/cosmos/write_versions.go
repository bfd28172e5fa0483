package cosmos

import (
	"context"
	"encoding/json"
	"net/http"

	"dochaul/internal/connector/cosmos/rest"
	"dochaul/internal/doc/extjson"
)

// noVersion is an _etag that no item has.
const noVersion = `"00000000-0000-0000-0000-000000000000"`

func etagOf(stored []byte) (etag string) {
	text, _ := extjson.Member(stored, "_etag")
	_ = json.Unmarshal(text, &etag) // without one, the item is left alone
	return etag
}

// overVersions is a pass for operations with one verb. It reads their items first, and has each apply only to the
// _etag that version gives for its item. An upsert that gets none becomes a create. Any other ends if its item is missing.
func (s *sender) overVersions(ctx context.Context, ops []*operation, version func(stored []byte) string) error {
	if len(ops) == 0 {
		return nil
	}
	verb := ops[0].Verb
	for _, op := range ops {
		op.Verb = rest.Read
	}
	if err := s.pass(ctx, ops, func(op *operation, stored []byte) { op.IfMatch = version(stored) }); err != nil {
		return err
	}
	var writes []*operation
	for _, op := range ops {
		verdict := op.result.Verdict()
		switch op.Verb = verb; {
		case verdict != rest.Done && verdict != rest.Missing, verdict == rest.Missing && verb != rest.Upsert:
			continue
		case verb != rest.Upsert:
		case op.IfMatch == "":
			op.Verb = rest.Create
		default:
			op.Verb = rest.Replace
		}
		writes = append(writes, op)
	}
	return s.pass(ctx, writes, nil)
}

// fenced is a worker's pass. What it sends can overwrite no later version, however late it arrives.
func (s *sender) fenced(ctx context.Context, ops []*operation) error {
	if err := s.overVersions(ctx, ops, etagOf); err != nil {
		return err
	}
	// A create clashes with a unique key, or with an item that came after the read. A replace
	// that cannot apply tells which: it is overtaken by the item, and so deferred, or finds none.
	var clashed []*operation
	for _, op := range ops {
		if op.Verb == rest.Create && op.result.Verdict() == rest.Conflict {
			op.Verb, op.IfMatch, clashed = rest.Replace, noVersion, append(clashed, op)
		}
	}
	err := s.pass(ctx, clashed, nil)
	for _, op := range clashed {
		if op.result.Verdict() == rest.Missing {
			op.IfMatch, op.result.Status = "", rest.Status{Code: http.StatusConflict}
		}
	}
	return err
}
