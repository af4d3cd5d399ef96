package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/crdpm/crdpm/internal/text"
)

const (
	// remote is not "origin", for which the user's configuration may have settings.
	remote = "crdpm-import"

	listTimeout  = 2 * time.Minute
	fetchTimeout = 30 * time.Minute

	maxListing = 64 << 20
	maxStderr  = 64 << 10
)

// A gitError is what git wrote when it failed. Only what is shown is free of credentials.
type gitError struct{ shown, raw string }

func (e *gitError) Error() string { return "git says: " + e.shown }

// failedWith reports whether git failed with some words, which redaction might have broken up.
func failedWith(err error, words string) bool {
	said, ok := errors.AsType[*gitError](err)
	return ok && strings.Contains(said.raw, words)
}

var errTooLong = errors.New("git's answer is past the limit")

// A call is one run of git. What a repository has named, such as a tag, goes
// into stdin and never into args.
type call struct {
	args  []string
	stdin []string
	// limit is the most bytes of stdout, and maxListing if 0. Past it, run returns
	// that many with errTooLong.
	limit int
}

// ask runs a call that talks to the other side.
func (r *Repository) ask(ctx context.Context, timeout time.Duration, c call) ([]byte, error) {
	if !r.mayPrompt { // A person may take any time over a password, and can press Ctrl-C.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("git has not finished after %v", timeout))
		defer cancel()
	}
	out, err := r.run(ctx, c)
	if err == nil {
		return out, nil
	}
	if failedWith(err, "terminal prompts disabled") {
		err = fmt.Errorf("%w; if the repository exists, give git a credential helper for it", err)
	}
	return nil, &RemoteError{r.url, err}
}

func (r *Repository) run(ctx context.Context, c call) ([]byte, error) {
	// The URL is given anew each time, so that its credentials never reach the disk.
	args := []string{"--git-dir", r.dir, "-c", "remote." + remote + ".url=" + r.url.raw}
	for _, setting := range []string{
		"core.hooksPath=" + os.DevNull, "gc.auto=0", "maintenance.auto=false",
		"fetch.negotiationAlgorithm=noop", // Having a commit here does not mean having its files.
	} {
		args = append(args, "-c", setting)
	}
	cmd := exec.CommandContext(ctx, "git", append(args, c.args...)...)
	stdout, stderr := &capped{room: c.limit, strict: true}, &capped{room: maxStderr}
	if c.limit == 0 {
		stdout.room = maxListing
	}
	cmd.Stdout, cmd.Stderr, cmd.Env = stdout, stderr, environment(r.mayPrompt)
	if len(c.stdin) > 0 {
		cmd.Stdin = strings.NewReader(strings.Join(c.stdin, "\n") + "\n")
	}
	// An ssh master or a credential cache that git starts outlives it, and keeps its pipes open.
	cmd.WaitDelay = time.Second
	if !r.mayPrompt {
		detach(cmd)
	}

	err := cmd.Run()
	_, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case stdout.overflowed:
		return stdout.data, errTooLong
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return stdout.data, nil
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("git is not on PATH: install Git 2.29 or later")
	case exited && len(bytes.TrimSpace(stderr.data)) > 0:
		return nil, &gitError{shown: r.stderrSummary(stderr), raw: string(stderr.data)}
	}
	return nil, fmt.Errorf("git %s: %w", c.args[0], err)
}

// stderrSummary returns the last lines of stderr as one, without credentials.
func (r *Repository) stderrSummary(stderr *capped) string {
	said := string(stderr.data)
	if stderr.overflowed { // The cut may have left half a secret.
		said = said[:strings.LastIndex(said, "\n")+1]
	}
	var lines []string
	for line := range strings.Lines(r.url.redact(said)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "warning: ") && !strings.HasPrefix(line, "hint: ") {
			lines = append(lines, strings.TrimPrefix(line, "fatal: "))
		}
	}
	const mostLines, mostBytes = 8, 1000
	return text.Clip(strings.Join(lines[max(len(lines)-mostLines, 0):], " "), mostBytes)
}

// otherRepository is what git sets for a hook or an alias. It would turn these
// calls on the repository that crdpm was started from.
var otherRepository = []string{
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_DIR", "GIT_GRAFT_FILE", "GIT_INDEX_FILE", "GIT_NAMESPACE",
	"GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "GIT_QUARANTINE_PATH", "GIT_SHALLOW_FILE", "GIT_WORK_TREE",
}

func environment(mayPrompt bool) []string {
	user := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(otherRepository, name)
	})
	defaults := []string{"GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=60"}
	fixed := []string{
		"LANGUAGE=en",         // Some of git's messages are matched.
		"GIT_NO_LAZY_FETCH=1", // Every connection is one that was asked for.
	}
	if !mayPrompt {
		defaults = append(defaults, "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never")
		fixed = append(fixed, "GIT_TERMINAL_PROMPT=0")
	}
	return slices.Concat(defaults, user, fixed) // Of two entries for one name, the later counts.
}

// capped keeps the start of what is written to it. If strict, it then fails, which ends the writer.
type capped struct {
	data               []byte
	room               int
	strict, overflowed bool
}

func (c *capped) Write(p []byte) (int, error) {
	n := min(len(p), c.room)
	c.data = append(c.data, p[:n]...)
	c.room -= n
	if c.overflowed = c.overflowed || n < len(p); c.overflowed && c.strict {
		return n, errTooLong
	}
	return len(p), nil
}
