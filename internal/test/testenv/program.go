package testenv

import (
	"os/exec"
	"testing"
)

// Program returns the path of a program on PATH, such as oras or helm.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		unavailable(tb, name+" is not on PATH")
	}
	return path
}
