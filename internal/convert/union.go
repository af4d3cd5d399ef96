package convert

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

type props = apiextensionsv1.JSONSchemaProps

// Union returns a schema that keeps whatever any of the old and new ones keeps,
// and checks little but types. It has the old defaults, so that objects read as
// before, except those that would put a value back where a rule took it from.
// Objects are read through one version. The target may be nil.
func Union(old, target *apiextensionsv1.CustomResourceDefinition, through string, sources []fieldpath.Path) *props {
	return unionBuilder{sources: sources}.all(old, target, through)
}

// WritableUnion is Union for an API server that is to write by it. It has no type
// for a list that loses its keys, or the server would forget who manages each item.
func WritableUnion(old, target *apiextensionsv1.CustomResourceDefinition, through string, sources []fieldpath.Path) *props {
	return unionBuilder{sources: sources, writable: true}.all(old, target, through)
}

func (u unionBuilder) all(old, target *apiextensionsv1.CustomResourceDefinition, through string) *props {
	var nodes []node
	for _, p := range schemas(old, through) {
		nodes = append(nodes, node{p, true})
	}
	if target != nil {
		for _, p := range schemas(target, "") {
			nodes = append(nodes, node{p, false})
		}
	}
	union := u.unite(nodes, nil)
	if old.Spec.PreserveUnknownFields {
		union.XPreserveUnknownFields = new(true)
	}
	return &union
}

// schemas returns those of the versions in which a CRD's objects can be written or stored, the named one first.
func schemas(def *apiextensionsv1.CustomResourceDefinition, first string) (all []*props) {
	for _, v := range def.Spec.Versions {
		switch root := crd.Schema(&v, nil); {
		case root == nil:
			all = append(all, &props{Type: "object", XPreserveUnknownFields: new(true)})
		case v.Name == first:
			all = slices.Insert(all, 0, root)
		case v.Served || v.Storage || slices.Contains(def.Status.StoredVersions, v.Name):
			all = append(all, root)
		}
	}
	return all
}

type node struct {
	*props
	old bool
}

func (n node) open() bool { return crd.IsOpen(n.props) }

// anything stands for what an open node keeps without naming it.
var anything = node{props: &props{XPreserveUnknownFields: new(true), Nullable: true}}

type unionBuilder struct {
	sources  []fieldpath.Path
	writable bool
}

func (u unionBuilder) unite(nodes []node, at fieldpath.Path) (p props) {
	first := nodes[0]
	p.Nullable = slices.ContainsFunc(nodes, func(n node) bool { return n.Nullable })
	if first.old && !slices.ContainsFunc(u.sources, at.Covers) {
		p.Default = first.Default
	}
	agree := func(same func(n node) bool) bool {
		return !slices.ContainsFunc(nodes, func(n node) bool { return !same(n) })
	}
	if !agree(func(n node) bool { return n.Type == first.Type && n.XIntOrString == first.XIntOrString }) {
		p.XPreserveUnknownFields = new(true)
		return p
	}
	p.Type, p.XIntOrString = first.Type, first.XIntOrString
	if !agree(func(n node) bool {
		return n.XEmbeddedResource == first.XEmbeddedResource && (n.AdditionalProperties == nil) == (first.AdditionalProperties == nil)
	}) {
		p.XPreserveUnknownFields = new(true)
		return p
	}
	p.XEmbeddedResource = first.XEmbeddedResource
	if slices.ContainsFunc(nodes, node.open) {
		p.XPreserveUnknownFields = new(true)
	}
	if agree(func(n node) bool { return ptr.Equal(n.XMapType, first.XMapType) }) {
		p.XMapType = first.XMapType
	}
	u.uniteChildren(&p, nodes, at)
	if agree(func(n node) bool {
		return ptr.Equal(n.XListType, first.XListType) && slices.Equal(n.XListMapKeys, first.XListMapKeys)
	}) {
		u.keepMerging(&p, first.props, at)
	}
	if u.writable && p.XListType == nil && !agree(func(n node) bool { return ptr.Deref(n.XListType, "atomic") == "atomic" }) {
		return props{XPreserveUnknownFields: new(true), Nullable: p.Nullable, Default: p.Default}
	}
	return p
}

func (u unionBuilder) uniteChildren(p *props, nodes []node, at fieldpath.Path) {
	below := func(step fieldpath.Step) *props {
		var children []node
		for _, n := range nodes {
			if c := crd.Child(n.props, step); c != nil {
				children = append(children, node{c, n.old})
			} else if n.open() || step == fieldpath.Values {
				children = append(children, anything)
			}
		}
		return new(u.unite(children, at.Child(step)))
	}
	if p.Type == "array" {
		p.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: below(fieldpath.Items)}
	}
	if nodes[0].AdditionalProperties != nil {
		p.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: below(fieldpath.Values)}
		return
	}
	for _, n := range nodes {
		for name := range n.Properties {
			if _, done := p.Properties[name]; done {
				continue
			}
			if p.Properties == nil {
				p.Properties = map[string]props{}
			}
			if implicit, ok := schema.Envelope[name]; ok && (len(at) == 0 || p.XEmbeddedResource) {
				p.Properties[name] = props{Type: implicit}
				continue
			}
			p.Properties[name] = *below(fieldpath.Field(name))
		}
	}
}

// keepMerging leaves a list with the keys that its field managers know it by, where they stay as they are.
func (u unionBuilder) keepMerging(p, like *props, at fieldpath.Path) {
	if p.Items == nil || p.Items.Schema.Type == "" || p.Items.Schema.Nullable ||
		p.Items.Schema.Type == "object" && len(like.XListMapKeys) == 0 || p.Items.Schema.Type == "array" {
		return
	}
	item := p.Items.Schema
	for _, key := range like.XListMapKeys {
		if field := item.Properties[key]; field.Type == "" || field.Nullable ||
			slices.ContainsFunc(u.sources, at.Child(fieldpath.Items).Child(fieldpath.Field(key)).Covers) {
			return
		}
	}
	p.XListType = like.XListType
	p.XListMapKeys = like.XListMapKeys
	item.Required = like.XListMapKeys
}
