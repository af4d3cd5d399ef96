package testenv_test

import (
	"bufio"
	"io"
	"os/exec"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testenv"
)

func TestTetheredProgramDiesWithItsParent(t *testing.T) {
	t.Parallel()
	// The outer shell stands in for a test binary that is killed. Its child
	// holds the pipe open, and writes "survived" unless it is killed too.
	const child = `echo started; for i in $(seq 200); do sleep 0.1; done; echo survived`
	parent := exec.Command("sh", "-c", `"$0" -c "$1" & wait`, testenv.Tether(t, "sh"), child)
	pipe, err := parent.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	out := bufio.NewReader(pipe)
	if line, err := out.ReadString('\n'); line != "started\n" {
		t.Fatalf("read %q, %v", line, err)
	}

	if err := parent.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if _, err := parent.Process.Wait(); err != nil {
		t.Fatal(err)
	}
	if rest, err := io.ReadAll(out); err != nil || len(rest) > 0 {
		t.Errorf("after its parent's death the child wrote %q, %v", rest, err)
	}
}
