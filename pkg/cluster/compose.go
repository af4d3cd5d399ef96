package cluster

import (
	"cmp"
	"crypto/x509"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// compose returns the CRD to write: the published one, marked, and with what
// must survive of the live one, which may be nil.
//
// An API version that the release lacks is kept, no longer served. Objects may
// be stored in it and their managedFields may name it, and either would make
// them unusable if it were gone.
func compose(published *definition, live *liveCRD, m marks, placed *v1alpha1.ConversionWebhook) (target *definition, kept []string) {
	target = &definition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: m.on(&published.ObjectMeta),
		Spec:       published.Spec,
	}
	spec := &target.Spec
	spec.Versions, spec.Conversion = slices.Clone(spec.Versions), spec.Conversion.DeepCopy()
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(spec)

	webhook := crd.Webhook(spec)
	if servesOld(published) {
		webhook = nil // It is the controller's, which has said where it is.
	}
	if webhook != nil && webhook.Service != nil {
		apiextensionsv1.SetDefaults_ServiceReference(webhook.Service) // The live one has its port.
	}
	if webhook != nil && !holdsCertificate(webhook.CABundle) {
		webhook.CABundle = nil // A placeholder would keep the CRD from being established.
	}
	if live != nil {
		if injected := crd.Webhook(&live.Spec); webhook != nil && injected != nil && holdsCertificate(injected.CABundle) {
			webhook.CABundle = injected.CABundle
		}
	}
	if webhook != nil && placed != nil {
		place(webhook, placed)
	}
	if live == nil {
		return target, nil
	}
	for _, v := range live.Spec.Versions {
		if crd.Version(&published.Spec, v.Name) == nil {
			v.Served, v.Storage = false, false
			if live.Spec.PreserveUnknownFields {
				// Without the flag its own schema would prune what is stored in it, if the server took that schema at all.
				v.Schema = &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				}
			}
			spec.Versions = append(spec.Versions, v)
			kept = append(kept, v.Name)
		}
	}
	noteRetired(target, live)
	return target, kept
}

// place points a webhook at where the cluster's owner runs it.
func place(webhook *apiextensionsv1.WebhookClientConfig, at *v1alpha1.ConversionWebhook) {
	if len(at.CABundle) > 0 {
		webhook.CABundle = at.CABundle
	}
	if at.Service == nil {
		webhook.Service, webhook.URL = nil, &at.URL
		return
	}
	service := cmp.Or(webhook.Service, &apiextensionsv1.ServiceReference{})
	service.Namespace, service.Name = at.Service.Namespace, at.Service.Name
	if at.Service.Path != "" {
		service.Path = &at.Service.Path
	}
	if at.Service.Port != 0 {
		service.Port = &at.Service.Port
	}
	apiextensionsv1.SetDefaults_ServiceReference(service)
	webhook.Service, webhook.URL = service, nil
}

// noteRetired records which versions stop being served in the very write that
// stops them, so that no crash can make a later run forget their migration. It
// also predicts the stored versions, as the API server will note them.
func noteRetired(target *definition, live *liveCRD) {
	retire(target, retiredOf(live.definition)...)
	for _, v := range live.Spec.Versions {
		if v.Served && !crd.Version(&target.Spec, v.Name).Served {
			retire(target, v.Name)
		}
	}
	target.Status.StoredVersions = live.Status.StoredVersions
	if storage := crd.Storage(&live.Spec); !slices.Contains(live.Status.StoredVersions, storage) {
		target.Status.StoredVersions = append(slices.Clone(live.Status.StoredVersions), storage)
	}
}

func retiredOf(def *definition) []string {
	return strings.FieldsFunc(def.Annotations[retiredAnnotation], func(r rune) bool { return r == ',' })
}

func retire(target *definition, names ...string) {
	if all := slices.Sorted(slices.Values(append(retiredOf(target), names...))); len(all) > 0 {
		target.Annotations[retiredAnnotation] = strings.Join(slices.Compact(all), ",")
	}
}

func holdsCertificate(bundle []byte) bool { return x509.NewCertPool().AppendCertsFromPEM(bundle) }
