package backup

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/natefinch/atomic"
)

// Dir returns a Store that keeps each backup as a file in a folder, which it
// creates when it first needs it. A location is the path of that file.
func Dir(path string) Store { return folder(filepath.Clean(path)) }

type folder string

func (f folder) Save(ctx context.Context, h Header, fill func(func(map[string]any) error) error) (string, error) {
	return save(ctx, h, fill, "the folder "+string(f), f.start)
}

func (f folder) Check(context.Context) error {
	d, err := f.start(opening{})
	if err != nil {
		return fmt.Errorf("no backup can be made in the folder %s: %w", f, err)
	}
	d.discard()
	return nil
}

func (f folder) start(o opening) (draft, error) {
	if err := makeFolder(string(f)); err != nil {
		return nil, err
	}
	// The dot hides from readers what a crash leaves behind. Only its owner can read such a file.
	temp, err := os.CreateTemp(string(f), ".*.tmp")
	if err != nil {
		return nil, err
	}
	// The series stands where the release would, since that may differ from try to try.
	prefix := slug(o.CRD, 128) + "_" + cmp.Or(o.series, slug(o.To.Version.String()+"-"+string(o.To.Channel), 64)) + "_"
	d := &fileDraft{Writer: bufio.NewWriter(temp), temp: temp, path: filepath.Join(string(f), prefix+o.stamp()+".yaml")}
	if o.series != "" {
		d.earlier, err = fs.Glob(os.DirFS(string(f)), prefix+"*.yaml")
	}
	return d, err
}

type fileDraft struct {
	*bufio.Writer
	temp *os.File
	path string
	// earlier are the names of the backups that it replaces.
	earlier []string
}

func (d *fileDraft) commit() (string, error) {
	if err := errors.Join(d.Flush(), d.temp.Sync(), d.temp.Close()); err != nil {
		return "", err
	}
	if err := atomic.ReplaceFile(d.temp.Name(), d.path); err != nil {
		return "", err
	}
	if err := syncFolder(filepath.Dir(d.path)); err != nil {
		return "", err
	}
	for _, name := range d.earlier {
		os.Remove(filepath.Join(filepath.Dir(d.path), name)) // One too many does no harm.
	}
	return d.path, nil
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
	return syncFolder(parent)
}

// syncFolder makes a folder's entries durable, since objects are changed on the
// strength of a backup. Windows can neither do it nor needs it.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
