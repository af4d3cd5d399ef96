package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/internal/catalog/changelog"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// exportFlags say of a release what an APIExport would.
type exportFlags struct{ name, kubernetes, versionAnnotation string }

func (f *exportFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.name, "name", "", "the export's name (default: the last segment of REF)")
	cmd.Flags().StringVar(&f.kubernetes, "kubernetes", "", `the versions of Kubernetes that it needs, such as ">=1.30"`)
	cmd.Flags().StringVar(&f.versionAnnotation, "version-annotation", "",
		"the annotation in which the CRDs note their release; it identifies other installs of them")
}

func (f *exportFlags) terms() (terms release.Terms, err error) {
	terms.VersionAnnotation = f.versionAnnotation
	if terms.Kubernetes, err = release.ParseConstraint(f.kubernetes); err != nil {
		return terms, fmt.Errorf("--kubernetes: %w", err)
	}
	return terms, nil
}

type publishFlags struct {
	exportFlags
	files                  []string
	version                string
	standard, experimental []string
	opts                   registry.PublishOptions
}

func (a *app) publish() *cobra.Command {
	var flags publishFlags
	cmd := &cobra.Command{
		Use:   "publish REF (-f apiexport.yaml | --version V [--standard PATH]... [--experimental PATH]...)",
		Short: "Push a release to a registry or a folder",
		Long: `Push a release to oci://HOST/REPOSITORY or oci-layout:FOLDER. It appears whole or
not at all, and never changes: the same content again is a success, and other
content under the same version is an error.

From v1 on, the standard channel must stay compatible with the neighbouring
releases of its major version. If it does not, publish exits 1, says how, and
prints the entries of spec.allowBreaking that would let those changes through.
Removing an alpha or a deprecated API version needs none.`,
		Example: `  crdpm publish oci://registry.example/apis/widgets -f apiexport.yaml
  crdpm publish oci-layout:./widgets --version v1.0.0 --standard config/crd/bases
  helm template ./chart --include-crds | crdpm publish oci-layout:./widgets:v1.0.0 --standard -`,
		Args: arguments("REF"),
	}
	filesFlag(cmd, &flags.files, "the APIExport")
	cmd.Flags().StringVar(&flags.version, "version", "", "the release's version")
	flags.add(cmd)
	cmd.Flags().StringArrayVar(&flags.standard, "standard", nil, "a file, a folder or - with the standard channel; repeatable")
	cmd.Flags().StringArrayVar(&flags.experimental, "experimental", nil, "the same for the experimental channel")
	cmd.Flags().BoolVar(&flags.opts.AllowBreaking, "allow-breaking", false, "publish even if the standard channel breaks compatibility")
	cmd.Flags().BoolVar(&flags.opts.DryRun, "dry-run", false, "run every check, and push nothing")
	output := outputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ref, err := registry.ParseReference(args[0])
		if err != nil {
			return err
		}
		draft, err := flags.draft(cmd, ref)
		if err != nil {
			return err
		}
		p, err := a.registry.Publish(cmd.Context(), ref, draft, flags.opts)
		if p == nil {
			return err
		}
		for _, gap := range changelog.Merge(p.Gaps) {
			a.note("Warning: from standard to experimental, %s: %s",
				strings.Join(strings.Fields(gap.CRD+" "+gap.Where()), " "), gap.Message)
		}
		var breaking []diff.Change
		for _, b := range p.Breaks {
			breaking = append(breaking, b.Changes...)
		}
		if !p.Existed && !flags.opts.AllowBreaking {
			a.warnOfUnused(draft.Terms[release.Standard].AllowBreaking, breaking)
		}
		result := published{
			Reference: p.Reference().String(), listing: listingOf(p.Release), Export: p.Export,
			Existed: p.Existed, Pushed: err == nil && !p.Existed && !flags.opts.DryRun, Refused: err != nil,
			Breaks: append([]registry.Break{}, p.Breaks...), Gaps: append([]diff.Change{}, p.Gaps...),
			AllowBreaking: allowancesFor(breaking),
		}
		if err := report(a.stdout, *output, result, tellPublished); err != nil {
			return err
		}
		if err != nil {
			return refusal{fmt.Errorf("%w: publish it as a new major version, add those entries to spec.allowBreaking, or pass --allow-breaking", err)}
		}
		return nil
	}
	return cmd
}

func (f *publishFlags) draft(cmd *cobra.Command, ref registry.Reference) (_ *registry.Draft, err error) {
	byFlags := len(f.standard)+len(f.experimental) > 0
	switch {
	case len(f.files) > 0 && (byFlags || f.version != "" || f.exportFlags != exportFlags{}):
		return nil, usageError(cmd, "the APIExport of -f gives the name, the version, the channels and their terms: drop the other flags")
	case len(f.files) > 0:
		return registry.LoadDraft(cmd.Context(), cmd.InOrStdin(), f.files...)
	case !byFlags:
		return nil, usageError(cmd, "say what to publish, with -f or with --standard and --experimental")
	case f.version == "" && ref.Version().IsZero():
		return nil, usageError(cmd, "--version is missing")
	}
	draft := &registry.Draft{Export: cmp.Or(f.name, ref.Name())}
	if draft.Version, err = release.ParseVersion(cmp.Or(f.version, ref.Version().String())); err != nil {
		return nil, err
	}
	terms, err := f.terms()
	if err != nil {
		return nil, err
	}
	draft.Terms = map[release.Channel]release.Terms{release.Standard: terms, release.Experimental: terms}
	paths := map[release.Channel][]string{release.Standard: f.standard, release.Experimental: f.experimental}
	return draft, draft.LoadChannels(cmd.Context(), cmd.InOrStdin(), paths)
}

type published struct {
	Reference string `json:"reference"`
	listing
	Export  string           `json:"export"`
	Existed bool             `json:"existed"`
	Pushed  bool             `json:"pushed"`
	Refused bool             `json:"refused"`
	Breaks  []registry.Break `json:"breaks"`
	Gaps    []diff.Change    `json:"gaps"`
	// AllowBreaking are the entries that the APIExport lacks.
	AllowBreaking []release.Allowance `json:"allowBreaking"`
}

func tellPublished(p *page, r published) {
	tellBreaks(p, r.Breaks)
	if r.Refused {
		tellAllowances(p, r.AllowBreaking)
		return
	}
	p.gap()
	switch {
	case r.Existed:
		p.line("%s is published already, with the same content", r.Reference)
	case r.Pushed:
		p.line("Published %s (%s)", r.Reference, r.channels())
	default:
		p.line("Would publish %s (%s)", r.Reference, r.channels())
	}
	p.line("Digest: %s", r.Digest)
}
