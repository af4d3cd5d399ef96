package main

import (
	"context"
	"io"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
)

// abandonable are the commands that leave nothing to tidy up, wherever they stop.
// What publish and mirror write is no release until their last write.
var abandonable = []string{
	"add", "audit", "cache", "check", "convert", "diff", "explain", "mirror", "openapi", "plan", "publish", "pull",
	"require", "search", "serve", "show", "solve", "status", "validate", "versions", "why",
}

// grace is how long an interrupted command gets to end by itself.
const grace = 500 * time.Millisecond

// makeAbandonable lets a signal end a command promptly, even while it parses,
// compares or solves, none of which heeds a context. Its result is not begun
// once the signal has come.
func (a *app) makeAbandonable(cmd *cobra.Command) {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, done := cmd.Context(), make(chan error, 1)
		a.delivery = &delivery{ctx: ctx, stdout: a.stdout}
		a.stdout = a.delivery
		go func() { done <- run(cmd, args) }()
		select {
		case err := <-done:
			return err
		case <-ctx.Done():
		}
		a.delivery.awaitFiles()
		select {
		case err := <-done:
			return err
		case <-time.After(grace):
			return ctx.Err()
		}
	}
}

// A delivery is all that an abandonable command prints to stdout or writes to the user's files.
type delivery struct {
	ctx    context.Context
	stdout io.Writer
	begun  atomic.Bool
	files  sync.Mutex
}

func (d *delivery) begin() error {
	if err := d.ctx.Err(); err != nil && !d.begun.Load() {
		return err
	}
	d.begun.Store(true)
	return nil
}

func (d *delivery) Write(p []byte) (int, error) {
	if err := d.begin(); err != nil {
		return 0, err
	}
	return d.stdout.Write(p)
}

// Fd is that of stdout, so that a terminal is still found.
func (d *delivery) Fd() uintptr {
	if f, ok := d.stdout.(file); ok {
		return f.Fd()
	}
	return math.MaxUint
}

// writeFiles runs write to its end, or not at all.
func (d *delivery) writeFiles(write func() error) error {
	d.files.Lock()
	defer d.files.Unlock()
	if err := d.begin(); err != nil {
		return err
	}
	return write()
}

func (d *delivery) awaitFiles() {
	d.files.Lock()
	defer d.files.Unlock()
}
