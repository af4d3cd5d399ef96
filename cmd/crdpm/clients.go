package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
)

// tellClients shows who uses which API version. They may be nil.
func tellClients(p *page, clients *plan.Clients) {
	if clients == nil || len(clients.Uses) == 0 {
		return
	}
	rows := [][]string{{"IN USE", "VERSION", "WATCHES", "HELM RELEASES"}}
	for _, u := range clients.Uses {
		watches := strconv.Itoa(u.Watches)
		if u.Uncertain {
			watches = "0 or 1"
		}
		rows = append(rows, []string{u.CRD, u.APIVersion, watches, cmp.Or(text.List(u.HelmReleases, 3), "-")})
	}
	p.gap()
	p.table("", rows)
}

// notesOnClients warns of deprecated versions that are watched, and says what is not known.
func notesOnClients(clients *plan.Clients) (notes []string) {
	if clients == nil {
		return nil
	}
	var doubt []string
	for _, u := range clients.Uses {
		still := "is still"
		if u.Uncertain {
			still = "may still be"
			doubt = []string{`"0 or 1" is a watch that may be kube-controller-manager's. A plan that stops serving the version waits to find out.`}
		}
		if u.Deprecated && u.Watches > 0 {
			notes = append(notes, fmt.Sprintf("Warning: %s of %s is deprecated, and %s watched. Upgrade its clients before a release stops serving it.",
				u.APIVersion, u.CRD, still))
		}
	}
	return slices.Concat(notes, doubt, clients.Gaps)
}

// askForMetrics prints the role that lets a user see who watches.
func (a *app) askForMetrics() {
	role := &rbacv1.ClusterRole{
		TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole"},
		ObjectMeta: metav1.ObjectMeta{Name: "crdpm:metrics"},
		Rules:      kube.MetricsRules(),
	}
	a.note("To let crdpm look, apply this role, and run `kubectl create clusterrolebinding NAME --clusterrole=%s --user=YOU`:", role.Name)
	_ = writeManifests(a.stderr, role) // There is nowhere left to tell a failure.
}
