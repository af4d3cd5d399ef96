package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
)

const objectsHelp = "CrdExtensions and APIRequirements"

func (a *app) solve() *cobra.Command {
	var files []string
	cmd := &cobra.Command{
		Use:   "solve -f FILE",
		Short: "Select the releases that suit everyone, with no cluster",
		Long: `Select a release for each CrdExtension in the files, given their APIRequirements.
It exits 1 if a requirement cannot be met or an export is held.`,
		Example: "  crdpm solve -f apis/ --installed gateway-api=v1.1.0/standard",
		Args:    arguments(),
	}
	filesFlag(cmd, &files, objectsHelp)
	assumed := newAssumptionFlags(cmd)
	output := outputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(files) == 0 {
			return usageError(cmd, "-f is missing")
		}
		result, err := assumed.solve(cmd, a, files, "")
		if err != nil {
			return err
		}
		for _, f := range result.Unverified {
			a.note("Warning: %s %s (%s): %s", f.Export, f.Version, f.Channel, f.Message)
		}
		if err := report(a.stdout, *output, result, tellAnswer); err != nil {
			return err
		}
		return answer(result.OK())
	}
	return cmd
}

// assumptionFlags describe a cluster that is not looked at.
type assumptionFlags struct {
	installed  []string
	kubernetes string
}

func newAssumptionFlags(cmd *cobra.Command) *assumptionFlags {
	f := &assumptionFlags{}
	cmd.Flags().StringArrayVar(&f.installed, "installed", nil, "what to take as installed, as NAME=VERSION/CHANNEL; repeatable")
	cmd.Flags().StringVar(&f.kubernetes, "kube-version", "",
		"the version of Kubernetes to take the cluster to run (default: one that suits every release)")
	return f
}

func (f *assumptionFlags) solve(cmd *cobra.Command, a *app, files []string, explained string) (result *plan.Answer, _ error) {
	assume, err := f.parse()
	if err != nil {
		return nil, usageError(cmd, "%w", err)
	}
	objects, err := a.load(metav1.NamespaceDefault, files)
	if err != nil {
		return nil, err
	}
	objects.Explained = explained
	a.metered(cmd.Context(), func(ctx context.Context) { result, err = cluster.Solve(ctx, a.registry, objects, assume) })
	return result, err
}

func (f *assumptionFlags) parse() (assume cluster.Assumptions, err error) {
	if f.kubernetes != "" {
		if assume.Kubernetes, err = release.ParseKubernetes(f.kubernetes); err != nil {
			return assume, fmt.Errorf("--kube-version: %w", err)
		}
	}
	assume.Installed = map[string]release.ID{}
	for _, flag := range f.installed {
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

func tellAnswer(p *page, a *plan.Answer) {
	if len(a.Selected) > 0 {
		rows := [][]string{{"EXPORT", "VERSION", "CHANNEL", "DIGEST"}}
		for _, s := range a.Selected {
			rows = append(rows, []string{s.Export, s.Version.String(), string(s.Channel), shortDigest(s.Digest)})
		}
		p.table("", rows)
	}
	for _, message := range slices.Concat(asides(a), conflicts(a)) {
		p.paragraph(message.words)
	}
}
