package files

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"dochaul/internal/connector"
	"dochaul/internal/connector/staged"
	"dochaul/internal/fault"
	"dochaul/internal/format"
	"dochaul/internal/store"
)

var (
	_ connector.Spooling   = (*source)(nil)
	_ connector.Subdivider = (*source)(nil)
)

// A source is the files that a path covers, one after another.
type source struct {
	*connection
	path string
	// search looks for the files again.
	search  func(context.Context) (finding, error)
	options connector.ReadOptions
	inventory
	stream keptStream
	idle   idleCursors

	surveying sync.Mutex
	// layouts has one for each input, once they are surveyed.
	layouts []*format.Layout
	// surveyNote is that of the first layout that has one.
	surveyNote atomic.Pointer[string]
}

// An inventory is what opening a source finds.
type inventory struct {
	// root is the folder that the origins of batches start from, if they are not whole paths.
	root   string
	inputs []input
	info   connector.SourceInfo
	// version is set if the inventory is kept in a memo.
	version string
}

// An input is one file of a source.
type input struct {
	store.File
	format format.Format
	// fields are those that its partition folders give to each row.
	fields []field
	// entry is its name in an archive of packedSize bytes, where index others precede it.
	entry      string
	index      int
	packedSize int64
	// followed says that the archive has more entries.
	followed bool
}

// name is what messages and rejects call the input.
func (in input) name() string {
	if in.Path == standardStream {
		return "standard input"
	}
	if in.entry != "" {
		return in.Path + "/" + in.entry
	}
	return in.Path
}

func (c *connection) Source(ctx context.Context, path string, options connector.ReadOptions) (connector.Source, error) {
	fallback, err := format.Parse(options.Format)
	if err != nil {
		return nil, err
	}
	if options.ObjectVersion != "" {
		past, err := store.AtVersion(ctx, c.store, path, options.ObjectVersion)
		if err != nil {
			return nil, refuse(err, "%w")
		}
		c = &connection{store: past, remote: true}
	}
	s := &source{connection: c, path: filepath.ToSlash(path), options: options}
	s.search = func(ctx context.Context) (finding, error) { return c.find(ctx, s.path, options.Literal) }
	if !options.Choice.IsZero() {
		s.search = func(ctx context.Context) (finding, error) { return c.choose(ctx, s.path, options.Choice) }
	}
	return s.takeInventory(ctx, s.path, func(found finding) error { return s.addFound(ctx, found, path, fallback) })
}

// takeInventory searches and has add fill in the inventory, unless the memo has one by that name.
func (s *source) takeInventory(ctx context.Context, name string, add func(finding) error) (_ connector.Source, err error) {
	s.inventory, err = connector.Recall(ctx, s.options.Memo, "files "+s.options.Version+name, func() (inventory, error) {
		found, err := s.search(ctx)
		if err == nil {
			err = add(found)
		}
		if err == nil && s.options.Memo != nil {
			s.version = s.versionOf(found)
		}
		return s.inventory, err
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *source) addFound(ctx context.Context, found finding, path string, fallback format.Format) error {
	options, chosen := s.options, !s.options.Choice.IsZero()
	switch {
	case chosen:
	case len(found.tables) > 0:
		return errDeltaTable(found.tables[0])
	case len(found.files) == 0 && len(found.folders) > 0:
		return fault.Refuse("there are no data files in %s: check the path", path)
	case len(found.files) == 0:
		return fault.Refuse("no file matches %s: check the path", path)
	}
	s.info = connector.SourceInfo{Identities: found.folders, Ordered: true, Consecutive: true, Unused: sourceFormatOptions}
	for _, file := range found.files {
		if err := s.addFile(ctx, file, fallback); err != nil {
			return err
		}
	}
	switch {
	case chosen || options.Literal && found.searched:
		s.root = filepath.ToSlash(filepath.Clean(found.root))
	case options.Literal:
		s.root = filepath.ToSlash(filepath.Dir(path))
	}
	if len(s.inputs) == 0 {
		s.info.Resumable, s.info.Unused, s.info.Notes = true, nil, []string{"no file matches, so there is nothing to read"}
		s.info.Unmatched = options.Choice.IfNone == ""
	}
	if options.Choice.PartitionRoot != "" {
		return s.addPartitionText()
	}
	if found.searched {
		findPartitionFields(s.inputs, found.root, options.CSV.AllText)
	}
	return nil
}

func (c *connection) SourceOf(ctx context.Context, paths []string, options connector.ReadOptions) (connector.Source, error) {
	s := &source{connection: c, path: "the source", options: options}
	s.search = func(ctx context.Context) (finding, error) {
		found := finding{files: make([]store.File, len(paths))}
		stat := store.StatMany(ctx, c.store, paths)
		return found, staged.InParallel(ctx, paths, func(i int, path string) (err error) {
			found.files[i], err = stat(ctx, path)
			return err
		})
	}
	return s.takeInventory(ctx, strings.Join(paths, "\x00"), s.addNamed)
}

func (s *source) addNamed(found finding) error {
	s.info = connector.SourceInfo{Ordered: true, Consecutive: true, Resumable: true, Unused: sourceFormatOptions}
	for _, file := range found.files {
		if file.Type != store.Regular {
			return fmt.Errorf("%s is not a file", file.Path)
		}
		if err := s.add(input{File: file}, format.Format{}); err != nil {
			return err
		}
	}
	return nil
}

// addFile adds a file, or those that are packed in it.
func (s *source) addFile(ctx context.Context, file store.File, fallback format.Format) (err error) {
	inputs := []input{{File: file}}
	if s.options.Archive != "" {
		inputs, err = s.unpack(ctx, inputs[0])
	}
	for _, in := range inputs {
		if err == nil {
			err = s.add(in, fallback)
		}
	}
	return err
}

func (s *source) add(file input, fallback format.Format) error {
	_, f := format.Split(s.options.Archive.Strip(file.name()))
	switch {
	case f.Known() && !s.options.FixedFormat:
	case fallback.Known():
		f, s.info.Unused = fallback, without(s.info.Unused, "format")
	case file.Type == store.Stream:
		f.Syntax = format.JSONLines
	default:
		return fault.Refuse("the name of %s does not tell its format: give --format (%s), or choose files with a pattern such as '*.jsonl'",
			file.name(), format.Choices)
	}
	if err := f.CheckReading(s.formatOptions()); err != nil {
		return err
	}
	if file.format = f; f.Indexed() && s.options.Archive != "" {
		return fault.Refuse("Parquet cannot be read from an archive: unpack %s first", file.Path)
	}
	s.inputs = append(s.inputs, file)
	s.info.Unused = without(s.info.Unused, f.ReadOptions()...)
	if file.Type == store.Stream {
		return nil
	}
	s.info.Resumable = true
	s.info.Files++
	s.info.Identities = append(s.info.Identities, s.store.Identify(file.Path))
	if s.options.Limit == 0 { // with one, there is no telling how much will be read
		s.info.Extent += file.Size
		s.info.Bytes += file.Size
	}
	return nil
}

func (s *source) formatOptions() format.Options {
	return format.Options{CSV: s.options.CSV, JSONEncoding: s.options.JSONEncoding}
}

func (s *source) Info() connector.SourceInfo {
	info := s.info
	if note := s.surveyNote.Load(); note != nil {
		info.Notes = append(slices.Clip(info.Notes), *note)
	}
	return info
}

func (s *source) Version(ctx context.Context) (string, error) {
	if !s.info.Resumable || s.version != "" {
		return s.version, nil
	}
	found, err := s.search(ctx)
	if err != nil {
		return "", err
	}
	return s.versionOf(found), nil
}

func (s *source) versionOf(found finding) string {
	digest := sha256.New()
	for _, file := range found.files {
		fmt.Fprintf(digest, "%q %d %d\n", s.store.Identify(file.Path), file.Size, file.Modified.UnixNano())
		if s.remote { // where times are whole seconds
			fmt.Fprintln(digest, file.Tag)
		}
	}
	return hex.EncodeToString(digest.Sum(nil))
}

func (s *source) Open(ctx context.Context, part connector.Part, position connector.Position) (connector.Reader, error) {
	var files run
	if err := staged.Decode(part, &files); err != nil {
		return nil, err
	}
	at := place{File: files.First}
	if err := staged.Decode(position, &at); err != nil {
		return nil, err
	}
	if files.End > len(s.inputs) {
		return nil, fmt.Errorf("%s has fewer files than when the run began: run again with --restart", s.path)
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	return &reader{source: s, run: files, at: at, life: life, end: end}, nil
}
