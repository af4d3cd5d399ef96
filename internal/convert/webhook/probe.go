package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/crdpm/crdpm/internal/admission/guard"
)

const (
	probeKind = "CrdpmProbe"
	probePath = "/probe/"
	// probeAnnotation is how the webhook tells at which path it was asked.
	probeAnnotation = "crdpm.dev/probe"
	// probeTimeout allows for a new CRD, which several API servers take 7 s to serve.
	probeTimeout = 20 * time.Second
)

// Probes is a resource that exists only to be converted. None is ever stored.
var Probes = schema.GroupVersionResource{Group: "webhook.crdpm.dev", Version: "v1", Resource: "crdpmprobes"}

// A Prober finds out whether the API server reaches the webhook, with no user's CRD at stake.
type Prober struct {
	CRDs    apiextensionsclient.CustomResourceDefinitionInterface
	Objects dynamic.Interface

	mu sync.Mutex
}

// Prove fails unless the API server has had an answer from the endpoint, with a
// certificate of the bundle. It points the CRD of [Probes] there, and creates one as a dry run.
func (p *Prober) Prove(ctx context.Context, e Endpoint, caBundle []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	// The token tells an answer, or a failure, from one by the CRD as it was before.
	token := digest.FromBytes(append([]byte(e.Address()), caBundle...)).Encoded()[:20]
	def := probeDefinition(e.clientConfig(probePath+token, caBundle))
	data, _ := json.Marshal(def) // It holds only text.
	options := metav1.PatchOptions{FieldManager: guard.FieldManager, Force: new(true)}
	if _, err := p.CRDs.Patch(ctx, def.Name, types.ApplyPatchType, data, options); err != nil {
		return fmt.Errorf("writing CRD %s: %w", def.Name, err)
	}

	probe := &unstructured.Unstructured{}
	probe.SetGroupVersionKind(Probes.GroupVersion().WithKind(probeKind))
	probe.SetGenerateName("probe-")
	failure := fmt.Errorf("no answer within %s", probeTimeout)
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, probeTimeout, true, func(ctx context.Context) (bool, error) {
		answer, err := p.Objects.Resource(Probes).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		switch {
		case err == nil:
			return answer.GetAnnotations()[probeAnnotation] == token, nil
		case apierrors.IsForbidden(err) || strings.Contains(err.Error(), token):
			return false, err
		case ctx.Err() == nil:
			failure = err
		}
		return false, nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = failure
	}
	if err != nil {
		return fmt.Errorf("having the API server call %s: %w", e.Address(), err)
	}
	return nil
}

// probeDefinition serves one version and stores another, so that each write is converted.
func probeDefinition(config *apiextensionsv1.WebhookClientConfig) *definition {
	empty := &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{
		Type:        "object",
		Description: "A CrdpmProbe shows crdpm that the API server reaches its conversion webhook. None is ever stored.",
	}}
	return &definition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: Probes.GroupResource().String(), Labels: guard.Labels()},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: Probes.Group,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: probeKind, Plural: Probes.Resource},
			Scope: apiextensionsv1.ClusterScoped,
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{
				{Name: Probes.Version, Served: true, Schema: empty},
				{Name: "v1alpha1", Storage: true, Schema: empty},
			},
			Conversion: &apiextensionsv1.CustomResourceConversion{
				Strategy: apiextensionsv1.WebhookConverter,
				Webhook:  &apiextensionsv1.WebhookConversion{ConversionReviewVersions: []string{"v1"}, ClientConfig: config},
			},
		},
	}
}

// echo converts probes.
func echo(r *http.Request, asked *request) error {
	for i := range asked.Objects {
		probe := unstructured.Unstructured{Object: asked.Objects[i]}
		probe.SetAPIVersion(asked.DesiredAPIVersion)
		probe.SetAnnotations(map[string]string{probeAnnotation: r.PathValue("token")})
	}
	return nil
}
