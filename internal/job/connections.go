package job

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"dochaul/internal/fault"
	"dochaul/internal/lazyregexp"
)

// Connections maps names to connection strings. A name that is not in it is
// looked for in the environment, as DOCHAUL_CONNECTION_NAME.
type Connections map[string]string

// Define adds a connection given as NAME=VALUE.
func (c Connections) Define(definition string) error {
	name, value, ok := strings.Cut(definition, "=")
	if !ok || value == "" || name == "" || strings.Contains(name, ":/") || strings.Contains(name, ";") {
		return fault.Refuse("--connection takes NAME=VALUE, as in prod=mongodb://host")
	}
	c[name] = value
	return nil
}

// Has reports whether a connection has this name.
func (c Connections) Has(name string) bool {
	_, err := c.lookUp(name)
	return err == nil
}

// Find returns the connection with a name, in any letter case, as it was given.
func (c Connections) Find(name string) (string, bool) {
	spelled, _ := FindName(slices.Sorted(maps.Keys(c)), name)
	value := cmp.Or(c[spelled], os.Getenv(variableOf(name)))
	return value, value != ""
}

var notInVariable = lazyregexp.New(`[^\pL\pN]`)

const variablePrefix = "DOCHAUL_CONNECTION_"

// All returns the names of the connections, with those of the environment in lower case.
func (c Connections) All() []string {
	names := slices.Collect(maps.Keys(c))
	for _, variable := range os.Environ() {
		key, value, _ := strings.Cut(variable, "=")
		name, ok := strings.CutPrefix(key, variablePrefix)
		if ok && value != "" && !slices.ContainsFunc(names, func(other string) bool { return variableOf(other) == key }) {
			names = append(names, strings.ToLower(name))
		}
	}
	return names
}

// IsName reports whether text can be the name of a connection.
func IsName(text string) bool { return namePattern.MatchString(text) }

func variableOf(name string) string {
	return variablePrefix + strings.ToUpper(notInVariable.ReplaceAllString(name, "_"))
}

func (c Connections) lookUp(name string) (string, error) {
	if !namePattern.MatchString(name) {
		return "", fault.Refuse("what stands before the # is neither a connection string nor a name; start a path that has a # with ./")
	}
	if value, ok := c.Find(name); ok {
		return value, nil
	}
	return "", fault.Refuse("there is no connection named %s; define it with --connection %s=VALUE, --connections FILE or %s "+
		"(or start a path that has a # with ./)", name, name, variableOf(name))
}
