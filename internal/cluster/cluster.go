// Package cluster says how a run is divided among workers, whatever carries the
// work to them. That carrier sees names, numbers and counts. All else, such as
// options, positions and rejects, is on a Board.
package cluster

import (
	"context"
	"errors"
	"time"

	"dochaul/internal/job"
	"dochaul/internal/transfer"
)

// A Ticket stands for one order on its way through the workers.
type Ticket struct {
	// ID is unique, and names the order's board.
	ID string `json:"id"`
	// Shared is the folder that holds the board.
	Shared job.Reference `json:"shared"`
	// Title tells operators what the order is.
	Title string `json:"title"`
	// Queue is that of the workers who are to take it, if not the usual one.
	Queue string `json:"queue,omitempty"`
	// AtOnce caps the parts that move at one time, unless it is 0.
	AtOnce int `json:"atOnce,omitempty"`
}

// A Step is a worker's turn at leading an order: it plans, or it commits what a round has moved.
type Step struct {
	// Number counts the rounds before it.
	Number int `json:"number,omitempty"`
	// Cancelled and Failure say that the last round was cut short for all objects.
	Cancelled bool   `json:"cancelled,omitempty"`
	Failure   string `json:"failure,omitempty"`
	// Workers is how many were seen lately.
	Workers int `json:"-"`
}

// A Round is the parts that a step has handed out. It has none once the order has its outcome.
type Round struct {
	// Parts has their number for each object.
	Parts []int `json:"parts,omitempty"`
	// Progress leaves those parts out.
	Progress transfer.Progress `json:"progress"`
}

// A Task is the Nth of the parts that a round has of an object.
type Task struct {
	Object int `json:"object"`
	Nth    int `json:"nth"`
}

// Moved is how a task ended.
type Moved struct {
	Progress transfer.Progress `json:"progress"`
	// Failed says that its object cannot be committed. The board has the reason, which may quote a document.
	Failed bool `json:"failed,omitempty"`
}

// A Cluster carries orders to workers.
type Cluster interface {
	// Run starts an order, or attaches to it, and waits for its end. With a round, it has only that moved. When
	// ctx ends it cancels the order, and still waits, unless the cause is a lost lease: the order may then be another's.
	// It returns ErrUnsettled if workers may yet be at it.
	Run(ctx context.Context, ticket Ticket, round *Round, watcher Watcher) error
	// Stop cancels an order if it is under way, and returns nil once no worker can Hold a duty of it.
	Stop(ctx context.Context, ticket Ticket) error
	// Check fails if no order could be started now.
	Check(ctx context.Context) error
	// Workers is how many were seen lately on a queue.
	Workers(ctx context.Context, queue string) int
}

// ErrUnsettled says that the cluster could not be asked about an order, or told to stop it.
var ErrUnsettled = errors.New("the workers may still be at it")

// A Watcher hears how an order stands.
type Watcher interface {
	Progress(transfer.Progress)
	Notice(message string)
}

// A Worker does what a cluster brings it. After an error that is no refusal, the work goes to another.
type Worker interface {
	Lead(ctx context.Context, ticket Ticket, step Step, duty Duty) (Round, error)
	Move(ctx context.Context, ticket Ticket, task Task, duty Duty) (Moved, error)
}

// A Duty ties one attempt at a step or a task to the cluster. The attempt's context ends
// with the cause ErrCancelled if the user has stopped the order, and with another if the work is to go elsewhere.
type Duty interface {
	// Hold is the attempt's connector.Hold.
	Hold(ctx context.Context) (until time.Time, err error)
	// Report has progress polled from now on.
	Report(progress func() transfer.Progress)
	// Divide passes to allow, from now on, what other tasks leave of some limits. It waits for the first.
	Divide(ctx context.Context, limits transfer.Limits, allow func(transfer.Allowance)) error
	// Notice passes on a message that holds no secret.
	Notice(message string)
}

// ErrCancelled is the cause with which the work on a stopped order ends.
var ErrCancelled = errors.New("the order was cancelled")

const (
	// maxParts bounds the parts of an object, and with them its checkpoint.
	maxParts = 50_000
	// partsEach keeps all workers busy until near the end, however uneven the parts are.
	partsEach = 16
	// partBytes bounds what a dead worker's successor has to do again.
	partBytes = 1 << 30
)

// Parts returns how many to split a source of so many bytes into.
func Parts(bytes int64, workers int) int {
	return min(max(partsEach*max(workers, 1), int(bytes/partBytes)), maxParts)
}
