package main

import (
	"cmp"
	"strconv"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

func (a *app) status() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what is installed in a cluster, and whom that satisfies",
		Long: `Show the installed exports and the cluster's requirements. It reads no registry.
It exits 1 if a requirement is unsatisfied or a CrdExtension is not ready.`,
		Example: "  crdpm status --context production",
		Args:    arguments(),
	}
	output, kube := outputFlag(cmd), newKubeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := a.connect(cmd.Context(), kube, nil, cluster.Options{})
		if err != nil {
			return err
		}
		status, err := c.Status(cmd.Context(), c.registered)
		if err != nil {
			return err
		}
		if err := report(a.stdout, *output, status, tellStatus); err != nil {
			return err
		}
		return answer(status.OK())
	}
	return cmd
}

func tellStatus(p *page, status *cluster.Status) {
	var troubles []string
	rows := [][]string{{"EXPORT", "VERSION", "CHANNEL", "CRDS", "CONTROLLER"}}
	for _, x := range status.Exports {
		controller := "-"
		if ready := meta.FindStatusCondition(x.Conditions, v1alpha1.ConditionReady); ready != nil {
			if controller = ready.Reason; ready.Status != metav1.ConditionTrue {
				troubles = append(troubles, ready.Message)
			}
		}
		rows = append(rows, []string{x.Export, cmp.Or(x.Version.String(), "-"), cmp.Or(string(x.Channel), "-"), strconv.Itoa(len(x.CRDs)), controller})
	}
	if len(status.Exports) == 0 {
		p.line("No export is installed.")
	} else {
		p.table("", rows)
	}

	rows = [][]string{{"REQUIREMENT", "EXPORT", "SATISFIED"}}
	for _, r := range status.Requirements {
		satisfied := "yes"
		if !r.Satisfied {
			satisfied, troubles = "no", append(troubles, r.Message)
		}
		rows = append(rows, []string{r.Requirement, r.Export, satisfied})
	}
	if len(status.Requirements) > 0 {
		p.gap()
		p.table("", rows)
	}
	for _, trouble := range troubles {
		p.paragraph(trouble)
	}
	if len(troubles) > 0 {
		p.paragraph("`crdpm plan` tells more: it reads the registries, and names requirements of every namespace.")
	}
}
