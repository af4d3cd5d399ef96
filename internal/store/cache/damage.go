package cache

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// A damage is an error that the file's content causes. Any other is taken to be
// the system's, such as a full disk, and is no reason to touch the file.
type damage struct{ error }

func isDamage(err error) bool {
	_, ok := errors.AsType[damage](err)
	return ok || errors.Is(err, bolterrors.ErrInvalid) || errors.Is(err, bolterrors.ErrChecksum) ||
		errors.Is(err, bolterrors.ErrVersionMismatch) || errors.Is(err, bolterrors.ErrIncompatibleValue)
}

// guarded turns into damage the panics and faults with which bbolt meets a damaged file.
func guarded(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damage{fmt.Errorf("%v", cause)}
		}
	}()
	return f()
}

// isCutOff reports whether a file ends within bbolt's two header pages, for which that has no error value.
func isCutOff(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0 && info.Size() < 2*int64(os.Getpagesize())
}

// repair rebuilds the file from those of its entries that are whole, if err is
// damage. It returns nil once that is done, and else what is wrong.
func (c *Cache) repair(err error) error {
	if !isDamage(err) {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.replace(c.salvage); err != nil {
		return err
	}
	c.warnOnce(fmt.Sprintf("the cache %s is damaged (%v), and is rebuilt from what is whole", c.path, err))
	return nil
}

// salvage reads a copy of the file, since bbolt keeps a file locked that made it
// panic. Copying also tells a disk that fails from damage, which bbolt does not.
func (c *Cache) salvage(to *bbolt.Tx) error {
	original, err := os.Open(c.path)
	if err != nil {
		return err
	}
	defer original.Close()
	duplicate, err := c.newTemp()
	if err != nil {
		return err
	}
	defer os.Remove(duplicate.Name())
	size, err := io.Copy(duplicate, original)
	if err = errors.Join(err, duplicate.Close()); err != nil || size == 0 {
		return err
	}
	return unlessDamage(withFile(duplicate.Name(), true, func(db *bbolt.DB) error {
		return db.View(func(from *bbolt.Tx) error {
			return from.ForEach(func(repository []byte, entries *bbolt.Bucket) error {
				return unlessDamage(guarded(func() error {
					return copyEntries(to, repository, entries, func(string, string) bool { return true })
				}))
			})
		})
	}))
}

func unlessDamage(err error) error {
	if isDamage(err) {
		return nil
	}
	return err
}
