package connector

import (
	"context"
	"encoding/json"

	"dochaul/internal/doc"
	"dochaul/internal/format/csv"
)

// ReadOptions choose the documents of a source. Queries are BSON, nil if absent.
type ReadOptions struct {
	Filter, Project, Sort []byte
	// Aggregate is a BSON array of stages.
	Aggregate []byte
	// Skip and Limit count documents. A Limit of 0 is none.
	Skip, Limit int64
	// Query is SQL text, read in place of a table.
	Query string
	// Positional says that columns are taken by their places, so that a query may give several one name.
	Positional bool
	// Parameters are the values of the query's parameters, as JSON, by names that start with @.
	Parameters map[string]json.RawMessage
	// Statement is run once, if it has a Text, and its first result is read in place of a table.
	Statement Statement
	Isolation Isolation
	// Regions are where to read, best first, for a store that has several.
	Regions []string
	// Format is the format of a file whose name does not give it, such as "jsonl.gz".
	Format string
	// FixedFormat says that Format holds whatever the name gives.
	FixedFormat bool
	CSV         csv.Options
	// Literal says that a path is a name, and never a pattern.
	Literal bool
	Choice  FileChoice
	// Partitions are patterns, such as "day=2027*,kind=a", that choose among those of a table.
	Partitions []string
	// MayLackPartitions takes patterns that match nothing for a source without documents.
	MayLackPartitions bool
	// Uncompressed has rows cross the network as they are.
	Uncompressed bool
	// ObjectVersion is the version to read of one file in S3, if not the latest.
	ObjectVersion string
	Wrapping
	// FlatArchives leaves an archive's name out of the paths of the files in it.
	FlatArchives bool
	// Repeat says that parts may be opened more than once, so a source that can
	// be read only once, such as a pipe, has to keep what it has given.
	Repeat bool
	// Whole asks for a Definition with all that a backup keeps, even what a copy does not carry over.
	Whole bool
	// Version is what Source.Version gave to the run that is being continued, if any.
	// A source that keeps its past reads that version, if it still has it.
	Version string
	// Memo is set if only one part is to be read, of a plan that another process made and will check
	// at its end. The source, with its Version, may then be as an earlier part found it.
	Memo *Memo
	// Generator is for a source that makes its rows up.
	Generator Generator
	Metering
}

// A Generator makes up rows. It is safe for concurrent use.
type Generator interface {
	// AppendRow appends a BSON document that depends only on a seed and the row's number, counted from 0.
	AppendRow(dst []byte, seed uint64, row int64) []byte
	// MaxRows is how many rows it can make.
	MaxRows() int64
}

// A Source is an object to read. It is safe for concurrent use.
type Source interface {
	Info() SourceInfo
	// Version returns a value that changes when positions in the source lose
	// their meaning, as when a file is edited or a collection is replaced. It
	// asks the store each time.
	Version(ctx context.Context) (string, error)
	// Plan splits the source into at least one part and at most limit. Together
	// they hold each document once.
	Plan(ctx context.Context, limit int) ([]Part, error)
	// Open reads part from just after position, or from its start if that is nil.
	Open(ctx context.Context, part Part, position Position) (Reader, error)
}

// A Spooling source keeps what it has given, as ReadOptions.Repeat asks.
type Spooling interface {
	// LastPass says that each part will be read at most once more.
	LastPass()
}

// A Scanner is a source with a cheaper way to be read by someone who needs no
// order and no positions.
type Scanner interface {
	// Scan returns a source of the same documents, or nil if none would be cheaper.
	// It may fail where this one would recover.
	Scan() Source
}

// A Subdivider is a source that can make more parts than Plan does, at the price of a pass over its data.
type Subdivider interface {
	Subdivide(ctx context.Context, limit int) ([]Part, error)
}

// SourceInfo is what a source was found to be.
type SourceInfo struct {
	// Identities name the things read, however the user spelled them. See TargetInfo.Identity.
	Identities []string
	// Ordered says that the order of the documents means something. A plan of
	// one part keeps it. Consecutive says that so do the parts of any plan, one after another.
	Ordered, Consecutive bool
	// Resumable says that a position is good in a later process, as long as
	// Version is the same.
	Resumable bool
	// Docs and Bytes estimate the size of what will be read. They are 0 if unknown.
	Docs, Bytes int64
	// Files counts those that a source of files reads.
	Files int
	// Extent estimates the sum of Step.Covered over all parts, for showing
	// progress. It is 0 if unknown.
	Extent int64
	// Definition is set if the documents are read as they are stored and the
	// store has more to say about the object.
	Definition *Definition
	Traits     Traits
	// Graph says that the source is known to be a Gremlin graph, whatever its documents look like.
	Graph bool
	// Hollow says that the source has the Definition of a view, and not its documents.
	Hollow bool
	// Unmatched says that no file was chosen, which may not be what the user meant.
	Unmatched bool
	// Notes are things that the user should know before the load.
	Notes []string
	// Unused names those of the kind's SourceOptions that this source has no use for.
	Unused []string
}

type (
	// A Part is a share of a source that can be read by itself.
	Part = json.RawMessage
	// A Position is a place between two documents of a part.
	Position = json.RawMessage
)

// A Reader reads one part. It is used by one goroutine.
type Reader interface {
	// Read resets batch and fills it with the next documents, at least one and
	// up to limit. Twins stay together even past it, and a page that has no
	// position inside it even past its bytes. At the end of the part it
	// returns io.EOF, not wrapped, and no documents.
	// It returns soon after ctx ends. After an error, the batch is void and the
	// reader can only be closed.
	Read(ctx context.Context, batch *doc.Batch, limit doc.Limit) (Step, error)
	Close() error
}

// A Step is how far a batch took its reader.
type Step struct {
	// Position lies just after the batch.
	Position Position
	// Covered is the batch's share of SourceInfo.Extent.
	Covered int64
	// Reordered says that from this batch on, the documents may come in another
	// order than in an earlier reading from the position before it.
	Reordered bool
}
