package schema_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"dochaul/internal/doc"
	"dochaul/internal/schema"
)

func TestFieldsFindTheirColumnsInAnyOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	// The names share their starts, and end at each place in a word.
	names := []string{"", "\x01", "é"}
	for i := range 300 {
		names = append(names, strings.Repeat("a", i%20)+strconv.Itoa(i/20))
	}
	var columns []*schema.Column
	for _, name := range names {
		columns = append(columns, &schema.Column{Name: name, Path: doc.Field(name), Type: schema.Bool})
	}
	withFields := func(names ...string) []byte {
		document, start := doc.Begin(nil)
		for _, name := range names {
			document = append(doc.AppendName(document, doc.TypeBool, name), 1)
		}
		return doc.End(document, start)
	}
	binder, row := schema.NewBinder(columns), schema.NewRow(len(columns))
	for range 500 {
		want := r.Perm(len(names))[:r.IntN(1+r.IntN(len(names)))]
		var fields []string
		for _, i := range want {
			fields = append(fields, names[i])
		}
		if err := binder.Bind(row, withFields(fields...)); err != nil {
			t.Fatalf("%q: %v", fields, err)
		}
		if slices.Sort(want); !slices.Equal(slices.Collect(row.Filled()), want) {
			t.Fatalf("%q filled %v", fields, slices.Collect(row.Filled()))
		}
		for i, cell := range row.Cells {
			if cell.IsNull() == slices.Contains(want, i) {
				t.Fatalf("after %q, the cell of %q is %v", fields, names[i], cell)
			}
		}
		if stranger := names[r.IntN(len(names))] + "x"; !errors.Is(binder.Bind(row, withFields(append(fields, stranger)...)), schema.ErrMisfit) {
			t.Fatalf("%q has a column", stranger)
		}
	}
}
