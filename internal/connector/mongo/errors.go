package mongo

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"dochaul/internal/connector"
	"dochaul/internal/doc"
	"dochaul/internal/fault"
)

// Server error codes, named as in the server's error_codes.yml.
const (
	codeUnauthorized         = 13
	codeOverflow             = 15
	codeAuthenticationFailed = 18
	codeInvalidBSON          = 22
	codeNamespaceNotFound    = 26
	codeNamespaceExists      = 48
	codeTimeExpired          = 50
	codeCommandNotFound      = 59
	codeShardKeyNotFound     = 61
	codeImmutableField       = 66
	codeConversionFailure    = 241
	codeHistoryLost          = 286
	codeUUIDMismatch         = 361
	codeAtlasError           = 8000
	codeBSONObjectTooLarge   = 10334
	codeDuplicateKey         = 11000
	codeInterrupted          = 11601
	codeOutOfDiskSpace       = 14031
	codeUnknownField         = 40415
)

// labelResumable is how a server, from 4.4, marks an error that a change stream can be opened again after.
const labelResumable = "ResumableChangeStreamError"

// Error codes of Cosmos DB.
const (
	codeRequestTooLarge = 16
	codeThrottled       = 16500
	codeMemoryLimit     = 16501
)

// unsupportedCodes are how servers say that they lack a command, a stage or an option.
var unsupportedCodes = []int{
	codeCommandNotFound,
	115,   // CommandNotSupported
	168,   // InvalidPipelineOperator
	238,   // NotImplemented
	303,   // Amazon DocumentDB's "feature not supported"
	40324, // an unknown stage
	codeUnknownField,
}

// transientCodes are the errors that pass: those that the server's error_codes.yml
// calls retriable or puts down to overload, and those of a lost cursor or a busy cluster.
var transientCodes = []int{
	6,  // HostUnreachable
	7,  // HostNotFound
	24, // LockTimeout
	43, // CursorNotFound
	46, // LockBusy
	codeTimeExpired,
	63,       // StaleShardVersion
	64,       // WriteConcernTimeout
	82,       // NoProgressMade
	83,       // RemoteResultsUnavailable
	89,       // NetworkTimeout
	90,       // CallbackCanceled
	91,       // ShutdownInProgress
	112,      // WriteConflict
	117,      // ConflictingOperationInProgress
	133,      // FailedToSatisfyReadPreference
	134,      // ReadConcernMajorityNotAvailableYet
	136,      // CappedPositionLost
	150,      // StaleEpoch
	175,      // QueryPlanKilled
	189,      // PrimarySteppedDown
	202,      // NetworkInterfaceExceededTimeLimit
	215,      // DatabaseDropPending
	237,      // CursorKilled
	249,      // StaleDbVersion
	262,      // ExceededTimeLimit
	317,      // ConnectionPoolExpired
	358,      // InternalTransactionNotSupported
	365,      // TemporarilyUnavailable
	384,      // ConnectionError
	402,      // ResourceExhausted
	406,      // MigrationBlockingOperationCoordinatorCleaningUp
	407,      // PooledConnectionAcquisitionExceededTimeLimit
	412,      // UpdatesStillPending
	433,      // AdmissionQueueOverflow
	449,      // RateLimitExceeded
	450,      // PooledConnectionAcquisitionRejected
	453,      // InterruptedDueToReshardingCriticalSection
	462,      // IngressRequestRateLimitExceeded
	9001,     // SocketException
	10107,    // NotWritablePrimary
	11600,    // InterruptedAtShutdown
	11602,    // InterruptedDueToReplStateChange
	13388,    // StaleConfig
	13435,    // NotPrimaryNoSecondaryOk
	13436,    // NotPrimaryOrSecondary
	50915,    // BackupCursorOpenConflictWithCheckpoint
	91331,    // RetriableRemoteCommandFailure
	10045600, // InterruptedDueToFCVChange
}

// fatalCodes may be reported for a single write, but are no fault of its document.
var fatalCodes = []int{
	1, // InternalError
	codeUnauthorized,
	codeNamespaceNotFound,
	73,  // InvalidNamespace
	166, // CommandNotSupportedOnView
	codeUUIDMismatch,
	371,            // UserWritesBlocked
	codeAtlasError, // such as a full quota
	codeInterrupted,
	codeOutOfDiskSpace,
}

// A serverError is an error that a server answered with.
type serverError struct {
	code    int
	message string
}

func (e serverError) Error() string {
	switch e.code {
	case codeAuthenticationFailed:
		return "the server refused the user name or password; check them, and authSource in the connection string"
	case codeUnauthorized:
		// The server appends the whole command, which may hold the user's data.
		denied, _, _ := strings.Cut(e.message, " {")
		return denied + "; give a user that has the right in the connection string"
	case codeThrottled:
		return "Cosmos DB has no request units left for now (error 16500); more throughput makes this rarer"
	case codeMemoryLimit:
		return e.message + " (error 16501); narrow the query, or leave out --sort"
	case codeShardKeyNotFound:
		return e.message + "; name the shard key's fields in --key"
	}
	return fmt.Sprintf("%s (MongoDB error %d)", e.message, e.code)
}

func (e serverError) classified() error {
	if e.code == codeUUIDMismatch {
		return connector.ErrGone
	}
	if e.code == codeThrottled {
		return fault.Transient(e, retryAfter(e.message))
	}
	if slices.Contains(transientCodes, e.code) {
		return fault.Transient(e, 0)
	}
	return e
}

// hasCode reports whether err is a server's answer with one of the codes.
func hasCode(err error, codes ...int) bool {
	e, ok := errors.AsType[serverError](err)
	return ok && slices.Contains(codes, e.code)
}

// declined reports whether err is a server's final no, as opposed to a failure
// to ask it. An optional step goes on without what was declined.
func declined(err error) bool {
	_, transient := fault.IsTransient(err)
	return !transient && errors.As(err, new(serverError))
}

func unsupported(err error) bool { return hasCode(err, unsupportedCodes...) }

// tooLarge reports whether err says that a reply would pass the server's cap.
func tooLarge(err error) bool { return hasCode(err, codeMemoryLimit, codeBSONObjectTooLarge) }

func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// A writeFailure is a server's error for one statement of a write.
type writeFailure struct {
	index int
	serverError
	reply bson.Raw
	// deferred says that the statement is to be sent again.
	deferred bool
}

// blamesDocument reports whether the other documents of the run could still be written.
func (f writeFailure) blamesDocument() bool {
	return f.code != codeThrottled && !slices.Contains(transientCodes, f.code) && !slices.Contains(fatalCodes, f.code)
}

func (f writeFailure) refusal() connector.Refusal {
	r := connector.Refusal{Index: f.index, Duplicate: f.code == codeDuplicateKey, Flaw: doc.Flaw{Reason: f.Error()}}
	if f.deferred {
		r.Deferred, r.Wait = true, retryAfter(f.message)
	}
	if pattern, ok := f.reply.Lookup("keyPattern").DocumentOK(); ok && r.Duplicate {
		r.Path = strings.Join(fieldNames(pattern), ",")
	}
	if f.code == codeImmutableField {
		r.Displaces = true
		r.Path, r.Reason = "_id", "the document that has this key in the target has another _id, which cannot change; "+
			"leave _id out of the source, as with --project '{_id: 0}'"
	}
	if details, ok := f.reply.Lookup("errInfo", "details").DocumentOK(); ok {
		r.Reason += fmt.Sprintf(": %.2000s", details)
	}
	return r
}

func fieldNames(document []byte) (names []string) {
	for name := range doc.Fields(document) {
		names = append(names, string(name))
	}
	return names
}

// unparsedFailure blames the error of a whole command on its one statement.
func unparsedFailure(err error) writeFailure {
	e, _ := errors.AsType[serverError](err)
	if unsupported(err) {
		e.message = "this server would replace a top-level Timestamp(0, 0) with the present time"
	}
	return writeFailure{serverError: e}
}
