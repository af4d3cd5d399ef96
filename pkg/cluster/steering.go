package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/solver"
)

// A steering tells whose requirements bear on the selection.
type steering struct {
	// selectors and ignored are by export.
	selectors  map[string]labels.Selector
	ignored    map[string][]string
	namespaces map[string]map[string]string
}

func newSteering(objects Objects) steering {
	s := steering{map[string]labels.Selector{}, map[string][]string{}, map[string]map[string]string{}}
	maps.Copy(s.namespaces, objects.Namespaces)
	for i := range objects.Extensions {
		extension := &objects.Extensions[i]
		s.ignored[extension.Name] = extension.Spec.IgnoreRequirements
		// A selector that makes no sense is the CrdExtension's fault, and is told there.
		if selector, err := selectorOf(&extension.Spec); err == nil && !selector.Empty() {
			s.selectors[extension.Name] = selector
		}
	}
	return s
}

// steering reads the cluster's namespaces only if some export selects among them.
func (e *Engine) steering(ctx context.Context, objects Objects) (steering, error) {
	s := newSteering(objects)
	if len(s.selectors) == 0 {
		return s, nil
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	list, err := e.metadata.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return s, nil // This server has none.
	} else if err != nil {
		return s, fmt.Errorf("listing namespaces, for spec.requirementNamespaceSelector: %w", err)
	}
	for _, namespace := range list.Items {
		s.namespaces[namespace.Name] = namespace.Labels
	}
	return s, nil
}

// excludes says why a requirement is only judged, or is empty if it steers.
func (s steering) excludes(r *v1alpha1.APIRequirement) string {
	if slices.Contains(s.ignored[r.Spec.Export], r.Namespace+"/"+storedName(r)) {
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

// A bystander is a requirement that is only judged.
type bystander struct {
	solver.Requirement
	why string
	// err is set where it is malformed.
	err error
}

// judge tells how the bystander fares with what is installed.
func (b *bystander) judge(in *solver.Installed) (_ Unsatisfied, satisfied bool) {
	if b.err != nil {
		return malformed(&b.Requirement, b.err), false
	}
	message := fmt.Sprintf("%s needs %s, and %s. It is only judged, since the CrdExtension %s.",
		b.String(), b.Need, describeInstalled(b.Export, in), b.why)
	return Unsatisfied{b.String(), b.Export, []string{}, message, message}, in.Meets(&b.Need)
}
