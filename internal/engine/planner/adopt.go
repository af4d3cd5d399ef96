package planner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// mayTake reports whether the export may write a foreign CRD. It never writes
// one of an unknown release, which may be newer than any that it has.
func (x *export) mayTake(c *live.CRD) bool {
	id, _ := x.Release(c)
	return c.LostMarks() && x.installed != nil && !x.installed.IsZero() || x.Adopts && !id.IsZero()
}

// holdIfForeign holds an export of which the cluster has only what it may not take.
func (q *question) holdIfForeign(x *export, v live.View) {
	if crds := x.CRDs(v); !x.fixed && len(crds) > 0 && !slices.ContainsFunc(crds, func(c *live.CRD) bool { return !c.Foreign() || x.mayTake(c) }) {
		q.holdForInstallers(x, x.installed.ID, crds)
	}
}

// holdIfTaken holds the export if a candidate would write a CRD that it may not
// take. Trying other releases would only sneak past the other installer.
func (q *question) holdIfTaken(x *export, candidate *release.Candidate, v live.View) error {
	crds := v.Where(func(c *live.CRD) bool { return candidate.CRD(c.Name) != nil && c.Foreign() && !x.mayTake(c) })
	if len(crds) == 0 {
		return nil
	}
	q.holdForInstallers(x, candidate.ID, crds)
	return errSolveAgain
}

func isProviders(c *live.CRD) bool { return c.Installer().Provider }

// toAdopt returns the settings that the export lacks to take foreign CRDs over.
func (x *export) toAdopt(crds []*live.CRD, needed bool) (settings []string) {
	if needed && !x.Adopts {
		settings = append(settings, "`adopt: true`")
	}
	if slices.ContainsFunc(crds, x.isUnknown) {
		settings = append(settings, "`assumeInstalled: {version: VERSION}`, with the release that the cluster has,")
	}
	return settings
}

func (x *export) isUnknown(c *live.CRD) bool {
	id, _ := x.Release(c)
	return id.IsZero()
}

func (q *question) holdForInstallers(x *export, id release.ID, crds []*live.CRD) {
	remedy := "set " + strings.Join(x.toAdopt(crds, true), " and ") + " in the CrdExtension to take them over, or `mode: Observe` to only judge them"
	if !x.Adopts && slices.ContainsFunc(crds, isProviders) {
		remedy = "set `mode: Observe` in the CrdExtension, since a provider undoes what others write"
	}
	var reasons []string
	for _, by := range live.ByInstaller(crds) {
		reason := fmt.Sprintf("%s installed %s", by.Name, text.List(by.CRDs, 3))
		if slices.ContainsFunc(crds, func(c *live.CRD) bool { return slices.Contains(by.CRDs, c.Name) && x.isUnknown(c) }) {
			reason += ", and nothing tells at which release"
		}
		message := fmt.Sprintf("%s. To go on, %s. %s", reason, remedy, by.LeftToDo(q.charted))
		q.strikes = append(q.strikes, x.about(id, by.CRDs[0]).Block(v1alpha1.FindingUnmanaged, "%s", strings.TrimSpace(message)))
		reasons = append(reasons, reason)
	}
	x.frozen = &solver.Obstacle{Reason: strings.Join(reasons, ", and "), Remedy: remedy}
}

// holdIfWebhookMoves holds the export if adopting a CRD would point its conversions away from the webhook that its installer set up.
func (q *question) holdIfWebhookMoves(x *export, steps []plan.Step) error {
	for _, s := range plan.Only(steps, func(s plan.Step) bool { return s.AdoptedFrom != "" && s.Before.Webhook() != nil }) {
		switch now, published := s.Before.Webhook(), s.Target.Webhook(); {
		case published == nil && len(x.Shipping(s.Before)) == 0: // If a release has this very spec, the webhook is the publisher's to drop.
			return q.hold(x, s.Subject(), v1alpha1.FindingUnmanaged, solver.Obstacle{
				Reason: fmt.Sprintf("%s has a conversion webhook that %s lacks", s.CRD, s.ID),
				Remedy: "use a source whose releases have that webhook, remove it from the CRD if nothing needs it, or set `mode: Observe` in the CrdExtension",
			})
		case published != nil && x.Spec.ConversionWebhook == nil && (published.URL != nil || !equality.Semantic.DeepEqual(now.Service, published.Service)):
			return q.hold(x, s.Subject(), v1alpha1.FindingUnmanaged, solver.Obstacle{
				Reason: s.CRD + " has its conversion webhook elsewhere than the release says",
				Remedy: fmt.Sprintf("keep it there with `conversionWebhook: %s` in the CrdExtension", describeWebhook(now)),
			})
		}
	}
	return nil
}

func describeWebhook(hook *apiextensionsv1.WebhookClientConfig) string {
	if s := hook.Service; s != nil {
		return fmt.Sprintf("{service: {namespace: %q, name: %q, path: %q, port: %d}}", s.Namespace, s.Name, ptr.Deref(s.Path, "/"), ptr.Deref(s.Port, 443))
	}
	return fmt.Sprintf("{url: %q}", ptr.Deref(hook.URL, ""))
}

// addStrays tells of the strays that a plan leaves. It holds the export if the
// selected release ships one, which could be written only by a downgrade.
func (d *draft) addStrays(x *export, selected *release.Candidate) error {
	for _, c := range x.Strays(d.after) {
		from, _ := x.Release(c)
		why := solver.Obstacle{
			Reason: fmt.Sprintf("%s installed %s of %s, which is later than %s", c.Installer().Name, c.Name, from.Version, selected.Version),
			Remedy: fmt.Sprintf("use a source that has %s or later, and ask for that in spec.version", from.Version),
		}
		if i := slices.IndexFunc(x.Candidates, func(c release.Candidate) bool { return c.Version.Compare(from.Version) >= 0 }); i >= 0 {
			why.Remedy = fmt.Sprintf("set `version: %s` or a later one in the CrdExtension, which upgrades the whole export", x.Candidates[i].Version)
		}
		switch about := x.about(selected.ID, c.Name); {
		case slices.ContainsFunc(d.strikes, func(f plan.Finding) bool { return f.Type == v1alpha1.FindingUnmanaged && f.CRD == c.Name }):
		case selected.CRD(c.Name) == nil || x.fixed || x.frozen != nil:
			d.note(about.Warn(v1alpha1.FindingUnmanaged, "%s, so it stays as it is. To adopt it, %s.", why.Reason, why.Remedy))
		default:
			return d.hold(x, about, v1alpha1.FindingUnmanaged, why)
		}
	}
	return nil
}

// addMarks adopts and guards the export's CRDs that no hop writes, each as the release that it is from.
// It also marks those that a rollback leaves behind.
func (d *draft) addMarks(ctx context.Context, x *export, selected release.ID) error {
	var steps []plan.Step
	for _, c := range x.CRDs(d.after) {
		marks := d.leftBehind(x, c, selected)
		if c.Foreign() && x.mayTake(c) {
			marks.Export, marks.Built = x.Name, x.listing.Bare
			marks.ID, marks.Digest = x.Release(c)
		}
		if marks.Guarded = kinds.WantsGuard(x.Spec); marks.IsZero() || marks == c.Marks {
			continue
		}
		s := plan.Step{Export: x.Name, ID: selected, CRD: c.Name, Action: plan.Mark, Before: c, Target: c.Marked(marks), MarksOnly: true}
		s.From, s.AdoptedFrom = x.Origin(c)
		switch err := d.planner.Cluster.TryMark(ctx, s.Target); {
		case kube.IsRefusal(err):
			d.note(s.Subject().Warn(v1alpha1.FindingRefused, "%s stays as it is, since the API server refuses its marks: %v", s.CRD, err))
			continue
		case d.examiner.GoesWithout(err):
			d.note(s.Subject().NotTried(s.CRD))
		case err != nil:
			return fmt.Errorf("checking CRD %s: %w", s.CRD, err)
		}
		steps = append(steps, s)
	}
	at := len(d.Steps)
	for i, s := range d.Steps {
		if s.Export == x.Name {
			at = i + 1
		}
	}
	return d.addSteps(ctx, at, steps)
}

// handOvers tells what is left to do about the installers that the steps of one hop take over from.
func (q *question) handOvers(steps []plan.Step) (findings []plan.Finding) {
	var adopted []*live.CRD
	for _, s := range steps {
		if s.AdoptedFrom != "" {
			adopted = append(adopted, s.Before)
		}
	}
	for _, by := range live.ByInstaller(adopted) {
		about := plan.Subject{Export: steps[0].Export, ID: steps[0].ID, CRD: by.CRDs[len(by.CRDs)-1]}
		if by.Provider {
			findings = append(findings, about.Warn(v1alpha1.FindingAdopted, "%s may undo what crdpm writes: consider `mode: Observe`.", by.Name))
		} else if left := by.LeftToDo(q.charted); left != "" {
			findings = append(findings,
				about.Warn(v1alpha1.FindingAdopted, "%s came from %s. %s", text.Count(len(by.CRDs), "CRD"), by.Name, left))
		}
	}
	return findings
}

// retiringLeftovers makes a migration due if a step takes its CRD from somebody who removed
// a version, and left it in the managedFields of objects. Every server-side apply of such an object fails.
func (d *draft) retiringLeftovers(ctx context.Context, s plan.Step) (plan.Step, error) {
	c := s.Before
	if c == nil || !c.Established() || !c.VersionedByOthers() || c.Bridge != nil || c.LosslessVersion() == "" {
		return s, nil
	}
	found := false
	err := d.planner.Cluster.EachMetadata(ctx, kube.Collection{CRD: c, Version: c.LosslessVersion(), Export: s.Export}, func(obj *kube.Object) error {
		found = found || slices.ContainsFunc(obj.GetManagedFields(), c.IsOutdated)
		return nil
	})
	if kube.LacksRights(err) || errors.Is(err, kube.ErrWebhook) {
		found, err = true, nil // The CRD need not wait for the answer. The migration says what it lacks.
	}
	if found {
		s.Target = s.Target.Retiring(live.RetiredByOthers)
	}
	return s, err
}
