package declared

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// Load reads CrdExtensions and APIRequirements from files, folders and "-" for
// stdin, and passes over other kinds. A requirement without a namespace gets
// the one given.
func Load(stdin io.Reader, namespace string, paths ...string) (Objects, error) {
	return LoadWith(stdin, namespace, paths, func(*v1alpha1.CrdExtension) {})
}

// LoadWith is Load, with a function that may fill in each CrdExtension before it is checked.
func LoadWith(stdin io.Reader, namespace string, paths []string, complete func(*v1alpha1.CrdExtension)) (Objects, error) {
	documents, err := manifest.Load(stdin, paths...)
	if err != nil {
		return Objects{}, err
	}
	l := loader{namespace: namespace, complete: complete, extensions: map[string]loaded{}, requirements: map[string]loaded{}}
	for _, document := range documents {
		kind, err := kinds.Of(document)
		switch kind {
		case kinds.CrdExtension:
			err = l.addExtension(document)
		case kinds.APIRequirement:
			err = l.addRequirement(document)
		default:
			err = cmp.Or(err, l.addNamespace(document))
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
	complete                 func(*v1alpha1.CrdExtension)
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
	l.complete(extension)
	if _, err := ParseExtension(extension); err != nil {
		return document.Errorf("%w", err)
	}
	// A key with nothing below it decodes as if it were absent, which here would trust everybody.
	var written struct {
		Spec map[string]json.RawMessage `json:"spec"`
	}
	if document.DecodeKnown(&written) == nil && written.Spec["verify"] != nil && extension.Spec.Verify == nil {
		return document.Errorf("spec.verify is empty: give publicKeys or keyless, or leave verify out")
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
	if _, err := ParseRequirement(requirement); err != nil {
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

func (l *loader) addNamespace(document manifest.Object) error {
	if document.APIVersion != "v1" || document.Kind != "Namespace" {
		return nil
	}
	var namespace metav1.PartialObjectMetadata
	if l.Namespaces == nil {
		l.Namespaces = map[string]map[string]string{}
	}
	err := document.DecodeKnown(&namespace)
	l.Namespaces[document.Name] = namespace.Labels
	return err
}

func (first loaded) same(again manifest.Object, equal bool) error {
	if equal {
		return nil
	}
	return again.Errorf("it is also given at %s, with a different spec", first.origin)
}
