package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const tetherScript = `#!/bin/sh
while kill -0 $$; do
	kill -0 $PPID || { kill -9 $$; exit; }
	sleep 1
done </dev/null >/dev/null 2>&1 &
exec '%s' "$@"
`

// Tether returns a program to run in place of the given one. It becomes that
// program, with the same process ID, and is killed within a second if the test
// binary dies without running its cleanups: by Ctrl-C, a timeout or a panic.
func Tether(tb testing.TB, program string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), filepath.Base(program))
	script := fmt.Appendf(nil, tetherScript, strings.ReplaceAll(program, `'`, `'\''`))

	// A parallel test's fork would inherit the open file, and running it
	// would then fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, script, 0o700); err != nil {
		tb.Fatal(err)
	}
	return path
}
