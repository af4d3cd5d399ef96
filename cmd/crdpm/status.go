package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/fleet"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

func (a *app) status() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what is installed in a cluster, and whom that satisfies",
		Long: `Show the installed exports and the cluster's requirements, and beside those the
watchers and Helm releases that use each API version. It needs no registry.
Where a feature gate is closed, it counts the objects that use each gate.
It exits 1 if a requirement is unsatisfied, a CrdExtension is not ready, or a CRD
is being deleted.
With several contexts it shows one table of clusters against exports.`,
		Example: "  crdpm status --context production\n  crdpm status --all-contexts",
		Args:    arguments(),
	}
	output, kube := outputFlag(cmd), newSurveyFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if f, err := a.fleet(kube, nil, cluster.Options{}); err != nil {
			return err
		} else if f != nil {
			return askAll(cmd.Context(), a, f, f.Survey, view{format: *output}, tellOverview, fleet.Surveyed.OK)
		}
		c, err := a.connect(cmd.Context(), kube, nil, cluster.Options{})
		if err != nil {
			return err
		}
		status, err := c.Survey(cmd.Context())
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

func tellStatus(p *page, status *fleet.Status) {
	rows := [][]string{{"EXPORT", "VERSION", "CHANNEL", "CRDS", "CONTROLLER"}}
	for _, x := range status.Exports {
		controller := "-"
		if ready := meta.FindStatusCondition(x.Conditions, v1alpha1.ConditionReady); ready != nil {
			controller = ready.Reason
		}
		rows = append(rows, []string{
			x.Export,
			cmp.Or(x.Version.String(), "-"),
			cmp.Or(string(x.Channel), "-"),
			strconv.Itoa(len(x.CRDs)),
			controller,
		})
	}
	if len(status.Exports) == 0 {
		p.line("No export is installed. `crdpm audit` lists the CRDs that others have installed, and their risks.")
	} else {
		p.table("", rows)
	}

	rows = [][]string{{"REQUIREMENT", "EXPORT", "SATISFIED"}}
	for _, r := range status.Requirements {
		satisfied := "yes"
		if !r.Satisfied {
			satisfied = "no"
		}
		if r.Ignored {
			satisfied += " (ignored)"
		}
		rows = append(rows, []string{r.Requirement, r.Export, satisfied})
	}
	if len(status.Requirements) > 0 {
		p.gap()
		p.table("", rows)
	}
	tellClients(p, status.Clients)
	for _, x := range status.Exports {
		if x.FeatureGates != nil {
			tellGates(p, x.Export, x.FeatureGates)
		}
	}
	if status.Guard.On {
		tellGuarded(p, status.CRDs())
	}
	notes, troubles := remarksOn(status)
	for _, trouble := range append(notes, troubles...) {
		p.paragraph(trouble)
	}
	if len(troubles) > 0 {
		p.paragraph("`crdpm plan` tells more: it reads the registries, and names requirements of every namespace.")
	}
}

func tellGuarded(p *page, crds []*live.CRD) {
	guarded := plan.Only(crds, (*live.CRD).UnderGuard)
	p.paragraph(fmt.Sprintf("The guard is on, and protects %d of %s.", len(guarded), text.Count(len(crds), "CRD")))
}

// remarksOn returns what is worth knowing, and what makes the answer no.
func remarksOn(status *fleet.Status) (notes, troubles []string) {
	for _, x := range status.Exports {
		if ready := meta.FindStatusCondition(x.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Status != metav1.ConditionTrue {
			troubles = append(troubles, ready.Message)
		}
		for _, name := range x.Deleting {
			troubles = append(troubles, name+" is being deleted, with all its objects. That cannot be called off: "+
				"save those that are left. It can be installed again once their finalizers and its own have let it go.")
		}
		notes = append(notes, notesOn(x)...)
	}
	for _, r := range status.Requirements {
		if !r.Satisfied && !r.Ignored {
			troubles = append(troubles, r.Message)
		}
	}
	notes = append(notes, notesOnClients(status.Clients)...)
	if status.Guard.Message != "" {
		notes = append(notes, status.Guard.Message)
	}
	return notes, troubles
}

// notesOn tells what is under way.
func notesOn(x plan.ExportStatus) (notes []string) {
	for _, name := range x.Converting {
		notes = append(notes, name+" is in the middle of a conversion, and refuses writes of its objects until that ends. If no run is under way, the next one carries on.")
	}
	for _, crd := range x.CRDs {
		if len(crd.Fenced) > 0 {
			notes = append(notes, fmt.Sprintf("%s is fenced for an upgrade: %s cannot be newly set. If no run is under way, the next one lifts the fence.",
				crd.Name, strings.Join(crd.Fenced, ", ")))
		}
		if len(crd.StoredVersions) > 1 {
			notes = append(notes, fmt.Sprintf("%s is not migrated yet: objects may be stored as %s.",
				crd.Name, strings.Join(crd.StoredVersions, " or ")))
		}
	}
	if migrated := meta.FindStatusCondition(x.Conditions, v1alpha1.ConditionMigrated); migrated != nil &&
		migrated.Status != metav1.ConditionTrue {
		notes = append(notes, fmt.Sprintf("%s: %s", x.Export, migrated.Message))
	}
	return notes
}
