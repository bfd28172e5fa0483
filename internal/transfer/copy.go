package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"dochaul/internal/connector"
	"dochaul/internal/crashpoint"
	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/fault"
	"dochaul/internal/schema"
	"dochaul/internal/shape"
)

// A Spec says what one copy does.
type Spec struct {
	// Source may be nil if the checkpoint does not need it.
	Source connector.Source
	Target connector.Target
	// SourceName and TargetName are for messages, and hold no secrets.
	SourceName, TargetName string
	Mode                   connector.Mode
	// SkipUnmatched counts an update that matches nothing as filtered, and not as rejected.
	SkipUnmatched bool
	// JSONMode spells JSON output. If it is empty, JSON is copied to JSON as it
	// is, and the rest as the target spells it.
	JSONMode extjson.Mode
	// PlainInput reads names with a $ in JSON input as ordinary fields.
	PlainInput bool
	// Bare says that the target is a database or a table, which gets none of the source's system fields.
	Bare bool
	// Key lists the paths that identify a row, which stay even if they are system fields.
	Key []string
	// Tap is set for the snapshot of a sync, whose later changes mend what is out of date.
	Tap Tap
	// Shaper is nil if documents stay as they are. The copies of a run share one.
	Shaper *shape.Shaper
	// Edits says that the shaper edits records, which the counts then tell of.
	Edits bool
	// Census counts the edges of a source's batch, and the vertices that show it to be
	// of a graph. It may be nil. An error ends the copy before the batch is written.
	Census func(*doc.Batch) (vertices, edges int64, err error)
	// ForgetRejects says that the journal only counts them.
	ForgetRejects bool
	// AllowEmpty lets an overwrite replace data with nothing.
	AllowEmpty bool
	// View says that the target takes the source's definition and no documents.
	View bool
	// Blank says that the target is made as for the documents, and gets none.
	Blank bool
	// Crew, if set, moves the parts where it can. Setback is why it stopped, if it has just given them back unfinished.
	Crew    Crew
	Setback error
	// Unbroken says that the checkpoint is this attempt's own. It then goes on as one process would,
	// and does not start again for an empty target or a source that has changed.
	Unbroken bool
}

// A Copy moves one source to one target.
type Copy struct {
	Spec
	engine  *Engine
	journal Journal
	// stale is a load that must be aborted before a new one is planned.
	stale Checkpoint
	// heads holds, by part, what was read as a sample and is still to be moved.
	heads []*partReader
	// settled says that the table was made from every document.
	settled bool
	// share is set if the checkpoint has only that part of a load.
	share *connector.Share

	mu         sync.Mutex
	checkpoint Checkpoint
}

// Add checks a copy that is to continue from checkpoint, or to start if that is
// the zero value. It changes nothing, and refuses what cannot be done safely.
func (e *Engine) Add(ctx context.Context, spec Spec, checkpoint Checkpoint) (*Copy, error) {
	c := &Copy{Spec: spec, engine: e, checkpoint: checkpoint.clone()}
	if checkpoint.NeedsSource() {
		if err := c.check(ctx); err != nil {
			return nil, err
		}
	}
	e.Track(c.progress)
	return c, nil
}

// CheckApart refuses a target that is also the source.
func (s Spec) CheckApart() error {
	if slices.Contains(s.Source.Info().Identities, s.Target.Info().Identity) {
		return fault.Refuse("the target %s is also the source; give it another name", s.TargetName)
	}
	return nil
}

func (c *Copy) check(ctx context.Context) error {
	if err := c.CheckApart(); err != nil {
		return err
	}
	target := c.Target.Info()
	// A table has no way to tell the rows of an abandoned load from any others.
	_, transactional := c.Target.(connector.TransactionalTarget)
	doubles := transactional && !target.Hidden && c.Mode.Adds()
	if c.checkpoint.Phase == Moving {
		if (c.checkpoint.Shared || c.checkpoint.Away) && !c.Spreads() {
			return fault.Refuse("workers began to write %s; add --temporal to go on with them, or start again with --restart", c.TargetName)
		}
		if c.Unbroken {
			return nil
		}
		obstacle, err := c.obstacleToResuming(ctx)
		switch {
		case err != nil:
			return err
		case obstacle == "" && (target.Hidden || target.Occupied):
			return nil
		case !target.Hidden && target.Occupied:
			advice := "use --restart to read it all again without doubling what is there"
			if doubles {
				advice = adviceOnAddedRows
			}
			return fault.Refuse("cannot resume: %s, and what was written to %s cannot be taken back; %s", obstacle, c.TargetName, advice)
		}
	}
	c.stale, c.checkpoint = c.checkpoint, c.checkpoint.Heir()
	if (c.checkpoint.Hidden || c.checkpoint.Marked) && !target.Occupied {
		c.checkpoint.Inherited = false
	}
	if c.checkpoint.Hidden && c.checkpoint.Inherited && c.Mode == connector.Insert {
		return fault.Refuse("an earlier attempt may have added its documents to %s, and starting again would add them twice; "+
			"finish it with --resume, or give it up with dochaul runs RUN --forget", c.TargetName)
	}
	if doubles && c.checkpoint.Inherited {
		return fault.Refuse("an earlier attempt added rows to %s, and starting again would add them twice; "+
			"finish it with --resume, or %s", c.TargetName, adviceOnAddedRows)
	}
	if err := c.checkVacant(); err != nil {
		return err
	}
	return c.vet(ctx)
}

// obstacleToResuming says why the stored positions are no good, if so.
func (c *Copy) obstacleToResuming(ctx context.Context) (string, error) {
	if !c.Source.Info().Resumable {
		return c.SourceName + " has no stable position to continue from", nil
	}
	version, err := c.sourceVersion(ctx)
	if err == nil && version != c.checkpoint.SourceVersion {
		return c.SourceName + " has changed since the run began", nil
	}
	return "", err
}

func (c *Copy) checkVacant() error {
	if c.Mode == connector.Create && c.Target.Info().Occupied && !c.checkpoint.Inherited {
		return fault.Refuse("%s already holds data; say what to do with it, "+
			"such as --mode overwrite to replace it or --mode insert to add to it", c.TargetName)
	}
	return nil
}

// Run takes the copy from its checkpoint to the end. When ctx ends or
// something fails, it lets the writes under way finish and saves a checkpoint.
func (c *Copy) Run(ctx context.Context, journal Journal) error {
	if err := c.Load(ctx, journal); err != nil || c.checkpoint.Phase != Committing {
		return err
	}
	return c.commit(ctx)
}

// Load is Run up to the commit.
func (c *Copy) Load(ctx context.Context, journal Journal) error {
	c.journal = journal
	defer c.dropHeads()
	if c.checkpoint.Phase == Pending && c.Source.Info().Unmatched && !c.Target.Info().Stream && (c.Mode != connector.Overwrite || c.AllowEmpty) {
		return c.leaveAlone(ctx)
	}
	if c.checkpoint.NeedsSource() {
		if err := c.fill(ctx); err != nil {
			return c.giveUp(ctx, err)
		}
	}
	return nil
}

// leaveAlone ends a copy that has no files to read, so that a mistaken pattern neither empties its target nor makes one.
func (c *Copy) leaveAlone(ctx context.Context) error {
	if err := c.stale.ClearAway(ctx, c.Target); err != nil {
		return err
	}
	return c.save(ctx, func(cp *Checkpoint) {
		cp.Phase, cp.Notes = Done, []string{"no file matches, so the target is left as it is"}
	})
}

// fill writes all documents and records the intent to commit. Each time that
// one does not fit the table, it widens that and goes on.
func (c *Copy) fill(ctx context.Context) error {
	for widenings := 0; ; widenings++ {
		move := c.moveHere
		if c.Setback != nil {
			move = c.suffer
		} else if c.Spreads() {
			move = c.spread
		}
		if err := move(ctx); !errors.Is(err, schema.ErrMisfit) {
			return err
		}
		if widenings == maxWidenings || c.Target.Info().Stream {
			return fmt.Errorf("%s keeps getting new fields or types while it is being read; "+
				"copy it when it is at rest, choose its fields with --map, or use --raw", c.SourceName)
		}
		if err := c.widen(ctx); err != nil {
			return err
		}
	}
}

func (c *Copy) moveHere(ctx context.Context) error {
	doubtful, err := c.begin(ctx)
	if err != nil {
		return err
	}
	return newMover(c, doubtful).run(ctx)
}

// checkRejects fails a copy that has rejects if the run has too many. Copies that have none go on.
func (c *Copy) checkRejects(latest []Reject) error {
	if c.Checkpoint().Counts().Rejected == 0 {
		return nil
	}
	return c.engine.limits.MaxRejects.checkCount(c.engine.Progress().Rejected+c.engine.rejectedElsewhere.Load(), latest)
}

// approve makes the checks that stand between the last write and the commit.
func (c *Copy) approve(ctx context.Context) error {
	counts := c.Checkpoint().Counts()
	if err := c.engine.limits.MaxRejects.checkShare(counts); err != nil {
		return err
	}
	version, err := c.sourceVersion(ctx)
	if err != nil {
		return err
	}
	if version != c.checkpoint.SourceVersion {
		return fmt.Errorf("%s was changed or replaced while it was being read; copy it again when it is at rest", c.SourceName)
	}
	if c.Mode == connector.Overwrite && c.Target.Info().Occupied && counts.Written == 0 && !c.AllowEmpty {
		return fmt.Errorf("%s gave no documents, so %s was left as it is; "+
			"use --allow-empty to replace its data with nothing", c.SourceName, c.TargetName)
	}
	return nil
}

func (c *Copy) commit(ctx context.Context) error {
	if c.checkpoint.Declined {
		if err := c.save(ctx, func(cp *Checkpoint) { cp.Declined = false }); err != nil {
			return err
		}
	}
	crashpoint.Reach("commit-intended")
	var notes []string
	err := c.engine.Retry(ctx, 0, func(ctx context.Context) (err error) {
		notes, err = c.Target.Commit(ctx, c.checkpoint.load())
		return err
	})
	switch _, doubtful := fault.IsTransient(err); {
	case errors.Is(err, connector.ErrGone):
		reason, given := errors.AsType[connector.GoneError](err)
		if !given {
			reason = connector.GoneError(c.TargetName + " was removed or replaced while it was being written")
		}
		err = fmt.Errorf("%s; copy again", string(reason))
		return errors.Join(err, c.save(ctx, func(cp *Checkpoint) { cp.Phase, cp.Inherited = Discarded, false }))
	case err != nil && (doubtful || ctx.Err() != nil || errors.Is(err, connector.ErrPartial)):
		return err
	case err != nil:
		return errors.Join(err, c.save(ctx, func(cp *Checkpoint) { cp.Declined = true }))
	}
	crashpoint.Reach("committed")
	return c.save(ctx, func(cp *Checkpoint) {
		cp.Phase = Done
		if cp.Table != nil {
			cp.Notes = append(cp.Notes, cp.Table.Notes()...)
		}
		cp.Notes = append(cp.Notes, notes...)
		cp.Table, cp.Receipt = nil, nil // they can be large, and the history has no use for them
	})
}

// giveUp ends a load that stopped. If resuming would save next to nothing, the
// load is aborted, so that it leaves no litter and blocks no later run.
func (c *Copy) giveUp(ctx context.Context, cause error) error {
	interrupted := ctx.Err() != nil || errors.Is(cause, context.Canceled) || errors.Is(cause, connector.ErrSuperseded)
	if c.checkpoint.Phase != Moving || c.checkpoint.Away || c.worthResuming(interrupted) {
		return cause
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), GracePeriod)
	defer cancel()
	if _, lost := c.engine.meter.Hold(ctx); lost != nil { // the load is another worker's now
		return cause
	}
	if err := c.Target.Abort(ctx, c.checkpoint.load()); err != nil { // so it stays resumable
		return fmt.Errorf("%w\ncleaning up %s failed too: %v", cause, c.TargetName, err) //nolint:errorlint // cause alone says what kind of failure it is
	}
	return errors.Join(cause, c.save(ctx, func(cp *Checkpoint) { cp.Phase = Discarded }))
}

func (c *Copy) worthResuming(interrupted bool) bool {
	if c.checkpoint.Hidden && !c.Source.Info().Resumable {
		return false
	}
	limit := c.engine.BatchLimit(c.Target.Info().Batch)
	return interrupted || slices.ContainsFunc(c.checkpoint.Parts, func(part PartState) bool {
		if c.checkpoint.Hidden {
			return part.Written >= int64(WindowBatches*limit.Docs) || part.Bytes >= int64(WindowBatches*limit.Bytes)
		}
		return part.Written > 0 || part.Reserved > part.Read
	})
}

// save changes the checkpoint and stores it. No part may be moving.
func (c *Copy) save(ctx context.Context, change func(*Checkpoint), rejects ...Reject) error {
	next := c.Checkpoint()
	change(&next)
	if err := c.journal.Save(context.WithoutCancel(ctx), next, rejects); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.checkpoint = next
	return nil
}

func (c *Copy) sourceVersion(ctx context.Context) (version string, err error) {
	err = c.engine.Retry(ctx, 0, func(ctx context.Context) (err error) {
		version, err = c.Source.Version(ctx)
		return err
	})
	return version, err
}

// Checkpoint returns the copy's present state.
func (c *Copy) Checkpoint() Checkpoint {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.checkpoint.clone()
}

func (c *Copy) progress() (p Progress, extentKnown bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, part := range c.checkpoint.Parts {
		p.Add(part.Counts)
		p.Covered += part.Covered
	}
	if c.Source == nil || !c.checkpoint.NeedsSource() {
		p.Extent = p.Covered
		return p, true
	}
	extent := c.Source.Info().Extent
	p.Extent = max(extent, p.Covered)
	return p, extent > 0 || p.Covered == 0
}
