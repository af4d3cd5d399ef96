package kinds

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	strictjson "sigs.k8s.io/json"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// OnlyPreviews reports whether a CrdExtension is there for its preview alone, and otherwise counts as absent.
func OnlyPreviews(extension v1alpha1.CrdExtension) bool {
	return extension.Spec.Mode == v1alpha1.ModePreview
}

// Previewed returns the spec that would install the release of a preview. An error names the field.
func Previewed(spec v1alpha1.CrdExtensionSpec) (v1alpha1.CrdExtensionSpec, error) {
	preview := spec.Preview
	if _, err := release.ParseVersion(preview.Version); err != nil {
		return spec, fmt.Errorf("spec.preview.version: %w", err)
	}
	if preview.Spec != nil {
		spec = v1alpha1.CrdExtensionSpec{}
		// A field that only a newer crdpm knows might change the verdict.
		unknown, err := strictjson.UnmarshalStrict(preview.Spec.Raw, &spec)
		if err := errors.Join(append(unknown, err)...); err != nil {
			return spec, fmt.Errorf("spec.preview.spec: %w", err)
		}
	}
	spec.Version, spec.Channel, spec.Digest, spec.Preview = preview.Version, cmp.Or(preview.Channel, spec.Channel), preview.Digest, nil
	return spec, nil
}

// Hash tells specs apart by what they would install. It leaves out what only says when.
func Hash(spec v1alpha1.CrdExtensionSpec) string {
	spec.Preview, spec.Suspend, spec.ApprovedPlan = nil, false, ""
	data, _ := json.Marshal(spec) // It was JSON before.
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}
