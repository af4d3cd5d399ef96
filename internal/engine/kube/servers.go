package kube

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

const (
	// leaseLag is how far the Lease of a running server may trail the newest. That of a dead one stays for an hour.
	leaseLag = time.Minute
	// triesPerServer is enough to meet each one behind a balancer that picks at random.
	triesPerServer = 5
	dialTimeout    = 2 * time.Second
)

// MetricsRules are the rights that [Servers] needs.
func MetricsRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		{NonResourceURLs: []string{"/metrics"}, Verbs: []string{"get"}},
		{APIGroups: []string{coordinationv1.GroupName}, Resources: []string{"leases"}, Verbs: []string{"list"}},
		{APIGroups: []string{discoveryv1.GroupName}, Resources: []string{"endpointslices"}, ResourceNames: []string{"kubernetes"}, Verbs: []string{"get"}},
	}
}

// Servers reads the metrics of all API servers of a cluster, since each knows only its own watches.
type Servers struct {
	// Total is how many there are, and Unasked how many of them some sample lacks.
	Total, Unasked int
	// Uncounted is why Total is only a lower bound, or nil.
	Uncounted error
	// ManagerSince is when kube-controller-manager's leader took over. It is zero where there is no election.
	ManagerSince time.Time

	// routes are the ways to a server, the best first. Each keeps its connection, and so its server.
	routes []route
}

type route struct {
	rest.Interface
	close func()
}

// Servers counts them. The caller has to close the result.
func (k *Client) Servers(ctx context.Context) (*Servers, error) {
	s := &Servers{routes: []route{{k.discovery.RESTClient(), func() {}}}}
	var running int
	running, s.ManagerSince, s.Uncounted = k.readLeases(ctx)
	addresses := k.addresses(ctx)
	if s.Total = max(1, running, len(addresses)); s.Total == 1 {
		return s, nil
	}
	// Another connection to a balancer may lead to another server. Their own addresses are often out of reach.
	for _, address := range slices.Concat(make([]string, s.Total*triesPerServer), addresses) {
		r, err := k.route(address)
		if err != nil {
			return nil, err
		}
		s.routes = append(s.routes, r)
	}
	return s, nil
}

func (k *Client) readLeases(ctx context.Context) (running int, managerSince time.Time, _ error) {
	var leases coordinationv1.LeaseList
	list, err := k.dynamic.Resource(coordinationv1.SchemeGroupVersion.WithResource("leases")).Namespace(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{})
	if err = decode(list, err, &leases); apierrors.IsNotFound(err) {
		err = nil // An embedded server has none.
	}
	var renewed []time.Time
	for _, lease := range leases.Items {
		switch {
		case lease.Labels["apiserver.kubernetes.io/identity"] == "kube-apiserver" && lease.Spec.RenewTime != nil:
			renewed = append(renewed, lease.Spec.RenewTime.Time)
		case lease.Name == "kube-controller-manager" && lease.Spec.AcquireTime != nil:
			managerSince = lease.Spec.AcquireTime.Time
		}
	}
	for _, at := range renewed {
		if slices.MaxFunc(renewed, time.Time.Compare).Sub(at) < leaseLag {
			running++
		}
	}
	return running, managerSince, err
}

// addresses returns those that the servers have published, as far as they may be read.
func (k *Client) addresses(ctx context.Context) (addresses []string) {
	var slice discoveryv1.EndpointSlice
	found, err := k.dynamic.Resource(discoveryv1.SchemeGroupVersion.WithResource("endpointslices")).Namespace(metav1.NamespaceDefault).
		Get(ctx, "kubernetes", metav1.GetOptions{})
	if decode(found, err, &slice) != nil || len(slice.Ports) == 0 || slice.Ports[0].Port == nil {
		return nil
	}
	for _, endpoint := range slice.Endpoints {
		addresses = append(addresses, net.JoinHostPort(endpoint.Addresses[0], strconv.Itoa(int(*slice.Ports[0].Port))))
	}
	return addresses
}

// route returns a client with a connection of its own, to an address or else to the usual one. What
// answers there must have the certificate of the usual one, so the credentials reach no stranger.
func (k *Client) route(address string) (route, error) {
	config := rest.CopyConfig(k.config)
	// With a proxy function of its own, a client shares no connection.
	if config.Proxy == nil {
		config.Proxy = http.ProxyFromEnvironment
	}
	if address != "" && rest.IsConfigTransportTLS(*config) && !config.Insecure {
		config.Proxy = http.ProxyURL(nil)
		config.Dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
		}
	}
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return route{}, err
	}
	client, err := discovery.NewDiscoveryClientForConfigAndClient(config, transport)
	if err != nil {
		return route{}, err
	}
	return route{client.RESTClient(), func() { utilnet.CloseIdleConnectionsFor(transport.Transport) }}, nil
}

// Sample reads each server once. It fails only if the usual address does. A server that one sample lacks is not sought again.
func (s *Servers) Sample(ctx context.Context) (*Sample, error) {
	var (
		all           = &Sample{Watches: map[runtimeschema.GroupVersionResource]Watches{}}
		seen          = map[time.Time]bool{}
		useful, spare []route
	)
	for i, r := range s.routes {
		if len(seen) < s.Total-s.Unasked {
			one, err := scrape(ctx, r)
			if err != nil && (i == 0 || ctx.Err() != nil) {
				return nil, fmt.Errorf("asking the API server: %w", err)
			} else if err == nil && !seen[one.Started] {
				all.add(one)
				seen[one.Started], useful = true, append(useful, r)
				continue
			}
		}
		spare = append(spare, r)
	}
	s.routes, s.Unasked = slices.Concat(useful, spare), s.Total-len(seen)
	return all, nil
}

// Close ends the connections.
func (s *Servers) Close() {
	for _, r := range s.routes {
		r.close()
	}
}
