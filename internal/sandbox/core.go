package sandbox

import (
	"net/http"
	"strings"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/discovery"
	"k8s.io/apiserver/pkg/endpoints/discovery/aggregated"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/server"
)

const namespacesPath = "/api/v1/namespaces"

// serveCoreGroup serves as much of /api as kubectl relies on: discovery, and a
// GET of any namespace, by which it tells a missing object from a missing namespace.
func serveCoreGroup(s *server.GenericAPIServer) {
	namespaces := metav1.APIResource{
		Name: "namespaces", SingularName: "namespace", ShortNames: []string{"ns"},
		Kind: "Namespace", Verbs: []string{"get"},
	}
	s.AggregatedLegacyDiscoveryGroupManager.AddGroupVersion(corev1.GroupName, apidiscoveryv2.APIVersionDiscovery{
		Version:   "v1",
		Freshness: apidiscoveryv2.DiscoveryFreshnessCurrent,
		Resources: []apidiscoveryv2.APIResourceDiscovery{{
			Resource: namespaces.Name, SingularResource: namespaces.SingularName, ShortNames: namespaces.ShortNames,
			ResponseKind: &metav1.GroupVersionKind{Version: "v1", Kind: namespaces.Kind},
			Scope:        apidiscoveryv2.ScopeCluster, Verbs: namespaces.Verbs,
		}},
	})
	root := discovery.NewLegacyRootAPIHandler(discovery.DefaultAddresses{DefaultAddress: s.ExternalAddress}, s.Serializer, "/api")
	resources := discovery.APIResourceListerFunc(func() []metav1.APIResource { return []metav1.APIResource{namespaces} })

	mux := s.Handler.NonGoRestfulMux
	mux.Handle("/api", aggregated.WrapAggregatedDiscoveryToHandler(root, s.AggregatedLegacyDiscoveryGroupManager, nil))
	mux.Handle("/api/v1", discovery.NewAPIVersionHandler(s.Serializer, corev1.SchemeGroupVersion, resources))
	mux.HandleFunc(namespacesPath, refuseNamespaceVerb)
	mux.HandlePrefix(namespacesPath+"/", http.HandlerFunc(serveNamespace))
}

func serveNamespace(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, namespacesPath+"/")
	switch {
	case name == "" || strings.Contains(name, "/"):
		http.NotFound(w, r)
	case r.Method != http.MethodGet:
		refuseNamespaceVerb(w, r)
	default:
		responsewriters.WriteRawJSON(http.StatusOK, corev1.Namespace{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}},
			Status:     corev1.NamespaceStatus{Phase: corev1.NamespaceActive},
		}, w)
	}
}

func refuseNamespaceVerb(w http.ResponseWriter, r *http.Request) {
	status := responsewriters.ErrorToAPIStatus(apierrors.NewMethodNotSupported(corev1.Resource("namespaces"), r.Method))
	status.Message = "in the sandbox every namespace exists already, and none can be listed or changed"
	responsewriters.WriteRawJSON(int(status.Code), status, w)
}
