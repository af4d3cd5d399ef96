package webhook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"strings"

	"github.com/opencontainers/go-digest"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/schema/crd"
)

// ServicePort is the port of a Service in front of the webhook.
const ServicePort = 443

// A Route is the path at which one state of one CRD is converted.
type Route struct {
	CRD string
	// Hub is the storage version that the CRD is headed for, so that it stays the same while storage moves.
	Hub string
	// Hash is of the rules and the schemas.
	Hash string
	// Storage is the storage version meanwhile. Nothing in a request tells a
	// read from a write, but only a conversion into that version can be a write.
	Storage string
}

// NewRoute returns that of a CRD which is about to be written.
func NewRoute(def *definition) Route {
	schemas := map[string]*apiextensionsv1.CustomResourceValidation{}
	for _, v := range def.Spec.Versions {
		schemas[v.Name] = v.Schema
	}
	data, _ := json.Marshal(schemas) // They came from JSON.
	hash := digest.FromBytes(append(data, def.Annotations[convert.ServedAnnotation]...))
	hub := crd.Storage(&def.Spec)
	return Route{CRD: def.Name, Hub: hub, Hash: hash.Encoded()[:20], Storage: hub}
}

// RouteOf returns the route that a CRD has, if it converts through this webhook.
func RouteOf(def *definition) (_ Route, ok bool) {
	if !convert.ServesOld(def) {
		return Route{}, false
	}
	_, rest, found := strings.Cut(ptr.Deref(locationOf(def), ""), "/convert/"+def.Name+"/")
	hub, rest, complete := strings.Cut(rest, "/")
	hash, storage, _ := strings.Cut(rest, "/")
	return Route{CRD: def.Name, Hub: hub, Hash: hash, Storage: cmp.Or(storage, hub)}, found && complete
}

// locationOf returns the field of a CRD with a webhook that ends in the webhook's path.
func locationOf(def *definition) *string {
	config := crd.Webhook(&def.Spec)
	if config.Service != nil {
		return config.Service.Path
	}
	return config.URL
}

// StoringAs returns a copy of a CRD with another storage version, which its route tells if it has one.
func StoringAs(def *definition, storage string) *definition {
	def = def.DeepCopy()
	for i := range def.Spec.Versions {
		def.Spec.Versions[i].Storage = def.Spec.Versions[i].Name == storage
	}
	if route, ok := RouteOf(def); ok {
		location := locationOf(def)
		base := strings.TrimSuffix(*location, route.path())
		route.Storage = storage
		*location = base + route.path()
	}
	return def
}

func (r Route) path() string {
	if r.Storage == r.Hub {
		return path.Join("/convert", r.CRD, r.Hub, r.Hash)
	}
	return path.Join("/convert", r.CRD, r.Hub, r.Hash, r.Storage)
}

// settled returns the route as it is once storage has moved.
func (r Route) settled() Route {
	r.Storage = r.Hub
	return r
}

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
	return e.clientConfig(route.path(), caBundle)
}

func (e Endpoint) clientConfig(path string, caBundle []byte) *apiextensionsv1.WebhookClientConfig {
	config := &apiextensionsv1.WebhookClientConfig{CABundle: caBundle, Service: e.service.DeepCopy()}
	if config.Service == nil {
		config.URL = new("https://" + e.Address() + path)
	} else {
		config.Service.Path = &path
	}
	return config
}
