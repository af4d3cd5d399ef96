package cluster

import (
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// freezeForeign holds an export of which the cluster has only what it may not take.
func (q *question) freezeForeign(x *export, v view) {
	if crds := x.crdsIn(v); !x.Fixed && len(crds) > 0 &&
		!slices.ContainsFunc(crds, func(l *liveCRD) bool { return !l.foreign() || x.mayTake(l) }) {
		q.freeze(x, x.Installed.ID, crds)
	}
}

// freezeOver holds the export if the candidate would write a CRD that it may
// not take. Trying other releases would only sneak past the other installer.
func (q *question) freezeOver(x *export, c *release.Candidate, v view) bool {
	var crds []*liveCRD
	for _, published := range c.CRDs {
		if live := v[published.Name]; live != nil && live.foreign() && !x.mayTake(live) {
			crds = append(crds, live)
		}
	}
	if len(crds) > 0 {
		q.freeze(x, c.ID, crds)
	}
	return len(crds) > 0
}

func (q *question) freeze(x *export, id release.ID, crds []*liveCRD) {
	var reasons, remedies []string
	for _, lot := range byInstaller(crds) {
		reason := fmt.Sprintf("%s installed %s", lot.name, text.List(lot.crds, 3))
		remedy := "set `adopt: true` in the CrdExtension to take them over, or `mode: Observe` to only judge them"
		switch {
		case x.spec.Adopt:
			reason += ", and nothing tells at which release"
			remedy = "name that release with `assumeInstalled: {version: VERSION}` in the CrdExtension"
		case lot.provider:
			remedy = "set `mode: Observe` in the CrdExtension, since a provider undoes what others write"
		}
		message := fmt.Sprintf("%s. To go on, %s.", reason, remedy)
		if lot.handOver != nil {
			message += " " + lot.handOver(lot.crds)
		}
		q.strikes = append(q.strikes, subject{x.Name, id, lot.crds[0]}.block(v1alpha1.FindingUnmanaged, "%s", message)...)
		reasons = append(reasons, reason)
		remedies = append(remedies, remedy)
	}
	x.Frozen = &solver.Obstacle{Reason: strings.Join(reasons, ", and "), Remedy: remedies[0]}
}

// freezeOverWebhook holds the export if adopting a CRD would point its
// conversions away from the webhook that its installer set up.
func (q *question) freezeOverWebhook(x *export, steps []Step) bool {
	for _, s := range steps {
		if s.AdoptedFrom == "" {
			continue
		}
		switch live, published := crd.Webhook(&s.before.Spec), crd.Webhook(&s.target.Spec); {
		case live == nil:
			continue
		case published == nil && len(x.twinsOf(s.before)) == 0: // With a twin, the webhook is the publisher's to drop.
			x.Frozen = &solver.Obstacle{
				Reason: fmt.Sprintf("%s has a conversion webhook that %s lacks", s.CRD, s.ID),
				Remedy: "use a source whose releases have that webhook, remove it from the CRD if nothing needs it, or set `mode: Observe` in the CrdExtension",
			}
		case published != nil && x.spec.ConversionWebhook == nil &&
			(published.URL != nil || !equality.Semantic.DeepEqual(live.Service, published.Service)):
			x.Frozen = &solver.Obstacle{
				Reason: s.CRD + " has its conversion webhook elsewhere than the release says",
				Remedy: fmt.Sprintf("keep it there with `conversionWebhook: %s` in the CrdExtension", describeWebhook(live)),
			}
		default:
			continue
		}
		q.strikes = append(q.strikes, s.block(v1alpha1.FindingUnmanaged, "%s. To go on, %s.", x.Frozen.Reason, x.Frozen.Remedy)...)
		return true
	}
	return false
}

func describeWebhook(webhook *apiextensionsv1.WebhookClientConfig) string {
	if s := webhook.Service; s != nil {
		return fmt.Sprintf("{service: {namespace: %q, name: %q, path: %q, port: %d}}",
			s.Namespace, s.Name, ptr.Deref(s.Path, "/"), ptr.Deref(s.Port, 443))
	}
	return fmt.Sprintf("{url: %q}", ptr.Deref(webhook.URL, ""))
}
