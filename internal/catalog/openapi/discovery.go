package openapi

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/bundle"
)

// Compare orders by group, and then as discovery does: the most mature version first.
func Compare(a, b schema.GroupVersion) int {
	return cmp.Or(cmp.Compare(a.Group, b.Group), version.CompareKubeAwareVersionStrings(b.Version, a.Version))
}

// Groups returns the discovery of groups and versions, given in the order of [Compare].
func Groups(gvs []schema.GroupVersion) *metav1.APIGroupList {
	list := &metav1.APIGroupList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroupList"}, Groups: []metav1.APIGroup{}}
	for i, gv := range gvs {
		v := metav1.GroupVersionForDiscovery{GroupVersion: gv.String(), Version: gv.Version}
		if i == 0 || gvs[i-1].Group != gv.Group {
			list.Groups = append(list.Groups, metav1.APIGroup{Name: gv.Group, PreferredVersion: v})
		}
		group := &list.Groups[len(list.Groups)-1]
		group.Versions = append(group.Versions, v)
	}
	return list
}

// Resources returns the discovery of one group and version.
func Resources(crds []bundle.CRD, gv schema.GroupVersion) *metav1.APIResourceList {
	list := &metav1.APIResourceList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: gv.String()}
	for _, def := range served(crds)[gv] {
		names, namespaced := def.Spec.Names, def.Spec.Scope == "Namespaced"
		list.APIResources = append(list.APIResources, metav1.APIResource{
			Name: names.Plural, SingularName: names.Singular, Kind: names.Kind, ShortNames: names.ShortNames, Categories: names.Categories, Namespaced: namespaced,
			Verbs: metav1.Verbs{"delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"},
		})
		subresources := crd.Version(&def.Spec, gv.Version).Subresources
		verbs := metav1.Verbs{"get", "patch", "update"}
		if subresources != nil && subresources.Status != nil {
			list.APIResources = append(list.APIResources, metav1.APIResource{
				Name:       names.Plural + "/status",
				Kind:       names.Kind,
				Namespaced: namespaced,
				Verbs:      verbs,
			})
		}
		if subresources != nil && subresources.Scale != nil {
			list.APIResources = append(list.APIResources,
				metav1.APIResource{
					Name:       names.Plural + "/scale",
					Group:      "autoscaling",
					Version:    "v1",
					Kind:       "Scale",
					Namespaced: namespaced,
					Verbs:      verbs,
				})
		}
	}
	return list
}
