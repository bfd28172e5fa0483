package service

import (
	"dochaul/internal/job"
	"dochaul/internal/runner"
	"dochaul/internal/schema"
)

// A Connection is one that has a name.
type Connection struct {
	Name string
	// Kind is such as MongoDB. It is empty if Problem says why the connection cannot be used.
	Kind, Problem string
	// Address says where it leads.
	Address string
	// Value is the connection string with Hidden for each secret. It is empty for one that is ReadOnly.
	Value     string
	HasSecret bool
	// ReadOnly says that the operator gave it.
	ReadOnly bool
}

// A ConnectionEdit adds a connection, or changes one.
type ConnectionEdit struct {
	Name string
	// New refuses a name that is taken. Without it, the connection must exist.
	New bool
	// Value is a connection string, whose secret is written out or is Hidden. Secret takes the place of
	// that, and may have any character. If it is empty the old one stays, unless the host has changed.
	Value, Secret string
}

// A ConnectionKind is a sort of store, with a Value to start from.
type ConnectionKind struct{ Name, Example, Help string }

// A Listing has the objects at a location.
type Listing struct {
	Objects []Object
	// Cut says that there are more than MaxObjects.
	Cut bool
}

// An Object has the Location that a Draft takes for it.
type Object struct {
	runner.Listed
	Location string
}

// A Preview has the first documents, each as indented JSON.
type Preview struct {
	Documents []string
	// Cut says that PreviewBytes left some out, or cut the last one short.
	Cut bool
}

// A Schema describes the first Documents of a source.
type Schema struct {
	Documents int64
	Fields    []schema.Field
	// Cut says that there are more than SchemaFields.
	Cut bool
}

// A Draft is a copy in the making. Its text is taken as it is, and has no expressions.
type Draft struct {
	// Command is one of Commands.
	Command job.Command
	// Source and Target are locations as on the command line, such as NAME#OBJECT. They may not have a secret written out.
	Source, Target string
	// Options has the values of each by name, and true for a switch that is on. Empty values count for nothing.
	Options map[string][]string
	// Mappings come after any of the option map. With none, documents are copied as they are.
	Mappings []Mapping

	// Name is that of the job and its file. It and Schedule are only for saving.
	Name     string
	Schedule Schedule
}

// Commands are those that a Draft can have.
var Commands = []job.Command{job.PlainCopy, job.Sync, job.Backup, job.Restore}

// A Mapping fills the field To from the path From, both as --map spells them. Type is empty, or one of MappingTypes.
type Mapping struct{ To, From, Type string }

// A Schedule has Cron or Every, or neither for a job that is run by hand.
type Schedule struct {
	// Cron has five fields, and Every is such as "5 minutes".
	Cron, Every string
	// Zone is UTC if it is empty.
	Zone string
}

// A Form has the options that suit a draft's command and the kinds of its ends, as far as those are known.
type Form struct {
	SourceKind, TargetKind string
	// Source chooses what is read, Shape changes it, Target says how it is written, and Run has the rest.
	Source, Shape, Target, Run []job.Option
}

// A Validation is what a dry run found.
type Validation struct {
	// Problems is empty if the draft can run.
	Problems []*Error
	// Objects have their Plan.
	Objects []runner.ObjectSummary
	Notes   []string
}

// Settings are what the operator has chosen.
type Settings struct {
	Version string
	// Path is what is served. CanSave says that it is a folder in which drafts can be saved.
	Path    string
	CanSave bool
	// Folders are where local paths may lead, and Secrets the patterns of the marks that may be used, such as env:SHOP_*.
	Folders, Secrets []string
}
