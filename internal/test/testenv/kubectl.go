package testenv

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// MustKubectl is Kubectl for a command that has to succeed.
func (c *Cluster) MustKubectl(tb testing.TB, stdin string, args ...string) string {
	tb.Helper()
	out, err := c.Kubectl(tb, stdin, args...)
	if err != nil {
		tb.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return out
}

// Patience is how long a test waits for something, on a machine that is busy with other tests.
const Patience = 8 * time.Minute

// Await runs kubectl until its output holds want, and returns that output.
func (c *Cluster) Await(tb testing.TB, want string, args ...string) string {
	tb.Helper()
	// Where a format is asked for, an error is no answer: it may quote the format, the name, or the whole object.
	formatted := slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-o") })
	// Each run of kubectl takes CPU from whatever is awaited, so the pauses grow.
	for start := time.Now(); ; time.Sleep(min(150*time.Millisecond+time.Since(start)/4, 2*time.Second)) {
		out, err := c.Kubectl(tb, "", args...)
		if strings.Contains(out, want) && (err == nil || !formatted) {
			return out
		}
		if time.Since(start) > Patience {
			tb.Fatalf("waited in vain for %q from kubectl %s; it says:\n%s", want, strings.Join(args, " "), out)
		}
	}
}
