package mongo

import (
	"sync/atomic"
	"time"

	"dochaul/internal/doc"
)

const (
	// farRoundTrip is longer than a server needs for a batch. One that is farther away would be idle for most of the time.
	farRoundTrip = 8 * time.Millisecond
	// A request to such a server is for up to farBatches batches, and farBytes.
	farBatches = 4
	farBytes   = 4 << 20
)

// A distance is the shortest time in which a server has answered, or 0. It is safe for concurrent use.
type distance struct{ nanoseconds atomic.Int64 }

func (d *distance) observe(roundTrip time.Duration) {
	if known := d.nanoseconds.Load(); known == 0 || int64(roundTrip) < known {
		d.nanoseconds.CompareAndSwap(known, int64(roundTrip))
	}
}

// perRequest widens a batch to what one request should carry. One that the user has made small stays so, and Cosmos DB goes by its request units.
func (c *client) perRequest(batch doc.Limit) doc.Limit {
	if c.cosmos || batch.Docs < writeBatch.Docs || time.Duration(c.distance.nanoseconds.Load()) < farRoundTrip {
		return batch
	}
	return doc.Limit{Docs: farBatches * batch.Docs, Bytes: max(batch.Bytes, min(farBatches*batch.Bytes, farBytes))}
}
