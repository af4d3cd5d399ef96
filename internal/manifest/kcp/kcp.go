// Package kcp translates between CRDs and kcp's APIResourceSchemas. Schemas
// pass through undecoded, so that a keyword from a newer Kubernetes survives.
package kcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/opencontainers/go-digest"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// The kind that the loader reads as a CRD.
const (
	apiVersion = "apis.kcp.io/v1alpha1"
	SchemaKind = "APIResourceSchema"
)

// restAnnotation carries what kcp has no field for, so that a round trip loses nothing.
const restAnnotation = "crdpm.dev/crd-v1"

type rest struct {
	SelectableFields map[string]json.RawMessage        `json:"selectableFields,omitempty"`
	Service          *apiextensionsv1.ServiceReference `json:"service,omitempty"`
}

// A Definition has the fields of both kinds, which differ in little but where a version's schema is.
type Definition struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            struct {
		Group          string                                        `json:"group"`
		Names          apiextensionsv1.CustomResourceDefinitionNames `json:"names"`
		Scope          string                                        `json:"scope"`
		Versions       []version                                     `json:"versions"`
		Conversion     *apiextensionsv1.CustomResourceConversion     `json:"conversion,omitempty"`
		NameValidation string                                        `json:"nameValidation,omitempty"`
	} `json:"spec"`
}

type version struct {
	Name                     string                                           `json:"name"`
	Served                   *bool                                            `json:"served"`
	Storage                  bool                                             `json:"storage"`
	Deprecated               bool                                             `json:"deprecated,omitempty"`
	DeprecationWarning       *string                                          `json:"deprecationWarning,omitempty"`
	Schema                   json.RawMessage                                  `json:"schema,omitempty"`
	Subresources             apiextensionsv1.CustomResourceSubresources       `json:"subresources,omitzero"`
	AdditionalPrinterColumns []apiextensionsv1.CustomResourceColumnDefinition `json:"additionalPrinterColumns,omitempty"`
	SelectableFields         json.RawMessage                                  `json:"selectableFields,omitempty"`
}

type wrappedSchema struct {
	Schema json.RawMessage `json:"openAPIV3Schema,omitempty"`
}

// ToCRD returns the JSON of the CRD that an APIResourceSchema means. It modifies d.
func (d *Definition) ToCRD() (_ []byte, err error) {
	spec := &d.Spec
	if !strings.Contains(spec.Group, ".") {
		return nil, fmt.Errorf("its group %q has no dot, as only Kubernetes' own may: it cannot be a CRD", spec.Group)
	}
	var r rest
	if carried := d.Metadata.Annotations[restAnnotation]; carried != "" {
		if err := json.Unmarshal([]byte(carried), &r); err != nil {
			return nil, fmt.Errorf("the annotation %s: %w", restAnnotation, err)
		}
	}
	d.APIVersion = apiextensionsv1.SchemeGroupVersion.String()
	d.Kind = "CustomResourceDefinition"
	d.Metadata.Name, spec.NameValidation = spec.Names.Plural+"."+spec.Group, ""
	maps.DeleteFunc(d.Metadata.Annotations, func(key, _ string) bool { return key == "kcp.io/cluster" || key == "kcp.io/path" })
	for i := range spec.Versions {
		v := &spec.Versions[i]
		v.Served = cmp.Or(v.Served, new(true))
		if v.SelectableFields == nil {
			v.SelectableFields = r.SelectableFields[v.Name]
		}
		if v.Schema, err = json.Marshal(wrappedSchema{v.Schema}); err != nil {
			return nil, err
		}
	}
	switch c := spec.Conversion; {
	case c == nil:
	case c.Strategy == apiextensionsv1.NoneConverter:
		spec.Conversion = nil
	case r.Service != nil && c.Webhook != nil && c.Webhook.ClientConfig != nil &&
		ptr.Deref(c.Webhook.ClientConfig.URL, "") == urlOf(r.Service):
		c.Webhook.ClientConfig.Service, c.Webhook.ClientConfig.URL = r.Service, nil
	}
	return json.Marshal(d)
}

// An Export is kcp's APIExport, which offers some schemas to other workspaces.
type Export struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            struct {
		LatestResourceSchemas []string `json:"latestResourceSchemas"`
	} `json:"spec"`
}

var notInPrefix = regexp.MustCompile(`[^a-z0-9]+`)

// FromCRDs returns an APIResourceSchema for the JSON of each CRD of a release,
// their APIExport, and what will work otherwise in kcp.
func FromCRDs(export, release string, crds [][]byte) (schemas []*Definition, _ *Export, warnings []string, _ error) {
	x := &Export{TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: "APIExport"}, Metadata: metav1.ObjectMeta{Name: export}}
	for _, crd := range crds {
		d := &Definition{}
		if err := json.Unmarshal(crd, d); err != nil {
			return nil, nil, nil, err
		}
		differences, err := d.fromCRD()
		if err != nil {
			return nil, nil, nil, fmt.Errorf("CRD %s: %w", d.Metadata.Name, err)
		}
		for _, difference := range differences {
			warnings = append(warnings, d.Metadata.Name+": "+difference)
		}
		// A schema is immutable in kcp, so other content needs another name.
		prefix := notInPrefix.ReplaceAllString(strings.ToLower(release), "-") + "-" + digest.FromBytes(crd).Encoded()[:8]
		d.Metadata.Name = prefix + "." + d.Metadata.Name
		schemas = append(schemas, d)
		x.Spec.LatestResourceSchemas = append(x.Spec.LatestResourceSchemas, d.Metadata.Name)
	}
	return schemas, x, warnings, nil
}

var versionName = regexp.MustCompile(`^v[1-9][0-9]*([a-z]+[1-9][0-9]*)?$`)

func (d *Definition) fromCRD() (warnings []string, _ error) {
	d.APIVersion, d.Kind = apiVersion, SchemaKind
	spec, r := &d.Spec, rest{SelectableFields: map[string]json.RawMessage{}}
	spec.Names.Singular = cmp.Or(spec.Names.Singular, strings.ToLower(spec.Names.Kind))
	spec.Names.ListKind = cmp.Or(spec.Names.ListKind, spec.Names.Kind+"List")
	for i := range spec.Versions {
		v := &spec.Versions[i]
		if !versionName.MatchString(v.Name) {
			return nil, fmt.Errorf("kcp has no versions named like %q, only like v1 or v2beta1", v.Name)
		}
		var wrapped wrappedSchema
		if err := json.Unmarshal(v.Schema, &wrapped); err != nil {
			return nil, err
		}
		v.Schema, v.Served = wrapped.Schema, cmp.Or(v.Served, new(false))
		if v.SelectableFields != nil {
			r.SelectableFields[v.Name], v.SelectableFields = v.SelectableFields, nil
			warnings = append(warnings, "kcp will not select objects of "+v.Name+" by its selectableFields")
		}
	}
	switch c := spec.Conversion; {
	case c == nil && len(spec.Versions) > 1:
		spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.NoneConverter}
	case c != nil && c.Webhook != nil && c.Webhook.ClientConfig != nil && c.Webhook.ClientConfig.Service != nil:
		config := c.Webhook.ClientConfig
		r.Service, config.Service, config.URL = config.Service, nil, new(urlOf(config.Service))
		warnings = append(warnings, "kcp has no Services: check that it can reach the conversion webhook at "+*config.URL)
	}
	if len(r.SelectableFields) == 0 && r.Service == nil {
		return nil, nil
	}
	carried, err := json.Marshal(r)
	metav1.SetMetaDataAnnotation(&d.Metadata, restAnnotation, string(carried))
	return warnings, err
}

func urlOf(s *apiextensionsv1.ServiceReference) string {
	return "https://" + net.JoinHostPort(s.Name+"."+s.Namespace+".svc", strconv.Itoa(int(ptr.Deref(s.Port, 443)))) + ptr.Deref(s.Path, "")
}
