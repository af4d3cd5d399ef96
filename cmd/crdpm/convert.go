package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/crdpm/crdpm/internal/atomicfile"
	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

func (a *app) convert() *cobra.Command {
	var (
		files          []string
		c              = converter{routes: map[[2]string]*convert.Route{}, note: a.note}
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
	channelFlag(cmd, &c.channel, "the channel to convert to (default the CrdExtension's, or standard)")
	cmd.Flags().TextVar(&c.from, "from-release", release.Version{}, "the `release` that the manifests are written for; needed where they do not show it")
	cmd.Flags().TextVar(&c.to, "to-release", release.Version{}, "the `release` to convert to (default the one that SOURCE names, or a repository's newest)")
	cmd.Flags().BoolVarP(&inPlace, "in-place", "i", false, "rewrite the files: all of them, or none")
	cmd.Flags().BoolVar(&check, "check", false, "list the objects that would change, and exit 1 if there is any")
	cmd.MarkFlagsMutuallyExclusive("in-place", "check")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(files) == 0:
			return usageError(cmd, "name the manifests with -f")
		case inPlace && slices.Contains(files, "-"):
			return usageError(cmd, "stdin cannot be rewritten in place")
		case args[0] == "-" && slices.Contains(files, "-"):
			return usageError(cmd, "only one of SOURCE and the manifests can come from stdin")
		}
		if err := c.open(cmd.Context(), a, args[0]); err != nil {
			return err
		}
		rewritten, err := manifest.Rewrite(a.stdin, files, c.revise)
		switch {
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
			verb, err = "converted", replaceAll(rewritten)
		}
		if err == nil {
			err = report(a.stdout, formatText, rewritten, tellConverted(verb))
		}
		return cmp.Or(err, answer(inPlace || len(rewritten) == 0))
	}
	return cmd
}

// A converter takes manifests from one release to another.
type converter struct {
	from, to release.Version
	channel  release.Channel
	crds     []bundle.CRD
	history  []convert.Dated
	note     func(format string, args ...any)
	// routes are by apiVersion and kind.
	routes map[[2]string]*convert.Route
}

func (c *converter) open(ctx context.Context, a *app, source string) (err error) {
	var own []release.Conversion
	if !registry.IsReference(source) && !holds(source, kinds.APIExport) {
		if source, own, err = c.readExtension(a.stdin, source); err != nil {
			return err
		}
	}
	if !c.to.IsZero() {
		ref, err := registry.ParseReference(source)
		if err != nil {
			return errors.New("--to-release needs a reference or a CrdExtension: an APIExport is one release")
		}
		source = ref.Repository().At(c.to).String()
	}
	b, err := a.registry.Open(ctx, a.stdin, source, cmp.Or(c.channel, release.Standard))
	if err != nil {
		return err
	}
	history, err := a.historyOf(ctx, source, c.from)
	if c.crds, c.history = b.CRDs, convert.Overridden(history, own); err != nil {
		return err
	}
	if len(c.history) == 0 {
		a.note("%s has no conversions.", source)
	}
	for _, d := range c.history {
		if !slices.ContainsFunc(c.crds, func(def bundle.CRD) bool { return def.Name == d.CRD }) {
			a.note("Objects of %s stay as they are: the %s channel of %s lacks it.", d.CRD, cmp.Or(c.channel, release.Standard), source)
		}
	}
	return nil
}

// readExtension returns the source and the conversions of a CrdExtension, and takes from it what no flag says.
func (c *converter) readExtension(stdin io.Reader, path string) (source string, own []release.Conversion, _ error) {
	objects, err := cluster.Load(stdin, "default", path)
	if err != nil {
		return "", nil, err
	}
	if len(objects.Extensions) != 1 {
		return "", nil, fmt.Errorf("%s holds %s: name a file with one", path, text.Count(len(objects.Extensions), "CrdExtension"))
	}
	spec := objects.Extensions[0].Spec
	if channel, err := release.ParseChannel(spec.Channel); err == nil {
		c.channel = cmp.Or(c.channel, channel)
	}
	if pinned, err := release.ParseVersion(spec.Version); err == nil {
		c.to = cmp.Or(c.to, pinned)
	}
	if ref, err := registry.ParseReference(spec.Source); err != nil {
		return "", nil, fmt.Errorf("%s: spec.source: %w", path, err)
	} else if c.to.IsZero() && !ref.IsRelease() {
		return "", nil, fmt.Errorf("%s leaves the release to the cluster: name it with --to-release", path)
	}
	own, err = ownConversions(objects)
	return spec.Source, own, err
}

func (c *converter) revise(o manifest.Object) (*manifest.Revision, error) {
	route, err := c.route(o)
	var content map[string]any
	if route != nil && err == nil {
		if err = json.Unmarshal(o.JSON, &content); err == nil {
			content, err = route.Convert(content)
		}
	}
	switch {
	case errors.Is(err, convert.ErrUndated):
		return nil, o.Errorf("%w: name that with --from-release", err)
	case err != nil:
		return nil, refusal{o.Errorf("%w", err)}
	case content == nil:
		return nil, nil
	}
	return &manifest.Revision{Content: content, Follow: func(path fieldpath.Path) (fieldpath.Path, bool) { return convert.Follow(route.Rules, path) }}, nil
}

// route returns nil for an object that no conversion concerns.
func (c *converter) route(o manifest.Object) (_ *convert.Route, err error) {
	key := [2]string{o.APIVersion, o.Kind}
	group, version, _ := strings.Cut(o.APIVersion, "/")
	i := slices.IndexFunc(c.crds, func(def bundle.CRD) bool { return def.Spec.Group == group && def.Spec.Names.Kind == o.Kind })
	route, known := c.routes[key]
	switch {
	case known:
	case i >= 0:
		if route, err = convert.NewRoute(c.history, c.from, version, c.crds[i].CustomResourceDefinition); err != nil {
			return nil, err
		}
	case slices.ContainsFunc(c.crds, func(def bundle.CRD) bool { return def.Spec.Group == group }):
		c.note("%v", o.Errorf("the release has no such kind, so objects of it stay as they are"))
	}
	c.routes[key] = route
	return route, nil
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

// replaceAll puts back the files that it has written if one fails.
func replaceAll(files []manifest.File) error {
	for i, f := range files {
		if err := replace(f.Name, f.After); err != nil {
			for _, written := range files[:i] {
				err = errors.Join(err, replace(written.Name, written.Before))
			}
			return err
		}
	}
	return nil
}

// replace keeps a file's permissions, and the links to it.
func replace(name string, data []byte) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("rewriting %s: %w", name, err)
		}
	}()
	path, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is no regular file")
	}
	if err := atomicfile.WriteBytes(path, info.Mode().Perm(), data); err != nil {
		return err
	}
	return os.Chmod(path, info.Mode().Perm()) // The umask has had its say.
}
