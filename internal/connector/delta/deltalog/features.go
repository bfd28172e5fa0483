package deltalog

import (
	"fmt"
	"slices"
	"strings"

	"dochaul/internal/fault"
)

// A Protocol says what a table's readers and writers must understand.
type Protocol struct {
	MinReaderVersion int32    `json:"minReaderVersion" parquet:"minReaderVersion"`
	MinWriterVersion int32    `json:"minWriterVersion" parquet:"minWriterVersion"`
	ReaderFeatures   []string `json:"readerFeatures,omitzero" parquet:"readerFeatures,optional,list"`
	WriterFeatures   []string `json:"writerFeatures,omitzero" parquet:"writerFeatures,optional,list"`
}

// The features that a Change may turn on.
const (
	FeatureDeletionVectors = "deletionVectors"
	FeatureTimestampNTZ    = "timestampNtz"
)

const (
	featureColumnMapping        = "columnMapping"
	featureV2Checkpoint         = "v2Checkpoint"
	featureCheckpointProtection = "checkpointProtection"
)

// From these versions on, a protocol lists its features.
const listingReader, listingWriter = 3, 7

var (
	// legacyFeatures holds what each earlier writer version adds.
	legacyFeatures = [listingWriter][]string{
		2: {"appendOnly", "invariants"}, 3: {"checkConstraints"}, 4: {"changeDataFeed", "generatedColumns"},
		5: {featureColumnMapping}, 6: {"identityColumns"},
	}
	// Some of the accepted features are so only while the table does not use them.
	readerFeatures = []string{FeatureDeletionVectors, FeatureTimestampNTZ, featureColumnMapping, "vacuumProtocolCheck", "variantType"}
	writerFeatures = slices.Concat(readerFeatures, slices.Concat(legacyFeatures[:]...),
		[]string{"domainMetadata", "inCommitTimestamp", "allowColumnDefaults", featureCheckpointProtection})
	// fieldDuties holds the features that need an SQL engine, by the start of the key that puts them on a field.
	fieldDuties = map[string]string{
		"delta.invariants": "invariants", "delta.generationExpression": "generatedColumns",
		"delta.identity.": "identityColumns", "CURRENT_DEFAULT": "allowColumnDefaults",
	}
	readableKinds = []Kind{Boolean, Byte, Short, Integer, Long, Float, Double, Decimal, String, Binary, Date, Timestamp, TimestampNTZ, Void, Struct, Array, Map}
)

func (p Protocol) forReaders() []string {
	if p.MinReaderVersion == 2 {
		return []string{featureColumnMapping}
	}
	return p.ReaderFeatures
}

func (p Protocol) forWriters() []string {
	if p.MinWriterVersion < listingWriter {
		return slices.Concat(legacyFeatures[:max(0, p.MinWriterVersion+1)]...)
	}
	return p.WriterFeatures
}

// Has reports whether the table supports a feature. It need not use it.
func (p Protocol) Has(feature string) bool { return slices.Contains(p.forWriters(), feature) }

// with returns the protocol that also has a feature.
func (p Protocol) with(feature string) Protocol {
	if p.Has(feature) {
		return p
	}
	// An earlier writer version brings column mapping only with reader version 2. A list may not have it for writers alone.
	had := slices.DeleteFunc(slices.Clone(p.forWriters()), func(f string) bool { return f == featureColumnMapping && p.MinReaderVersion < 2 })
	p.MinWriterVersion, p.WriterFeatures = listingWriter, slices.Concat(had, []string{feature})
	if slices.Contains(readerFeatures, feature) {
		p.MinReaderVersion, p.ReaderFeatures = listingReader, slices.Concat(p.forReaders(), []string{feature})
	}
	return p
}

// needs returns the features that a table with this metadata must have.
func (m Metadata) needs() (features []string) {
	if m.enabled(PropertyDeletionVectors) {
		features = append(features, FeatureDeletionVectors)
	}
	for t := range m.Schema.types() {
		if t.Kind == TimestampNTZ {
			return append(features, FeatureTimestampNTZ)
		}
	}
	return features
}

// unreadable names what stands in the way of reading a table, if anything does.
func unreadable(p Protocol, m Metadata) string {
	if p.MinReaderVersion > listingReader {
		return fmt.Sprint("reader version ", p.MinReaderVersion)
	}
	for _, feature := range p.forReaders() {
		if !slices.Contains(readerFeatures, feature) {
			return "the feature " + feature
		}
	}
	if mode := m.Configuration[propertyColumnMapping]; m.ColumnMapping() && !strings.EqualFold(mode, "name") {
		return "the feature columnMapping in " + mode + " mode"
	}
	if m.ColumnMapping() && !p.Has(featureColumnMapping) && !slices.Contains(p.forReaders(), featureColumnMapping) {
		return "columnMapping without the protocol for it"
	}
	for t := range m.Schema.types() {
		if t.Kind == Variant {
			return "the feature variantType"
		}
		if !slices.Contains(readableKinds, t.Kind) {
			return fmt.Sprintf("the type %q", t.Kind)
		}
	}
	return ""
}

// unwritable is like unreadable, for any commit.
func unwritable(p Protocol, m Metadata) string {
	if p.MinWriterVersion > listingWriter {
		return fmt.Sprint("writer version ", p.MinWriterVersion)
	}
	for _, feature := range p.forWriters() {
		if !slices.Contains(writerFeatures, feature) {
			return "the feature " + feature
		}
	}
	for property := range m.Configuration {
		if name, ok := strings.CutPrefix(property, "delta.constraints."); ok {
			return "the feature checkConstraints (" + name + ")"
		}
	}
	for field := range m.Schema.fields() {
		for key := range field.Metadata {
			for start, feature := range fieldDuties {
				if strings.HasPrefix(key, start) {
					return "the feature " + feature + " (on " + field.Name + ")"
				}
			}
		}
		if _, numbered := field.ID(); m.ColumnMapping() && (!numbered || field.Text(physicalNameKey) == "") {
			return "the feature columnMapping with no mapping for " + field.Name
		}
	}
	return unreadable(p, m)
}

func (t *Table) refuse(verb, obstacle string) error {
	if obstacle == "" {
		return nil
	}
	return fault.Refuse("cannot %s the Delta table %s, which uses %s: use a table without it", verb, t.place, obstacle)
}

// CheckRead refuses a table whose rows cannot be read rightly, and names the feature.
func (t *Table) CheckRead() error { return t.refuse("read", unreadable(t.protocol, t.metadata)) }

// CheckAppend is like CheckRead, for adding files. It is for the caller to keep
// nulls out of fields that allow none, and to use physical names.
func (t *Table) CheckAppend() error { return t.refuse("write to", unwritable(t.protocol, t.metadata)) }

// CheckRemove is like CheckAppend, for also removing whole files, as an overwrite does.
func (t *Table) CheckRemove() error {
	if t.metadata.enabled("delta.appendOnly") {
		return t.refuse("remove rows from", "the feature appendOnly")
	}
	return t.CheckAppend()
}

// CheckRewrite is like CheckRemove, for also removing some rows of a file, as a merge does.
// Readers of a change feed would need change files to tell those rows from the rest.
func (t *Table) CheckRewrite() error {
	if t.metadata.enabled("delta.enableChangeDataFeed") {
		return t.refuse("change rows of", "the feature changeDataFeed")
	}
	return t.CheckRemove()
}

// DeletionVectors reports whether new ones may be written.
func (t *Table) DeletionVectors() bool {
	return t.protocol.Has(FeatureDeletionVectors) && t.metadata.enabled(PropertyDeletionVectors)
}
