package cache

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
)

func TestDamageIsAMissAndIsRebuilt(t *testing.T) {
	value := bytes.Repeat([]byte("value "), 5000)
	random := rand.New(rand.NewPCG(1, 1))
	for name, damage := range map[string]func([]byte) []byte{
		"text":          func([]byte) []byte { return []byte("not a database") },
		"cut off":       func(file []byte) []byte { return file[:3*os.Getpagesize()] },
		"a changed bit": func(file []byte) []byte { return bytes.Replace(file, []byte("value value"), []byte("value valve"), 1) },
		"zeroed pages":  func(file []byte) []byte { clear(file[2*os.Getpagesize():]); return file },
		"random pages": func(file []byte) []byte {
			for i := 2 * os.Getpagesize(); i < len(file); i++ {
				file[i] = byte(random.Uint32())
			}
			return file
		},
	} {
		var warnings string
		c := New(t.TempDir(), func(message string) { warnings += message })
		c.Put("repo", map[string][]byte{"key": value})
		file, err := os.ReadFile(c.Path())
		if err != nil || os.WriteFile(c.Path(), damage(file), 0) != nil {
			t.Fatal(err)
		}
		if got := c.Get("repo", "key"); got != nil || !strings.Contains(warnings, "is damaged") {
			t.Errorf("%s: got %d bytes, and the warning %q", name, len(got), warnings)
		}
		c.Put("repo", map[string][]byte{"key": value})
		if !bytes.Equal(c.Get("repo", "key"), value) {
			t.Errorf("%s: the cache does not work again", name)
		}
	}
}

// Each Cache has a file descriptor of its own, as a process would.
func TestRunsShareACache(t *testing.T) {
	dir := t.TempDir()
	var runs sync.WaitGroup
	for run := range 8 {
		runs.Go(func() {
			c, key := New(dir, func(message string) { t.Error(message) }), fmt.Sprint(run)
			c.Put("repo", map[string][]byte{key: []byte(key)})
			if string(c.Get("repo", key)) != key {
				t.Errorf("run %s does not find its entry", key)
			}
		})
	}
	runs.Wait()
}

func TestAnUnusableFolderOnlyWarns(t *testing.T) {
	warnings := 0
	c := New(os.DevNull+"/cache", func(string) { warnings++ })
	c.Put("repo", map[string][]byte{"a": nil})
	c.Put("repo", map[string][]byte{"b": nil})
	if warnings != 1 {
		t.Errorf("got %d warnings, want 1", warnings)
	}
}
