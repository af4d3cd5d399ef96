package kube

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/upstream/wire"
)

// NoService is the fault of a webhook whose Service does not exist.
const NoService = "there is no such Service"

// WebhookFault says why a CRD's conversion webhook cannot answer, as far as that shows with
// no object to convert. It is empty where nothing does, which is no proof that it answers.
func (k *Client) WebhookFault(ctx context.Context, c *live.CRD) string {
	if hook := c.Webhook(); hook.Service != nil {
		return k.serviceFault(ctx, hook)
	}
	return k.urlFault(ctx, c)
}

func (k *Client) serviceFault(ctx context.Context, hook *apiextensionsv1.WebhookClientConfig) string {
	namespace, name := hook.Service.Namespace, hook.Service.Name
	service, err := k.core.Services(namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return NoService
	case !live.HoldsCertificate(hook.CABundle):
		return "the CRD has no caBundle to trust it by"
	case err != nil || service.Spec.Type == corev1.ServiceTypeExternalName:
		return ""
	}
	var backends discoveryv1.EndpointSliceList
	list, err := k.dynamic.Resource(discoveryv1.SchemeGroupVersion.WithResource("endpointslices")).Namespace(namespace).
		List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + name})
	if decode(list, err, &backends) != nil || slices.ContainsFunc(backends.Items, func(s discoveryv1.EndpointSlice) bool {
		return slices.ContainsFunc(s.Endpoints, func(e discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, true) })
	}) {
		return ""
	}
	return "the Service has no ready endpoint"
}

// urlFault asks the webhook to convert nothing, with no credentials, and only if it is on the API server's own host.
// What another host answers from here says nothing of what it answers the API server, and a CRD must not send crdpm there.
func (k *Client) urlFault(ctx context.Context, c *live.CRD) string {
	hook := c.Webhook()
	if !onOneHost(*hook.URL, k.config.Host) {
		return ""
	}
	review, _ := json.Marshal(apiextensionsv1.ConversionReview{ // It holds only text.
		TypeMeta: metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "ConversionReview"},
		Request: &apiextensionsv1.ConversionRequest{
			UID: uuid.NewUUID(), DesiredAPIVersion: path.Join(c.Spec.Group, c.Storage().Name), Objects: []runtime.RawExtension{},
		},
	})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, *hook.URL, bytes.NewReader(review))
	if err != nil {
		return ""
	}
	request.Header.Set("Content-Type", runtime.ContentTypeJSON)
	// Without a caBundle the API server goes by its own roots, which are not known here.
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trusted := trust.RootCAs.AppendCertsFromPEM(hook.CABundle)
	answer, err := (&http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}).RoundTrip(request)
	if err == nil {
		defer answer.Body.Close()
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	failure, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "it hangs"
	case untrusted && trusted, failure != nil && failure.Op == "dial":
		return err.Error()
	case err == nil && (answer.StatusCode >= http.StatusInternalServerError || answer.StatusCode == http.StatusNotFound):
		return fmt.Sprint("it answers with the status ", answer.StatusCode)
	}
	return ""
}

func onOneHost(a, b string) bool {
	first, errFirst := url.Parse(a)
	second, errSecond := url.Parse(b)
	return errFirst == nil && errSecond == nil && (first.Hostname() == second.Hostname() || wire.IsLoopback(first.Hostname()) && wire.IsLoopback(second.Hostname()))
}
