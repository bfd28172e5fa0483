package native

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"dochaul/internal/expr"
	"dochaul/internal/job"
)

// Print returns the job file of a job. It has no secret: a connection that
// holds one is left to the user, a parameter loses a default that is one, and any other becomes a global.
func Print(j *job.Job) ([]byte, error) { return emit(printJob(j, j)) }

// printJob prints j, which is whole or a part of it.
func printJob(j, whole *job.Job) *expr.Object {
	file := expr.NewObject("name", j.Name)
	if j.Confined {
		file.Set("confined", true)
	}
	connections, pipelines, triggers := new(expr.Object), new(expr.Object), new(expr.Object)
	for _, c := range j.Connections {
		connections.Set(c.Name, printConnection(c))
	}
	for _, p := range j.Pipelines {
		pipelines.Set(p.Name, printPipeline(p))
	}
	for _, t := range j.Triggers {
		trigger := printFields(fieldsOf(t))
		if put(trigger, "unsupported", printProblems(t.Problems)); t.Starts == nil {
			trigger.Set("starts", []any{})
		}
		triggers.Set(t.Name, trigger)
	}
	put(file, "connections", connections)
	secrets := lifter{globals: printParameters(j.Globals), names: map[string]string{}, parameters: secretParameters(whole)}
	safePipelines, safeTriggers := secrets.liftAll(pipelines), secrets.liftAll(triggers)
	put(file, "globals", secrets.globals)
	file.Set("pipelines", safePipelines)
	put(file, "triggers", safeTriggers)
	return file
}

// put sets a member unless its value is empty.
func put(object *expr.Object, key string, value any) {
	switch v := value.(type) {
	case nil:
		return
	case string:
		if v == "" {
			return
		}
	case []any:
		if len(v) == 0 {
			return
		}
	case *expr.Object:
		if v.Len() == 0 {
			return
		}
	}
	object.Set(key, value)
}

func printConnection(c *job.Connection) any {
	printed := new(expr.Object)
	if c.Secret || c.Value.IsZero() {
		put(printed, "example", c.Example)
	} else if printed.Set("value", c.Value.Source()); c.Database.IsZero() && c.Runtime == "" && c.Parameters == nil {
		return c.Value.Source()
	}
	put(printed, "same-as", c.SameAs.Source())
	put(printed, "database", c.Database.Source())
	put(printed, "runtime", c.Runtime)
	put(printed, "parameters", printParameters(c.Parameters))
	return printed
}

func printParameters(parameters []job.Parameter) *expr.Object {
	printed := new(expr.Object)
	for _, p := range parameters {
		if job.HoldsPassword(p.Default) {
			if p.Default = nil; p.Type == job.String {
				p.Type = job.Secret
			}
		}
		if p.Type == typeOf(p.Default) && p.Type != job.Object {
			printed.Set(p.Name, p.Default)
			continue
		}
		declaration := new(expr.Object)
		if put(declaration, "type", string(p.Type)); p.Default != nil && p.Type != job.Secret {
			declaration.Set("default", p.Default)
		}
		printed.Set(p.Name, declaration)
	}
	return printed
}

func printProblems(problems []job.Problem) (texts []any) {
	for _, problem := range problems {
		texts = append(texts, problem.Text)
	}
	return texts
}

func printPipeline(p *job.Pipeline) *expr.Object {
	printed := new(expr.Object)
	put(printed, "unsupported", printProblems(p.Problems))
	put(printed, "parameters", printParameters(p.Parameters))
	put(printed, "variables", printParameters(p.Variables))
	if p.Concurrency > 0 {
		printed.Set("concurrency", p.Concurrency)
	}
	if put(printed, "zone", p.Zone); p.Inner {
		printed.Set("inner", true)
	}
	printed.Set("steps", printSteps(p.Steps))
	return printed
}

func printSteps(steps []*job.Step) []any {
	list := []any{}
	var previous *job.Step
	for _, s := range steps {
		if s.Action == nil { // the pipeline says that it is unsupported, unless it is inactive
			s = new(*s)
			s.Action = &job.Fail{Message: expr.Literal("this step is not supported")}
		}
		common := stepFields(s)
		printed := printFields(common[:1])
		if !reflect.DeepEqual(s.After, afterOnly(previous)) && len(s.After)+len(afterOnly(previous)) > 0 {
			printed.Set("after", printDependencies(s.After))
		}
		own := fieldsOf(s.Action)
		printed.Set(own[0].key, printValue(own[0].value))
		nesting := func(f field) bool { return f.value.Type() == reflect.TypeFor[[]*job.Step]() }
		flat, nested := slices.DeleteFunc(slices.Clone(own[1:]), nesting), slices.DeleteFunc(own[1:], func(f field) bool { return !nesting(f) })
		for key, value := range printFields(slices.Concat(flat, common[2:], nested)).All() {
			printed.Set(key, value)
		}
		list, previous = append(list, printed), s
	}
	return list
}

func printDependencies(after []job.Dependency) any {
	names, wanted, plain := []any{}, new(expr.Object), true
	for _, d := range after {
		words := []any{}
		for _, outcome := range d.On {
			words = append(words, strings.ToLower(string(outcome)))
		}
		if wanted.Set(d.Step, words); len(words) == 1 {
			wanted.Set(d.Step, words[0])
		}
		names, plain = append(names, d.Step), plain && slices.Equal(d.On, []job.Outcome{job.Succeeded})
	}
	if plain {
		return names
	}
	return wanted
}

// printFields leaves out those that are zero.
func printFields(fields []field) *expr.Object {
	printed := new(expr.Object)
	for _, f := range fields {
		switch {
		case f.key == inline:
			printSettings(printed, f.value.Interface().([]job.Setting))
		case !f.value.IsZero() && (f.value.Kind() != reflect.Slice || f.value.Len() > 0):
			printed.Set(f.key, printValue(f.value))
		}
	}
	return printed
}

func printSettings(into *expr.Object, settings []job.Setting) {
	values := map[string][]any{}
	for _, s := range settings {
		value := s.Value.Source()
		if option, _ := optionNamed(s.Name); !option.Repeats {
			if value != nil {
				into.Set(s.Name, bare(value))
			}
			continue
		}
		several, ok := value.([]any)
		if !ok {
			several = []any{value}
		}
		values[s.Name] = append(values[s.Name], slices.DeleteFunc(several, func(v any) bool { return v == nil })...)
		if put(into, s.Name, values[s.Name]); len(values[s.Name]) == 1 {
			into.Set(s.Name, values[s.Name][0])
		}
	}
}

// bare spares the quotes around a number or a boolean where any scalar is read as its text.
func bare(value any) any {
	if text, ok := value.(string); ok {
		if typed := (&item{text: text, plain: true}).value(); typed != nil && fmt.Sprint(typed) == text && typeOf(typed) != job.Float {
			return typed
		}
	}
	return value
}

func printValue(value reflect.Value) any {
	switch v := value.Interface().(type) {
	case expr.Template:
		return v.Source()
	case job.Endpoint:
		printed := printFields(fieldsOf(&v))
		if !v.Location.IsZero() && printed.Len() == 1 {
			return v.Location.Source()
		}
		return printed
	case []*job.Step:
		return printSteps(v)
	case []job.Case:
		cases := new(expr.Object)
		for _, c := range v {
			cases.Set(c.Value, printSteps(c.Steps))
		}
		return cases
	case []job.Argument:
		arguments := new(expr.Object)
		for _, a := range v {
			arguments.Set(a.Name, a.Value.Source())
		}
		return arguments
	case job.Outcome:
		return strings.ToLower(string(v))
	case time.Duration:
		return spellDuration(v)
	case time.Time:
		return v.Format(time.RFC3339Nano)
	case job.Period:
		return v.String()
	case job.Weekday:
		return spellWeekday(v)
	}
	return printKind(value)
}

func printKind(value reflect.Value) any {
	switch value.Kind() {
	case reflect.String:
		return value.String()
	case reflect.Bool:
		return value.Bool()
	case reflect.Int, reflect.Int64:
		return value.Int()
	case reflect.Pointer:
		return printValue(value.Elem())
	case reflect.Slice:
		list := []any{}
		for i := range value.Len() {
			list = append(list, printValue(value.Index(i)))
		}
		return list
	}
	return printFields(fieldsOf(value.Addr().Interface()))
}

func spellDuration(d time.Duration) string {
	const day = 24 * time.Hour
	if d > 0 && d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
