package testenv

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

// startTimeout allows for many servers starting at once on a small machine.
const startTimeout = 2 * time.Minute

// A serverLog takes a server's output, which is shown only if it fails to start.
type serverLog struct{ *os.File }

func newServerLog(tb testing.TB) serverLog {
	tb.Helper()
	f, err := os.Create(filepath.Join(tb.TempDir(), "log"))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { f.Close() })
	return serverLog{f}
}

func (l serverLog) String() string {
	data, err := os.ReadFile(l.Name())
	if err != nil {
		return err.Error()
	}
	return string(data)
}

func (l serverLog) tail() string {
	s := l.String()
	return s[max(0, len(s)-4096):]
}
