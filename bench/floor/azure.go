package floor

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"dochaul/internal/testenv/storetest"
)

type azureBucket struct{ client *container.Client }

// Azure returns a client for a container of Azurite.
func Azure(b *storetest.Bucket) (Bucket, error) {
	client, err := container.NewClientFromConnectionString(b.ConnectionString(), b.Name, nil)
	return azureBucket{client}, err
}

func (b azureBucket) Upload(ctx context.Context, key string, content []byte, connections int) error {
	blob := b.client.NewBlockBlobClient(key)
	if len(content) <= partBytes {
		_, err := blob.Upload(ctx, streaming.NopCloser(bytes.NewReader(content)), nil)
		return err
	}
	ids, err := uploadParts(ctx, content, connections, func(ctx context.Context, index int, part []byte) (string, error) {
		id := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%06d", index))
		_, err := blob.StageBlock(ctx, id, streaming.NopCloser(bytes.NewReader(part)), nil)
		return id, err
	})
	if err == nil {
		_, err = blob.CommitBlockList(ctx, ids, nil)
	}
	return err
}

func (b azureBucket) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	reply, err := b.client.NewBlobClient(key).DownloadStream(ctx, nil)
	return reply.Body, err
}

func (b azureBucket) Delete(ctx context.Context, key string) error {
	_, err := b.client.NewBlobClient(key).Delete(ctx, nil)
	return err
}
