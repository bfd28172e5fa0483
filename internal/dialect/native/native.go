// Package native reads and writes dochaul's own job files, which are YAML. The
// keys of steps and triggers come from the tags and options in package job.
package native

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"dochaul/internal/expr"
	"dochaul/internal/expr/java"
	"dochaul/internal/fault"
	"dochaul/internal/job"
)

// version is that of the format. A file that names none has version 1.
const version = 1

// The keys of a file, and those of a pipeline. A file that has one pipeline may have its keys, and those of its one step.
var (
	fileKeys     = []string{"version", "name", "confined", "connections", "globals", "pipelines", "triggers"}
	pipelineKeys = []string{"parameters", "variables", "concurrency", "zone", "inner", "unsupported"}
)

// A reader reads one file, and gathers all that is wrong with it.
type reader struct {
	file     string
	problems []job.Problem

	// items and bytes count what has been made, and exhausted says that it has passed a limit.
	items, bytes int
	exhausted    bool
	// steps counts those of the present pipeline.
	steps int
	// zone is that of the present trigger.
	zone string
}

// Load reads a job file. What is wrong with it is a refusal that names each place.
func Load(path string) (*job.Job, error) {
	text, err := job.ReadText(path)
	if err != nil {
		return nil, fault.Refuse("%v", err)
	}
	return Parse(path, text)
}

// Parse is Load for the text of a file.
func Parse(path, text string) (*job.Job, error) {
	r := &reader{file: path}
	var j *job.Job
	if root := r.parse(text); r.problems == nil {
		j = r.job(root)
	}
	if r.problems == nil {
		return j, nil
	}
	const shown = 10
	var errs []error
	for _, problem := range r.problems[:min(len(r.problems), shown)] {
		errs = append(errs, errors.New(problem.String()))
	}
	return nil, fault.Refuse("%w", errors.Join(errs...))
}

func (r *reader) wrong(place job.Place, format string, args ...any) {
	r.problems = append(r.problems, job.Problem{Place: place, Text: fmt.Sprintf(format, args...), Wrong: true})
}

func (r *reader) unknownKey(key *item, of string, known []string) {
	r.wrong(key.Place, "%s has no key %.40q%s", of, job.Redact(key.text), fault.Suggest(key.text, known))
}

func (r *reader) job(root *item) *job.Job {
	j := &job.Job{Name: strings.TrimSuffix(filepath.Base(r.file), filepath.Ext(r.file))}
	if !r.is(root, mapping) {
		return j
	}
	if given := root.get("version"); given != nil && r.text(given) != strconv.Itoa(version) {
		r.wrong(given.Place, "this dochaul knows job files of version %d only", version)
		return j
	}
	if name := root.get("name"); name != nil {
		j.Name = cmp.Or(r.text(name), j.Name)
	}
	if confined := root.get("confined"); confined != nil {
		j.Confined = r.valueOfType(confined, job.Bool) == true
	}
	r.each(root.get("connections"), func(name, value *item) { j.Connections = append(j.Connections, r.connection(name, value)) })
	j.Globals = r.parameters(root.get("globals"))
	if rest := root.without(fileKeys); root.get("pipelines") == nil {
		j.Pipelines = []*job.Pipeline{r.pipeline(j.Name, rest, fileKeys)}
	} else {
		for _, key := range rest.keys {
			r.unknownKey(key, "a file with pipelines", fileKeys)
		}
		r.each(root.get("pipelines"), func(name, value *item) {
			if r.is(value, mapping) {
				j.Pipelines = append(j.Pipelines, r.pipeline(name.text, value, nil))
			}
		})
	}
	r.each(root.get("triggers"), func(name, value *item) { j.Triggers = append(j.Triggers, r.trigger(j, name, value)) })
	return j
}

// without returns a mapping less some keys.
func (it *item) without(keys []string) *item {
	rest := &item{Place: it.Place, shape: mapping}
	for i, key := range it.keys {
		if !slices.Contains(keys, key.text) {
			rest.keys, rest.values = append(rest.keys, key), append(rest.values, it.values[i])
		}
	}
	return rest
}

// pipeline reads one that has steps, or the keys of its only step. Others are keys that could have been meant.
func (r *reader) pipeline(name string, it *item, others []string) *job.Pipeline {
	r.steps = 0
	p := &job.Pipeline{
		Name: name, Place: it.Place, Problems: r.unsupported(it),
		Parameters: r.parameters(it.get("parameters")), Variables: r.parameters(it.get("variables")),
	}
	if concurrency := it.get("concurrency"); concurrency != nil {
		p.Concurrency = r.integer(concurrency, 1)
	}
	if zone := it.get("zone"); zone != nil {
		p.Zone = r.text(zone)
		if _, err := java.Zone(p.Zone); err != nil {
			r.wrong(zone.Place, "%v is unknown; give one such as GMT+8 or Europe/Oslo", err)
		}
	}
	if inner := it.get("inner"); inner != nil {
		r.read(inner, reflect.ValueOf(&p.Inner).Elem())
	}
	rest := it.without(pipelineKeys)
	others = slices.Concat(others, pipelineKeys)
	if _, grouped := actionOf(rest).(*job.Group); grouped {
		for _, key := range rest.without([]string{"steps"}).keys {
			r.unknownKey(key, "a pipeline", others)
		}
		p.Steps = r.stepList(rest.get("steps"))
	} else if p.Problems == nil {
		p.Steps = []*job.Step{r.step(rest, nil, others)}
	}
	return p
}

// unsupported reads what convert could not carry over.
func (r *reader) unsupported(of *item) (problems []job.Problem) {
	for _, it := range elements(of.get("unsupported")) {
		problems = append(problems, job.Problem{Place: it.Place, Text: r.text(it)})
	}
	return problems
}

var connectionKeys = []string{"value", "same-as", "example", "database", "runtime", "parameters"}

func (r *reader) connection(name, it *item) *job.Connection {
	c := &job.Connection{Name: name.text, Place: name.Place}
	if it.shape == mapping {
		for _, key := range it.without(connectionKeys).keys {
			r.unknownKey(key, "a connection", connectionKeys)
		}
		if example := it.get("example"); example != nil {
			c.Example = r.text(example)
		}
		if c.SameAs = r.textTemplate(it.get("same-as")); !c.SameAs.IsZero() && it.get("value") != nil {
			r.wrong(it.Place, "a connection has either value or same-as")
		}
		if runtime := it.get("runtime"); runtime != nil {
			if c.Runtime = r.text(runtime); !c.SameAs.IsZero() {
				r.wrong(it.Place, "a connection with same-as has the runtime of the one that it names")
			}
		}
		c.Database, c.Parameters, it = r.textTemplate(it.get("database")), r.parameters(it.get("parameters")), it.get("value")
	}
	r.refuseMangledPath(it)
	if c.Value = r.textTemplate(it); !c.Value.IsZero() && job.HasSecret(it.text) {
		c.Secret, c.Example = true, job.Redact(job.Shown(it.text))
	}
	return c
}

var types = []job.Type{job.String, job.Int, job.Float, job.Bool, job.Array, job.Object, job.Secret, job.Dated}

// isDeclaration tells {type, default} from an object that is a default itself.
func isDeclaration(it *item) bool {
	return it.keys != nil && it.without([]string{"type", "default"}).keys == nil
}

func (r *reader) parameters(declared *item) (parameters []job.Parameter) {
	r.each(declared, func(name, it *item) {
		p := job.Parameter{Name: name.text, Default: it.value()}
		if p.Type = typeOf(p.Default); isDeclaration(it) {
			p.Type, p.Default = "", nil
			if given := it.get("type"); given != nil {
				p.Type = oneOf(r, given, types)
			}
			if given := it.get("default"); given != nil {
				p.Default = r.valueOfType(given, p.Type)
			}
		} else {
			r.refuseLostDigits(it)
		}
		parameters = append(parameters, p)
	})
	return parameters
}

func (r *reader) valueOfType(it *item, wanted job.Type) any {
	value := it.value()
	switch n, whole := value.(int64); {
	case value == nil || wanted == "" || wanted == typeOf(value):
	case it.shape == scalar && (wanted == job.String || wanted == job.Secret || wanted == job.Dated):
		return it.text
	case whole && wanted == job.Float:
		return float64(n)
	default:
		r.wrong(it.Place, "this is %s, and the type is %s", expr.Describe(value), wanted)
	}
	return value
}

func typeOf(value any) job.Type {
	switch value.(type) {
	case nil:
		return ""
	case bool:
		return job.Bool
	case int64:
		return job.Int
	case float64:
		return job.Float
	case string:
		return job.String
	case []any:
		return job.Array
	}
	return job.Object
}
