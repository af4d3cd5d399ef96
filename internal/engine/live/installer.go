package live

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/admission/guard"
)

// olmManager is the field manager of OLM's catalog operator.
const olmManager = "catalog"

// An Installer is whatever wrote a CRD that is not marked.
type Installer struct {
	Name string
	// HandOver says how to get it to let go. It is empty where it does so by itself.
	HandOver string
	// Provider is set for the cluster's provider, which goes on writing whatever anyone does.
	Provider bool
	// templated is set for a Helm release that had the CRDs among its templates.
	templated bool
}

// Installer goes by the traces that each tool leaves. Helm's label is none,
// since publishers ship it in their files.
func (c *CRD) Installer() Installer {
	manager := c.manager()
	helm, templated := HelmReleaseOf(c)
	switch label, annotations := c.Labels, c.Annotations; {
	case label["addonmanager.kubernetes.io/mode"] != "" || hasPrefix(annotations, "components.gke.io/") ||
		hasPrefix(label, "components.gke.io/"):
		return Installer{Name: "the cluster's provider", Provider: true}
	case label["olm.operatorframework.io/owner-kind"] == "ClusterExtension": // It may have used Helm to do so.
		return Installer{Name: "OLM's ClusterExtension " + label["olm.operatorframework.io/owner-name"],
			HandOver: "It keeps writing them, and deleting it deletes them unless the guard is on. While it stays, prefer `mode: Observe`."}
	case label["olm.managed"] == "true" || manager == olmManager || hasPrefix(annotations, "operatorframework.io/installed-alongside-"):
		return Installer{Name: "OLM", HandOver: "OLM never deletes them, but writes its own with each upgrade of the operator, " +
			"which the guard refuses if they differ. Move to the operator's release first, or set `mode: Observe`."}
	case label["helm.toolkit.fluxcd.io/name"] != "":
		name := "Flux's HelmRelease " + helm.Home + "/" + label["helm.toolkit.fluxcd.io/name"]
		if templated {
			return Installer{Name: name, HandOver: fromHelmTemplates, templated: true}
		}
		return Installer{Name: name, HandOver: "Set spec.install.crds and spec.upgrade.crds to Skip in that HelmRelease."}
	case label["kustomize.toolkit.fluxcd.io/name"] != "":
		return Installer{Name: "Flux's Kustomization " + label["kustomize.toolkit.fluxcd.io/namespace"] + "/" + label["kustomize.toolkit.fluxcd.io/name"],
			HandOver: unpruned("kustomize.toolkit.fluxcd.io/prune=disabled")}
	case annotations["argocd.argoproj.io/tracking-id"] != "" || manager == "argocd-controller":
		application, _, _ := strings.Cut(annotations["argocd.argoproj.io/tracking-id"], ":")
		return Installer{
			Name:     strings.TrimSpace("Argo CD's application " + application),
			HandOver: unpruned("argocd.argoproj.io/sync-options=Prune=false,Delete=false"),
		}
	case templated:
		return Installer{Name: "the Helm release " + helm.String(), HandOver: fromHelmTemplates, templated: true}
	case manager == "helm":
		return Installer{Name: "Helm, from a chart's crds/ folder",
			HandOver: "Helm never deletes those, but installing such a chart can downgrade them: pass --skip-crds to `helm install` from now on."}
	case strings.HasPrefix(manager, "kubectl"):
		return Installer{Name: "kubectl"}
	default:
		return Installer{Name: cmp.Or(manager, "something else")}
	}
}

// outOfTemplates keeps all of Helm's CRDs, since the value that drops the adopted ones from a chart often drops others too.
const outOfTemplates = "To hand them over: (1) run `kubectl annotate --overwrite crd -l app.kubernetes.io/managed-by=Helm helm.sh/resource-policy=keep`, " +
	"which also covers the chart's other CRDs; (2) `helm upgrade --reuse-values` the release to a chart without these CRDs."

const fromHelmTemplates = "`helm uninstall` would delete these CRDs and their objects, even with Helm's keep annotation on them. " + outOfTemplates +
	" Only then is it safe to uninstall. Until then, nothing stops Helm from deleting them but the guard (" + guard.Name +
	"), which holds only adopted CRDs, and only once `crdpm install` has turned it on."

func unpruned(annotation string) string {
	return "To hand them over: (1) add the annotation " + annotation + " to these CRDs in their source, and let that sync; (2) remove them from the source."
}

func hasPrefix(keys map[string]string, prefix string) bool {
	for key := range keys {
		if strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return false
}

// manager returns the field manager that wrote the CRD's versions, or else created it.
func (c *CRD) manager() string {
	for _, field := range []string{"versions", "group"} {
		if i := slices.IndexFunc(c.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
			return e.Manager != guard.FieldManager && ownsOfSpec(&e, field)
		}); i >= 0 {
			return c.ManagedFields[i].Manager
		}
	}
	return ""
}

// An Installation is the CRDs of one installer, by name.
type Installation struct {
	Installer
	CRDs []string
}

// LeftToDo says how to get the installer to let go, or nothing where it has.
func (in Installation) LeftToDo(holds map[string]HelmHold) string {
	held := slices.DeleteFunc(slices.Clone(in.CRDs), func(name string) bool { return in.templated && holds[name] == HelmLetGo })
	switch {
	case in.HandOver == "" || len(held) == 0:
		return ""
	case in.templated && !slices.ContainsFunc(held, func(name string) bool { return holds[name] == HelmDeletes }):
		return "Helm keeps these CRDs when it uninstalls, but writes them with each upgrade. " + outOfTemplates
	}
	return in.HandOver
}

// ByInstaller groups CRDs, in the order in which their installers first come.
func ByInstaller(crds []*CRD) (all []Installation) {
	for _, c := range crds {
		by := c.Installer()
		if i := slices.IndexFunc(all, func(in Installation) bool { return in.Name == by.Name }); i >= 0 {
			all[i].CRDs = append(all[i].CRDs, c.Name)
		} else {
			all = append(all, Installation{by, []string{c.Name}})
		}
	}
	return all
}
