package cache

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"
)

// An Entry is where a value is kept, and how much room it takes.
type Entry struct {
	Repository, Key string
	Size            int
}

// Entries returns all that there are, in order.
func (c *Cache) Entries() (entries []Entry, _ error) {
	err := c.withRepair(func() error {
		entries = nil
		return c.view(func(tx *bbolt.Tx) error {
			return tx.ForEach(func(repository []byte, bucket *bbolt.Bucket) error {
				return bucket.ForEach(func(key, value []byte) error {
					entries = append(entries, Entry{string(repository), string(key), len(value)})
					return nil
				})
			})
		})
	})
	if err != nil {
		return nil, fmt.Errorf("reading the cache %s: %w", c.path, err)
	}
	return entries, nil
}

// Prune removes the entries for which keep does not hold. It writes the rest
// to a new file, since bbolt never gives space back.
func (c *Cache) Prune(keep func(repository, key string) bool) error {
	if _, err := os.Stat(c.path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	fill := func(to *bbolt.Tx) error {
		return c.view(func(from *bbolt.Tx) error {
			return from.ForEach(func(repository []byte, entries *bbolt.Bucket) error {
				return copyEntries(to, repository, entries, keep)
			})
		})
	}
	if err := c.withRepair(func() error { return c.replace(fill) }); err != nil {
		return fmt.Errorf("pruning the cache %s: %w", c.path, err)
	}
	return nil
}

// replace puts a new file in the place of the cache's. On an error that is as it was.
func (c *Cache) replace(fill func(*bbolt.Tx) error) error {
	next, err := c.newTemp()
	if err != nil {
		return err
	}
	next.Close()
	defer os.Remove(next.Name())
	if err := withFile(next.Name(), false, func(db *bbolt.DB) error { return db.Update(fill) }); err != nil {
		return err
	}
	return os.Rename(next.Name(), c.path)
}

func (c *Cache) newTemp() (*os.File, error) {
	return os.CreateTemp(filepath.Dir(c.path), filepath.Base(c.path)+".*")
}

// copyEntries copies those of a repository's entries that are wanted, and whole.
func copyEntries(to *bbolt.Tx, repository []byte, entries *bbolt.Bucket, keep func(repository, key string) bool) error {
	return entries.ForEach(func(key, sealed []byte) error {
		if !keep(string(repository), string(key)) {
			return nil
		}
		if value, _ := unseal(string(key), sealed); value == nil {
			return nil
		}
		bucket, err := to.CreateBucketIfNotExists(repository)
		if err != nil {
			return err
		}
		return bucket.Put(key, bytes.Clone(sealed)) // The file that it is from is closed first.
	})
}
