package live

import (
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdpm/crdpm/internal/schema/crd"
)

// Applied returns what a manifest makes of the current CRD, which may be nil, when that CRD's
// installer applies it on the server's side. What only others have set stays.
func Applied(manifest *Definition, current *CRD) *CRD {
	target := &Definition{
		TypeMeta: manifest.TypeMeta, Spec: manifest.Spec,
		ObjectMeta: metav1.ObjectMeta{Name: manifest.Name, Labels: manifest.Labels, Annotations: manifest.Annotations},
	}
	spec := &target.Spec
	spec.Conversion = spec.Conversion.DeepCopy()
	if current != nil {
		// Without its approval no CRD of a protected group could be created, so that is the installer's own.
		kept := maps.Clone(current.Annotations)
		delete(kept, apiextensionsv1.KubeAPIApprovedAnnotation)
		target.Labels, target.Annotations = labels.Merge(current.Labels, target.Labels), labels.Merge(kept, target.Annotations)
		target.Status.StoredVersions = current.Status.StoredVersions
		if current.Webhook() != nil {
			spec.Conversion = current.conversionUnder(spec)
		}
	}
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(spec)
	if hook := crd.Webhook(spec); hook != nil && hook.Service != nil {
		apiextensionsv1.SetDefaults_ServiceReference(hook.Service)
	}
	return New(target, Marks{})
}

// conversionUnder returns the conversion of a CRD that has a webhook, once a spec is applied over it.
func (c *CRD) conversionUnder(spec *apiextensionsv1.CustomResourceDefinitionSpec) *apiextensionsv1.CustomResourceConversion {
	ownedBy := func(installer bool) bool {
		return slices.ContainsFunc(c.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
			return ownsOfSpec(&e, "conversion") && ownsOfSpec(&e, "versions") == installer
		})
	}
	switch hook := crd.Webhook(spec); {
	case spec.Conversion == nil && !ownedBy(true):
		return c.Spec.Conversion.DeepCopy()
	case hook != nil && len(hook.CABundle) == 0 && ownedBy(false):
		hook.CABundle = c.Webhook().CABundle
	case hook == nil && ownedBy(false):
		// An injector's caBundle is left behind, which the API server refuses.
		left := &apiextensionsv1.WebhookConversion{ClientConfig: &apiextensionsv1.WebhookClientConfig{CABundle: c.Webhook().CABundle}}
		return &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.NoneConverter, Webhook: left}
	}
	return spec.Conversion
}

// WithoutWebhook returns the CRD as if its versions were only names for the same data.
func (c *CRD) WithoutWebhook() *CRD {
	def := *c.Stored
	def.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.NoneConverter}
	return New(&def, c.Marks)
}
