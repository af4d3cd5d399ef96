package release

import (
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// A Need is what a consumer, or a release of another export, asks of an export.
// Its JSON form is part of the artifact format.
type Need struct {
	Export     string     `json:"export"`
	MinVersion Version    `json:"minVersion,omitzero"`
	Constraint Constraint `json:"constraint,omitzero"`
	// Channel demands something only if it is experimental.
	Channel   Channel    `json:"channel,omitempty"`
	Resources []Resource `json:"resources,omitempty"`
	// Source is where a release suggests getting the export. It decides nothing.
	Source string `json:"source,omitempty"`
}

// Equal reports whether two needs are written alike.
func (n Need) Equal(other Need) bool {
	return n.Export == other.Export && n.MinVersion == other.MinVersion && n.Constraint.text == other.Constraint.text &&
		n.Channel == other.Channel && n.Source == other.Source && slices.EqualFunc(n.Resources, other.Resources, Resource.Equal)
}

// String returns a form such as "gateway-api v1.2.0 or later, with HTTPRoute v1".
func (n Need) String() string {
	var parts []string
	if !n.MinVersion.IsZero() {
		parts = append(parts, n.MinVersion.String()+" or later")
	}
	if !n.Constraint.IsZero() {
		parts = append(parts, n.Constraint.String())
	}
	if n.Channel == Experimental {
		parts = append(parts, "in the experimental channel")
	}
	if len(n.Resources) > 0 {
		parts = append(parts, "serving "+text.List(text.Strings(n.Resources), 3))
	}
	return strings.TrimSpace(n.Export + " " + strings.Join(parts, ", "))
}

// A Resource is a kind that is used. It fits where one served version, among
// Versions if there are any, declares all Fields.
type Resource struct {
	// Group may be empty where the export has one CRD of the kind.
	Group    string           `json:"group,omitempty"`
	Kind     string           `json:"kind"`
	Versions []string         `json:"versions,omitempty"`
	Fields   []fieldpath.Path `json:"fields,omitempty"`
	// Optional lets no version of the kind be served.
	Optional bool `json:"optional,omitempty"`
}

// Equal reports whether two resources are written alike.
func (r Resource) Equal(other Resource) bool {
	return r.Group == other.Group && r.Kind == other.Kind && r.Optional == other.Optional &&
		slices.Equal(r.Versions, other.Versions) && slices.EqualFunc(r.Fields, other.Fields, slices.Equal)
}

// Names reports whether the resource can mean that CRD.
func (r Resource) Names(crd *CRD) bool {
	return crd.Kind == r.Kind && (r.Group == "" || r.Group == crd.Group)
}

// Fits reports whether the CRD serves a version that will do.
func (r Resource) Fits(crd *CRD) bool {
	return slices.ContainsFunc(crd.Versions, func(v APIVersion) bool {
		return v.Served && (len(r.Versions) == 0 || slices.Contains(r.Versions, v.Name)) &&
			!slices.ContainsFunc(r.Fields, func(path fieldpath.Path) bool { return !v.Fields.Has(path) })
	})
}

// String returns a form such as "HTTPRoute v1 with .spec.rules[].timeouts".
func (r Resource) String() string {
	s := r.Kind
	if r.Group != "" {
		s += "." + r.Group
	}
	if len(r.Versions) > 0 {
		s += " " + strings.Join(r.Versions, " or ")
	}
	if len(r.Fields) > 0 {
		s += " with " + text.List(text.Strings(r.Fields), 5)
	}
	return s
}

// A Retraction says that a release should not be installed.
type Retraction struct {
	Version Version `json:"version"`
	Reason  string  `json:"reason,omitempty"`
}
