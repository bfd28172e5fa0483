package cosmostest

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
)

var scriptFeeds = map[string]string{"sprocs": "StoredProcedures", "triggers": "Triggers", "udfs": "UserDefinedFunctions"}

// PutScript stores a script, such as {"id":"f","body":"function(){}"}, among "sprocs", "triggers" or "udfs".
func (c *Container) PutScript(kind, definition string) {
	defer c.server.lock()()
	if scriptFeeds[kind] == "" {
		panic("cosmostest: there are no scripts of kind " + kind)
	}
	if outcome := c.writeScript(kind, []byte(definition), true); outcome.failed() {
		must(outcome)
	}
}

// Scripts returns the "sprocs", "triggers" or "udfs" without their system properties, oldest first.
func (c *Container) Scripts(kind string) (list []string) {
	defer c.server.lock()()
	for _, script := range c.scripts[kind] {
		list = append(list, string(script.document.without("_rid").without("_self").without("_etag").without("_ts").text()))
	}
	return list
}

func (c *Container) scriptIndex(kind, name string) int {
	return slices.IndexFunc(c.scripts[kind], func(script *resource) bool { return script.named(name) })
}

func (c *Container) serveScripts(r *Request) *reply {
	kind := r.resourceType()
	switch i := c.scriptIndex(kind, r.name()); {
	case r.lists():
		return c.server.list(r, c.rid, scriptFeeds[kind], texts(c.scripts[kind]))
	case r.creates():
		return c.writeScript(kind, r.Body, r.flag("x-ms-documentdb-is-upsert"))
	case r.name() == "":
	case i < 0:
		return notFound()
	case r.Method == http.MethodGet:
		return c.scripts[kind][i].answer(http.StatusOK)
	case (r.Method == http.MethodPut || r.Method == http.MethodDelete) && checkMatch(r.Header.Get("If-Match"), c.scripts[kind][i].etag) != nil:
		return checkMatch(r.Header.Get("If-Match"), c.scripts[kind][i].etag)
	case r.Method == http.MethodPut:
		if string(unquote(lookup(r.Body, "id"))) != c.scripts[kind][i].id {
			return badRequest("The id in the body is not that of the script.")
		}
		return c.writeScript(kind, r.Body, true)
	case r.Method == http.MethodDelete:
		c.scripts[kind] = slices.Delete(c.scripts[kind], i, i+1)
		return answer(http.StatusNoContent, nil)
	case r.Method == http.MethodPost && kind == "sprocs":
		return notPlayed("stored procedures")
	}
	return notAllowed()
}

func (c *Container) writeScript(kind string, text []byte, mayReplace bool) *reply {
	definition, id, refused := parseResource(text)
	if refused = cmp.Or(refused, checkScript(kind, definition)); refused != nil {
		return refused
	}
	status, i := http.StatusOK, c.scriptIndex(kind, id)
	if i < 0 {
		rid := slices.Concat(c.rid, c.server.newID(), resourceID{0, 0, 0, 0x80})
		status, i = http.StatusCreated, len(c.scripts[kind])
		c.scripts[kind] = append(c.scripts[kind], &resource{id: id, rid: rid, self: c.self + kind + "/" + rid.String() + "/"})
	} else if !mayReplace {
		return conflict()
	}
	c.server.define(c.scripts[kind][i], definition)
	return c.scripts[kind][i].answer(status)
}

func checkScript(kind string, definition object) *reply {
	isOneOf := func(name string, values ...string) bool {
		return slices.Contains(values, strings.ToLower(string(unquote(definition.get(name)))))
	}
	if isOneOf("body", "") {
		return badRequest("The script has no body.")
	}
	if kind == "triggers" && (!isOneOf("triggerType", "pre", "post") || !isOneOf("triggerOperation", "all", "create", "update", "replace", "delete")) {
		return badRequest("The trigger needs a valid triggerType and triggerOperation.")
	}
	return nil
}
