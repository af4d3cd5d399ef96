// Package cache keeps what was read from registries and clusters in one bbolt file.
//
// The file is opened for each transaction, since bbolt locks it, so any number
// of processes can share it. A cache never fails a run: what cannot be read is
// a miss, and what is damaged is thrown away with a warning.
package cache

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	// fileName holds the format's version, so that crdpms of different formats can share a folder.
	fileName = "cache-v1.db"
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

// Path returns the file.
func (c *Cache) Path() string { return c.path }

// Read calls read with a lookup in one repository, unless nothing is kept of
// that. A value is nil if it is absent, and is valid only until read returns.
func (c *Cache) Read(repository string, read func(get func(key string) []byte)) {
	if c == nil {
		return
	}
	c.tolerate(c.view(func(tx *bbolt.Tx) (err error) {
		if bucket := tx.Bucket([]byte(repository)); bucket != nil {
			read(func(key string) []byte {
				value, damage := unseal(key, bucket.Get([]byte(key)))
				err = errors.Join(err, damage)
				return value
			})
		}
		return err
	}))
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
	if rebuilt := c.tolerate(c.update(put)); rebuilt {
		c.tolerate(c.update(put))
	}
}

// seal puts a checksum before a value: bbolt has none for its data.
func seal(key string, value []byte) []byte { return append(checksum(key, value), value...) }

func unseal(key string, sealed []byte) ([]byte, error) {
	if sealed == nil {
		return nil, nil
	}
	if len(sealed) < sha256.Size || !bytes.Equal(sealed[:sha256.Size], checksum(key, sealed[sha256.Size:])) {
		return nil, fmt.Errorf("the entry %q fails its checksum", key)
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

// withFile turns into an error the panics and faults with which bbolt meets a damaged file.
func withFile(path string, readOnly bool, f func(*bbolt.DB) error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: readOnly, Timeout: lockTimeout})
	if err != nil {
		return err
	}
	defer db.Close()
	return f(db)
}

// tolerate warns of a failure. If that is the content's fault and not the system's, it starts the cache afresh.
func (c *Cache) tolerate(err error) (rebuilt bool) {
	_, ofPath := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
	case errors.Is(err, bolterrors.ErrTimeout):
		c.warnOnce(fmt.Sprintf("going on without the cache %s, which another process keeps locked", c.path))
	case ofPath:
		c.warnOnce(fmt.Sprintf("going on without the cache: %v", err))
	default:
		c.warnOnce(fmt.Sprintf("the cache %s is damaged (%v), and is rebuilt", c.path, err))
		c.mu.Lock()
		defer c.mu.Unlock()
		return os.Remove(c.path) == nil
	}
	return false
}

func (c *Cache) warnOnce(message string) {
	if _, again := c.warned.LoadOrStore(message, true); !again && c.warn != nil {
		c.warn(message)
	}
}
