package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	orasregistry "oras.land/oras-go/v2/registry"

	"github.com/crdpm/crdpm/registry"
)

// maxPassword is ample for the tokens that cloud registries use as passwords.
const maxPassword = 64 << 10

func (a *app) login() *cobra.Command {
	var (
		user      string
		fromStdin bool
	)
	cmd := &cobra.Command{
		Use:   "login HOST --username USER [--password-stdin]",
		Short: "Save credentials for a registry",
		Long: `Try a password or token on a registry, and save it where docker login would: with
the credential helper that Docker's config names, or else in that file, readable
only by you. On a terminal it asks for the password.`,
		Example: `  echo "$TOKEN" | crdpm login registry.example --username ci --password-stdin`,
		Args:    arguments("HOST"),
	}
	cmd.Flags().StringVarP(&user, "username", "u", "", "the user")
	cmd.Flags().BoolVar(&fromStdin, "password-stdin", false, "read the password or token from stdin")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		host, err := parseHost(args[0])
		if err != nil {
			return err
		}
		if user == "" {
			return usageError(cmd, "--username is missing")
		}
		var password []byte
		if terminal, ok := a.stdin.(file); fromStdin {
			password, err = io.ReadAll(io.LimitReader(a.stdin, maxPassword))
		} else if ok && isTerminal(terminal) {
			password, err = a.askPassword(cmd.Context(), int(terminal.Fd()))
		} else {
			return usageError(cmd, "there is no terminal to ask for the password: pass it with --password-stdin")
		}
		if err != nil {
			return fmt.Errorf("reading the password: %w", err)
		}
		secret := strings.TrimRight(strings.TrimPrefix(string(password), "\uFEFF"), "\r\n")
		if secret == "" {
			return errors.New("the password is empty")
		}
		config, err := a.registry.Login(cmd.Context(), host, user, secret)
		if err == nil {
			a.note("Logged in to %s, by way of %s.", host, config)
		}
		return err
	}
	return cmd
}

// parseHost reads a registry's host, which may also be given as a reference to a repository there.
func parseHost(text string) (string, error) {
	if _, rest, ok := strings.Cut(text, "://"); ok {
		text = rest
	}
	if strings.Contains(text, "@") {
		return "", errors.New("give the registry's host without a user or a password")
	}
	host, _, _ := strings.Cut(text, "/")
	if (orasregistry.Reference{Registry: host}).ValidateRegistry() != nil {
		return "", fmt.Errorf("invalid registry %q: want a host, such as registry.example:5000", host)
	}
	return host, nil
}

// askPassword leaves the terminal as it found it, even on Ctrl-C.
func (a *app) askPassword(ctx context.Context, terminal int) ([]byte, error) {
	state, err := term.GetState(terminal)
	if err != nil {
		return nil, err
	}
	fmt.Fprint(a.stderr, "Password: ")
	defer fmt.Fprintln(a.stderr)
	var password []byte
	done := make(chan error, 1)
	go func() {
		var err error
		password, err = term.ReadPassword(terminal)
		done <- err
	}()
	select {
	case err := <-done:
		return password, err
	case <-ctx.Done():
		return nil, errors.Join(ctx.Err(), term.Restore(terminal, state))
	}
}

func (a *app) logout() *cobra.Command {
	return &cobra.Command{
		Use:     "logout HOST",
		Short:   "Remove the saved credentials for a registry",
		Example: "  crdpm logout registry.example",
		Args:    arguments("HOST"),
		RunE: func(cmd *cobra.Command, args []string) error {
			host, err := parseHost(args[0])
			if err != nil {
				return err
			}
			return registry.Logout(cmd.Context(), host)
		},
	}
}
