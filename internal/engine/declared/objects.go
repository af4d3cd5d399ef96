// Package declared is what people have asked for: CrdExtensions and APIRequirements, read and parsed. It has no client.
package declared

import (
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// Objects are what the cluster's owner allows and what implementations need.
type Objects struct {
	Extensions   []v1alpha1.CrdExtension
	Requirements []v1alpha1.APIRequirement

	// RequirementsOf, if set, stands in for Requirements in a plan, which then
	// asks only for those of the exports that it turns out to be about.
	RequirementsOf func(ctx context.Context, exports ...string) ([]v1alpha1.APIRequirement, error)
	// WatchedCRDs, if set, returns the metadata of all CRDs from a watch, which spares a plan its list while
	// they have not changed. Whoever sets it must plan again when the watch tells of a change.
	WatchedCRDs func(context.Context) ([]metav1.PartialObjectMetadata, error)
	// Namespaces holds, by name, the labels of those that came with the objects.
	// They count where the cluster has no such namespace.
	Namespaces map[string]map[string]string
	// Controlled names the exports whose CrdExtension is in the cluster, for a controller to act on.
	Controlled []string

	// Focus, if set, limits a run to these exports, and to those that they require or are required by.
	Focus []string
	// Explained names an export of which more releases are read than the answer needs, to tell why they are not selected.
	Explained string
	// Fixed names exports that a run must leave as they are, since somebody else moves them.
	Fixed []string
	// Aside holds the fault of each export that is set aside.
	Aside map[string]error
	// Setbacks block the conversions that they are about, so that those are not tried again yet.
	Setbacks []plan.Setback
	// Contested are writes that a rival keeps undoing. An export that needs one is left as it is.
	Contested []plan.Write
}

// Extension returns the CrdExtension of an export, or nil.
func (o Objects) Extension(export string) *v1alpha1.CrdExtension {
	if i := slices.IndexFunc(o.Extensions, func(e v1alpha1.CrdExtension) bool { return e.Name == export }); i >= 0 {
		return &o.Extensions[i]
	}
	return nil
}

// Exports returns the names of the exports that the objects are about, sorted.
func (o Objects) Exports() []string {
	var names []string
	for i := range o.Extensions {
		names = append(names, o.Extensions[i].Name)
	}
	for i := range o.Requirements {
		names = append(names, o.Requirements[i].Spec.Export)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// InFocus returns the exports that a run starts from.
func (o Objects) InFocus() []string {
	if o.Focus == nil {
		return o.Exports()
	}
	return o.Focus
}

// Tends reports whether a run may lift an export's fences and migrate its objects.
func (o Objects) Tends(export string) bool {
	extension := o.Extension(export)
	return extension != nil && !kinds.IsPassive(&extension.Spec) && !slices.Contains(o.Fixed, export)
}

// Scope returns what a run answers for before it has a plan.
func (o Objects) Scope() plan.Scope {
	scope := plan.Scope{}
	for _, export := range plan.Only(o.InFocus(), o.Tends) {
		scope[export] = nil
	}
	return scope
}

// Only returns the objects that are about the named exports.
func (o Objects) Only(exports ...string) Objects {
	only := Objects{Namespaces: o.Namespaces, Fixed: o.Fixed}
	for _, extension := range o.Extensions {
		if slices.Contains(exports, extension.Name) {
			only.Extensions = append(only.Extensions, extension)
		}
	}
	for i := range o.Requirements {
		if slices.Contains(exports, o.Requirements[i].Spec.Export) {
			only.Requirements = append(only.Requirements, o.Requirements[i])
		}
	}
	return only
}

// A faultError lies with one export.
type faultError interface {
	error
	Culprit() string
}

// SetAside returns the objects for another try, if a run on them failed through
// an export that is not in their focus. That export then stays as it is, and
// the plan is not about it. What is installed of it still binds the others.
func (o Objects) SetAside(failure error) (_ Objects, ok bool) {
	fault, ok := errors.AsType[faultError](failure)
	if !ok || o.Extension(fault.Culprit()) == nil || slices.Contains(o.InFocus(), fault.Culprit()) || o.Aside[fault.Culprit()] != nil {
		return o, false
	}
	aside := map[string]error{fault.Culprit(): failure}
	maps.Copy(aside, o.Aside)
	o.Aside = aside
	return o, true
}

func nameOf(r *v1alpha1.APIRequirement) string { return r.Namespace + "/" + r.Name }

// storedSuffix tells a stored requirement from its namesake in a file.
const storedSuffix = " (in the cluster)"

// Over returns o and base, the cluster's objects, with the focus on the exports of o.
// An object of o stands in for its namesake there, and takes its age. But where
// no controller manages the export, nobody is going to store o's requirements,
// so a namesake that asks for something else stays beside it.
func (o Objects) Over(base Objects) Objects {
	merged := Objects{
		Extensions:   slices.Clone(o.Extensions),
		Requirements: slices.Clone(o.Requirements),
		Namespaces:   o.Namespaces,
		Focus:        o.Exports(),
		Controlled:   base.Controlled,
	}
	for _, extension := range base.Extensions {
		if o.Extension(extension.Name) == nil {
			merged.Extensions = append(merged.Extensions, extension)
		}
	}
	given := map[string]int{}
	for i := range o.Requirements {
		given[nameOf(&o.Requirements[i])] = i
	}
	for _, requirement := range base.Requirements {
		if i, ok := given[nameOf(&requirement)]; ok {
			merged.Requirements[i].CreationTimestamp = requirement.CreationTimestamp
			if base.Extension(requirement.Spec.Export) != nil || equality.Semantic.DeepEqual(requirement.Spec, o.Requirements[i].Spec) {
				continue
			}
			requirement.Name += storedSuffix
		}
		merged.Requirements = append(merged.Requirements, requirement)
	}
	return merged
}
