package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"dochaul/internal/fault"
)

// Local returns the store of this machine's files. Paths start from the folder
// root, or are taken as they are if that is empty.
func Local(root string) Store { return local{root: root} }

type workingFolderKey struct{}

// WithWorkingFolder has LocalIn take a folder for the working one, unless it is empty.
func WithWorkingFolder(ctx context.Context, folder string) context.Context {
	return context.WithValue(ctx, workingFolderKey{}, folder)
}

// LocalIn is Local, with the guard and the working folder of a context.
func LocalIn(ctx context.Context, root string) Store {
	working, _ := ctx.Value(workingFolderKey{}).(string)
	return Guarded(local{root, working}, GuardOf(ctx))
}

type local struct{ root, working string }

// native returns the operating system's name for a path.
func (l local) native(path string) string {
	name := filepath.FromSlash(path)
	if l.root != "" || path == "" {
		name = filepath.Join(l.root, ".", name)
	}
	if l.working != "" && !filepath.IsAbs(name) {
		return filepath.Join(l.working, name)
	}
	return name
}

func (l local) Identify(path string) string { return resolve(l.native(path)) }

func (l local) Stat(_ context.Context, path string) (File, error) {
	name := l.native(path)
	info, err := os.Stat(name)
	if err != nil {
		return File{}, explain("find", path, err)
	}
	file := describe(path, info)
	if file.Type == Regular && descriptorPath.MatchString(resolve(name)) {
		file = File{Path: path, Type: Stream}
	}
	return file, nil
}

func describe(path string, info fs.FileInfo) File {
	switch {
	case info.IsDir():
		return File{Path: path, Type: Folder}
	case info.Mode().IsRegular():
		return File{Path: path, Size: info.Size(), Modified: info.ModTime(), Tag: tagOf(info)}
	default:
		return File{Path: path, Type: Stream}
	}
}

func tagOf(info fs.FileInfo) Tag {
	return Tag(fmt.Sprintf("%x-%x-%x", inode(info), info.Size(), info.ModTime().UnixNano()))
}

func (l local) List(_ context.Context, folder string, skip func(string) bool) ([]File, error) {
	entries, err := os.ReadDir(l.native(folder))
	if err != nil {
		return nil, explain("list", folder, err)
	}
	var files []File
	for _, entry := range entries {
		if skip(entry.Name()) {
			continue
		}
		child := path.Join(folder, entry.Name())
		info, err := os.Stat(l.native(child))
		if err != nil {
			return nil, explain("find", child, err)
		}
		files = append(files, describe(child, info))
	}
	return files, nil
}

func (l local) Scan(_ context.Context, folder, prefix string) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		entries, err := os.ReadDir(l.native(folder))
		if UnlessMissing(err) != nil {
			yield(File{}, explain("list", folder, err))
			return
		}
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), prefix) {
				continue
			}
			child := path.Join(folder, entry.Name())
			info, err := entry.Info()
			if UnlessMissing(err) != nil {
				yield(File{}, explain("find", child, err))
				return
			}
			if err == nil && !yield(describe(child, info), nil) {
				return
			}
		}
	}
}

func (l local) Put(ctx context.Context, path string, content []byte, over Tag) error {
	// To the caller an error would mean that a commit has not happened. What is left is hidden.
	if err := WriteDraft(ctx, l.Draft(path, rand.Text()), over, Content(content)); !errors.Is(err, errDraftLeft) {
		return err
	}
	return nil
}

func (l local) Remove(_ context.Context, path string) error {
	return explain("remove", path, UnlessMissing(os.Remove(l.native(path))))
}

func (l local) Glob(_ context.Context, pattern string) ([]string, error) {
	base, rest := doublestar.SplitPattern(filepath.ToSlash(pattern))
	matches, err := doublestar.Glob(os.DirFS(l.native(base)), rest, doublestar.WithFailOnIOErrors(), doublestar.WithNoHidden())
	if errors.Is(err, doublestar.ErrBadPattern) {
		return nil, fault.Refuse("%s is neither a file nor a valid pattern: check its brackets", pattern)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot search for %s: %w", pattern, err)
	}
	for i, match := range matches {
		matches[i] = path.Join(base, match)
	}
	return matches, nil
}

func (l local) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	found, err := l.Stat(ctx, path)
	if err != nil {
		return nil, err
	}
	file, err := openPatiently(ctx, l.native(path), os.O_RDONLY)
	switch {
	case err != nil:
		return nil, explain("read", path, err)
	case found.Type == Stream:
		return struct{ io.ReadCloser }{file}, nil
	default:
		return file, nil
	}
}

func (l local) OpenStream(ctx context.Context, path string) (io.WriteCloser, error) {
	file, err := openPatiently(ctx, l.native(path), os.O_WRONLY|os.O_APPEND)
	if err != nil {
		return nil, explain("write", path, err)
	}
	return file, nil
}

// openPatiently opens a file that may be a named pipe, which makes it wait for
// the other end. It gives up when ctx ends.
func openPatiently(ctx context.Context, name string, flag int) (*os.File, error) {
	var file *os.File
	opened := make(chan error)
	go func() {
		var err error
		file, err = os.OpenFile(name, flag, 0)
		select {
		case opened <- err:
		case <-ctx.Done():
			file.Close()
		}
	}()
	select {
	case err := <-opened:
		return file, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// ExplainWrite words the error of writing to the stream with that name.
func ExplainWrite(name string, err error) error { return explain("write", name, err) }

// explain words an error of the operating system, naming path in place of
// whatever file the failed call was about.
func explain(verb, path string, err error) error {
	if err == nil {
		return nil
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("cannot %s %s: the disk is full (%w): free some space, or choose another disk", verb, path, err)
	}
	return fmt.Errorf("cannot %s %s: %w", verb, path, err)
}
