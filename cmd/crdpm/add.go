package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/source"
	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/source/address"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

type addFlags struct {
	version                     string
	channel                     release.Channel
	policy                      solver.Policy
	mode                        v1alpha1.Mode
	adopt, confine, fromCluster bool
}

func (a *app) add() *cobra.Command {
	var flags addFlags
	cmd := &cobra.Command{
		Use:   "add (NAME | REF | --from-cluster)",
		Short: "Print a CrdExtension for an export, with the controller's role for it",
		Long: `Print a CrdExtension that allows an export in a cluster, and the role that lets
the controller check that export's objects. NAME is that of a recipe, whose terms
are written out. A version after it, or in REF, becomes a pin. The same follows
for each export that it requires, from the source that it suggests.

--from-cluster prints one that adopts each API of the cluster which has a recipe,
and lists the rest.`,
		Example: `  crdpm add gateway-api@v1.3.0
  crdpm add oci://registry.example/apis/gateway-api | kubectl apply -f -`,
		Args: func(cmd *cobra.Command, args []string) error {
			if flags.fromCluster {
				return arguments()(cmd, args)
			}
			return arguments("NAME or REF")(cmd, args)
		},
	}
	cmd.Flags().StringVar(&flags.version, "version", "", `the releases to allow, such as ">=1.1.0 <2"`)
	channelFlag(cmd, &flags.channel, "the channel to allow", solver.Auto)
	cmd.Flags().Var(choice[solver.Policy]{&flags.policy, []solver.Policy{solver.Minimum, solver.LatestPatch, solver.Latest}},
		"upgrade-policy", "which of the releases that suit everyone to pick")
	cmd.Flags().Var(choice[v1alpha1.Mode]{&flags.mode, []v1alpha1.Mode{v1alpha1.ModeManage, v1alpha1.ModeManual, v1alpha1.ModeObserve}},
		"mode", "whether to install, to install once approved, or only to judge, which needs no role")
	cmd.Flags().BoolVar(&flags.adopt, "adopt", false, "take over CRDs that something else installed")
	cmd.Flags().BoolVar(&flags.confine, "groups", false, "allow only the API groups that have been published so far")
	cmd.Flags().BoolVar(&flags.fromCluster, "from-cluster", false, "adopt every API of the cluster that a recipe knows")
	cmd.MarkFlagsMutuallyExclusive("from-cluster", "version")
	kube := newKubeFlags(cmd)
	showNamespaceFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		deployment := controller.Deployment{Namespace: kube.overrides.Context.Namespace}
		if err := deployment.Validate(); err != nil {
			return usageError(cmd, "%w", err)
		}
		var additions []source.Addition
		if flags.fromCluster {
			additions, err = a.adoptions(cmd.Context(), kube)
		} else {
			additions, err = a.additions(cmd, args[0], &flags)
		}
		if err != nil {
			return err
		}
		var manifests []runtime.Object
		for i, addition := range additions {
			extension := v1alpha1.CrdExtension{TypeMeta: kinds.TypeMeta(kinds.CrdExtension), ObjectMeta: metav1.ObjectMeta{Name: addition.Export}, Spec: addition.Spec}
			if i == 0 || flags.fromCluster { // The flags are not about what it requires.
				flags.applyTo(&extension.Spec)
			}
			if flags.confine {
				extension.Spec.Groups = addition.Groups
			}
			if err := (cluster.Objects{Extensions: []v1alpha1.CrdExtension{extension}}).Validate(); err != nil {
				return err
			}
			if manifests = append(manifests, &extension); extension.Spec.Mode != v1alpha1.ModeObserve {
				manifests = append(manifests, deployment.RightsFor(addition.Export, addition.Groups)...)
			}
		}
		return writeManifests(a.stdout, manifests...)
	}
	return cmd
}

func (f *addFlags) applyTo(spec *v1alpha1.CrdExtensionSpec) {
	spec.Version, spec.Channel, spec.UpgradePolicy = cmp.Or(spec.Version, f.version), string(f.channel), string(f.policy)
	spec.Mode, spec.Adopt = f.mode, f.adopt || f.fromCluster && f.mode != v1alpha1.ModeObserve
}

func (a *app) additions(cmd *cobra.Command, name string, flags *addFlags) ([]source.Addition, error) {
	opener := a.opener()
	if !opener.HasReleases(name) {
		return nil, a.noSuchSource(name)
	}
	additions, unsourced, err := opener.WithDependencies(cmd.Context(), name)
	if err != nil {
		return nil, err
	}
	if additions[0].Spec.Version != "" && flags.version != "" {
		return nil, usageError(cmd, "%s pins a release already: drop --version, or give the repository alone", name)
	}
	for _, export := range unsourced {
		a.note("Warning: some release requires %s, and suggests no source for it: add that export too.", export)
	}
	return additions, nil
}

func (a *app) adoptions(ctx context.Context, kube *kubeFlags) (additions []source.Addition, _ error) {
	config, _, err := kube.load()
	if err != nil {
		return nil, err
	}
	engine, err := cluster.New(config, cluster.Options{Registry: a.registry, CacheDir: a.registry.CacheDir})
	if err != nil {
		return nil, err
	}
	inventory, err := engine.Inventory(ctx, a.recipes())
	if err != nil {
		return nil, err
	}
	for _, known := range inventory.Known {
		at, _ := address.Parse(known.SourceOf(known.Noted)) // The recipe was checked.
		spec := a.recipes().Complete(known.Name, &v1alpha1.CrdExtensionSpec{Source: at.Text, ConversionWebhook: known.Webhook}, at)
		if known.ReleaseName != "" && (spec.Helm != nil || at.Kind != address.Git) {
			spec.Helm = cmp.Or(spec.Helm, &v1alpha1.HelmTerms{})
			spec.Helm.ReleaseName, spec.Helm.Namespace = known.ReleaseName, known.Namespace
		}
		if known.Webhook == nil && spec.Git != nil {
			spec.Git.Patches = nil // Whoever installed these CRDs took the files as they are.
		}
		additions = append(additions, source.Addition{Export: known.Name, Spec: *spec, Groups: known.Groups})
	}
	a.noteGroups("No recipe knows these, so they stay as they are:", inventory.Unknown)
	a.noteGroups("The cluster's provider installs these, so they stay as they are:", inventory.Provided)
	if len(additions) == 0 {
		return nil, refusal{errors.New("the cluster has no API left that a recipe knows")}
	}
	return additions, nil
}

func (a *app) noteGroups(heading string, crds []string) {
	byGroup := map[string][]string{}
	for _, name := range crds {
		byGroup[crd.Group(name)] = append(byGroup[crd.Group(name)], name)
	}
	if len(crds) > 0 {
		a.note("%s", heading)
	}
	for _, group := range slices.Sorted(maps.Keys(byGroup)) {
		a.note("  %s", text.List(byGroup[group], 3))
	}
}
