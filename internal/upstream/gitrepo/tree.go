package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/text"
)

// A Tree is the files at one tag. Its paths have slashes and start at the
// repository's root. Links are followed as a checkout would, but never out of it.
// It is for one goroutine.
type Tree struct {
	// ctx is kept because the loader's interface for files has none.
	ctx      context.Context
	contents contents
	entries  map[string]*entry // by real path
	// links are the ids of those that are yet to be fetched.
	links []string
}

// contents holds the files of a tree by their ids, or can get them.
type contents interface {
	lacks(id string) bool
	FetchFiles(ctx context.Context, ids []string) error
	// read returns the first limit bytes of a file that is not lacking.
	read(ctx context.Context, id string, limit int) ([]byte, error)
}

type entry struct {
	// mode is fs.ModeDir, fs.ModeSymlink, submodule, or 0 for a file.
	mode fs.FileMode
	id   string
	// names are those within a folder.
	names []string
	// target is that of a link, once it is read.
	target string
}

const (
	submodule = fs.ModeIrregular

	maxLinks      = 40 // on the way to one file, as in Linux
	maxLinkLength = 4096
)

var (
	modes = map[string]fs.FileMode{"40000": fs.ModeDir, "120000": fs.ModeSymlink, "160000": submodule}

	errSubmodule = errors.New("a submodule is not read: import from its own repository")
)

// A deadEndError says why a path leads to no file. It is an [fs.ErrNotExist].
type deadEndError string

func (e deadEndError) Error() string { return string(e) }

func (deadEndError) Is(target error) bool { return target == fs.ErrNotExist }

const (
	errNoSuchFile deadEndError = "no such file or folder"
	errLoop       deadEndError = "its links form a loop"
	// ErrOutside is the error for a path that leaves the repository.
	ErrOutside deadEndError = "a link leads out of the repository"
)

func newTree(ctx context.Context, files contents) *Tree {
	return &Tree{ctx: ctx, contents: files, entries: map[string]*entry{".": {mode: fs.ModeDir}}}
}

// add enters a path, after its folder. The mode is in octal, as Git has it.
func (t *Tree) add(name, mode, id string) (*entry, error) {
	parent := t.entries[path.Dir(name)]
	if path.Clean(name) != name || t.entries[name] != nil || parent == nil || name == ".." {
		return nil, badPath(name)
	}
	e := &entry{mode: modes[strings.TrimLeft(mode, "0")], id: id}
	t.entries[name] = e
	parent.names = append(parent.names, path.Base(name))
	if e.mode == fs.ModeSymlink {
		t.links = append(t.links, id)
	}
	return e, nil
}

func badPath(name string) error {
	return fmt.Errorf("the tag has the path %q, which git would not check out", text.Clip(name, 200))
}

// Stat follows the links in name. It returns the path that they lead to, and
// fs.ModeDir for a folder or 0 for a file.
func (t *Tree) Stat(name string) (resolved string, mode fs.FileMode, err error) {
	at, ahead := ".", strings.Split(name, "/")
	for links := 0; len(ahead) > 0; {
		next := path.Join(at, ahead[0])
		ahead = ahead[1:]
		switch e := t.entries[next]; {
		case next == "..":
			return "", 0, ErrOutside
		case e == nil, !t.entries[at].mode.IsDir():
			return "", 0, errNoSuchFile
		case e.mode == submodule:
			return "", 0, errSubmodule
		case e.mode != fs.ModeSymlink:
			at = next
		case links == maxLinks:
			return "", 0, errLoop
		default:
			if err := t.readLink(e); err != nil {
				return "", 0, err
			}
			links++
			ahead = append(strings.Split(e.target, "/"), ahead...)
		}
	}
	return at, t.entries[at].mode, nil
}

func (t *Tree) readLink(link *entry) error {
	if link.target == "" {
		// Links are tiny, and where there is one there are often more.
		if err := t.contents.FetchFiles(t.ctx, t.links); err != nil {
			return err
		}
		t.links = nil
		target, err := t.contents.read(t.ctx, link.id, maxLinkLength)
		if err != nil {
			return err
		}
		link.target = string(target)
	}
	switch {
	case link.target == "" || len(link.target) == maxLinkLength:
		return errNoSuchFile
	case path.IsAbs(link.target):
		return ErrOutside
	}
	return nil
}

func (t *Tree) entry(name string) (*entry, error) {
	resolved, _, err := t.Stat(name)
	return t.entries[resolved], err
}

// List returns the paths of what a folder holds, sorted.
func (t *Tree) List(folder string) ([]string, error) {
	e, err := t.entry(folder)
	if err != nil {
		return nil, err
	}
	paths := slices.Sorted(slices.Values(e.names))
	for i, name := range paths {
		paths[i] = path.Join(folder, name)
	}
	return paths, nil
}

// Files returns the real path of every file, sorted.
func (t *Tree) Files() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.entries)), func(name string) bool { return !t.entries[name].mode.IsRegular() })
}

// IDs returns what [Repository.FetchFiles] needs to get those of the named files that exist.
func (t *Tree) IDs(names []string) []string {
	var ids []string
	for _, name := range names {
		if e, err := t.entry(name); err == nil {
			ids = append(ids, e.id)
		}
	}
	return ids
}

// Fetch gets those of the named files that exist in one go, to spare [Tree.Read] a request for each folder.
func (t *Tree) Fetch(names []string) error { return t.contents.FetchFiles(t.ctx, t.IDs(names)) }

// Read returns the first limit bytes of a file, as they were committed.
func (t *Tree) Read(name string, limit int) ([]byte, error) {
	resolved, _, err := t.Stat(name)
	if err != nil {
		return nil, err
	}
	id := t.entries[resolved].id
	if t.contents.lacks(id) {
		if err := t.contents.FetchFiles(t.ctx, t.alike(resolved)); err != nil {
			return nil, err
		}
	}
	return t.contents.read(t.ctx, id, limit)
}

// alike returns the ids of the files with the folder and the extension of one. Who reads that will read them next.
func (t *Tree) alike(file string) []string {
	var ids []string
	folder := path.Dir(file)
	for _, name := range t.entries[folder].names {
		if e := t.entries[path.Join(folder, name)]; e.mode.IsRegular() && path.Ext(name) == path.Ext(file) {
			ids = append(ids, e.id)
		}
	}
	return ids
}
