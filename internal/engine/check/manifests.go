package check

import (
	"bytes"
	"io"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/parallel"
)

// Manifests are what somebody is about to apply.
type Manifests struct {
	// Namespace is for the objects that name none.
	Namespace string

	// crds are sorted by name. Of the others, only the cluster tells which are custom objects.
	crds   []definition
	others []manifest.Object
	charts []*chart
}

// A definition is the manifest of a CRD.
type definition struct {
	*live.Definition
	source manifest.Object
	// malformed is why an API server would not even read it, or nil.
	malformed error
}

// Load reads files, folders, and "-" for stdin.
func Load(stdin io.Reader, paths ...string) (*Manifests, error) {
	objects, err := manifest.Load(stdin, paths...)
	if err != nil {
		return nil, err
	}
	m, byName := &Manifests{charts: chartsOf(objects)}, map[string]manifest.Object{}
	for _, o := range objects {
		switch earlier, twice := byName[o.Name]; {
		case !isCRD(o):
			m.others = append(m.others, o)
		case twice && !bytes.Equal(earlier.JSON, o.JSON):
			return nil, o.Errorf("is also given, with different content, at %s: keep one of them", earlier.Origin)
		default:
			byName[o.Name] = o
		}
	}
	m.crds, err = parallel.Compute(slices.Sorted(maps.Keys(byName)), func(name string) (definition, error) { return decode(byName[name]), nil })
	return m, err
}

// HasCRDs reports whether any of the manifests is one.
func (m *Manifests) HasCRDs() bool { return len(m.crds) > 0 }

func decode(o manifest.Object) definition {
	d := definition{Definition: &live.Definition{}, source: o}
	if o.APIVersion != apiextensionsv1.SchemeGroupVersion.String() {
		d.malformed = o.Errorf("%s has not been served since Kubernetes 1.22", o.APIVersion)
	} else {
		d.malformed = o.Decode(d.Definition)
	}
	d.Name = o.Name
	return d
}

// over returns the CRD that the manifest makes of the current one, which may be nil.
func (d definition) over(current *live.CRD) *live.CRD {
	def := *d.Definition
	// The flag outlasts an apply that leaves it out.
	if current != nil && current.Spec.PreserveUnknownFields {
		var given struct {
			Spec struct {
				Flag *bool `json:"preserveUnknownFields"`
			} `json:"spec"`
		}
		def.Spec.PreserveUnknownFields = d.source.DecodeKnown(&given) == nil && ptr.Deref(given.Spec.Flag, true)
	}
	return live.Applied(&def, current)
}

func isCRD(o manifest.Object) bool {
	return o.Kind == "CustomResourceDefinition" && groupOf(o) == apiextensionsv1.GroupName
}

func groupOf(o manifest.Object) string {
	group, _, _ := strings.Cut(o.APIVersion, "/")
	return group
}
