package members

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/controller/internal/mirror"
	"github.com/crdpm/crdpm/controller/internal/waves"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// MaxMessage is what the schema of an APIDeployment's status allows for one member.
const MaxMessage = 2048

// An extension is what is kept of a member's CrdExtension. A hub has one for each export of each member.
type extension struct {
	resourceVersion, hub string
	// spec is the hash of its spec, and preview that of the spec which it previews, if any.
	spec, preview string
	approvedPlan  string
	suspended     bool
	// manages is false where its controller writes no CRD, and so never says that it is steady.
	manages   bool
	installed release.ID

	// work is how its controller fares with its spec, requirements aside, and verdict what that says to its preview.
	work, verdict waves.Report
	broken        []v1alpha1.BrokenRequirement
}

func (l *link) keep(e *v1alpha1.CrdExtension) *extension {
	status := &e.Status
	kept := &extension{
		resourceVersion: e.ResourceVersion, hub: e.Labels[v1alpha1.HubLabel], spec: kinds.Hash(e.Spec), approvedPlan: e.Spec.ApprovedPlan,
		suspended: e.Spec.Suspend && !kinds.OnlyPreviews(*e), manages: !kinds.IsPassive(&e.Spec),
		work: workOf(e), verdict: verdictOf(e),
	}
	if status.ObservedGeneration == e.Generation {
		kept.broken = status.BrokenRequirements
	}
	kept.work.Message, kept.verdict.Message = l.fit(kept.work.Message), l.fit(kept.verdict.Message)
	if e.Spec.Preview != nil {
		if spec, err := kinds.Previewed(e.Spec); err == nil {
			kept.preview = kinds.Hash(spec)
		}
	}
	installed := &v1alpha1.InstalledRelease{Version: status.Version, Channel: status.Channel}
	if installed.Version == "" && status.Preview != nil && status.Preview.Installed != nil {
		installed = status.Preview.Installed
	}
	kept.installed.Version, _ = release.ParseVersion(installed.Version) // It is zero where nothing is known to be installed.
	kept.installed.Channel = release.Channel(installed.Channel)
	return kept
}

// fit makes words of the member's fit for a status.
func (l *link) fit(message string) string { return text.Clip(l.censor.Replace(message), MaxMessage) }

func workOf(e *v1alpha1.CrdExtension) waves.Report {
	conditions := e.Status.Conditions
	if e.Status.ObservedGeneration != e.Generation {
		return waves.Report{Phase: waves.Updating, Message: "its controller has not seen the spec yet"}
	} else if stalled := meta.FindStatusCondition(conditions, v1alpha1.ConditionStalled); stalled != nil {
		return waves.Report{Phase: waves.Blocked, Message: stalled.Message}
	} else if e.Status.SteadySince != nil {
		return waves.Report{Phase: waves.Steady, SteadySince: *e.Status.SteadySince, Called: e.Annotations[v1alpha1.RollCallAnnotation], Answered: e.Status.RollCall}
	}
	for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionMigrated} {
		switch c := meta.FindStatusCondition(conditions, kind); {
		case c == nil || c.Status == metav1.ConditionTrue:
		case c.Reason == "Installing" || c.Reason == "Migrating":
			return waves.Report{Phase: waves.Updating, Message: c.Message}
		default:
			return waves.Report{Phase: waves.Faltering, Message: c.Message}
		}
	}
	return waves.Report{Phase: waves.Faltering, Message: "its controller does not say that the export is steady"}
}

func verdictOf(e *v1alpha1.CrdExtension) waves.Report {
	switch preview := e.Status.Preview; {
	case preview == nil || preview.ObservedGeneration != e.Generation:
		return waves.Report{Phase: waves.Judging, Message: "its controller has given no verdict yet"}
	case preview.Verdict == v1alpha1.VerdictPassed:
		return waves.Report{Phase: waves.Willing}
	case preview.Verdict == v1alpha1.VerdictBlocked:
		return waves.Report{Phase: waves.Blocked, Message: preview.Message}
	default:
		return waves.Report{Phase: waves.Judging, Message: preview.Message}
	}
}

// A Sight is a member at one moment. A write has effect only if the member still is that.
type Sight struct {
	waves.Report

	link   *link
	target *Target
	// seen is nil where the member has no CrdExtension for the export.
	seen *extension
}

// Look tells where a member stands towards a target. It makes no request.
func (m Member) Look(t *Target) Sight {
	s := Sight{link: m.link, target: t}
	if m.fault != nil {
		s.Report = waves.Report{Phase: waves.Unreachable, Message: text.Clip(m.fault.Error(), MaxMessage)}
		return s
	}
	var err error
	if s.seen, err = m.link.extensions.Get(t.export); errors.Is(err, mirror.ErrUnheard) {
		s.Report = waves.Report{Phase: waves.Unheard}
	} else if err != nil {
		s.Report = m.link.unreachable(err)
	} else if report, ok := s.writing(); ok && report.Called == "" {
		s.Report = report
	} else { // A roll call that is under way changes nothing else of the report.
		s.Report = t.judge(s.seen)
		s.Called = cmp.Or(report.Called, s.Called)
	}
	if s.seen != nil {
		s.Version = s.seen.installed.Version.String()
	}
	return s
}

func (l *link) unreachable(err error) waves.Report {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // The URL differs from try to try, and would make news of each.
	}
	message := err.Error()
	if apierrors.IsNotFound(err) {
		message = "it does not serve CrdExtensions: run `crdpm install` there"
	} else if apierrors.IsUnauthorized(err) {
		message = "it does not take the credentials of its Secret: run `crdpm fleet join` again, or renew them"
	}
	return waves.Report{Phase: waves.Unreachable, Message: l.fit(message)}
}

func (t *Target) judge(e *extension) waves.Report {
	blocked := func(format string, args ...any) waves.Report {
		return waves.Report{Phase: waves.Blocked, Message: text.Clip(fmt.Sprintf(format, args...), MaxMessage)}
	}
	switch {
	case e == nil:
		return waves.Report{Phase: waves.Unasked}
	case e.hub != t.hub:
		whose := "this hub did not make"
		if e.hub != "" {
			whose = "is of the hub " + e.hub
		}
		return blocked("it has a CrdExtension that %s. To have this hub replace its spec, run there: kubectl label --overwrite crdextension %s %s=%s",
			whose, t.export, v1alpha1.HubLabel, t.hub)
	case !t.version.Reaches(e.installed.Version) && e.installed.Version != t.rollbackFrom:
		report := waves.Report{Phase: waves.Ahead}
		if e.manages { // Or else lowering the template would get a release past a canary that is unwell, and past its soak.
			report = t.healthOf(e)
		}
		report.Message = text.Clip(strings.TrimSpace("it is ahead, and is left as it is\n"+report.Message), MaxMessage)
		return report
	case e.suspended:
		return blocked("its CrdExtension is suspended: set `suspend: false` there")
	case t.isSpecOf(e) && e.preview != "" && e.work.Phase != waves.Updating:
		return waves.Report{Phase: waves.Unasked}
	case t.isSpecOf(e):
		return t.healthOf(e)
	case e.installed.Channel == release.Experimental && !t.namesChannel:
		return blocked("it has the experimental channel, and would lose it. Set the template's channel, to standard if that is meant")
	case e.work.Phase == waves.Updating: // A write would call off what it does, and a verdict would soon be outdated.
		return waves.Report{Phase: waves.Judging, Message: e.work.Message}
	case e.preview != t.hash:
		return waves.Report{Phase: waves.Unasked}
	case e.verdict.Phase == waves.Blocked && strings.Contains(e.verdict.Message, kinds.CrdExtension):
		return blocked("%s\nThe CrdExtension's spec is the template of the APIDeployment, so change it there.", e.verdict.Message)
	default:
		return e.verdict
	}
}

// healthOf is how a member fares with the spec that it has.
func (t *Target) healthOf(e *extension) waves.Report {
	if broken := t.brokenOf(e); broken != "" {
		return waves.Report{Phase: waves.Blocked, Message: text.Clip(broken, MaxMessage)}
	}
	return e.work
}

// brokenOf tells of the requirements that stop the rollout, if any do.
func (t *Target) brokenOf(e *extension) string {
	var names []string
	for _, r := range e.broken {
		if !r.Ignored || !t.tolerateIgnored {
			names = append(names, r.Requirement)
		}
	}
	if names == nil {
		return ""
	}
	message := "requirements that held before no longer do: " + text.List(names, 5) + ". Their conditions say why."
	if !slices.ContainsFunc(e.broken, func(r v1alpha1.BrokenRequirement) bool { return !r.Ignored }) {
		message += " They do not steer, so `tolerateIgnored: true` in the APIDeployment goes on without them."
	}
	return message
}
