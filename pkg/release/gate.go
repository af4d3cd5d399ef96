package release

import "github.com/crdpm/crdpm/pkg/fieldpath"

// A FeatureGate names fields of one CRD in the experimental channel. Those of
// one name make one gate. Its JSON form is part of the artifact format.
type FeatureGate struct {
	Name string `json:"name"`
	CRD  string `json:"crd"`
	// Paths hold the root for the whole CRD.
	Paths []fieldpath.Path `json:"paths"`
}
