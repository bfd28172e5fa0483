package pipeline

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"dochaul/internal/expr"
	"dochaul/internal/fault"
	"dochaul/internal/job"
)

// A value is one of package expr, with what went into it.
type value struct {
	is     any
	origin job.Origin
}

func (v value) secret() bool { return v.origin&job.FromSecret != 0 }

// A binding is a parameter or a variable with its value.
type binding struct {
	job.Parameter
	value
	// size is roughly the bytes of a variable's value.
	size int
}

type values []*binding

func (vs values) find(name string) *binding {
	found, _ := job.Find(vs, name, func(b *binding) string { return b.Name })
	return found
}

func (vs values) names() (names []string) {
	for _, b := range vs {
		names = append(names, b.Name)
	}
	return names
}

func (vs values) object() *expr.Object {
	object := new(expr.Object)
	for _, b := range vs {
		object.Set(b.Name, b.is)
	}
	return object
}

// public is object without the secrets. It tells runs apart, and is not fit to be shown.
func (vs values) public() *expr.Object {
	object := new(expr.Object)
	for _, b := range vs {
		if !b.secret() {
			object.Set(b.Name, b.is)
		} else if b.Type != job.Secret && job.HoldsPassword(b.is) {
			object.Set(b.Name, expr.ReplaceTexts(b.is, func(text string) any { return job.Redact(text) }))
		}
	}
	return object
}

// originOf is that of the value that a path starts with, or of all if it is empty.
func (vs values) originOf(path []string) (origin job.Origin) {
	for _, b := range vs {
		if len(path) == 0 || strings.EqualFold(b.Name, path[0]) {
			origin |= b.origin
		}
	}
	return origin
}

// defaults returns parameters with the values that they have if none is given.
func defaults(parameters []job.Parameter) (vs values) {
	for _, p := range parameters {
		b := &binding{Parameter: p}
		if b.set(value{is: p.Default}) != nil { // Data Factory does not check a default either
			b.value = value{p.Default, job.FromParameter}
		}
		vs = append(vs, b)
	}
	return vs
}

// initial is defaults for variables, which start empty.
func initial(variables []job.Parameter) values {
	empty := map[job.Type]any{job.String: "", job.Int: int64(0), job.Float: 0.0, job.Bool: false, job.Array: []any{}}
	vs := defaults(variables)
	for _, b := range vs {
		if b.is == nil {
			b.is = empty[b.Type]
		}
	}
	return vs
}

// set converts a value to the binding's type. The error does not quote it.
func (b *binding) set(v value) error {
	converted, err := b.Type.Convert(v.is)
	if err != nil {
		return fault.Refuse("%s %v", b.Name, err)
	}
	if array, ok := converted.([]any); ok {
		converted = slices.Clip(array) // others share it, and this one may be appended to
	}
	if b.value = (value{converted, v.origin | job.FromParameter}); b.Type == job.Secret || job.HoldsPassword(converted) {
		b.origin |= job.FromSecret
	}
	return nil
}

// bindGiven gives the pipeline's parameters and the job's globals the user's values.
func (x *execution) bindGiven(report *job.PipelineReport) (parameters, globals values, err error) {
	parameters, globals = defaults(report.Pipeline.Parameters), defaults(x.job.Globals)
	all := slices.Concat(parameters, globals)
	var origin job.Origin
	if x.FromWeb {
		origin = job.FromWeb
	}
	for _, name := range slices.Sorted(maps.Keys(x.Parameters)) {
		b := all.find(name)
		if b == nil {
			return nil, nil, fault.Refuse("pipeline %s has no parameter %s%s", report.Pipeline.Name, name, listOrSuggest(name, all.names()))
		}
		if err := b.set(value{x.Parameters[name], origin}); err != nil {
			return nil, nil, fault.Refuse("the parameter %v", err)
		}
	}
	var missing []string
	for _, name := range report.Required {
		if b := all.find(name); b.is == nil {
			missing = append(missing, parameterFlag(b.Name))
		}
	}
	if missing != nil {
		return nil, nil, fault.Refuse("pipeline %s has parameters without a default; add %s", report.Pipeline.Name, strings.Join(missing, " "))
	}
	if err := x.checkScheduled(all); err != nil {
		return nil, nil, err
	}
	for _, b := range all {
		if text, ok := b.is.(string); ok && b.secret() && text != "" {
			x.secrets = append(x.secrets, text)
		}
	}
	return parameters, globals, nil
}

func listOrSuggest(wrong string, known []string) string {
	if suggestion := fault.Suggest(wrong, known); suggestion != "" || known == nil {
		return suggestion
	}
	return fmt.Sprintf("; it has %.300s", strings.Join(known, ", "))
}

// digest names some values. Stored runs are found by it, so what goes into one must not change.
func digest(parts ...any) string {
	text, _ := json.Marshal(parts)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// SpellTime gives a time as Data Factory does.
func SpellTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.0000000Z") }
