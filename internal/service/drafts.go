package service

import (
	"maps"
	"slices"
	"strings"

	"dochaul/internal/job"
	"dochaul/internal/lazyregexp"
	"dochaul/internal/pipeline"
	"dochaul/internal/shape"
)

// MappingTypes returns the types that a Mapping can convert to.
func MappingTypes() []string { return shape.Types() }

// A given option has one value.
type given struct {
	job.Option
	value string
}

// isTheRuns reports whether an option is one that the server sets for a run itself.
func isTheRuns(o job.Option) bool {
	return slices.Contains([]string{"resume", "restart", "dry-run"}, o.Name)
}

// settings returns a draft's options and mappings, in the order of their declarations. An error leaves out only what it is about.
func (d Draft) settings() (settings []given, err error) {
	for _, name := range slices.Sorted(maps.Keys(d.Options)) {
		if option, unknown := d.Command.Option(name); strings.Join(d.Options[name], "") == "" {
			continue
		} else if unknown != nil {
			err = blame(name, unknown)
		} else if isTheRuns(option) {
			err = refuse(Invalid, name, "--%s is for the command line only", name)
		}
	}
	for _, option := range job.Options {
		if !d.Command.Takes(option) || isTheRuns(option) {
			continue
		}
		values := slices.Clone(d.Options[option.Name])
		if option.Name == "map" {
			for _, m := range d.Mappings {
				values = append(values, m.String())
			}
		}
		for _, value := range values {
			if value != "" {
				settings = append(settings, given{option, value})
			}
		}
	}
	return settings, err
}

// String is the mapping as --map takes it, or empty if it names no field.
func (m Mapping) String() string {
	to, from := strings.TrimSpace(m.To), strings.TrimSpace(m.From)
	if to == from {
		from = ""
	}
	if to+from == "" {
		return ""
	}
	return joined(":", joined("=", to, from), m.Type)
}

// Form returns the options that suit a draft.
func (s *Service) Form(d Draft) (form Form) {
	r := s.offline().Confined()
	source, sourceErr := locate(r, strings.TrimSpace(d.Source))
	target, targetErr := locate(r, strings.TrimSpace(d.Target))
	if sourceErr == nil {
		form.SourceKind = kindOf(source)
	}
	if targetErr == nil {
		form.TargetKind = kindOf(target)
	}
	for _, o := range job.Options {
		reads := o.Needs&job.Source != 0 && sourceErr == nil && slices.Contains(source.Kind.SourceOptions, o.Name)
		writes := o.Needs&job.Target != 0 && targetErr == nil && slices.Contains(target.Kind.TargetOptions, o.Name)
		switch {
		case !d.Command.Takes(o), isTheRuns(o), o.Unlisted, o.Name == "map":
		case reads && (!writes || !isForTarget(given{Option: o}, source)):
			form.Source = append(form.Source, o)
		case writes, o.Needs == 0 && o.Group == job.GroupWrite:
			form.Target = append(form.Target, o)
		case o.Needs != 0:
		case o.Group == job.GroupShape:
			form.Shape = append(form.Shape, o)
		case o.Group == job.GroupSelect:
			if sourceErr == nil && (source.IsTemplate() || d.Command != job.PlainCopy && d.Command != job.Sync) {
				form.Source = append(form.Source, o)
			}
		case o.Group != job.GroupCosmos || slices.Contains(source.Kind.SourceOptions, "priority"):
			form.Run = append(form.Run, o)
		}
	}
	return form
}

// CommandLine returns the command that does what a draft does, quoted for a POSIX shell.
func (s *Service) CommandLine(d Draft) string {
	words := []string{"dochaul", d.Command.String()}
	needsState := false
	r := s.offline()
	for _, location := range []string{d.Source, d.Target} {
		location = job.HideSecrets(strings.TrimSpace(location))
		name, _, named := strings.Cut(strings.TrimPrefix(location, r.Layouts[0].Prefix), "#")
		if _, added := job.FindName(r.Added, name); added && named {
			needsState = true
		}
		if strings.HasPrefix(location, "-") { // or it would be a flag
			location = "./" + location
		}
		words = append(words, shellWord(location))
	}
	settings, _ := d.settings()
	for _, g := range settings {
		switch needsState = needsState || g.Name == "mask"; {
		case g.Arg != "":
			words = append(words, "--"+g.Name, shellWord(g.value))
		case g.value == "true":
			words = append(words, "--"+g.Name)
		default:
			words = append(words, "--"+g.Name+"="+shellWord(g.value))
		}
	}
	if needsState {
		words = append(words, "--state", shellWord(s.fence.Sealed[0]))
	}
	return strings.Join(words, " ")
}

var plainWord = lazyregexp.New(`^[\w./][\w./:=,@+-]*$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return pipeline.Quote(text)
}
