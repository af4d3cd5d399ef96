package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/registry"
)

// completionTimeout is as long as anyone waits for a press of Tab.
const completionTimeout = 3 * time.Second

// A completer returns the words that may stand where one is being typed. It
// tells no failure, since a shell has no place for that.
type completer func(ctx context.Context, cmd *cobra.Command, args []string, typed string) []string

// complete gives a command and those below it their completion. It goes by the
// names of arguments and flags, since each means the same everywhere.
func (a *app) complete(cmd *cobra.Command) {
	references := a.completion(a.references, cobra.ShellCompDirectiveDefault)
	words := func(c completer) cobra.CompletionFunc { return a.completion(c, cobra.ShellCompDirectiveNoFileComp) }

	switch _, first, _ := strings.Cut(cmd.Use, " "); {
	case strings.HasPrefix(first, "EXPORT"):
		cmd.ValidArgsFunction = words(a.exports)
	case strings.Contains(first, "REF") || strings.Contains(first, "SRC") || strings.Contains(first, "SOURCE") ||
		strings.Contains(first, "OLD"):
		cmd.ValidArgsFunction = references
	}
	byFlag := map[string]cobra.CompletionFunc{
		"against": references, "source": references, "context": words(contexts), "installed": words(a.candidates),
		"min-version": words(a.releases), "version": words(a.releases), "from-release": words(a.releases), "to-release": words(a.releases),
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		completion := byFlag[flag.Name]
		if c, ok := flag.Value.(interface{ words() []string }); ok {
			completion = cobra.FixedCompletions(c.words(), cobra.ShellCompDirectiveNoFileComp)
		}
		if completion != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, completion) // The flag exists, and has none yet.
		}
	})
	for _, below := range cmd.Commands() {
		a.complete(below)
	}
}

func (a *app) completion(c completer, directive cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		a.stdin = strings.NewReader("") // It is the user's terminal.
		if cmd.Root().PersistentPreRunE(cmd, args) != nil {
			return nil, directive
		}
		return slices.DeleteFunc(c(ctx, cmd, args, typed), func(word string) bool {
			return !strings.HasPrefix(word, typed) || word != text.Line(word)
		}), directive
	}
}

// references are a repository's releases once a colon follows it, and else the repositories in the cache.
func (a *app) references(ctx context.Context, _ *cobra.Command, _ []string, typed string) (words []string) {
	if colon := strings.LastIndex(typed, ":"); colon > strings.LastIndex(typed, "/") {
		for _, r := range a.releasesIn(ctx, typed[:colon]) {
			words = append(words, typed[:colon+1]+r.Version.String())
		}
	}
	if words != nil || typed == "" {
		return words // An empty word is left to the shell, which offers files.
	}
	words = a.cachedRepositories()
	for _, r := range a.recipes() {
		words = append(words, r.Name)
	}
	return words
}

func (a *app) cachedRepositories() (references []string) {
	if usage, err := a.registry.CacheUsage(); err == nil {
		for _, r := range usage.Repositories {
			references = append(references, r.Reference)
		}
	}
	return references
}

// cachedExports returns a repository for each export in the cache. From then on no registry is asked.
func (a *app) cachedExports(ctx context.Context) map[string]string {
	a.registry.Offline = true
	repositories := map[string]string{}
	for _, repository := range a.cachedRepositories() {
		if releases := a.releasesIn(ctx, repository); len(releases) > 0 {
			repositories[releases[0].Export] = repository
		}
	}
	return repositories
}

func (a *app) releasesIn(ctx context.Context, repository string) []*registry.Release {
	ref, err := registry.ParseReference(repository)
	if err != nil {
		return nil
	}
	releases, _ := a.registry.Releases(ctx, ref.Repository())
	return releases
}

// releases are those of --source, or of the first argument: a reference, or an export in the cache.
func (a *app) releases(ctx context.Context, cmd *cobra.Command, args []string, _ string) (words []string) {
	source, _ := cmd.Flags().GetString("source")
	if source == "" && len(args) > 0 {
		source = args[0]
	}
	if !registry.IsReference(source) {
		source = a.cachedExports(ctx)[source]
	}
	for _, r := range a.releasesIn(ctx, source) {
		words = append(words, r.Version.String())
	}
	return words
}

// candidates are those of the files' exports, as NAME=VERSION/CHANNEL.
func (a *app) candidates(ctx context.Context, cmd *cobra.Command, _ []string, _ string) (words []string) {
	for _, extension := range a.objectsOf(cmd).Extensions {
		for _, c := range registry.Candidates(a.releasesIn(ctx, extension.Spec.Source)) {
			words = append(words, extension.Name+"="+c.Version.String()+"/"+string(c.Channel))
		}
	}
	return words
}

func (a *app) objectsOf(cmd *cobra.Command) cluster.Objects {
	files, _ := cmd.Flags().GetStringArray("filename")
	objects, _ := a.load("", files)
	return objects
}

// exports are those of the files, or else of the cluster, or else of the cache.
func (a *app) exports(ctx context.Context, cmd *cobra.Command, args []string, _ string) (words []string) {
	switch kube := kubeFlagsOf(cmd); {
	case len(args) > 0:
	case cmd.Flags().Changed("filename"):
		words = a.objectsOf(cmd).Exports()
	case kube != nil:
		if c, err := a.connect(ctx, kube, nil, cluster.Options{}); err == nil {
			words = c.Stored.Exports()
			if status, err := c.Status(ctx, c.Stored); err == nil {
				for _, x := range status.Exports {
					words = append(words, x.Export)
				}
			}
		}
	default:
		words = slices.Collect(maps.Keys(a.cachedExports(ctx)))
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func contexts(_ context.Context, cmd *cobra.Command, _ []string, _ string) []string {
	config, err := kubeFlagsOf(cmd).rules.Load()
	if err != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(config.Contexts))
}

// kubeFlagsOf returns nil for a command that uses no cluster.
func kubeFlagsOf(cmd *cobra.Command) *kubeFlags {
	if flag := cmd.Flags().Lookup(clientcmd.RecommendedConfigPathFlag); flag != nil {
		return flag.Value.(kubeconfigValue).kubeFlags
	}
	return nil
}
