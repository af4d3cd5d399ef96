package controller

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/crdpm/crdpm/internal/kinds"
)

// name is that of the controller's Deployment, ServiceAccount and role.
const name = "crdpm"

// The defaults of a Deployment.
const (
	DefaultNamespace = "crdpm-system"
	DefaultImage     = "crdpm:latest"
)

// A Deployment says where and how the controller runs in a cluster. The zero value works.
type Deployment struct {
	Namespace string
	Image     string
}

// CRDs returns the definitions of the two kinds that live in a cluster.
func CRDs() []*apiextensionsv1.CustomResourceDefinition {
	return []*apiextensionsv1.CustomResourceDefinition{kinds.Definition(kinds.CrdExtension), kinds.Definition(kinds.APIRequirement)}
}

// Manifests returns everything that runs the controller, each object after those that it needs.
func (d Deployment) Manifests() []runtime.Object {
	objects := []runtime.Object{&corev1.Namespace{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
		ObjectMeta: metav1.ObjectMeta{Name: d.namespace()},
	}}
	for _, crd := range CRDs() {
		objects = append(objects, crd)
	}
	objects = append(objects, &corev1.ServiceAccount{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"}, ObjectMeta: d.meta()})
	objects = append(objects, d.ownRights()...)
	return append(objects, d.workload())
}

func (d Deployment) namespace() string { return cmp.Or(d.Namespace, DefaultNamespace) }

func labels() map[string]string { return map[string]string{"app.kubernetes.io/name": name} }

func (d Deployment) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: d.namespace(), Labels: labels()}
}

func (d Deployment) workload() *appsv1.Deployment {
	return &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: d.meta(),
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(1)),
			Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
			Selector: &metav1.LabelSelector{MatchLabels: labels()},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels()},
				Spec: corev1.PodSpec{
					ServiceAccountName:            name,
					TerminationGracePeriodSeconds: new(int64(45)), // Enough to lift a fence.
					SecurityContext: &corev1.PodSecurityContext{
						RunAsNonRoot:   new(true),
						SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
					},
					Containers: []corev1.Container{d.container()},
				},
			},
		},
	}
}

func (d Deployment) container() corev1.Container {
	probe := func(path string) *corev1.Probe {
		return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromString("health")}}}
	}
	return corev1.Container{
		Name:           "controller",
		Image:          cmp.Or(d.Image, DefaultImage),
		Args:           []string{"controller", "--health-address=:8081", "--namespace=" + d.namespace()},
		Ports:          []corev1.ContainerPort{{Name: "health", ContainerPort: 8081}},
		LivenessProbe:  probe("/healthz"),
		ReadinessProbe: probe("/readyz"),
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: resource.MustParse("128Mi")},
			Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Gi")},
		},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}
