// Package testenv gives tests real servers: API servers and registries, each
// fresh, on loopback, and stopped when the test ends.
//
// A test that needs a program which is not installed is skipped, with the way
// to get it. Where CRDPM_TEST_STRICT is set, as in CI, it fails instead.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Shared returns a path below the folder of real releases and cases that
// CRDPM_SHARED names. That folder is no part of the repository, so the test is
// skipped without it, in CI too.
func Shared(tb testing.TB, elem ...string) string {
	tb.Helper()
	root := os.Getenv("CRDPM_SHARED")
	if root == "" {
		tb.Skip("CRDPM_SHARED is unset: set it to the folder that holds corpus/ and cases/")
	}
	if !filepath.IsAbs(root) {
		tb.Fatalf("CRDPM_SHARED=%s must be absolute, since each package's tests run in its own folder", root)
	}
	if _, err := os.Stat(root); err != nil {
		tb.Fatalf("CRDPM_SHARED: %v", err)
	}
	return filepath.Join(root, filepath.Join(elem...))
}

// asset returns the path of kube-apiserver, etcd or kubectl.
func asset(tb testing.TB, name string) string {
	tb.Helper()
	dir := os.Getenv("KUBEBUILDER_ASSETS")
	if dir == "" {
		unavailable(tb, "KUBEBUILDER_ASSETS is unset, so there is no "+name+": run `make test`, which installs it")
	}
	path, err := exec.LookPath(filepath.Join(dir, name))
	if err != nil {
		tb.Fatalf("KUBEBUILDER_ASSETS: %v", err)
	}
	return path
}

func unavailable(tb testing.TB, reason string) {
	tb.Helper()
	if os.Getenv("CRDPM_TEST_STRICT") != "" {
		tb.Fatal(reason)
	}
	tb.Skip(reason)
}

// stopWith stops a server when the test ends.
func stopWith(tb testing.TB, what string, stop func() error) {
	tb.Cleanup(func() {
		if err := stop(); err != nil {
			tb.Errorf("stopping %s: %v", what, err)
		}
	})
}
