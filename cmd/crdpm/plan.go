package main

import (
	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/pkg/cluster"
)

func (a *app) plan() *cobra.Command {
	var (
		files    []string
		exitCode bool
	)
	cmd := &cobra.Command{
		Use:   "plan [-f FILE]",
		Short: "Show what would change in a cluster, checked against it",
		Long: `Show what apply would do for the exports of the files, given the cluster's
requirements too. Without files, show what the controller would do. It changes
nothing, and exits 1 if a requirement cannot be met or an export is held.`,
		Example: "  crdpm plan -f apis/",
		Args:    arguments(),
	}
	filesFlag(cmd, &files, objectsHelp)
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit 1 if there is anything to do, too")
	output, kube := outputFlag(cmd), newKubeFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := a.connect(cmd.Context(), kube, files, cluster.Options{})
		if err != nil {
			return err
		}
		if export := c.controlled(); export != "" {
			a.note("A CrdExtension in the cluster manages %s: this is what the controller would do once the files are applied with kubectl.", export)
		}
		meter := newMeter(a.stderr)
		plan, err := c.Plan(cluster.WithProgress(cmd.Context(), meter.update), c.objects())
		if meter.close(); err != nil {
			return err
		}
		if err := report(a.stdout, *output, plan, tellPlan("%s to take.")); err != nil {
			return err
		}
		return answer(plan.OK() && (!exitCode || !plan.Pending()))
	}
	return cmd
}
