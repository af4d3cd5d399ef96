package gate

import (
	"bytes"
	"encoding/json"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// Refine returns the sites of one CRD with what only schemas tell: defaults, required
// fields, and the values of enums that standard lacks. Standard may be nil.
func Refine(sites []Site, experimental, standard *apiextensionsv1.CustomResourceDefinition) (refined []Site, _ error) {
	for _, version := range experimental.Spec.Versions {
		if !version.Served {
			continue
		}
		own := filter(sites, func(s Site) bool { return s.CRD == experimental.Name && s.Version == version.Name })
		compiled, err := schema.Compile(experimental, version.Name)
		if err != nil {
			return nil, err
		}
		ofVersion := slices.ContainsFunc(own, func(s Site) bool { return s.OfVersion })
		// Through a webhook, an experimental version may show any field under another name.
		incomparable := ofVersion && crd.Webhook(&experimental.Spec) != nil
		for i := range own {
			if s := &own[i]; s.Gate == Experimental && len(s.Path) > 0 {
				s.Implied = incomparable || isRequiredBeside(s, own, &version)
			}
		}
		if standard != nil && !incomparable {
			name := version.Name
			if crd.Version(&standard.Spec, name) == nil || ofVersion {
				name = crd.Storage(&standard.Spec)
			}
			s := siteFinder{
				crd:     experimental.Name,
				version: version.Name,
				named:   filter(own, func(s Site) bool { return s.Gate != Experimental }),
			}
			counterpart := crd.Version(&standard.Spec, name)
			crd.Walk(crd.Schema(&version, nil), func(path fieldpath.Path, node *apiextensionsv1.JSONSchemaProps) bool {
				return s.compareEnums(path, node, crd.Schema(counterpart, path))
			})
			own = append(own, s.others...)
		}
		refined = append(refined, withDefaults(own, compiled)...)
	}
	return refined, nil
}

// isRequiredBeside reports whether the schema demands the field of whoever uses a named gate beside it.
func isRequiredBeside(s *Site, all []Site, version *apiextensionsv1.CustomResourceDefinitionVersion) bool {
	above := s.Path[:len(s.Path)-1]
	parent := crd.Schema(version, above)
	name, named := s.Path[len(above)].Name()
	return named && parent != nil && slices.Contains(parent.Required, name) &&
		slices.ContainsFunc(all, func(other Site) bool { return len(other.Unless) > 0 && slices.Equal(other.Path, above) })
}

// compareEnums adds a site for each value of a node that standard lacks, and reports whether to look below it.
func (s *siteFinder) compareEnums(path fieldpath.Path, node, standard *apiextensionsv1.JSONSchemaProps) bool {
	if standard == nil || s.isNamed(path) {
		return false
	}
	if known := enumOf(standard); len(known) > 0 && len(path) > 0 {
		// Such a value often picks the member of a union, and so goes with a gate on that member.
		site := Site{Gate: Experimental, CRD: s.crd, Version: s.version, Path: path, OfValue: true}
		site.Unless = filter(s.namedBelow(path[:len(path)-1]), func(n Site) bool { return len(n.Path) == len(path) })
		values := enumOf(node)
		if len(values) == 0 {
			site.Harmless = append(slices.Clone(known), encode(nil))
			s.others = append(s.others, site)
		}
		for _, site.Value = range values {
			if !holds(known, site.Value) {
				s.others = append(s.others, site)
			}
		}
	}
	return true
}

func enumOf(node *apiextensionsv1.JSONSchemaProps) (values []json.RawMessage) {
	for _, written := range node.Enum {
		values = append(values, encode(schema.ValueOf(&written)))
	}
	return values
}

// withDefaults makes harmless whatever defaulting can put at a site: the
// field's own default, and its part of the default of any field above it.
func withDefaults(sites []Site, version *schema.Version) []Site {
	sites = slices.Clone(sites)
	for i := range sites {
		s := &sites[i]
		s.Unless = withDefaults(s.Unless, version)
		for depth := range s.Path {
			defaults := version.DefaultsAt(s.Path[:depth+1])
			if defaults == nil {
				continue
			}
			for _, value := range schema.At(s.Path[depth+1:], defaults[len(defaults)-1]) {
				if data := encode(value); !holds(s.Harmless, data) {
					s.Harmless = append(slices.Clip(s.Harmless), data)
				}
			}
		}
		slices.SortFunc(s.Harmless, func(a, b json.RawMessage) int { return bytes.Compare(a, b) })
	}
	return sites
}

// encode gives equal values equal bytes.
func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value) // It was decoded from JSON.
	return data
}

func holds(values []json.RawMessage, value json.RawMessage) bool {
	return slices.ContainsFunc(values, func(v json.RawMessage) bool { return bytes.Equal(v, value) })
}
