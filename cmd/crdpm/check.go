package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/fleet"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/pkg/cluster"
)

func (a *app) checkManifests() *cobra.Command {
	var files []string
	cmd := &cobra.Command{
		Use:   "check -f PATH",
		Short: "Say what applying manifests would do to a cluster's data and clients",
		Long: `Judge what kubectl apply of some manifests would do: to the stored objects of
their CRDs, to those who use them, and to the custom objects among the manifests.
It takes a whole rendered chart, and then also finds the CRDs that helm upgrade
would delete. It needs only rights to read, and makes no dry run. It exits 1 if
a finding blocks.`,
		Example: "  crdpm check -f manifests/\n  helm template --include-crds ./mesh | crdpm check -f -\n  crdpm check -f manifests/ --all-contexts",
		Args:    arguments(),
	}
	filesFlag(cmd, &files, "the manifests that would be applied")
	output, kube := viewFlags(cmd), newSurveyFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(files) == 0 {
			return usageError(cmd, "-f is missing: name a file, a folder, or - for stdin")
		}
		manifests, err := cluster.LoadManifests(a.stdin, files...)
		if err != nil {
			return err
		}
		if !manifests.HasCRDs() {
			a.note("The manifests hold no CRD. `helm template` leaves out a chart's crds/ folder unless it is given --include-crds.")
		}
		if f, err := a.fleet(kube, nil, cluster.Options{}); err != nil {
			return err
		} else if f != nil {
			checkAll := func(ctx context.Context) []fleet.Checked { return f.Check(ctx, *manifests) }
			return askAll(cmd.Context(), a, f, checkAll, *output, tellChecks, fleet.Checked.OK)
		}
		config, namespace, err := kube.load()
		if err != nil {
			return err
		}
		engine, err := fleet.Reach(cmd.Context(), config, cluster.Options{Registry: a.registry, CacheDir: a.registry.CacheDir})
		if err != nil {
			return err
		}
		manifests.Namespace = namespace
		var result *plan.Check
		if a.metered(cmd.Context(), func(ctx context.Context) { result, err = engine.Check(ctx, manifests) }); err != nil {
			return err
		}
		if err := reportAs(a.stdout, *output, result, tellCheck); err != nil {
			return err
		}
		if result.OK() {
			return result.Unanswered
		}
		return errNo
	}
	return cmd
}
