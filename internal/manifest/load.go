package manifest

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

const stdinName = "stdin"

// Load reads the objects at paths, in order. A path is a file of any name, a
// folder, or "-" for stdin. A file that several paths reach is read once.
//
// Of a folder and all below it, Load reads the .yaml, .yml and .json files in
// order of name. It passes over names that start with a dot, and files that
// evidently are something other than Kubernetes objects.
func Load(stdin io.Reader, paths ...string) ([]Object, error) {
	found, err := find(stdin, paths)
	if err != nil {
		return nil, err
	}
	return found.load()
}

// LoadMentioning is Load for those files alone in which a word occurs, which is
// far quicker where a few small ones are wanted among CRDs.
func LoadMentioning(word, path string) ([]Object, error) {
	found, err := find(nil, []string{path})
	if err != nil {
		return nil, err
	}
	sources, err := found.readAll()
	if err != nil {
		return nil, err
	}
	return collect(slices.DeleteFunc(sources, func(s source) bool {
		text, _ := toText(s.name, s.data)
		return !strings.Contains(text, word)
	}), new(Parser).parse)
}

func find(stdin io.Reader, paths []string) (*Found, error) {
	found := &Found{tree: machine{}, seen: map[string]bool{}, stdin: stdin}
	for _, path := range paths {
		switch {
		case path == "":
			return nil, errors.New(`a path is empty: name a file, a folder, or "-" for stdin`)
		case path != "-":
			if err := found.add(path); err != nil {
				return nil, err
			}
		case found.firstVisit(path):
			found.sources = append(found.sources, source{name: stdinName, stdin: true})
		}
	}
	return found, nil
}

// Find returns the files that [Load] would read for a path, in another tree
// than this machine's. It reads none of them yet.
func Find(tree Tree, path string) (*Found, error) {
	found := &Found{tree: tree, seen: map[string]bool{}}
	return found, found.add(path)
}

// Found is the files that some paths lead to.
type Found struct {
	tree    Tree
	stdin   io.Reader
	sources []source
	seen    map[string]bool // by real path, which ends loops of links
}

// A source is one stream of documents.
type source struct {
	name     string
	stdin    bool
	inFolder bool // nobody named it, so it need not be a manifest
	data     []byte
}

// Files returns the names of the files.
func (f *Found) Files() []string {
	names := make([]string, len(f.sources))
	for i, s := range f.sources {
		names[i] = s.name
	}
	return names
}

// Read returns the content of each of the files.
func (f *Found) Read() ([][]byte, error) {
	sources, err := f.readAll()
	contents := make([][]byte, len(sources))
	for i, s := range sources {
		contents[i] = s.data
	}
	return contents, err
}

func (f *Found) load() ([]Object, error) {
	sources, err := f.readAll()
	if err != nil {
		return nil, err
	}
	return collect(sources, new(Parser).parse)
}

// readAll comes before any parsing, which is far slower, so that too much input is refused at once.
func (f *Found) readAll() ([]source, error) {
	sources, total := make([]source, len(f.sources)), 0
	for i, s := range f.sources {
		var err error
		if s.data, err = f.read(s); err != nil {
			return nil, fileError(s.name, err)
		}
		if len(s.data) > MaxFileSize {
			return nil, fileError(s.name, errTooLarge)
		}
		total += len(s.data)
		if total > MaxTotalSize {
			return nil, Origin{File: s.name}.errorf("brings the input past the limit of %d MiB: name fewer files and folders",
				MaxTotalSize>>20)
		}
		sources[i] = s
	}
	return sources, nil
}

// read returns at most one byte more than the limit.
func (f *Found) read(s source) ([]byte, error) {
	switch {
	case !s.stdin:
		return f.tree.Read(s.name, MaxFileSize+1)
	case f.stdin == nil:
		return nil, errors.New("cannot be read here: name a file or a folder")
	}
	return io.ReadAll(io.LimitReader(f.stdin, MaxFileSize+1))
}

func (f *Found) add(path string) error {
	resolved, mode, err := f.tree.Stat(path)
	switch {
	case err != nil:
		return fileError(path, err)
	case !f.firstVisit(resolved):
		return nil
	case mode.IsDir():
		return f.addFolder(path)
	}
	return f.addFile(source{name: path})
}

func (f *Found) addFolder(folder string) error {
	paths, err := f.tree.List(folder)
	if err != nil {
		return fileError(folder, err)
	}
	for _, path := range paths {
		if strings.HasPrefix(filepath.Base(path), ".") {
			continue
		}
		resolved, mode, err := f.tree.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist) && !HasExtension(path):
			continue // A broken link matters only where it could have led to objects.
		case err != nil:
			return fileError(path, err)
		case mode.IsDir() && f.firstVisit(resolved):
			err = f.addFolder(path)
		case mode.IsRegular() && HasExtension(path) && f.firstVisit(resolved):
			err = f.addFile(source{name: path, inFolder: true})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *Found) addFile(s source) error {
	if len(f.sources) >= MaxFiles {
		return Origin{File: s.name}.errorf("brings the input past the limit of %d files: name fewer files and folders", MaxFiles)
	}
	f.sources = append(f.sources, s)
	return nil
}

func (f *Found) firstVisit(resolved string) bool {
	first := !f.seen[resolved]
	f.seen[resolved] = true
	return first
}

// HasExtension reports whether a file of that name is read when its folder is.
func HasExtension(path string) bool {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".yaml", ".yml", ".json":
		return true
	}
	return false
}

// fileError names the file once, and leaves out the system call.
func fileError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return Origin{File: path}.errorf("%w", err)
}
