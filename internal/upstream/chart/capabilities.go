package chart

import (
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
)

// capabilities are those of a bare Kubernetes 1.34. They are written out, and
// not Helm's defaults, because any change to them may change the digests of releases.
func capabilities() *common.Capabilities {
	c := &common.Capabilities{
		KubeVersion: common.KubeVersion{Version: "v1.34.0", Major: "1", Minor: "34"},
		APIVersions: strings.Fields(`
			v1 admissionregistration.k8s.io/v1 apiextensions.k8s.io/v1 apiextensions.k8s.io/v1/CustomResourceDefinition
			apiregistration.k8s.io/v1 apps/v1 authentication.k8s.io/v1 authorization.k8s.io/v1 autoscaling/v1 autoscaling/v2
			batch/v1 certificates.k8s.io/v1 coordination.k8s.io/v1 discovery.k8s.io/v1 events.k8s.io/v1
			flowcontrol.apiserver.k8s.io/v1 networking.k8s.io/v1 node.k8s.io/v1 policy/v1 rbac.authorization.k8s.io/v1
			resource.k8s.io/v1 scheduling.k8s.io/v1 storage.k8s.io/v1`),
	}
	c.HelmVersion.Version, c.HelmVersion.KubeClientVersion = "v4.3.0", "v1.34"
	return c
}
