package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// Objects are what the cluster's owner allows and what implementations need.
type Objects struct {
	Extensions   []v1alpha1.CrdExtension
	Requirements []v1alpha1.APIRequirement

	// RequirementsOf, if set, stands in for Requirements in a plan, which then
	// asks only for those of the exports that it turns out to be about.
	RequirementsOf func(ctx context.Context, exports ...string) ([]v1alpha1.APIRequirement, error)
	// Namespaces holds, by name, the labels of those that came with the objects.
	// They count where the cluster has no such namespace.
	Namespaces map[string]map[string]string

	// Focus, if set, limits a run to these exports, and to those that they
	// require or are required by.
	Focus []string
	// Fixed names exports that a run must leave as they are, since somebody else moves them.
	Fixed []string
	// Setbacks block the conversions that they are about, so that those are not tried again yet.
	Setbacks []Setback

	// aside holds the fault of each export that is set aside.
	aside map[string]error
	// own makes a run about crdpm's own kinds instead.
	own bool
	// repair makes a run keep to the cache, and to what is installed.
	repair bool
	// trial makes a plan that only asks whether it would pass.
	trial bool
	// controlled names the exports whose CrdExtension is in the cluster.
	controlled []string
}

func (o Objects) focus() []string {
	if o.Focus == nil {
		return o.Exports()
	}
	return o.Focus
}

// tends reports whether a run may lift an export's fences and migrate its objects.
func (o Objects) tends(name string) bool {
	extension := o.Extension(name)
	return extension != nil && (&export{spec: &extension.Spec, elsewhere: slices.Contains(o.Fixed, name)}).tended()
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

func nameOf(r *v1alpha1.APIRequirement) string { return r.Namespace + "/" + r.Name }

// storedSuffix tells a stored requirement from its namesake in a file.
const storedSuffix = " (in the cluster)"

func storedName(r *v1alpha1.APIRequirement) string { return strings.TrimSuffix(r.Name, storedSuffix) }

// Registered returns the objects in the cluster. There are none where crdpm's
// own CRDs are not installed.
func (e *Engine) Registered(ctx context.Context) (o Objects, err error) {
	if o.Extensions, err = listAll[v1alpha1.CrdExtension](ctx, e, "crdextensions"); err != nil {
		return o, err
	}
	o.controlled = o.Exports()
	o.Requirements, err = listAll[v1alpha1.APIRequirement](ctx, e, "apirequirements")
	return o, err
}

func listAll[T v1alpha1.CrdExtension | v1alpha1.APIRequirement](ctx context.Context, e *Engine, resource string) ([]T, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	response := e.discovery.RESTClient().Get().AbsPath("/apis", v1alpha1.GroupVersion.String(), resource).Do(ctx)
	data, _ := response.Raw()
	var list struct{ Items []T }
	err := response.Error()
	if err == nil {
		err = json.Unmarshal(data, &list)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("listing the cluster's %s: %w", resource, err)
	}
	return list.Items, nil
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
		controlled:   base.controlled,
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

// Extension returns the CrdExtension of an export, or nil.
func (o Objects) Extension(export string) *v1alpha1.CrdExtension {
	for i := range o.Extensions {
		if o.Extensions[i].Name == export {
			return &o.Extensions[i]
		}
	}
	return nil
}
