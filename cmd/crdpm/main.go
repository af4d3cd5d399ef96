// Command crdpm is a package manager for Kubernetes CRDs. Each command here
// turns flags into a call of a library, and its result into text or JSON.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	_ "github.com/crdpm/crdpm/cmd/crdpm/internal/ballast" // It saves a fifth of the time of starting.
	"github.com/crdpm/crdpm/internal/engine/rollout"
	"github.com/crdpm/crdpm/internal/source/recipe"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/registry"
)

// The exit codes.
const (
	exitYes      = 0
	exitNo       = 1
	exitNoAnswer = 2
)

// errNo ends a command whose answer, which it has told, is no.
var errNo = errors.New("the answer is no")

// A refusal is an error that is an answer: no.
type refusal struct{ error }

// answer turns a verdict into the error that gives its exit code.
func answer(yes bool) error {
	if yes {
		return nil
	}
	return errNo
}

// An app is what the commands share.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	registry       *registry.Client
	termFlags      termFlags
	// terms and ownRecipes are what those flags give. The latter is nil without a folder.
	terms      v1alpha1.SourceTerms
	ownRecipes recipe.Book
	// delivery is set while an abandonable command runs.
	delivery *delivery
	// plugin is set where kubectl runs the program.
	plugin bool
}

func main() {
	klog.SetLogger(logr.Discard()) // Whatever client-go logs, it also returns as an error.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // A second Ctrl-C kills.
	a := &app{
		stdin:    interruptible{ctx, os.Stdin},
		stdout:   os.Stdout,
		stderr:   os.Stderr,
		registry: &registry.Client{CacheDir: registry.DefaultCacheDir()},
	}
	args := os.Args[1:]
	switch strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") {
	case "kubectl-crdpm":
		a.plugin = true
	case "kubectl_complete-crdpm": // kubectl runs this to complete the plugin's arguments.
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	os.Exit(a.run(ctx, args))
}

func (a *app) run(ctx context.Context, args []string) int {
	root := a.root()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return exitYes
	case errors.Is(err, errNo):
		return exitNo
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		interrupted := &rollout.Error{Cause: errors.New("interrupted")}
		if gaveUp, ok := errors.AsType[*rollout.Error](err); ok {
			interrupted.Aftermath = gaveUp.Aftermath
		}
		err = interrupted
	}
	message := strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n\t", "\n  ") // cobra indents its suggestions with tabs.
	fmt.Fprintln(a.stderr, "crdpm:", text.Lines(message))
	if missing, ok := errors.AsType[*cluster.RightsError](err); ok && missing.Metrics {
		a.askForMetrics()
	}
	if _, ok := errors.AsType[refusal](err); ok {
		return exitNo
	}
	return exitNoAnswer
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "crdpm",
		Short: "A package manager for Kubernetes CRDs",
		Long: `crdpm is a package manager for Kubernetes CRDs. Releases come from Git, charts
or OCI registries, implementations say what they need, and crdpm installs the
lowest release that suits all of them. It never uninstalls, nor downgrades unasked.

Exit codes: 0 yes; 1 the answer is no; 2 no answer (usage, bad input, network).`,
		Version:       currentBuild().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if a.plugin {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl crdpm"}
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(cmd, "%w", err) })

	a.registryFlags(root)

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("With any installer:", a.audit(), a.checkManifests(), a.migrate())
	group("Releases:", a.publish(), a.importTags(), a.versions(), a.show(), a.pull(), a.mirror(), a.diff(), a.convert())
	group("Registries:", a.login(), a.logout(), a.cache())
	group("Schemas:", a.validate(), a.explain(), a.openapi(), a.serve())
	group("Needs:", a.search(), a.add(), a.require(), a.solve(), a.why())
	group("Clusters:", a.plan(), a.apply(), a.status(), a.restore(), a.disown(), a.install(), a.controller(), a.hub())
	for _, command := range root.Commands() {
		if slices.Contains(abandonable, command.Name()) {
			a.makeAbandonable(command)
		}
	}
	a.termFlags.addTo(root)
	root.AddCommand(a.version(), a.completionScript())
	a.complete(root)
	addHelp(root)
	return root
}

// addHelp adds cobra's command, which by itself answers an unknown topic with success.
func addHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"}) // It was just added.
	help.Short, help.Long, help.Example = "Describe a command", "", "  crdpm help cache prune"
	help.Args = func(_ *cobra.Command, args []string) error {
		_, _, err := root.Find(args)
		return err
	}
}

func usageError(cmd *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%w\nSee `%s --help`.", fmt.Errorf(format, args...), cmd.CommandPath()) //nolint:staticcheck // It ends in a sentence of its own.
}

// arguments demands the named positional arguments, and no others.
func arguments(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return usageError(cmd, "%s is missing", names[len(args)])
		case len(args) > len(names):
			return usageError(cmd, "unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

// oneOrMore demands at least one positional argument.
func oneOrMore(name string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error { return arguments(name)(cmd, args[:min(len(args), 1)]) }
}
