package scan

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
)

type version = apiextensionsv1.CustomResourceDefinitionVersion

// A side is the live CRD or the target. It compiles each version at most once.
type side struct {
	def      *apiextensionsv1.CustomResourceDefinition
	versions []*version
	storage  string
	compiled map[*version]*schema.Version
}

func newSide(def *apiextensionsv1.CustomResourceDefinition) *side {
	s := &side{def: def, storage: crd.Storage(&def.Spec), compiled: map[*version]*schema.Version{}}
	for i := range def.Spec.Versions {
		s.versions = append(s.versions, &def.Spec.Versions[i])
	}
	return s
}

func (s *side) version(name string) *version { return crd.Version(&s.def.Spec, name) }

func (s *side) served() (served []*version) {
	for _, v := range s.versions {
		if v.Served {
			served = append(served, v)
		}
	}
	return served
}

func (s *side) compile(v *version) (_ *schema.Version, err error) {
	if s.compiled[v] == nil {
		s.compiled[v], err = schema.Compile(s.def, v.Name)
	}
	return s.compiled[v], err
}
