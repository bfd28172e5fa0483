package service

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"dochaul/internal/format"
	"dochaul/internal/job"
	"dochaul/internal/runner"
)

// inspect does some work on a store within the limits, with a confined resolver.
func inspect[T any](ctx context.Context, s *Service, work func(context.Context, job.Resolver) (T, error)) (result T, err error) {
	ctx, cancel := context.WithTimeout(ctx, InspectTime)
	defer cancel()
	select {
	case s.inspecting <- struct{}{}:
		defer func() { <-s.inspecting }()
	case <-ctx.Done():
		return result, refuse(Busy, "", "%d tests and previews are under way; try again in a moment", InspectsAtOnce)
	}
	result, err = work(ctx, s.resolver(ctx).Confined())
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = refuse(Failed, "", "there was no answer within %v; check that the server can reach the store, or ask for less", InspectTime)
	}
	return result, err
}

// locate reads a location that was typed.
func locate(r job.Resolver, text string) (job.Location, error) {
	if job.HideSecrets(text) != text || job.HoldsPassword(text) {
		return job.Location{}, refuse(Invalid, "", "a location may not have a password in it; add a connection, and write NAME#OBJECT")
	}
	return r.Parse(text)
}

// List returns the objects at a location, or in the connection with that name.
func (s *Service) List(ctx context.Context, location string) (Listing, error) {
	return inspect(ctx, s, func(ctx context.Context, r job.Resolver) (Listing, error) {
		if r.Names.Has(location) {
			location += "#"
		}
		return list(ctx, r, location, location[:strings.LastIndex(location, "#")+1])
	})
}

// list has the locations of objects start with a prefix, unless that is empty.
func list(ctx context.Context, r job.Resolver, location, prefix string) (Listing, error) {
	l, err := locate(r, location)
	if err != nil {
		return Listing{}, err
	}
	if prefix == "" && l.Kind.IsDatabase() {
		prefix = location + "#"
	}
	objects, err := runner.ListFirst(ctx, l, MaxObjects+1)
	listing := Listing{Cut: len(objects) > MaxObjects}
	for _, o := range objects[:min(len(objects), MaxObjects)] {
		object := Object{o, prefix + o.Path}
		if prefix == "" {
			object.Location = l.At(o.Path).String()
		}
		if o.Type == "delta" && l.Kind.IsFiles() {
			object.Location = r.Layouts[0].Prefix + object.Location
		}
		listing.Objects = append(listing.Objects, object)
	}
	return listing, err
}

// Preview reads a draft's source, with its mappings and those options that bear on reading. It needs no target.
func (s *Service) Preview(ctx context.Context, d Draft) (Preview, error) {
	return inspect(ctx, s, func(ctx context.Context, r job.Resolver) (Preview, error) {
		var lines boundedBuffer
		c, err := s.reading(ctx, r, d, &lines, PreviewDocuments, job.Option.AboutSource)
		if err != nil {
			return Preview{}, err
		}
		if err := runner.Preview(ctx, c); err != nil && !lines.full {
			return Preview{}, err
		}
		preview := Preview{Cut: lines.full}
		for line := range bytes.Lines(lines.text) {
			if len(preview.Documents) == PreviewDocuments { // unwinding makes more
				break
			}
			// Indenting must not make much of little, as it would of deep nesting.
			var indented bytes.Buffer
			if len(line) > PreviewBytes/PreviewDocuments || json.Indent(&indented, line, "", "  ") != nil || indented.Len() > 8*len(line) {
				indented = *bytes.NewBuffer(line)
			}
			preview.Documents = append(preview.Documents, strings.ToValidUTF8(strings.TrimSpace(indented.String()), ""))
		}
		return preview, nil
	})
}

// A boundedBuffer holds PreviewBytes, and then fails.
type boundedBuffer struct {
	text []byte
	full bool
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	n := min(len(p), PreviewBytes-len(b.text))
	if b.text = append(b.text, p[:n]...); n < len(p) {
		b.full = true
		return n, errors.New("the preview is full")
	}
	return n, nil
}

// Schema describes what Preview reads, before any mapping.
func (s *Service) Schema(ctx context.Context, d Draft) (Schema, error) {
	return inspect(ctx, s, func(ctx context.Context, r job.Resolver) (Schema, error) {
		c, err := s.reading(ctx, r, d, new(boundedBuffer), SchemaDocuments, func(o job.Option) bool { return o.Needs&job.Source != 0 || o.Name == "unwind" })
		if err != nil {
			return Schema{}, err
		}
		described, err := runner.Describe(ctx, c)
		return Schema{Documents: described.Documents, Fields: described.Fields[:min(len(described.Fields), SchemaFields)], Cut: len(described.Fields) > SchemaFields}, err
	})
}

// reading returns the copy of some documents from a draft's source to a buffer, with those of its options that are wanted.
func (s *Service) reading(ctx context.Context, r job.Resolver, d Draft, into *boundedBuffer, most int64, wanted func(job.Option) bool) (c *job.Copy, err error) {
	c = new(job.Copy)
	if c.Source, err = locate(r, strings.TrimSpace(d.Source)); err != nil {
		return nil, blame(FieldSource, err)
	}
	if c.Target, err = runner.NewResolver(ctx, nil, into, nil).Parse(job.Stdio); err != nil {
		return nil, err
	}
	given, err := d.settings()
	if err != nil {
		return nil, err
	}
	for _, g := range given {
		if !wanted(g.Option) || isForTarget(g, c.Source) {
			continue
		}
		if g.Differs() {
			err = c.SetFor(job.Source, g.Option, g.value)
		} else {
			err = c.Set(g.Option, g.value)
		}
		if err != nil {
			return nil, blame(g.Name, err)
		}
	}
	if c.Read.Limit = min(cmp.Or(c.Read.Limit, most), most); c.NeedsMaskKey() {
		c.Shape.MaskKey, err = runner.MaskKey(ctx, s.config.StateDir)
	}
	return c, err
}

// isForTarget reports whether an option that either end can have is of no use to the source.
func isForTarget(g given, source job.Location) bool {
	if g.Needs != job.Source|job.Target {
		return false
	}
	if !slices.Contains(source.Kind.SourceOptions, g.Name) {
		return true
	}
	_, named := format.Split(path.Base(source.Path))
	isTable := strings.HasPrefix(named.String(), "csv") || strings.HasPrefix(named.String(), "tsv")
	return source.Kind.IsFiles() && named.Known() && (g.Name == "format" || g.Group == job.GroupCSV && !isTable)
}
