package testenv

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// A Write is one request, as a mutating webhook meets it.
type Write struct {
	// Unstructured is the object, for the webhook to change.
	*unstructured.Unstructured
	Manager string
	DryRun  bool
}

// ErrDown makes a webhook fail. With any other error, it denies the request.
var ErrDown = errors.New("the webhook is down")

// Mutate sends each write of a group's objects through a webhook, from when it returns.
func (c *Cluster) Mutate(tb testing.TB, group string, mutate func(Write) error) {
	tb.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			return
		}
		response, err := admit(review.Request, mutate)
		if err == nil {
			err = response.Complete(admission.Request{AdmissionRequest: *review.Request})
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		review.Request, review.Response = nil, &response.AdmissionResponse
		_ = json.NewEncoder(w).Encode(review)
	}))
	tb.Cleanup(server.Close)
	ca, _ := json.Marshal(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	hook := fmt.Sprintf(`clientConfig: {url: %q, caBundle: %s}, sideEffects: None, admissionReviewVersions: [v1]`, server.URL, ca)
	c.enforce(tb, group, fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: %s},
		webhooks: [{name: hook.%[1]s, %s, rules: [%s]}, {name: probe.%[1]s, %[2]s, rules: [%[4]s], objectSelector: {matchLabels: {probe: %[1]s}}}]}`,
		group, hook, writesOf(group, "*/*"), writesOf("", "configmaps")))
}

func admit(request *admissionv1.AdmissionRequest, mutate func(Write) error) (admission.Response, error) {
	if request.Resource.Group == "" {
		return admission.Denied(probed), nil
	}
	var options metav1.UpdateOptions
	write := Write{Unstructured: &unstructured.Unstructured{}, DryRun: *request.DryRun}
	if err := errors.Join(write.UnmarshalJSON(request.Object.Raw), json.Unmarshal(request.Options.Raw, &options)); err != nil {
		return admission.Response{}, err
	}
	write.Manager = options.FieldManager
	if err := mutate(write); errors.Is(err, ErrDown) {
		return admission.Response{}, err
	} else if err != nil {
		return admission.Denied(err.Error()), nil
	}
	mutated, err := write.MarshalJSON()
	return admission.PatchResponseFromRaw(request.Object.Raw, mutated), err
}

// Require has a policy, named as the group is, refuse the writes of its objects for which
// an expression is false, from when it returns. The function that it returns removes the policy.
func (c *Cluster) Require(tb testing.TB, group, expression string) (remove func()) {
	tb.Helper()
	policy := fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %s},
		spec: {matchConstraints: {resourceRules: [%s, %s]}, validations: [
			{expression: "object.kind != 'ConfigMap' || object.metadata.name != '%[1]s'", message: %[4]s}, {expression: %[5]q}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s},
	spec: {policyName: %[1]s, validationActions: [Deny]}}`,
		group, writesOf(group, "*/*"), writesOf("", "configmaps"), probed, "object.kind == 'ConfigMap' || "+expression)
	c.enforce(tb, group, policy)
	return func() {
		c.forEach(tb, asYAML(policy), func(server client.Client, object *unstructured.Unstructured) error {
			return server.Delete(tb.Context(), object)
		})
		c.awaitProbe(tb, group, false)
	}
}

// probed is the refusal of a ConfigMap, which shows that a webhook or a policy is in force.
const probed = "probed"

func writesOf(group, resource string) string {
	return fmt.Sprintf(`{apiGroups: [%q], apiVersions: ["*"], resources: [%q], operations: [CREATE, UPDATE]}`, group, resource)
}

// asYAML replaces the tabs, which YAML does not allow.
func asYAML(manifest string) string { return strings.ReplaceAll(manifest, "\t", " ") }

func (c *Cluster) enforce(tb testing.TB, group, manifest string) {
	tb.Helper()
	c.ApplyManifest(tb, asYAML(manifest))
	c.awaitProbe(tb, group, true)
}

func (c *Cluster) awaitProbe(tb testing.TB, group string, refused bool) {
	tb.Helper()
	probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: group, Labels: map[string]string{"probe": group}}}
	configMaps := corev1client.NewForConfigOrDie(c.Config).ConfigMaps("default")
	err := wait.PollUntilContextTimeout(tb.Context(), 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := configMaps.Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return refused == (err != nil && strings.Contains(err.Error(), probed)), nil
	})
	if err != nil {
		tb.Fatalf("waiting for admission of %s to change: %v", group, err)
	}
}
