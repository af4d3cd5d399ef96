package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testenv"
)

func TestDemo(t *testing.T) {
	t.Chdir("../..")
	dir := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", dir, "./cmd/...").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	bin := programs{crdpm: filepath.Join(dir, "crdpm"), sandbox: testenv.Tether(t, filepath.Join(dir, "crdpm-sandbox"))}

	t.Run("runs to its end", func(t *testing.T) {
		var out strings.Builder
		if err := run(t.Context(), &out, bin, false); err != nil {
			t.Fatalf("%v\n%s", err, &out)
		}
		_, end, _ := strings.Cut(out.String(), "the tea is still there")
		if !strings.Contains(end, "steepSeconds: 240") {
			t.Errorf("the demo does not end with the teapot:\n%s", &out)
		}
	})

	t.Run("rolls over a fleet", func(t *testing.T) {
		var out strings.Builder
		if err := run(t.Context(), &out, bin, true); err != nil {
			t.Fatalf("%v\n%s", err, &out)
		}
		for _, want := range []string{"rest: v1.1.0 Blocked", "3/3   RolledOut", "rest: v1.2.0 Done"} {
			if !strings.Contains(out.String(), want) {
				t.Errorf("the demo does not show %q:\n%s", want, &out)
			}
		}
	})

	t.Run("stops at a step that fails", func(t *testing.T) {
		var out strings.Builder
		err := run(t.Context(), &out, programs{crdpm: "false", sandbox: bin.sandbox}, false)
		if err == nil || !strings.Contains(err.Error(), "crdpm publish") || strings.Contains(out.String(), "> apply") {
			t.Errorf("got %v after:\n%s", err, &out)
		}
	})
}
