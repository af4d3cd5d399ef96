package testenv

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
)

// A Suite has one kube-apiserver for all tests of a package, since each start
// takes seconds of both cores. The zero Suite works; TestMain has to close it.
type Suite struct {
	mu       sync.Mutex
	cluster  *Cluster
	cleanups []func()
}

// KubeAPIServer starts the server on first use.
func (s *Suite) KubeAPIServer(tb testing.TB) *Cluster {
	tb.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cluster == nil {
		s.cluster = KubeAPIServer(lasting{tb, s})
	}
	return s.cluster
}

// Close stops the server.
func (s *Suite) Close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

// lasting is a test whose folders and cleanups are the suite's.
type lasting struct {
	testing.TB
	suite *Suite
}

func (l lasting) Cleanup(f func()) { l.suite.cleanups = append(l.suite.cleanups, f) }

// Errorf is called by cleanups, when the test is long over.
func (lasting) Errorf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (l lasting) TempDir() string {
	dir, err := os.MkdirTemp("", "crdpm-suite")
	if err != nil {
		l.Fatal(err)
	}
	l.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}
