package floor

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// A File is one to be written.
type File struct {
	Path    string
	Content []byte
}

// ReadFiles reads local files to their ends, with a share of them on each core.
func ReadFiles(ctx context.Context, paths []string) error {
	return inShares(ctx, paths, runtime.NumCPU(), func(_ context.Context, share []string, _ int) error {
		for _, path := range share {
			file, err := os.Open(path)
			if err == nil {
				err = Discard(file)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// WriteFiles makes the content of files durable, as a server's floor does its writes. It does not sync their folders.
func WriteFiles(ctx context.Context, files []File, atOnce int) error {
	return inShares(ctx, files, atOnce, func(_ context.Context, share []File, _ int) (err error) {
		for i := 0; i < len(share) && err == nil; i++ {
			err = share[i].write()
		}
		return err
	})
}

// write keeps the disk busy with the start of a file while it writes the rest.
func (f File) write() error {
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(f.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	var syncs errgroup.Group
	syncs.SetLimit(1)
	for piece := range slices.Chunk(f.Content, partBytes) {
		if _, err := file.Write(piece); err != nil {
			return err
		}
		if len(piece) == partBytes {
			syncs.TryGo(file.Sync)
		}
	}
	return errors.Join(file.Sync(), syncs.Wait())
}

var buffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// Discard reads to the end, and closes. A download that is cut short fails.
func Discard(body io.ReadCloser) error {
	defer body.Close()
	buffer := buffers.Get().(*[256 << 10]byte)
	defer buffers.Put(buffer)
	// The wrappers hide the small buffers of their own that io would have them use.
	_, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{body}, buffer[:])
	return err
}
