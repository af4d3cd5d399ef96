package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/pkg/cluster"
)

func (a *app) apply() *cobra.Command {
	var files []string
	cmd := &cobra.Command{
		Use:   "apply -f FILE",
		Short: "Bring a cluster's CRDs to the selected releases, with no controller",
		Long: `Select releases for the exports of the files, given the cluster's requirements
too, check every step, and write the CRDs. The files' objects are not stored.
If a requirement cannot be met or an export is held, it applies what the others
agree on and exits 1.`,
		Example: "  crdpm apply -f apis/",
		Args:    arguments(),
	}
	filesFlag(cmd, &files, objectsHelp)
	output, kube := outputFlag(cmd), newKubeFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(files) == 0 {
			return usageError(cmd, "-f is missing")
		}
		c, err := a.connect(cmd.Context(), kube, files, cluster.Options{})
		if err != nil {
			return err
		}
		if export := c.controlled(); export != "" {
			return refusal{fmt.Errorf("the CrdExtension %s in the cluster manages that export: give the files to the controller "+
				"with `kubectl apply`, or delete the CrdExtension, which uninstalls nothing", export)}
		}
		plan, err := c.Sync(cmd.Context(), c.objects(), func(*cluster.Plan) {})
		if err != nil {
			return err
		}
		if err := report(a.stdout, *output, plan, tellPlan("Took %s.")); err != nil {
			return err
		}
		return answer(plan.OK())
	}
	return cmd
}
