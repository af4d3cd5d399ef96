package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/crdpm/crdpm/internal/sandbox"
)

// Registry starts a registry in this process, and returns its host:port.
func Registry(tb testing.TB) string {
	tb.Helper()
	r, err := sandbox.StartRegistry(0)
	if err != nil {
		tb.Fatal(err)
	}
	stopWith(tb, "the registry", r.Stop)
	return r.Addr
}

// With port 0 the kernel picks a free port, and the log tells which.
const distributionConfig = `version: 0.1
log: {level: info, accesslog: {disabled: true}}
http: {addr: "127.0.0.1:0"}
storage:
  filesystem: {rootdirectory: %q}
  delete: {enabled: true}
`

var listeningOn = regexp.MustCompile(`listening on (127\.0\.0\.1:\d+)\D`)

// Distribution starts `docker-registry serve` on an empty folder, and returns
// its host:port. It speaks plain HTTP and asks for no credentials.
func Distribution(tb testing.TB) string {
	tb.Helper()
	return distribution(tb)
}

// distribution takes settings as Distribution's environment variables.
func distribution(tb testing.TB, settings ...string) string {
	tb.Helper()
	program, err := exec.LookPath("docker-registry")
	if err != nil {
		unavailable(tb, "docker-registry is not on PATH: install Distribution (on Debian, the package docker-registry)")
	}
	dir := tb.TempDir()
	config := filepath.Join(dir, "config.yaml")
	if err := os.WriteFile(config, fmt.Appendf(nil, distributionConfig, filepath.Join(dir, "data")), 0o600); err != nil {
		tb.Fatal(err)
	}

	output := newServerLog(tb)
	ctx, kill := context.WithCancel(context.Background())
	tb.Cleanup(kill)
	cmd := exec.CommandContext(ctx, Tether(tb, program), "serve", config)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, settings...) // and none of the user's REGISTRY_* variables
	cmd.Stdout, cmd.Stderr = output.File, output.File
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // it only ever ends by being killed, or with its reason in the log
	}()
	tb.Cleanup(func() { kill(); <-exited })

	for deadline := time.After(startTimeout); ; {
		if m := listeningOn.FindStringSubmatch(output.String()); m != nil {
			return m[1]
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-exited:
			tb.Fatalf("docker-registry exited:\n%s", output.tail())
		case <-deadline:
			tb.Fatalf("docker-registry is not listening after %v:\n%s", startTimeout, output.tail())
		}
	}
}
