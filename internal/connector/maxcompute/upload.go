package maxcompute

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"dochaul/internal/connector/maxcompute/odps"
	"dochaul/internal/connector/staged"
	"dochaul/internal/fault"
)

const (
	// blocksAtOnce is how many are on their way. The service takes each at about 10 MB/s.
	blocksAtOnce = 8
	// A block is sent once it has firstBlockSize of rows. That doubles with each blocksPerSize of a
	// session, up to lastBlockSize, so that a large load is not held up by the limits on their number.
	firstBlockSize = 64 << 20
	lastBlockSize  = 2 << 30
	blocksPerSize  = 200
)

// An upload is one attempt's sending of a load. Its methods are called one at a time.
type upload struct {
	*target
	loadID    string
	table     odps.Name
	overwrite bool
	isShare   bool
	pace      *tablePaces
	streams   map[string]*stream
	// shelf takes the blocks that memory has no room for, through scratch.
	shelf   *shelf
	scratch []byte

	// sending ends at the first failure of a block, with that as its cause.
	sending context.Context //nolint:containedctx // blocks outlast the calls that start them
	stop    context.CancelCauseFunc
	slots   chan struct{}
	// flights has a channel for each block that may be on its way, which is closed when it no longer is.
	flights []chan struct{}
	senders sync.WaitGroup
}

// A stream is a session, with the blocks that have been started on their way, and the one that is being filled.
type stream struct {
	session
	next int
	// open is nil if it has no rows yet. Its rows have size bytes before compression.
	open  *buffer
	tally odps.Tally
	size  int64
}

func (u *upload) place(partition string) odps.Place {
	return odps.Place{Table: u.table, Partition: partition}
}

// start opens a session for each of some partitions.
func (u *upload) start(ctx context.Context, partitions ...string) (opened []odps.Session, err error) {
	if len(u.streams)+len(partitions) > staged.MaxPartitions {
		return nil, staged.ErrTooManyPartitions
	}
	opened = make([]odps.Session, len(partitions))
	err = staged.InParallel(ctx, partitions, func(i int, partition string) (err error) {
		if err = u.pace.sessions.wait(ctx); err == nil {
			opened[i], err = u.client.StartUpload(ctx, u.place(partition), u.overwrite)
		}
		if err == nil && !sameColumns(opened[i].Schema.Columns, declared(u.layout.columns)) {
			err = errors.New("its columns have changed since the copy began; run it again with --restart")
		}
		return u.explain(err, "open an upload to", partition)
	})
	for i := 0; i < len(partitions) && err == nil; i++ {
		u.streams[partitions[i]] = &stream{session: session{Partition: partitions[i], ID: opened[i].UploadID}}
	}
	return opened, err
}

func (t *target) Append(ctx context.Context, _ int, segment []byte) error {
	u := t.upload
	var pieces []piece
	var unopened []string
	for len(segment) > 0 {
		var p piece
		if p, segment = cutPiece(segment); u.streams[string(p.partition)] == nil {
			unopened = append(unopened, string(p.partition))
		}
		pieces = append(pieces, p)
	}
	if _, err := u.start(ctx, unopened...); err != nil {
		return err
	}
	for _, p := range pieces {
		s := u.streams[string(p.partition)]
		if s.open == nil {
			s.open = &buffer{pool: &t.pages}
		}
		s.open.write(p.body)
		s.tally.Add(p.sums)
		if s.size += p.size; s.size >= u.blockSize(s) {
			if err := u.send(ctx, s); err != nil {
				return err
			}
		}
	}
	if err := context.Cause(u.sending); err != nil {
		return err
	}
	return u.spill()
}

func (u *upload) blockSize(s *stream) int64 {
	if u.blockCap > 0 {
		return min(u.blockCap, lastBlockSize)
	}
	return min(int64(firstBlockSize)<<min(s.next/blocksPerSize, 8), lastBlockSize)
}

// spill moves the open blocks to disk if memory is short.
func (u *upload) spill() error {
	if u.pages.used.Load() <= pageBudget {
		return nil
	}
	var holders []*buffer
	var pages int
	for _, s := range u.streams {
		if s.open != nil && s.open.held > 0 {
			holders, pages = append(holders, s.open), pages+len(s.open.pages)
		}
	}
	if pages < leastSpill {
		return nil
	}
	if u.shelf == nil || u.shelf.file.Size() >= shelfSize {
		u.dropShelf()
		u.shelf, u.scratch = &shelf{users: 1}, make([]byte, 64*pageSize)
	}
	for _, b := range holders {
		if err := b.spill(u.shelf, u.scratch); err != nil {
			return err
		}
	}
	return nil
}

func (u *upload) dropShelf() {
	if u.shelf != nil {
		u.shelf.use(-1)
		u.shelf = nil
	}
}

// send starts a stream's open block on its way, once there is a slot for it.
func (u *upload) send(ctx context.Context, s *stream) error {
	if s.next >= odps.MaxBlocks {
		return fmt.Errorf("an upload has room for %d blocks, and the one to %s needs more: give a larger --block-size, with --restart", odps.MaxBlocks, u.name)
	}
	select {
	case u.slots <- struct{}{}:
	case <-u.sending.Done():
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := context.Cause(u.sending); err != nil {
		return err
	}
	rows, landed := s.open, make(chan struct{})
	block := odps.Block{ID: s.next, Codec: u.codec, Tally: s.tally, Open: rows.open, Size: rows.size}
	s.add(block.ID, block.Tally.Rows)
	*s = stream{session: s.session, next: s.next + 1}
	u.flights = append(u.flights, landed)
	to := s.session
	u.senders.Go(func() {
		if err := fault.Guard(func() error { return u.put(u.sending, u.table, to, block) })(); err != nil {
			u.stop(err)
		}
		rows.free()
		close(landed)
		<-u.slots
	})
	return nil
}

func (t *target) put(ctx context.Context, table odps.Name, to session, block odps.Block) error {
	err := t.paces.of(table).blocks.wait(ctx)
	if err == nil {
		err = t.client.Put(ctx, odps.Place{Table: table, Partition: to.Partition}, to.ID, block)
	}
	if odps.IsLapsed(err) {
		err = fmt.Errorf("%w; the upload has lapsed, as each does after a day, and --resume starts it again", err)
	}
	return t.explain(err, "send a block to", to.Partition)
}

// Cut sends the open blocks if the service's limits have room to spare. If they have not, as with hundreds of
// partitions, blocks go on growing. A resume from such a receipt starts again, but the load is not slowed to a crawl.
func (t *target) Cut(ctx context.Context) (json.RawMessage, func(context.Context) error, error) {
	u := t.upload
	if u.isShare { // it is never continued, so only Finish need send short blocks
		return nil, staged.NothingToSync, context.Cause(u.sending)
	}
	var open, highest int
	for _, s := range u.streams {
		if s.open != nil {
			open, highest = open+1, max(highest, s.next)
		}
	}
	r := receipt{Ahead: open > 0 && (open > u.pace.blocks.room(time.Now())/2 || highest >= odps.MaxBlocks/2)}
	if !r.Ahead {
		if err := u.flush(ctx); err != nil {
			return nil, nil, err
		}
	}
	for _, partition := range slices.Sorted(maps.Keys(u.streams)) {
		s := *u.streams[partition]
		if s.open != nil {
			s.add(s.next, s.tally.Rows)
		}
		r.Sessions = append(r.Sessions, s.session)
	}
	flights := u.flights
	u.flights = nil
	return staged.Encode(r), func(ctx context.Context) error { return u.await(ctx, flights) }, nil
}

// flush starts every open block on its way.
func (u *upload) flush(ctx context.Context) error {
	for _, s := range u.streams {
		if s.open != nil {
			if err := u.send(ctx, s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (u *upload) await(ctx context.Context, flights []chan struct{}) error {
	for _, landed := range flights {
		select {
		case <-landed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return context.Cause(u.sending)
}

// close gives up what has not been sent.
func (u *upload) close() {
	u.stop(errors.New("the upload was closed"))
	u.senders.Wait()
	for _, s := range u.streams {
		if s.open != nil {
			s.open.free()
		}
	}
	u.dropShelf()
}
