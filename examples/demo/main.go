// Demo tells crdpm's story on a sandbox, with the real binaries, and checks
// every step of it. Run it with `make demo`, or for a fleet with `make demo-fleet`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/client-go/dynamic"
)

func main() {
	fleet := flag.Bool("fleet", false, "tell the story of a hub and three members")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, programs{crdpm: "bin/crdpm", sandbox: "bin/crdpm-sandbox"}, *fleet)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		os.Exit(1)
	}
}

// programs holds the paths of the binaries.
type programs struct{ crdpm, sandbox string }

// run expects the repository's root as the working folder.
func run(ctx context.Context, out io.Writer, bin programs, fleet bool) (err error) {
	cache, err := os.MkdirTemp("", "crdpm-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(cache)

	d := &demo{out: out, bin: bin, env: append(os.Environ(), "CRDPM_CACHE_DIR="+cache), members: map[string]dynamic.Interface{}}
	story, opening, flags := d.story, "Start a sandbox: an API server, a registry and crdpm's controller.", []string(nil)
	if fleet {
		story, opening, flags = d.fleetStory, "Start a hub and three members, each an API server with crdpm's controller, and a registry.", fleetMembers
	}
	d.say(opening)
	stop, err := d.startSandbox(ctx, flags)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()

	story(ctx)
	return d.err
}
