package manifest

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A Tree is files and folders: this machine's, or those at a tag of a Git repository.
type Tree interface {
	// Stat follows links. It returns what they lead to, and one path for that
	// however it is reached. For a link that leads nowhere the error is [fs.ErrNotExist].
	Stat(path string) (resolved string, mode fs.FileMode, err error)
	// List returns the paths of what a folder holds, sorted.
	List(folder string) ([]string, error)
	// Read returns the first limit bytes of a file.
	Read(path string, limit int) ([]byte, error)
}

// machine is this machine's Tree.
type machine struct{}

func (machine) Stat(path string) (string, fs.FileMode, error) {
	info, err := os.Stat(path)
	if err != nil {
		if link, _ := os.Lstat(path); link != nil && link.Mode()&fs.ModeSymlink != 0 {
			err = brokenLinkError{err}
		}
		return "", 0, err
	}
	// A pipe has no real path; its name identifies it well enough.
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return path, info.Mode(), nil
}

// A brokenLinkError is an [fs.ErrNotExist] whatever broke it, such as a loop.
type brokenLinkError struct{ error }

func (brokenLinkError) Is(target error) bool { return target == fs.ErrNotExist }

func (e brokenLinkError) Unwrap() error { return e.error }

func (machine) List(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = filepath.Join(folder, entry.Name())
	}
	return paths, err
}

func (machine) Read(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(limit)))
}
