package declared

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// A Steering tells whose requirements bear on the selection.
type Steering struct {
	// selectors and ignored are by export.
	selectors  map[string]labels.Selector
	ignored    map[string][]string
	namespaces map[string]map[string]string
}

// Steering returns that of the objects. It asks for the labels of the cluster's namespaces only if some export selects among them.
func (o Objects) Steering(namespaces func() (map[string]map[string]string, error)) (Steering, error) {
	s := Steering{map[string]labels.Selector{}, map[string][]string{}, map[string]map[string]string{}}
	for i := range o.Extensions {
		extension := &o.Extensions[i]
		s.ignored[extension.Name] = extension.Spec.IgnoreRequirements
		// A selector that makes no sense is the CrdExtension's fault, and is told there.
		if selector, err := selectorOf(&extension.Spec); err == nil && !selector.Empty() {
			s.selectors[extension.Name] = selector
		}
	}
	if len(s.selectors) == 0 {
		return s, nil
	}
	inCluster, err := namespaces()
	if err != nil {
		return s, fmt.Errorf("listing namespaces, for spec.requirementNamespaceSelector: %w", err)
	}
	maps.Copy(s.namespaces, o.Namespaces)
	maps.Copy(s.namespaces, inCluster)
	return s, nil
}

// Excludes says why a requirement is only judged, or is empty if it steers.
func (s Steering) Excludes(r *v1alpha1.APIRequirement) string {
	if slices.Contains(s.ignored[r.Spec.Export], strings.TrimSuffix(nameOf(r), storedSuffix)) {
		return "lists it in spec.ignoreRequirements"
	}
	selector := s.selectors[r.Spec.Export]
	if selector != nil && !selector.Matches(labels.Merge(s.namespaces[r.Namespace], labels.Set{corev1.LabelMetadataName: r.Namespace})) {
		return "leaves its namespace out of spec.requirementNamespaceSelector"
	}
	return ""
}

func selectorOf(spec *v1alpha1.CrdExtensionSpec) (labels.Selector, error) {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{}}
	if given := spec.RequirementNamespaceSelector; given != nil {
		for key, value := range given.MatchLabels {
			selector.MatchLabels[key] = string(value)
		}
		for _, e := range given.MatchExpressions {
			selector.MatchExpressions = append(selector.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: e.Key, Operator: metav1.LabelSelectorOperator(e.Operator), Values: e.Values})
		}
	}
	return metav1.LabelSelectorAsSelector(selector)
}
