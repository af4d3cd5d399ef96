package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A Source is a place to read from. It holds a backup, or several that were joined.
type Source struct {
	// Location is a path, "-" for stdin, or the name of a backup in Secrets.
	Location string
	// Namespace is that of the Secrets.
	Namespace string

	open func(context.Context) (io.ReadCloser, error)
}

func (s Source) String() string {
	switch {
	case s.Namespace != "":
		return fmt.Sprintf("the backup %s in the namespace %s", s.Location, s.Namespace)
	case s.Location == "-":
		return "stdin"
	}
	return s.Location
}

// InFiles returns the backups at paths: files, "-" for stdin, and folders. Of a
// folder and all below it, it takes the YAML files whose names start with no dot.
func InFiles(stdin io.Reader, paths ...string) ([]Source, error) {
	var sources []Source
	seen := map[string]bool{}
	for _, path := range paths {
		files, err := filesAt(path)
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, fmt.Errorf("%s: %w", path, failure.Err)
		} else if err != nil {
			return nil, err
		}
		for _, file := range files {
			if !seen[file] {
				seen[file] = true
				sources = append(sources, fileSource(stdin, file))
			}
		}
	}
	return sources, nil
}

func fileSource(stdin io.Reader, path string) Source {
	return Source{Location: path, open: func(context.Context) (io.ReadCloser, error) {
		if path == "-" {
			return io.NopCloser(stdin), nil
		}
		return os.Open(path)
	}}
}

func filesAt(path string) (files []string, err error) {
	if path == "-" {
		return []string{path}, nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		hidden, extension := strings.HasPrefix(entry.Name(), "."), filepath.Ext(name)
		switch {
		case entry.IsDir() && (hidden || entry.Name() == "lost+found"): // The root of a volume has one, which only root reads.
			return fs.SkipDir
		case !entry.IsDir() && !hidden && (extension == ".yaml" || extension == ".yml"):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	return files, err
}
