package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testenv"
)

const asProgram = "CRDPM_TEST_AS_SANDBOX"

// TestMain lets the test binary stand in for crdpm-sandbox, so that tests can signal it.
func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

// command runs the sandbox with tmp as its temporary folder.
func command(t *testing.T, tmp string, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), testenv.Tether(t, self), args...)
	cmd.Env = append(os.Environ(), asProgram+"=1", "TMPDIR="+tmp, "CRDPM_CACHE_DIR="+t.TempDir())
	return cmd
}

// shortTempDir leaves room for the path of etcd's socket, which t.TempDir may not.
func shortTempDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

const requirement = `
apiVersion: crdpm.dev/v1alpha1
kind: APIRequirement
metadata: {name: brewer, namespace: kitchen}
spec: {export: teapots}
`

func TestServesUntilInterrupted(t *testing.T) {
	t.Parallel()
	for _, controller := range []bool{true, false} {
		flag := fmt.Sprintf("--controller=%t", controller)
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			tmp := shortTempDir(t)
			var stderr bytes.Buffer
			cmd := command(t, tmp, flag)
			cmd.Stderr = &stderr
			stdout, err := cmd.StdoutPipe()
			if err != nil {
				t.Fatal(err)
			}
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			line, _ := bufio.NewReader(stdout).ReadString('\n')
			kubeconfig, ok := strings.CutPrefix(strings.TrimSpace(line), "kubeconfig: ")
			if !ok {
				t.Fatalf("printed %q, then %v: %s", line, cmd.Wait(), &stderr)
			}

			cluster := &testenv.Cluster{Kubeconfig: kubeconfig}
			if out, err := cluster.Kubectl(t, requirement, "apply", "-f", "-"); err != nil {
				t.Fatalf("creating a requirement: %v\n%s", err, out)
			}
			timeout := map[bool]string{true: "--timeout=1m", false: "--timeout=1s"}[controller]
			out, err := cluster.Kubectl(t, requirement, "wait", "--for=jsonpath={.status.observedGeneration}=1", timeout, "-f", "-")
			if judged := err == nil; judged != controller {
				t.Errorf("the requirement was judged: %t, want %t\n%s", judged, controller, out)
			}

			if err := errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()); err != nil {
				t.Errorf("after Ctrl-C: %v", err)
			}
			if strings.Count(stderr.String(), "\n") != 1 {
				t.Errorf("want only the greeting on stderr, got:\n%s", &stderr)
			}
			if left, _ := filepath.Glob(filepath.Join(tmp, "*")); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestAMembersContextHasItsName(t *testing.T) {
	t.Parallel()
	cmd := command(t, shortTempDir(t), "--controller=false", "--member=eu-1")
	stdout, err := cmd.StdoutPipe()
	if err := cmp.Or(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	member := &testenv.Cluster{Kubeconfig: strings.TrimPrefix(strings.TrimSpace(line), "member eu-1: ")}
	member.MustKubectl(t, "", "get", "crds", "--context=eu-1")
	if err := errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()); err != nil {
		t.Errorf("after Ctrl-C: %v", err)
	}
}

func TestBadUsageExits2(t *testing.T) {
	t.Parallel()
	for arg, want := range map[string]string{
		"--port=70000": "70000",
		"--prot=1":     "unknown flag",
		"start":        "unknown command",
	} {
		cmd := command(t, shortTempDir(t), arg)
		out, _ := cmd.CombinedOutput()
		if code := cmd.ProcessState.ExitCode(); code != 2 || !strings.Contains(string(out), want) {
			t.Errorf("%s: exit %d, %q; want exit 2 and %q", arg, code, out, want)
		}
	}
}
