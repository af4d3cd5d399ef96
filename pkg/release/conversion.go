package release

import (
	"slices"

	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// A Conversion says how the fields of a CRD move from one API version to
// another, or within one. Its JSON form is part of the artifact format.
type Conversion struct {
	CRD  string `json:"crd"`
	From string `json:"from"`
	To   string `json:"to"`
	// ServeOld keeps From served, through the controller's webhook.
	ServeOld bool   `json:"serveOld,omitempty"`
	Rules    []Rule `json:"rules,omitempty"`
}

// Equal reports whether two conversions do the same to an object.
func (c Conversion) Equal(other Conversion) bool {
	return c.CRD == other.CRD && c.From == other.From && c.To == other.To && slices.EqualFunc(c.Rules, other.Rules, func(a, b Rule) bool {
		return slices.Equal(a.From, b.From) && slices.Equal(a.To, b.To) && a.Value == b.Value
	})
}

// A Rule moves one field, if it is there.
type Rule struct {
	From fieldpath.Path `json:"from"`
	To   fieldpath.Path `json:"to"`
	// Value is CEL that makes the new value of the old, which is self. Reverse does the opposite.
	Value   string `json:"value,omitempty"`
	Reverse string `json:"reverse,omitempty"`
}
