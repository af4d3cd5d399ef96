package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/internal/upstream/wire"
)

// explain says what a failure of the network or the registry means, and what to
// check. It quotes no URL, since those of uploads and redirects hold tokens.
func explain(host string, err error) string {
	credentials := fmt.Sprintf("the credentials (`crdpm login %s`; for the controller, spec.registry.pullSecretRef or its cloud identity)", host)
	if errors.Is(err, auth.ErrBasicCredentialNotFound) {
		return fmt.Sprintf("the registry %s wants credentials (401), and there are none for it: check %s", host, credentials)
	}
	if response, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		answer := fmt.Sprintf("the registry %s answers %d %s", host, response.StatusCode, http.StatusText(response.StatusCode))
		if len(response.Errors) > 0 {
			answer += " (" + text.Clip(response.Errors.Error(), 300) + ")"
		}
		return answer + adviceOn(response, credentials)
	}
	if slow, ok := errors.AsType[wire.SlowError](err); ok {
		return fmt.Sprintf("the registry %s timed out: it %s", host, string(slow))
	}
	failure, ok := errors.AsType[*url.Error](err)
	if !ok || errors.Is(err, context.Canceled) {
		return err.Error()
	}
	unreached := fmt.Sprintf("cannot reach the registry %s: %v", host, failure.Err)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return unreached + ". Check its TLS certificate; to trust a private CA, use --ca-file, or spec.registry.caSecretRef for the controller"
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return unreached + ". If it is meant to have no TLS, use --plain-http, or spec.registry.plainHTTP"
	}
	return unreached
}

func adviceOn(response *errcode.ErrorResponse, credentials string) string {
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized:
		return ": check " + credentials + ", and the repository's name"
	case status == http.StatusForbidden && response.Method != http.MethodGet && response.Method != http.MethodHead:
		return ": check that " + credentials + " may push to that repository"
	case status == http.StatusForbidden:
		return ": check that " + credentials + " may use that repository"
	case status == http.StatusBadRequest && len(response.Errors) == 0 && response.URL.Scheme == "http":
		return ": it was asked without TLS; if it wants TLS on a loopback address, use --ca-file, or spec.registry.caSecretRef for the controller"
	case status == http.StatusNotFound:
		return ": check the repository's name; some registries need it created first, or hide it from those who may not read it"
	case status == http.StatusTooManyRequests:
		return ": it keeps throttling; try later, or with credentials, which often have a higher limit"
	case response.Method == http.MethodPut && strings.Contains(response.URL.Path, "/manifests/") && status < http.StatusInternalServerError:
		return fmt.Sprintf(": if it admits only media types that it knows, have it allow the config type %s with the layer type %s",
			summaryMediaType, layerMediaType)
	default:
		return ""
	}
}
