// Package cache keeps what was read from registries and clusters in bbolt files.
//
// A file is opened for each transaction, since bbolt locks it, so any number
// of processes can share it. A cache never fails a run: what cannot be read is
// a miss, with a warning. Only entries that are damaged are ever thrown away.
package cache

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	// The names hold the format's version, so that crdpms of different formats can share a folder.
	fileName  = "cache-v1.db"
	spareName = "tags-v1.db"
	// lockTimeout is far more than a transaction takes.
	lockTimeout = 5 * time.Second
)

// LiveCRDs stands in for a repository, and holds what was read from clusters.
const LiveCRDs = "live-crds"

// A Cache holds values by repository and key. The nil Cache is always empty.
type Cache struct {
	path string
	warn func(string)

	mu sync.RWMutex
	// warned holds the warnings that were given, so that none is repeated.
	warned sync.Map
}

// New returns the cache in a folder, which is made once there is something to keep.
func New(dir string, warn func(string)) *Cache {
	return &Cache{path: filepath.Join(dir, fileName), warn: warn}
}

// NewSpare returns a second cache in the folder, for copies of the little that cannot be fetched again.
func NewSpare(dir string, warn func(string)) *Cache {
	return &Cache{path: filepath.Join(dir, spareName), warn: warn}
}

// Path returns the file.
func (c *Cache) Path() string { return c.path }

// Read calls read with a lookup in one repository, unless nothing is kept of
// that. A value is nil if it is absent, and is valid only until read returns.
func (c *Cache) Read(repository string, read func(get func(key string) []byte)) {
	if c == nil {
		return
	}
	c.warnOf(c.repair(c.view(func(tx *bbolt.Tx) (err error) {
		if bucket := tx.Bucket([]byte(repository)); bucket != nil {
			read(func(key string) (value []byte) {
				// Damage must not unwind read, which would be left half done.
				err = cmp.Or(err, guarded(func() (err error) {
					value, err = unseal(key, bucket.Get([]byte(key)))
					return err
				}))
				return value
			})
		}
		return err
	})))
}

// Get returns one value, or nil.
func (c *Cache) Get(repository, key string) (value []byte) {
	c.Read(repository, func(get func(string) []byte) { value = bytes.Clone(get(key)) })
	return value
}

// Put keeps all the entries, or none.
func (c *Cache) Put(repository string, entries map[string][]byte) {
	if c == nil || len(entries) == 0 {
		return
	}
	put := func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists([]byte(repository))
		for key, value := range entries {
			if err == nil {
				err = bucket.Put([]byte(key), seal(key, value))
			}
		}
		return err
	}
	c.warnOf(c.withRepair(func() error { return c.update(put) }))
}

// seal puts a checksum before a value: bbolt has none for its data.
func seal(key string, value []byte) []byte { return append(checksum(key, value), value...) }

func unseal(key string, sealed []byte) ([]byte, error) {
	if sealed == nil {
		return nil, nil
	}
	if len(sealed) < sha256.Size || !bytes.Equal(sealed[:sha256.Size], checksum(key, sealed[sha256.Size:])) {
		return nil, damage{fmt.Errorf("the entry %q fails its checksum", key)}
	}
	return sealed[sha256.Size:], nil
}

func checksum(key string, value []byte) []byte {
	hash := sha256.New()
	hash.Write([]byte(key))
	hash.Write(value)
	return hash.Sum(nil)
}

func (c *Cache) view(f func(*bbolt.Tx) error) error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	// An empty file is one that a writer has only just made.
	if info, err := os.Stat(c.path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	}
	return withFile(c.path, true, func(db *bbolt.DB) error { return db.View(f) })
}

func (c *Cache) update(f func(*bbolt.Tx) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return err
	}
	return withFile(c.path, false, func(db *bbolt.DB) error { return db.Update(f) })
}

func withFile(path string, readOnly bool, f func(*bbolt.DB) error) error {
	return guarded(func() error {
		db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: readOnly, Timeout: lockTimeout})
		if _, ofPath := errors.AsType[*fs.PathError](err); err != nil && !ofPath && !errors.Is(err, bolterrors.ErrTimeout) && isCutOff(path) {
			return damage{err}
		} else if err != nil {
			return err
		}
		defer db.Close()
		return f(db)
	})
}

// withRepair runs f, and again if it met damage that could be repaired.
func (c *Cache) withRepair(f func() error) error {
	err := f()
	if err == nil {
		return nil
	}
	if err := c.repair(err); err != nil {
		return err
	}
	return f()
}

// warnOf warns of a failure.
func (c *Cache) warnOf(err error) {
	if errors.Is(err, bolterrors.ErrTimeout) {
		c.warnOnce(fmt.Sprintf("going on without the cache %s, which another process keeps locked", c.path))
	} else if err != nil {
		c.warnOnce(fmt.Sprintf("going on without the cache %s: %v", c.path, rootCause(err)))
	}
}

// rootCause leaves out the step that failed, so that one cause makes one warning.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func (c *Cache) warnOnce(message string) {
	if _, again := c.warned.LoadOrStore(message, true); !again && c.warn != nil {
		c.warn(message)
	}
}
