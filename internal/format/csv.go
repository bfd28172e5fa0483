package format

import (
	"cmp"
	"context"
	"io"

	"dochaul/internal/doc"
	"dochaul/internal/format/csv"
	"dochaul/internal/schema"
)

// rawText asks openContent for the bytes as they are, since CSV finds its own encoding.
const rawText doc.Encoding = 0

func (f Format) csvOptions(options Options) csv.Options {
	if f.Syntax == TSV {
		options.CSV.Delimiter = cmp.Or(options.CSV.Delimiter, "\t")
	}
	return options.CSV
}

func (f Format) csvEncoder(table *schema.Table, options Options) (Encoder, error) {
	rows, err := csv.NewEncoder(table, f.csvOptions(options), options.JSONMode)
	if err != nil {
		return nil, err
	}
	header := f.Compression.compress(nil, rows.Header())
	return &recordEncoder{compression: f.Compression, spell: rows.Seal, header: header, empty: header}, nil
}

// A Layout is what Survey found. It can be stored as JSON.
type Layout = csv.Layout

// Survey reads all of a file whose format does not state its types. For any other
// format it opens nothing and returns nil.
func (f Format) Survey(ctx context.Context, open func() (io.ReadCloser, error), options Options) (*Layout, error) {
	if !f.delimited() {
		return nil, nil
	}
	var opened []io.Closer
	defer func() {
		for _, closer := range opened {
			closer.Close()
		}
	}()
	return csv.Survey(ctx, func() (io.Reader, error) {
		file, err := open()
		if err != nil {
			return nil, err
		}
		opened = append(opened, file)
		content, err := openContent(&meter{file: file}, rawText)
		if err != nil {
			return nil, err
		}
		opened = append(opened, content)
		return content, nil
	}, options.CSV, f.Syntax == TSV)
}

// Unify makes the layouts of one source's files agree on their columns. It passes over nil.
func Unify(layouts []*Layout) {
	var surveyed []*Layout
	for _, layout := range layouts {
		if layout != nil {
			surveyed = append(surveyed, layout)
		}
	}
	csv.Unify(surveyed)
}

type csvReader struct {
	*csv.Reader
	content *content
	bounds  Bounds
	// seeks says that a reader can start anywhere without reading what precedes that.
	seeks bool
}

func readCSV(file io.Reader, span Span, at Position) (Reader, error) {
	content, err := openContent(&meter{file: file}, rawText)
	if err != nil {
		return nil, err
	}
	var text io.Reader = content
	seeker, seeks := file.(io.Seeker)
	if seeks = seeks && content.verbatim(); seeks {
		text = skippable{content, seeker}
	}
	rows, err := csv.NewReader(text, span.Layout, at.CSV)
	if err != nil {
		content.Close()
		return nil, err
	}
	rows.EndAt(span.To)
	return csvReader{rows, content, span.Bounds, seeks && span.Layout.Verbatim}, nil
}

func (r csvReader) skim(ctx context.Context, bytes int) error {
	if !r.seeks {
		return errWhole
	}
	return cmp.Or(ctx.Err(), r.Pass(bytes))
}

// A skippable is verbatim content that nothing has been read of, so that its start is also its present place.
type skippable struct {
	*content
	file io.Seeker
}

func (s skippable) Seek(offset int64, _ int) (int64, error) { return offset, s.seek(s.file, offset) }

func (r csvReader) Position() Position { return Position{CSV: r.Reader.Position()} }

func (r csvReader) Progress() int64 { return r.bounds.progress(r.content.raw.offset.Load()) }

func (r csvReader) Close() { r.content.Close() }
