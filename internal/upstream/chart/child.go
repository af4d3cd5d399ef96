package chart

import (
	"encoding/gob"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"
)

const (
	childArgument   = "--crdpm-render-chart"
	exitOutOfMemory = 71
)

// Any program that links this package can be its own child, with nothing to add to its main or its TestMain.
func init() {
	if len(os.Args) != 2 || os.Args[1] != childArgument {
		return
	}
	if err := serveParent(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serveParent() error {
	var j job
	if err := gob.NewDecoder(os.Stdin).Decode(&j); err != nil {
		return err
	}
	slog.SetDefault(slog.New(slog.DiscardHandler)) // Helm's warnings quote the chart, without bound.
	time.Local = time.UTC
	confine(j.Limits)

	rendered, err := j.run()
	r := report{Rendered: rendered, NoCRDs: errors.Is(err, ErrNoCRDs)}
	if err != nil {
		r.Failure = strings.TrimPrefix(shown(err).Error(), ErrNoCRDs.Error())
	}
	return gob.NewEncoder(os.Stdout).Encode(r)
}

// confine ends the process at its limit of memory, and some time after that of time in case the parent is gone.
func confine(l limits) {
	runtime.GOMAXPROCS(2) // One of them is for this watch.
	debug.SetMaxStack(l.Memory / 4)
	debug.SetGCPercent(200)
	debug.SetMemoryLimit(int64(l.Memory / 2))
	time.AfterFunc(2*l.Time, func() { os.Exit(1) })
	go func() {
		memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		for range time.Tick(2 * time.Millisecond) {
			if metrics.Read(memory); memory[0].Value.Uint64()-memory[1].Value.Uint64() > uint64(l.Memory) {
				os.Exit(exitOutOfMemory)
			}
		}
	}()
}
