package sandbox

import (
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/tools/cache"
)

// listCustomGroups keeps the CRDs' groups in the plain form of /apis, which in
// a cluster is the aggregator's job. The server maintains the aggregated form,
// and everything below /apis, itself.
func listCustomGroups(s *apiserver.CustomResourceDefinitions) error {
	informer := s.Informers.Apiextensions().V1().CustomResourceDefinitions()
	groups := s.GenericAPIServer.DiscoveryGroupManager
	refresh := func(obj any) {
		if gone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
			obj = gone.Obj
		}
		changed, ok := obj.(*apiextensionsv1.CustomResourceDefinition)
		if !ok || changed.Spec.Group == apiextensionsv1.GroupName {
			return
		}
		crds, _ := informer.Lister().List(labels.Everything()) // reads memory, and cannot fail
		name := changed.Spec.Group
		if versions := servedVersions(name, crds); len(versions) > 0 {
			groups.AddGroup(metav1.APIGroup{Name: name, Versions: versions, PreferredVersion: versions[0]})
		} else {
			groups.RemoveGroup(name)
		}
	}
	_, err := informer.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    refresh,
		UpdateFunc: func(_, obj any) { refresh(obj) },
		DeleteFunc: refresh,
	})
	return err
}

// servedVersions lists the versions of a group, the preferred one first.
func servedVersions(group string, crds []*apiextensionsv1.CustomResourceDefinition) []metav1.GroupVersionForDiscovery {
	var versions []metav1.GroupVersionForDiscovery
	for _, crd := range crds {
		if crd.Spec.Group != group || !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
			continue
		}
		for _, v := range crd.Spec.Versions {
			if v.Served {
				versions = append(versions, metav1.GroupVersionForDiscovery{GroupVersion: group + "/" + v.Name, Version: v.Name})
			}
		}
	}
	slices.SortFunc(versions, func(a, b metav1.GroupVersionForDiscovery) int {
		return version.CompareKubeAwareVersionStrings(b.Version, a.Version)
	})
	return slices.Compact(versions)
}
