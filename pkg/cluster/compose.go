package cluster

import (
	"crypto/x509"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/crd"
)

// compose returns the CRD to write: the published one, marked, and with what
// must survive of the live one, which may be nil.
//
// An API version that the release lacks is kept, no longer served. Objects may
// be stored in it and their managedFields may name it, and either would make
// them unusable if it were gone.
func compose(published *definition, live *liveCRD, m marks) (target *definition, kept []string) {
	target = &definition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: m.on(&published.ObjectMeta),
		Spec:       published.Spec,
	}
	spec := &target.Spec
	spec.Versions, spec.Conversion = slices.Clone(spec.Versions), spec.Conversion.DeepCopy()
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(spec)

	webhook := crd.Webhook(spec)
	if webhook != nil && !holdsCertificate(webhook.CABundle) {
		webhook.CABundle = nil // A placeholder would keep the CRD from being established.
	}
	if live == nil {
		return target, nil
	}
	if injected := crd.Webhook(&live.Spec); webhook != nil && injected != nil && holdsCertificate(injected.CABundle) {
		webhook.CABundle = injected.CABundle
	}
	for _, v := range live.Spec.Versions {
		if !slices.ContainsFunc(published.Spec.Versions, func(p apiextensionsv1.CustomResourceDefinitionVersion) bool { return p.Name == v.Name }) {
			v.Served, v.Storage = false, false
			spec.Versions, kept = append(spec.Versions, v), append(kept, v.Name)
		}
	}
	return target, kept
}

func holdsCertificate(bundle []byte) bool { return x509.NewCertPool().AppendCertsFromPEM(bundle) }
