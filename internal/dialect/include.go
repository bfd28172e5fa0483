package dialect

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"dochaul/internal/fault"
	"dochaul/internal/job"
)

// maxIncluded bounds the definitions that one runs, at any depth.
const maxIncluded = 1000

// includeAll gives a job the definitions that it runs by their paths, which start from its own folder.
func includeAll(j *job.Job, path string, callers []string) error {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	const deepest = 10
	if slices.Contains(callers, absolute) || len(callers) == deepest {
		return fault.Refuse("%s leads back to itself, or lies more than %d definitions deep", path, deepest)
	}
	pipelines := map[string]string{}
	for _, call := range j.Calls() {
		file := filepath.FromSlash(call.Pipeline)
		if j.Pipeline(call.Pipeline) != nil || !isPath(call.Pipeline) {
			continue
		}
		if !filepath.IsAbs(file) {
			file = filepath.Join(filepath.Dir(path), file)
		}
		if pipelines[file] == "" {
			if pipelines[file], err = include(j, file, append(callers, absolute)); err != nil {
				return fault.Refuse("%s runs %s: %w", path, call.Pipeline, err)
			}
		}
		call.Pipeline = pipelines[file]
	}
	return nil
}

func isPath(name string) bool {
	return strings.Contains(name, "/") || job.MayDefine(name)
}

// include adds the pipelines of a definition to a job, and returns the name of the one to run. Its triggers are left out.
func include(j *job.Job, file string, callers []string) (string, error) {
	stem := unusedName(j, strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)))
	other, err := load(file, stem+"_", callers)
	if err != nil {
		return "", err
	}
	if j.Files = append(append(j.Files, file), other.Files...); len(j.Files) > maxIncluded {
		return "", fmt.Errorf("a job may run %d definitions", maxIncluded)
	}
	names, outer := map[string]string{}, []string{}
	for _, p := range other.Pipelines {
		name := unusedName(j, p.Name)
		if names[strings.ToLower(p.Name)] = name; !p.Inner {
			outer = append(outer, name)
		}
		p.Confined = p.Confined || other.Confined
		p.Name, p.Inner, j.Pipelines = name, true, append(j.Pipelines, p)
	}
	if len(outer) != 1 {
		return "", fmt.Errorf("it has %d pipelines, and must have one", len(outer))
	}
	for _, call := range other.Calls() {
		call.Pipeline = cmp.Or(names[strings.ToLower(call.Pipeline)], call.Pipeline)
	}
	for _, global := range other.Globals {
		if _, has := job.Find(j.Globals, global.Name, func(p job.Parameter) string { return p.Name }); !has {
			j.Globals = append(j.Globals, global)
		}
	}
	return outer[0], includeConnections(j, other.Connections, file)
}

// includeConnections lets one that the job defines take the place of the included one, as the user's would.
func includeConnections(j *job.Job, connections []*job.Connection, file string) error {
	for _, c := range connections {
		own := j.Connection(c.Name)
		switch {
		case own == nil:
			j.Connections = append(j.Connections, c)
		case own.File != j.Pipelines[0].File && !c.Value.IsZero() && fmt.Sprint(own.Value.Source()) != fmt.Sprint(c.Value.Source()):
			return fmt.Errorf("%s and %s each have a connection %s; define it in the job that runs both, or rename one", own.File, file, c.Name)
		default:
			own.Database, own.Runtime = cmp.Or(own.Database, c.Database), cmp.Or(own.Runtime, c.Runtime)
		}
	}
	return nil
}

func unusedName(j *job.Job, wanted string) string {
	name := wanted
	for i := 2; j.Pipeline(name) != nil; i++ {
		name = fmt.Sprint(wanted, "_", i)
	}
	return name
}
