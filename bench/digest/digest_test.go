package digest_test

import (
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"dochaul/bench/digest"
)

const (
	header = "_id|at|gift|zip|note|to.city|items"
	table  = `6553f100005eedc0ffee0001|2024-01-02 03:04:05.006|1|00731|a "b"|Kraków|[{"price": {"$numberDecimal": "12.5"}}, {"qty": 2}]
ObjectId(6553f100005eedc0ffee0002)|2024-01-02T04:04:05+01:00|false|10731||Leeds|[{"tags":["x\ny"],"qty":null}]`
)

var originals = []string{
	`{"_id": {"$oid": "6553f100005eedc0ffee0002"}, "at": {"$date": "2024-01-02T03:04:05Z"}, "gift": false,
	  "zip": "10731", "note": null, "to": {"city": "Leeds"}, "items": [{"tags": ["x\ny"]}]}`,
	`{"_id": {"$oid": "6553f100005eedc0ffee0001"}, "at": {"$date": "2024-01-02T03:04:05.006Z"}, "gift": true,
	  "zip": "00731", "note": "a \"b\"", "to": {"city": "Kraków"}, "items": [{"price": {"$numberDecimal": "12.50"}}, {"qty": 2}]}`,
}

func sumOriginals(t *testing.T) (sum digest.Sum) {
	for _, text := range originals {
		var doc bson.Raw
		if err := bson.UnmarshalExtJSON([]byte(text), false, &doc); err != nil {
			t.Fatal(err)
		}
		sum.AddValues("docs", digest.Root.BSON(doc))
	}
	return sum
}

func sumTable(text string) (sum digest.Sum) {
	columns := digest.Columns(strings.Split(header, "|"))
	for line := range strings.SplitSeq(text, "\n") {
		sum.AddValues("docs", digest.Row(columns, strings.Split(line, "|")))
	}
	return sum
}

func TestATableEqualsItsDocuments(t *testing.T) {
	if err := sumOriginals(t).Expect(sumTable(table)); err != nil {
		t.Error(err)
	}
}

func TestEveryFlawShows(t *testing.T) {
	for name, replacements := range map[string][]string{
		"another key":        {"ee0001", "ee0003"},
		"a row more":         {"\n", "\n\n"},
		"lost milliseconds":  {"05.006", "05"},
		"another zone":       {"+01:00", "Z"},
		"a lost zero":        {"00731", "731"},
		"a lost false":       {"false", ""},
		"a nested value":     {"12.5", "12.51"},
		"a nested name":      {"price", "cost"},
		"swapped elements":   {`"price": {"$numberDecimal": "12.5"}`, `"qty": 2`, `"qty": 2`, `"price": 12.5`},
		"values across rows": {"Kraków", "Leeds", "Leeds", "Kraków"},
		"a field more":       {`"qty": 2`, `"qty": 2, "subType": "a"`},
		"a level more":       {`"qty": 2`, `"qty": {"base64": 2}`},
		"an apostrophe":      {"Leeds", "'Leeds"},
		"JSON that is cut":   {"null}]", "null}"},
	} {
		if sumOriginals(t).Expect(sumTable(strings.NewReplacer(replacements...).Replace(table))) == nil {
			t.Errorf("%s passed", name)
		}
	}
}
