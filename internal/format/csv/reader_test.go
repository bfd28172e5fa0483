package csv_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"dochaul/internal/doc"
	"dochaul/internal/format/csv"
)

func utf16(text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return encoded
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const (
		clean = "_id,name,price\n1,Zoë,12.5\n2,Al,\n"
		rows  = "1,Zoë,12.5\n2,Al,\n"
		want  = `{"_id":1,"name":"Zoë","price":12.5}` + "\n" + `{"_id":2,"name":"Al","price":null}`
	)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, c := range map[string]struct {
		file    string
		options csv.Options
	}{
		"clean":                   {file: clean},
		"byte order mark":         {file: "\uFEFF" + clean},
		"CRLF":                    {file: with("\n", "\r\n")},
		"CR":                      {file: with("\n", "\r")},
		"CRLF written as text":    {file: with("\n", "\r\r\n")},
		"no last line end":        {file: strings.TrimSuffix(clean, "\n")},
		"semicolons":              {file: with(",", ";")},
		"tabs":                    {file: with(",", "\t")},
		"bars":                    {file: with(",", "|")},
		"decimal commas":          {file: with(",", ";", ".", ",")},
		"sep line":                {file: "sep=:\r\n" + with(",", ":")},
		"PowerShell's type":       {file: "#TYPE System.Object\r\n" + clean},
		"empty rows":              {file: "\n" + with("2,Al", "\n  \n,,\n2,Al") + ",,\n\n"},
		"title":                   {file: "Prices\n" + clean},
		"title and gap":           {file: "Prices, May\n\n" + with(",", ";")},
		"padded title":            {file: "Prices,,\n,,\n" + clean},
		"export details":          {file: "Exported by,Al\nOn,2024-01-02\n\n" + clean},
		"trailing separator":      {file: with("\n", ",\n")},
		"trailing in the header":  {file: "_id,name,price,\n" + rows},
		"trailing in the rows":    {file: with("5\n", "5,\n", ",\n", ",,\n")},
		"spaces after names":      {file: "_id ,name ,price \n" + rows},
		"space after separator":   {file: with(",", ", ", "Al", `"Al"`)},
		"space but before quotes": {file: with(",Al", `,"Al"`, ",", ", ")},
		"all in quotes":           {file: `"_id","name","price"` + "\n" + `"1","Zoë","12.5"` + "\n" + `"2","Al",""`},
		"all but null in quotes":  {file: `"_id","name","price"` + "\n" + `"1","Zoë","12.5"` + "\n" + `"2","Al",`},
		"text in quotes":          {file: `"_id","name","price"` + "\n" + `1,"Zoë",12.5` + "\n" + `2,"Al",`},
		"UTF-16":                  {file: utf16(clean, unicode.LittleEndian, unicode.UseBOM)},
		"UTF-16 big-endian":       {file: utf16(clean, unicode.BigEndian, unicode.UseBOM)},
		"UTF-16 without a mark":   {utf16(clean, unicode.LittleEndian, unicode.IgnoreBOM), csv.Options{Encoding: "utf-16le"}},
		"Windows-1252":            {with("ë", "\xeb"), csv.Options{Encoding: "windows-1252"}},
		"header's line":           {"a \"title,x,y\n\"open\n" + clean, csv.Options{Header: "3"}},
		"names given":             {rows, csv.Options{Header: "_id, name, price"}},
		"null as a word":          {with("Al,", "Al,NA"), csv.Options{Null: "NA"}},
	} {
		t.Run(name, func(t *testing.T) { same(t, read(t, c.file, c.options), want) })
	}
}

func TestUnclearFilesNameTheLineAndTheFlag(t *testing.T) {
	for name, c := range map[string]struct {
		file       string
		options    csv.Options
		line, hint string
	}{
		"title or header":       {file: "name\nSmith, Jo\nDoe,Al\n", line: "line 1:", hint: "--header 1 or --header 2"},
		"two header rows":       {file: "Who,,What,\nid,name,item,n\n1,a,b,2\n", line: "line 1:", hint: "--header 2"},
		"notes as wide":         {file: "Made by,Al\n\nid,name\n1,x\n", line: "line 1:", hint: "--header 3"},
		"title with a comma":    {file: "Report, March\nid,name\n1,x\n", line: "line 1:", hint: "--header 2"},
		"carets":                {file: "id^name\n1^x\n", line: "line 1:", hint: "'^'; give that as --delimiter"},
		"Hive's delimiter":      {file: "id\x01name\n1\x01x\n", line: "line 1:", hint: `'\x01'`},
		"full-width commas":     {file: "id，name\n1，x\n", line: "line 1:", hint: "'，'"},
		"no header":             {file: "1,Al\n2,Bo\n", line: "line 1:", hint: "--header none"},
		"no header, text first": {file: "Al,Oslo,36\nBo,Rome,41\n", line: "line 1:", hint: "--header none"},
		"no header, years":      {file: "Al,1985\nBo,\nCy,1990\n", line: "line 1:", hint: "--header none"},
		"no header, days":       {file: "Al,2024-01-02\nBo,2024-01-03\n", line: "line 1:", hint: "--header none"},
		"title over one column": {file: "Customers\n\nemail\na@b.c\n", line: "line 1:", hint: "--header 3"},
		"notes over text":       {file: "Made by,Al\n,\nname,city\nBo,Oslo\n", line: "line 1:", hint: "--header 3"},
		"sentence over text":    {file: "Made in May, by Al\nname,city\nBo,Oslo\n", line: "line 1:", hint: "--header 2"},
		"header on a blank":     {"a\n\nb\n", csv.Options{Header: "2"}, "line 2:", "--header"},
		"two delimiters":        {file: "a,b;c\n1,2;3\n", line: "line 1:", hint: "--delimiter"},
		"header is not UTF-8":   {file: "caf\xe9,b\n1,2\n", line: "line 1:", hint: "--encoding"},
		"UTF-16 without a mark": {file: utf16("a,b\n", unicode.LittleEndian, unicode.IgnoreBOM), line: "line 1:", hint: "--encoding"},
		"unclosed quote":        {file: "a,b\n\"x\ny\",1\n2,\"z\n3,4\n", line: "line 4:", hint: "never closed"},
		"too many columns":      {file: strings.Repeat("a,", 40_000), line: "line 1:", hint: "over 32768 columns"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := survey(t, c.file, c.options)
			if err == nil || !strings.HasPrefix(err.Error(), c.line) || !strings.Contains(err.Error(), c.hint) {
				t.Errorf("got %v, want %s and %s", err, c.line, c.hint)
			}
		})
	}
}

// endless repeats one letter.
type endless struct{}

func (endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat("x", min(len(p), 4096))), nil
}

func TestAnEndlessRowIsAnError(t *testing.T) {
	_, err := csv.Survey(t.Context(), func() (io.Reader, error) {
		return io.MultiReader(strings.NewReader("a,b\n1,2\n3,\""), endless{}), nil
	}, csv.Options{}, false)
	if err == nil || !strings.HasPrefix(err.Error(), "line 3: the row is longer than 64 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestASurveyPassesOnWhatStopsIt(t *testing.T) {
	cutShort := func() (io.Reader, error) {
		return io.MultiReader(strings.NewReader("a\n1\n"), iotest.ErrReader(io.ErrUnexpectedEOF)), nil
	}
	if _, err := csv.Survey(t.Context(), cutShort, csv.Options{}, false); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a file cut short gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := csv.Survey(ctx, opener([]byte("a\n1\n")), csv.Options{}, false); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelling gave %v", err)
	}
}

func TestColumnTypes(t *testing.T) {
	// The cells of a column, between spaces, and their values. No values means that all stay text.
	for cells, values := range map[string]string{
		"00731 412": "", "+4712345678 5": "", "1e5 12E3": "", "12345678901234567890": "", "-0 1": "", ".5 1.5": "", "1. 2": "",
		"01/02/2024": "", "2024-02-30": "", "2030-05-06T07:08:00+02:00": "", "2030-05-06T07:08:00.000001Z": "",
		"yes no": "", "true 1": "", "nan inf": "", "1,234 12,500": "", "1.234 12.500": "", "1,5 1.5": "", "1.234,5": "", "[] x": "",
		"0123456789abcdef01234567": "", "0.12345678901234567890123456789012345": "",

		"0 -2147483648":            `0 -2147483648`,
		"1 -9223372036854775808":   `{"$numberLong":"1"} {"$numberLong":"-9223372036854775808"}`,
		"1 1.0 -0.0 99.5":          `1 1.0 -0.0 99.5`,
		"9007199254740993 0.5":     `{"$numberLong":"9007199254740993"} 0.5`,
		"0.30000000000000004":      `0.30000000000000004`,
		"1.5e3 1E-07 NaN":          `1500.0 1E-07 {"$numberDouble":"NaN"}`,
		"1.10 1.1 2":               `{"$numberDecimal":"1.10"} {"$numberDecimal":"1.1"} {"$numberDecimal":"2"}`,
		"0.10000000000000001":      `{"$numberDecimal":"0.10000000000000001"}`,
		"1e+400 1e-400":            `{"$numberDecimal":"1E+400"} {"$numberDecimal":"1E-400"}`,
		"1,234 0,5":                `1.234 0.5`,
		"9,90":                     `{"$numberDecimal":"9.90"}`,
		"TRUE False true":          `true false true`,
		"[] {} 5":                  `[] {} 5`,
		`5 ""`:                     `5 ""`,
		`5 "6"`:                    `"5" "6"`,
		"2024-01-02":               `{"$date":"2024-01-02T00:00:00Z"}`,
		"2024-01-02_03:04:05+0000": `{"$date":"2024-01-02T03:04:05Z"}`,
	} {
		if values == "" {
			values = `"` + strings.ReplaceAll(cells, " ", `" "`) + `"`
		}
		file := "v\n" + strings.NewReplacer(" ", "\n", "_", " ").Replace(cells)
		same(t, read(t, file, csv.Options{Delimiter: ";"}), `{"v":`+strings.ReplaceAll(values, " ", "}\n"+`{"v":`)+"}")
	}
}

func TestNamesAndCells(t *testing.T) {
	for _, c := range []struct {
		file, want string
		options    csv.Options
	}{
		{file: "rgb.1,rgb[0],m.x\n20,10,y", want: `{"rgb":[10,20],"m":{"x":"y"}}`},
		{file: "a.0,a.1,a.2,b.c\n,5,,", want: `{"a":[null,5]}`},
		{file: "No.,Price (incl. tax),Size [1],[0]\n1,2,3,4", want: `{"No.":1,"Price (incl. tax)":2,"Size [1]":3,"[0]":4}`},
		{file: "sales.2023,sales.2024\n1,2", want: `{"sales.2023":1,"sales.2024":2}`},
		{file: "a,a.b,c.d\n1,2,3", want: `{"a":1,"a.b":2,"c":{"d":3}}`},
		{file: "a.0,a.b\n1,2", want: `{"a.0":1,"a.b":2}`},
		{file: "a,a.b,a.b.c\n1,,2", want: `{"a":1,"a.b":null,"a.b.c":2}`},
		{file: "a,a.b,a.b.c,a.d\n,,2,3", want: `{"a":{"b":{"c":2},"d":3}}`},
		{file: "a,a,a_2,a\n1,2,3,4", want: `{"a":1,"a_3":2,"a_2":3,"a_4":4}`},
		{file: ",a,,b\n0,1,2,3", want: `{"column_1":0,"a":1,"column_3":2,"b":3}`},
		{file: "land,2023,2024\nNO,1,2", want: `{"land":"NO","2023":1,"2024":2}`},
		{file: "a,b,c\n x ,5\" disk,\"[1,2]\"", want: `{"a":" x ","b":"5\" disk","c":"[1,2]"}`},
		{file: "a,b,c\n'=1,'x,'-5", want: `{"a":"=1","b":"'x","c":"'-5"}`},
		{file: "a,b\n1,true", options: csv.Options{AllText: true}, want: `{"a":"1","b":"true"}`},
		{file: "a,b\n\\N,x\n1,", options: csv.Options{Null: `\N`}, want: `{"a":null,"b":"x"}` + "\n" + `{"a":1,"b":""}`},
		{file: "n\trate\n1.200\t0,5", want: `{"n":"1.200","rate":"0,5"}`},
		{file: "n\tsum\n1.200\t1.234,50", want: `{"n":"1.200","sum":"1.234,50"}`},
		{file: "n\tsum\n1.200\t12,5 %", want: `{"n":"1.200","sum":"12,5 %"}`},
		{file: "n\tsum\n1.125\t1,234.50", want: `{"n":1.125,"sum":"1,234.50"}`},
		{file: "#TYPE System.Object\n\"Name\"\n\"a\"", want: `{"Name":"a"}`},
		{file: "land,2024-01-02\nNO,1", want: `{"land":"NO","2024-01-02":1}`},
		{file: "email\n\na@b.c\nd@e.f", want: `{"email":"a@b.c"}` + "\n" + `{"email":"d@e.f"}`},
		{file: "n\trate\n1.125\t0.5", want: `{"n":1.125,"rate":0.5}`},
		{file: "a,b\n"},
		{file: ""},
	} {
		same(t, read(t, c.file, c.options), c.want)
	}
}

func TestBadRowsAreFlawsWithTheirText(t *testing.T) {
	got := strings.Split(read(t, "a,b\n\" x \",1\n2,3,4\n5\n\"q\"r,6\ncaf\xe9,7\n\"y\r\nz\",8\n9\n", csv.Options{}), "\n")
	for i, want := range []string{
		`{"a":" x ","b":1}`,
		`line 3 "2,3,4": the row has 3 cells, and the table 2 columns`,
		`line 4 "5": the row has 1 cell, and`,
		`line 5 "\"q\"r,6": text follows a closing quote`,
		`line 6 "caf\xe9,7": the text is not UTF-8; give the file's --encoding`,
		`{"a":"y\r\nz","b":8}`,
		`line 9 "9"`,
	} {
		if !strings.HasPrefix(got[i], want) {
			t.Errorf("got %s, want %s", got[i], want)
		}
	}
	if got := read(t, "a\n\x81\n", csv.Options{Encoding: "windows-1252"}); !strings.Contains(got, "no character in its encoding") {
		t.Errorf("a byte that is no character gave %s", got)
	}
}

func TestTheHeaderOfAJoinedFileIsNoDocument(t *testing.T) {
	for _, mark := range []string{"", "\uFEFF"} {
		got := strings.Split(read(t, mark+"n,s\n1,x\n"+mark+"n,s\n2,y\n", csv.Options{}), "\n")
		if same(t, got[0]+got[2], `{"n":1,"s":"x"}{"n":2,"s":"y"}`); !strings.Contains(got[1], "repeats the header") {
			t.Errorf("got %s", got[1])
		}
	}
	same(t, read(t, "a,b\na,b\n", csv.Options{}), `{"a":"a","b":"b"}`)
}

func TestANoteNamesValuesThatStayText(t *testing.T) {
	for cells, want := range map[string]string{
		"13/01/2024|14/01/2024":             "v (line 2)",
		"13 Jan 2024|1 May 2024":            "v (line 2)",
		"1|2|n/a":                           "v (line 4)",
		"kg|1|2":                            "v (line 2)",
		"1|\"1,250.75\"":                    "v (line 3)",
		"$5|$7.50":                          "v (line 2)",
		"\"1,5\"|\"2,25\"":                  "v (line 2)",
		strings.Repeat("1|", 500) + "Total": "v (line 502)",
		"1|2":                               "",
		"Oslo|Lund|7":                       "",
		"00731|00412":                       "",
		`"1.5"|"2.5"`:                       "",
	} {
		layout, err := csv.Survey(t.Context(), opener([]byte("k,v\nx,"+strings.ReplaceAll(cells, "|", "\nx,"))), csv.Options{}, false)
		check(t, err)
		if got := layout.Note(); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%.40s has the note %q, want %q", cells, got, want)
		}
	}
}

func TestAChangedFileIsNotMisread(t *testing.T) {
	layout, err := survey(t, "a\n1\n", csv.Options{})
	check(t, err)
	if got := linesOf(readFrom(t, strings.NewReader("a\n1.5\n"), layout, csv.Position{})); !strings.Contains(got, "the file changed") {
		t.Errorf("got %s", got)
	}
}

func TestTabsWinInATabbedFile(t *testing.T) {
	const file = "a,b\tc\n1,2\t3\n"
	layout, err := csv.Survey(t.Context(), opener([]byte(file)), csv.Options{}, true)
	check(t, err)
	same(t, linesOf(readFrom(t, strings.NewReader(file), layout, csv.Position{})), `{"a,b":"1,2","c":3}`)
}

func TestUnifiedFilesAgree(t *testing.T) {
	for _, documents := range []map[string]string{
		{
			"zip,n\n412,1\n":      `{"zip":"412","n":{"$numberDecimal":"1"}}`,
			"n;zip\n1,50;00731\n": `{"n":{"$numberDecimal":"1.50"},"zip":"00731"}`,
		},
		{
			`n,"any"` + "\n" + `1,"[1,null]"`: `{"n":1,"any":[1,null]}`,
			`n,"any"` + "\n" + `2,"""text"""`: `{"n":2,"any":"text"}`,
			`n,"any"` + "\n" + `3,5`:          `{"n":3,"any":5}`,
			`n,any` + "\n" + `4,"""text"""`:   `{"n":4,"any":"\"text\""}`,
		},
		{"u.mail,x.y,\n1,2,": `{"u.mail":1,"x":{"y":2}}`, "u,u.mail\n3,4": `{"u":3,"u.mail":4}`},
	} {
		layouts := map[string]*csv.Layout{}
		for file := range documents {
			layout, err := csv.Survey(t.Context(), opener([]byte(file)), csv.Options{}, false)
			check(t, err)
			layouts[file] = layout
		}
		csv.Unify(slices.Collect(maps.Values(layouts)))
		for file, want := range documents {
			same(t, linesOf(readFrom(t, strings.NewReader(file), layouts[file], csv.Position{})), want)
		}
	}
}

func TestABatchKeepsToItsLimitAndCounts(t *testing.T) {
	const file = "a\n'=1\n'=2\n'=3\n"
	layout, err := survey(t, file, csv.Options{})
	check(t, err)
	reader, err := csv.NewReader(strings.NewReader(file), layout, csv.Position{})
	check(t, err)
	var batch doc.Batch
	check(t, reader.Read(t.Context(), &batch, doc.Limit{Docs: 2, Bytes: 1 << 20}))
	if batch.Len() != 2 || batch.Unescaped != 2 || !batch.Text || !batch.Valid {
		t.Errorf("got %+v", batch)
	}
}

func TestResumesFromEveryPosition(t *testing.T) {
	text := "Title\r\n\r\nid,note,n\r\n"
	for i := range 60 {
		text += fmt.Sprintf("%d,\"é\"\"\r\n%s\",1\r\n\r\nshort\r", i, strings.Repeat("x", i))
	}
	for _, file := range []string{text, "\uFEFF" + text, utf16(text, unicode.LittleEndian, unicode.UseBOM)} {
		layout, err := survey(t, file, csv.Options{})
		check(t, err)
		all := readFrom(t, strings.NewReader(file), layout, csv.Position{})
		if last := all[len(all)-1]; len(all) != 120 || last.line != 243 {
			t.Fatalf("got %d entries, the last on line %d", len(all), last.line)
		}
		for i, e := range all {
			for _, content := range []io.Reader{strings.NewReader(file), iotest.HalfReader(strings.NewReader(file))} {
				if rest := readFrom(t, content, layout, e.after); !slices.Equal(rest, all[i+1:]) {
					t.Fatalf("from %+v:\n%s", e.after, linesOf(rest))
				}
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"a,b.0,b.1\n1,\"x\"\"\",2024-01-02\n", "sep=;\r\nt\r\n\r\na;b\r\n1,5;TRUE", "k,\"j\"\n1,\"[1,null]\"\n2,{}",
		"a,a.b,a.0,\n[],,,\n,1e+3,,x", "\"a\",\"b\"\n\"1\",\"\"", "\xff\xfea\x00", "a, b\n'=1, -0.10",
	} {
		f.Add(seed, "", false)
		f.Add(seed, "1", true)
	}
	f.Fuzz(func(t *testing.T, file, header string, null bool) {
		options := csv.Options{Header: header}
		if null {
			options.Null = "1"
		}
		layout, err := survey(t, file, options)
		if options.Check() != nil || err != nil {
			return
		}
		all := readFrom(t, strings.NewReader(file), layout, csv.Position{})
		for _, e := range all {
			if strings.HasSuffix(e.text, "the file changed while it was being read") && !strings.Contains(file, "changed") {
				t.Fatalf("the reader disagrees with the survey: %s", e.text)
			}
		}
		if half := len(all) / 2; half > 0 && !slices.Equal(readFrom(t, strings.NewReader(file), layout, all[half-1].after), all[half:]) {
			t.Fatal("resuming gives other entries")
		}
	})
}
