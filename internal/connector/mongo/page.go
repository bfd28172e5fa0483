package mongo

import (
	"time"

	"dochaul/internal/doc"
	"dochaul/internal/fault"
)

const (
	// firstPageDocs is the size of the first page when nothing is known of the documents.
	firstPageDocs = 16
	// The pause between pages stays within these, once there is one.
	shortestPause = 10 * time.Millisecond
	longestPause  = 30 * time.Second
)

// pageSize returns how many documents to ask for, so that a page about fills a batch, or a few.
func (r *reader) pageSize(limit doc.Limit) int {
	if !r.scanning {
		limit = r.client.perRequest(limit)
	}
	size := min(limit.Docs, firstPageDocs)
	if r.docSize > 0 {
		size = min(limit.Docs, limit.Bytes/r.docSize+1)
	}
	if r.scanning {
		size *= scanPages
	}
	if most := int(r.pageLimit.Load()); most > 0 {
		size = min(size, most)
	}
	return size
}

// adapt makes the next try of a failed read likelier to get further. It returns
// nil if the start of the batch is good, and the next Read can go on after it.
func (r *reader) adapt(err error, batch *doc.Batch, pageSize int) error {
	shrinks := pageSize > 1 && (tooLarge(err) || r.client.cosmos && hasCode(err, codeTimeExpired))
	if shrinks {
		r.pageLimit.Store(int64(max(pageSize/4, 1)))
		err = fault.Transient(err, 0)
	}
	if !r.client.throttled(err) {
		return err
	}
	if r.info.Resumable && dropLastKey(batch) {
		_ = r.Close() // a throttled cursor may have lost its place
		r.cursor, r.ahead = nil, nil
		return nil
	}
	if r.cursor != nil { // the next try has to read the same pages again, and more
		wait, _ := fault.IsTransient(err)
		r.pause.Store(int64(min(max(2*time.Duration(r.pause.Load()), wait, shortestPause), longestPause)))
	}
	return err
}

// relax eases the limits after a batch, for a read that can afford to meet them again.
func (r *reader) relax() {
	if most := r.pageLimit.Load(); most > 0 {
		r.pageLimit.Store(min(most+most/8+1, 1<<20))
	}
	r.pause.Store(0)
	if r.cursor != nil {
		r.cursor.pause = 0
	}
}

// dropLastKey removes the documents with the batch's last _id, of which there
// may be more to come. It reports whether any others are left.
func dropLastKey(batch *doc.Batch) bool {
	for last := batch.Len() - 1; last > 0; last-- {
		if entry := batch.Entries[last]; !entry.Twin {
			batch.Entries, batch.Data = batch.Entries[:last], batch.Data[:entry.Start]
			return true
		}
	}
	return false
}
