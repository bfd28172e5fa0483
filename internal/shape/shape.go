// Package shape changes documents on their way to a target. It masks and drops
// values, then unwinds arrays, then transforms, then maps fields, all on raw BSON.
package shape

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"hash"
	"slices"
	"sync"
	"sync/atomic"

	"dochaul/internal/doc"
	"dochaul/internal/fault"
)

// RawField is the field that holds the whole document under Options.Raw.
const RawField = "document"

// Options say what to do to each document. Paths are those of the source.
type Options struct {
	Mask   []Mask
	Drop   []doc.Path
	Unwind []doc.Path
	// SkipEmpty makes no row of a document that has nothing to unwind.
	SkipEmpty bool
	// Transform may be nil.
	Transform Transform
	Map       []Mapping
	Columns   []Column
	Missing   Missing
	// Raw leaves the fields that Key names, and the document under RawField.
	Raw bool
	Key []string
	// MaskKey keys the hashes of masked values.
	MaskKey []byte
}

// Multiplies reports whether a document may become several rows.
func (o Options) Multiplies() bool {
	return o.Unwind != nil || o.Transform != nil && o.Transform.Multiplies()
}

// A Shaper applies Options. It is safe for concurrent use. A nil Shaper stands
// for leaving documents as they are.
type Shaper struct {
	// scrubs are the masks, then the drops. The last late of them hide a field
	// that a mapping reads, which renames it, so they wait until it has been read.
	scrubs []*scrub
	late   int
	// secrets are the scrubs that do more than rename.
	secrets   []*scrub
	unwinds   []*unwind
	transform Transform
	mapper    *mapper
	rawKey    []doc.Path
	// named lists the top-level fields at which the options' paths start.
	named []string
	pool  sync.Pool
}

// A sought path remembers whether any document has had it.
type sought struct {
	flag  string
	path  doc.Path
	found atomic.Bool
}

func (s *sought) find() {
	if !s.found.Load() { // reading, unlike writing, does not make cores contend
		s.found.Store(true)
	}
}

// New returns a shaper, which is nil if the options change nothing.
func New(options Options) (*Shaper, error) {
	s := &Shaper{transform: options.Transform}
	s.pool.New = func() any { return s.newWork(options.MaskKey) }
	options.Map = withColumns(options.Map, options.Columns)
	var err error
	if s.mapper, err = newMapper(options.Map, options.Missing); err != nil {
		return nil, err
	}
	for _, mask := range options.Mask {
		s.scrubs = append(s.scrubs, &scrub{sought: sought{flag: "--mask", path: mask.Path}, action: mask.action()})
	}
	var late []*scrub
	// A mapping that reads anything but the source's row cannot rename a field of it.
	canRename := s.transform == nil && !slices.ContainsFunc(options.Map, func(m Mapping) bool { return m.original })
	for _, path := range options.Drop {
		drop := &scrub{sought: sought{flag: "--drop", path: path}, action: dropValue}
		if canRename && s.mapper.readsWithin(path) {
			drop.renames, late = s.mapper.reads(path), append(late, drop)
		} else {
			s.scrubs = append(s.scrubs, drop)
		}
	}
	s.scrubs, s.late = append(s.scrubs, late...), len(late)
	s.secrets = slices.DeleteFunc(slices.Clone(s.scrubs), func(rule *scrub) bool { return rule.renames })
	for _, path := range options.Unwind {
		s.unwinds = append(s.unwinds, &unwind{sought{flag: "--unwind", path: path}, options.SkipEmpty})
	}
	if options.Raw {
		if s.rawKey, err = rawKey(options.Key); err != nil {
			return nil, err
		}
	}
	paths := slices.Concat(options.Drop, options.Unwind, s.rawKey)
	for _, mask := range options.Mask {
		paths = append(paths, mask.Path)
	}
	for _, mapping := range options.Map {
		paths = append(paths, mapping.Source)
	}
	for _, path := range paths {
		if len(path) > 0 {
			s.named = append(s.named, path[0].Name)
		}
	}
	if s.scrubs == nil && s.unwinds == nil && s.transform == nil && s.mapper == nil && !options.Raw {
		return nil, nil
	}
	return s, nil
}

// Names reports whether an option names a top-level field of the source.
func (s *Shaper) Names(field string) bool {
	return s != nil && (slices.Contains(s.named, field) || s.transform != nil && s.transform.Names(field))
}

func rawKey(names []string) (key []doc.Path, err error) {
	if names == nil {
		names = []string{"_id"}
	}
	for _, name := range names {
		path, err := doc.ParsePath(name)
		if err != nil || len(path) > 1 || path[0].Name == RawField {
			return nil, fault.Refuse("with --raw, --key must name top-level fields other than %q; --map can make one of %s", RawField, name)
		}
		key = append(key, path)
	}
	return key, nil
}

// Fills reports whether a mapping fills a top-level field.
func (s *Shaper) Fills(field string) bool {
	_, declared := doc.Lookup(s.declared(), field)
	return declared
}

// Renamed returns the top-level field that a mapping fills from one of the source, if that does not stay as well.
func (s *Shaper) Renamed(field string) string {
	if s == nil || s.mapper == nil {
		return field
	}
	for _, b := range s.mapper.root.children {
		if b.leaf != nil && slices.Equal(b.leaf.path, doc.Field(field)) && (!s.mapper.keepAll || b.leaf.renames) {
			return b.step.Name
		}
	}
	return field
}

// Hides reports whether some values must not be saved anywhere.
func (s *Shaper) Hides() bool { return s != nil && s.scrubs != nil }

// Unwinds reports whether a document may become several rows.
func (s *Shaper) Unwinds() bool {
	return s != nil && (s.unwinds != nil || s.transform != nil && s.transform.Multiplies())
}

// Raw reports whether each document is wrapped whole.
func (s *Shaper) Raw() bool { return s != nil && s.rawKey != nil }

// CheckHidden refuses a masked or dropped path that no document has had so far.
// A misspelt one would let its values through.
func (s *Shaper) CheckHidden() error {
	for _, rule := range s.scrubs {
		if !rule.found.Load() {
			return fault.Refuse("%s %s matches nothing in the source; dochaul schema shows the paths that exist", rule.flag, rule.path)
		}
	}
	return nil
}

// Notes names the unwound and mapped paths that no document has had so far.
func (s *Shaper) Notes() (notes []string) {
	if s == nil {
		return nil
	}
	var all []*sought
	for _, u := range s.unwinds {
		all = append(all, &u.sought)
	}
	if s.mapper != nil {
		for _, leaf := range s.mapper.leaves {
			all = append(all, &leaf.sought)
		}
	}
	for _, path := range all {
		if path.path != nil && !path.found.Load() {
			notes = append(notes, fmt.Sprintf("no document has %s, which %s names", path.path, path.flag))
		}
	}
	return notes
}

// Declared returns a document with each mapped field, of its declared type or
// null, so that a table has those columns even if no document fills them.
func (s *Shaper) Declared() []byte {
	if s.Raw() {
		return nil
	}
	return s.declared()
}

func (s *Shaper) declared() []byte {
	switch {
	case s == nil:
		return nil
	case s.mapper != nil && s.transform != nil && s.mapper.keepAll && s.mapper.base == nil && s.mapper.rest == nil:
		return overlay(s.transform.Declared(), s.mapper.root.appendDeclared(nil))
	case s.mapper != nil:
		return s.mapper.root.appendDeclared(nil)
	case s.transform != nil:
		return s.transform.Declared()
	}
	return nil
}

// overlay returns the fields of a document, which may be nil, that another lacks, and then those of the other.
func overlay(under, over []byte) []byte {
	if under == nil {
		return over
	}
	both, start := doc.Begin(nil)
	for name, v := range doc.Fields(under) {
		if _, covered := doc.Lookup(over, string(name)); !covered {
			both = doc.AppendField(both, name, v)
		}
	}
	for name, v := range doc.Fields(over) {
		both = doc.AppendField(both, name, v)
	}
	return doc.End(both, start)
}

// work is the memory that shaping one batch reuses.
type work struct {
	*Shaper
	mac hash.Hash
	key []byte
	// next takes each unwound row.
	next func(row []byte) error
	// spare holds a buffer for each step's output.
	spare [][]byte

	mapping mapping
	out     *doc.Batch
	entry   doc.Entry
	// start is where the rows of the present document begin in out.
	start int
}

func (s *Shaper) newWork(maskKey []byte) *work {
	w := &work{Shaper: s, mac: hmac.New(sha256.New, maskKey), mapping: newMapping(s.mapper)}
	w.next = w.emit
	if s.transform != nil {
		worker, emit := s.transform.Worker(), w.emit
		w.next = func(row []byte) error { return worker(row, emit) }
	}
	return w
}

// step runs build on the buffer of a step, and keeps what it grew to.
func (w *work) step(n int, build func(dst []byte) []byte) []byte {
	for len(w.spare) <= n {
		w.spare = append(w.spare, nil)
	}
	w.spare[n] = build(w.spare[n][:0])
	return w.spare[n]
}

// Apply resets out and fills it with the rows of a valid BSON batch. A document
// with a flaw gives none of its rows, and is passed to reject. Apply counts the others that have no rows.
func (s *Shaper) Apply(out, batch *doc.Batch, reject func(doc.Entry, doc.Flaw)) (filtered int) {
	w := s.pool.Get().(*work)
	defer s.pool.Put(w)
	out.Reset(doc.BSON)
	out.Valid, out.Origin = true, batch.Origin
	out.Data = slices.Grow(out.Data, len(batch.Data))
	w.out, w.mapping.origin = out, doc.AppendString(w.mapping.origin[:0], batch.Origin)
	for i, entry := range batch.Entries {
		rows := out.Len()
		w.entry, w.start = entry, len(out.Data)
		w.mapping.original = w.scrub(batch.Doc(i), s.scrubs[:len(s.scrubs)-s.late], 0)
		if err := w.unwind(w.mapping.original, 0); err != nil {
			out.Data, out.Entries = out.Data[:w.start], out.Entries[:rows]
			reject(entry, doc.FlawOf(err))
		} else if out.Len() == rows {
			filtered++
		}
	}
	w.out, w.mapping.original, w.mapping.whole, w.mapping.kept = nil, nil, nil, nil
	return filtered
}

// Scrub returns a copy of a valid document, masked and with fields dropped. A
// field that is only renamed stays, so that the same options can take it again.
func (s *Shaper) Scrub(document []byte) []byte {
	w := s.pool.Get().(*work)
	defer s.pool.Put(w)
	return slices.Clone(w.scrub(document, s.secrets, 0))
}

// emit maps a row and adds it to the output.
func (w *work) emit(row []byte) (err error) {
	if w.mapper != nil {
		early := len(w.scrubs) - w.late
		w.mapping.whole, w.mapping.kept = row, w.scrub(row, w.scrubs[early:], early)
		row = w.step(len(w.scrubs)+len(w.unwinds), func(dst []byte) []byte {
			dst, err = w.mapping.appendMapped(dst)
			return dst
		})
		if err != nil {
			return err
		}
	}
	out := w.out
	w.entry.Start = len(out.Data)
	if w.rawKey != nil {
		out.Data = w.appendRaw(out.Data, row)
	} else {
		out.Data = append(out.Data, row...)
	}
	w.entry.End = len(out.Data)
	out.Entries = append(out.Entries, w.entry)
	w.entry.Row++
	if len(out.Data)-w.start > doc.MaxSize {
		return &doc.Flaw{Reason: "the document's rows would take over 64 MiB; keep fewer fields with --map"}
	}
	return nil
}

func (s *Shaper) appendRaw(dst, row []byte) []byte {
	dst, start := doc.Begin(dst)
	for _, path := range s.rawKey {
		if v, ok := path.Find(row); ok {
			dst = doc.AppendField(dst, path[0].Name, v)
		}
	}
	return doc.End(doc.AppendField(dst, RawField, doc.Value{Type: doc.TypeDocument, Data: row}), start)
}
