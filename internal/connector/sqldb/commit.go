package sqldb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"dochaul/internal/connector"
)

func (t *target) Commit(ctx context.Context, load connector.Load) ([]string, error) {
	return nil, t.explain(t.commit(ctx, load), "finish %s", t)
}

func (t *target) commit(ctx context.Context, load connector.Load) error {
	stored, err := setupOf(load)
	if err != nil {
		return err
	}
	t.takeUp(load, stored)
	if err := t.evictAll(ctx); err != nil {
		return err
	}
	if stored.Route == routeProcedure {
		return t.transact(ctx, func(tx transaction) error { return t.deleteMarks(ctx, tx, load) })
	}
	found, err := t.describe(ctx, t.name)
	if err != nil {
		return err
	}
	if stored.Route == routeDirect {
		if found == nil {
			return connector.ErrGone
		}
		return t.transact(ctx, func(tx transaction) error { return t.conclude(ctx, tx, load, t.settle(found)) })
	}
	staging, err := t.lookUp(ctx, t.stagingName(load))
	switch {
	case err != nil:
		return err
	case staging == nil:
		return t.checkPublished(ctx, load, found)
	case found == nil:
		return t.publish(ctx, load, nil, t.rename(staging.tableName, t.name))
	case !load.Replace, stored.Route == routeCreate && t.levels != nil:
		return errors.New("the table was created by someone else during the load; copy again with a --mode")
	case stored.Route == routeCreate:
		return t.publish(ctx, load, nil, append([]string{t.drop(t.name)}, t.rename(staging.tableName, t.name)...))
	}
	return t.replaceRows(ctx, load)
}

// checkPublished tells a commit whose reply was lost from a load that is gone.
func (t *target) checkPublished(ctx context.Context, load connector.Load, found *table) error {
	receipt, err := t.getRecord(ctx, t.name, receiptTag(t.name))
	if err == nil && (found == nil || receipt == nil || receipt.Load != load.ID) {
		return connector.ErrGone
	}
	return err
}

// publish ends a hidden load: it writes rows if write is set, and then runs statements that
// take the staging table away. MySQL commits between them, and can repeat the first.
func (t *target) publish(ctx context.Context, load connector.Load, write func(transaction) error, definitions []string) error {
	return t.transact(ctx, func(tx transaction) error {
		if write != nil {
			if err := write(tx); err != nil {
				return err
			}
		}
		if err := t.putRecord(ctx, tx, t.name, receiptTag(t.name), record{Load: load.ID}); err != nil {
			return err
		}
		return t.conclude(ctx, tx, load, definitions)
	})
}

// conclude deletes a load's marks and runs its last statements.
func (t *target) conclude(ctx context.Context, tx transaction, load connector.Load, statements []string) error {
	if err := t.deleteMarks(ctx, tx, load); err != nil {
		return err
	}
	return run(ctx, tx, statements...)
}

// replaceRows gives the table the staged rows in place of its own. The table
// stays the same object, with its indexes, grants, triggers and views.
func (t *target) replaceRows(ctx context.Context, load connector.Load) error {
	staging, err := t.describe(ctx, t.stagingName(load))
	if staging == nil || err != nil {
		return cmp.Or(err, connector.ErrGone)
	}
	var found *table
	reshape := func(tx transaction) (err error) {
		if found, err = t.widenPublished(ctx, tx, load); err != nil {
			return err
		}
		if key := found.strictID(); key != nil && staging.primaryKey() == nil {
			return run(ctx, tx, t.admitNull(found, key)...)
		}
		return nil
	}
	// Where it can, the table changes its shape together with its rows, so that a failure leaves both.
	apart := t.traits().commitsDefinitions
	if apart {
		if err := t.transact(ctx, reshape); err != nil {
			return err
		}
	}
	err = t.publish(ctx, load, func(tx transaction) error {
		if !apart {
			if err := reshape(tx); err != nil {
				return err
			}
		}
		return t.moveRows(ctx, tx, found, staging)
	}, []string{t.drop(staging.tableName)})
	if v, _ := t.judge(err); v.blamesRow() {
		return oldRowsStay(v.message)
	}
	return err
}

// moveRows makes a table's rows those of its clone.
func (t *target) moveRows(ctx context.Context, tx transaction, found, staging *table) error {
	m := merge{dialect: t.dialect, table: found, from: t.traits().table(staging.tableName), asStored: true}
	m.given = filter(found.writable(), func(c *column) bool { return staging.column(c.name) != nil })
	if t.levels != nil {
		return t.replaceWithin(ctx, tx, m)
	}
	writes := []string{"DELETE FROM " + t.traits().table(t.name), m.insertAll()}
	if m.key = found.anchor(); m.key != nil {
		// Rows whose keys stay must never be deleted, or what refers to them would fail or follow.
		writes = []string{m.deleteOthers(), m.update(), m.insertNew()}
	}
	if err := t.checkReferences(ctx, tx, m); err != nil {
		return err
	}
	if err := run(ctx, tx, writes...); err != nil {
		return err
	}
	if orphans := t.traits().orphans; orphans != "" {
		if broken, err := anyRow(ctx, tx, fmt.Sprintf(orphans, literal(found.name))); broken || err != nil {
			return cmp.Or(err, oldRowsStay("a foreign key of theirs leads to no row"))
		}
	}
	// The clone has no triggers, so only now can one skip a row.
	var has, wants int64
	query := fmt.Sprintf("SELECT (SELECT %s FROM %s), (SELECT %[1]s FROM %[3]s)", t.traits().count, m.target(), m.from)
	if _, err := oneRow(ctx, tx, query, nil, &has, &wants); err != nil {
		return err
	}
	if has != wants {
		return oldRowsStay(fmt.Sprintf("its triggers leave it with %d rows in place of %d", has, wants))
	}
	return run(ctx, tx, t.settle(found)...)
}

// checkReferences fails if a row that another table refers to would go or change
// its key. The database might let that cascade, or not notice at all.
func (t *target) checkReferences(ctx context.Context, tx transaction, m merge) error {
	type reference struct {
		from tableName
		name string
	}
	q := t.traits()
	var r reference
	var own, wanted string
	// In these conditions, c is the table that refers.
	refers, stays := map[reference][]string{}, map[reference][]string{}
	err := eachRow(ctx, tx, q.referencesQuery, []any{m.table.schema, m.table.name}, []any{&r.from.schema, &r.from.name, &r.name, &own, &wanted}, func() {
		if r.from == m.table.tableName {
			return
		}
		refers[r] = append(refers[r], fmt.Sprintf("t.%s = c.%s", q.quote(wanted), q.quote(own)))
		stays[r] = append(stays[r], fmt.Sprintf("t.%s = w.%[1]s", q.quote(wanted)))
	})
	if err != nil {
		return err
	}
	for r := range refers {
		from := fmt.Sprintf("%s AS c JOIN %s AS t ON %s", q.table(r.from), m.target(), strings.Join(refers[r], " AND "))
		if m.key != nil {
			from += fmt.Sprintf(" WHERE NOT EXISTS (SELECT 1 FROM %s AS w WHERE %s AND %s)", m.from, m.match(), strings.Join(stays[r], " AND "))
		}
		if lost, err := anyRow(ctx, tx, from); lost || err != nil {
			return cmp.Or(err, oldRowsStay(t.path(r.from)+" refers to a row that they lack"))
		}
	}
	return nil
}

func oldRowsStay(reason string) error {
	return fmt.Errorf("the new rows break a constraint, so the old ones stay: %s; mend that and use --resume, or use --restart", reason)
}

func (t *target) Abort(ctx context.Context, load connector.Load) error {
	return t.explain(t.abort(ctx, load), "clean up after the load of %s", t)
}

func (t *target) abort(ctx context.Context, load connector.Load) error {
	stored, err := setupOf(load)
	if err != nil || load.Share != nil {
		return err
	}
	if marks, err := t.lookUp(ctx, t.name.beside(marksTable)); marks == nil || err != nil {
		return err
	}
	t.takeUp(load, stored)
	if err := t.evictAll(ctx); err != nil {
		return err
	}
	return t.unstage(ctx, load)
}

// unstage removes a load's marks and its staging table.
func (t *target) unstage(ctx context.Context, load connector.Load) error {
	staging, err := t.lookUp(ctx, t.stagingName(load))
	if err != nil {
		return err
	}
	return t.transact(ctx, func(tx transaction) error {
		if staging == nil {
			return t.deleteMarks(ctx, tx, load)
		}
		if err := t.deleteRecord(ctx, tx, t.name, load.ID); err != nil {
			return err
		}
		return t.conclude(ctx, tx, load, []string{t.drop(staging.tableName)})
	})
}

func (s *store) drop(n tableName) string { return "DROP TABLE " + s.traits().table(n) }
