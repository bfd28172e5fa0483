package cosmos

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"dochaul/internal/connector"
	"dochaul/internal/connector/cosmos/rest"
	"dochaul/internal/doc"
	"dochaul/internal/fault"
)

var archiving = &connector.Archiving{
	ID: "cosmos-nosql", Encoding: doc.JSON, Database: databaseOf, Export: export, Import: importDefinition, Expiry: expiry,
}

func databaseOf(text string) (string, bool) {
	connection, _ := rest.ParseConnection(text) // address has met any error
	return escapeDots(connection.Database), connection.Database != ""
}

// A scriptList is the place of one kind of script in a definition.
type scriptList struct {
	kind rest.ScriptKind
	noun string
	list *[]json.RawMessage
}

func (d *definition) scripts() []scriptList {
	return []scriptList{
		{rest.Procedures, "stored procedure", &d.Procedures}, {rest.Triggers, "trigger", &d.Triggers}, {rest.Functions, "function", &d.Functions},
	}
}

func (d *definition) readScripts(ctx context.Context, c *rest.Container) error {
	for _, scripts := range d.scripts() {
		switch found, err := c.Scripts(ctx, scripts.kind); {
		case err == nil:
			*scripts.list = slices.DeleteFunc(append([]json.RawMessage{}, found...), isLease)
		case isDeclined(err):
			d.Unknown = append(d.Unknown, scripts.noun+"s")
		default:
			return err
		}
	}
	return nil
}

// isDeclined reports whether the service has answered that it will not do a thing.
func isDeclined(err error) bool {
	_, passing := fault.IsTransient(err)
	return !passing && errors.As(err, new(*rest.Error))
}

func export(spec json.RawMessage) (connector.Exported, error) {
	d, _, err := parseDefinition(spec)
	if err != nil {
		return connector.Exported{}, err
	}
	e := connector.Exported{Type: "container", Missing: d.Unknown}
	d.Unknown = nil
	e.Definition, err = json.Marshal(d)
	return e, err
}

func importDefinition(text json.RawMessage) (*connector.Definition, error) {
	_, _, err := parseDefinition(text)
	return &connector.Definition{Kind: kindName, Spec: text}, err
}

// expiry finds defaultTtl. Without that, an item's own ttl has no effect.
func expiry(spec json.RawMessage) (_ []connector.Expiry, without json.RawMessage, err error) {
	d, _, err := parseDefinition(spec)
	var members map[string]json.RawMessage
	var seconds *int64
	if err != nil || json.Unmarshal(d.Container, &members) != nil || json.Unmarshal(members["defaultTtl"], &seconds) != nil || seconds == nil {
		return nil, spec, err
	}
	delete(members, "defaultTtl")
	if d.Container, err = json.Marshal(members); err != nil {
		return nil, nil, err
	}
	without, err = json.Marshal(d)
	return []connector.Expiry{{Name: "the container's defaultTtl", Seconds: *seconds}}, without, err
}
