package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
)

// A demo performs steps and prints them. Once a step has failed, err holds why
// and the others do nothing, so that the story reads without error handling.
type demo struct {
	out io.Writer
	bin programs
	env []string

	registry string // host:port
	cluster  dynamic.Interface
	members  map[string]dynamic.Interface

	chapter int
	err     error
}

func (d *demo) say(narration string) {
	if d.err == nil {
		d.chapter++
		fmt.Fprintf(d.out, "\n%d. %s\n\n", d.chapter, narration)
	}
}

// do shows what is about to happen, does it, and shows its output below.
func (d *demo) do(title string, step func() (output string, err error)) {
	if d.err != nil {
		return
	}
	fmt.Fprintf(d.out, "   %s\n", title)
	output, err := step()
	for line := range strings.Lines(output) {
		fmt.Fprintln(d.out, strings.TrimRight("     "+line, " \n"))
	}
	if err != nil {
		d.err = fmt.Errorf("%s: %w", title, err)
	}
}

// crdpm runs the CLI, and expects the given exit code.
func (d *demo) crdpm(ctx context.Context, exitCode int, args ...string) {
	d.do("$ crdpm "+strings.Join(args, " "), func() (string, error) {
		cmd := exec.CommandContext(ctx, d.bin.crdpm, args...)
		cmd.Env = d.env
		output, err := cmd.CombinedOutput()
		if cmd.ProcessState == nil {
			return "", err
		}
		if cmd.ProcessState.ExitCode() != exitCode {
			return string(output), fmt.Errorf("%v, want exit status %d", cmd.ProcessState, exitCode)
		}
		return string(output), nil
	})
}

// startSandbox returns once the sandbox is ready, with the function that ends it.
func (d *demo) startSandbox(ctx context.Context, flags []string) (stop func() error, err error) {
	ctx, interrupt := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, d.bin.sandbox, flags...)
	cmd.Env = d.env
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 30 * time.Second
	var log bytes.Buffer
	cmd.Stderr = &log
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		interrupt()
		return nil, fmt.Errorf("%w; `make demo` builds the binaries first", err)
	}

	stop = func() error {
		interrupt()
		if err := cmd.Wait(); d.err != nil || !errors.Is(err, context.Canceled) {
			return fmt.Errorf("the sandbox ended with %v, and logged:\n%s", cmd.ProcessState, &log)
		}
		return nil
	}
	d.do(strings.Join(slices.Concat([]string{"$ crdpm-sandbox"}, flags, []string{"&"}), " "), func() (string, error) { return d.connect(stdout) })
	if d.err != nil {
		return nil, errors.Join(d.err, stop())
	}
	return stop, nil
}

// connect reads the addresses that the sandbox prints, and returns what it read.
func (d *demo) connect(sandbox io.Reader) (printed string, err error) {
	var kubeconfig string
	for lines := bufio.NewScanner(sandbox); kubeconfig == "" || d.registry == ""; {
		if !lines.Scan() {
			return printed, errors.New("it ended before it was ready")
		}
		printed += lines.Text() + "\n"
		switch key, value, _ := strings.Cut(lines.Text(), ": "); key {
		case "kubeconfig":
			kubeconfig = value
		case "registry":
			d.registry = value
		default:
			if d.members[strings.TrimPrefix(key, "member ")], err = dial(value); err != nil {
				return printed, err
			}
		}
	}
	d.env = append(d.env, "KUBECONFIG="+kubeconfig)
	d.cluster, err = dial(kubeconfig)
	return printed, err
}

func dial(kubeconfig string) (dynamic.Interface, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	return dynamic.NewForConfig(config)
}
