package main

import (
	"context"

	"github.com/spf13/cobra"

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
It passes over everything else, so it takes a whole rendered chart. It needs only
rights to read, and makes no dry run. It exits 1 if a finding blocks.`,
		Example: "  crdpm check -f manifests/\n  helm template --include-crds ./mesh | crdpm check -f -",
		Args:    arguments(),
	}
	filesFlag(cmd, &files, "the manifests that would be applied")
	output, kube := viewFlags(cmd), newKubeFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(files) == 0 {
			return usageError(cmd, "-f is missing: name a file, a folder, or - for stdin")
		}
		manifests, err := cluster.LoadManifests(a.stdin, files...)
		if err != nil {
			return err
		}
		config, namespace, err := kube.load()
		if err != nil {
			return err
		}
		engine, err := cluster.New(config, cluster.Options{Registry: a.registry, CacheDir: a.registry.CacheDir})
		if err == nil {
			err = engine.Ping(cmd.Context())
		}
		if err != nil {
			return err
		}
		manifests.Namespace = namespace
		var result *plan.Check
		if a.metered(cmd.Context(), func(ctx context.Context) { result, err = engine.Check(ctx, manifests) }); err != nil {
			return err
		}
		if len(result.CRDs) == 0 {
			a.note("The manifests hold no CRD. `helm template` leaves out a chart's crds/ folder unless it is given --include-crds.")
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
