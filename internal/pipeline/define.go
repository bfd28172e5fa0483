package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"dochaul/internal/connector"
	"dochaul/internal/job"
	"dochaul/internal/store/stores"
)

// define returns the copy between two endpoints, of which the target may be zero.
func (s *step) define(ctx context.Context, command job.Command, source, target job.Endpoint, settings []job.Setting) (c *job.Copy, err error) {
	c = &job.Copy{Command: command}
	source, sourceErr := s.dealias(source)
	target, targetErr := s.dealias(target)
	if err := cmp.Or(sourceErr, targetErr); err != nil {
		return nil, err
	}
	if c.Source, err = s.locate(ctx, source); err != nil {
		return nil, fmt.Errorf("source: %w", err)
	}
	c.Read.Literal = c.Source.Literal
	if !target.IsZero() {
		if c.Target, err = s.locate(ctx, target); err != nil {
			return nil, fmt.Errorf("target: %w", err)
		}
	}
	wantedJSON := slices.ContainsFunc(target.Settings, isJSONMode)
	source.Settings, target.Settings = s.fitting(source, c.Source), s.fitting(target, c.Target)
	// A database with no JSON that stands in for some gets the values that its wrappers would have stood for.
	unwraps := wantedJSON && !slices.ContainsFunc(target.Settings, isJSONMode) && !slices.Contains(c.Target.Kind.TargetOptions, "json-mode")
	if unwraps && !slices.ContainsFunc(settings, func(setting job.Setting) bool { return setting.Name == "transform" }) { // which names their members
		source.Settings = slices.DeleteFunc(slices.Clone(source.Settings), isJSONMode)
	}
	if _, overridden := s.run.Resolver.Names.Find(target.Connection); overridden && !target.Object.IsZero() && c.Target.Kind.IsFiles() {
		// A file in the place of a container needs no ids.
		settings = slices.DeleteFunc(slices.Clone(settings), func(setting job.Setting) bool {
			return slices.Contains([]string{"auto-id", "partition-key", "throughput"}, setting.Name)
		})
	}
	if !hasPartitions(c.Source) && !hasPartitions(c.Target) && (source.Connection != "" || target.Connection != "") {
		// What stands in for MaxCompute has no tunnel to tune.
		settings = slices.DeleteFunc(slices.Clone(settings), func(setting job.Setting) bool { return setting.Name == "compress" || setting.Name == "block-size" })
	}
	for end, settings := range [][]job.Setting{0: settings, job.Source: source.Settings, job.Target: target.Settings} {
		for _, setting := range settings {
			v, err := s.settingOf(setting)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", setting.Name, err)
			}
			if err := c.Apply(job.End(end), setting, v); err != nil {
				return nil, err
			}
		}
	}
	if unwraps {
		c.UnquoteMaps()
	}
	if err := s.fitSource(c, source); err != nil {
		return nil, err
	}
	if c.NeedsMaskKey() {
		c.Shape.MaskKey, err = s.run.maskKey()
	}
	return c, err
}

func isJSONMode(setting job.Setting) bool { return setting.Name == "json-mode" }

// settingOf works out a setting. The rejects file is in no store, so its path is held to the rules of a location.
func (s *step) settingOf(setting job.Setting) (any, error) {
	if _, written := setting.Value.Constant(); written && !s.run.confined() || setting.Name != "rejects" {
		return s.eval(setting.Value)
	}
	path, err := splice(setting.Value, s.input)
	if errors.Is(err, errEmptyStart) && len(setting.Value.Pieces()) == 1 {
		return nil, nil
	}
	if err = cmp.Or(err, path.CheckLocation()); err == nil && path.String() != job.NoRejectsFile {
		err = s.reading(s.run.Resolver, path).CheckFile(path.String())
	}
	return path.String(), err
}

// fitting returns an endpoint's settings, less those of files if the user has put a database in their place,
// less those of uploads if a disk, and less its json-mode if that is one which holds no JSON.
func (s *step) fitting(e job.Endpoint, l job.Location) []job.Setting {
	if _, overridden := s.run.Resolver.Names.Find(e.Connection); !overridden {
		return e.Settings
	}
	if !l.Kind.IsDatabase() {
		return slices.DeleteFunc(slices.Clone(e.Settings), func(setting job.Setting) bool {
			return slices.Contains(connector.UploadOptions, setting.Name) && !stores.Remote(l.Connection)
		})
	}
	return slices.DeleteFunc(slices.Clone(e.Settings), func(setting job.Setting) bool {
		if !e.Object.IsZero() {
			return isJSONMode(setting) && !slices.Contains(l.Kind.TargetOptions, setting.Name)
		}
		option, _ := job.PlainCopy.Option(setting.Name)
		return option.Group == job.GroupFiles || option.Group == job.GroupCSV || option.Group == job.GroupFormat && option.Name != "from-rejects"
	})
}
