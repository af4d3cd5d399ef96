package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/fleet"
	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/store/backup"
	"github.com/crdpm/crdpm/internal/store/restore"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/cluster"
)

func (a *app) restore() *cobra.Command {
	var (
		files, secrets []string
		dir            string
		opts           restore.Options
	)
	cmd := &cobra.Command{
		Use:   "restore [BACKUP]...",
		Short: "Bring back what an accepted loss took from objects",
		Long: `Bring the objects of backups back: create those that are gone, and give the
others the content that they lost. The CRD must have a place for it again.
Without --yes, it previews with a dry run on the server. Without a backup, it
lists those in --backup-dir and in the controller's Secrets.
It exits 1 if an object cannot be brought back whole.`,
		Example: `  crdpm restore
  crdpm restore crdpm-backups/
  crdpm restore --secret backup-widgets-20260102-150405-k3tq7mzd --yes`,
	}
	filesFlag(cmd, &files, "backups")
	cmd.Flags().StringArrayVar(&secrets, "secret", nil, "the name of a backup in Secrets; repeatable")
	cmd.Flags().StringVar(&dir, "backup-dir", cluster.DefaultBackupDir, "the folder whose backups to list")
	cmd.Flags().BoolVarP(&opts.Write, "yes", "y", false, "write, rather than preview")
	cmd.Flags().BoolVar(&opts.Overwrite, "overwrite", false, "also restore objects that were edited since the backup, and lose those edits")
	output, kube := outputFlag(cmd), newKubeFlags(cmd)
	showNamespaceFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch files := append(files, args...); {
		case len(files)+len(secrets) > 0:
			return a.restoreBackups(cmd.Context(), kube, *output, files, secrets, opts)
		case opts != restore.Options{}:
			return usageError(cmd, "name the backups to restore, by path or with --secret; `crdpm restore` alone lists them")
		}
		sources, err := backup.InFiles(a.stdin, dir)
		if err != nil && (cmd.Flags().Changed("backup-dir") || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
		inSecrets, err := backupsInSecrets(cmd.Context(), kube)
		if err != nil {
			a.note("Backups in Secrets are not shown: %v", err)
		}
		summaries, err := restore.List(cmd.Context(), append(sources, inSecrets...))
		if err != nil {
			return err
		}
		return report(a.stdout, *output, backupList{summaries}, tellBackups)
	}
	return cmd
}

// restoreBackups reads files before it needs the cluster, so that a fault in them is told first.
func (a *app) restoreBackups(ctx context.Context, kube *kubeFlags, output format, files, secrets []string, opts restore.Options) error {
	if err := fleet.RefuseMixed(files); err != nil {
		return err
	}
	sources, err := backup.InFiles(a.stdin, files...)
	if err != nil {
		return err
	}
	if len(secrets) > 0 {
		inSecrets, err := backupsInSecrets(ctx, kube, secrets...)
		if err != nil {
			return err
		}
		sources = append(sources, inSecrets...)
	}
	if len(sources) == 0 {
		return errors.New("there is no backup in " + strings.Join(files, ", "))
	}
	archive, err := restore.Load(ctx, sources)
	if err != nil {
		return err
	}
	defer archive.Close()

	config, err := kube.reachable(ctx)
	if err != nil {
		return err
	}
	result, err := restore.Run(ctx, config, archive, opts)
	if err != nil {
		if opts.Write {
			a.note("Some objects may be restored already. The same command carries on with the rest.")
		}
		return err
	}
	if err := report(a.stdout, output, result, tellRestore); err != nil {
		return err
	}
	return answer(result.OK())
}

// reachable returns the cluster, if it answers.
func (k *kubeFlags) reachable(ctx context.Context) (*rest.Config, error) {
	config, _, err := k.load()
	if err != nil {
		return nil, err
	}
	engine, err := cluster.New(config, cluster.Options{})
	if err != nil {
		return nil, err
	}
	return config, engine.Ping(ctx)
}

func backupsInSecrets(ctx context.Context, kube *kubeFlags, names ...string) ([]backup.Source, error) {
	config, err := kube.reachable(ctx)
	if err != nil {
		return nil, err
	}
	return backup.InSecrets(ctx, config, cmp.Or(kube.overrides.Context.Namespace, controller.DefaultNamespace), names...)
}

type backupList struct {
	Backups []restore.Summary `json:"backups"`
}

func tellBackups(p *page, list backupList) {
	if len(list.Backups) == 0 {
		p.line("There are no backups.")
		return
	}
	var faults []string
	rows := [][]string{{"TIME", "CRD", "BEFORE", "OBJECTS", "ACCEPTED", "BACKUP"}}
	for _, b := range list.Backups {
		location := b.Location
		if b.Namespace != "" {
			location = "--secret " + b.Location + " -n " + b.Namespace
		}
		if b.Error != "" {
			faults = append(faults, b.Error)
		} else {
			rows = append(rows, []string{
				b.Time.Format(time.RFC3339),
				b.CRD,
				b.To.String(),
				strconv.Itoa(b.Objects),
				text.List(b.Paths, 3),
				location,
			})
		}
	}
	if len(rows) > 1 {
		p.table("", rows)
		p.paragraph("To preview one: crdpm restore BACKUP")
	}
	for _, fault := range faults {
		p.paragraph(fault)
	}
}

// tellRestore names every object that needs attention, and the first few of the others.
func tellRestore(p *page, result *restore.Report) {
	const mostRoutine = 20
	var rows [][]string
	counts, routine := map[restore.Outcome]int{}, 0
	for _, r := range result.Objects {
		counts[r.Outcome]++
		if r.Outcome == restore.Unchanged {
			continue
		}
		if r.Message == "" {
			routine++
			if routine > mostRoutine {
				continue
			}
		}
		rows = append(rows, []string{outcomeWord(r.Outcome, result.DryRun), r.String(), restoreRemark(r, result.DryRun)})
	}
	p.table("", rows)
	if routine > mostRoutine {
		p.line("and %d more, which -o json names", routine-mostRoutine)
	}

	var tally []string
	for _, outcome := range restore.Outcomes() {
		if counts[outcome] > 0 {
			tally = append(tally, strconv.Itoa(counts[outcome])+" "+outcomeWord(outcome, result.DryRun))
		}
	}
	p.gap()
	p.line("%s: %s.", text.Count(len(result.Objects), "object"), cmp.Or(strings.Join(tally, ", "), "nothing to do"))
	if counts[restore.Edited] > 0 {
		p.line("What was edited is left alone. To go back to the backup and lose those edits, pass --overwrite.")
	}
	if result.DryRun && counts[restore.Unchanged] < len(result.Objects) {
		p.line("This is a preview, and nothing was written. To restore, pass --yes.")
	}
}

// outcomeWord does not tell a preview as if it had written.
func outcomeWord(outcome restore.Outcome, preview bool) string {
	switch {
	case preview && outcome == restore.Restored:
		return "to restore"
	case preview && outcome == restore.Created:
		return "to create"
	}
	return strings.ToLower(string(outcome))
}

func restoreRemark(r restore.Result, preview bool) string {
	restored := text.List(r.Restored, 5)
	switch {
	case r.Outcome == restore.Incomplete && r.Created:
		return outcomeWord(restore.Created, preview) + " again, but " + r.Message
	case r.Outcome == restore.Incomplete && restored != "":
		return restored + " " + outcomeWord(restore.Restored, preview) + ", but " + r.Message
	}
	return cmp.Or(r.Message, restored)
}
