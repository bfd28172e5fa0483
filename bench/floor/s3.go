package floor

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"dochaul/internal/testenv/storetest"
)

type s3Bucket struct {
	client *s3.Client
	name   *string
}

// S3 returns a client for a bucket of MinIO.
func S3(b *storetest.Bucket) (Bucket, error) {
	env := map[string]string{}
	for _, variable := range b.Env {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	client := s3.New(s3.Options{
		BaseEndpoint: new(env["AWS_ENDPOINT_URL_S3"]), UsePathStyle: true, Region: env["AWS_REGION"],
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: env["AWS_ACCESS_KEY_ID"], SecretAccessKey: storetest.S3Secret}, nil
		}),
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenRequired,
		ResponseChecksumValidation: aws.ResponseChecksumValidationWhenRequired,
	}, s3.WithAPIOptions(v4.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware))
	return s3Bucket{client, &b.Name}, nil
}

func (b s3Bucket) Upload(ctx context.Context, key string, content []byte, connections int) error {
	if len(content) <= partBytes {
		_, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: b.name, Key: &key, Body: bytes.NewReader(content)})
		return err
	}
	upload, err := b.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: b.name, Key: &key})
	if err != nil {
		return err
	}
	parts, err := uploadParts(ctx, content, connections, func(ctx context.Context, index int, part []byte) (types.CompletedPart, error) {
		number := new(int32(index + 1))
		reply, err := b.client.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: b.name, Key: &key, UploadId: upload.UploadId, PartNumber: number, Body: bytes.NewReader(part),
		})
		if err != nil {
			return types.CompletedPart{}, err
		}
		return types.CompletedPart{PartNumber: number, ETag: reply.ETag}, nil
	})
	if err != nil {
		return err
	}
	_, err = b.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: b.name, Key: &key, UploadId: upload.UploadId, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	return err
}

func (b s3Bucket) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	reply, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: b.name, Key: &key})
	if err != nil {
		return nil, err
	}
	return reply.Body, nil
}

func (b s3Bucket) Delete(ctx context.Context, key string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: b.name, Key: &key})
	return err
}
