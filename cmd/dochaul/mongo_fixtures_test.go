package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"dochaul/internal/doc/extjson"
	"dochaul/internal/testenv"
	"dochaul/internal/testenv/mongotest"
)

// Server error codes that tests inject.
const (
	codeUnauthorized   = 13
	codeCursorNotFound = 43
)

// A deployment is one of the kinds of server in package mongotest.
type deployment = func(testing.TB) *mongotest.Server

// withMongo makes a test parallel, and gives it a shell and an empty database.
func withMongo(t *testing.T, server deployment) (shell, database) {
	t.Helper()
	t.Parallel()
	return newShell(t), newDatabase(t, server(t))
}

// A database is reached by the program through uri, and by the test directly.
type database struct {
	t      *testing.T
	server *mongotest.Server
	driver *mongo.Database
	uri    string
}

func newDatabase(t *testing.T, server *mongotest.Server) database {
	d := database{t, server, server.DB(t), server.URI}
	if server.Shards != nil {
		d.named("admin").command(`{enableSharding: %q, primaryShard: %q}`, d.driver.Name(), server.Shards[0])
	}
	return d
}

// sibling returns another empty database on the same server.
func (d database) sibling() database { return newDatabase(d.t, d.server) }

// proxied returns the same database, which the program reaches through a new proxy.
func (d database) proxied() (database, *mongotest.Proxy) {
	proxy := mongotest.NewProxy(d.t, d.server)
	d.uri = proxy.URI
	return d, proxy
}

// at returns the location of a collection or a pattern.
func (d database) at(name string) string { return d.uri + "#" + d.driver.Name() + "." + name }

// command runs a command in shell syntax.
func (d database) command(format string, args ...any) {
	d.t.Helper()
	check(d.t, d.driver.RunCommand(d.t.Context(), bsonOf(format, args...)).Err())
}

// named returns one of the server's own databases.
func (d database) named(name string) database {
	d.driver = d.server.Client.Database(name)
	return d
}

func (d database) query(format string, args ...any) []bson.Raw {
	d.t.Helper()
	cursor, err := d.driver.RunCommandCursor(d.t.Context(), bsonOf(format, args...))
	check(d.t, err)
	var documents []bson.Raw
	check(d.t, cursor.All(d.t.Context(), &documents))
	return documents
}

// lists checks which collections and views the database has, the server's own aside.
func (d database) lists(want ...string) {
	d.t.Helper()
	got, err := d.driver.ListCollectionNames(d.t.Context(), bsonOf(`{name: {$not: /^system|^dochaul.leases$/}}`))
	check(d.t, err)
	if slices.Sort(got); !slices.Equal(got, want) {
		d.t.Fatalf("the database has %q, want %q", got, want)
	}
}

// tool runs one of MongoDB's tools on the database, in the shell's folder.
func (d database) tool(sh shell, name string, args ...string) {
	d.t.Helper()
	cmd := exec.CommandContext(d.t.Context(), testenv.Tool(d.t, name), "--host="+d.server.Addr, "--db="+d.driver.Name())
	cmd.Args, cmd.Dir = append(cmd.Args, args...), sh.dir
	if output, err := cmd.CombinedOutput(); err != nil {
		d.t.Fatalf("%q: %v\n%s", cmd.Args, err, output)
	}
}

// A collection need not exist.
type collection struct {
	db   database
	name string
	// at is its location.
	at string
}

func (d database) collection(name string) collection { return collection{d, name, d.at(name)} }

func (c collection) namespace() string { return c.db.driver.Name() + "." + c.name }

// create takes the fields of a create command.
func (c collection) create(fields string) collection {
	c.db.t.Helper()
	c.db.command(`{create: %q, %s}`, c.name, fields)
	return c
}

func (c collection) index(specs ...string) collection {
	c.db.t.Helper()
	c.db.command(`{createIndexes: %q, indexes: [%s]}`, c.name, strings.Join(specs, ","))
	return c
}

// moving is held while a range moves, since a shard gives up one at a time.
var moving sync.Mutex

// shard spreads an empty collection over both shards, with the keys from middle on the second.
func (c collection) shard(key, middle string) collection {
	c.db.t.Helper()
	c.db.named("admin").command(`{shardCollection: %q, key: %s, collation: {locale: "simple"}}`, c.namespace(), key)
	moving.Lock()
	defer moving.Unlock()
	c.db.named("admin").command(`{moveRange: %q, min: %s, toShard: %q}`, c.namespace(), middle, c.db.server.Shards[1])
	return c
}

func (c collection) insert(documents ...bson.Raw) collection {
	c.db.t.Helper()
	_, err := c.db.driver.Collection(c.name).InsertMany(c.db.t.Context(), documents, options.InsertMany().SetBypassDocumentValidation(true))
	check(c.db.t, err)
	return c
}

func (c collection) drop() { c.db.command(`{drop: %q}`, c.name) }

// documents returns the documents in their natural order.
func (c collection) documents() []bson.Raw {
	c.db.t.Helper()
	return c.db.query(`{find: %q}`, c.name)
}

func (c collection) withoutIDs() []bson.Raw {
	c.db.t.Helper()
	return c.db.query(`{find: %q, projection: {_id: 0}}`, c.name)
}

// holds checks that the collection has exactly these bytes, in any order.
func (c collection) holds(want ...bson.Raw) {
	c.db.t.Helper()
	sameDocuments(c.db.t, c.documents(), want)
}

// definition describes the collection's type, options, indexes and shard key.
func (c collection) definition() string {
	c.db.t.Helper()
	var facts []string
	for _, entry := range c.db.query(`{listCollections: 1, filter: {name: %q}}`, c.name) {
		facts = append(facts, entry.Lookup("type").String(), entry.Lookup("options").String())
		if entry.Lookup("type").StringValue() != "view" {
			for _, index := range c.db.query(`{listIndexes: %q}`, c.name) {
				var fields bson.M // the server does not keep the order of an index's options
				check(c.db.t, bson.Unmarshal(index, &fields))
				facts = append(facts, fmt.Sprint(map[string]any(fields)))
			}
		}
	}
	const sharding = `{find: "collections", filter: {_id: %q}, projection: {_id: 0, key: 1, unique: 1}}`
	for _, entry := range c.db.named("config").query(sharding, c.namespace()) {
		facts = append(facts, entry.String())
	}
	slices.Sort(facts)
	return strings.Join(facts, "\n")
}

func (c collection) isDefinedAs(want string) {
	c.db.t.Helper()
	if got := c.definition(); got != want {
		c.db.t.Fatalf("%s is\n%s\nwant\n%s", c.name, got, want)
	}
}

// bsonOf builds a document from shell syntax.
func bsonOf(format string, args ...any) bson.Raw {
	text := fmt.Sprintf(format, args...)
	value, err := extjson.ParseShell(text)
	if err != nil {
		panic(fmt.Sprintf("%.200s: %v", text, err))
	}
	return value.Data
}

// bsonList builds the documents of a comma-separated list in shell syntax.
func bsonList(list string) (documents []bson.Raw) {
	values, _ := bson.RawArray(bsonOf("[%s]", list)).Values()
	for _, value := range values {
		documents = append(documents, value.Document())
	}
	return documents
}

// series builds n documents from a format that takes their number, counted from 0.
func series(n int, format string) []bson.Raw {
	documents := make([]bson.Raw, n)
	for i := range documents {
		documents[i] = bsonOf(format, i)
	}
	return documents
}

// writeBSON writes documents to a file as mongodump does, and returns its name.
func (s shell) writeBSON(name string, documents ...bson.Raw) string {
	s.t.Helper()
	var content strings.Builder
	for _, document := range documents {
		content.Write(document)
	}
	s.write(name, content.String())
	return name
}

func (s shell) readBSON(name string) (documents []bson.Raw) {
	s.t.Helper()
	for content := strings.NewReader(s.read(name)); content.Len() > 0; {
		document, err := bson.ReadDocument(content)
		check(s.t, err)
		documents = append(documents, document)
	}
	return documents
}

// sameDocuments compares bytes, in any order.
func sameDocuments(t *testing.T, got, want []bson.Raw) {
	t.Helper()
	sorted := func(documents []bson.Raw) []bson.Raw {
		return slices.SortedFunc(slices.Values(documents), func(a, b bson.Raw) int { return bytes.Compare(a, b) })
	}
	sameSequence(t, sorted(got), sorted(want))
}

func sameSequence(t *testing.T, got, want []bson.Raw) {
	t.Helper()
	i := 0
	for i < min(len(got), len(want)) && bytes.Equal(got[i], want[i]) {
		i++
	}
	if i < max(len(got), len(want)) {
		t.Fatalf("got %d documents, want %d; from number %d they differ:\n got %.1500s\nwant %.1500s",
			len(got), len(want), i, got[i:min(i+1, len(got))], want[i:min(i+1, len(want))])
	}
}

// delivered counts the documents that the server has returned to queries.
func delivered(proxy *mongotest.Proxy) (n int) {
	for _, command := range proxy.Commands("find", "getMore") {
		n += command.Returned
	}
	return n
}

// beforeNth returns a hook that calls do before it passes on the nth command of a name.
func beforeNth(n int, name string, do func()) mongotest.Hook {
	nth := mongotest.OnNth(n, name, mongotest.Drop)
	return func(command mongotest.Command) mongotest.Action {
		if nth(command) != mongotest.Pass {
			do()
		}
		return mongotest.Pass
	}
}

var loseCursor = mongotest.Fail(codeCursorNotFound, "cursor not found")

// saw checks that the proxy has had at least n commands of a name, so that a fault staged on the nth took place.
func saw(t *testing.T, proxy *mongotest.Proxy, n int, name string) {
	t.Helper()
	if got := len(proxy.Commands(name)); got < n {
		t.Fatalf("the server got %d %s commands, want at least %d", got, name, n)
	}
}

// rejected checks the keys of the rejects, in order, and that each reason has a phrase.
func (r result) rejected(phrase string, keys ...string) result {
	r.shell.t.Helper()
	var got []string
	for _, reject := range r.rejects() {
		if got = append(got, string(reject.Key)); !strings.Contains(reject.Reason, phrase) {
			r.fatalf("want %q in the reason %q", phrase, reject.Reason)
		}
	}
	if !slices.Equal(got, keys) {
		r.fatalf("the rejects have the keys %q, want %q", got, keys)
	}
	return r
}
