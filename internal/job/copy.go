// Package job is the model of what a user asks for: locations, connections and
// options. Front ends fill it in, and the runner carries it out.
package job

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"dochaul/internal/connector"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/follow"
	"dochaul/internal/format/csv"
	"dochaul/internal/shape"
	"dochaul/internal/shape/record"
	"dochaul/internal/transfer"
)

// NoRejectsFile is the value of Copy.Rejects that keeps no rejects.
const NoRejectsFile = "none"

// A Command is a sort of copy.
type Command string

// The commands. The target of a Backup is a folder, and so is the source of a Restore.
const (
	PlainCopy Command = ""
	Sync      Command = "sync"
	Backup    Command = "backup"
	Restore   Command = "restore"
)

// A Copy asks for the documents of one location to be written to another. Its
// fields other than the locations are set through Set.
type Copy struct {
	Command        Command
	Source, Target Location

	// Others have only a source and its options. Their rows follow those of this one's.
	Others []*Copy

	Read connector.ReadOptions
	// Only and Exclude are globs that narrow a source of many objects.
	Only, Exclude []string
	FromRejects   bool
	JSONMode      extjson.Mode
	// PlainSource says that the source's JSON is plain, even if the target has JSON too.
	PlainSource bool

	// Shape gets its MaskKey from the front end, and its Key from Write.
	Shape     shape.Options
	transform chain
	records   record.Options
	recipes   []record.Recipe

	Write         connector.WriteOptions
	AllowEmpty    bool
	SkipUnmatched bool

	Limits transfer.Limits
	// Rejects is the path of the rejects file, NoRejectsFile, or empty for the default.
	Rejects         string
	Resume, Restart bool
	DryRun          bool
	// Verify compares the ends after the copy. Ignore lists the fields that a comparison leaves out.
	Verify bool
	Ignore []string

	// Follow is for a Sync, Keep for a Backup, and NoExpiry for a Restore.
	Follow   follow.Options
	Keep     Retention
	NoExpiry bool

	// Part is set if the copy is a step of a job.
	Part *Part

	// Given holds the options that were set, as the user wrote them.
	Given map[string][]string
	// written has them in their order, and unquoted says that UnquoteMaps followed.
	written  []written
	unquoted bool

	// Queue names the workers that the copy is for, if it goes to any and not to the usual ones.
	Queue string
	// Here keeps it from any workers.
	Here bool
}

// Locations returns those of its sources and its target.
func (c *Copy) Locations() []Location {
	locations := []Location{c.Source, c.Target}
	for _, other := range c.Others {
		locations = append(locations, other.Source)
	}
	return locations
}

// Includes reports whether Only and Exclude let an object through.
func (c *Copy) Includes(name string) bool {
	matches := func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) }
	return (c.Only == nil || slices.ContainsFunc(c.Only, matches)) && !slices.ContainsFunc(c.Exclude, matches)
}

// Fingerprint is equal for copies that do the same, whatever their limits and
// credentials. Stored runs are found by it, so a field that is added must be
// left out when it is not used.
func (c *Copy) Fingerprint() string {
	mode := c.Write.Mode
	if c.Command == Sync { // it concerns only the snapshot
		mode = ""
	}
	meaning, _ := json.Marshal(struct {
		Source, Target                            string
		Filter, Project, Sort, Aggregate          []byte              `json:",omitempty"`
		Skip, Limit                               int64               `json:",omitempty"`
		Only, Exclude, Key                        []string            `json:",omitempty"`
		Script, Procedure, Arguments, KeepColumns []string            `json:",omitempty"`
		Format                                    string              `json:",omitempty"`
		FromRejects                               bool                `json:",omitempty"`
		JSONMode                                  extjson.Mode        `json:",omitempty"`
		Mode                                      connector.Mode      `json:",omitempty"`
		Query, Compression                        string              `json:",omitempty"`
		PartitionBy, Map, Drop, Mask, Unwind      []string            `json:",omitempty"`
		Raw                                       bool                `json:",omitempty"`
		MaskKey                                   []byte              `json:",omitempty"`
		CSV                                       csv.Options         `json:",omitzero"`
		Parameters, PartitionKey                  []string            `json:",omitempty"`
		AutoID, PlainSource                       bool                `json:",omitempty"`
		Command                                   Command             `json:",omitempty"`
		NoExpiry                                  bool                `json:",omitempty"`
		Sync                                      *syncMeaning        `json:",omitempty"`
		Files, Mapping                            map[string][]string `json:",omitempty"`
		Transform                                 []string            `json:",omitempty"`
	}{
		c.Source.canonical(), c.Target.canonical(),
		c.Read.Filter, c.Read.Project, c.Read.Sort, c.Read.Aggregate, c.Read.Skip, c.Read.Limit,
		c.Only, c.Exclude, c.Write.Key, c.Given["script"], c.Given["procedure"], c.Given["arguments"], c.Given["keep-columns"],
		c.Read.Format, c.FromRejects, c.JSONMode, mode,
		c.Read.Query, c.Write.Compression,
		c.Write.PartitionBy, c.Given["map"], c.Given["drop"], c.Given["mask"], c.Given["unwind"],
		c.Shape.Raw, c.Shape.MaskKey, c.Read.CSV,
		c.Given["query-param"], c.Write.PartitionKey, c.Write.AutoID, c.PlainSource,
		c.Command, c.NoExpiry, c.syncMeaning(), c.fileMeaning(), c.mappingMeaning(),
		c.transformMeaning(),
	})
	if c.Write.Procedure.Name != "" {
		meaning = fmt.Appendf(meaning, "%q", [][]string{c.Given["write-procedure"], c.Given["write-arguments"], c.Given["rows-parameter"]})
	}
	for _, other := range c.Others {
		meaning = append(meaning, other.Fingerprint()...)
	}
	if c.Part != nil {
		meaning = append(meaning, c.Part.Key...)
	}
	sum := sha256.Sum256(meaning)
	return hex.EncodeToString(sum[:16])
}

// NeedsMaskKey reports whether the copy hides values, which it then must in what it stores too.
func (c *Copy) NeedsMaskKey() bool { return c.Shape.Mask != nil || c.Shape.Drop != nil }
