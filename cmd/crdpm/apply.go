package main

import (
	"context"
	"errors"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/fleet"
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
agree on and exits 1.
With several contexts it writes to none unless the answer is yes in all, then goes
in the order given, and stops at the first failure.`,
		Example: "  crdpm apply -f apis/\n  crdpm apply -f apis/ --context staging,production",
		Args:    arguments(),
	}
	filesFlag(cmd, &files, objectsHelp)
	cmd.Flags().StringVar(&opts.BackupDir, "backup-dir", cluster.DefaultBackupDir,
		"where to save objects before an accepted loss; each of several contexts gets a folder in it")
	opts.Drain = drainFlag(cmd)
	output, kube := viewFlags(cmd), newFleetFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(files) == 0 {
			return usageError(cmd, "-f is missing")
		}
		signal.Ignore(syscall.SIGPIPE) // A reader that goes away must not leave a fence behind.
		if f, err := a.fleet(kube, files, opts); err != nil {
			return err
		} else if f != nil {
			return a.applyFleet(cmd.Context(), f, *output)
		}
		c, err := a.connect(cmd.Context(), kube, files, opts)
		if err != nil {
			return err
		}
		var plan *cluster.Plan
		a.metered(cmd.Context(), func(ctx context.Context) { plan, err = c.Converge(ctx) })
		if errors.Is(err, fleet.ErrManaged) {
			return refusal{err}
		} else if plan == nil {
			return err
		}
		err = errors.Join(reportAs(a.stdout, *output, plan, tellPlan(pastTense(err))), err)
		a.noteUnguarded(cmd.Context(), c, plan)
		if err != nil {
			return err
		}
		return answer(fleet.Converged(plan))
	}
	return cmd
}

func (a *app) noteUnguarded(ctx context.Context, c *fleet.Connection, plan *cluster.Plan) {
	if why := c.Unguarded(ctx, plan); why != "" {
		a.note("%s", why)
	}
}
