package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"
)

// Each visits every entry, in order.
func (c *Cache) Each(visit func(repository, key string, size int)) {
	c.tolerate(c.view(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(repository []byte, bucket *bbolt.Bucket) error {
			return bucket.ForEach(func(key, value []byte) error {
				visit(string(repository), string(key), len(value))
				return nil
			})
		})
	}))
}

// Prune removes the entries for which keep does not hold. It writes the rest
// to a new file, since bbolt never gives space back.
func (c *Cache) Prune(keep func(repository, key string) bool) error {
	if _, err := os.Stat(c.path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	next, err := os.CreateTemp(filepath.Dir(c.path), fileName+".*")
	if err != nil {
		return fmt.Errorf("pruning the cache: %w", err)
	}
	next.Close()
	defer os.Remove(next.Name())

	err = c.view(func(old *bbolt.Tx) error {
		return withFile(next.Name(), false, func(db *bbolt.DB) error {
			return db.Update(func(tx *bbolt.Tx) error { return copyEntries(tx, old, keep) })
		})
	})
	if err == nil {
		err = os.Rename(next.Name(), c.path)
	} else if rebuilt := c.tolerate(err); rebuilt {
		return nil
	}
	if err != nil {
		return fmt.Errorf("pruning the cache %s: %w", c.path, err)
	}
	return nil
}

func copyEntries(to, from *bbolt.Tx, keep func(repository, key string) bool) error {
	return from.ForEach(func(repository []byte, entries *bbolt.Bucket) error {
		return entries.ForEach(func(key, value []byte) error {
			if !keep(string(repository), string(key)) {
				return nil
			}
			bucket, err := to.CreateBucketIfNotExists(repository)
			if err != nil {
				return err
			}
			return bucket.Put(key, value)
		})
	})
}
