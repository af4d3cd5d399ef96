package main

import (
	"context"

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
nothing, and exits 1 if a requirement cannot be met or an export is held. It
needs only rights to read, and says which dry runs it could then not make.`,
		Example: "  crdpm plan -f apis/\n  crdpm plan -f apis/ --context staging,production\n  crdpm plan -f apis/ --all-contexts",
		Args:    arguments(),
	}
	filesFlag(cmd, &files, objectsHelp)
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit 1 if there is anything to do, too")
	output, kube := viewFlags(cmd), newSurveyFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		yes := func(plan *cluster.Plan) bool { return plan.OK() && (!exitCode || !plan.Pending()) }
		if f, err := a.fleet(kube, files, cluster.Options{}); err != nil {
			return err
		} else if f != nil {
			return a.planFleet(cmd.Context(), f, *output, yes)
		}
		c, err := a.connect(cmd.Context(), kube, files, cluster.Options{})
		if err != nil {
			return err
		}
		if export := c.Managed(); export != "" {
			a.noteManaged("the cluster", export)
		}
		var plan *cluster.Plan
		a.metered(cmd.Context(), func(ctx context.Context) { plan, err = c.Plan(ctx, c.Objects()) })
		if err != nil {
			return err
		}
		if err := reportAs(a.stdout, *output, plan, tellPlan(toTake)); err != nil {
			return err
		}
		return answer(yes(plan))
	}
	return cmd
}

func (a *app) noteManaged(where, export string) {
	a.note("A CrdExtension in %s manages %s: this is what the controller would do once the files are applied with kubectl.", where, export)
}
