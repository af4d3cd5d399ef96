package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/text"
)

const (
	resourcePolicy = "helm.sh/resource-policy"
	crdKind        = "CustomResourceDefinition"
)

// A helmRelease is one that a CRD's annotations name. Home is where Flux keeps its record, if that made it.
type helmRelease struct{ namespace, name, home string }

// uninstallDeletes goes by each release's record, as `helm uninstall` does: that heeds no annotation of the live CRD.
func uninstallDeletes(ctx context.Context, cluster kube.Reader, subjects []*subject) []Risk {
	var (
		releases []helmRelease
		crds     = map[helmRelease][]*subject{}
		guarding = sync.OnceValue(func() bool {
			state, err := cluster.Guard(ctx)
			return err == nil && state.On
		})
	)
	for _, s := range subjects {
		r := helmRelease{s.Annotations["meta.helm.sh/release-namespace"], s.Annotations["meta.helm.sh/release-name"], s.Labels["helm.toolkit.fluxcd.io/namespace"]}
		if r.name == "" || r.namespace == "" || s.Marks.Guarded && s.Annotations[guard.BreakGlass] != "true" && guarding() {
			continue
		}
		if crds[r] == nil {
			releases = append(releases, r)
		}
		crds[r] = append(crds[r], s)
	}
	risks, _ := parallel.Map(ctx, kube.CRDsAtOnce, releases, func(ctx context.Context, r helmRelease) ([]Risk, error) { // The caller heeds the context.
		doomed, err := r.doomed(ctx, cluster)
		return r.risks(plan.Only(crds[r], func(s *subject) bool { return doomed[s.Name] || err != nil && !s.keptByChart() }), err == nil), nil
	})
	return slices.Concat(risks...)
}

// doomed returns the CRDs that uninstalling the release would delete.
func (r helmRelease) doomed(ctx context.Context, cluster kube.Reader) (map[string]bool, error) {
	recorded, found, err := cluster.HelmManifest(ctx, r.namespace, r.name)
	if err == nil && !found && r.home != "" {
		recorded, _, err = cluster.HelmManifest(ctx, r.home, r.name)
	}
	if err != nil || !bytes.Contains(recorded, []byte(crdKind)) { // A release may have no object at all.
		return nil, err
	}
	objects, err := manifest.Parse(r.name, recorded)
	doomed := map[string]bool{}
	for _, o := range objects {
		var crd metav1.PartialObjectMetadata
		if o.Kind == crdKind && (json.Unmarshal(o.JSON, &crd) != nil || !keeps(crd.Annotations)) {
			doomed[o.Name] = true
		}
	}
	return doomed, err
}

func keeps(annotations map[string]string) bool {
	return strings.EqualFold(strings.TrimSpace(annotations[resourcePolicy]), "keep")
}

// keptByChart reports whether it was Helm that wrote the keep annotation, which its record then has too.
func (s *subject) keptByChart() bool {
	return keeps(s.Annotations) && slices.ContainsFunc(s.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
		return strings.Contains(strings.ToLower(e.Manager), "helm") && e.FieldsV1 != nil && strings.Contains(string(e.FieldsV1.GetRawBytes()), `"f:`+resourcePolicy+`"`)
	})
}

// risks have one command, which keeps all the CRDs: an upgrade deletes any that it drops and that is not kept yet.
func (r helmRelease) risks(doomed []*subject, certain bool) (risks []Risk) {
	cause := fmt.Sprintf("Uninstalling the Helm release %s/%s deletes the CRDs in its templates, with all their objects.", r.namespace, r.name)
	if slices.ContainsFunc(doomed, func(s *subject) bool { return keeps(s.Annotations) }) {
		cause += " The keep annotation on a live CRD does not stop that."
	}
	if !certain {
		cause += " The release's record, a Secret, cannot be read, so this goes by the CRDs' annotations."
	}
	command := "kubectl annotate --overwrite crd"
	for _, s := range doomed {
		command += " " + s.Name
	}
	command += " " + resourcePolicy + "=keep"
	if r.home != "" {
		cause += " Keep them with this, and then give Flux's HelmRelease a chart that lacks them or gives them that annotation itself:"
	} else {
		cause += " Keep them, and upgrade to a CHART that lacks them or gives them that annotation itself:"
		command += fmt.Sprintf(" && helm upgrade --reuse-values -n %s -- %s CHART", text.ShellWord(r.namespace), text.ShellWord(r.name))
	}
	for _, s := range doomed {
		risks = append(risks, s.risk(UninstallDeletes, cause, always(command)))
	}
	return risks
}
