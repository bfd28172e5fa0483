package pipeline

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
	"dochaul/internal/format/archive"
	"dochaul/internal/job"
	"dochaul/internal/store"
)

// spread copies a file, or each that is packed in it, to a file of its own in the target folder.
func (c *fileCopy) spread(ctx context.Context, file store.File) error {
	source, err := c.openSource(ctx, file)
	if err != nil {
		return c.excuse(file.Path, err)
	}
	defer source.Close()
	writing, err := c.writingFor(ctx, source.File)
	if err != nil {
		return c.excuse(file.Path, err)
	}
	err = c.eachEntry(source, func(entry archive.Entry) error {
		name := entry.Name
		if entry.Name = path.Base(name); c.Layout == job.Flatten {
			name = c.madeUpName(name)
		}
		return c.writeFile(ctx, path.Join(c.to.path, name)+c.write.Archive.Extension(), writing, func(packed *archive.Writer) error {
			if err := packed.Add(entry); err != nil {
				return fmt.Errorf("%s: %w", file.Path, err)
			}
			return c.checkUnchanged(ctx, source.File)
		})
	})
	if err == nil {
		err = c.finish(ctx, source.File)
	}
	if errors.Is(err, errFileChanged) {
		return c.excuse(file.Path, errFileChanged)
	}
	return err
}

// gather copies all files into one. None can be skipped once it has begun.
func (c *fileCopy) gather(ctx context.Context, name string) error {
	var copied []store.File
	count, many := 0, c.Layout == job.Merge || c.write.Archive.HoldsMany()
	errNothing := errors.New("all files were skipped")
	writing, err := c.writingFor(ctx, slices.MaxFunc(c.chosen.Files, func(a, b store.File) int { return a.Modified.Compare(b.Modified) }))
	if err != nil {
		return err
	}
	err = c.writeFile(ctx, name, writing, func(packed *archive.Writer) error {
		add := func(entry archive.Entry) error {
			if count++; count > 1 && !many {
				return fault.Refuse("the source has many files, and %s is one: copy to a folder, or merge them", name)
			}
			if c.Layout == job.Flatten {
				entry.Name = c.madeUpName(entry.Name)
			}
			return packed.Add(entry)
		}
		for _, file := range c.chosen.Files {
			source, err := c.openSource(ctx, file)
			if err != nil {
				if err := c.excuse(file.Path, err); err != nil {
					return err
				}
				continue
			}
			err = c.eachEntry(source, add)
			if source.Close(); err != nil {
				return err
			}
			if err := c.checkUnchanged(ctx, source.File); err != nil {
				c.sawChange.Store(true)
				return fmt.Errorf("%s: %w", file.Path, err)
			}
			copied = append(copied, source.File)
		}
		if copied == nil {
			return errNothing
		}
		return nil
	})
	for _, file := range copied {
		if err == nil {
			err = c.finish(ctx, file)
		}
	}
	if errors.Is(err, errNothing) {
		return nil
	}
	return err
}

// writingFor says how the copy of a file is uploaded.
func (c *fileCopy) writingFor(ctx context.Context, file store.File) (writing store.Writing, err error) {
	if objects, ok := c.from.Store.(store.Attributed); ok && c.Preserve {
		if writing.Attributes, err = objects.Attributes(ctx, file.Path); err != nil {
			return writing, err
		}
	} else {
		writing.Metadata = map[string]string{}
	}
	for name, value := range c.write.Metadata {
		if value == connector.LastModified {
			value = file.Modified.UTC().Format(time.RFC3339)
		}
		delete(writing.Metadata, strings.ToLower(name))
		writing.Metadata[name] = value
	}
	writing.PartSize = c.write.PartMiB << 20
	return writing, nil
}

// madeUpName is the same in each try of a step, and keeps the extension of the name that it stands for.
func (c *fileCopy) madeUpName(name string) string {
	return fmt.Sprintf("data_%.16x%s", sha256.Sum256([]byte(c.ID+"/"+name)), path.Ext(name))
}

type openFile struct {
	store.File
	io.ReadCloser
}

func (c *fileCopy) openSource(ctx context.Context, file store.File) (source openFile, err error) {
	if source.File, err = c.from.Stat(ctx, file.Path); err == nil {
		source.ReadCloser, err = c.from.Open(ctx, file.Path)
	}
	return source, err
}

// eachEntry goes through what a source file holds, by names that start at the source's folder.
func (c *fileCopy) eachEntry(source openFile, use func(archive.Entry) error) error {
	kind, own := c.read.Archive, c.chosen.Relative(source.File)
	entries, err := kind.NewReader(source.ReadCloser, source.Size)
	for err == nil {
		var entry archive.Entry
		if entry, err = entries.Next(); err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection
			return nil
		} else if err != nil {
			break
		}
		switch {
		case !kind.HoldsMany():
			entry.Name, entry.Modified = kind.Strip(own), source.Modified
		case c.read.FlatArchives:
			entry.Name = path.Join(path.Dir(own), entry.Name)
		default:
			entry.Name = path.Join(own, entry.Name)
		}
		if entry.Name, err = archive.Inside(entry.Name); err != nil {
			break
		}
		if err := use(entry); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s: %w", source.Path, err)
}

// checkUnchanged looks at a source again, if much hangs on that.
func (c *fileCopy) checkUnchanged(ctx context.Context, file store.File) error {
	if !c.Verify && !c.Move {
		return nil
	}
	now, err := c.from.Stat(ctx, file.Path)
	if err == nil && now.Tag != file.Tag {
		return errFileChanged
	}
	return err
}

// finish counts a source whose copies are durable, and removes it if it is being moved.
func (c *fileCopy) finish(ctx context.Context, file store.File) error {
	if c.Move {
		if err := c.checkUnchanged(ctx, file); err != nil {
			return fmt.Errorf("%s is not removed: %w", file.Path, err)
		}
		if err := c.from.Remove(ctx, file.Path); err != nil {
			return err
		}
	}
	c.filesRead.Add(1)
	c.bytesRead.Add(file.Size)
	return nil
}

// writeFile publishes what fill packs, in one step, or else leaves the target as it was.
func (c *fileCopy) writeFile(ctx context.Context, name string, writing store.Writing, fill func(*archive.Writer) error) error {
	if _, taken := c.taken.LoadOrStore(c.to.Identify(name), true); taken {
		return fault.Refuse("%s is a source of this copy, or the place of another of its files: copy to another folder", name)
	}
	out := &fileWriter{ctx: ctx}
	if c.Verify {
		out.digest = sha256.New()
	}
	err := store.WriteDraft(ctx, store.With(c.to.Store, writing).Draft(name, rand.Text()), store.Any, func(draft io.Writer) error {
		out.out = draft
		packed := c.write.Archive.NewWriter(out)
		if err := fill(packed); err != nil {
			return err
		}
		return packed.Close()
	})
	if err != nil {
		return err
	}
	if c.Verify {
		switch stored, err := digestOf(ctx, fileEnd{c.to, name}, sha256.New()); {
		case err != nil:
			return err
		case !bytes.Equal(stored, out.digest.Sum(nil)):
			return fmt.Errorf("%s does not hold what was written to it", name)
		}
	}
	c.filesWritten.Add(1)
	c.bytesWritten.Add(out.size)
	return nil
}

// A fileWriter counts what passes, adds it to a digest if there is one, and stops when its context ends.
type fileWriter struct {
	ctx    context.Context
	out    io.Writer
	digest hash.Hash
	size   int64
}

func (w *fileWriter) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	if w.size += int64(len(p)); w.digest != nil {
		w.digest.Write(p)
	}
	return w.out.Write(p)
}

func digestOf(ctx context.Context, file fileEnd, digest hash.Hash) ([]byte, error) {
	content, err := file.Open(ctx, file.path)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	_, err = io.Copy(&fileWriter{ctx: ctx, out: digest}, content)
	return digest.Sum(nil), err
}
