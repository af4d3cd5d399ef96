package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdpm/crdpm/internal/engine/rollout"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

func (a *app) disown() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "disown EXPORT",
		Short: "Let go of an export, and leave its APIs in place",
		Long: `Remove crdpm's marks from an export's CRDs, which ends their guard, and the
policies that crdpm generated for them. It deletes nothing else. Delete the
CrdExtension first, or set its mode to Observe.`,
		Example: "  crdpm disown gateway-api",
		Args:    arguments("EXPORT"),
	}
	output, kube := outputFlag(cmd), newKubeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		export := args[0]
		if export == "" || len(validation.IsValidLabelValue(export)) > 0 {
			return usageError(cmd, "%q is not the name of an export", export)
		}
		c, err := a.connect(cmd.Context(), kube, nil, cluster.Options{})
		if err != nil {
			return err
		}
		if extension := c.Stored.Extension(export); extension != nil && extension.Spec.Mode != v1alpha1.ModeObserve {
			return refusal{fmt.Errorf("the CrdExtension %s in the cluster manages that export: delete it first, which uninstalls nothing, "+
				"or set its mode to Observe", export)}
		}
		disowned, err := c.Disown(cmd.Context(), export)
		if errors.Is(err, rollout.ErrNeeded) {
			return refusal{err}
		} else if err != nil {
			return err
		}
		return report(a.stdout, *output, disowned, tellDisowned)
	}
	return cmd
}

func tellDisowned(p *page, d *rollout.Disowned) {
	if len(d.CRDs) == 0 {
		p.line("No CRD is marked as %s. `crdpm status` lists the exports.", d.Export)
	} else {
		p.line("Let go of %s, and left every object in place: %s", text.Count(len(d.CRDs), "CRD"), strings.Join(d.CRDs, ", "))
	}
	for _, name := range d.KeptPolicies {
		p.line("Kept %s, which came with the release", name)
	}
	for _, name := range d.RemovedPolicies {
		p.line("Removed %s", name)
	}
}
