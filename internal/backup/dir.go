package backup

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/crdpm/crdpm/internal/atomicfile"
)

// Dir returns a Store that keeps each backup as a file in a folder, which it
// creates when it first needs it. A location is the path of that file.
func Dir(path string) Store { return folder(filepath.Clean(path)) }

type folder string

func (f folder) Save(ctx context.Context, h Header, fill func(func(map[string]any) error) error) (string, error) {
	return save(ctx, h, fill, "the folder "+string(f), f.start)
}

func (f folder) start(o opening) (draft, error) {
	if err := makeFolder(string(f)); err != nil {
		return nil, err
	}
	// The dot hides from readers what a crash leaves behind.
	temp, err := os.CreateTemp(string(f), ".*.tmp")
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%s_%s_%s.yaml", slug(o.CRD, 128), slug(o.To.Version.String()+"-"+string(o.To.Channel), 64), o.stamp())
	return &fileDraft{bufio.NewWriter(temp), temp, filepath.Join(string(f), name)}, nil
}

type fileDraft struct {
	*bufio.Writer
	temp *os.File
	path string
}

func (d *fileDraft) commit() (string, error) {
	if err := errors.Join(d.Flush(), d.temp.Sync(), d.temp.Close()); err != nil {
		return "", err
	}
	if err := os.Rename(d.temp.Name(), d.path); err != nil {
		return "", err
	}
	return d.path, atomicfile.SyncDir(filepath.Dir(d.path))
}

func (d *fileDraft) discard() {
	d.temp.Close()
	os.Remove(d.temp.Name())
}

// makeFolder is [os.MkdirAll], but durable.
func makeFolder(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return atomicfile.SyncDir(parent)
}
