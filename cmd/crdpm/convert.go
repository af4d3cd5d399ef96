package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/revise"
	"github.com/crdpm/crdpm/cmd/crdpm/internal/source"
	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
)

func (a *app) convert() *cobra.Command {
	var (
		files          []string
		j              releaseSpan
		inPlace, check bool
	)
	cmd := &cobra.Command{
		Use:   "convert SOURCE -f MANIFESTS",
		Short: "Rewrite manifests by the rules that convert a cluster's objects",
		Long: `Rewrite manifests for a release, by the rules that convert a cluster's objects.
SOURCE is a reference, an APIExport or a CrdExtension. Comments, order, quoting and
other documents stay as they are. It prints the result, unless told otherwise.
It exits 1, and writes nothing, if a rule fails or a field has no new place.`,
		Example: `  crdpm convert oci://registry.example/apis/widgets:v2.0.0 -f apps/ --in-place
  crdpm convert extension.yaml -f apps/ --check`,
		Args: arguments("SOURCE"),
	}
	filesFlag(cmd, &files, "the manifests")
	channelFlag(cmd, &j.channel, "the channel to convert to (default the CrdExtension's, or standard)")
	cmd.Flags().TextVar(&j.from, "from-release", release.Version{},
		"the `release` that the manifests are written for; needed where they do not show it")
	cmd.Flags().TextVar(&j.to, "to-release", release.Version{},
		"the `release` to convert to (default the one that SOURCE names, or a repository's newest)")
	cmd.Flags().BoolVarP(&inPlace, "in-place", "i", false, "rewrite the files: all of them, or none")
	cmd.Flags().BoolVar(&check, "check", false, "list the objects that would change, and exit 1 if there is any")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(files) == 0:
			return usageError(cmd, "name the manifests with -f")
		case inPlace && check:
			return usageError(cmd, "give either --in-place or --check")
		case inPlace && slices.Contains(files, "-"):
			return usageError(cmd, "stdin cannot be rewritten in place")
		case args[0] == "-" && slices.Contains(files, "-"):
			return usageError(cmd, "only one of SOURCE and the manifests can come from stdin")
		}
		reviser, err := a.reviser(cmd.Context(), args[0], j)
		if err != nil {
			return err
		}
		rewritten, err := manifest.Rewrite(a.stdin, files, reviser.Revise)
		switch _, refused := errors.AsType[revise.RefusedError](err); {
		case refused:
			return refusal{err}
		case errors.Is(err, convert.ErrUndated):
			return fmt.Errorf("%w: name that with --from-release", err)
		case err != nil:
			return err
		case len(rewritten) == 0:
			return fmt.Errorf("%s: found no manifest", strings.Join(files, ", "))
		case !check && !inPlace:
			return printFiles(a.stdout, rewritten)
		}
		rewritten = slices.DeleteFunc(rewritten, func(f manifest.File) bool { return f.Revised == nil })
		verb := "to be converted"
		if inPlace {
			verb, err = "converted", a.delivery.writeFiles(func() error { return revise.ReplaceAll(rewritten) })
		}
		if err == nil {
			err = report(a.stdout, formatText, rewritten, tellConverted(verb))
		}
		return cmp.Or(err, answer(inPlace || len(rewritten) == 0))
	}
	return cmd
}

// A releaseSpan is the releases between which manifests are converted.
type releaseSpan struct {
	from, to release.Version
	channel  release.Channel
}

func (a *app) reviser(ctx context.Context, name string, j releaseSpan) (_ *revise.Reviser, err error) {
	var (
		opener, export = a.opener(), ""
		own            []release.Conversion
	)
	if !opener.HasReleases(name) && !source.HoldsExport(name) {
		objects, err := a.load("default", []string{name})
		if err != nil {
			return nil, err
		}
		if own, err = j.readExtension(objects, name); err != nil {
			return nil, err
		}
		extension := objects.Extensions[0]
		name, export, opener.Terms = extension.Spec.Source, extension.Name, extension.Spec.SourceTerms
	}
	if !j.to.IsZero() && !opener.HasReleases(name) {
		return nil, errors.New("--to-release needs a reference or a CrdExtension: an APIExport is one release")
	}
	s, err := opener.OpenAt(ctx, name, export, j.to)
	if err != nil {
		return nil, err
	}
	channel := cmp.Or(j.channel, release.Standard)
	b, err := s.Bundle(ctx, channel)
	if err != nil {
		return nil, err
	}
	history, err := s.History(ctx, j.from)
	if err != nil {
		return nil, err
	}
	history = convert.Overridden(history, own)
	if len(history) == 0 {
		a.note("%s has no conversions.", name)
	}
	for _, d := range history {
		if !slices.ContainsFunc(b.CRDs, func(def bundle.CRD) bool { return def.Name == d.CRD }) {
			a.note("Objects of %s stay as they are: the %s channel of %s lacks it.", d.CRD, channel, name)
		}
	}
	return &revise.Reviser{From: j.from, History: history, CRDs: b.CRDs, Warn: func(err error) { a.note("%v", err) }}, nil
}

// readExtension returns the conversions of a file's one CrdExtension, and takes from it what no flag says.
func (j *releaseSpan) readExtension(objects cluster.Objects, path string) ([]release.Conversion, error) {
	if len(objects.Extensions) != 1 {
		return nil, fmt.Errorf("%s holds %s: name a file with one", path, text.Count(len(objects.Extensions), "CrdExtension"))
	}
	spec := objects.Extensions[0].Spec
	if channel, err := release.ParseChannel(spec.Channel); err == nil {
		j.channel = cmp.Or(j.channel, channel)
	}
	if pinned, err := release.ParseVersion(spec.Version); err == nil {
		j.to = cmp.Or(j.to, pinned)
	}
	if j.to.IsZero() {
		return nil, fmt.Errorf("%s leaves the release to the cluster: name it with --to-release", path)
	}
	return ownConversions(objects)
}

// printFiles prints one file as it is, and several as one stream of documents.
func printFiles(w io.Writer, files []manifest.File) error {
	if len(files) == 1 {
		_, err := w.Write(files[0].After)
		return err
	}
	documents := make([][]byte, len(files))
	for i, f := range files {
		documents[i] = []byte(strings.TrimSuffix(strings.TrimPrefix(f.Text, "---\n"), "\n") + "\n")
	}
	return writeDocuments(w, documents)
}

func tellConverted(verb string) func(*page, []manifest.File) {
	return func(p *page, files []manifest.File) {
		for _, f := range files {
			for _, o := range f.Revised {
				p.line("%v", o.Errorf("%s", verb))
			}
		}
		if len(files) == 0 {
			p.line("Nothing to convert.")
		}
	}
}
