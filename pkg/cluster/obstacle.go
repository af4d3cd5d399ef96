package cluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/solver"
)

// obstacleOf tells the solver of the findings that block one candidate.
func obstacleOf(blocking []v1alpha1.Finding) solver.Obstacle {
	o := solver.Obstacle{Reason: blocking[0].Message}
	if more := len(blocking) - 1; more > 0 {
		o.Reason += fmt.Sprintf(" (and %s)", text.Count(more, "more finding"))
	}
	var remedies []string
	for _, f := range blocking {
		remedy := remedyOf(f)
		if remedy == "" {
			return o
		}
		if !slices.Contains(remedies, remedy) {
			remedies = append(remedies, remedy)
		}
	}
	o.Remedy = strings.Join(remedies, ", and ")
	return o
}

// remedyOf never advises what would lose data. It is empty where only another release helps.
func remedyOf(f v1alpha1.Finding) string {
	switch f.Type {
	case v1alpha1.FindingNameConflict:
		return "free the name that " + f.CRD + " needs"
	case v1alpha1.FindingUnmanaged:
		return "leave these CRDs to their installer, and remove the CrdExtension"
	default:
		return ""
	}
}
