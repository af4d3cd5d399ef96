package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// Clients are those that a cluster knows of.
type Clients struct {
	// Uses has an entry for each API version that is watched, or is in a Helm release.
	Uses []Use `json:"uses"`
	// Gaps say what could not be seen.
	Gaps []string `json:"gaps,omitempty"`
}

// A Use is who needs one API version of a CRD, whether or not they have a requirement.
type Use struct {
	CRD        string `json:"crd"`
	APIVersion string `json:"apiVersion"`
	Deprecated bool   `json:"deprecated,omitempty"`
	// Watches counts those of clients, without the watchers of everything.
	Watches int `json:"watches"`
	// Uncertain is set where the one watch may be kube-controller-manager's.
	Uncertain bool `json:"uncertain,omitempty"`
	// HelmReleases have objects of that version in their manifests. Each is namespace/name.
	HelmReleases []string `json:"helmReleases,omitempty"`

	// Charted are the objects of those releases, and Applied the objects that each manager last applied through the version.
	Charted Objects            `json:"-"`
	Applied map[string]Objects `json:"-"`
}

// Objects are a count, and the names of the first few.
type Objects struct {
	Count int
	First []string
}

// With returns the objects and some more.
func (o Objects) With(more Objects) Objects {
	const most = 5 // as in a finding
	first := slices.Concat(o.First, more.First)
	return Objects{o.Count + more.Count, first[:min(len(first), most)]}
}

// Blocks reports whether something would break if the version stopped being served.
func (u *Use) Blocks() bool { return u.Watches > 0 || len(u.HelmReleases) > 0 }

// Unserves returns the API versions that the step stops serving.
func (s Step) Unserves() []string {
	// A one-way bridge has to be finished, whoever minds.
	if s.Action != Update || s.Before.IsOneWayBridge() {
		return nil
	}
	stay := s.Target.Summary().Served()
	return Only(s.Before.Summary().Served(), func(version string) bool { return !slices.Contains(stay, version) })
}

// StopsServing reports whether there are any.
func (s Step) StopsServing() bool { return len(s.Unserves()) > 0 }

// AcceptsUnserving reports whether the owner lets the step stop serving a version, whoever uses it.
func (s Step) AcceptsUnserving(version string) bool {
	return slices.ContainsFunc(s.Accept, func(a Acceptance) bool { return a.covers(s) && a.APIVersion == version })
}

// AcceptEntry returns the entry of spec.accept that would let it.
func (s Step) AcceptEntry(version string) string {
	return fmt.Sprintf("{crd: %s, apiVersion: %s}", s.CRD, version)
}

// FindingsOf tells what the step does to those who use a version that it stops serving.
func (s Step) FindingsOf(u *Use) (findings []Finding) {
	stay := s.Target.Preferred()
	if u.Blocks() {
		findings = append(findings, s.inUse(u, stay))
	}
	for _, manager := range slices.Sorted(maps.Keys(u.Applied)) {
		applied := u.Applied[manager]
		f := s.Subject().Warn(v1alpha1.FindingAppliedThrough, "%s last applied %s of %s through %s, which stops being served: %s. "+
			"Its next apply of them fails, and loses nothing. Change their manifests to %s.",
			text.Clip(manager, maxDetail), text.Count(applied.Count, "object"), s.CRD, u.APIVersion, text.ListOf(applied.First, applied.Count), cmp.Or(stay, "another kind"))
		f.APIVersion, f.Count, f.Objects = u.APIVersion, applied.Count, applied.First
		findings = append(findings, f)
	}
	return findings
}

func (s Step) inUse(u *Use, stay string) Finding {
	var who, named []string
	if u.Watches > 0 {
		who, named = []string{"a client watches"}, []string{"A client watches it."}
	}
	if u.Uncertain {
		named = []string{"It has one watch, which may be a client's or kube-controller-manager's: any write of one of its objects during the next look tells which."}
	}
	if len(u.HelmReleases) > 0 {
		who = append(who, "a Helm release has objects of")
		named = append(named, fmt.Sprintf("Helm could no longer upgrade %s, whose manifests have %s of it.",
			text.List(u.HelmReleases, 5), text.Count(u.Charted.Count, "object")))
	}
	f := s.Subject().Block(v1alpha1.FindingInUse, "%s of %s would stop being served. %s", u.APIVersion, s.CRD, strings.Join(named, " "))
	f.APIVersion, f.Count, f.Objects = u.APIVersion, u.Charted.Count, u.Charted.First
	f.Harm = fmt.Sprintf("it does not serve %s of %s, which %s", u.APIVersion, s.CRD, strings.Join(who, " and "))
	if s.AcceptsUnserving(u.APIVersion) {
		f.Blocking, f.Accepted, f.Message = false, true, f.Message+" That is accepted."
		return f
	}
	if s.Export != "" {
		f.Accept = s.AcceptEntry(u.APIVersion)
	}
	f.facts, f.Successor = f.Message, stay
	if slices.Contains(s.Before.Summary().Served(), stay) {
		return f.Advising(fmt.Sprintf("first move what uses %s to %s, which the cluster serves already", u.APIVersion, stay))
	}
	return f.Advising(fmt.Sprintf("first install a release that serves both %s and %s, and move what uses the one to the other", u.APIVersion, stay))
}

// Advising returns a finding of the type InUse with another way through.
func (f Finding) Advising(way string) Finding {
	f.Remedy, f.Message = way, f.facts+" To go on, "+way+"."
	if f.Accept != "" {
		f.Message += " Or " + acceptAdvice(f.Accept) + "."
	}
	return f
}
