package cosmos

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"strings"

	"dochaul/internal/connector"
	"dochaul/internal/connector/cosmos/rest"
)

// inspectRestored decides what a container that is there takes from a backup.
func (t *target) inspectRestored(c *rest.Container) error {
	like := t.options.Like
	if !t.options.Restoring || like == nil || like.Kind != kindName {
		return nil
	}
	var own struct{ DefaultTTL *int64 }
	if json.Unmarshal(c.Definition, &own) == nil && own.DefaultTTL != nil && t.options.Mode != connector.Overwrite {
		t.note("the container keeps its own defaultTtl of %d, by which restored items expire too", *own.DefaultTTL)
	}
	d, key, err := parseDefinition(like.Spec)
	switch {
	case err != nil:
		return err
	case t.info.Occupied && t.options.Mode != connector.Overwrite:
		if t.options.Mode != connector.Create {
			t.note("the container holds items, so it keeps its own definition and scripts")
		}
		return nil
	}
	t.found.Adopt = &d
	if !isKey(key.Paths, c.Key) {
		t.note("the container keeps its partition key %s, which cannot be changed", strings.Join(c.Key.Paths, ","))
	}
	var had, wanted struct{ UniqueKeyPolicy struct{ UniqueKeys []any } }
	_, _ = json.Unmarshal(c.Definition, &had), json.Unmarshal(d.Container, &wanted) // both have been parsed
	if fmt.Sprint(had) != fmt.Sprint(wanted) {
		t.note("the container keeps its own unique keys, which cannot be changed")
	}
	return nil
}

// complete gives a loaded container the rest of its definition. What the service declines is noted.
func (t *target) complete(ctx context.Context, c *rest.Container, s *setup) error {
	attempt := func(what string, err error) error {
		if isDeclined(err) {
			s.Notes = append(s.Notes, fmt.Sprintf("%s could not be restored: %v", what, err))
			return nil
		}
		return err
	}
	d := cmp.Or(s.Create, s.Adopt)
	if d == nil {
		return nil
	}
	if s.Adopt != nil {
		if err := attempt("the container's policies", t.adopt(ctx, c, d.Container)); err != nil {
			return err
		}
	}
	for _, scripts := range d.scripts() {
		for _, script := range *scripts.list {
			var given properties
			_ = json.Unmarshal(script, &given) // the service declines what is left of anything else
			id, _ := given["id"].(string)
			body, err := json.Marshal(given.withoutSystem())
			if err == nil {
				_, err = c.CreateScript(ctx, scripts.kind, body)
			}
			// Without an overwrite, one by that name is the container's own, or from an earlier try.
			if rest.Is(err, rest.Conflict) {
				if err = nil; t.options.Mode == connector.Overwrite {
					_, err = c.ReplaceScript(ctx, scripts.kind, id, body, "")
				}
			}
			if err := attempt("the "+scripts.noun+" "+id, err); err != nil {
				return err
			}
		}
	}
	return nil
}

// adopt gives a container the backup's indexes and, in an overwrite, its other policies that can be changed.
func (t *target) adopt(ctx context.Context, c *rest.Container, backedUp json.RawMessage) error {
	names := []string{"indexingPolicy"}
	if t.options.Mode == connector.Overwrite {
		names = append(names, "defaultTtl", "geospatialConfig", "computedProperties")
	}
	var defined, wanted properties
	if err := cmp.Or(json.Unmarshal(c.Definition, &defined), json.Unmarshal(backedUp, &wanted)); err != nil {
		return err
	}
	changed := false
	for _, name := range names {
		changed = changed || !reflect.DeepEqual(defined[name], wanted[name])
		if defined[name] = wanted[name]; wanted[name] == nil {
			delete(defined, name)
		}
	}
	body, err := json.Marshal(defined.withoutSystem())
	if err != nil || !changed {
		return err
	}
	return c.Replace(ctx, body)
}

func (p properties) withoutSystem() properties {
	maps.DeleteFunc(p, func(name string, _ any) bool { return isSystem(name) })
	return p
}

// resolvedBy returns the policy that has conflicts resolved by the new container's copy of a procedure.
func (t *target) resolvedBy(procedure string) json.RawMessage {
	policy, _ := json.Marshal(map[string]string{ // text always marshals
		"mode": "Custom", "conflictResolutionProcedure": "dbs/" + t.name.db + "/colls/" + t.name.name + "/sprocs/" + path.Base(procedure),
	})
	return policy
}
