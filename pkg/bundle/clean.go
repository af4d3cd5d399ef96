package bundle

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/text/plainjson"
	"github.com/crdpm/crdpm/internal/text/suggest"
)

var (
	kinds = []string{crdKind, policyKind, bindingKind}
	// apiVersions lists what each kind may be written in, the current one first.
	apiVersions = map[string][]string{
		crdKind:     {apiextensionsv1.SchemeGroupVersion.String(), apiextensionsv1beta1.SchemeGroupVersion.String()},
		policyKind:  policyVersions,
		bindingKind: policyVersions,
	}
	policyVersions = []string{admissionv1.GroupName + "/v1", admissionv1.GroupName + "/v1beta1", admissionv1.GroupName + "/v1alpha1"}

	serverFields = []string{
		"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "finalizers", "generation",
		"managedFields", "namespace", "ownerReferences", "resourceVersion", "selfLink", "uid",
	}
	installerPrefixes = []string{"crdpm.dev/", "meta.helm.sh/"}
	installerKeys     = []string{
		"kubectl.kubernetes.io/last-applied-configuration",
		"argocd.argoproj.io/tracking-id",
		"helm.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/namespace",
		"kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace",
	}
)

// belongs reports whether o is, or was meant to be, of a kind that a bundle
// holds. A slip in apiVersion or kind must not pass for another kind.
func belongs(o manifest.Object) bool {
	group, _, _ := strings.Cut(o.APIVersion, "/")
	if o.Kind == crdKind || group == apiextensionsv1.GroupName {
		return true
	}
	if group == admissionv1.GroupName {
		_, near := suggest.Nearest(o.Kind, kinds)
		return near
	}
	_, near := suggest.Nearest(group, []string{admissionv1.GroupName})
	return near && slices.Contains(kinds, o.Kind)
}

// canonical returns o as a bundle holds it.
func canonical(o manifest.Object) (manifest.Object, error) {
	o.Namespace = ""
	if err := checkIdentity(o); err != nil {
		return o, err
	}
	o, err := clean(o)
	if err != nil || o.APIVersion != apiextensionsv1beta1.SchemeGroupVersion.String() {
		return o, err
	}
	if o, err = convertV1beta1(o); err != nil {
		return o, err
	}
	return clean(o)
}

func checkIdentity(o manifest.Object) error {
	versions, known := apiVersions[o.Kind]
	switch {
	case !known:
		if meant, ok := suggest.Nearest(o.Kind, kinds); ok {
			return o.Errorf("unknown kind: did you mean %q?", meant)
		}
		return o.Errorf("unknown kind in %q: the file may be cut off", o.APIVersion)
	case !slices.Contains(versions, o.APIVersion):
		return o.Errorf("unknown apiVersion %q: did you mean %q?", o.APIVersion, versions[0])
	}
	return checkName(o)
}

func checkName(o manifest.Object) error {
	switch {
	case o.Name == "":
		return o.Errorf("has no metadata.name: add it, or check that the file is not cut off")
	case len(validation.IsDNS1123Subdomain(o.Name)) > 0:
		return o.Errorf("metadata.name must be a DNS name: at most 253 lower-case letters, digits, dashes and dots")
	}
	return nil
}

// clean strips what a server or an installer added to o. It leaves the spec,
// which is nearly all of a CRD, undecoded.
func clean(o manifest.Object) (manifest.Object, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(o.JSON, &fields); err != nil {
		return o, o.Errorf("%w", err)
	}
	var metadata map[string]any
	err := decodeExactly(fields["metadata"], &metadata)
	if err != nil {
		return o, o.Errorf("metadata: %w", err)
	}
	cleanMetadata(metadata)
	written := fields["metadata"]
	if fields["metadata"], err = plainjson.Marshal(metadata); err != nil {
		return o, o.Errorf("metadata: %w", err)
	}
	if fields["status"] == nil && bytes.Equal(fields["metadata"], written) {
		return o, nil
	}
	delete(fields, "status")
	if o.JSON, err = plainjson.Marshal(fields); err != nil {
		return o, o.Errorf("%w", err)
	}
	return o, nil
}

func cleanMetadata(metadata map[string]any) {
	for _, field := range serverFields {
		delete(metadata, field)
	}
	for _, field := range []string{"labels", "annotations"} {
		marks, isMap := metadata[field].(map[string]any)
		maps.DeleteFunc(marks, func(key string, _ any) bool { return isInstallerMark(key) })
		if metadata[field] == nil || isMap && len(marks) == 0 {
			delete(metadata, field)
		}
	}
}

func isInstallerMark(key string) bool {
	return slices.Contains(installerKeys, key) ||
		slices.ContainsFunc(installerPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// decodeExactly decodes JSON and keeps the digits of every number.
func decodeExactly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}
