// Package mongo connects to MongoDB: standalone servers, replica sets and
// sharded clusters, and servers that speak its protocol, such as Azure Cosmos DB
// for MongoDB. An object's path is "database.collection".
package mongo

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
)

const kindName = "MongoDB"

// Kind returns the MongoDB connector.
func Kind() connector.Kind {
	return connector.Kind{
		Name:          kindName,
		Schemes:       []string{"mongodb", "mongodb+srv"},
		Address:       address,
		Open:          open,
		Path:          pathOf,
		Database:      namedDatabase,
		Fallback:      adminIfNamed,
		Escape:        func(name string) string { return name },
		Archiving:     archiving,
		SourceOptions: []string{"filter", "project", "sort", "skip", "limit", "aggregate"},
		TargetOptions: []string{"key", "partition-key", "throughput", "auto-id"},
	}
}

// address returns a URI's scheme and hosts. The driver's parser is no use here,
// since it looks up SRV records.
func address(uri string) (string, error) {
	scheme, rest, _ := strings.Cut(standardURI(uri), "://")
	authority := rest
	if end := strings.IndexAny(rest, "/?"); end >= 0 {
		authority = rest[:end]
	}
	user, hosts, hasUser := strings.Cut(authority, "@")
	if !hasUser {
		hosts = user
	}
	// Cosmos DB has a user and then an @ in an option's value. Any other @ ends a password.
	path, options, _ := strings.Cut(rest[len(authority):], "?")
	if hasUser {
		options, _, _ = strings.Cut(options, "=")
	}
	if strings.Contains(hosts+path+options, "@") || !validHosts(hosts) {
		return "", fault.Refuse("cannot tell the hosts in the connection string; it should look like " +
			"mongodb://USER:PASSWORD@HOST:PORT/?OPTIONS, with any of : / ? # @ %% in the password percent-encoded, " +
			"or with the password given as ${env:NAME}")
	}
	list := strings.Split(strings.ToLower(hosts), ",")
	slices.Sort(list)
	return scheme + "://" + strings.Join(list, ","), nil
}

func validHosts(hosts string) bool {
	for host := range strings.SplitSeq(hosts, ",") {
		_, port, _ := strings.Cut(host[strings.LastIndex(host, "]")+1:], ":")
		if host == "" || strings.Trim(port, "0123456789") != "" {
			return false
		}
	}
	return true
}

type store struct {
	client *client
	// deployment tells this cluster from a clone of it, whichever host names reached them.
	deployment string
}

func open(ctx context.Context, uri string) (connector.Store, error) {
	c, err := dial(ctx, uri)
	if err != nil {
		return nil, err
	}
	s := &store{client: c}
	switch server := c.server; {
	case c.account != "" && c.cosmos:
		s.deployment = "cosmos:" + c.account
	case c.routed():
		// Users who may not list the shards get one name for all clusters, which errs on the safe side.
		reply, _ := c.ask(ctx, "admin", bson.D{{Key: "listShards", Value: 1}})
		s.deployment, _ = reply.Lookup("shards", "0", "host").StringValueOK()
	case server.SetName != "":
		s.deployment = fmt.Sprint(server.SetName, slices.Sorted(slices.Values(server.Hosts)))
	case server.TopologyVersion != nil:
		s.deployment = server.TopologyVersion.ProcessID.Hex()
	}
	return s, nil
}

func (s *store) Close() error { return s.client.close() }

func (s *store) identity(c *collection) string {
	return fmt.Sprintf("mongodb:%s/%s/%s", s.deployment, c.namespace, c.uuid)
}

// List takes "", "database", "database.*" or "database.collection".
func (s *store) List(ctx context.Context, pattern string) ([]connector.Object, error) {
	db, wanted, _ := strings.Cut(pattern, ".")
	databases := []string{db}
	if db == "" {
		var err error
		if databases, err = s.client.databases(ctx); err != nil {
			return nil, err
		}
	}
	var objects []connector.Object
	for _, db := range databases {
		collections, err := s.client.collections(ctx, db, bson.D{}, true)
		if err != nil {
			return nil, err
		}
		for _, c := range collections {
			if c.name == wanted || (wanted == "" || wanted == "*") && !isInternal(c.name) {
				objects = append(objects, connector.Object{Path: c.String(), Name: c.name, Type: c.kind})
			}
		}
	}
	slices.SortFunc(objects, func(a, b connector.Object) int { return strings.Compare(a.Path, b.Path) })
	return objects, nil
}

// isInternal reports whether a collection is the server's or dochaul's own.
func isInternal(name string) bool {
	return strings.HasPrefix(name, "system.") || strings.HasPrefix(name, stagingPrefix) || name == leasesName
}

// A namespace names a collection.
type namespace struct{ db, name string }

func parseNamespace(path string) (namespace, error) {
	db, name, _ := strings.Cut(path, ".")
	if db == "" || name == "" {
		return namespace{}, fault.Refuse("name a collection after the #, as in #shop.orders, or all of a database with #shop.*")
	}
	if strings.ContainsAny(db, "/\\ \"$\x00") || strings.ContainsAny(name, "$\x00") {
		return namespace{}, fault.Refuse("%q has a character that MongoDB does not allow in a name", path)
	}
	return namespace{db, name}, nil
}

func (n namespace) String() string { return n.db + "." + n.name }

func missing(n namespace) error {
	return fault.Refuse("there is no collection %s; dochaul ls lists those that exist", n)
}
