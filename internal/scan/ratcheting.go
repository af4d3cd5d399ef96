package scan

import (
	"context"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdpm/crdpm/internal/scan/fence"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// Ratcheting says which writes an API server lets keep a value that has become invalid.
type Ratcheting int

const (
	// RatchetsNothing is a server on which an invalid object is unwritable.
	RatchetsNothing Ratcheting = iota
	// RatchetsAllButStatus is a server that does not ratchet writes to the status subresource.
	RatchetsAllButStatus
	// RatchetsAll is a server that ratchets every update.
	RatchetsAll
)

// RatchetingOf returns that of a version of Kubernetes.
func RatchetingOf(server release.Version) Ratcheting {
	switch {
	case server.Reaches(release.NewVersion(1, 33, 0)):
		return RatchetsAll
	case server.Reaches(release.NewVersion(1, 30, 0)):
		return RatchetsAllButStatus
	default:
		return RatchetsNothing
	}
}

// Fence returns the versions of a CRD with the paths fenced, in the form that suits such a server.
func (r Ratcheting) Fence(def *apiextensionsv1.CustomResourceDefinition, paths []fieldpath.Path) ([]fence.Version, error) {
	return fence.Raise(def, paths, r == RatchetsAllButStatus)
}

// frozenStatus returns why such a server would refuse every write of an invalid object's status.
func (r Ratcheting) frozenStatus(ctx context.Context, v *schema.Version, obj schema.Object) field.ErrorList {
	if r != RatchetsAllButStatus {
		return nil
	}
	errs := v.ValidateStatus(ctx, obj)
	for _, err := range errs {
		err.Field = schema.FieldOf(err)
		err.Detail = "before Kubernetes 1.33, this stops writes of the status: " + reasonOf(err)
	}
	return errs
}
