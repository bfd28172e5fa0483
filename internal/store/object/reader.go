package object

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"sync"

	"dochaul/internal/store"
)

const (
	// openingSize is how much Open reads. It takes a small file whole.
	openingSize = 256 << 10
	// chunkSize is over 4 MiB, since Azurite works out the MD5 of any smaller range, which is most of its time.
	chunkSize = 5 << 20
	// maxAhead is how many chunks one reader fetches before they are needed.
	maxAhead = 4
)

var (
	// aheadSlots bounds the chunks that all readers together fetch before they are needed.
	aheadSlots = make(chan struct{}, 8)
	chunkPool  = sync.Pool{New: func() any { return new([chunkSize]byte) }}
)

var errChanged = errors.New("it was replaced or removed while being read")

// A reader reads the version of an object that was there when it was opened.
// Closing it interrupts a Read.
type reader struct {
	store  *objectStore
	object Object
	// opening is the start of the object.
	opening []byte
	ctx     context.Context
	cancel  context.CancelFunc

	mu     sync.Mutex // guards what follows
	offset int64
	// chunks follow one another, and the first holds offset.
	chunks []*chunk
}

// A chunk is a range that is being fetched.
type chunk struct {
	offset int64
	data   []byte
	// ahead says that the chunk holds one of the aheadSlots.
	ahead  bool
	cancel context.CancelFunc
	*task
}

func (c *chunk) end() int64 { return c.offset + int64(len(c.data)) }

func (s *objectStore) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	r, err := s.open(ctx, s.key(name))
	if err != nil {
		return nil, s.explain("read", s.key(name), err)
	}
	return r, nil
}

func (s *objectStore) open(ctx context.Context, key string) (*reader, error) {
	r := &reader{store: s}
	err := s.retry(ctx, briefly, func() error {
		found, body, err := s.bucket.Get(ctx, key, store.Any, 0, openingSize)
		if errors.Is(err, errEmptyRange) {
			r.object, err = s.bucket.Head(ctx, key)
			return err
		}
		if err != nil {
			return err
		}
		defer body.Close()
		opening := make([]byte, min(found.Size, openingSize))
		n, _ := io.ReadFull(body, opening) // what is missing is fetched when it is needed
		r.object, r.opening = found, opening[:n]
		return nil
	})
	if err != nil {
		return nil, err
	}
	r.ctx, r.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return r, nil
}

// fetch fills p, and goes on from where it got to after a connection breaks.
func (r *reader) fetch(ctx context.Context, p []byte, offset int64) error {
	for len(p) > 0 {
		err := r.store.retry(ctx, briefly, func() error {
			found, body, err := r.store.bucket.Get(ctx, r.object.Key, r.object.Tag, offset, int64(len(p)))
			if err != nil {
				return err
			}
			defer body.Close()
			if found.Tag != r.object.Tag {
				return errChanged
			}
			n, err := io.ReadFull(body, p)
			if p, offset = p[n:], offset+int64(n); n == 0 {
				return connectionError{err}
			}
			return nil
		})
		if errors.Is(err, store.ErrConflict) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, errEmptyRange) {
			err = errChanged
		}
		if err != nil {
			return r.store.explain("read", r.object.Key, err)
		}
	}
	return nil
}

func (r *reader) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	there := p[:max(0, min(int64(len(p)), r.object.Size-offset))]
	held := copy(there, r.opening[min(offset, int64(len(r.opening))):])
	if err := r.fetch(r.ctx, there[held:], offset+int64(held)); err != nil {
		return held, err
	}
	if len(there) < len(p) {
		return len(there), io.EOF
	}
	return len(p), nil
}

func (r *reader) Read(p []byte) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.ctx.Err() != nil:
		return 0, fs.ErrClosed
	case r.offset >= r.object.Size:
		return 0, io.EOF
	case r.offset < int64(len(r.opening)):
		n = copy(p, r.opening[r.offset:])
		r.offset += int64(n)
		return n, nil
	}
	r.fetchAhead()
	first := r.chunks[0]
	if err := first.wait(); err != nil {
		r.drop(len(r.chunks))
		return 0, err
	}
	n = copy(p, first.data[r.offset-first.offset:])
	if r.offset += int64(n); r.offset == first.end() {
		r.drop(1)
	}
	return n, nil
}

// fetchAhead starts the chunk at the offset, and those after it that there is room for.
func (r *reader) fetchAhead() {
	if len(r.chunks) == 0 {
		r.startChunk(r.offset, false)
	}
	for len(r.chunks) <= maxAhead {
		next := r.chunks[len(r.chunks)-1].end()
		if next == r.object.Size {
			return
		}
		select {
		case aheadSlots <- struct{}{}:
			r.startChunk(next, true)
		default:
			return
		}
	}
}

func (r *reader) startChunk(offset int64, ahead bool) {
	ctx, cancel := context.WithCancel(r.ctx)
	data := chunkPool.Get().(*[chunkSize]byte)[:min(chunkSize, r.object.Size-offset)]
	fetching := startTask(func() error { return r.fetch(ctx, data, offset) })
	r.chunks = append(r.chunks, &chunk{offset: offset, data: data, ahead: ahead, cancel: cancel, task: fetching})
}

// drop gives up the first count chunks.
func (r *reader) drop(count int) {
	for _, c := range r.chunks[:count] {
		c.cancel()
		_ = c.wait()
		chunkPool.Put((*[chunkSize]byte)(c.data[:chunkSize]))
		if c.data = nil; c.ahead {
			<-aheadSlots
		}
	}
	r.chunks = r.chunks[count:]
}

func (r *reader) Seek(offset int64, whence int) (int64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch whence {
	case io.SeekCurrent:
		offset += r.offset
	case io.SeekEnd:
		offset += r.object.Size
	}
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	if offset != r.offset {
		r.drop(len(r.chunks))
	}
	r.offset = offset
	return offset, nil
}

func (r *reader) Close() error {
	r.cancel()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drop(len(r.chunks))
	return nil
}
