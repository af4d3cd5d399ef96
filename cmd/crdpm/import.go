package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/source/address"
	"github.com/crdpm/crdpm/internal/source/helm"
	"github.com/crdpm/crdpm/internal/source/importer"
	"github.com/crdpm/crdpm/internal/source/terms"
	"github.com/crdpm/crdpm/internal/upstream/chart"
	"github.com/crdpm/crdpm/internal/upstream/gitrepo"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

type importFlags struct {
	exportFlags
	tags, git, helm string
	paths           v1alpha1.GitTerms
	chart           v1alpha1.HelmTerms
	dryRun          bool
}

func (a *app) importTags() *cobra.Command {
	var flags importFlags
	cmd := &cobra.Command{
		Use:   "import REF (--git URL | --helm CHART) --tags CONSTRAINT",
		Short: "Publish the tags of a Git repository, or the versions of a chart",
		Long: `Publish each tag of a Git repository that matches a constraint, through your own
git and its credentials, or each such version of a chart. Versions that REF has
are skipped, so running it again resumes it, or adds what is new. A breaking
change is only warned of. A recipe supplies the paths or values that are left out.

--standard and --experimental repeat, for a project that moved its CRDs: at each
tag, the first path that holds CRDs is taken. A tag without an experimental path
becomes a release with one channel.

A tag that fails does not stop the rest. The exit code is then 1, or 2 if a server
failed, where running it again may help.`,
		Example: `  crdpm import oci://registry.example/apis/widgets --git https://git.example/widgets \
    --tags '>=1.0.0' --standard config/crd/bases --standard deploy/crds
  crdpm import oci://registry.example/apis/gadgets --helm helm+https://charts.example/gadgets \
    --tags '>=1.0.0' --set crds.enabled=true`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 { // It is likely a URL, whose password must not be echoed.
				return usageError(cmd, "REF is the only argument: the Git repository follows --git")
			}
			return arguments("REF")(cmd, args)
		},
	}
	cmd.Flags().StringVar(&flags.git, "git", "", "the repository's URL or folder")
	cmd.Flags().StringVar(&flags.helm, "helm", "", "the chart: helm+https://HOST/PATH/CHART, oci://HOST/REPOSITORY, a folder or a .tgz")
	cmd.MarkFlagsMutuallyExclusive("git", "helm")
	cmd.Flags().StringVar(&flags.tags, "tags", "", `the versions to import, such as ">=1.1.0 <2" or "*"; with pre-releases, ">=1.1.0-0"`)
	cmd.Flags().StringVar(&flags.paths.TagPrefix, "tag-prefix", "", `what tags have before the version, such as "client/" or "helm-"`)
	cmd.Flags().StringArrayVar(&flags.paths.Standard, "standard", nil,
		"a folder or a file of the repository that may hold the standard channel; repeatable")
	cmd.Flags().StringArrayVar(&flags.paths.Experimental, "experimental", nil, "the same for the experimental channel")
	cmd.Flags().StringVar(&flags.chart.ReleaseName, "release-name", "", "the release's name that a chart sees (default: the chart's name)")
	cmd.Flags().StringVar(&flags.chart.Namespace, "namespace", "", "the namespace that it sees (default: default)")
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "run every check, and push nothing")
	flags.add(cmd)
	output := outputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ref, err := registry.ParseReference(args[0])
		if err != nil {
			return err
		}
		opts, err := flags.options(cmd, ref)
		if err != nil {
			return err
		}
		project, done, err := a.project(cmd, &flags, opts.Export)
		if err != nil {
			return err
		}
		defer done()
		opts.Progress = func(done, total int, tag *importer.Outcome) { a.noteImport(done, total, tag, opts.DryRun) }
		tags, err := importer.Import(cmd.Context(), a.registry, ref, project, opts)
		if len(tags) == 0 {
			return err
		}
		result := imported{Reference: ref.String(), DryRun: opts.DryRun}
		for _, tag := range tags {
			result.Tags = append(result.Tags, importedTagOf(&tag))
		}
		if len(flags.paths.Experimental) > 0 && result.count(tagImported) > 0 && !slices.ContainsFunc(result.Tags, importedTag.isExperimental) {
			a.note("Warning: no tag has CRDs in %s, so no release has an experimental channel", strings.Join(flags.paths.Experimental, " or "))
		}
		if err := report(a.stdout, *output, result, tellImported); err != nil {
			return err
		}
		if err == nil && slices.ContainsFunc(tags, func(tag importer.Outcome) bool { return tag.Retry }) {
			return fmt.Errorf("the import into %s is incomplete, since a server failed: run it again to resume", ref)
		} else if err != nil {
			return err
		}
		return answer(result.count(tagFailed) == 0)
	}
	return cmd
}

func (f *importFlags) options(cmd *cobra.Command, ref registry.Reference) (opts importer.Options, err error) {
	switch {
	case f.git == "" && f.helm == "":
		return opts, usageError(cmd, "--git is missing, or --helm for a chart")
	case strings.TrimSpace(f.tags) == "" && !chart.IsChart(f.helm):
		return opts, usageError(cmd, "--tags is missing: give a constraint such as '>=1.0.0', or '*' for all")
	}
	opts = importer.Options{Export: cmp.Or(f.name, ref.Name()), DryRun: f.dryRun}
	if opts.Tags, err = release.ParseConstraint(cmp.Or(f.tags, ">=0.0.0-0")); err != nil {
		return opts, fmt.Errorf("--tags: %w", err)
	}
	opts.Terms, err = f.terms()
	return opts, err
}

// project opens what is to be imported, on the terms that a CrdExtension with that source would have.
func (a *app) project(cmd *cobra.Command, f *importFlags, export string) (_ importer.Project, done func(), _ error) {
	opener := a.opener()
	if f.chart != (v1alpha1.HelmTerms{}) {
		f.chart.Values = ptr.Deref(opener.Terms.Helm, f.chart).Values
		opener.Terms.Helm = &f.chart
	}
	if f.versionAnnotation != "" {
		opener.Terms.Releases = &v1alpha1.ReleaseTerms{VersionAnnotation: f.versionAnnotation}
	}
	if f.helm != "" {
		r, err := opener.Repository(cmd.Context(), f.helm, export)
		if err != nil {
			return nil, nil, fmt.Errorf("--helm: %w", err)
		}
		origin, isChart := r.Origin.(*helm.Origin)
		if !isChart || r.Reference.IsRelease() {
			return nil, nil, usageError(cmd, "--helm: %s is not a chart with all its versions, such as helm+https://HOST/PATH/CHART", r.Reference)
		}
		return importer.Chart(r.Address.Text, origin), func() {}, nil
	}

	url, err := gitrepo.ParseURL(f.git)
	if err != nil {
		return nil, nil, fmt.Errorf("invalid Git URL %q: %w", url, err)
	}
	opener.Terms.Git = &f.paths
	spec := a.recipes().Complete(export, &v1alpha1.CrdExtensionSpec{SourceTerms: opener.Terms}, address.Address{Kind: address.Git, Text: url.String()})
	parsed, err := terms.Parse(export, spec.SourceTerms)
	if err != nil {
		return nil, nil, err
	} else if len(parsed.Paths) == 0 {
		return nil, nil, usageError(cmd, "say where the repository has its CRDs, with --standard")
	}
	repo, err := gitrepo.Open(cmd.Context(), url, isTerminal(a.stdin) && isTerminal(a.stderr))
	if err != nil {
		return nil, nil, err
	}
	return importer.Git(url, repo, parsed), func() { repo.Close() }, nil
}
