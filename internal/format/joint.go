package format

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"dochaul/internal/doc"
	"dochaul/internal/format/csv"
)

// Joint reads a whole file that is to have segments of format f put after it,
// and returns what must go in between: a sealed line break, if the file lacks
// its last. It fails if the segments could not be read back from there.
func (f Format) Joint(ctx context.Context, file io.Reader, options Options) ([]byte, error) {
	errArray := errors.New("it is a JSON array, which cannot be continued")
	switch {
	case f.Syntax == JSONArray:
		return nil, errArray
	case f.StyleWith(options) != nil:
		return nil, errors.New("it is one table, whose columns are fixed")
	}
	raw, encoding := &meter{file: file}, f.Encoding()
	if f.delimited() {
		encoding = rawText
	}
	content, err := openContent(raw, encoding)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	switch {
	case content.compression != f.Compression:
		return nil, errors.New("it is not compressed as " + f.String() + " is")
	case content.recoded:
		return nil, errors.New("its text is UTF-16 or UTF-32")
	case f.delimited():
		return nil, checkEndOfRecords(content, options.CSV)
	}

	ends := &endsReader{reader: content, last: '\n'}
	reader := newDocumentReader(directFeed{ends}, raw, f.Encoding(), Bounds{}, Position{})
	for batch := new(doc.Batch); err == nil; {
		err = reader.Read(ctx, batch, doc.Limit{Docs: readSize, Bytes: chunkSize})
		if f.Syntax == JSONLines && ends.first == '[' {
			return nil, errArray
		}
	}
	switch {
	case !errors.Is(err, io.EOF):
		return nil, err
	case f.Syntax == JSONLines && ends.last != '\n':
		return f.Compression.seal("\n"), nil
	default:
		return nil, nil
	}
}

// checkEndOfRecords fails unless text ends with a whole record, and more can follow without a byte order mark.
func checkEndOfRecords(text io.Reader, options csv.Options) error {
	if named, _ := csv.LookUpEncoding(options.Encoding); csv.MarkFor(named) != "" {
		return errors.New("its text is UTF-16 or UTF-32")
	}
	ends, lineEnd := &endsReader{reader: text}, cmp.Or(options.LineEnd, "\n")
	_, err := io.Copy(io.Discard, ends)
	if err == nil && ends.last != lineEnd[len(lineEnd)-1] {
		err = errors.New("its last row has no end")
	}
	return err
}

// An endsReader remembers the first byte that is not blank space, and the last of all.
type endsReader struct {
	reader      io.Reader
	first, last byte
}

func (e *endsReader) Read(p []byte) (int, error) {
	n, err := e.reader.Read(p)
	if text := bytes.TrimSpace(p[:n]); e.first == 0 && len(text) > 0 {
		e.first = text[0]
	}
	if n > 0 {
		e.last = p[n-1]
	}
	return n, err
}
