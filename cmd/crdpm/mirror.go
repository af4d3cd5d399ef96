package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

type mirroring struct {
	Source      string              `json:"source"`
	Destination string              `json:"destination"`
	Releases    []registry.Mirrored `json:"releases"`
}

func (a *app) mirror() *cobra.Command {
	var opts registry.MirrorOptions
	cmd := &cobra.Command{
		Use:   "mirror SRC[:VERSION] DST",
		Short: "Copy releases and their signatures between registries and folders",
		Long: `Copy the releases of an export with their digests and their cosign signatures.
Run it again to resume, or to pick up new releases and signatures. It exits 1,
and copies nothing, if DST has one of the versions with other content.`,
		Example: `  crdpm mirror oci://registry.example/apis/gateway-api oci-layout:usb/gateway-api --version ">=1.2"
  crdpm mirror oci-layout:usb/gateway-api oci://registry.internal/apis/gateway-api`,
		Args: arguments("SRC", "DST"),
	}
	cmd.Flags().TextVar(&opts.Versions, "version", release.Constraint{}, "copy only the releases within this `constraint` (default: all)")
	output := outputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		from, err := a.repository(cmd.Context(), args[0], "")
		if err != nil {
			return err
		}
		to, err := registry.ParseReference(args[1])
		if err != nil {
			return err
		}
		opts.Progress = func(m registry.Mirrored, done, total int) {
			if !m.Existed || m.NewSignatures > 0 {
				a.note("[%d/%d] %s: %s", done, total, m.Version, describeMirrored(m))
			}
		}
		releases, err := a.registry.Mirror(cmd.Context(), from.Reference, to, opts)
		if errors.Is(err, registry.ErrImmutable) {
			return refusal{err}
		} else if err != nil {
			return err
		}
		return report(a.stdout, *output, mirroring{from.Reference.String(), to.String(), releases}, tellMirroring)
	}
	return cmd
}

func describeMirrored(m registry.Mirrored) string {
	switch {
	case !m.Existed:
		return "copied"
	case m.NewSignatures > 0:
		return text.Count(m.NewSignatures, "signature") + " added"
	default:
		return "there already"
	}
}

func tellMirroring(p *page, result mirroring) {
	rows := [][]string{{"VERSION", "DIGEST", "SIGNATURES", "RESULT"}}
	for _, m := range result.Releases {
		rows = append(rows, []string{m.Version.String(), shortDigest(m.Digest), fmt.Sprint(m.Signatures), describeMirrored(m)})
	}
	p.table("", rows)
}
