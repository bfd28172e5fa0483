package object_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"dochaul/internal/fault"
	"dochaul/internal/store"
	"dochaul/internal/store/object"
)

// A keyBucket holds only keys. It ignores conditions if it is careless.
type keyBucket struct {
	object.Bucket
	keys     map[string]bool
	careless bool
	puts     int
}

func (*keyBucket) Conditional() bool { return true }

func (*keyBucket) URL(key string) string { return key }

func (b *keyBucket) Put(_ context.Context, key string, _ object.Label, _ *io.SectionReader, over store.Tag) (store.Tag, error) {
	if b.puts++; b.keys[key] && over == store.Absent && !b.careless {
		return store.Absent, store.ErrConflict
	}
	b.keys[key] = true
	return "tag", nil
}

func (b *keyBucket) Delete(_ context.Context, key string) error {
	delete(b.keys, key)
	return nil
}

func TestPutProbesForConditionalWritesOnce(t *testing.T) {
	bucket := &keyBucket{keys: map[string]bool{}, careless: true}
	files := object.New(bucket, "")
	if err := files.Put(t.Context(), "a", nil, store.Absent); !fault.IsRefusal(err) || !strings.Contains(err.Error(), "If-None-Match") || len(bucket.keys) > 0 {
		t.Errorf("a careless service gave %v, and holds %v", err, bucket.keys)
	}
	bucket.careless, bucket.puts = false, 0
	first, second := files.Put(t.Context(), "a", nil, store.Absent), files.Put(t.Context(), "a", nil, store.Absent)
	if first != nil || !errors.Is(second, store.ErrConflict) || bucket.puts != 4 || len(bucket.keys) != 1 {
		t.Errorf("got %v and then %v in %d requests, leaving %v", first, second, bucket.puts, bucket.keys)
	}
}

func TestSwapRefusesAServiceThatIgnoresIfMatch(t *testing.T) {
	bucket := &keyBucket{keys: map[string]bool{}}
	_, err := object.New(bucket, "").(store.Swapper).Swap(t.Context(), "a", nil, store.Absent)
	if !fault.IsRefusal(err) || !strings.Contains(err.Error(), "If-Match") || len(bucket.keys) > 0 {
		t.Errorf("got %v, and the service holds %v", err, bucket.keys)
	}
}

func TestTheNextProbeRemovesThatOfAKilledProcess(t *testing.T) {
	objectStores(t, func(t *testing.T, p place) {
		p.put([]byte("probe"), ".dochaul-probe")
		must(t, p.again().Put(t.Context(), "a", []byte("a"), store.Absent))
		p.wantOnly("a")
	})
}
