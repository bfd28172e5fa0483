package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
	"dochaul/internal/format/csv"
	"dochaul/internal/graph"
	"dochaul/internal/job"
	"dochaul/internal/state"
	"dochaul/internal/transfer"
	"dochaul/internal/verify"
)

// A Verification says how two locations compare. Its JSON form is what --json prints.
type Verification struct {
	Status state.Status `json:"status"`
	verify.Counts
	Seconds float64          `json:"seconds"`
	Error   string           `json:"error,omitempty"`
	Objects []VerifiedObject `json:"objects,omitempty"`
}

// A VerifiedObject is the comparison of one object of each side.
type VerifiedObject struct {
	Source string `json:"source"`
	Target string `json:"target"`
	verify.Report
	Graphs []GraphReport `json:"graphs,omitempty"`
	// Error says why the two could not be compared to the end.
	Error string `json:"error,omitempty"`
}

// Verify compares the source of a copy with its target, and changes nothing. A
// difference is an error, beside a result that describes it.
func Verify(ctx context.Context, c *job.Copy, watcher Watcher) (*Verification, error) {
	return verifyWith(ctx, transfer.New(c.Limits, nil), c, watcher)
}

func verifyWith(ctx context.Context, engine *transfer.Engine, c *job.Copy, watcher Watcher) (_ *Verification, err error) {
	a := &attempt{job: c, began: time.Now(), engine: engine}
	_, _, comparedErr := c.Compared()
	a.spec, err = newSpec(c)
	if err := cmp.Or(c.ValidateComparison(), comparedErr, err); err != nil {
		return nil, err
	}
	defer a.close()
	if err := a.connect(ctx); err != nil {
		return nil, err
	}
	objects, err := a.listObjects(ctx, a.began)
	if err != nil {
		return nil, err
	}
	v := verifier{attempt: a, watcher: watcher}
	if !mayHoldOthers(c.Write.Mode) {
		if v.strays, err = a.strayTargets(ctx, objects); err != nil {
			return nil, err
		}
	}
	return v.compareAll(ctx, objects)
}

func mayHoldOthers(mode connector.Mode) bool {
	return mode != connector.Create && mode != connector.Overwrite
}

// strayTargets returns the objects that fit the target's template and have no source.
func (a *attempt) strayTargets(ctx context.Context, objects []*object) (strays []job.Location, err error) {
	target, err := a.job.Target.On(a.began)
	if err != nil || !a.job.Source.IsTemplate() && a.job.Source.Kind.IsDatabase() || !target.IsTemplate() {
		return nil, err
	}
	listed, err := a.patient(a.targets).List(ctx, target.Pattern())
	if fault.IsRefusal(err) { // each object will say what is wrong
		return nil, nil
	}
	for _, found := range listed {
		paired := slices.ContainsFunc(objects, func(o *object) bool { return o.target.Path == found.Path })
		if !paired && a.job.Includes(found.Name) && target.For(found.Name).Path == found.Path {
			strays = append(strays, target.At(found.Path))
		}
	}
	return strays, err
}

// checkVerifiable refuses --verify before anything is written, if it could not be done.
func (a *attempt) checkVerifiable() error {
	if !a.job.Verify {
		return nil
	}
	if a.streaming() {
		return fault.Refuse("--verify cannot read back a stream such as standard output; copy to a file")
	}
	_, _, err := a.job.Compared()
	return err
}

// verify checks a copy that has succeeded, and records it as failed if it did not keep its promise.
func (a *attempt) verify(ctx context.Context, watcher Watcher) (result *Verification, err error) {
	// An object that was done in an earlier attempt has no locations here.
	objects, err := a.listObjects(ctx, a.run.Started)
	if err == nil {
		copied := map[string]*object{}
		for _, o := range objects {
			copied[o.name] = o
		}
		for _, o := range a.objects {
			if found := copied[o.name]; found != nil {
				o.source = found.source
			}
		}
		result, err = verifier{attempt: a, watcher: watcher}.compareAll(ctx, a.objects)
	}
	if err == nil {
		return result, nil
	}
	a.run.Status, a.run.Error = state.Failed, a.conceal("the copy is committed, but does not verify: "+err.Error())
	// The target has been touched, so whatever the cause, this is no refusal.
	return result, errors.Join(errors.New(a.run.Error), a.history.End(context.WithoutCancel(ctx), a.run))
}

// A verifier compares the objects of an attempt. That has a run if it has just copied them.
type verifier struct {
	*attempt
	watcher Watcher
	strays  []job.Location
}

// compareAll takes one object at a time, since each may use all the memory.
func (v verifier) compareAll(ctx context.Context, objects []*object) (*Verification, error) {
	began := time.Now()
	result := &Verification{Status: state.Succeeded}
	var failed []error
	for _, o := range objects {
		verified := VerifiedObject{Source: o.source.String(), Target: o.target.String()}
		err := v.compare(ctx, o, &verified)
		switch {
		case ctx.Err() != nil:
			return nil, ErrInterrupted
		case fault.IsRefusal(err) && !v.job.Target.IsTemplate():
			return nil, err
		}
		if err != nil {
			verified.Error, failed = job.Redact(err.Error()), append(failed, err)
		}
		result.Add(verified.Counts)
		result.Objects = append(result.Objects, verified)
	}
	for _, stray := range v.strays {
		verified := VerifiedObject{Target: stray.String()}
		verified.Record(extraObject, 1, func() verify.Example { return verify.Example{Detail: "A has no such object"} })
		result.Add(verified.Counts)
		result.Objects = append(result.Objects, verified)
	}
	result.Seconds = time.Since(began).Round(time.Millisecond).Seconds()
	switch n := result.Differences(); {
	case len(failed) > 1:
		result.Error = fmt.Sprintf("%d objects could not be compared", len(failed))
	case len(failed) == 1:
		result.Error = job.Redact(failed[0].Error())
	case n == 1:
		result.Error = "found 1 difference"
	case n > 1:
		result.Error = "found " + humanize.Comma(n) + " differences"
	default:
		return result, nil
	}
	result.Status = state.Failed
	return result, errors.New(result.Error)
}

const extraObject verify.Kind = "extraObject"

func (v verifier) compare(ctx context.Context, o *object, result *VerifiedObject) error {
	a, b, err := v.openSides(ctx, o)
	if err != nil {
		return err
	}
	defer graph.Release(a.spec.Source)
	if a.spec.Source.Info().Hollow || b.spec.Source.Info().Hollow {
		if !v.job.Target.IsTemplate() && v.run == nil {
			return errHollow("one side")
		}
		result.Notes = []string{"it is not compared, since a backup has none of a view's documents"}
		return nil
	}
	c, shaper := v.job, v.spec.Shaper
	options := verify.Options{
		Mode: c.Write.Mode, Others: mayHoldOthers(c.Write.Mode), Repeats: mayHoldOthers(c.Write.Mode),
		ByContent: shaper.Unwinds() || a.timeSeries || b.timeSeries, Hidden: shaper.Hides(),
	}
	options.Key, options.Ignore, _ = c.Compared() // it has been checked
	options.HiddenKey = options.Hidden && (c.Shape.Map != nil || shaper.Names("_id") || options.Key != nil)
	if v.run != nil {
		// A copy promises the source's duplicates too, and to add nothing else to a target that was empty.
		options.Repeats = true
		if o.spec.Target != nil && v.run.Attempts == 1 && !o.spec.Target.Info().Occupied {
			options.Others = false
		}
		if o.copy.Checkpoint().Counts().Rejected > 0 {
			options.Rejected = v.rejectsOf(o, a.spec)
		}
	}
	stop := v.showProgress(o, a, b)
	defer stop()
	if result.Report, err = verify.Compare(ctx, v.side(a), v.side(b), options); err != nil {
		return err
	}
	if result.Differences() > 0 && a.csv != b.csv && c.Read.CSV.Header == csv.NoHeader {
		result.Notes = append(result.Notes, "a file without a header has the fields column_1, column_2 and so on; verify takes other names in --header")
	}
	if places := a.spec.Source.Info().Identities; len(places) > 0 && slices.Equal(places, b.spec.Source.Info().Identities) {
		result.Notes = append(result.Notes, "A and B are the same place, so neither is a copy of the other")
	}
	return v.inspectGraphs(ctx, result, a, b)
}
