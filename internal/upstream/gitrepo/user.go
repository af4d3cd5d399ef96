package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/bgentry/go-netrc/netrc"
	"github.com/go-git/go-git/v5/plumbing/format/config"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/internal/upstream/wire"
)

// userConfig is the settings of the user's git, in the order that it reads them.
type userConfig []setting

// A setting's key is as `git config --list` prints it: in lower case, but for a URL in its middle.
type setting struct{ key, value string }

// readUserConfig asks git, which knows includes and the environment. Where there is none, it reads the user's files.
func readUserConfig(ctx context.Context) (userConfig, error) {
	out, err := usersGit(ctx, "", "config", "--list", "--null")
	var settings userConfig
	for record := range strings.SplitSeq(out, "\x00") {
		key, value, _ := strings.Cut(record, "\n")
		settings = append(settings, setting{key, value})
	}
	if errors.Is(err, exec.ErrNotFound) {
		settings, err = readConfigFiles()
	}
	if err != nil {
		return nil, fmt.Errorf("reading git's settings: %w", err)
	}
	if file := os.Getenv("GIT_SSL_CAINFO"); file != "" {
		settings = append(settings, setting{"http.sslcainfo", file})
	}
	return settings, nil
}

func readConfigFiles() (userConfig, error) {
	files := []string{filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), expandHome("~/.config")), "git", "config"), expandHome("~/.gitconfig")}
	if file := os.Getenv("GIT_CONFIG_GLOBAL"); file != "" {
		files = []string{file}
	}
	var settings userConfig
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		var parsed config.Config
		if config.NewDecoder(bytes.NewReader(data)).Decode(&parsed) != nil { // Its words might quote a secret.
			return nil, fmt.Errorf("%s cannot be parsed", file)
		}
		add := func(prefix string, options config.Options) {
			for _, option := range options {
				settings = append(settings, setting{prefix + "." + strings.ToLower(option.Key), option.Value})
			}
		}
		for _, section := range parsed.Sections {
			add(strings.ToLower(section.Name), section.Options)
			for _, sub := range section.Subsections {
				add(strings.ToLower(section.Name)+"."+sub.Name, sub.Options)
			}
		}
	}
	return settings, nil
}

// scope returns the middle of a key SECTION.MIDDLE.NAME, which is empty in SECTION.NAME.
func (s setting) scope(section, name string) (string, bool) {
	rest, inSection := strings.CutPrefix(s.key, section+".")
	middle, named := strings.CutSuffix("."+rest, "."+name)
	return strings.TrimPrefix(middle, "."), inSection && named
}

// rewrite applies the longest url.BASE.insteadOf that fits.
func (c userConfig) rewrite(raw string) string {
	rewritten, longest := raw, 0
	for _, s := range c {
		if base, ok := s.scope("url", "insteadof"); ok && strings.HasPrefix(raw, s.value) && len(s.value) > longest {
			rewritten, longest = base+raw[len(s.value):], len(s.value)
		}
	}
	return rewritten
}

// forURL returns the values of http.NAME, and of http.URL.NAME where the address lies at or below that URL.
func (c userConfig) forURL(address *url.URL, name string) []string {
	var values []string
	for _, s := range c {
		scope, ok := s.scope("http", name)
		if ok && (scope == "" || strings.HasPrefix(address.String()+"/", strings.TrimSuffix(scope, "/")+"/")) {
			values = append(values, s.value)
		}
	}
	return values
}

func netrcLogin(_ context.Context, address *url.URL, username string) (login, bool) {
	machine, err := netrc.FindMachine(cmp.Or(os.Getenv("NETRC"), expandHome("~/.netrc")), address.Hostname())
	if err != nil || machine == nil || username != "" && username != machine.Login {
		return login{}, false
	}
	return login{machine.Login, machine.Password}, true
}

// helperLogin asks git's credential helpers.
func helperLogin(ctx context.Context, address *url.URL, username string) (login, bool) {
	about := url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}
	if username != "" {
		about.User = url.User(username)
	}
	out, err := usersGit(ctx, "url="+about.String()+"\n\n", "-c", "credential.interactive=false", "credential", "fill")
	var found login
	for line := range strings.Lines(out) {
		switch key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "="); key {
		case "username":
			found.username = value
		case "password":
			found.password = value
		}
	}
	return found, err == nil
}

// usersGit runs git outside of any repository, and lets it ask nobody for anything.
func usersGit(ctx context.Context, stdin string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, wire.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Env = append(environment(false), "GIT_DIR="+os.DevNull, "GIT_ASKPASS=")
	cmd.Stdin, cmd.WaitDelay = strings.NewReader(stdin), time.Second
	detach(cmd)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		return "", &gitError{shown: text.Line(URL{}.redact(string(bytes.TrimSpace(exit.Stderr))))}
	}
	if errors.Is(err, exec.ErrWaitDelay) { // A credential cache outlives git, and keeps its pipes open.
		err = nil
	}
	return string(out), err
}

func expandHome(path string) string {
	home, err := os.UserHomeDir()
	if rest, ok := strings.CutPrefix(path, "~/"); ok && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}
