package csv

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"golang.org/x/text/encoding"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/fault"
	"dochaul/internal/schema"
)

// Style is the kind of table that a CSV file is.
func Style() schema.Style { return schema.Style{Nesting: schema.Flat, Key: []string{"_id"}} }

// An Encoder spells documents as the rows of a table. It is safe for concurrent use.
type Encoder struct {
	dialect  Dialect
	options  Options
	mode     extjson.Mode
	encoding encoding.Encoding
	columns  []*schema.Column
	binder   *schema.Binder
	header   []byte
	lineEnd  Mark
	// nulls has a cell without a value, and its delimiter, for each column.
	nulls string
	// quoteBytes is the dialect's Quote.
	quoteBytes []byte
	// quoteText puts all text in quotes.
	quoteText bool
	// isMark is true for the bytes that put a cell in quotes, or unless the dialect is terse, that may.
	isMark [256]bool
	terse  bool
	// isWaryStart is true for the bytes that start a formula, a value, null or white space.
	isWaryStart [256]bool
	// plainTypes has a bit for each type whose text has no mark and is not that of null.
	plainTypes uint32
	// insert is for SQL, in which batchEnd follows the rows of each batch.
	insert   insert
	batchEnd []byte
}

// Sets of BSON types. The text of typedCells is meant to be read as more than text.
const (
	scalarCells uint32 = 1<<doc.TypeInt32 | 1<<doc.TypeInt64 | 1<<doc.TypeDouble | 1<<doc.TypeDecimal128 | 1<<doc.TypeBool | 1<<doc.TypeDate
	typedCells         = scalarCells | 1<<doc.TypeDocument | 1<<doc.TypeArray
)

// scratch is the memory that the rows of one batch share.
type scratch struct {
	row    *schema.Row
	number numeral
	text   []byte
}

// NewEncoder returns an encoder for a Flat or TopLevel table, or for none if the options have no Style.
// With a table, it heeds only "none" of Options.Header; the other forms describe a file that is read.
func NewEncoder(table *schema.Table, options Options, mode extjson.Mode) (*Encoder, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	table = cmp.Or(table, new(schema.Table))
	e := &Encoder{dialect: options.dialect(), options: options, mode: mode, columns: table.Columns, binder: schema.NewBinder(table.Columns)}
	e.encoding, _ = LookUpEncoding(options.Encoding)
	if e.dialect.Delimiter == "" && len(e.columns) > 1 {
		return nil, fault.Refuse("--delimiter none writes one column, and there are %d; choose one with --map", len(e.columns))
	}
	marks := e.dialect.marks() + string(e.dialect.Escape)
	e.nulls = strings.Repeat(options.Null+string(e.dialect.Delimiter), len(e.columns))
	e.terse, e.quoteBytes = e.dialect.terse(), []byte(e.dialect.Quote)
	e.lineEnd, e.quoteText = options.lineEnd(), options.QuoteText == Always || options.QuoteText == "" && options.Rules == DataFactory
	if len(e.columns) == 1 && !e.dialect.Literal { // a reader would take any of these for the delimiter
		marks += usualDelimiters
	}
	for _, mark := range []byte(marks) {
		e.isMark[mark] = true
	}
	for c := range e.isWaryStart {
		e.isWaryStart[c] = c <= ' ' || strings.IndexByte("'=@+"+valueStarts+byteOrderMark[:1]+options.Null, byte(c)) >= 0
	}
	if !strings.ContainsAny(marks, "+-.:") && !isValue([]byte(options.Null)) {
		e.plainTypes = scalarCells | 1<<doc.TypeObjectID
	}

	var err error
	header := []byte(MarkFor(e.encoding))
	switch {
	case options.Rules == SQL:
		err = e.prepareSQL()
	case options.Rules == DataX:
		header, err = e.appendRecordHeader(header)
	case options.Header == NoHeader:
	case e.dialect.Literal:
		header, err = e.appendLiteralHeader(header)
	default:
		header = e.appendHeader(header)
	}
	if err == nil {
		e.header, err = AppendEncoded(nil, header, e.encoding.NewEncoder())
	}
	if err != nil && !fault.IsRefusal(err) {
		err = fault.Refuse("the header cannot be written: %v", err)
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

// Header returns what a file starts with.
func (e *Encoder) Header() []byte { return e.header }

// appendHeader marks JSON columns by quotes that their names do not need. The
// mark shows only beside a name without quotes.
func (e *Encoder) appendHeader(dst []byte) []byte {
	names, canMark := make([][]byte, len(e.columns)), false
	for i, column := range e.columns {
		names[i], _ = e.escape([]byte(headerName(column.Path)), 0)
		canMark = canMark || column.Type != schema.JSON && !e.dialect.headerNeedsQuotes(names[i])
	}
	for i, name := range names {
		if e.dialect.headerNeedsQuotes(name) || canMark && e.columns[i].Type == schema.JSON {
			name = e.quote(name, 0)
		}
		dst = e.endCell(append(dst, name...))
	}
	return e.endLine(dst)
}

// endCell appends the delimiter.
func (e *Encoder) endCell(dst []byte) []byte {
	if delimiter := e.dialect.Delimiter; len(delimiter) == 1 {
		return append(dst, delimiter[0])
	}
	return append(dst, e.dialect.Delimiter...)
}

// appendNulls appends so many cells without a value.
func (e *Encoder) appendNulls(dst []byte, count int) []byte {
	if count == 0 {
		return dst
	}
	return append(dst, e.nulls[:count*(len(e.options.Null)+len(e.dialect.Delimiter))]...)
}

// endLine turns the delimiter after the last cell into a line end.
func (e *Encoder) endLine(dst []byte) []byte {
	return append(dst[:len(dst)-len(e.dialect.Delimiter)], e.lineEnd...)
}

// Seal appends the rows of a batch of valid BSON, and counts the cells that got
// an apostrophe. It passes to reject each document that no row can hold. The
// error is schema.ErrMisfit if one needs a wider table.
func (e *Encoder) Seal(dst []byte, batch *doc.Batch, reject func(index int, flaw doc.Flaw)) (out []byte, escaped int, err error) {
	s, encoder := &scratch{row: schema.NewRow(len(e.columns))}, e.encoding.NewEncoder()
	out = slices.Grow(dst, len(batch.Data))
	for i := range batch.Entries {
		var count int
		start := len(out)
		out, count, err = e.appendRow(out, batch.Doc(i), s)
		if err == nil && e.encoding != encoding.Nop {
			s.text = append(s.text[:0], out[start:]...)
			out, err = AppendEncoded(out[:start], s.text, encoder)
		}
		if err == nil {
			escaped += count
		} else if flaw, ok := errors.AsType[*doc.Flaw](err); ok {
			out = out[:start]
			reject(i, *flaw)
		} else {
			return dst, 0, err
		}
	}
	if len(out) > len(dst) {
		out = append(out, e.batchEnd...)
	}
	return out, escaped, nil
}

func (e *Encoder) appendRow(dst []byte, document []byte, s *scratch) (_ []byte, escaped int, err error) {
	if e.dialect.Positional {
		if e.insert.columns > 0 {
			dst, err = e.appendInsert(dst, document, s)
		} else {
			dst, err = e.appendRecord(dst, document)
		}
		return dst, 0, err
	}
	if err := e.binder.Bind(s.row, document); err != nil {
		return dst, 0, err
	}
	rowStart, next := len(dst), 0
	for i := range s.row.Filled() {
		v, column := s.row.Cells[i], e.columns[i]
		if v.IsNull() {
			continue
		}
		dst, next = e.appendNulls(dst, i-next), i+1
		start := len(dst)
		if e.dialect.Literal {
			dst, err = e.appendLiteral(dst, v)
		} else {
			dst, err = column.AppendText(dst, v, e.mode)
		}
		if err != nil {
			return dst, 0, doc.InField(err, column.Path.String())
		}
		if !e.dialect.Literal && (!e.isPlain(dst[start:], v.Type) || column.Tagged || column.Type == schema.JSON) {
			var added int
			dst, added = e.escape(dst, start)
			if escaped += added; e.needsQuotes(dst[start:], v, &s.number) {
				dst = e.quote(dst, start)
			}
		}
		dst = e.endCell(dst)
	}
	dst = e.appendNulls(dst, len(e.columns)-next)
	switch size, delimiter := len(dst)-rowStart, len(e.dialect.Delimiter); {
	case size > maxRowSize:
		return dst, 0, doc.TooLarge("CSV")
	case e.dialect.Literal && size > delimiter:
	case size == len(e.columns)*delimiter && e.dialect.Bare:
		return dst, 0, &doc.Flaw{Reason: "the row would be an empty line, which readers skip; give --null or a --quote"}
	case size == len(e.columns)*delimiter: // readers skip a row with nothing in it
		dst = slices.Insert(dst, rowStart, []byte(e.dialect.Quote+e.dialect.Quote)...)
	}
	return e.endLine(dst), escaped, nil
}

// isPlain is a quick test that passes most of the cells that need neither an apostrophe nor quotes.
func (e *Encoder) isPlain(text []byte, t doc.Type) bool {
	if t != doc.TypeString {
		return e.plainTypes>>t&1 != 0 && (t != doc.TypeDate || isDigit(text[0])) // a distant year has a sign
	}
	return len(text) > 0 && !e.isWaryStart[text[0]] && !e.hasMark(text)
}

// escape puts an apostrophe before dst[start:] if that needs one, and counts it.
func (e *Encoder) escape(dst []byte, start int) (_ []byte, added int) {
	if e.options.KeepFormulas || !needsApostrophe(dst[start:]) {
		return dst, 0
	}
	return slices.Insert(dst, start, apostrophe), 1
}

// needsQuotes reports whether the text of v would otherwise be cut up, or read as something else.
func (e *Encoder) needsQuotes(text []byte, v doc.Value, n *numeral) bool {
	if len(text) == 0 || text[0] <= ' ' || string(text) == e.options.Null || e.hasMark(text) || bytes.HasPrefix(text, []byte(byteOrderMark)) {
		return true
	}
	return typedCells>>v.Type&1 == 0 && typeOf(text, n) != Text
}

func (e *Encoder) hasMark(text []byte) bool {
	for _, c := range text {
		if e.isMark[c] {
			return e.terse || e.dialect.clashes(text) || e.dialect.Escape.clashes(text)
		}
	}
	return false
}

// quote puts dst[start:] in quotes, and doubles those in it.
func (e *Encoder) quote(dst []byte, start int) []byte {
	if e.dialect.Escape != "" {
		return e.escaped(dst, start)
	}
	quote, end := e.quoteBytes, len(dst)
	dst = append(dst, quote...)
	for piece := range bytes.SplitAfterSeq(dst[start:end], quote) {
		dst = append(append(dst, piece...), quote...)
	}
	return append(dst[:start], dst[end:]...)
}
