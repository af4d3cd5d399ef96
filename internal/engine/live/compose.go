package live

import (
	"cmp"
	"crypto/x509"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// Compose returns the CRD to write: the published one, marked, and with what
// must survive of the current one, which may be nil.
//
// An API version that the release lacks is kept, no longer served. Objects may
// be stored in it and their managedFields may name it, and either would make
// them unusable if it were gone.
func Compose(published *Definition, current *CRD, m Marks, placed *v1alpha1.ConversionWebhook) (_ *CRD, kept []string) {
	target := &Definition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: m.On(&published.ObjectMeta),
		Spec:       published.Spec,
	}
	spec := &target.Spec
	spec.Versions, spec.Conversion = slices.Clone(spec.Versions), spec.Conversion.DeepCopy()
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(spec)
	// The controller's own webhook has said where it is.
	if hook := crd.Webhook(spec); hook != nil && !convert.ServesOld(published) {
		place(hook, current, placed)
	}
	if current == nil {
		return New(target, m), nil
	}

	// The very write that stops serving a version records that, so that no crash can make a later run forget the migration.
	ended := retired(current.Annotations)
	for _, v := range current.Spec.Versions {
		now := crd.Version(&published.Spec, v.Name)
		if v.Served && (now == nil || !now.Served) {
			ended = append(ended, v.Name)
		}
		if now != nil {
			continue
		}
		v.Served, v.Storage = false, false
		if current.Spec.PreserveUnknownFields {
			// Without the flag its own schema would prune what is stored in it, if the server took that schema at all.
			v.Schema = &apiextensionsv1.CustomResourceValidation{
				OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
			}
		}
		spec.Versions, kept = append(spec.Versions, v), append(kept, v.Name)
	}
	target.Annotations = retiring(target.Annotations, ended...)
	// This is what the API server will note.
	target.Status.StoredVersions = current.Status.StoredVersions
	if storage := current.Storage().Name; !slices.Contains(current.Status.StoredVersions, storage) {
		target.Status.StoredVersions = append(slices.Clone(current.Status.StoredVersions), storage)
	}
	return New(target, m), kept
}

// place gives a publisher's webhook the cluster's caBundle, and points it at where the owner runs it.
func place(hook *apiextensionsv1.WebhookClientConfig, current *CRD, at *v1alpha1.ConversionWebhook) {
	switch {
	case at != nil && len(at.CABundle) > 0:
		hook.CABundle = at.CABundle
	case current != nil && current.Webhook() != nil && HoldsCertificate(current.Webhook().CABundle):
		hook.CABundle = current.Webhook().CABundle
	case !HoldsCertificate(hook.CABundle):
		hook.CABundle = nil // A placeholder would keep the CRD from being established.
	}
	switch {
	case at == nil:
	case at.Service == nil:
		hook.Service, hook.URL = nil, &at.URL
	default:
		service := cmp.Or(hook.Service, &apiextensionsv1.ServiceReference{})
		service.Namespace, service.Name = at.Service.Namespace, at.Service.Name
		if at.Service.Path != "" {
			service.Path = &at.Service.Path
		}
		if at.Service.Port != 0 {
			service.Port = &at.Service.Port
		}
		hook.Service, hook.URL = service, nil
	}
	if hook.Service != nil {
		apiextensionsv1.SetDefaults_ServiceReference(hook.Service) // The live one has its port.
	}
}

// HoldsCertificate tells a caBundle from a placeholder.
func HoldsCertificate(pem []byte) bool { return x509.NewCertPool().AppendCertsFromPEM(pem) }
