package controller

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/convert/webhook"
	"github.com/crdpm/crdpm/internal/kinds"
)

// name is that of the controller's Deployment, Service, ServiceAccount, role and Lease.
const name = "crdpm"

// The defaults of a Deployment.
const (
	DefaultNamespace = "crdpm-system"
	DefaultImage     = "crdpm:latest"
	DefaultReplicas  = 2
)

// A Deployment says where and how the controller runs in a cluster. The zero value works.
type Deployment struct {
	Namespace string
	Image     string
	Replicas  int32
	// BackupClaim names a PersistentVolumeClaim that takes the backups in place
	// of Secrets. Every replica mounts it, since any may come to lead.
	BackupClaim string
	// PolicyRole lets the controller write admission policies.
	PolicyRole bool
	// NoGuard leaves out the guard and the policy on kept values, for a server that has no admission policies.
	NoGuard bool
	// GuardOnly leaves out all but the guard, for a cluster where the CLI does the controller's work. It takes no other setting.
	GuardOnly bool
	// NoOpenAPI keeps the controller from serving the schemas of what is installed.
	NoOpenAPI bool
	// NoFSGroup leaves it to the cluster to make BackupClaim's volume writable. OpenShift does, and refuses any group but its own.
	NoFSGroup bool
	// CloudIdentity is "aws", "gcp" or "azure", for a controller that uses its pod's identity at that cloud's registries.
	CloudIdentity string
}

// Validate reports a setting that an API server would refuse halfway through the manifests.
func (d Deployment) Validate() error {
	switch {
	case d.GuardOnly && d != Deployment{GuardOnly: true}:
		return errors.New("the guard on its own takes none of the controller's settings")
	case len(validation.IsDNS1123Label(d.namespace())) > 0:
		return fmt.Errorf("%q is not the name of a namespace: use up to 63 lower-case letters, digits and dashes", d.Namespace)
	case d.BackupClaim != "" && len(validation.IsDNS1123Subdomain(d.BackupClaim)) > 0:
		return fmt.Errorf("%q is not the name of a PersistentVolumeClaim", d.BackupClaim)
	case strings.ContainsFunc(d.Image, unicode.IsSpace):
		return fmt.Errorf("%q is not the name of an image", d.Image)
	case d.Replicas < 0:
		return fmt.Errorf("there cannot be %d replicas", d.Replicas)
	}
	return nil
}

// Manifests returns everything that runs the controller, each object after those that it needs.
func (d Deployment) Manifests() []runtime.Object {
	if d.GuardOnly {
		return []runtime.Object{guard.Policy(), guard.Binding()}
	}
	objects := []runtime.Object{d.home()}
	for _, crd := range kinds.InCluster() {
		objects = append(objects, crd)
	}
	return append(objects, d.parts()...)
}

func (d Deployment) home() *corev1.Namespace {
	return &corev1.Namespace{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
		ObjectMeta: metav1.ObjectMeta{Name: d.namespace()},
	}
}

// parts are the manifests but for the namespace and the CRDs.
func (d Deployment) parts() []runtime.Object {
	objects := []runtime.Object{&corev1.ServiceAccount{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"},
		ObjectMeta: d.meta(),
	}}
	objects = append(objects, d.ownRights()...)
	if d.PolicyRole {
		objects = append(objects, d.policyRights()...)
	}
	if !d.NoGuard {
		objects = append(objects, guard.Policy(), guard.Binding(), webhook.Policy())
	}
	return append(objects, d.service(), d.workload(), d.disruptionBudget())
}

func (d Deployment) namespace() string { return cmp.Or(d.Namespace, DefaultNamespace) }
func (d Deployment) image() string     { return cmp.Or(d.Image, DefaultImage) }
func (d Deployment) replicas() int32   { return cmp.Or(d.Replicas, DefaultReplicas) }

func (d Deployment) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: d.namespace(), Labels: guard.Labels()}
}
