package manifest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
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
	found := finder{seen: map[string]bool{}}
	for _, path := range paths {
		if err := found.add(path); err != nil {
			return nil, err
		}
	}
	return collect(found.sources, func(s source) ([]Object, error) {
		data, err := s.read(stdin)
		if err != nil {
			return nil, fileError(s.name, err)
		}
		return s.parse(data)
	})
}

// A source is one stream of documents.
type source struct {
	name     string
	stdin    bool
	inFolder bool // nobody named it, so it need not be a manifest
}

// read returns at most one byte more than the limit, which parse then refuses.
func (s source) read(stdin io.Reader) ([]byte, error) {
	if s.stdin {
		if stdin == nil {
			return nil, errors.New("cannot be read here: name a file or a folder")
		}
		return io.ReadAll(io.LimitReader(stdin, MaxFileSize+1))
	}
	file, err := os.Open(s.name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, MaxFileSize+1))
}

// A finder turns paths into sources.
type finder struct {
	sources []source
	seen    map[string]bool // by real path, which ends loops of links
}

func (f *finder) add(path string) error {
	if path == "" {
		return errors.New(`a path is empty: name a file, a folder, or "-" for stdin`)
	}
	if path == "-" {
		if !f.seen[path] {
			f.seen[path] = true
			f.sources = append(f.sources, source{name: stdinName, stdin: true})
		}
		return nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return fileError(path, err)
	case !f.firstVisit(path):
		return nil
	case info.IsDir():
		return f.addFolder(path)
	}
	f.sources = append(f.sources, source{name: path})
	return nil
}

func (f *finder) addFolder(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return fileError(folder, err)
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		info, err := os.Stat(path)
		switch {
		case err != nil:
			// A broken link matters only where it could have led to objects.
			if entry.IsDir() || hasManifestExtension(path) {
				return fileError(path, err)
			}
		case info.IsDir() && f.firstVisit(path):
			if err := f.addFolder(path); err != nil {
				return err
			}
		case info.Mode().IsRegular() && hasManifestExtension(path) && f.firstVisit(path):
			f.sources = append(f.sources, source{name: path, inFolder: true})
		}
	}
	return nil
}

func (f *finder) firstVisit(path string) bool {
	// A pipe has no real path; its name identifies it well enough.
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	first := !f.seen[path]
	f.seen[path] = true
	return first
}

func hasManifestExtension(path string) bool {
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
