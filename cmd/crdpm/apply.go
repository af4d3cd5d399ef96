package main

import (
	"context"
	"errors"
	"fmt"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/pkg/cluster"
)

func (a *app) apply() *cobra.Command {
	var (
		files []string
		opts  cluster.Options
	)
	cmd := &cobra.Command{
		Use:   "apply -f FILE",
		Short: "Bring a cluster's CRDs to the selected releases, with no controller",
		Long: `Select releases for the exports of the files, given the cluster's requirements
too, check every step against the stored objects, write the CRDs, and migrate the
objects. The files' objects are not stored.
If a requirement cannot be met or an export is held, it applies what the others
agree on and exits 1.`,
		Example: "  crdpm apply -f apis/",
		Args:    arguments(),
	}
	filesFlag(cmd, &files, objectsHelp)
	cmd.Flags().StringVar(&opts.BackupDir, "backup-dir", cluster.DefaultBackupDir, "where to save objects before an accepted loss")
	opts.Drain = drainFlag(cmd)
	output, kube := outputFlag(cmd), newKubeFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(files) == 0 {
			return usageError(cmd, "-f is missing")
		}
		c, err := a.connect(cmd.Context(), kube, files, opts)
		if err != nil {
			return err
		}
		if export := c.controlled(); export != "" {
			return refusal{fmt.Errorf("the CrdExtension %s in the cluster manages that export: give the files to the controller "+
				"with `kubectl apply`, or delete the CrdExtension, which uninstalls nothing", export)}
		}
		signal.Ignore(syscall.SIGPIPE) // A reader that goes away must not leave a fence behind.
		meter := newMeter(a.stderr)
		plan, err := c.converge(cluster.WithProgress(cmd.Context(), meter.update))
		if meter.close(); plan == nil {
			return err
		}
		if err := errors.Join(report(a.stdout, *output, plan, tellPlan("Took %s.")), err); err != nil {
			return err
		}
		return answer(plan.OK() && !slices.ContainsFunc(plan.Migrations, func(m cluster.Migration) bool { return !m.Done }))
	}
	return cmd
}

// converge returns the plan once its steps are taken, even if a migration then fails.
func (c *connection) converge(ctx context.Context) (*cluster.Plan, error) {
	objects := c.objects()
	objects.Fixed = cluster.Objects{Extensions: c.registered.Extensions}.Exports()
	plan, err := c.Sync(ctx, objects, func(*cluster.Plan) {})
	if err != nil || len(plan.Migrations) == 0 {
		return plan, err
	}
	tried, err := c.Migrate(ctx, objects.Only(plan.Exports()...))
	if plan.Migrations = append([]cluster.Migration{}, tried...); err != nil {
		return plan, fmt.Errorf("the CRDs are written, but their objects are not all migrated; the next run carries on: %w", err)
	}
	return plan, nil
}
