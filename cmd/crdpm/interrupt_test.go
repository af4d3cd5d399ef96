//go:build unix

package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testenv"
)

// A named pipe holds a command at a point where it heeds no context, as a long comparison does.
func TestASignalEndsACommandThatIsBusy(t *testing.T) {
	t.Parallel()
	s := newShelf(t, "v1.0.0")
	for command, signal := range map[string]syscall.Signal{
		"diff $REF $PIPE":                                syscall.SIGINT,
		"diff $PIPE $REF -o json":                        syscall.SIGTERM,
		"solve -f $PIPE":                                 syscall.SIGINT,
		"validate --against $REF -f $PIPE":               syscall.SIGTERM,
		"openapi $PIPE --dir out":                        syscall.SIGINT,
		"publish oci-layout:out:v1.0.0 --standard $PIPE": syscall.SIGTERM,
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
			defer cancel()
			pipe := filepath.Join(t.TempDir(), "crds.yaml")
			must(0, syscall.Mkfifo(pipe, 0o600))
			var stdout, stderr strings.Builder
			cmd := exec.CommandContext(ctx, "crdpm", strings.Fields(strings.NewReplacer("$REF", s.String(), "$PIPE", pipe).Replace(command))...)
			cmd.Dir, cmd.Stdout, cmd.Stderr = t.TempDir(), &stdout, &stderr
			must(0, cmd.Start())
			input := must(os.OpenFile(pipe, os.O_WRONLY, 0)) // This returns once the command reads.
			defer input.Close()

			must(0, cmd.Process.Signal(signal))
			err := cmd.Wait()
			if written := must(os.ReadDir(cmd.Dir)); cmd.ProcessState.ExitCode() != exitNoAnswer ||
				stderr.String() != "crdpm: interrupted\n" || stdout.Len()+len(written) > 0 {
				t.Errorf("%v, having written %v\n%s%s", err, written, &stdout, &stderr)
			}
		})
	}
}

func TestAnInterruptedCommandBeginsNoOutput(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	widgets, dir := newShelf(t).widgets(), t.TempDir()
	for _, args := range [][]string{{"openapi", "-", "--dir", dir}, {"explain", "-", "widget"}} {
		if stdout, stderr, code := invoke(ctx, widgets, args...); code != exitNoAnswer || stdout != "" || len(must(os.ReadDir(dir))) > 0 {
			t.Errorf("%s exits with %d:\n%s%s", args[0], code, stdout, stderr)
		}
	}
}
