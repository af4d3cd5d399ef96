package chart

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// Options are the terms of one rendering.
type Options struct {
	// Values is JSON, and counts as a file of --values does.
	Values []byte
	// The defaults are the chart's name, and "default".
	ReleaseName, Namespace string
}

// Rendered is a chart's CRDs, and what it says of itself.
type Rendered struct {
	Name, Version, AppVersion string
	// Files hold only CRDs, each once. They are sorted by name.
	Files []File
}

// ErrNoCRDs is within the error for a chart that renders no CRD.
var ErrNoCRDs = errors.New("the chart renders no CustomResourceDefinition")

// limits bound one rendering.
type limits struct {
	Time time.Duration
	// These are bytes.
	Memory, Output int
}

var defaultLimits = limits{Time: 30 * time.Second, Memory: 256 << 20, Output: 32 << 20}

// children bounds the memory of all renderings together.
var children = make(chan struct{}, 2)

// Render returns the CRDs in crds/ and in the templates of a chart and its
// enabled subcharts. The result depends on nothing but files and opts.
func Render(ctx context.Context, files []File, opts Options) (*Rendered, error) {
	return job{files, opts, defaultLimits}.runInChild(ctx)
}

// A job is what a child reads, and a report what it writes.
type (
	job struct {
		Files   []File
		Options Options
		Limits  limits
	}
	report struct {
		Rendered *Rendered
		// Failure is an error's words. With NoCRDs, it is those that follow ErrNoCRDs.
		Failure string
		NoCRDs  bool
	}
)

// runInChild starts this program again, since a template that runs can be stopped only with its process.
func (j job) runInChild(ctx context.Context) (*Rendered, error) {
	select {
	case children <- struct{}{}:
		defer func() { <-children }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	var stdin, stdout, stderr bytes.Buffer
	self, err := os.Executable()
	if err := errors.Join(err, gob.NewEncoder(&stdin).Encode(j)); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, j.Limits.Time, fmt.Errorf("the chart was not rendered within the limit of %s", j.Limits.Time))
	defer cancel()
	cmd := exec.CommandContext(ctx, self, childArgument)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = []string{}, &stdin, &stdout, &stderr

	var r report
	if err = cmd.Run(); err == nil {
		err = gob.NewDecoder(&stdout).Decode(&r)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case cmd.ProcessState.ExitCode() == exitOutOfMemory:
		return nil, fmt.Errorf("rendering the chart takes more than the limit of %d MiB of memory", j.Limits.Memory>>20)
	case err != nil:
		why, _, _ := strings.Cut(stderr.String(), "\n")
		return nil, shown(fmt.Errorf("rendering the chart failed (%w) %s", err, why))
	case r.NoCRDs:
		return nil, fmt.Errorf("%w%s", ErrNoCRDs, r.Failure)
	case r.Rendered == nil:
		return nil, errors.New(r.Failure)
	}
	return r.Rendered, nil
}
