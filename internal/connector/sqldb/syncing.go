package sqldb

import (
	"slices"

	"dochaul/internal/connector"
	"dochaul/internal/doc"
	"dochaul/internal/fault"
	"dochaul/internal/schema"
)

var _ connector.Syncable = (*target)(nil)

// isLogDetail reports whether a log's table may do without a field.
func isLogDetail(name []byte) bool {
	return string(name) == connector.SequenceField || string(name) == connector.TimeField
}

// logs reports whether a sync adds a row for each change, and mirrors whether it keeps one for each key.
func (t *target) logs() bool    { return t.syncing != nil && t.syncing.Log }
func (t *target) mirrors() bool { return t.syncing != nil && !t.syncing.Log }

// checkSyncable refuses a table, which may be missing, that could not take a sync's changes.
func (t *target) checkSyncable(found *table) error {
	switch {
	case t.mirrors() && t.unwound && t.keyFields == nil && (found == nil || found.primaryKey() == nil):
		return fault.Refuse("the rows of an unwound document share its key, so a sync cannot tell them apart in %s; "+
			"use --key to name the fields that identify a row", t)
	case found == nil || t.syncing == nil:
		return nil
	case t.logs():
		return t.checkLog(found)
	}
	key, err := t.keyOf(found)
	if err == nil && found.keyWithin(key) == nil {
		return fault.Refuse("%s has no unique index on %s, by which a sync finds its rows; create one, or use --key to name fields that have one",
			t, join(key, ", ", (*column).field))
	}
	return err
}

func (t *target) checkLog(found *table) error {
	finder := newFinder(found.columns)
	var sourceKey []*column
	for _, field := range t.newKey() {
		sourceKey = append(sourceKey, finder.column(found, field))
	}
	tellsChangesApart := func(c *column) bool {
		return c != nil && (c == finder.column(found, connector.SequenceField) || (c.isCounter() || c.fallback != "") && !slices.Contains(sourceKey, c))
	}
	for _, x := range found.indexes {
		if x.unique && !slices.ContainsFunc(x.columns, tellsChangesApart) {
			return fault.Refuse("the unique key %s of %s would refuse a document's second change; add %s to it, drop it, or name a new table",
				x.name, t, connector.SequenceField)
		}
	}
	if found.record == nil && finder.column(found, connector.OpField) == nil {
		return t.lacksOpColumn()
	}
	return nil
}

func (t *target) lacksOpColumn() error {
	return fault.Refuse("%s has no column %s, in which a sync tells what became of a row; add it as an integer", t, connector.OpField)
}

// column returns nil if the table that the finder is for has none for the field.
func (f finder) column(t *table, field string) *column {
	if i := f.find([]byte(field)); i >= 0 {
		return t.columns[i]
	}
	return nil
}

// isNumberedBeside reports whether the table numbers its own rows, and has columns for the fields of another key.
func (t *table) isNumberedBeside(fields []string) bool {
	primary, finder := t.primaryKey(), newFinder(t.columns)
	return primary != nil && slices.ContainsFunc(primary.columns, (*column).isCounter) &&
		!slices.ContainsFunc(fields, func(field string) bool { return finder.column(t, field) == nil })
}

// withKey gives a sync's new table the columns of its key, even if no document has had them yet.
func (t *target) withKey(logical *schema.Table) (*schema.Table, error) {
	if !t.mirrors() {
		return logical, nil
	}
	style, _ := t.styleOf(nil)
	nulls, start := doc.Begin(nil)
	for _, field := range style.Key {
		nulls = doc.AppendName(nulls, doc.TypeNull, field)
	}
	seen := schema.New(*style)
	if err := seen.Observe(doc.End(nulls, start)); err != nil {
		return nil, err
	}
	return seen.Table(*style, logical)
}

// A locator finds the fields of a key, as the target was when it was opened.
type locator struct {
	finder
	// key has the finder's answer for each of them.
	key []int
}

func (t *target) locatorFor(found *table) (l locator) {
	if found == nil {
		l.exact = map[string]int{}
		for i, field := range t.newKey() {
			l.exact[field], l.key = i, append(l.key, i)
		}
		return l
	}
	l.finder = newFinder(found.columns)
	key, _ := t.keyOf(found)
	for _, c := range key {
		l.key = append(l.key, slices.Index(found.columns, c))
	}
	return l
}

func (t *target) Locate(dst, row []byte) []byte {
	located, start := doc.Begin(dst)
	found := 0
	for _, wanted := range t.locator.key {
		for name, v := range doc.Fields(row) {
			if t.locator.find(name) == wanted {
				located, found = doc.AppendField(located, name, v), found+1
				break
			}
		}
	}
	if found == 0 || found < len(t.locator.key) {
		return dst
	}
	return doc.End(located, start)
}
