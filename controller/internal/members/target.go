package members

import (
	"encoding/json"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Target is what a hub wants of every member.
type Target struct {
	export, hub string
	// spec is the template, pinned to the release, and hash is its hash.
	spec v1alpha1.CrdExtensionSpec
	hash string
	// version is the release's. The other is zero unless the template asks to go back from it.
	version, rollbackFrom release.Version
	// namesChannel is false where the template leaves the channel open.
	namesChannel    bool
	tolerateIgnored bool
}

// NewTarget returns that of an APIDeployment whose status has the release.
func NewTarget(d *v1alpha1.APIDeployment, hub string) *Target {
	t := &Target{export: d.Name, hub: hub, spec: d.Spec.Template, tolerateIgnored: d.Spec.TolerateIgnored}
	// The template was resolved, so all of this parses.
	t.version, _ = release.ParseVersion(d.Status.Version)
	if asked, _ := release.ParseConstraint(t.spec.Version); asked.Pin().IsZero() {
		t.spec.RollbackFrom = "" // It takes a pin to go back, and the hub's must not do for the owner's.
	}
	t.rollbackFrom, _ = release.ParseVersion(t.spec.RollbackFrom)
	t.namesChannel = t.spec.Channel == d.Status.Channel
	t.spec.Version, t.spec.Channel, t.spec.Digest = d.Status.Version, d.Status.Channel, d.Status.Digest
	t.hash = kinds.Hash(t.spec)
	return t
}

// preview has a member judge the very spec that it is to get.
func (t *Target) preview() *v1alpha1.Preview {
	spec, _ := json.Marshal(t.spec) // It was JSON before.
	return &v1alpha1.Preview{Version: t.spec.Version, Channel: t.spec.Channel, Digest: t.spec.Digest, Spec: &apiextensionsv1.JSON{Raw: spec}}
}

// isSpecOf leaves the approval of a plan to the member's owner, unless the template gives it.
func (t *Target) isSpecOf(e *extension) bool {
	return e.spec == t.hash && (t.spec.ApprovedPlan == "" || t.spec.ApprovedPlan == e.approvedPlan)
}
