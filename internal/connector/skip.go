package connector

import "dochaul/internal/doc"

// ReadNext applies Skip and Limit for a reader that has seen so many documents. Read fills its
// batch with at most a number of them, adds to seen, and returns io.EOF if that number is 0 or none is left.
func (o ReadOptions) ReadNext(seen *int64, limit doc.Limit, read func(docs int64) error) error {
	const skippedAtOnce = 4096
	for *seen < o.Skip {
		if err := read(min(o.Skip-*seen, skippedAtOnce)); err != nil {
			return err
		}
	}
	docs := int64(max(limit.Docs, 1))
	if o.Limit > 0 {
		docs = min(docs, o.Limit-(*seen-o.Skip))
	}
	return read(docs)
}
