package floor

import (
	"context"
	"io"
	"slices"
)

// partBytes is the size of the parts in which an object is uploaded.
const partBytes = 8 << 20

// A Bucket is in an object store. Its client computes no checksums.
type Bucket interface {
	// Upload writes an object. If that takes several parts, they go on several connections.
	Upload(ctx context.Context, key string, content []byte, connections int) error
	// Open starts a plain download.
	Open(ctx context.Context, key string) (io.ReadCloser, error)
	Delete(ctx context.Context, key string) error
}

// uploadParts calls upload for each part of content, and returns the results in order.
func uploadParts[Receipt any](ctx context.Context, content []byte, connections int,
	upload func(ctx context.Context, index int, part []byte) (Receipt, error),
) ([]Receipt, error) {
	parts := slices.Collect(slices.Chunk(content, partBytes))
	receipts := make([]Receipt, len(parts))
	return receipts, inShares(ctx, parts, connections, func(ctx context.Context, share [][]byte, first int) (err error) {
		for i := 0; i < len(share) && err == nil; i++ {
			receipts[first+i], err = upload(ctx, first+i, share[i])
		}
		return err
	})
}
