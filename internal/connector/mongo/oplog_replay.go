package mongo

import (
	"context"
	"encoding/json"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"dochaul/internal/connector"
	"dochaul/internal/doc"
)

const errRolledOver = connector.NoHistory("the oplog no longer reaches back to when the backup began; " +
	"make it larger with replSetResizeOplog, or the backup shorter")

// A replay passes on the changes of a database after one time and up to another.
type replay struct {
	*history
	since, end clusterTime
	objects    map[string]followed
	visit      func(connector.Event) error
	key        []byte
}

// followed is what a replay knows of an object of the backup.
type followed struct {
	name, kind string
	capped     bool
	// keyPaths are _id and the shard key, since shards can each hold a document with one _id.
	keyPaths [][]string
}

func follow(name string, object connector.Exported) followed {
	var a archived
	_ = json.Unmarshal(object.Definition, &a) // export wrote it
	f := followed{name: name, kind: object.Type, capped: has(bson.Raw(a.Options), "capped"), keyPaths: [][]string{{"_id"}}}
	for _, path := range (definition{Sharding: bson.Raw(a.Sharding)}).shardPaths() {
		f.keyPaths = append(f.keyPaths, strings.Split(path, "."))
	}
	return f
}

// appendKey takes a document, or with dotted set one whose names are whole paths, as a documentKey is.
func (f followed) appendKey(dst, document []byte, dotted bool) []byte {
	for _, path := range f.keyPaths {
		if dotted && len(path) > 1 {
			path = []string{strings.Join(path, ".")}
		}
		value, ok := doc.Lookup(document, path...)
		if !ok {
			value = doc.Value{Type: doc.TypeNull}
		}
		dst = doc.AppendKey(dst, value)
	}
	return dst
}

func (*history) Keys(object connector.Exported) func(dst, document []byte) []byte {
	f := follow("", object)
	return func(dst, document []byte) []byte { return f.appendKey(dst, document, false) }
}

func newReplay(h *history, since, end clusterTime, objects map[string]connector.Exported, visit func(connector.Event) error) *replay {
	r := &replay{history: h, since: since, end: end, objects: map[string]followed{}, visit: visit}
	for name, object := range objects {
		r.objects[name] = follow(name, object)
	}
	return r
}

func (r *replay) run(ctx context.Context) error {
	for name := range r.objects {
		if strings.HasPrefix(name, "system.") {
			return connector.NoHistory("the server does not log changes of " + name + " as it does others")
		}
	}
	if r.client.routed() {
		return r.readStream(ctx)
	}
	if r.since == r.end {
		return nil
	}
	err := r.readOplog(ctx)
	if !hasCode(err, codeUnauthorized, codeAtlasError) {
		return err
	}
	if !r.client.speaks(wireExactStreams) {
		return connector.NoHistory("the user may not read the oplog; " + adviceOplog)
	}
	return r.readStream(ctx)
}

const adviceOplog = "give the user the role backup, or read on the database local"

// document passes on a change of the document that keyed has the key of.
func (r *replay) document(of followed, effect connector.Effect, keyed, body []byte) error {
	r.key = of.appendKey(r.key[:0], keyed, effect == connector.Erased)
	return r.visit(connector.Event{Object: of.name, Effect: effect, Key: r.key, Body: body})
}

func (r *replay) inserted(of followed, document []byte) error {
	if of.capped {
		return r.document(of, connector.Appended, document, document)
	}
	return r.document(of, connector.Stored, document, document)
}

// object passes on a change of a whole object. The buckets of a time series stand for that.
func (r *replay) object(name string, effect connector.Effect, what string) error {
	name = strings.TrimPrefix(name, bucketsPrefix)
	if isInternal(name) {
		return nil
	}
	return r.visit(connector.Event{Object: name, Effect: effect, What: what})
}

func (r *replay) created(name string) error {
	return r.object(name, connector.Redefined, "was created")
}

func (r *replay) redefined(name string) error {
	return r.object(name, connector.Redefined, "had its options or indexes changed")
}

func (r *replay) dropped(name string) error {
	if name != "system.views" {
		return r.object(name, connector.Dropped, "was dropped or renamed")
	}
	for _, o := range r.objects {
		if o.kind != kindCollection {
			if err := r.dropped(o.name); err != nil {
				return err
			}
		}
	}
	return nil
}

// renamed takes two namespaces, of any databases.
func (r *replay) renamed(from, to string) error {
	if name, ours := r.nameIn(from); ours {
		if err := r.dropped(name); err != nil {
			return err
		}
	}
	if name, ours := r.nameIn(to); ours {
		return r.object(name, connector.Obscured, "was made by renaming another collection")
	}
	return nil
}

// nameIn returns the collection of a namespace, and whether that is in the database.
func (r *replay) nameIn(namespace string) (string, bool) {
	db, name, _ := strings.Cut(namespace, ".")
	return name, db == r.db
}

func textAt(document bson.Raw, path ...string) string {
	text, _ := document.Lookup(path...).StringValueOK()
	return text
}
