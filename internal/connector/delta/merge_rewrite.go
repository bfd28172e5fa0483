package delta

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"golang.org/x/sync/errgroup"

	"dochaul/internal/connector/delta/deltalog"
	"dochaul/internal/connector/staged"
	"dochaul/internal/doc"
	"dochaul/internal/fault"
	"dochaul/internal/format/parquet"
	"dochaul/internal/store"
)

// A rewriter makes new data files of the rows of others. It is safe for concurrent use.
type rewriter struct {
	*workspace
	// layout takes stored rows.
	layout *layout
	// sealing has a token for each batch that is being encoded.
	sealing chan struct{}

	mu    sync.Mutex
	made  []*deltalog.File
	names []string
}

func newRewriter(w *workspace, l *layout) (*rewriter, error) {
	stored, err := l.stored()
	return &rewriter{workspace: w, layout: stored, sealing: make(chan struct{}, min(runtime.GOMAXPROCS(0), 16))}, err
}

// A rewriting puts the rows that some files of one partition keep into as few new ones as it can.
type rewriting struct {
	rows      *storedRows
	partition partition
	members   []*member
	// op is set if only the members' rows that are marked with it are kept, and get it.
	op *int32
	// scattered gives the new files scatteredTag.
	scattered bool
	// amend, if set, changes each batch that is read.
	amend func(*doc.Batch) error
}

func (r *rewriter) rewriteAll(ctx context.Context, all []rewriting) error {
	return fault.Each(ctx, filesAtOnce(), all, func(ctx context.Context, _ int, one rewriting) error { return r.rewrite(ctx, one) })
}

// A parcel is a batch, or the stored pages of one, on its way to being new pages.
type parcel struct {
	stored parquet.Pages
	batch  doc.Batch
	pages  []byte
	sealed chan error
}

var parcels = sync.Pool{New: func() any { return &parcel{sealed: make(chan error, 1)} }}

// rewrite reads on one goroutine, encodes on many and writes on one, so that even a single file takes all processors.
func (r *rewriter) rewrite(ctx context.Context, job rewriting) error {
	group, ctx := errgroup.WithContext(ctx)
	queue := make(chan *parcel, cap(r.sealing))
	send := func(p *parcel, seal func() error) error {
		select {
		case queue <- p:
		case <-ctx.Done():
			return ctx.Err()
		}
		r.sealing <- struct{}{}
		group.Go(fault.Guard(func() error {
			defer func() { <-r.sealing }()
			p.sealed <- seal()
			return nil
		}))
		return nil
	}
	group.Go(fault.Guard(func() error {
		defer close(queue)
		for _, m := range job.members {
			if job.op != nil {
				if err := r.readMarked(ctx, job.rows, m, *job.op, send); err != nil {
					return err
				}
				continue
			}
			if m.dropped != nil && !job.rows.widens && job.amend == nil {
				if thinned, err := r.thin(ctx, job.rows, m, send); err != nil {
					return err
				} else if thinned {
					continue
				}
			}
			if err := r.read(ctx, job, m, send); err != nil {
				return err
			}
		}
		return nil
	}))
	group.Go(fault.Guard(func() error { return r.write(ctx, job, queue) }))
	return group.Wait()
}

// A sender queues a parcel for writing, and has seal fill in its pages meanwhile.
type sender func(p *parcel, seal func() error) error

func (r *rewriter) read(ctx context.Context, job rewriting, m *member, send sender) error {
	var next *parcel
	_, err := job.rows.each(ctx, m.File, wholeFile, func() *doc.Batch {
		next = parcels.Get().(*parcel)
		return &next.batch
	}, func(*doc.Batch) error {
		p := next
		if job.amend != nil {
			if err := job.amend(&p.batch); err != nil {
				return err
			}
		}
		return send(p, func() error { return r.seal(p, m.dropped) })
	})
	return err
}

// thin is a faster read, for a file of ours that has the table's very columns. It reports false for any other.
func (r *rewriter) thin(ctx context.Context, rows *storedRows, m *member, send sender) (bool, error) {
	name, err := rows.source.table.Locate(m.Path)
	if err != nil {
		return false, err
	}
	file, err := r.store.Open(ctx, name)
	if err != nil {
		return false, err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	content, ok := file.(io.ReaderAt)
	if !ok {
		return false, nil
	}
	explain := func(err error) error {
		if err == nil {
			return nil
		}
		return cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", name, err))
	}
	segments, err := r.layout.encoder.NewRecoverer(content, m.Size)
	if segments == nil {
		return false, explain(err)
	}
	for err == nil {
		p := parcels.Get().(*parcel)
		if err = segments.Next(&p.stored); err != nil {
			if errors.Is(err, io.EOF) {
				return true, nil
			}
			return true, explain(err)
		}
		err = send(p, func() (err error) {
			p.pages, err = segments.Thin(p.pages[:0], &p.stored, func(row int64) bool { return m.dropped.Contains(uint64(row)) })
			return explain(err)
		})
	}
	return true, err
}

func (r *rewriter) seal(p *parcel, dropped *roaring64.Bitmap) (err error) {
	if dropped != nil {
		p.batch.Entries = slices.DeleteFunc(p.batch.Entries, func(e doc.Entry) bool { return dropped.Contains(uint64(e.Line - 1)) })
	}
	var lost error
	p.pages, err = r.layout.encoder.Seal(p.pages[:0], &p.batch, func(index int, flaw doc.Flaw) { lost = errRow(&p.batch, index, &flaw) })
	return cmp.Or(err, lost)
}

// write ends with the queue. If that was closed by a failure, ctx has ended or is about to, and the commit is off.
func (r *rewriter) write(ctx context.Context, job rewriting, queue <-chan *parcel) error {
	var file *staged.File
	var name string
	defer func() {
		if file != nil {
			file.Close()
		}
	}()
	for p := range queue {
		if err := <-p.sealed; err != nil {
			return err
		}
		if len(p.pages) > 0 {
			if file == nil || file.Finished {
				name = path.Join(r.layout.folder(job.partition), r.fileName(strings.ToLower(rand.Text()[:12])))
				file = staged.NewFile(r.store, path.Join(r.root, name), r.drafts.Draft(name), store.Absent, r.layout, staged.Progress{})
			}
			if err := file.Append(ctx, p.pages, 4); err != nil {
				return err
			}
			if file.Size >= fileSize {
				if err := r.publish(ctx, file, name, job); err != nil {
					return err
				}
			}
		}
		parcels.Put(p)
	}
	if file == nil || file.Finished {
		return nil
	}
	return r.publish(ctx, file, name, job)
}

func (r *rewriter) publish(ctx context.Context, file *staged.File, name string, job rewriting) error {
	stats, err := r.layout.publishOpen(ctx, file)
	made := r.layout.describe(name, job.partition, file.Size, stats)
	made.Tags = tagsFor(job.scattered)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.names, r.made = append(r.names, name), append(r.made, made)
	return err
}

// undo removes the files that were made for a commit that did not happen. What it cannot remove is left to a vacuum.
func (r *rewriter) undo(ctx context.Context) { _ = r.remove(context.WithoutCancel(ctx), r.names) }
