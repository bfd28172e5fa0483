package native

import (
	"reflect"
	"slices"

	"dochaul/internal/job"
)

// A field is one of a struct in package job that has a key.
type field struct {
	key, help string
	value     reflect.Value
}

// inline is the key of the field whose settings stand beside the struct's other keys.
const inline = ",inline"

// commands name a job.Transfer. Verify is last, since it is an option too.
var commands = []job.Command{"copy", job.Sync, job.Backup, job.Restore, job.Verify}

// fieldsOf takes a pointer to a struct.
func fieldsOf(pointer any) (fields []field) {
	for declared, value := range reflect.ValueOf(pointer).Elem().Fields() {
		if key := declared.Tag.Get("job"); key != "" && key != "-" {
			fields = append(fields, field{key, declared.Tag.Get("help"), value})
		}
	}
	if transfer, ok := pointer.(*job.Transfer); ok && transfer.Command != job.PlainCopy {
		fields[0].key = string(transfer.Command)
	}
	return fields
}

// actions returns an empty one for each key that names an action, in the order in which they are tried.
func actions() (all []job.Action) {
	all = append(all, &job.Transfer{})
	for _, command := range commands[1:] {
		all = append(all, &job.Transfer{Command: command})
	}
	others := slices.DeleteFunc(job.Actions(), func(action job.Action) bool {
		switch action.(type) {
		case *job.Transfer, *job.Group: // loops have its key too
			return true
		}
		return false
	})
	return slices.Concat(all, others, []job.Action{&job.Group{}})
}

// actionOf returns the empty action that a mapping names, or nil.
func actionOf(it *item) job.Action {
	for _, action := range actions() {
		if it.get(job.ActionName(action)) != nil {
			return action
		}
	}
	return nil
}

func optionNamed(name string) (job.Option, bool) {
	return job.Find(job.Options, name, func(o job.Option) string { return o.Name })
}
