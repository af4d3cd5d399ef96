package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/engine/clients"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/text"
)

// uninstallDeletes goes by each release's record, as `helm uninstall` does: that heeds no annotation of the live CRD.
func uninstallDeletes(ctx context.Context, finder *clients.Finder, subjects []*subject) []Risk {
	guarding := sync.OnceValue(func() bool {
		state, err := finder.Cluster.Guard(ctx)
		return err == nil && state.On
	})
	releases, crdsOf := live.ByHelmRelease(subjects)
	risks, _ := parallel.Map(ctx, kube.CRDsAtOnce, releases, func(ctx context.Context, r live.HelmRelease) ([]Risk, error) { // The caller heeds the context.
		var names []string
		for _, s := range crdsOf[r] {
			names = append(names, s.Name)
		}
		holds := finder.HoldsOf(ctx, r, names)
		return uninstallRisks(r, plan.Only(crdsOf[r], func(s *subject) bool {
			guarded := s.Marks.Guarded && s.Annotations[guard.BreakGlass] != "true" && guarding()
			return !guarded && holds[s.Name] == live.HelmDeletes && (holds != nil || !s.keptByChart())
		}), holds != nil), nil
	})
	return slices.Concat(risks...)
}

// keptByChart reports whether it was Helm that wrote the keep annotation, which its record then has too.
func (s *subject) keptByChart() bool {
	return live.SaysKeep(s.Annotations) && slices.ContainsFunc(s.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
		return strings.Contains(strings.ToLower(e.Manager), "helm") && e.FieldsV1 != nil && strings.Contains(string(e.FieldsV1.GetRawBytes()), `"f:`+live.ResourcePolicy+`"`)
	})
}

// uninstallRisks have one command, which keeps all the CRDs: an upgrade deletes any that it drops and that is not kept yet.
func uninstallRisks(r live.HelmRelease, doomed []*subject, certain bool) (risks []Risk) {
	cause := fmt.Sprintf("Uninstalling the Helm release %s deletes the CRDs in its templates, with all their objects.", r)
	if slices.ContainsFunc(doomed, func(s *subject) bool { return live.SaysKeep(s.Annotations) }) {
		cause += " The keep annotation on a live CRD does not stop that."
	}
	if !certain {
		cause += " The release's record, a Secret, cannot be read, so this goes by the CRDs' annotations."
	}
	command := "kubectl annotate --overwrite crd"
	for _, s := range doomed {
		command += " " + s.Name
	}
	command += " " + live.ResourcePolicy + "=keep"
	if r.Home != "" {
		cause += " Keep them with this, and then give Flux's HelmRelease a chart that lacks them or gives them that annotation itself:"
	} else {
		cause += " Keep them, and upgrade to a CHART that lacks them or gives them that annotation itself:"
		command += fmt.Sprintf(" && helm upgrade --reuse-values -n %s -- %s CHART", text.ShellWord(cmp.Or(r.Namespace, "NAMESPACE")), text.ShellWord(r.Name))
	}
	for _, s := range doomed {
		risks = append(risks, s.risk(UninstallDeletes, cause, always(command)))
	}
	return risks
}
