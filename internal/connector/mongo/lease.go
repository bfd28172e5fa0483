package mongo

import (
	"cmp"
	"context"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"

	"dochaul/internal/connector"
	stored "dochaul/internal/store"
	"dochaul/internal/store/lease"
)

// leasesName is the collection that has a document for each one in its database that a sync is writing.
const leasesName = "dochaul.leases"

func (t *target) Lease(ctx context.Context, holder string) (*lease.Lease, error) {
	slot := leaseSlot{t.client, namespace{t.name.db, leasesName}, t.name.name}
	if t.client.cosmos {
		if c, err := t.client.lookUp(ctx, slot.in); c == nil {
			return nil, cmp.Or(err, error(connector.Unleasable(fmt.Sprintf("there is no collection %s, which may cost throughput; create it", slot.in))))
		}
	}
	held, err := lease.Claim{Holder: holder, Patient: true}.Slot(ctx, slot)
	if declined(err) {
		err = connector.Unleasable(fmt.Sprintf("%s cannot be used: %v", slot.in, err))
	}
	return held, err
}

// A leaseSlot is a lease.Slot whose content is its own tag.
type leaseSlot struct {
	client *client
	in     namespace
	id     string
}

func (s leaseSlot) String() string { return fmt.Sprintf("the document %q of %s", s.id, s.in) }

func (s leaseSlot) Fetch(ctx context.Context) ([]byte, stored.Tag, error) {
	var text string
	query := bson.D{{Key: "find", Value: s.in.name}, {Key: "filter", Value: bson.D{{Key: "_id", Value: s.id}}}}
	err := s.client.each(ctx, s.in.db, query, func(found bson.Raw) { text, _ = found.Lookup("lease").StringValueOK() })
	return []byte(text), stored.Tag(text), err
}

func (s leaseSlot) Swap(ctx context.Context, content []byte, over stored.Tag) (stored.Tag, error) {
	tag := stored.Tag(content)
	if over == stored.Absent {
		return tag, s.change(ctx, verbInsert, s.document(tag))
	}
	return tag, s.change(ctx, verbUpdate, bson.D{{Key: "q", Value: s.document(over)}, {Key: "u", Value: s.document(tag)}})
}

func (s leaseSlot) Vacate(ctx context.Context, over stored.Tag) error {
	return s.change(ctx, verbDelete, bson.D{{Key: "q", Value: s.document(over)}, {Key: "limit", Value: 1}})
}

func (s leaseSlot) document(content stored.Tag) bson.D {
	return bson.D{{Key: "_id", Value: s.id}, {Key: "lease", Value: string(content)}}
}

// change runs a statement that has to apply to one document.
func (s leaseSlot) change(ctx context.Context, v verb, statement bson.D) error {
	count, failures, err := s.client.writeOne(ctx, s.in, v, statement)
	switch {
	case len(failures) > 0 && failures[0].code != codeDuplicateKey:
		return failures[0].classified()
	case count == 0 && err == nil:
		return stored.ErrConflict
	}
	return err
}
