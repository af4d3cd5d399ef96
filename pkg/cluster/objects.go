package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// Objects are what the cluster's owner allows and what implementations need.
type Objects struct {
	Extensions   []v1alpha1.CrdExtension
	Requirements []v1alpha1.APIRequirement

	// Focus, if set, limits a run to these exports, and to those that they
	// require or are required by.
	Focus []string
	// Fixed names exports that a run must leave as they are, since somebody else moves them.
	Fixed []string
}

func (o Objects) focus() []string {
	if o.Focus == nil {
		return o.Exports()
	}
	return o.Focus
}

// Only returns the objects that are about the named exports.
func (o Objects) Only(exports ...string) Objects {
	only := Objects{Fixed: o.Fixed}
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

// Load reads CrdExtensions and APIRequirements from files, folders and "-" for
// stdin, and passes over other kinds. A requirement without a namespace gets
// the one given.
func Load(stdin io.Reader, namespace string, paths ...string) (Objects, error) {
	documents, err := manifest.Load(stdin, paths...)
	if err != nil {
		return Objects{}, err
	}
	l := loader{namespace: namespace, extensions: map[string]loaded{}, requirements: map[string]loaded{}}
	for _, document := range documents {
		kind, err := kinds.Of(document)
		switch kind {
		case kinds.CrdExtension:
			err = l.addExtension(document)
		case kinds.APIRequirement:
			err = l.addRequirement(document)
		}
		if err != nil {
			return Objects{}, err
		}
	}
	if len(l.Extensions)+len(l.Requirements) == 0 {
		return Objects{}, fmt.Errorf("%s: found no CrdExtension and no APIRequirement", strings.Join(paths, ", "))
	}
	return l.Objects, nil
}

type loader struct {
	Objects
	namespace                string
	extensions, requirements map[string]loaded
}

// loaded is where an object was first found, and its place in its list.
type loaded struct {
	origin manifest.Origin
	index  int
}

func (l *loader) addExtension(document manifest.Object) error {
	extension, err := kinds.Decode[v1alpha1.CrdExtension](document)
	if err != nil {
		return err
	}
	if _, err := parseExtension(extension); err != nil {
		return document.Errorf("%w", err)
	}
	if first, twice := l.extensions[extension.Name]; twice {
		return first.same(document, equality.Semantic.DeepEqual(l.Extensions[first.index].Spec, extension.Spec))
	}
	l.extensions[extension.Name] = loaded{document.Origin, len(l.Extensions)}
	l.Extensions = append(l.Extensions, *extension)
	return nil
}

func (l *loader) addRequirement(document manifest.Object) error {
	requirement, err := kinds.Decode[v1alpha1.APIRequirement](document)
	if err != nil {
		return err
	}
	if _, err := parseRequirement(requirement); err != nil {
		return document.Errorf("%w", err)
	}
	requirement.Namespace = cmp.Or(requirement.Namespace, l.namespace)
	if first, twice := l.requirements[nameOf(requirement)]; twice {
		return first.same(document, equality.Semantic.DeepEqual(l.Requirements[first.index].Spec, requirement.Spec))
	}
	l.requirements[nameOf(requirement)] = loaded{document.Origin, len(l.Requirements)}
	l.Requirements = append(l.Requirements, *requirement)
	return nil
}

func (first loaded) same(again manifest.Object, equal bool) error {
	if equal {
		return nil
	}
	return again.Errorf("it is also given at %s, with a different spec", first.origin)
}

func nameOf(r *v1alpha1.APIRequirement) string { return r.Namespace + "/" + r.Name }

// Registered returns the objects in the cluster. There are none where crdpm's
// own CRDs are not installed.
func (e *Engine) Registered(ctx context.Context) (o Objects, err error) {
	if o.Extensions, err = listAll[v1alpha1.CrdExtension](ctx, e, "crdextensions"); err != nil {
		return o, err
	}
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
	merged := Objects{Extensions: slices.Clone(o.Extensions), Requirements: slices.Clone(o.Requirements), Focus: o.Exports()}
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
			requirement.Name += " (in the cluster)"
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
