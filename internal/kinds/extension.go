package kinds

import (
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// IsPassive reports whether the owner allows no write at all.
func IsPassive(spec *v1alpha1.CrdExtensionSpec) bool {
	return spec.Suspend || spec.Mode == v1alpha1.ModeObserve || spec.Mode == v1alpha1.ModePreview
}

// WantsGuard reports whether the export's CRDs are to be guarded.
func WantsGuard(spec *v1alpha1.CrdExtensionSpec) bool { return ptr.Deref(spec.Guard, true) }
