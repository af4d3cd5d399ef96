package main

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/source"
	"github.com/crdpm/crdpm/internal/catalog/validate"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/release"
)

func (a *app) validate() *cobra.Command {
	var against, files, old []string
	channel := release.Standard
	cmd := &cobra.Command{
		Use:   "validate --against PATH-OR-REF -f FILE",
		Short: "Give the API server's verdict on manifests, with no cluster",
		Long: `Check objects as an API server with those CRDs would for kubectl: defaults,
unknown fields, metadata, list keys, CEL rules and served versions. Objects of
other API groups are counted and passed over. It exits 1 if any is invalid.`,
		Example: `  crdpm validate --against oci://registry.example/apis/gateway-api:v1.2.0 -f manifests/
  crdpm validate --against config/crd -f new.yaml --old old.yaml`,
		Args: arguments(),
	}
	cmd.Flags().StringArrayVar(&against, "against", nil, "a reference, or a file, a folder or - with CRDs; repeatable")
	filesFlag(cmd, &files, "the objects")
	cmd.Flags().StringArrayVar(&old, "old", nil, "the same with objects as they are now, to check their namesakes as updates")
	channelFlag(cmd, &channel, "the channel of references and APIExports")
	output := outputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		switch readers := slices.DeleteFunc([][]string{against, files, old}, func(paths []string) bool {
			return !slices.Contains(paths, "-")
		}); {
		case len(against) == 0:
			return usageError(cmd, "--against is missing")
		case len(files) == 0:
			return usageError(cmd, "-f is missing")
		case len(readers) > 1:
			return usageError(cmd, "only one flag can read stdin")
		}
		sources := make([]source.Source, len(against))
		for i, name := range against {
			if sources[i], err = a.open(cmd.Context(), name); err != nil {
				return err
			}
		}
		catalog, err := kindsIn(cmd.Context(), against, sources, channel)
		if err != nil {
			return err
		}
		objects, err := manifest.Load(a.stdin, files...)
		if err != nil {
			return err
		}
		stored, err := manifest.Load(a.stdin, old...)
		if err != nil {
			return err
		}
		result, err := catalog.Check(cmd.Context(), objects, stored)
		if err != nil {
			return err
		}
		if *output == formatText {
			a.warnOf(result.Warnings)
		}
		if err := report(a.stdout, *output, result, tellValidation); err != nil {
			return err
		}
		if result.Invalid > 0 && !cmd.Flags().Changed("channel") {
			// This is only advice, so a source without that channel is no failure.
			if experimental, err := kindsIn(cmd.Context(), against, sources, release.Experimental); err == nil {
				a.noteValidIn(cmd.Context(), experimental, result.InvalidObjects(), stored)
			}
		}
		return answer(result.Invalid == 0)
	}
	return cmd
}

func kindsIn(ctx context.Context, names []string, sources []source.Source, channel release.Channel) (*validate.Catalog, error) {
	var catalog validate.Catalog
	for i, s := range sources {
		b, err := s.Bundle(ctx, channel)
		if err == nil {
			err = catalog.Add(names[i], b.CRDs)
		}
		if err != nil {
			return nil, err
		}
	}
	return &catalog, nil
}

func (a *app) noteValidIn(ctx context.Context, experimental *validate.Catalog, invalid, stored []manifest.Object) {
	if result, err := experimental.Check(ctx, invalid, stored); err == nil && result.Valid > 0 {
		a.note("With --channel experimental, %s more would be valid.", text.Count(result.Valid, "object"))
	}
}

func describeProblem(p validate.Problem) string {
	return fmt.Sprintf("%s:%d: %s %s", p.File, p.Line, p.Kind, path.Join(p.Namespace, p.Name))
}

// warnOf tells each warning once, at its first object.
func (a *app) warnOf(warnings []validate.Problem) {
	counts := map[string]int{}
	for _, w := range warnings {
		counts[w.Reason]++
	}
	for _, w := range warnings {
		if n := counts[w.Reason]; n > 0 {
			a.note("Warning: %s: %s", text.ListOf([]string{describeProblem(w)}, n), w.Reason)
			delete(counts, w.Reason)
		}
	}
}

func tellValidation(p *page, r *validate.Report) {
	for _, problem := range r.Errors {
		p.entry(describeProblem(problem), fmt.Sprintf(": %s: %s", problem.Path, problem.Reason))
	}
	p.gap()
	summary := fmt.Sprintf("%d valid, %d invalid", r.Valid, r.Invalid)
	if r.Skipped > 0 {
		summary += fmt.Sprintf(", %d of other APIs passed over", r.Skipped)
	}
	p.line("%s.", summary)
}
