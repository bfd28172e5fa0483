package schema_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/schema"
)

var (
	nested   = schema.Style{Nesting: schema.Nested, Key: []string{"_id"}, FoldCase: true}
	flat     = schema.Style{Nesting: schema.Flat, Key: []string{"_id"}}
	topLevel = schema.Style{Nesting: schema.TopLevel, Key: []string{"_id"}, FoldCase: true, MaxName: 8}
)

func parse(t *testing.T, text string) []byte {
	t.Helper()
	v, err := extjson.ParseShell(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v.Data
}

func observe(t *testing.T, style schema.Style, documents ...string) *schema.Schema {
	t.Helper()
	s := schema.New(style)
	for _, document := range documents {
		if err := s.Observe(parse(t, document)); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func tableOf(t *testing.T, s *schema.Schema, style schema.Style, published *schema.Table) *schema.Table {
	t.Helper()
	table, err := s.Table(style, published)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func describe(columns []*schema.Column) string {
	var all []string
	for _, c := range columns {
		text, inner := c.Name+" "+c.String(), c
		for inner.Element != nil {
			inner = inner.Element
		}
		if inner.Fields != nil {
			text += "<" + describe(inner.Fields) + ">"
		}
		all = append(all, text)
	}
	return strings.Join(all, ", ")
}

func manyKeys(n int) string {
	var keys strings.Builder
	for i := range n {
		fmt.Fprintf(&keys, "k%d: 1,", i)
	}
	return "{" + keys.String() + "}"
}

func TestTableIsTheNarrowestThatLosesNothing(t *testing.T) {
	for _, c := range []struct {
		style     schema.Style
		documents string
		want      string
	}{
		{nested, `{n: 4}|{n: null}`, "n int32"},
		{nested, `{n: 4}|{n: 6000000000}`, "n int64"},
		{nested, `{n: 6000000000}|{n: 0.5}`, "n double"},
		{nested, `{n: 9007199254740995}|{n: 0.5}`, "n text"},
		{nested, `{n: 9007199254740995}|{n: NumberDecimal("2.50")}`, "n decimal(38,2)"},
		{nested, `{n: NumberDecimal("1E+30")}|{n: NumberDecimal("1E-10")}`, "n text"},
		{nested, `{n: NumberDecimal("NaN")}`, "n text"},
		{nested, `{n: 0.5}|{n: NumberDecimal("1")}`, "n text"},
		{nested, `{n: 4}|{n: "many"}`, "n text"},
		{nested, `{n: 4}|{n: [4]}`, "n json"},
		{nested, `{r: /x/, b: BinData(0, "AA=="), o: BinData(3, "AA==")}`, "r json, b binary, o json"},
		{nested, `{tags: []}`, "tags list of text"},
		{nested, `{tags: []}|{tags: [5]}`, "tags list of int32"},
		{nested, `{parts: [{w: 1}, {w: 2, h: 3}], e: {}}`, "parts list of struct<w int32, h int32>, e json"},
		{nested, `{z: 1, x: 1}|{z: 1, y: 1, x: 1}`, "z int32, y int32, x int32"},
		{nested, `{City: "Bern"}|{city: "Oslo"}|{City_2: 1}`, "City_3 text, City_2 int32, city text"},
		{nested, `{m: ` + manyKeys(2001) + `}`, "m json"},
		{nested, `{_id: 1}|{_id: "1"}`, "_id text"},
		{nested, `{}`, "_id text"},
		{topLevel, `{_id: {a: 1}, ship: {to: "y"}, "": 1}`, "_id text, ship json, _ int32"},
		{topLevel, `{overlong_a: 1, overlong_b: 1}`, "overlo_2 int32, overlong int32"},
		{flat, `{rgb: [10, 20], ship: {to: 1}, "ship.to": 1}`, `rgb.0 text, rgb.1 text, ship.to text, "ship.to" text`},
		{flat, `{a: []}|{a: [1]}|{a: {"0": 1}}`, `a text, a."0" text, a.0 text`},
		{flat, `{a: [1, null]}`, "a json"},
	} {
		s := observe(t, c.style, strings.Split(c.documents, "|")...)
		if got := describe(tableOf(t, s, c.style, nil).Columns); got != c.want {
			t.Errorf("%.80s:\n got %s\nwant %s", c.documents, got, c.want)
		}
	}
}

func TestPublishedColumnsKeepTheirNamesAndNeverNarrow(t *testing.T) {
	first := tableOf(t, observe(t, topLevel, `{_id: 1, City: "x", due: ISODate("2027-01-02"), big: NumberLong(1), gone: true}`), topLevel, nil)
	stored, err := json.Marshal(first)
	var published schema.Table
	if err := errors.Join(err, json.Unmarshal(stored, &published)); err != nil {
		t.Fatal(err)
	}
	later := observe(t, topLevel, `{city: "y", _id: "a", due: null, big: 0.5}`, `{_id: "b"}`)
	second := tableOf(t, later, topLevel, &published)
	if got, want := describe(second.Columns), "_id text, City text, due timestamp, big text, gone bool, city_2 text"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if id := second.Columns[0]; id.Main != "number" || !id.Tagged {
		t.Errorf("the stored keys are numbers, so those must stay untagged: %+v", id)
	}
}

func TestTooManyTopLevelFieldsPointToRaw(t *testing.T) {
	style := schema.Style{MaxColumns: 10}
	if _, err := observe(t, style, manyKeys(11)).Table(style, nil); err == nil || !strings.Contains(err.Error(), "--raw") {
		t.Errorf("got %v", err)
	}
}

func TestKeysOfMixedTypesStayDistinct(t *testing.T) {
	for key, want := range map[string]string{
		`"58"`: "58", `58`: "number:58", `"number:58"`: "string:number:58", `"a:b"`: "a:b", `{a: 1}`: `json:{"a":1}`,
		`ObjectId("507d95d5719dbef170f15bf9")`: "objectId:507d95d5719dbef170f15bf9",
	} {
		v, _ := doc.Lookup(parse(t, "{k: "+key+"}"), "k")
		if got, err := schema.AppendKeyText(nil, v, "string"); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", key, got, err, want)
		}
	}
}

func TestFirstKeyAfterOnlyNullsIsAMisfit(t *testing.T) {
	style := schema.Style{Nesting: schema.Flat, Key: []string{"_id"}}
	key := tableOf(t, observe(t, style, `{_id: null}`), style, nil).Columns[0]
	if key.Fits(doc.Value{Type: doc.TypeInt32, Data: make([]byte, 4)}) {
		t.Error("the column takes keys of any type, so 1 and \"1\" would be one")
	}
}

func TestRepeatedFieldIsAFlawNotAMisfit(t *testing.T) {
	table := tableOf(t, observe(t, flat, `{a: {b: 1}}`), flat, nil)
	err := schema.NewBinder(table.Columns).Bind(schema.NewRow(1), parse(t, `{a: {b: 1, b: 2}}`))
	if flaw, ok := errors.AsType[*doc.Flaw](err); !ok || flaw.Path != "a.b" {
		t.Errorf("got %v", err)
	}
}

var scalars = []string{
	"null", "1", "NumberLong(2)", "9007199254740995", "0.5", `NumberDecimal("1.25")`, `NumberDecimal("1E-30")`, `NumberDecimal("1E+20")`,
	`"s"`, "true", `ISODate("2027-01-02")`, `ObjectId("507d95d5719dbef170f15bf9")`, `BinData(0, "AA==")`, "/x/",
}

func randomValue(r *rand.Rand, palette []string, depth int, isDocument bool) string {
	var items []string
	switch choice := r.IntN(6); {
	case isDocument || depth > 0 && choice == 0:
		for _, i := range r.Perm(4)[:r.IntN(4)] {
			items = append(items, []string{"_id", "a", "A", `"0"`}[i]+": "+randomValue(r, palette, depth-1, false))
		}
		return "{" + strings.Join(items, ",") + "}"
	case depth > 0 && choice == 1:
		for range r.IntN(3) {
			items = append(items, randomValue(r, palette, depth-1, false))
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	return palette[r.IntN(len(palette))]
}

// bindAll binds a document at every level, as an encoder does.
func bindAll(columns []*schema.Column, document []byte) error {
	row := schema.NewRow(len(columns))
	err := schema.NewBinder(columns).Bind(row, document)
	for i, cell := range row.Cells {
		err = errors.Join(err, bindInside(columns[i], cell))
	}
	return err
}

func bindInside(c *schema.Column, v doc.Value) (err error) {
	switch {
	case v.IsNull():
	case c.Type == schema.Struct:
		return bindAll(c.Fields, v.Data)
	case c.Type == schema.List:
		for _, element := range doc.Fields(v.Data) {
			if !c.Element.Fits(element) {
				return schema.ErrMisfit
			}
			err = errors.Join(err, bindInside(c.Element, element))
		}
	}
	return err
}

func TestEveryObservedDocumentFitsInAnyOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		style := []schema.Style{nested, flat, topLevel}[r.IntN(3)]
		palette := []string{"null", scalars[r.IntN(len(scalars))], scalars[r.IntN(len(scalars))]}
		documents := make([]string, 1+r.IntN(4))
		for i := range documents {
			documents[i] = randomValue(r, palette, 3, true)
		}
		table := tableOf(t, observe(t, style, documents...), style, nil)

		cut := r.IntN(len(documents))
		early, joined := observe(t, style, documents[:cut]...), observe(t, style, documents[cut:]...)
		tables := []*schema.Table{table}
		if style.Nesting != schema.Flat {
			tables = append(tables, tableOf(t, joined, style, tableOf(t, early, style, nil)))
		}
		if err := joined.Join(early); err != nil {
			t.Fatal(err)
		}
		if got, want := describe(tableOf(t, joined, style, nil).Columns), describe(table.Columns); got != want {
			t.Fatalf("%s joined at %d:\n got %s\nwant %s", documents, cut, got, want)
		}
		for i, table := range tables {
			for _, document := range documents[i*cut:] {
				if err := bindAll(table.Columns, parse(t, document)); err != nil {
					t.Fatalf("%s of %s, cut at %d, in table %d (%s): %v", document, documents, cut, i, describe(table.Columns), err)
				}
			}
		}
	}
}
