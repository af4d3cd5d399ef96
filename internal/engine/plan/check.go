package plan

import (
	"slices"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/diff"
)

// A Check is what applying some manifests would do. No list is nil.
type Check struct {
	CRDs     []CheckedCRD       `json:"crds"`
	Findings []v1alpha1.Finding `json:"findings"`

	// Objects counts the custom objects among the manifests.
	Objects int `json:"-"`
	// Unanswered is why watchers could not be looked for, or nil. Without a finding that blocks, there is then no answer.
	Unanswered error `json:"-"`
}

// A CheckedCRD is one of the manifests.
type CheckedCRD struct {
	CRD string `json:"crd"`
	// Action is Create, Update or Unchanged.
	Action  Action        `json:"action"`
	Changes []diff.Change `json:"changes"`
}

// Unchanged is the Action of a manifest that the cluster has already.
const Unchanged Action = "Unchanged"

// OK reports whether nothing blocks.
func (c *Check) OK() bool {
	return !slices.ContainsFunc(c.Findings, func(f v1alpha1.Finding) bool { return f.Blocking })
}
