package shape_test

import (
	"strings"
	"testing"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/shape"
)

// newShaper takes options as "flag value", between semicolons.
func newShaper(flags string) (s *shape.Shaper, err error) {
	options := shape.Options{MaskKey: []byte("key")}
	for flag := range strings.SplitSeq(flags, ";") {
		var path doc.Path
		switch name, value, _ := strings.Cut(strings.TrimSpace(flag), " "); name {
		case "map":
			var mapping shape.Mapping
			mapping, err = shape.ParseMapping(value)
			options.Map = append(options.Map, mapping)
		case "mask":
			var mask shape.Mask
			mask, err = shape.ParseMask(value)
			options.Mask = append(options.Mask, mask)
		case "drop":
			path, err = shape.ParsePath(value)
			options.Drop = append(options.Drop, path)
		case "unwind":
			path, err = shape.ParsePath(value)
			options.Unwind = append(options.Unwind, path)
		case "add-column":
			var column shape.Column
			column, err = shape.ParseColumn(value)
			options.Columns = append(options.Columns, column)
		case "raw":
			options.Raw = true
		}
		if err != nil {
			return nil, err
		}
	}
	return shape.New(options)
}

// apply returns a document's rows as JSON, or its flaw after "!".
func apply(t *testing.T, s *shape.Shaper, document string) string {
	t.Helper()
	parsed, err := extjson.ParseShell(document)
	if err != nil {
		t.Fatal(err)
	}
	var in, out doc.Batch
	in.Add(parsed.Data)
	var rows []string
	s.Apply(&out, &in, func(_ doc.Entry, flaw doc.Flaw) { rows = append(rows, "!"+flaw.Error()) })
	for i, entry := range out.Entries {
		row, err := extjson.AppendJSON(nil, out.Doc(i), extjson.Lossless)
		if err != nil || entry.Row != i {
			t.Fatalf("row %d is numbered %d: %v", i, entry.Row, err)
		}
		rows = append(rows, string(row))
	}
	return strings.Join(rows, " ")
}

func TestShapes(t *testing.T) {
	const (
		hex    = "592e07800000000000000000"
		legacy = `{u: BinData(3, "AAECAwQFBgcICQoLDA0ODw==")}`
		// Stored data joins on these, so they must never change.
		hashOfFive = `"24422eac17817d8ec71153022daa94c9"`
	)
	for _, c := range []struct{ flags, document, want string }{
		{"map color=store.bicycle.color:string", `{store: {bicycle: {color: "red"}}, x: 1}`, `{"color":"red"}`},
		{"map _id=id:objectid", `{id: "` + hex + `"}`, `{"_id":{"$oid":"` + hex + `"}}`},
		{"map _id.$oid=id", `{id: "` + hex + `"}`, `{"_id":{"$oid":"` + hex + `"}}`},
		{"map id = $._id.$oid", `{_id: ObjectId("` + hex + `")}`, `{"id":"` + hex + `"}`},
		{`map a.b=x[1].y; map a.c="p.q"; map l.2=x.0`, `{x: [7, {y: 8}], "p.q": 9}`, `{"a":{"b":8,"c":9},"l":[null,null,7]}`},
		{`map a=const("x:y"); map d=const("2027-01-02"):date; map all=$`, `{z: 1}`, `{"a":"x:y","d":{"$date":"2027-01-02T00:00:00Z"},"all":{"z":1}}`},
		{"map a.b=missing; map n:int", `{n: null}`, `{"n":null}`},
		{"map *; map a.n:long; map z=a.m", `{a: {n: 1, m: 2}, b: 3}`, `{"a":{"n":{"$numberLong":"1"},"m":2},"b":3,"z":2}`},
		{"map *; map a.1=b", `{a: [1, 2, 3], b: 9}`, `{"a":[1,9,3],"b":9}`},
		{"map *; map new=old; drop old", `{old: 1, b: 2}`, `{"b":2,"new":1}`},
		{"map *; map a.b=c", `{a: 5, c: 1}`, `!a: --map would put its fields in place of this int`},
		{"map a:int; map b:double; map c:decimal; map d:bool", `{a: "5.0", b: "0.1", c: 0.1, d: "TRUE"}`,
			`{"a":5,"b":0.1,"c":{"$numberDecimal":"0.1"},"d":true}`},
		{"map j:json; map s=o:string", `{j: "[1, {\"a\": 2}]", o: {a: 1}}`, `{"j":[1,{"a":2}],"s":"{\"a\":1}"}`},
		{"map t:unix-seconds", `{t: -1.5}`, `{"t":{"$date":{"$numberLong":"-1500"}}}`},
		{"map u:uuid-csharp", legacy, `{"u":{"$binary":{"base64":"AwIBAAUEBwYICQoLDA0ODw==","subType":"04"}}}`},
		{"map u:uuid", legacy, `!u: an old UUID does not say its byte order; use uuid-csharp, uuid-java or uuid-python`},
		{"map n:int", `{n: 2.5}`, `!n: the double 2.5 does not convert exactly to a whole number of 32 bits`},
		{"map n:int", `{n: 6000000000}`, `!n: the long 6000000000 does not convert exactly to a whole number of 32 bits`},
		{"map n:double", `{n: 9007199254740995}`, `!n: the long 9007199254740995 does not convert exactly to a double`},
		{"map j:json", `{j: "[1"}`, `!j: the string "[1" does not convert exactly to one JSON value`},
		{"map d:decimal", `{d: Infinity}`, `{"d":{"$numberDecimal":"Infinity"}}`},
		{"map j:json", `{j: "1, \"x\": 2"}`, `!j: the string "1, \"x\": 2" does not convert exactly to one JSON value`},

		{`map a=const(")"):string; map t:time("d.M.yyyy"):format("yyyy")`, `{t: "2.1.2027"}`, `{"a":")","t":"2027"}`},
		{"map *:string; map n:int", `{n: "1", b: true}`, `{"n":1,"b":"true"}`},
		{"map t=t.$date; map s=s.$oid; map o=o.$oid", `{t: new Date(5), s: "own", o: {x: 1}}`, `{"t":{"$numberLong":"5"},"s":"own"}`},
		{"add-column a=x=y; add-column c=$$COLUMN:a", `{a: 1, b: 2}`, `{"a":"x=y","b":2,"c":1}`},
		{"drop l.p; unwind l; map all=original(l); map p=l.p", `{l: [{p: 1, q: 2}]}`, `{"all":[{"q":2}]}`},

		{"unwind i", `{k: 1, i: [1, 2]}`, `{"k":1,"i":1} {"k":1,"i":2}`},
		{"unwind i", `{k: 1, i: []}`, `{"k":1,"i":null}`},
		{"unwind i", `{k: 1}`, `{"k":1}`},
		{"unwind a.i; unwind a.i.t; map t=a.i.t", `{a: {i: [{t: [1, 2]}, {t: [3]}]}}`, `{"t":1} {"t":2} {"t":3}`},
		{"unwind i; map i:int", `{i: [1, "x"]}`, `!i: the string "x" does not convert exactly to a whole number of 32 bits`},

		{"drop l.p; drop top", `{l: [{p: 1, q: 2}, [{p: 3}], 4], top: 1}`, `{"l":[{"q":2},[{}],4]}`},
		{"drop l.0", `{l: [1, 2]}`, `{"l":[null,2]}`},
		{"mask u.mail=null", `{u: 1, "u.mail": 2, "u.mailed": 3, "u.x.mail": 4}`, `{"u":1,"u.mail":null,"u.mailed":3,"u.x.mail":4}`},
		{"drop u", `{"u.Tel.": 1, "u[0]": 2, us: 3}`, `{"us":3}`},
		{"drop l.p; drop m.1", `{"l.0.p": 1, "l[1].q": 2, "l.2": {p: 3}, "m.0": 4, "m[1]": 5}`, `{"l[1].q":2,"l.2":{},"m.0":4}`},
		{"map *; map new=old; drop old", `{old: 1, "old.x": 2}`, `{"old.x":2,"new":1}`},
		{"mask l.p=null", `{l: [{p: {x: 1}}]}`, `{"l":[{"p":null}]}`},
		{"mask a=hash; mask b=hash", `{a: 5, b: [5.0, null]}`, `{"a":` + hashOfFive + `,"b":[` + hashOfFive + `,null]}`},
		{"mask a=hash; map b=a", `{a: 5}`, `{"b":` + hashOfFive + `}`},
		{"drop s; raw", `{s: 1, _id: 2}`, `{"_id":2,"document":{"_id":2}}`},
	} {
		s, err := newShaper(c.flags)
		if err != nil {
			t.Errorf("%s: %v", c.flags, err)
		} else if got := apply(t, s, c.document); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.flags, got, c.want)
		}
	}
}

func TestManyMappingsGiveWhatFewDo(t *testing.T) {
	const document = `{a: 1, a: 2, list: [{x: 3}, 4], object: {"0": 5, y: 6}, z: 7}`
	few := `map *; map z=a; map b=list.0.x; map c=list."1"; map d=object.0; map object.y=list.1; map e=z.y`
	many := few
	for _, name := range strings.Fields("i j k l m n o p q") {
		many += strings.ReplaceAll("; map N=N; map object.N=object.N; map NN=list.0.N", "N", name)
	}
	for _, flags := range []string{few, many} {
		s, err := newShaper(flags)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range [][2]string{
			{document, `{"a":1,"a":2,"list":[{"x":3},4],"object":{"0":5,"y":4},"z":1,"b":3,"d":5}`},
			{`{a: 8}`, `{"a":8,"z":8}`},
		} {
			if got := apply(t, s, c[0]); got != c[1] {
				t.Errorf("%s gives %s, want %s", flags, got, c[1])
			}
		}
	}
}

func TestWrongOptionsAreRefused(t *testing.T) {
	for _, flags := range []string{
		"map a=", "map =b", "map a=b:money", "map a=const()", "map a=const(1, 2)", "map a=const(1", "map a.99999=b",
		"map a=x; map a=y", "map a=x; map a.b=y", "map a.b=x; map a=y", "map a.0=x; map a.b=y",
		"map $=a; map $=b", "map a=original(b", `map a:time(5)`, `map a:time("a", "b")`, `map a:format("q")`, "add-column a", "mask a", "mask a=blur", "drop a..b",
	} {
		if _, err := newShaper(flags); err == nil {
			t.Errorf("%s was accepted", flags)
		}
	}
}

func TestPathsThatMatchNothingAreReported(t *testing.T) {
	s, err := newShaper("mask email=null; drop ssn; unwind items; map x=y")
	if err != nil {
		t.Fatal(err)
	}
	apply(t, s, `{email: "a", y: 1}`)
	if err := s.CheckHidden(); err == nil || !strings.Contains(err.Error(), "--drop ssn") {
		t.Errorf("got %v", err)
	}
	apply(t, s, `{ssn: 1}`)
	if err, notes := s.CheckHidden(), s.Notes(); err != nil || len(notes) != 1 || !strings.Contains(notes[0], "items") {
		t.Errorf("got %v and %q", err, notes)
	}
}
