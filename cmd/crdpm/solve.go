package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
)

const objectsHelp = "CrdExtensions and APIRequirements"

func (a *app) solve() *cobra.Command {
	var files, installed []string
	cmd := &cobra.Command{
		Use:   "solve -f FILE",
		Short: "Select the releases that suit everyone, with no cluster",
		Long: `Select a release for each CrdExtension in the files, given their APIRequirements.
It exits 1 if a requirement cannot be met or an export is held.`,
		Example: "  crdpm solve -f apis/ --installed gateway-api=v1.1.0/standard",
		Args:    arguments(),
	}
	filesFlag(cmd, &files, objectsHelp)
	cmd.Flags().StringArrayVar(&installed, "installed", nil, "what to take as installed, as NAME=VERSION/CHANNEL; repeatable")
	output := outputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(files) == 0 {
			return usageError(cmd, "-f is missing")
		}
		assume, err := parseAssumptions(installed)
		if err != nil {
			return usageError(cmd, "%w", err)
		}
		objects, err := cluster.Load(a.stdin, metav1.NamespaceDefault, files...)
		if err != nil {
			return err
		}
		result, err := cluster.Solve(cmd.Context(), a.registry, objects, assume)
		if err != nil {
			return err
		}
		if err := report(a.stdout, *output, result, tellAnswer); err != nil {
			return err
		}
		return answer(result.OK())
	}
	return cmd
}

func parseAssumptions(installed []string) (assume cluster.Assumptions, err error) {
	assume.Installed = map[string]release.ID{}
	for _, flag := range installed {
		name, id, ok := strings.Cut(flag, "=")
		if _, twice := assume.Installed[name]; !ok || twice {
			return assume, fmt.Errorf("--installed %s: want NAME=VERSION/CHANNEL, once for each export", flag)
		}
		if assume.Installed[name], err = release.ParseID(id); err != nil {
			return assume, fmt.Errorf("--installed %s: %w", flag, err)
		}
	}
	return assume, nil
}

func tellAnswer(p *page, a *cluster.Answer) {
	if len(a.Selected) > 0 {
		rows := [][]string{{"EXPORT", "VERSION", "CHANNEL", "DIGEST"}}
		for _, s := range a.Selected {
			rows = append(rows, []string{s.Export, s.Version.String(), string(s.Channel), shortDigest(s.Digest)})
		}
		p.table("", rows)
	}
	tellConflicts(p, a)
}

func tellConflicts(p *page, a *cluster.Answer) {
	for _, idle := range a.Idle {
		p.paragraph(idle.Message)
	}
	for _, held := range a.Held {
		p.paragraph(held.Message)
	}
	for _, unsatisfied := range a.Unsatisfied {
		p.paragraph(unsatisfied.Message)
	}
}
