package native

import (
	"fmt"
	"slices"
	"strings"

	"dochaul/internal/expr"
	"dochaul/internal/fault"
	"dochaul/internal/job"
	"dochaul/internal/lazyregexp"
)

// stepFields returns those of a step besides its action's.
func stepFields(s *job.Step) []field {
	return []field{
		newField("name", "what other steps call it", &s.Name),
		newField("after", "the steps to wait for, or each with how it must end; the step before by default", &s.After),
		newField("retries", "how often to try again after a failure", &s.Retries),
		newField("retry-wait", "how long to wait before that", &s.RetryWait),
		newField("timeout", "how long each try may take", &s.Timeout),
		newField("inactive", "do not run it, and count it as this", &s.Inactive),
		newField("secure", "whether to hide its input and output", &s.Secure),
	}
}

func (r *reader) stepList(it *item) (steps []*job.Step) {
	if it.isNull() || !r.is(it, list) {
		return nil
	}
	var previous *job.Step
	for _, element := range it.values {
		if r.is(element, mapping) {
			previous = r.step(element, previous, nil)
			steps = append(steps, previous)
		}
	}
	return steps
}

// afterOnly is what a step comes after unless it says otherwise.
func afterOnly(previous *job.Step) []job.Dependency {
	if previous == nil {
		return nil
	}
	return []job.Dependency{{Step: previous.Name, On: []job.Outcome{job.Succeeded}}}
}

// step reads one that follows another, which may be nil. Others are keys that could have been meant.
func (r *reader) step(it *item, previous *job.Step, others []string) *job.Step {
	r.steps++
	s := &job.Step{Name: fmt.Sprint("step", r.steps), Place: it.Place, After: afterOnly(previous), Action: actionOf(it)}
	if s.Action != nil {
		r.fill(it, "a "+job.ActionName(s.Action)+" step", slices.Concat(stepFields(s), fieldsOf(s.Action)), others)
		if sql, ok := s.Action.(*job.SQL); ok {
			sql.In = sql.In.AsDatabase()
		}
		return s
	}
	names := actionNames()
	for _, key := range it.keys {
		if suggestion := fault.Suggest(key.text, slices.Concat(names, others)); suggestion != "" && !isOption(key.text) && key.text != "to" {
			r.wrong(key.Place, "a step has no key %.40q%s", key.text, suggestion)
			return s
		}
	}
	r.wrong(it.Place, "the step does not say what to do; it needs one of %s", strings.Join(names, ", "))
	return s
}

func isOption(name string) bool {
	option, ok := optionNamed(name)
	return ok && option.Name == name
}

var outcomes = []job.Outcome{job.Succeeded, job.Failed, job.Skipped}

// completed stands for having succeeded or failed.
const completed job.Outcome = "Completed"

func (r *reader) dependencies(it *item) (after []job.Dependency) {
	if it.shape != mapping {
		for _, name := range elements(it) {
			after = append(after, afterOnly(&job.Step{Name: r.text(name)})...)
		}
		return after
	}
	r.each(it, func(name, wanted *item) {
		d := job.Dependency{Step: name.text}
		for _, word := range elements(wanted) {
			if outcome := oneOf(r, word, append(slices.Clip(outcomes), completed)); outcome == completed {
				d.On = append(d.On, job.Succeeded, job.Failed)
			} else {
				d.On = append(d.On, outcome)
			}
		}
		if d.On == nil {
			d.On = []job.Outcome{job.Succeeded}
		}
		after = append(after, d)
	})
	return after
}

func (r *reader) endpoint(it *item) (e job.Endpoint) {
	for _, path := range []*item{it, it.get("location"), it.get("folder"), it.get("file")} {
		r.refuseMangledPath(path)
	}
	if it.shape != mapping {
		return job.Endpoint{Location: r.textTemplate(it)}
	}
	var texts []field
	for _, f := range fieldsOf(&e) {
		if template, ok := f.value.Addr().Interface().(*expr.Template); ok {
			f = newField(f.key, f.help, (*textTemplate)(template))
		}
		texts = append(texts, f)
	}
	if r.fill(it, "a location", texts, nil); e.Location.IsZero() == (e.Connection == "") {
		r.wrong(it.Place, "a location that has keys needs either connection or location; put quotes around one that starts with {")
	}
	return e
}

// shellValue matches what means more in MongoDB's shell than the text that YAML takes it for.
var shellValue = lazyregexp.New(`^((new )?\w+\(.*|/.*/[a-z]*|\d{4}-\d\d-\d\d.*)$`)

// setting reads the value of an option. A scalar is its text, as on the command line.
func (r *reader) setting(option job.Option, it *item) job.Setting {
	s := job.Setting{Name: option.Name}
	switch {
	case it.shape == scalar && option.Name == "null":
		s.Value = r.template(it, it.text)
	case it.shape == scalar:
		s.Value = r.textTemplate(it)
	case it.shape == list && option.Repeats:
		var values []any
		for _, element := range it.values {
			if values = append(values, element.value()); element.shape == scalar {
				values[len(values)-1] = element.text
			}
		}
		s.Value = r.template(it, values)
	default:
		r.refuseShellValues(option, it)
		s.Value = r.template(it, it.value())
	}
	return s
}

func (r *reader) refuseShellValues(option job.Option, it *item) {
	if it.plain && shellValue.MatchString(it.text) {
		r.wrong(it.Place, "YAML takes this for text; put quotes around it if that is right, or around the whole %s for the shell's syntax", option.Name)
	}
	for _, value := range it.values {
		r.refuseShellValues(option, value)
	}
}
