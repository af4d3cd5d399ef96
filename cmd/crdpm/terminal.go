package main

import (
	"context"
	"io"
	"os"

	"golang.org/x/term"
)

// A file is a stream that may be a terminal.
type file interface{ Fd() uintptr }

func isTerminal(stream any) bool {
	f, ok := stream.(file)
	return ok && term.IsTerminal(int(f.Fd()))
}

func takesEscapes(w io.Writer) bool { return isTerminal(w) && os.Getenv("TERM") != "dumb" }

func wantsColour(w io.Writer) bool { return takesEscapes(w) && os.Getenv("NO_COLOR") == "" }

// An interruptible is a file whose reads end with a context, so that Ctrl-C
// stops a command that waits for stdin.
type interruptible struct {
	ctx  context.Context
	file *os.File
}

func (r interruptible) Fd() uintptr { return r.file.Fd() }

func (r interruptible) Read(p []byte) (int, error) {
	var (
		// A read that is abandoned must not write to p.
		buffer = make([]byte, min(len(p), 64<<10))
		done   = make(chan error, 1)
		n      int
	)
	go func() {
		var err error
		n, err = r.file.Read(buffer)
		done <- err
	}()
	select {
	case err := <-done:
		return copy(p, buffer[:n]), err
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}
