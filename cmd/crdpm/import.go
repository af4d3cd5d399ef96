package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/internal/catalog/changelog"
	"github.com/crdpm/crdpm/internal/source/gitimport"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

type importFlags struct {
	exportFlags
	tags                   string
	standard, experimental []string
	opts                   gitimport.Options
}

func (a *app) importTags() *cobra.Command {
	var flags importFlags
	cmd := &cobra.Command{
		Use:   "import REF --git URL --tags CONSTRAINT --standard DIR... [--experimental DIR]...",
		Short: "Publish the tagged releases of a Git repository",
		Long: `Publish each tag of a Git repository that matches a constraint, through your own
git and its credentials. Versions that REF has are skipped, so running it again
resumes it, or adds what is new. A breaking change is only warned of.

--standard and --experimental repeat, for a project that moved its CRDs: at each
tag, the first path that holds CRDs is taken. A tag without an experimental path
becomes a release with one channel.

A tag that fails does not stop the rest. The exit code is then 1, or 2 if a server
failed, where running it again may help.`,
		Example: `  crdpm import oci://registry.example/apis/widgets --git https://git.example/widgets \
    --tags '>=1.0.0' --standard config/crd/bases --standard deploy/crds`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 { // It is likely a URL, whose password must not be echoed.
				return usageError(cmd, "REF is the only argument: the Git repository follows --git")
			}
			return arguments("REF")(cmd, args)
		},
	}
	cmd.Flags().StringVar(&flags.opts.Git, "git", "", "the repository's URL or folder")
	cmd.Flags().StringVar(&flags.tags, "tags", "", `the versions to import, such as ">=1.1.0 <2" or "*"; with pre-releases, ">=1.1.0-0"`)
	cmd.Flags().StringVar(&flags.opts.TagPrefix, "tag-prefix", "", `what tags have before the version, such as "client/" or "helm-"`)
	cmd.Flags().StringArrayVar(&flags.standard, "standard", nil,
		"a folder or a file of the repository that may hold the standard channel; repeatable")
	cmd.Flags().StringArrayVar(&flags.experimental, "experimental", nil, "the same for the experimental channel")
	cmd.Flags().BoolVar(&flags.opts.DryRun, "dry-run", false, "run every check, and push nothing")
	flags.add(cmd)
	output := outputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ref, err := registry.ParseReference(args[0])
		if err != nil {
			return err
		}
		opts, err := flags.options(cmd)
		if err != nil {
			return err
		}
		opts.MayPrompt = isTerminal(a.stdin) && isTerminal(a.stderr)
		opts.Progress = func(done, total int, tag *gitimport.Outcome) { a.noteImport(done, total, tag, opts.DryRun) }
		tags, err := gitimport.Import(cmd.Context(), a.registry, ref, opts)
		if len(tags) == 0 {
			return err
		}
		result := imported{Reference: ref.String(), DryRun: opts.DryRun}
		for _, tag := range tags {
			result.Tags = append(result.Tags, importedTagOf(&tag))
		}
		if len(flags.experimental) > 0 && result.count(tagImported) > 0 && !slices.ContainsFunc(result.Tags, importedTag.isExperimental) {
			a.note("Warning: no tag has CRDs in %s, so no release has an experimental channel", strings.Join(flags.experimental, " or "))
		}
		if err := report(a.stdout, *output, result, tellImported); err != nil {
			return err
		}
		if err == nil && slices.ContainsFunc(tags, func(tag gitimport.Outcome) bool { return tag.Retry }) {
			return fmt.Errorf("the import into %s is incomplete, since a server failed: run it again to resume", ref)
		} else if err != nil {
			return err
		}
		return answer(result.count(tagFailed) == 0)
	}
	return cmd
}

func (f *importFlags) options(cmd *cobra.Command) (opts gitimport.Options, err error) {
	switch {
	case f.opts.Git == "":
		return opts, usageError(cmd, "--git is missing")
	case strings.TrimSpace(f.tags) == "":
		return opts, usageError(cmd, "--tags is missing: give a constraint such as '>=1.0.0', or '*' for all")
	case len(f.standard)+len(f.experimental) == 0:
		return opts, usageError(cmd, "say where the repository has its CRDs, with --standard")
	}
	opts = f.opts
	opts.Export = f.name
	opts.Paths = map[release.Channel][]string{release.Standard: f.standard, release.Experimental: f.experimental}
	if opts.Tags, err = release.ParseConstraint(f.tags); err != nil {
		return opts, fmt.Errorf("--tags: %w", err)
	}
	opts.Terms, err = f.terms()
	return opts, err
}

func (a *app) noteImport(done, total int, tag *gitimport.Outcome, dryRun bool) {
	if tag == nil {
		a.note("Fetching %s", text.Count(total, "tag"))
		return
	}
	a.note("[%d/%d] %s %s", done, total, tag.Tag, importedTagOf(tag).Result.word(dryRun))
	for _, b := range tag.Breaks {
		a.note("Warning: %s from %s to %s; see `crdpm diff`", text.Count(len(changelog.Merge(b.Changes)), "breaking change"), b.From, b.To)
	}
}

type imported struct {
	Reference string        `json:"reference"`
	DryRun    bool          `json:"dryRun"`
	Tags      []importedTag `json:"tags"`
}

type importedTag struct {
	Tag      string                     `json:"tag"`
	Commit   string                     `json:"commit"`
	Version  release.Version            `json:"version"`
	Result   tagResult                  `json:"result"`
	Reason   string                     `json:"reason,omitempty"`
	Digest   string                     `json:"digest,omitempty"`
	Channels []string                   `json:"channels,omitempty"`
	Paths    map[release.Channel]string `json:"paths,omitempty"`
	Breaks   []registry.Break           `json:"breaks,omitempty"`
}

type tagResult string

const (
	tagImported tagResult = "imported"
	tagSkipped  tagResult = "skipped"
	tagFailed   tagResult = "failed"
)

func (r tagResult) word(dryRun bool) string {
	if dryRun && r == tagImported {
		return "importable"
	}
	return string(r)
}

func importedTagOf(tag *gitimport.Outcome) importedTag {
	t := importedTag{Tag: tag.Tag, Commit: tag.Commit, Version: tag.Version, Result: tagImported, Paths: tag.Paths, Breaks: tag.Breaks}
	if tag.Err != nil {
		t.Result, t.Reason = tagFailed, tag.Err.Error()
		return t
	}
	if tag.Existed {
		t.Result, t.Reason = tagSkipped, "published already"
	}
	t.Digest, t.Channels = tag.Release.Digest, listingOf(tag.Release).Channels
	return t
}

func (t importedTag) isExperimental() bool {
	return slices.Contains(t.Channels, string(release.Experimental))
}

// detail is why a tag was not imported, or where its CRDs were found.
func (t importedTag) detail() string {
	if t.Reason != "" {
		return strings.Join(strings.Fields(t.Reason), " ")
	}
	var paths []string
	for _, channel := range t.Channels {
		paths = append(paths, t.Paths[release.Channel(channel)])
	}
	detail := "from " + strings.Join(paths, ", ")
	if len(t.Breaks) > 0 {
		detail += "; breaking"
	}
	return detail
}

func (r imported) count(result tagResult) (n int) {
	for _, tag := range r.Tags {
		if tag.Result == result {
			n++
		}
	}
	return n
}

func tellImported(p *page, r imported) {
	rows := [][]string{{"TAG", "RESULT", "CHANNELS", "DETAIL"}}
	for _, t := range r.Tags {
		rows = append(rows, []string{t.Tag, t.Result.word(r.DryRun), strings.Join(t.Channels, ", "), t.detail()})
	}
	p.table("", rows)
	p.gap()
	p.line("%s: %d %s, %d skipped, %d failed",
		r.Reference, r.count(tagImported), tagImported.word(r.DryRun), r.count(tagSkipped), r.count(tagFailed))
}
