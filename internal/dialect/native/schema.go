package native

import (
	"encoding/json"
	"reflect"
	"strings"
	"time"

	"dochaul/internal/expr"
	"dochaul/internal/job"
	"dochaul/internal/lazyregexp"
)

var (
	object = expr.NewObject
	// An object that holds no other is put on one line.
	flatObject = lazyregexp.New(`\{\n[^{}]*\n *\}`)
	lineBreak  = lazyregexp.New(`\n *`)
)

// Schema returns the JSON Schema of a job file, which gives editors completion.
func Schema() ([]byte, error) {
	definitions := object("parameters", mapOf(object(
		"description", "a default, or its type and default",
		"properties", object("type", words(types), "default", object()),
	)))
	for _, option := range job.Options {
		definitions.Set("option-"+option.Name, optionSchema(option))
	}
	var sorts []any
	for _, action := range actions() {
		name := job.ActionName(action)
		keys := keysOf(append(stepFields(new(job.Step)), fieldsOf(action)...), action)
		definitions.Set("step-"+name, closed(keys, name))
		sorts = append(sorts, ref("step-"+name))
	}
	definitions.Set("steps", object("type", "array", "items", object("anyOf", sorts)))
	definitions.Set("location", object("anyOf", []any{object("type", "string"), closed(keysOf(fieldsOf(new(job.Endpoint)), nil))}))

	pipeline := func(keys *expr.Object) *expr.Object {
		keys.Set("parameters", described(ref("parameters"), "what pipeline().parameters has; --param sets them"))
		keys.Set("variables", described(ref("parameters"), "what variables() has; set and append change them"))
		keys.Set("concurrency", described(object("type", "integer", "minimum", 1), "how many runs there may be at a time"))
		keys.Set("zone", described(object("type", "string"), "the time zone of dated parameters; UTC by default"))
		keys.Set("inner", described(object("type", "boolean"), "whether it is only there for others to run"))
		keys.Set("unsupported", unsupportedSchema())
		// Without steps it has the keys of its only step, which its other keys must not hide.
		for _, action := range actions() {
			for key, schema := range keysOf(append(stepFields(new(job.Step))[2:], fieldsOf(action)...), action).All() {
				if earlier, has := keys.Get(key); has && !reflect.DeepEqual(earlier, schema) {
					schema = object("anyOf", []any{earlier, schema})
				}
				keys.Set(key, schema)
			}
		}
		return closed(keys)
	}
	trigger := keysOf(fieldsOf(new(job.Trigger)), nil)
	trigger.Set("unsupported", unsupportedSchema())
	connection := closed(object(
		"value", described(object("type", "string"), "the connection string; the user gives it if this is left out"),
		"same-as", described(object("type", "string"), "the name of a connection of the user's to use, in the place of a value"),
		"example", described(object("type", "string"), "the value to suggest then"),
		"database", described(object("type", "string"), "the database of a document store"),
		"runtime", described(object("type", "string"), "the self-hosted runtime that reaches the store; --runtime maps it to a task queue"),
		"parameters", described(ref("parameters"), "what linkedService() has"),
	))
	root := pipeline(object(
		"version", described(object("const", version), "the version of the format"),
		"confined", described(object("type", "boolean"), "whether its paths and secrets are held to what the server allows through the web"),
		"name", described(object("type", "string"), "the job's name; the file's by default"),
		"connections", described(mapOf(object("anyOf", []any{object("type", []any{"string", "null"}), connection})), "connections by name"),
		"globals", described(ref("parameters"), "what pipeline().globalParameters has"),
		"pipelines", described(mapOf(pipeline(object())), "pipelines by name, if there are several"),
		"triggers", described(mapOf(closed(trigger)), "triggers by name"),
	))
	schema := object("$schema", "http://json-schema.org/draft-07/schema#", "title", "A dochaul job file")
	for key, value := range root.All() {
		schema.Set(key, value)
	}
	schema.Set("definitions", definitions)
	text, err := json.MarshalIndent(schema, "", " ")
	return append(flatObject.ReplaceAllFunc(text, func(lines []byte) []byte { return lineBreak.ReplaceAll(lines, nil) }), '\n'), err
}

func unsupportedSchema() *expr.Object {
	return described(object("type", "array"), "what convert could not carry over; it keeps this from running")
}

func ref(name string) *expr.Object { return object("$ref", "#/definitions/"+name) }

func mapOf(values any) *expr.Object { return object("type", "object", "additionalProperties", values) }

func closed(keys *expr.Object, required ...any) *expr.Object {
	schema := object("type", "object", "properties", keys, "additionalProperties", false)
	put(schema, "required", required)
	return schema
}

func described(schema *expr.Object, help string) *expr.Object {
	schema.Set("description", help)
	return schema
}

func words[T ~string](values []T) *expr.Object {
	var lower []any
	for _, value := range values {
		lower = append(lower, strings.ToLower(string(value)))
	}
	return object("enum", lower)
}

func optionSchema(option job.Option) *expr.Object {
	expression := object("type", "string", "pattern", "@")
	switch {
	case option.Choices != nil:
		return described(object("anyOf", []any{words(option.Choices), expression}), option.Help)
	case option.Arg == "":
		return described(object("anyOf", []any{object("type", "boolean"), expression}), option.Help)
	}
	return described(object(), option.Help)
}

// keysOf returns the schemas of some fields, which are those of an action unless that is nil.
func keysOf(fields []field, action job.Action) *expr.Object {
	keys := object()
	for _, f := range fields {
		if f.key != inline {
			keys.Set(f.key, described(schemaOf(f.value.Type()), f.help))
			continue
		}
		transfer, _ := action.(*job.Transfer)
		for _, option := range job.Options {
			if _, taken := keys.Get(option.Name); !taken && (option.For == job.PlainCopy || transfer != nil && option.For == transfer.Command) {
				keys.Set(option.Name, ref("option-"+option.Name))
			}
		}
	}
	return keys
}

func schemaOf(t reflect.Type) *expr.Object {
	switch reflect.Zero(t).Interface().(type) {
	case expr.Template:
		return object()
	case job.Endpoint:
		return ref("location")
	case []*job.Step:
		return ref("steps")
	case []job.Dependency:
		outcome := words(append([]job.Outcome{completed}, outcomes...))
		return object("type", []any{"string", "array", "object"}, "additionalProperties", oneOrMany(outcome))
	case []job.Case:
		return mapOf(ref("steps"))
	case []job.Argument:
		return object("type", "object")
	case job.Outcome:
		return words(outcomes)
	case time.Duration, time.Time, job.Period, job.Weekday:
		return object("type", "string")
	}
	switch t.Kind() {
	case reflect.String:
		return object("type", "string")
	case reflect.Bool:
		return object("type", "boolean")
	case reflect.Int, reflect.Int64:
		return object("type", "integer")
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Slice:
		return oneOrMany(schemaOf(t.Elem()))
	}
	return object("anyOf", []any{object("type", "string"), closed(keysOf(fieldsOf(reflect.New(t).Interface()), nil))})
}

func oneOrMany(one *expr.Object) *expr.Object {
	return object("anyOf", []any{one, object("type", "array", "items", one)})
}
