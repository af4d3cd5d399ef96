package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testenv"
)

// TestDemo runs the commands of the README, which build into bin/.
func TestDemo(t *testing.T) {
	t.Chdir("../..")
	command := func(t *testing.T, program string, args ...string) string {
		t.Helper()
		out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s %s: %v\n%s", program, args, err, out)
		}
		return string(out)
	}
	command(t, "make", "build")

	t.Run("installs", func(t *testing.T) {
		t.Setenv("GOBIN", t.TempDir())
		command(t, "go", "install", "./cmd/crdpm")
		if out := command(t, filepath.Join(os.Getenv("GOBIN"), "crdpm"), "version"); !strings.HasPrefix(out, "crdpm ") {
			t.Errorf("it calls itself %s", out)
		}
	})

	t.Run("runs to its end", func(t *testing.T) {
		out := command(t, "make", "demo")
		if _, end, _ := strings.Cut(out, "the tea is still there"); !strings.Contains(end, "steepSeconds: 240") {
			t.Errorf("the demo does not end with the teapot:\n%s", out)
		}
	})

	t.Run("rolls over a fleet", func(t *testing.T) {
		out := command(t, "make", "demo-fleet")
		for _, want := range []string{"rest: v1.1.0 Blocked", "3/3   RolledOut", "rest: v1.2.0 Done"} {
			if !strings.Contains(out, want) {
				t.Errorf("the demo does not show %q:\n%s", want, out)
			}
		}
	})

	t.Run("stops at a step that fails", func(t *testing.T) {
		var out strings.Builder
		err := run(t.Context(), &out, programs{crdpm: "false", sandbox: testenv.Tether(t, "bin/crdpm-sandbox")}, false)
		if err == nil || !strings.Contains(err.Error(), "crdpm publish") || strings.Contains(out.String(), "> apply") {
			t.Errorf("got %v after:\n%s", err, &out)
		}
	})
}
