package format

import (
	"context"
	"errors"
	"fmt"
	"io"

	"dochaul/internal/doc"
)

// A framer finds the documents of one encoding.
type framer interface {
	// next consumes whatever precedes the next document and returns that, or
	// io.EOF. It moves the position past the document only if there is no error.
	next() (doc.Entry, error)
	// place names the position for a message.
	place() string
}

// A documentReader cuts JSON or BSON into documents, which it does not check.
type documentReader struct {
	encoding doc.Encoding
	raw      *meter
	bounds   Bounds
	// skimmed is the batch of documents that are only passed.
	skimmed doc.Batch
	window  window
	at      Position
	framer  framer
	err     error
}

// readDocuments takes a file that is not an io.Seeker for a stream, which may keep its reader waiting.
func readDocuments(file io.Reader, encoding doc.Encoding, span Span, at Position) (Reader, error) {
	raw := &meter{file: file}
	open := func() (*content, error) {
		opened, err := openContent(raw, encoding)
		if err == nil && encoding == doc.JSON {
			opened.assume(span.JSONEncoding)
		}
		return opened, err
	}
	seeker, ok := file.(io.Seeker)
	if !ok {
		return newDocumentReader(startFeed(open, at.Offset, true), raw, encoding, span.Bounds, at), nil
	}
	opened, err := open()
	switch {
	case err != nil:
		return nil, err
	case !opened.verbatim():
		open = func() (*content, error) { return opened, nil }
		return newDocumentReader(startFeed(open, at.Offset, false), raw, encoding, span.Bounds, at), nil
	}
	if err := opened.seek(seeker, at.Offset); err != nil {
		return nil, err
	}
	return newDocumentReader(directFeed{opened}, raw, encoding, span.Bounds, at), nil
}

func newDocumentReader(feed feed, raw *meter, encoding doc.Encoding, bounds Bounds, at Position) *documentReader {
	r := &documentReader{encoding: encoding, raw: raw, bounds: bounds, window: window{feed: feed, end: at.Offset}, at: at}
	if encoding == doc.BSON {
		r.framer = &bsonFramer{window: &r.window, at: &r.at}
	} else {
		r.framer = &jsonFramer{window: &r.window, at: &r.at}
	}
	return r
}

// Read does not wait long for a stream to fill the batch. Where the file is
// damaged, the documents before that place come first, then an error that begins by naming the place.
func (r *documentReader) Read(ctx context.Context, batch *doc.Batch, limit doc.Limit) error {
	batch.Reset(r.encoding)
	r.window.begin(ctx, batch.Data)
	for r.err == nil {
		if r.bounds.To > 0 && r.window.offset(r.window.pos) >= r.bounds.To {
			r.err = io.EOF
			break
		}
		entry, err := r.framer.next()
		if err != nil {
			r.err = r.locate(err)
			break
		}
		r.window.keep(entry.End)
		batch.Entries = append(batch.Entries, entry)
		if batch.Len() >= limit.Docs || entry.End >= limit.Bytes {
			break
		}
	}
	batch.Data = r.window.finish()
	r.at.Offset = r.window.end
	if err := ctx.Err(); err != nil || batch.Len() > 0 {
		return err
	}
	return r.err
}

func (r *documentReader) skim(ctx context.Context, bytes int) error {
	if _, seeks := r.window.feed.(directFeed); !seeks {
		return errWhole
	}
	return r.Read(ctx, &r.skimmed, doc.Limit{Docs: bytes, Bytes: bytes})
}

// locate turns a framer's error into the one that ends the reading, if any.
func (r *documentReader) locate(err error) error {
	switch {
	case errors.Is(err, errIdle):
		return nil
	case errors.Is(err, io.EOF):
		return io.EOF
	default:
		return fmt.Errorf("%s: %w", r.framer.place(), err)
	}
}

func (r *documentReader) Position() Position { return r.at }

func (r *documentReader) Progress() int64 { return r.bounds.progress(r.raw.offset.Load()) }

func (r *documentReader) Close() { r.window.feed.close() }
