package release

import "strings"

// An Allowance lets one reviewed change through the compatibility gate. Its
// JSON form is part of the artifact format.
type Allowance struct {
	CRD string `json:"crd"`
	// APIVersion is empty for a change to the whole CRD, or to a field in every version.
	APIVersion string `json:"apiVersion,omitempty"`
	// Path is in its canonical form. It is empty for a change that is not in a schema.
	Path   string `json:"path,omitempty"`
	Reason string `json:"reason"`
}

// Subject says what is allowed to change, as in "widgets.example.com v1 .spec.size".
func (a Allowance) Subject() string {
	return strings.Join(strings.Fields(a.CRD+" "+a.APIVersion+" "+a.Path), " ")
}
