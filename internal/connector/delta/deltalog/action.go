package deltalog

import (
	"encoding/json"
	"strconv"
)

// An action is one line of a commit, or one row of a checkpoint. One field is set.
type action struct {
	CommitInfo *commitInfo     `json:"commitInfo,omitempty" parquet:"-"`
	Protocol   *Protocol       `json:"protocol,omitempty" parquet:"protocol"`
	Metadata   *metadataAction `json:"metaData,omitempty" parquet:"metaData"`
	Txn        *Txn            `json:"txn,omitempty" parquet:"txn"`
	Domain     *Domain         `json:"domainMetadata,omitempty" parquet:"domainMetadata"`
	Remove     *remove         `json:"remove,omitempty" parquet:"remove"`
	Add        *File           `json:"add,omitempty" parquet:"add"`
}

// A File is a data file as an add action describes it. Those that a Table returns must not be changed.
type File struct {
	// Path is a URI, as the log has it. EncodePath makes one, and Table.Locate resolves it.
	Path string `json:"path" parquet:"path"`
	// PartitionValues has each partition column by its physical name. Nil and "" both mean null.
	// Polars takes the values from the folders in Path instead, so these must say the same.
	PartitionValues map[string]*string `json:"partitionValues" parquet:"partitionValues"`
	Size            int64              `json:"size" parquet:"size"`
	// ModificationTime is in milliseconds since 1970, like all times of the log. Commit fills it in if it is 0.
	ModificationTime int64 `json:"modificationTime" parquet:"modificationTime"`
	// DataChange is set by Commit.
	DataChange bool `json:"dataChange" parquet:"dataChange"`
	// Stats is JSON, or empty. See Stats.Encode and ParseStats.
	Stats          string             `json:"stats,omitempty" parquet:"stats,optional"`
	Tags           map[string]*string `json:"tags,omitempty" parquet:"tags,optional"`
	DeletionVector *DeletionVector    `json:"deletionVector,omitempty" parquet:"deletionVector"`

	// vectorWritten is when the vector's file was, if a Table that Sweeps wrote it.
	vectorWritten int64
}

// A remove takes a file out of the table, and stays as its tombstone.
type remove struct {
	Path                 string             `json:"path" parquet:"path"`
	DeletionTimestamp    int64              `json:"deletionTimestamp" parquet:"deletionTimestamp"`
	DataChange           bool               `json:"dataChange" parquet:"dataChange"`
	ExtendedFileMetadata bool               `json:"extendedFileMetadata" parquet:"extendedFileMetadata"`
	PartitionValues      map[string]*string `json:"partitionValues" parquet:"partitionValues,optional"`
	Size                 int64              `json:"size" parquet:"size"`
	DeletionVector       *DeletionVector    `json:"deletionVector,omitempty" parquet:"deletionVector"`

	// needless says that the age of its files keeps them from a vacuum for about as long as it would.
	needless bool
}

// A DeletionVector says where to find the deleted rows of a File.
type DeletionVector struct {
	StorageType    string `json:"storageType" parquet:"storageType"`
	PathOrInlineDv string `json:"pathOrInlineDv" parquet:"pathOrInlineDv"`
	Offset         *int32 `json:"offset,omitempty" parquet:"offset"`
	SizeInBytes    int32  `json:"sizeInBytes" parquet:"sizeInBytes"`
	// Cardinality is how many rows are deleted.
	Cardinality int64 `json:"cardinality" parquet:"cardinality"`
}

// ID tells vectors apart. It is empty for nil.
func (v *DeletionVector) ID() string {
	switch {
	case v == nil:
		return ""
	case v.Offset == nil:
		return v.StorageType + v.PathOrInlineDv
	default:
		return v.StorageType + v.PathOrInlineDv + "@" + strconv.Itoa(int(*v.Offset))
	}
}

// A Txn records how far an application has got.
type Txn struct {
	AppID   string `json:"appId" parquet:"appId"`
	Version int64  `json:"version" parquet:"version"`
	// LastUpdated is set by Commit.
	LastUpdated int64 `json:"lastUpdated,omitempty" parquet:"lastUpdated,optional"`
}

// A Domain is a named text that the table keeps for another program. Checkpoints carry it on.
type Domain struct {
	Name          string `json:"domain" parquet:"domain"`
	Configuration string `json:"configuration" parquet:"configuration"`
	Removed       bool   `json:"removed" parquet:"removed"`
}

// A commitInfo tells of a commit. The protocol lets it be any JSON.
type commitInfo struct {
	InCommitTimestamp int64             `json:"inCommitTimestamp,omitempty"`
	Timestamp         int64             `json:"timestamp"`
	Operation         string            `json:"operation"`
	Parameters        map[string]string `json:"operationParameters"`
	BlindAppend       bool              `json:"isBlindAppend"`
	Engine            string            `json:"engineInfo"`
	// ID is random, so that no two writers' commits are alike.
	ID string `json:"txnId"`
}

// UnmarshalJSON takes the one field that binds later writers, if it is there.
func (c *commitInfo) UnmarshalJSON(text []byte) error {
	var known struct{ InCommitTimestamp int64 }
	_ = json.Unmarshal(text, &known)
	c.InCommitTimestamp = known.InCommitTimestamp
	return nil
}
