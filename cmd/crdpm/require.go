package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/internal/catalog/usage"
	"github.com/crdpm/crdpm/internal/engine/survey"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

func (a *app) require() *cobra.Command {
	var (
		r                       = v1alpha1.APIRequirement{TypeMeta: kinds.TypeMeta(kinds.APIRequirement)}
		channel                 release.Channel
		resources, fields, from []string
		source                  string
		fromCluster             bool
	)
	cmd := &cobra.Command{
		Use:   "require EXPORT",
		Short: "Print an APIRequirement to ship in place of CRDs",
		Example: `  crdpm require gateway-api --name mesh --min-version v1.0.0
  crdpm require gateway-api --resource HTTPRoute/v1 --field 'HTTPRoute.spec.rules[].timeouts'
  helm template ./chart --include-crds | crdpm require gateway-api --from - --source oci://registry.example/apis/gateway-api
  crdpm require gateway-api --from-cluster --source oci://registry.example/apis/gateway-api`,
		Args: arguments("EXPORT"),
	}
	cmd.Flags().StringVar(&r.Name, "name", "", "the requirement's name (default: the export's)")
	cmd.Flags().StringVarP(&r.Namespace, "namespace", "n", "", "the requirement's namespace")
	cmd.Flags().StringVar(&r.Spec.MinVersion, "min-version", "", "the lowest release that will do")
	cmd.Flags().StringVar(&r.Spec.Constraint, "constraint", "", `further limits on the release, such as "<1.5.0, !=1.2.0"`)
	channelFlag(cmd, &channel, "experimental, to demand that channel")
	cmd.Flags().StringArrayVar(&resources, "resource", nil, "a kind that must be served, as KIND[.GROUP][/VERSION,...]; repeatable")
	cmd.Flags().StringArrayVar(&fields, "field", nil, "a field that must exist, as KIND.PATH; repeatable")
	cmd.Flags().StringArrayVar(&from, "from", nil,
		"a file, a folder or - with a program's manifests: its objects, RBAC rules and bundled CRDs; repeatable")
	cmd.Flags().BoolVar(&fromCluster, "from-cluster", false, "go by the API versions that a cluster's clients watch, and the fields that its objects set")
	cmd.Flags().StringVar(&source, "source", "", "the export's repository, which tells its CRDs; without it, --from-cluster goes by crdpm's marks")
	kube := newKubeFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case fromCluster && len(from) > 0:
			return usageError(cmd, "give either --from or --from-cluster")
		case !fromCluster && kube.given():
			return usageError(cmd, "kubectl's flags go with --from-cluster")
		case !fromCluster && (len(from) > 0) != (source != ""):
			return usageError(cmd, "--from and --source go together: the manifests, and the repository whose schemas they follow")
		}
		if i := slices.IndexFunc(fields, func(flag string) bool { return strings.Index(flag, ".") <= 0 }); i >= 0 {
			return usageError(cmd, "--field %s: want KIND.PATH, as in HTTPRoute.spec.hostnames", fields[i])
		}
		r.Name, r.Spec.Export, r.Spec.Channel = cmp.Or(r.Name, args[0]), args[0], string(channel)
		r.Spec.Resources = requiredResources(resources, fields)
		if err := (cluster.Objects{Requirements: []v1alpha1.APIRequirement{r}}).Validate(); err != nil {
			return err
		}
		switch {
		case fromCluster:
			return a.requireFromCluster(cmd.Context(), r, source, kube)
		case len(from) > 0:
			return a.requireFromManifests(cmd.Context(), r, source, from)
		}
		return writeManifests(a.stdout, &r)
	}
	return cmd
}

func requiredResources(resources, fields []string) []v1alpha1.RequiredResource {
	var all []v1alpha1.RequiredResource
	for _, flag := range resources {
		var r v1alpha1.RequiredResource
		name, versions, listed := strings.Cut(flag, "/")
		r.Kind, r.Group, _ = strings.Cut(name, ".")
		if listed {
			r.Versions = strings.Split(versions, ",")
		}
		all = append(all, r)
	}
	for _, flag := range fields {
		kind, path, _ := strings.Cut(flag, ".")
		i := slices.IndexFunc(all, func(r v1alpha1.RequiredResource) bool { return r.Kind == kind })
		if i < 0 {
			i = len(all)
			all = append(all, v1alpha1.RequiredResource{Kind: kind})
		}
		all[i].Fields = append(all[i].Fields, "."+path)
	}
	return all
}

// candidatesOf returns nil if no source is given.
func (a *app) candidatesOf(ctx context.Context, export, source string) ([]release.Candidate, error) {
	if source == "" {
		return nil, nil
	}
	from, err := a.repository(ctx, source, export)
	if err != nil {
		return nil, err
	}
	releases, err := a.registry.Releases(ctx, from.Reference)
	if err != nil {
		return nil, err
	}
	if releases[0].Export != export {
		return nil, fmt.Errorf("%s holds the export %s, not %s", from.Reference, releases[0].Export, export)
	}
	candidates := registry.Candidates(releases)
	for i, c := range candidates {
		candidates[i] = from.Terms.Overlay(c)
	}
	return candidates, nil
}

func (a *app) requireFromManifests(ctx context.Context, r v1alpha1.APIRequirement, source string, paths []string) error {
	given, err := kinds.ParseNeed(&r.Spec)
	if err != nil {
		return err
	}
	objects, err := manifest.Load(a.stdin, paths...)
	if err != nil {
		return err
	}
	candidates, err := a.candidatesOf(ctx, given.Export, source)
	if err != nil {
		return err
	}
	draft, err := usage.Chart{
		Objects: objects, Bundle: survey.Bundle(given.Export, candidates, objects), Given: given,
		Warn: func(err error) { a.note("Warning: %v", err) },
	}.Draft(candidates)
	if err != nil {
		return err
	}
	if !draft.ShowsUse {
		for _, gap := range draft.Gaps {
			a.note("%s", gap)
		}
		return fmt.Errorf("%s: found no object of %s, none of its CRDs, and no RBAC rule that names it. A chart may need "+
			"a value that turns the API on, and `helm template` leaves out crds/ unless it is given --include-crds", strings.Join(paths, ", "), given.Export)
	}
	return a.printDraft(r, draft, candidates)
}

func (a *app) requireFromCluster(ctx context.Context, r v1alpha1.APIRequirement, source string, kube *kubeFlags) error {
	config, _, err := kube.load()
	if err != nil {
		return err
	}
	engine, err := cluster.New(config, cluster.Options{Registry: a.registry, CacheDir: a.registry.CacheDir})
	if err != nil {
		return err
	}
	if err := engine.Ping(ctx); err != nil {
		return err
	}
	candidates, err := a.candidatesOf(ctx, r.Spec.Export, source)
	if err != nil {
		return err
	}
	draft, err := engine.Draft(ctx, r.Spec.Export, candidates)
	if err != nil {
		return err
	}
	return a.printDraft(r, draft, candidates)
}
