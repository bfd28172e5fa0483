package mongo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
)

// wireLet is that of 5.0, whose updates and deletes can have variables.
const wireLet = 13

// lateMark is what the server quotes when it turns a command away.
const lateMark = "dochaul-late"

var errLate = errors.New("the write did not reach the server within the seconds that this worker is sure of its part; check the network")

// inTime is an expression that is true, or fails once the server's clock is past the command's deadline.
var inTime = func() bson.Raw {
	expression, _ := bson.Marshal(bson.M{"$toInt": bson.M{"$cond": bson.A{bson.M{"$lt": bson.A{"$$NOW", "$$deadline"}}, "1", lateMark}}})
	return expression
}()

var noDocument = bson.M{"_id": bson.M{"$in": bson.A{}}}

// A fence has the server turn away the updates and deletes that arrive after a worker's hold has run out.
type fence struct {
	client *client
	// reading is a time of the server's, and one of ours that is no earlier.
	reading atomic.Pointer[struct{ theirs, ours time.Time }]
}

func (c *client) takesDeadlines() bool { return !c.cosmos && c.speaks(wireLet) }

func (t *target) needsFence() bool { return t.client.meter.OnWorker() && !t.mode.Adds() }

func (t *target) cannotFence() error {
	return fault.Refuse("the server of %s takes no deadline for a write, as MongoDB does from 5.0, so with --mode %s a worker "+
		"that was thought dead could undo a newer change; write it without --temporal, or with --mode insert", t.name, t.mode)
}

// raiseFence sets the target's fence if it needs one, and refuses a server that is not seen to keep it.
func (t *target) raiseFence(ctx context.Context) error {
	if !t.needsFence() {
		return nil
	}
	v, trial := verbUpdate, bson.M{"q": noDocument, "u": bson.M{"$unset": bson.M{lateMark: ""}}, "multi": true}
	if t.mode == connector.Delete {
		v, trial = verbDelete, bson.M{"q": bson.M{"$and": bson.A{noDocument, bson.M{"$expr": inTime}}}, "limit": 0}
	}
	switch _, failed, err := t.client.writeOne(ctx, t.written, v, trial, before(time.Unix(0, 0), v)); {
	case cameLate(failed, err):
	case err == nil:
		return t.cannotFence()
	case declined(err):
		return fmt.Errorf("%w (it answered: %w)", t.cannotFence(), err)
	default:
		return err
	}
	t.fence = &fence{client: t.client}
	return t.fence.readClock(ctx)
}

func (f *fence) readClock(ctx context.Context) error {
	reply, err := f.client.ask(ctx, "admin", bson.D{{Key: "hello", Value: 1}})
	if err != nil {
		return err
	}
	theirs, told := reply.Lookup("localTime").TimeOK()
	if !told {
		return errors.New("the server does not tell its time, which workers need; leave out --temporal")
	}
	f.reading.Store(&struct{ theirs, ours time.Time }{theirs, time.Now()})
	return nil
}

// before returns the field that gives a command its deadline. An update works out inTime there. A delete
// has that in each filter instead, which an upsert may not, since a router gives a delete's variables no $$NOW.
func before(deadline time.Time, v verb) bson.E {
	variables := bson.D{{Key: "deadline", Value: deadline}}
	if v == verbUpdate {
		variables = append(variables, bson.E{Key: "inTime", Value: inTime})
	}
	return bson.E{Key: "let", Value: variables}
}

// cameLate reports whether a write was turned away. A router fails the command, and a mongod each of its statements.
func cameLate(failed []writeFailure, err error) bool {
	isLate := func(err error) bool {
		return hasCode(err, codeConversionFailure) && strings.Contains(err.Error(), lateMark)
	}
	return isLate(err) || slices.ContainsFunc(failed, func(f writeFailure) bool { return isLate(f.serverError) })
}

// send has write send a command with the field that it is given. It returns errLate, as transient, if that came too late.
func (f *fence) send(ctx context.Context, v verb, write func(...bson.E) (int, []writeFailure, error)) (int, []writeFailure, error) {
	until, err := f.client.meter.Hold(ctx)
	if err != nil {
		return 0, nil, err
	}
	reading := f.reading.Load()
	count, failed, err := write(before(reading.theirs.Add(until.Sub(reading.ours)), v))
	if cameLate(failed, err) {
		return 0, nil, cmp.Or(f.readClock(ctx), fault.Transient(errLate, 0)) // another server may have taken over
	}
	return count, failed, err
}
