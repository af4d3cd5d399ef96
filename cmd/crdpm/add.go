package main

import (
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/source"
	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
	"github.com/crdpm/crdpm/solver"
)

func (a *app) add() *cobra.Command {
	var (
		deployment     controller.Deployment
		version        string
		channel        release.Channel
		policy         solver.Policy
		mode           v1alpha1.Mode
		adopt, confine bool
	)
	cmd := &cobra.Command{
		Use:   "add REF[:VERSION]",
		Short: "Print a CrdExtension for an export, with the controller's role for it",
		Long: `Print a CrdExtension that allows an export in a cluster, and the role that lets
the controller check that export's objects. A version in REF becomes a pin. The
same follows for each export that it requires, from the source that it suggests.`,
		Example: "  crdpm add oci://registry.example/apis/gateway-api | kubectl apply -f -",
		Args:    arguments("REF"),
	}
	cmd.Flags().StringVar(&version, "version", "", `the releases to allow, such as ">=1.1.0 <2"`)
	channelFlag(cmd, &channel, "the channel to allow", solver.Auto)
	cmd.Flags().Var(choice[solver.Policy]{&policy, []solver.Policy{solver.Minimum, solver.LatestPatch, solver.Latest}},
		"upgrade-policy", "which of the releases that suit everyone to pick")
	cmd.Flags().Var(choice[v1alpha1.Mode]{&mode, []v1alpha1.Mode{v1alpha1.ModeManage, v1alpha1.ModeManual, v1alpha1.ModeObserve}},
		"mode", "whether to install, to install once approved, or only to judge, which needs no role")
	cmd.Flags().BoolVar(&adopt, "adopt", false, "take over CRDs that something else installed")
	cmd.Flags().BoolVar(&confine, "groups", false, "allow only the API groups that have been published so far")
	cmd.Flags().StringVarP(&deployment.Namespace, "namespace", "n", controller.DefaultNamespace, "the controller's namespace")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := deployment.Validate(); err != nil {
			return usageError(cmd, "%w", err)
		}
		ref, err := registry.ParseReference(args[0])
		if err != nil {
			return err
		}
		if ref.IsRelease() && version != "" {
			return usageError(cmd, "%s pins a release already: drop --version, or give the repository alone", ref)
		}
		repositories, unsourced, err := source.WithDependencies(cmd.Context(), a.registry, ref)
		if err != nil {
			return err
		}
		for _, export := range unsourced {
			a.note("Warning: some release requires %s, and suggests no source for it: add that export too.", export)
		}
		if ref.IsRelease() {
			version = repositories[0].Releases[0].Version.String()
		}
		var manifests []runtime.Object
		spec := v1alpha1.CrdExtensionSpec{
			Version:       version,
			Channel:       string(channel),
			UpgradePolicy: string(policy),
			Mode:          mode,
			Adopt:         adopt,
		}
		for _, r := range repositories {
			groups := r.Groups()
			spec.Source = r.Reference.String()
			if confine {
				spec.Groups = groups
			}
			extension := v1alpha1.CrdExtension{
				TypeMeta:   kinds.TypeMeta(kinds.CrdExtension),
				ObjectMeta: metav1.ObjectMeta{Name: r.Export},
				Spec:       spec,
			}
			if err := (cluster.Objects{Extensions: []v1alpha1.CrdExtension{extension}}).Validate(); err != nil {
				return err
			}
			manifests = append(manifests, &extension)
			if spec.Mode != v1alpha1.ModeObserve {
				manifests = append(manifests, deployment.RightsFor(r.Export, groups)...)
			}
			spec = v1alpha1.CrdExtensionSpec{} // The other flags are about the first alone.
		}
		return writeManifests(a.stdout, manifests...)
	}
	return cmd
}
