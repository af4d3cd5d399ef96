package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

type publishFlags struct {
	files                  []string
	name, version          string
	standard, experimental []string
	allowBreaking          bool
}

func (a *app) publish() *cobra.Command {
	var flags publishFlags
	cmd := &cobra.Command{
		Use:   "publish REF (-f apiexport.yaml | --version V [--standard PATH]... [--experimental PATH]...)",
		Short: "Push a release to a registry or a folder",
		Long: `Push a release to oci://HOST/REPOSITORY or oci-layout:FOLDER. It appears whole or
not at all, and never changes: the same content again is a success, and other
content under the same version is an error.`,
		Example: `  crdpm publish oci://registry.example/apis/widgets -f apiexport.yaml
  crdpm publish oci-layout:./widgets --version v1.0.0 --standard config/crd/bases`,
		Args: arguments("REF"),
	}
	filesFlag(cmd, &flags.files, "the APIExport")
	cmd.Flags().StringVar(&flags.version, "version", "", "the release's version")
	cmd.Flags().StringVar(&flags.name, "name", "", "the export's name (default: the last segment of REF)")
	cmd.Flags().StringArrayVar(&flags.standard, "standard", nil, "a file, a folder or - with the standard channel; repeatable")
	cmd.Flags().StringArrayVar(&flags.experimental, "experimental", nil, "the same for the experimental channel")
	cmd.Flags().BoolVar(&flags.allowBreaking, "allow-breaking", false, "publish even if the standard channel breaks compatibility")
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
		p, err := a.registry.Publish(cmd.Context(), ref, draft)
		if err != nil {
			return err
		}
		return report(a.stdout, *output, published{p.Reference().String(), listingOf(p.Release), p.Export, p.Existed}, tellPublished)
	}
	return cmd
}

func (f *publishFlags) draft(cmd *cobra.Command, ref registry.Reference) (_ *registry.Draft, err error) {
	byFlags := len(f.standard)+len(f.experimental) > 0
	switch {
	case len(f.files) > 0 && (byFlags || f.version != "" || f.name != ""):
		return nil, usageError(cmd, "the APIExport of -f gives the name, the version and the channels: drop the other flags")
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
	paths := map[release.Channel][]string{release.Standard: f.standard, release.Experimental: f.experimental}
	return draft, draft.LoadChannels(cmd.Context(), cmd.InOrStdin(), paths)
}

type published struct {
	Reference string `json:"reference"`
	listing
	Export  string `json:"export"`
	Existed bool   `json:"existed"`
}

func tellPublished(p *page, r published) {
	if r.Existed {
		p.line("%s is published already, with the same content", r.Reference)
	} else {
		p.line("Published %s (%s)", r.Reference, r.channels())
	}
	p.line("Digest: %s", r.Digest)
}
