package revise

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

	"github.com/crdpm/crdpm/internal/manifest"
)

// ReplaceAll writes the files, and puts back those that it has written if one fails.
func ReplaceAll(files []manifest.File) error {
	for i, f := range files {
		if err := replace(f.Name, f.After); err != nil {
			for _, written := range files[:i] {
				err = errors.Join(err, replace(written.Name, written.Before))
			}
			return err
		}
	}
	return nil
}

// replace keeps a file's permissions, and the links to it.
func replace(name string, data []byte) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("rewriting %s: %w", name, err)
		}
	}()
	path, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is no regular file")
	}
	return atomic.WriteFile(path, bytes.NewReader(data))
}
