package guard

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/text"
)

// BrokenGlass says for which of the CRDs somebody has turned the guard off. It is empty if for none.
func BrokenGlass(crds []metav1.PartialObjectMetadata) string {
	var broken []string
	for _, crd := range crds {
		if crd.Annotations[BreakGlass] == "true" {
			broken = append(broken, crd.Name)
		}
	}
	if len(broken) == 0 {
		return ""
	}
	slices.Sort(broken)
	return fmt.Sprintf("The guard is off for %s, until the annotation %s is removed.", text.List(broken, 5), BreakGlass)
}
