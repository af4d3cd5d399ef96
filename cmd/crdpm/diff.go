package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/source"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

type comparison struct {
	Changes []diff.Change `json:"changes"`
	// AllowBreaking are the entries that would let the refused changes through.
	AllowBreaking []release.Allowance `json:"allowBreaking"`
}

func (a *app) diff() *cobra.Command {
	var (
		channel = release.Standard
		files   []string
	)
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Compare two sets of CRDs by what they mean",
		Long: `Compare two sets of CRDs. Each is a reference, a file or folder of manifests, an
APIExport, or - for stdin. It exits 1 if any change is breaking. A field that
a conversion of NEW, or of a CrdExtension, takes elsewhere is told as a move.

  breaking  an object or a client that worked may stop working
  risky     the effect depends on what is stored, or on who wrote it
  safe      it is proved that neither can happen

A breaking change is allowed, and does not make it exit 1, if NEW has an entry
for it in spec.allowBreaking, or if it removes an alpha or a deprecated API
version. If OLD is a repository with no release yet, every CRD is new.`,
		Example: `  crdpm diff oci://registry.example/apis/widgets:v1.2.0 config/crd/bases
  crdpm diff old/ new/ -o markdown`,
		Args: arguments("OLD", "NEW"),
	}
	channelFlag(cmd, &channel, "the channel of a reference or an APIExport")
	filesFlag(cmd, &files, "a CrdExtension whose conversions apply")
	output := viewFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "-" && args[1] == "-" || slices.Contains(args, "-") && slices.Contains(files, "-") {
			return usageError(cmd, "only one side can come from stdin")
		}
		var own []release.Conversion
		if len(files) > 0 {
			objects, err := a.load("default", files)
			if err == nil {
				own, err = ownConversions(objects)
			}
			if err != nil {
				return err
			}
		}
		changes, err := a.compare(cmd.Context(), args, channel, own)
		if err != nil {
			return err
		}
		if err := reportAs(a.stdout, *output, comparison{changes, allowancesFor(changes)}, tellComparison); err != nil {
			return err
		}
		return answer(len(diff.Refused(changes)) == 0)
	}
	return cmd
}

// compare reads the two sides at once, and their conversions only if some change needs one.
func (a *app) compare(ctx context.Context, names []string, channel release.Channel, own []release.Conversion) ([]diff.Change, error) {
	type side struct {
		source source.Source
		*bundle.Bundle
	}
	sides, err := parallel.Map(ctx, len(names), names, func(ctx context.Context, name string) (s side, err error) {
		if s.source, err = a.open(ctx, name); err == nil {
			s.Bundle, err = s.source.Bundle(ctx, channel)
		}
		if name != names[1] && a.awaitsFirstRelease(ctx, name, err) {
			a.note("%s has no release yet, so every CRD is new.", name)
			s.Bundle, err = &bundle.Bundle{}, nil
		}
		return s, err
	})
	if err != nil {
		return nil, err
	}
	old, now := sides[0], sides[1]
	changes := diff.Compare(old.CRDs, now.CRDs)
	if len(diff.Only(diff.Safe, changes)) == len(changes) {
		return changes, nil
	}
	conversions, err := source.ConversionsBetween(ctx, old.source, now.source, own)
	if err != nil {
		return nil, err
	}
	if len(conversions) > 0 {
		changes = diff.CompareConverted(old.CRDs, now.CRDs, conversions)
	}
	reviewed, err := now.source.Allowances(ctx, channel)
	return diff.Allow(changes, old.CRDs, reviewed), err
}

// awaitsFirstRelease reports whether reading a name failed only because nothing is published there yet.
func (a *app) awaitsFirstRelease(ctx context.Context, name string, failure error) bool {
	if !errors.Is(failure, registry.ErrNoReleases) {
		return false
	}
	ref, err := registry.ParseReference(name)
	return err == nil && a.registry.IsEmpty(ctx, ref)
}

func tellComparison(p *page, c comparison) {
	const room = 14 // With the rest, that fills a terminal of 24 lines.
	switch counts := countChanges(c.Changes); {
	case len(c.Changes) == 0:
		p.verdict(green, "No changes.")
	case len(c.AllowBreaking) > 0:
		p.verdict(red, "Not compatible: "+counts+".")
		p.line("To go on, undo what breaks, start a new major version, or list each change in `spec.allowBreaking`.")
		p.line("`crdpm check` says whether a cluster is affected.")
	case len(diff.Only(diff.Breaking, c.Changes)) > 0:
		p.verdict(yellow, "Every break is allowed: "+counts+".")
	case len(diff.Only(diff.Risky, c.Changes)) > 0:
		p.verdict(yellow, "Compatible, with risks: "+counts+".")
	default:
		p.verdict(green, "Compatible: "+counts+".")
	}
	if len(c.Changes) > 0 {
		p.gap()
		tellChanges(p, c.Changes, p.room(room))
	}
	if p.all || len(c.AllowBreaking) <= p.room(room/2) {
		tellAllowances(p, c.AllowBreaking)
	} else {
		p.folded.add(len(c.AllowBreaking), "allowBreaking line") // Some of them would be of no use.
	}
}
