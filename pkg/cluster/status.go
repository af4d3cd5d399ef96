package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// Status is what a cluster has, and whom that satisfies. Its lists are sorted by name.
type Status struct {
	Exports      []ExportStatus      `json:"exports"`
	Requirements []RequirementStatus `json:"requirements"`

	live view
}

// ExportStatus is what is installed of one export.
type ExportStatus struct {
	Export string `json:"export"`
	// Version is zero where nothing is installed.
	Version release.Version      `json:"version,omitzero"`
	Channel release.Channel      `json:"channel,omitempty"`
	Digest  string               `json:"digest,omitempty"`
	CRDs    []v1alpha1.CRDStatus `json:"crds"`
	// Converting names the CRDs that are under a bridge, in the middle of a conversion.
	Converting []string `json:"converting,omitempty"`
	// Deleting names the CRDs that are being deleted, along with their objects.
	Deleting []string `json:"deleting,omitempty"`
	// Requires names the exports that any of its releases requires. Only a plan knows them.
	Requires []string `json:"requires,omitempty"`
	// Conditions are those of its CrdExtension, if the cluster has one.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// FeatureGates is set by [Engine.CountGates].
	FeatureGates *v1alpha1.FeatureGatesStatus `json:"featureGates,omitempty"`

	gatesInForce *gate.Record
}

// RequirementStatus says whether the live CRDs satisfy a requirement.
type RequirementStatus struct {
	// Requirement is its namespace/name.
	Requirement string `json:"requirement"`
	Export      string `json:"export"`
	Satisfied   bool   `json:"satisfied"`
	// Invalid is set where its spec makes no sense.
	Invalid bool `json:"invalid,omitempty"`
	// Ignored is set where it is only judged, and does not steer.
	Ignored bool   `json:"ignored,omitempty"`
	Message string `json:"message"`
}

// OK reports whether every requirement that steers is satisfied, no
// CrdExtension says that it is not ready, and no CRD is being deleted.
func (s *Status) OK() bool {
	return !slices.ContainsFunc(s.Requirements, func(r RequirementStatus) bool { return !r.Satisfied && !r.Ignored }) &&
		!slices.ContainsFunc(s.Exports, func(x ExportStatus) bool {
			return meta.IsStatusConditionFalse(x.Conditions, v1alpha1.ConditionReady) || len(x.Deleting) > 0
		})
}

// Installed returns the installed candidate of an export, or the zero ID.
func (s *Status) Installed(export string) release.ID {
	for _, x := range s.Exports {
		if x.Export == export {
			return release.ID{Version: x.Version, Channel: x.Channel}
		}
	}
	return release.ID{}
}

// Status judges the objects by the marks on the live CRDs. It reads no registry,
// so for CRDs that something else installed it goes by their CrdExtension's status.
// It reports on the named exports, or if there are none on all that it finds.
func (e *Engine) Status(ctx context.Context, objects Objects, names ...string) (*Status, error) {
	all := len(names) == 0
	if !all {
		objects = objects.Only(names...)
	}
	reported := map[string]bool{}
	for _, extension := range objects.Extensions {
		for _, crd := range extension.Status.CRDs {
			reported[crd.Name] = true
		}
	}
	live, err := e.observe(ctx, func(name, export string) bool {
		return reported[name] || export != "" && export != ownExport && (all || slices.Contains(names, export))
	})
	if err != nil {
		return nil, err
	}
	steering, err := e.steering(ctx, objects)
	if err != nil {
		return nil, err
	}
	if all {
		names = Objects{Extensions: objects.Extensions}.Exports()
		for _, crd := range live {
			if !crd.foreign() {
				names = append(names, crd.marks.export)
			}
		}
	}
	var exports []*export
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		x := &export{Export: solver.Export{Name: name}}
		x.Installed = x.recall(live, cmp.Or(objects.Extension(name), &v1alpha1.CrdExtension{}).Status)
		exports = append(exports, x)
	}
	if err := e.readGates(ctx, objects, exports); err != nil {
		return nil, err
	}
	return statusOf(objects, exports, live, steering), nil
}

// recall is identify without the releases.
func (x *export) recall(v view, status v1alpha1.CrdExtensionStatus) *solver.Installed {
	crds, noted := v.of(x.Name), map[string]identity{}
	for _, crd := range status.CRDs {
		if live := v[crd.Name]; live != nil && live.foreign() {
			id, _ := release.ParseID(crd.Version + "/" + status.Channel) // It is zero where the release is unknown.
			crds = append(crds, live)
			noted[crd.Name] = identity{ID: id, digest: status.Digest}
		}
	}
	slices.SortFunc(crds, func(a, b *liveCRD) int { return cmp.Compare(a.Name, b.Name) })
	return x.installed(crds, v, func(live *liveCRD) identity {
		return cmp.Or(noted[live.Name], identity{ID: live.marks.ID, digest: live.marks.digest, revision: live.marks.revision})
	})
}

func statusOf(objects Objects, exports []*export, live view, steering steering) *Status {
	status := &Status{Exports: []ExportStatus{}, Requirements: []RequirementStatus{}, live: live}
	installed := map[string]*solver.Installed{}
	for _, x := range exports {
		s := x.status(live)
		if extension := objects.Extension(x.Name); extension != nil {
			s.Conditions = extension.Status.Conditions
		}
		status.Exports = append(status.Exports, s)
		installed[x.Name] = live.usable(x.Installed)
	}
	for i := range objects.Requirements {
		r := &objects.Requirements[i]
		s := judge(r, installed[r.Spec.Export])
		s.Ignored = steering.excludes(r) != ""
		status.Requirements = append(status.Requirements, s)
	}
	slices.SortFunc(status.Requirements, func(a, b RequirementStatus) int { return cmp.Compare(a.Requirement, b.Requirement) })
	return status
}

func (x *export) status(live view) ExportStatus {
	s := ExportStatus{Export: x.Name, Requires: x.requires, CRDs: []v1alpha1.CRDStatus{}, gatesInForce: x.gatesInForce}
	in := x.Installed
	if in == nil {
		return s
	}
	s.Version, s.Channel, s.Digest = in.Version, in.Channel, in.Digest
	for _, crd := range in.CRDs {
		if live[crd.Name].bridged() {
			s.Converting = append(s.Converting, crd.Name)
		}
		if live[crd.Name].DeletionTimestamp != nil {
			s.Deleting = append(s.Deleting, crd.Name)
		}
		s.CRDs = append(s.CRDs, v1alpha1.CRDStatus{
			Name:           crd.Name,
			Version:        crd.From.String(),
			Retained:       live[crd.Name].marks.ID != in.ID && (!live[crd.Name].foreign() || crd.From != in.Version),
			ServedVersions: crd.Served(),
			StoredVersions: live[crd.Name].Status.StoredVersions,
			Fenced:         firstPaths(live[crd.Name].fenced),
		})
	}
	return s
}

// firstPaths keeps a list within what a CrdExtension's status may hold.
func firstPaths(paths []string) (first []string) {
	for _, path := range paths[:min(len(paths), 20)] {
		first = append(first, text.Clip(path, maxPath))
	}
	return first
}

func judge(requirement *v1alpha1.APIRequirement, in *solver.Installed) RequirementStatus {
	r, err := parseRequirement(requirement)
	s := RequirementStatus{Requirement: r.String(), Export: r.Export}
	reported := meta.FindStatusCondition(requirement.Status.Conditions, v1alpha1.ConditionStalled)
	switch {
	case err != nil:
		s.Invalid, s.Message = true, malformed(&r, err).Message
	case in.Meets(&r.Need):
		s.Satisfied, s.Message = true, describeInstalled(r.Export, in)
	case reported != nil && reported.ObservedGeneration == requirement.Generation:
		s.Message = reported.Message
	case in == nil:
		s.Message = describeInstalled(r.Export, in)
	case len(in.GatesAgainst(&r.Need)) > 0:
		s.Message = fmt.Sprintf("%s, but a closed feature gate denies what %s needs: %s",
			describeInstalled(r.Export, in), s.Requirement, strings.Join(in.GatesAgainst(&r.Need), ", "))
	default:
		s.Message = fmt.Sprintf("%s, which does not satisfy %s", describeInstalled(r.Export, in), s.Requirement)
	}
	return s
}
