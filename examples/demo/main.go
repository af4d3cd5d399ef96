// Demo tells crdpm's story on a sandbox, with the real binaries, and checks
// every step of it. Run it with `make demo`.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, programs{crdpm: "bin/crdpm", sandbox: "bin/crdpm-sandbox"})
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		os.Exit(1)
	}
}

// programs holds the paths of the binaries.
type programs struct{ crdpm, sandbox string }

// run expects the repository's root as the working folder.
func run(ctx context.Context, out io.Writer, bin programs) (err error) {
	cache, err := os.MkdirTemp("", "crdpm-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(cache)

	d := &demo{out: out, bin: bin, env: append(os.Environ(), "CRDPM_CACHE_DIR="+cache)}
	d.say("Start a sandbox: an API server, a registry and crdpm's controller.")
	stop, err := d.startSandbox(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()

	d.story(ctx)
	return d.err
}
