package convert

import (
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Hub converts between all API versions of a CRD by way of one of them, so
// that a round trip loses nothing. It is safe for concurrent use.
type Hub struct {
	name string
	// inward holds the way from each other version, by its apiVersion.
	inward map[string]*way
}

// A way leads from one version to another.
type way struct {
	from, to *schema.Version
	declared []release.Rule
	rules    Rules
	back     *way
}

// NewHub compiles a CRD that has [ServedAnnotation], with the named version as the hub.
func NewHub(def *apiextensionsv1.CustomResourceDefinition, hub string) (*Hub, error) {
	conversions, err := decodeServed(def.Annotations[ServedAnnotation])
	if err != nil {
		return nil, err
	}
	centre, err := schema.Compile(def, hub)
	if err != nil {
		return nil, err
	}
	h := &Hub{name: centre.APIVersion, inward: map[string]*way{}}
	for _, v := range def.Spec.Versions {
		if v.Name == hub {
			continue
		}
		spoke, err := schema.Compile(def, v.Name)
		if err != nil {
			return nil, err
		}
		fromSpoke, fromHub := meet(conversions, v.Name, hub)
		in := &way{from: spoke, to: centre, declared: slices.Concat(fromSpoke, undo(fromHub))}
		in.back = &way{from: centre, to: spoke, declared: slices.Concat(fromHub, undo(fromSpoke)), back: in}
		for _, w := range []*way{in, in.back} {
			if w.rules, err = Compile(w.declared); err != nil {
				return nil, fmt.Errorf("from %s to %s: %w", w.from.APIVersion, w.to.APIVersion, err)
			}
		}
		h.inward[spoke.APIVersion] = in
	}
	return h, nil
}

// meet returns the rules from a spoke and from the hub to where their chains
// join. If they never do, the end of the spoke's is the hub by another name.
func meet(conversions []release.Conversion, spoke, hub string) (fromSpoke, fromHub []release.Rule) {
	onward, _ := Chain(conversions, hub, func(string) bool { return false })
	joins := func(version string) bool {
		return version == hub || slices.ContainsFunc(onward, func(c release.Conversion) bool { return c.To == version })
	}
	chain, end := Chain(conversions, spoke, joins)
	if !joins(end) {
		return RulesOf(chain), nil
	}
	onward, _ = Chain(conversions, hub, func(version string) bool { return version == end })
	return RulesOf(chain), RulesOf(onward)
}

// undo reverses the rules that can be. Only a version that is not served has others.
func undo(rules []release.Rule) []release.Rule {
	reversed, _ := Reverse(slices.DeleteFunc(slices.Clone(rules), func(r release.Rule) bool { return r.Value != "" && r.Reverse == "" }))
	return reversed
}

// Convert returns an object in another apiVersion, and leaves the given one as
// it is. Nothing in the object makes it fail, only a version that the CRD lacks.
// Whoever stores the result has to ask [IsPartial] first.
func (h *Hub) Convert(obj schema.Object, apiVersion string) (schema.Object, error) {
	return h.convert(obj, apiVersion, new(readKept(obj)))
}

// ConvertOver converts a partial object to the apiVersion of the whole one that it
// was made from, and takes from that one what it lacks. It may modify whole.
func (h *Hub) ConvertOver(partial, whole schema.Object) (schema.Object, error) {
	kept := readKept(whole)
	if _, err := h.convert(whole, apiVersionOf(partial), &kept); err != nil {
		return nil, err
	}
	partial = runtime.DeepCopyJSON(partial)
	unstructured.RemoveNestedField(partial, "metadata", "labels", TooLargeLabel)
	return h.convert(partial, apiVersionOf(whole), &kept)
}

// convert goes by kept in place of the object's annotation, and brings it up to date.
func (h *Hub) convert(obj schema.Object, apiVersion string, kept *kept) (schema.Object, error) {
	from := apiVersionOf(obj)
	for _, version := range []string{from, apiVersion} {
		if version != h.name && h.inward[version] == nil {
			return nil, fmt.Errorf("the CRD has no version %q", version)
		}
	}
	if from == apiVersion {
		return obj, nil
	}
	content := schema.Content(obj)
	if from != h.name {
		content = h.inward[from].convert(content, kept)
	}
	if apiVersion != h.name {
		content = h.inward[apiVersion].back.convert(content, kept)
	}
	metadata, _ := obj["metadata"].(schema.Object)
	content["apiVersion"] = apiVersion
	content["kind"] = obj["kind"]
	content["metadata"] = kept.on(metadata)
	return content, nil
}

// Overflow reports whether an object would be partial in the hub, and which of
// its fields holds most of what would have to be kept.
func (h *Hub) Overflow(obj schema.Object) (bulk fieldpath.Path, overflows bool) {
	kept := readKept(obj)
	converted, err := h.convert(obj, h.name, &kept)
	if err != nil || !IsPartial(converted) {
		return nil, false
	}
	if w := h.inward[apiVersionOf(obj)]; w != nil {
		bulk = kept.Versions[versionOf(w.from)].bulk(w.from.Structure)
	}
	return bulk, true
}

func apiVersionOf(obj schema.Object) string {
	apiVersion, _ := obj["apiVersion"].(string)
	return apiVersion
}

// convert puts back what was kept for the version that it leads to, and keeps what the way back would not bring.
func (w *way) convert(original schema.Object, kept *kept) schema.Object {
	converted := w.plainly(original)
	if d := kept.take(versionOf(w.to)); d != nil {
		d.restoreFields(converted)
		converted = schema.Content(converted)
		fit(w.to, converted)
	}
	kept.put(versionOf(w.from), w.back.diff(nil, w.from.Structure, w.back.plainly(converted), original))
	return converted
}

func versionOf(v *schema.Version) string {
	_, name, _ := strings.Cut(v.APIVersion, "/")
	return name
}

// plainly converts a copy by rules and schema alone. It fills in the defaults,
// as the API server would before the way back, where they would look like an edit.
func (w *way) plainly(content schema.Object) schema.Object {
	content = runtime.DeepCopyJSON(content)
	_, _ = w.rules.Apply(content) // What a rule fails to move is kept, like all that has no place.
	fit(w.to, content)
	w.to.Default(content)
	return content
}

// hides reports whether the version that the way starts from has nothing that
// stands for a path of the one that it leads to.
func (w *way) hides(path fieldpath.Path) bool {
	source, _ := Follow(w.back.declared, path)
	return w.from.NodeAt(source) == nil
}
