package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdpm/crdpm/internal/engine/audit"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/cluster"
)

type migrated struct {
	DryRun     bool             `json:"dryRun"`
	Migrations []plan.Migration `json:"migrations"`
}

func (a *app) migrate() *cobra.Command {
	var (
		all, dryRun bool
		opts        cluster.Options
	)
	cmd := &cobra.Command{
		Use:   "migrate [CRD]...",
		Short: "Store the objects of any CRD in its storage version",
		Long: `Rewrite the objects of CRDs in the storage version, move their managedFields off
versions that are not served, and trim status.storedVersions. It works on any CRD,
whoever manages it, and leaves no mark. It can be stopped and run again.
Each object goes through a dry run first. If one would lose a field, no object of
that CRD is rewritten, and it exits 1.`,
		Example: "  crdpm migrate --all --dry-run\n  crdpm migrate httproutes.gateway.networking.k8s.io",
	}
	cmd.Flags().BoolVar(&all, "all", false, "migrate each CRD that needs it")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "try every write as a dry run, and change nothing")
	cmd.Flags().StringVar(&opts.BackupDir, "backup-dir", cluster.DefaultBackupDir, "where to save an object that a write harms although its dry run did not")
	opts.Drain = drainFlag(cmd)
	output, kube := outputFlag(cmd), newKubeFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if all == (len(names) > 0) {
			return usageError(cmd, "name the CRDs to migrate, or else pass --all")
		}
		for _, name := range names {
			if len(validation.IsDNS1123Subdomain(name)) > 0 {
				return usageError(cmd, "%q is not the name of a CRD, such as widgets.example.com", name)
			}
		}
		engine, err := kube.engine(cmd.Context(), opts)
		if err == nil && all {
			names, err = a.staleCRDs(cmd.Context(), engine)
		}
		if err != nil {
			return err
		}
		migrate, tried := engine.MigrateCRDs, []plan.Migration{}
		if dryRun {
			migrate = engine.TryMigrateCRDs
		}
		if len(names) > 0 {
			a.metered(cmd.Context(), func(ctx context.Context) { tried, err = migrate(ctx, names...) })
		}
		if err != nil && len(tried) == 0 {
			return err
		}
		if err := errors.Join(report(a.stdout, *output, migrated{dryRun, tried}, tellMigrated), err); err != nil {
			return err
		}
		return answer(!slices.ContainsFunc(tried, func(m plan.Migration) bool { return m.Message != "" }))
	}
	return cmd
}

// staleCRDs returns those in which an audit finds a risk that a migration mends.
func (a *app) staleCRDs(ctx context.Context, engine *cluster.Engine) (names []string, _ error) {
	found, err := engine.Audit(ctx)
	if err != nil {
		return nil, err
	}
	for _, risk := range found.Risks {
		if risk.Type == audit.StaleStorage || risk.Type == audit.StaleManagedFields {
			names = append(names, risk.CRD)
		}
	}
	for _, api := range found.APIs {
		for _, c := range api.CRDs {
			if c.Unknown != "" && !slices.Contains(names, c.CRD) {
				a.note("The managedFields of the objects of %s are not checked: %s.", c.CRD, c.Unknown)
			}
		}
	}
	return names, nil
}

func tellMigrated(p *page, result migrated) {
	if len(result.Migrations) == 0 {
		p.line("No CRD needs a migration.")
	}
	rewrote, mended := "rewrote", "mended"
	if result.DryRun {
		rewrote, mended = "would rewrite", "would mend"
	}
	for _, m := range result.Migrations {
		switch objects := text.Count(m.Objects, "object"); {
		case m.Message != "" && m.Objects > 0:
			p.entry(m.CRD+" is only partly migrated", ", with "+objects+" rewritten: "+m.Message)
		case m.Message != "":
			p.entry(m.CRD+" is not migrated", ": "+m.Message)
		case len(m.From) > 0:
			p.line("%s: %s %s as %s, so that none is stored as %s.", m.CRD, rewrote, objects, m.To, strings.Join(m.From, " or "))
		case m.Objects > 0:
			p.line("%s: %s the managedFields of %s.", m.CRD, mended, objects)
		default:
			p.line("%s needs no migration.", m.CRD)
		}
	}
}
