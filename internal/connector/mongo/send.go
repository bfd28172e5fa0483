package mongo

import (
	"context"
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"dochaul/internal/fault"
)

// send runs a request, and sees to it that each statement is tried whatever
// becomes of the others, or else is deferred. It returns the server's count, and the
// failures that leave the write standing, each with its document's index in the batch.
func (w *writer) send(ctx context.Context, r request) (count int, failures []writeFailure, err error) {
	var throttle *serverError
	for pending := []request{r}; len(pending) > 0; {
		r, pending = pending[len(pending)-1], pending[:len(pending)-1]
		if throttle != nil || len(r.statements) == 0 {
			for _, place := range r.places {
				failures = append(failures, writeFailure{index: place, serverError: *throttle, deferred: true})
			}
			continue
		}
		skipValidation := w.bypass.Load()
		size, n, failed, err := w.sendSome(ctx, r, skipValidation)
		pending = append(pending, r.slice(size, len(r.statements)))
		r = r.slice(0, size)
		// A server that cannot parse one statement runs none.
		unparsed := hasCode(err, codeOverflow, codeInvalidBSON, codeBSONObjectTooLarge) || r.keepTimestamps && unsupported(err)
		// Cosmos DB may fail a command for one statement, after running others.
		spoilt := w.client.cosmos && hasCode(err, codeShardKeyNotFound, codeImmutableField, codeRequestTooLarge)
		// A repeated insert meets its own documents, which only a doubtful write allows for.
		repeatable := r.verb != verbInsert || w.Doubtful
		// It may also stop at a failure in an unordered write, and say nothing of the rest.
		unaccounted := w.client.cosmos && n+len(failed) < size
		switch {
		case errors.Is(err, errNoTurn):
			throttle = &serverError{code: codeThrottled, message: err.Error()}
		case spoilt && size > 1 && !repeatable:
			return 0, nil, fault.Transient(err, 0)
		case skipValidation && (hasCode(err, codeUnauthorized) || unsupported(err)):
			w.bypass.Store(false)
			pending = append(pending, r)
		case (unparsed || spoilt || errors.Is(err, errLate)) && size > 1:
			pending = append(pending, w.half(r, size/2, size), w.half(r, 0, size/2))
		case unparsed, spoilt:
			failed = []writeFailure{unparsedFailure(err)}
		// Any part of it may have been applied, which a doubtful write allows for.
		// Failing again would have the engine pay for the whole batch each time.
		case w.Doubtful && w.client.throttled(err):
			e, _ := errors.AsType[serverError](err)
			throttle, pending = &e, append(pending, r)
		case err != nil:
			return 0, nil, err
		case r.ordered && len(failed) > 0:
			pending = append(pending, r.slice(failed[0].index+1, size))
		case unaccounted && len(failed) > 0 && repeatable:
			r.ordered = true
			pending = append(pending, r)
			continue
		case unaccounted && r.verb == verbInsert:
			return 0, nil, fault.Transient(errors.New("the server did not account for every document of an insert"), usualWait)
		}
		count += n
		for _, f := range failed {
			if f.deferred = f.code == codeThrottled || w.Doubtful && w.client.throttled(f.serverError); f.deferred {
				throttle = &f.serverError
			} else if !f.blamesDocument() {
				return 0, nil, f.classified()
			}
			f.index = r.places[f.index]
			failures = append(failures, f)
		}
	}
	return count, failures, nil
}

// sendSome sends as many of the first statements as the pacer allows, and says how many that was.
func (w *writer) sendSome(ctx context.Context, r request, skipValidation bool) (sent, count int, failed []writeFailure, err error) {
	sent, leave, err := w.pacer.admitSoon(ctx, len(r.statements))
	if err != nil {
		return 0, 0, nil, err
	}
	defer leave()
	write := func(terms ...bson.E) (int, []writeFailure, error) {
		return w.client.write(ctx, w.written.db, append(w.command(r, skipValidation), terms...), r.sequence, r.statements[:sent], r.ordered)
	}
	if w.fence != nil && r.verb != verbInsert {
		count, failed, err = w.fence.send(ctx, r.verb, write)
	} else {
		count, failed, err = write()
	}
	var throttle error
	if w.client.throttled(err) {
		throttle = err
	} else if i := slices.IndexFunc(failed, func(f writeFailure) bool { return w.client.throttled(f.serverError) }); i >= 0 {
		throttle = failed[i].classified()
		w.client.meter.Throttled()
	}
	w.pacer.learn(sent, throttle)
	return sent, count, failed, err
}

// half returns a slice of a request, which asks for no more than its own documents need.
func (w *writer) half(r request, from, to int) request {
	r = r.slice(from, to)
	r.keepTimestamps = r.keepTimestamps &&
		slices.ContainsFunc(r.places, func(i int) bool { return traitsOf(w.Batch.Doc(i)).emptyTimestamp })
	return r
}

func (w *writer) command(r request, skipValidation bool) bson.D {
	command := append(bson.D{{Key: r.command, Value: w.written.name}}, w.pin...)
	if r.keepTimestamps {
		command = append(command, bson.E{Key: "bypassEmptyTsReplacement", Value: true})
	}
	if skipValidation {
		command = append(command, bson.E{Key: "bypassDocumentValidation", Value: true})
	}
	return command
}
