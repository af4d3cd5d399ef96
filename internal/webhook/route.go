package webhook

import (
	"cmp"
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
	"strings"
	"time"

	"github.com/opencontainers/go-digest"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/crd"
)

// ServicePort is the port of a Service in front of the webhook.
const ServicePort = 443

const pingTimeout = 5 * time.Second

// A Route is the path at which one state of one CRD is converted.
type Route struct {
	CRD string
	// Hub is the storage version that the CRD is headed for, so that it stays the same while storage moves.
	Hub string
	// Hash is of the rules and the schemas.
	Hash string
}

// NewRoute returns that of a CRD which is about to be written.
func NewRoute(def *definition) Route {
	schemas := map[string]*apiextensionsv1.CustomResourceValidation{}
	for _, v := range def.Spec.Versions {
		schemas[v.Name] = v.Schema
	}
	data, _ := json.Marshal(schemas) // They came from JSON.
	hash := digest.FromBytes(append(data, def.Annotations[convert.ServedAnnotation]...))
	return Route{def.Name, crd.Storage(&def.Spec), hash.Encoded()[:20]}
}

// RouteOf returns the route that a CRD has, if it converts through this webhook.
func RouteOf(def *definition) (_ Route, ok bool) {
	config := crd.Webhook(&def.Spec)
	if config == nil || def.Annotations[convert.ServedAnnotation] == "" {
		return Route{}, false
	}
	at := ptr.Deref(config.URL, "")
	if config.Service != nil {
		at = ptr.Deref(config.Service.Path, "")
	}
	_, rest, found := strings.Cut(at, "/convert/"+def.Name+"/")
	hub, hash, complete := strings.Cut(rest, "/")
	return Route{def.Name, hub, hash}, found && complete
}

func (r Route) path() string { return path.Join("/convert", r.CRD, r.Hub, r.Hash) }

// An Endpoint is where API servers reach the webhook.
type Endpoint struct {
	Host, Port string
	// service is nil where they are given a URL.
	service *apiextensionsv1.ServiceReference
}

// ParseEndpoint reads a URL.
func ParseEndpoint(text string) (Endpoint, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || strings.TrimSuffix(text, "/") != "https://"+u.Host {
		return Endpoint{}, errors.New("the webhook's URL must be https://HOST:PORT, with nothing more")
	}
	return Endpoint{Host: u.Hostname(), Port: cmp.Or(u.Port(), "443")}, nil
}

// ServiceEndpoint returns that of a Service.
func ServiceEndpoint(namespace, name string) Endpoint {
	service := &apiextensionsv1.ServiceReference{Namespace: namespace, Name: name, Port: new(int32(ServicePort))}
	return Endpoint{Host: name + "." + namespace + ".svc", Port: fmt.Sprint(ServicePort), service: service}
}

// Address is the host and port.
func (e Endpoint) Address() string { return net.JoinHostPort(e.Host, e.Port) }

// ClientConfig returns what a CRD needs to be converted at a route.
func (e Endpoint) ClientConfig(route Route, caBundle []byte) *apiextensionsv1.WebhookClientConfig {
	config := &apiextensionsv1.WebhookClientConfig{CABundle: caBundle, Service: e.service.DeepCopy()}
	if config.Service == nil {
		config.URL = new("https://" + e.Address() + route.path())
	} else {
		config.Service.Path = new(route.path())
	}
	return config
}

// Ping fails unless the webhook answers there, with a certificate of the bundle.
func (e Endpoint) Ping(ctx context.Context, caBundle []byte) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(caBundle)
	client := http.Client{
		Timeout:   pingTimeout,
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true},
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+e.Address()+pingPath, nil)
	if err != nil {
		return err
	}
	reply, err := client.Do(request)
	if err != nil {
		return err
	}
	reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", request.URL, reply.Status)
	}
	return nil
}
