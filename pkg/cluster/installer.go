package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/admission/guard"
)

// An installer is whatever wrote a CRD that is not marked.
type installer struct {
	name string
	// handOver says how to get it to let go, given the names of the CRDs. It is nil where it does so by itself.
	handOver func(crds []string) string
	// provider is set for the cluster's provider, which goes on writing whatever anyone does.
	provider bool
}

// installerOf goes by the traces that each tool leaves. Helm's label is none,
// since publishers ship it in their files.
func installerOf(crd *metav1.ObjectMeta) installer {
	manager := managerOf(crd)
	switch labels, annotations := crd.Labels, crd.Annotations; {
	case labels["addonmanager.kubernetes.io/mode"] != "" || hasPrefix(annotations, "components.gke.io/") ||
		hasPrefix(labels, "components.gke.io/"):
		return installer{name: "the cluster's provider", provider: true}
	case labels["helm.toolkit.fluxcd.io/name"] != "":
		name := "Flux's HelmRelease " + labels["helm.toolkit.fluxcd.io/namespace"] + "/" + labels["helm.toolkit.fluxcd.io/name"]
		if annotations["meta.helm.sh/release-name"] != "" {
			return installer{name: name, handOver: fromHelmTemplates}
		}
		return installer{name: name, handOver: says("Set spec.install.crds and spec.upgrade.crds to Skip in that HelmRelease.")}
	case labels["kustomize.toolkit.fluxcd.io/name"] != "":
		return installer{name: "Flux's Kustomization " + labels["kustomize.toolkit.fluxcd.io/namespace"] + "/" + labels["kustomize.toolkit.fluxcd.io/name"],
			handOver: unpruned("kustomize.toolkit.fluxcd.io/prune=disabled")}
	case annotations["argocd.argoproj.io/tracking-id"] != "" || manager == "argocd-controller":
		application, _, _ := strings.Cut(annotations["argocd.argoproj.io/tracking-id"], ":")
		return installer{
			name:     strings.TrimSpace("Argo CD's application " + application),
			handOver: unpruned("argocd.argoproj.io/sync-options=Prune=false,Delete=false"),
		}
	case annotations["meta.helm.sh/release-name"] != "":
		return installer{
			name:     "the Helm release " + annotations["meta.helm.sh/release-namespace"] + "/" + annotations["meta.helm.sh/release-name"],
			handOver: fromHelmTemplates,
		}
	case manager == "helm":
		return installer{name: "Helm, from a chart's crds/ folder",
			handOver: says("Helm never deletes those, but installing such a chart can downgrade them: pass --skip-crds to `helm install` from now on.")}
	case strings.HasPrefix(manager, "kubectl"):
		return installer{name: "kubectl"}
	default:
		return installer{name: cmp.Or(manager, "something else")}
	}
}

func says(advice string) func([]string) string { return func([]string) string { return advice } }

func fromHelmTemplates(crds []string) string {
	return fmt.Sprintf("`helm uninstall` would delete these CRDs and their objects, even with Helm's keep annotation on them. To hand them over: "+
		"(1) run `kubectl annotate --overwrite crd %s helm.sh/resource-policy=keep`; (2) `helm upgrade` the release to a chart without these CRDs. "+
		"Only then is it safe to uninstall. Until then, only the guard (%s) stops Helm from deleting them.", strings.Join(crds, " "), guard.Name)
}

func unpruned(annotation string) func([]string) string {
	return says("To hand them over: (1) add the annotation " + annotation + " to these CRDs in their source, and let that sync; (2) remove them from the source.")
}

func hasPrefix(keys map[string]string, prefix string) bool {
	for key := range keys {
		if strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return false
}

// managerOf returns the field manager that wrote the CRD's versions, or else created it.
func managerOf(crd *metav1.ObjectMeta) string {
	for _, field := range []string{"versions", "group"} {
		if i := slices.IndexFunc(crd.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
			return e.Manager != fieldManager &&
				ownsOfSpec(&e, field)
		}); i >= 0 {
			return crd.ManagedFields[i].Manager
		}
	}
	return ""
}
