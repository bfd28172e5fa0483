package object

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"path"
	"strings"

	"dochaul/internal/crashpoint"
	"dochaul/internal/store"
)

// A draft is an upload that has not been completed, and a tail that is too short
// to be its next part. Hidden objects, whose keys start with stem, let another
// process find both.
type draft struct {
	store     *objectStore
	key, stem string
	// content is set while the draft is open.
	content *content
	// mark is that of the object which Publish made, or tried to make.
	mark string
	// rivalled says that other drafts may be uploading to the same key.
	rivalled bool
}

func (s *objectStore) Draft(name, id string) store.Draft {
	key := s.key(name)
	folder, _ := path.Split(key)
	return s.draft(key, folder+hiddenName(id))
}

// hiddenName starts the names of what the load id stages in a folder.
func hiddenName(id string) string { return ".dochaul-" + digest(id) + "-" }

func (s *objectStore) draft(key, hidden string) *draft {
	return &draft{store: s, key: key, stem: hidden + digest(key) + "."}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// markStart is what the marks of all objects that this draft may become have in common.
func (d *draft) markStart() string { return digest(d.stem) }

func (d *draft) Open(ctx context.Context, size int64) error {
	d.Close()
	d.mark = ""
	if resting, ok := d.store.resting.LoadAndDelete(d.stem); ok {
		if d.content = resting.(*content); d.content.size() == size {
			return nil
		}
		d.abandon()
	}
	d.content = newContent(d)
	if size == 0 {
		return nil
	}
	err := d.content.recover(ctx, size)
	if err != nil {
		d.abandon()
	}
	return d.store.explain("continue", d.key, err)
}

func (d *draft) Write(p []byte) (int, error) {
	n, err := d.content.Write(p)
	return n, d.store.explain("write", d.key, err)
}

func (d *draft) Cut(context.Context) (func(context.Context) error, error) {
	sync := d.content.cut()
	return func(ctx context.Context) error { return d.store.explain("write", d.key, sync(ctx)) }, nil
}

// End makes the tail the last part, so that whoever publishes need not fetch it and send it again. A short one is cheaper that way.
func (d *draft) End(ctx context.Context) error {
	const short = 256 << 10
	c := d.content
	if c.tail.size > short {
		if err := c.sendTail(); err != nil {
			return d.store.explain("write", d.key, err)
		}
		c.ended, c.last = true, nil
	}
	return d.store.explain("write", d.key, c.cut()(ctx))
}

func (d *draft) Publish(ctx context.Context, over store.Tag) error {
	err := errors.New("the draft is not open")
	if d.content != nil {
		d.store.matched.set(nil)
		stop := context.AfterFunc(ctx, d.content.cancel)
		err = d.commit(ctx, over)
		stop()
		d.abandon()
	}
	if err != nil && d.mark != "" {
		err = d.settle(ctx, over, err)
	}
	if err == nil {
		crashpoint.Reach("file-published")
	}
	return d.store.explain("publish", d.key, err)
}

// commit makes the object, in one request if it has no parts yet.
func (d *draft) commit(ctx context.Context, over store.Tag) error {
	c, bucket := d.content, d.store.bucket
	d.mark = c.upload.Mark
	if len(c.parts) == 0 {
		sum := sha256.New()
		if _, err := io.Copy(sum, c.tail.reader()); err != nil {
			return err
		}
		d.mark = d.markStart() + digest(string(sum.Sum(nil)))
	}
	tokens, err := c.finish()
	if err != nil {
		return err
	}
	if over != store.Any && (over != store.Absent || !bucket.Conditional()) {
		// Some services let If-Match pass where there is no object, and some take no condition at all.
		if now, err := d.store.head(ctx, d.key); err != nil || now.fileTag() != over {
			return cmp.Or(err, store.ErrConflict)
		}
	}
	if !bucket.Conditional() {
		over = store.Any
	}
	err = d.store.retry(ctx, briefly, func() error {
		if len(tokens) == 0 {
			_, err := bucket.Put(ctx, d.key, d.label(d.mark), c.tail.reader(), etagIn(over))
			return err
		}
		return bucket.Complete(ctx, c.upload, d.label(d.mark), tokens, etagIn(over))
	})
	if len(tokens) == 0 && c.tail.size > 0 && over == store.Absent && errors.Is(err, store.ErrConflict) {
		// Azurite takes the parts that an earlier process sent after its last cut for an object, except in an upload.
		if now, headErr := d.store.head(ctx, d.key); headErr == nil && now.fileTag() == store.Absent {
			if err = c.sendTail(); err == nil {
				err = d.commit(ctx, over)
			}
		}
	}
	return err
}

// newUploadMark returns a mark for an object whose content is not yet known.
func (d *draft) newUploadMark() string { return d.markStart() + digest(rand.Text()) }

// settle asks what became of a commit that seemed to fail. An earlier try of it
// may have taken effect, or another writer's.
func (d *draft) settle(ctx context.Context, over store.Tag, failure error) error {
	switch now, err := d.store.head(ctx, d.key); {
	case err != nil:
		return err
	case now.Mark == d.mark:
		return nil
	case over != store.Any && now.fileTag() != over:
		return store.ErrConflict
	default:
		return failure
	}
}

func (d *draft) Pending(ctx context.Context) (bool, error) {
	if _, resting := d.store.resting.Load(d.stem); resting || d.content != nil {
		return true, nil
	}
	staged, err := d.store.holdsAny(ctx, d.stem)
	if err != nil || !staged {
		return false, d.store.explain("find the draft of", d.key, err)
	}
	now, err := d.store.head(ctx, d.key)
	return err == nil && !strings.HasPrefix(now.Mark, d.markStart()), d.store.explain("find", d.key, err)
}

func (d *draft) Discard(ctx context.Context) error {
	d.Close()
	return d.store.explain("remove the draft of", d.key, d.store.discard(ctx, d.stem, d.rivalled))
}

// Close lets a draft that stands at a synced cut rest in the store, so that opening it again is free.
func (d *draft) Close() error {
	if d.content == nil || !d.content.atSyncedCut() {
		d.abandon()
		return nil
	}
	d.content.background.Wait()
	if earlier, ok := d.store.resting.Swap(d.stem, d.content); ok {
		earlier.(*content).drop()
	}
	d.content = nil
	return nil
}

// abandon closes the draft, and leaves of it only what the service holds.
func (d *draft) abandon() {
	if d.content != nil {
		d.content.drop()
		d.content = nil
	}
}
