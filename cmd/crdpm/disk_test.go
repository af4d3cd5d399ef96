package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testenv"
)

// A cacheUser runs the CLI as a process, on a repository of its own.
type cacheUser struct {
	shelf
	source, cache string
}

func newCacheUser(t *testing.T) cacheUser {
	u := cacheUser{newShelf(t), "oci://" + testenv.Registry(t) + "/widgets", t.TempDir()}
	crdpm(t, exitYes, u.widgets("size"), "publish", u.source+":v1.0.0", "--standard=-")
	return u
}

// run takes a line for a shell, in which $REF is the repository.
func (u cacheUser) run(code int, line string, parts ...string) {
	u.Helper()
	cmd := exec.CommandContext(u.Context(), "sh", "-c", line)
	cmd.Env = append(os.Environ(), "CRDPM_CACHE_DIR="+u.cache, "REF="+u.source)
	out, _ := cmd.CombinedOutput()
	for _, part := range parts {
		if cmd.ProcessState.ExitCode() != code || !strings.Contains(string(out), part) {
			u.Errorf("%s: %s, want %d and %q:\n%s", line, cmd.ProcessState, code, part, out)
		}
	}
}

// A limit on the size of files fails writes as a full disk does, and binds root too.
func TestAFullDiskLeavesTheCache(t *testing.T) {
	t.Parallel()
	u := newCacheUser(t)
	u.run(exitYes, "crdpm pull $REF:v1.0.0", "size")
	fields := make([]string, 2000)
	for i := range fields {
		fields[i] = strings.Repeat("x", i%50+1) + strings.Repeat("y", i/50)
	}
	crdpm(t, exitYes, u.widgets(fields...), "publish", u.source+":v2.0.0", "--standard=-")

	u.run(exitYes, "ulimit -f 8; crdpm versions $REF", "v2.0.0", "file too large")
	u.run(exitNoAnswer, "ulimit -f 8; crdpm cache prune", "file too large")
	u.run(exitYes, "crdpm pull $REF:v1.0.0 --offline", "size")
}

func TestACacheFolderThatCannotBeUsed(t *testing.T) {
	t.Parallel()
	u := newCacheUser(t)
	below, blocked := filepath.Join(u.cache, "file", "cache"), filepath.Join(u.cache, "blocked")
	write(filepath.Dir(below), "")
	write(filepath.Join(blocked, "cache-v1.db", "file"), "")
	for dir, cause := range map[string]string{below: "not a directory", blocked: "directory"} {
		u.cache = dir
		u.run(exitYes, "crdpm pull $REF", "size", dir, cause)
		u.run(exitNoAnswer, "crdpm pull $REF --offline", dir, cause)
		u.run(exitNoAnswer, "crdpm cache", dir, cause)
		u.run(exitNoAnswer, "crdpm cache prune", dir, cause)
	}
}

func TestDamageCostsTheCacheOnlyWhatIsDamaged(t *testing.T) {
	t.Parallel()
	u := newCacheUser(t)
	crdpm(t, exitYes, u.widgets("size", "colour"), "publish", u.source+":v1.1.0", "--standard=-")
	u.run(exitYes, "crdpm pull $REF:v1.0.0 && crdpm pull $REF:v1.1.0", "colour")
	file := filepath.Join(u.cache, "cache-v1.db")
	write(file, string(bytes.ReplaceAll(must(os.ReadFile(file)), []byte(`".colour"`), []byte(`".colouR"`))))

	u.run(exitYes, "crdpm versions $REF", "v1.1.0", "is damaged")
	u.run(exitYes, "crdpm pull $REF:v1.0.0 --offline", "size")
}
