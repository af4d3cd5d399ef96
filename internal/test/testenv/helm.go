package testenv

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Helm runs the helm on PATH against the cluster, with none of the user's
// settings, and returns its stdout and stderr together.
func (c *Cluster) Helm(tb testing.TB, args ...string) (string, error) {
	tb.Helper()
	cmd := exec.Command(Tether(tb, Program(tb, "helm")), args...)
	cmd.Env = []string{"KUBECONFIG=" + c.Kubeconfig, "HOME=" + tb.TempDir(), "PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// MustHelm is Helm for a command that has to succeed.
func (c *Cluster) MustHelm(tb testing.TB, args ...string) string {
	tb.Helper()
	out, err := c.Helm(tb, args...)
	if err != nil {
		tb.Fatalf("helm %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return out
}
