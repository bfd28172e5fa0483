package pipeline

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"dochaul/internal/connector"
	"dochaul/internal/connector/files"
	"dochaul/internal/doc"
	"dochaul/internal/expr"
	"dochaul/internal/fault"
	"dochaul/internal/job"
	"dochaul/internal/runner"
	"dochaul/internal/store"
)

// A subject is what a job.Metadata describes.
type subject struct {
	copy  *job.Copy
	store connector.Store
	// place and file are set if it is among files.
	place fileEnd
	file  store.File
}

func (s *step) describe(ctx context.Context, a *job.Metadata) (any, error) {
	fields, err := s.metadataFields(a.Fields)
	if err != nil {
		return nil, err
	}
	c, err := s.define(ctx, job.PlainCopy, a.Of, job.Endpoint{}, nil)
	if err != nil {
		return nil, err
	}
	return s.look(ctx, c, describeChore{fields})
}

type describeChore struct{ Fields []string }

func (a describeChore) do(ctx context.Context, at *site, c *job.Copy) (any, error) {
	it, fields := subject{copy: c}, a.Fields
	switch exists, err := it.find(ctx, at); {
	case err != nil:
		return nil, err
	case !exists && slices.Contains(fields, "exists"):
		return expr.NewObject("exists", false), nil
	case !exists:
		return nil, fault.Refuse("there is no %s: check the name, or ask for the field exists", it.copy.Source)
	}
	output := expr.NewObject()
	for _, field := range fields {
		value, err := it.tell(ctx, field)
		if err != nil {
			return nil, err
		}
		if output.Set(field, value); field == "created" {
			at.note("created is the time when the file was last written")
		}
	}
	return output, nil
}

// metadataFields returns those that are asked for, as job.MetadataFields spells them.
func (s *step) metadataFields(t expr.Template) (fields []string, err error) {
	value, err := s.eval(t)
	if err != nil {
		return nil, err
	}
	asked, isArray := value.([]any)
	if !isArray {
		asked = []any{cmp.Or[any](value, "exists")}
	}
	for _, value := range asked {
		name, _ := expr.Text(value)
		field, known := job.FindName(job.MetadataFields, name)
		if !known {
			return nil, fault.Refuse("there is no field %.60q to tell: use %s", name, strings.Join(job.MetadataFields, ", "))
		}
		fields = append(fields, field)
	}
	return fields, nil
}

func (it *subject) find(ctx context.Context, at *site) (exists bool, err error) {
	l := it.copy.Source
	if it.store, err = at.open(ctx, l); err != nil {
		return false, err
	}
	if !l.Kind.IsFiles() {
		objects, err := it.store.List(ctx, l.Path)
		if errors.Is(err, fs.ErrNotExist) { // the database's own file
			return false, nil
		}
		return len(objects) > 0, err
	}
	if it.place, err = at.openSourceFiles(ctx, it.copy); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if it.file, err = it.place.Stat(ctx, it.place.path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return true, err
}

func (it *subject) tell(ctx context.Context, field string) (any, error) {
	inFiles, isFolder := it.place.Store != nil, it.file.Type == store.Folder
	switch {
	case field == "exists":
		return true, nil
	case field == "structure" && !isFolder:
		return it.structure(ctx)
	case field == "columnCount" && !isFolder:
		columns, err := it.structure(ctx)
		return int64(len(columns)), err
	case !inFiles:
	case field == "itemName":
		return path.Base(it.file.Path), nil
	case field == "itemType":
		return itemType(it.file), nil
	case field == "childItems" && isFolder:
		return it.childItems(ctx)
	case field == "lastModified", field == "created":
		return it.lastModified(ctx)
	case field == "size" && !isFolder:
		return it.file.Size, nil
	case field == "contentMD5" && !isFolder:
		digest, err := digestOf(ctx, it.place, md5.New())
		return base64.StdEncoding.EncodeToString(digest), err
	}
	sort := "table"
	if inFiles {
		sort = strings.ToLower(itemType(it.file))
	}
	return nil, fault.Refuse("%s is a %s, which has no %s", it.copy.Source, sort, field)
}

func itemType(file store.File) string {
	if file.Type == store.Folder {
		return "Folder"
	}
	return "File"
}

// childItems lists one level. A choice by time leaves only files.
func (it *subject) childItems(ctx context.Context) (any, error) {
	var entries []store.File
	var err error
	choice := it.copy.Read.Choice
	if choice.Shallow = true; choice.From.IsZero() && choice.Before.IsZero() && cmp.Or(choice.Name, "*") == "*" {
		entries, err = it.place.List(ctx, it.file.Path, files.IsDraft)
	} else {
		var chosen files.Chosen
		chosen, err = files.Choose(ctx, it.place, it.file.Path, choice)
		entries = chosen.Files
	}
	items := []any{}
	for _, entry := range entries {
		items = append(items, expr.NewObject("name", path.Base(entry.Path), "type", itemType(entry)))
	}
	return items, err
}

// lastModified of a folder is that of its newest file, and null if it has none.
func (it *subject) lastModified(ctx context.Context) (any, error) {
	chosen, err := files.Choose(ctx, it.place, it.file.Path, connector.FileChoice{})
	if err != nil || len(chosen.Files) == 0 {
		return nil, err
	}
	newest := slices.MaxFunc(chosen.Files, func(a, b store.File) int { return a.Modified.Compare(b.Modified) })
	return newest.Modified.UTC().Format(time.RFC3339), nil
}

// structureTypes has .NET's names for types, by those of doc.Type.
var structureTypes = map[string]string{
	"bool": "Boolean", "int": "Int32", "long": "Int64", "double": "Double", "decimal": "Decimal",
	"date": "DateTime", "binData": "Byte[]", "object": "Object", "array": "Array",
}

// structure has the columns that a source states, or else the top-level fields of its first documents.
func (it *subject) structure(ctx context.Context) ([]any, error) {
	const sampleSize = 1000
	structure := []any{}
	add := func(name, typeName string) {
		structure = append(structure, expr.NewObject("name", name, "type", cmp.Or(structureTypes[typeName], "String")))
	}
	sample := *it.copy
	sample.Read.Limit = sampleSize
	source, err := it.store.Source(ctx, sample.Source.Path, sample.Read)
	if err != nil {
		return nil, err
	}
	if declared, ok := source.(connector.Declared); ok {
		columns, err := declared.Columns(ctx)
		for _, column := range columns {
			add(column.Name, column.Type.String())
		}
		if columns != nil || err != nil {
			return structure, err
		}
	}
	description, err := runner.Describe(ctx, &sample)
	for _, field := range description.Fields {
		if steps, err := doc.ParsePath(field.Path); err == nil && len(steps) == 1 && !strings.HasSuffix(field.Path, "[]") {
			typeName := ""
			for _, seen := range slices.Backward(field.Types) { // the commonest comes first
				if seen.Type != "null" {
					typeName = seen.Type
				}
			}
			add(steps[0].Name, typeName)
		}
	}
	return structure, err
}
