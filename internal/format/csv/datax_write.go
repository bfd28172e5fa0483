package csv

import (
	"bytes"
	"cmp"
	stdcsv "encoding/csv"
	"fmt"
	"strings"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/fault"
)

// SQL names the Rules by which DataX writes records as INSERT statements. All values are text, and each batch ends with a commit.
const SQL = "sql"

// givenNames returns those of the Header, which are as in a row of CSV.
func (o Options) givenNames() ([]string, error) {
	if o.Header == "" || o.Header == NoHeader {
		return nil, nil
	}
	names, err := stdcsv.NewReader(strings.NewReader(o.Header)).Read()
	if err != nil {
		return nil, fault.Refuse("--header %.60q is not names between commas, with quotes around any that has a comma or a quote", o.Header)
	}
	return names, nil
}

// appendRecordHeader appends the names that were given, as a row.
func (e *Encoder) appendRecordHeader(dst []byte) (_ []byte, err error) {
	names, err := e.options.givenNames()
	if err != nil || names == nil {
		return dst, err
	}
	row, start := doc.Begin(nil)
	for _, name := range names {
		row = doc.AppendString(doc.AppendName(row, doc.TypeString, ""), name)
	}
	return e.appendRecord(dst, doc.End(row, start))
}

// appendRecord appends the values of a document's fields, whatever their names and number.
func (e *Encoder) appendRecord(dst, document []byte) (_ []byte, err error) {
	count := 0
	for name, v := range doc.Fields(document) {
		if count++; count > 1 {
			if dst = e.endCell(dst); e.dialect.Delimiter == "" {
				return dst, &doc.Flaw{Reason: "the record has several cells, and there is no delimiter"}
			}
		}
		start := len(dst)
		if v.IsNull() {
			dst = append(dst, e.options.Null...)
		} else {
			dst, err = extjson.AppendText(dst, v, e.mode)
		}
		if err == nil && e.options.QuoteText != Never {
			dst, err = e.enclose(dst, start, e.quoteText || e.isFragile(dst[start:], count == 1))
		}
		if err != nil {
			flaw := doc.FlawOf(err)
			return dst, flaw.InField(name)
		}
	}
	return append(dst, e.lineEnd...), nil
}

// isFragile reports whether a reader would trim a cell without quotes, or take its row for an empty line or a comment.
func (*Encoder) isFragile(text []byte, first bool) bool {
	if len(text) == 0 {
		return first
	}
	start, end := text[0], text[len(text)-1]
	return first && start == '#' || start == ' ' || start == '\t' || end == ' ' || end == '\t'
}

// An insert spells records as statements.
type insert struct {
	start   string
	columns int
	// backslashes says that those in text have to be doubled, as for MySQL, whose names are in backticks.
	backslashes bool
}

func (o Options) insert() (insert, error) {
	names, err := o.givenNames()
	if err == nil && (names == nil || o.Table == "") {
		err = fault.Refuse("--csv-dialect sql needs --insert-into, and the names of the columns in --header")
	}
	quote := string(o.Quote.given(`"`))
	enclose := func(name string) string {
		if quote == "" {
			return name
		}
		return quote + strings.ReplaceAll(name, quote, quote+quote) + quote
	}
	for i := range names {
		names[i] = enclose(names[i])
	}
	return insert{"INSERT INTO " + enclose(o.Table) + " (" + strings.Join(names, ",") + ") VALUES(", len(names), quote == "`"}, err
}

func (e *Encoder) appendInsert(dst, document []byte, s *scratch) (_ []byte, err error) {
	count := 0
	dst = append(dst, e.insert.start...)
	for name, v := range doc.Fields(document) {
		if count++; count > 1 {
			dst = append(dst, ',')
		}
		if v.IsNull() {
			dst = append(dst, "NULL"...)
			continue
		}
		s.text, err = extjson.AppendText(s.text[:0], v, e.mode)
		if err == nil && bytes.IndexByte(s.text, 0) >= 0 {
			err = &doc.Flaw{Reason: "the text has a zero byte, which a statement cannot hold"}
		}
		if err != nil {
			flaw := doc.FlawOf(err)
			return dst, flaw.InField(name)
		}
		dst = append(dst, '\'')
		for _, c := range s.text {
			if dst = append(dst, c); c == '\'' || c == '\\' && e.insert.backslashes {
				dst = append(dst, c)
			}
		}
		dst = append(dst, '\'')
	}
	if count != e.insert.columns {
		return dst, &doc.Flaw{Reason: fmt.Sprintf("the record has %s, and the header %s", counted(count, "cell"), counted(e.insert.columns, "name"))}
	}
	return append(append(dst, ");"...), e.lineEnd...), nil
}

// prepareSQL works out what all statements have in common.
func (e *Encoder) prepareSQL() (err error) {
	var commitErr error
	e.insert, err = e.options.insert()
	e.batchEnd, commitErr = AppendEncoded(nil, []byte("commit;"+e.lineEnd), e.encoding.NewEncoder())
	return cmp.Or(err, commitErr)
}
