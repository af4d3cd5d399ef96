package terms

import (
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Patch adds what a project's installer adds to its files.
type Patch struct {
	CRDs     Selector
	Versions release.Constraint
	Merge    []byte
}

func parsePatch(given v1alpha1.CRDPatch) (p Patch, err error) {
	p.Merge = given.Merge.Raw
	if p.CRDs, err = parseSelector(v1alpha1.CRDSelector{Include: given.CRDs}); err == nil {
		p.Versions, err = release.ParseConstraint(given.Version)
	}
	return p, err
}

// Patch changes the CRDs of one channel of a version in place.
func (t *Terms) Patch(version release.Version, b *bundle.Bundle) error {
	for n, p := range t.Patches {
		for i, c := range b.CRDs {
			if !p.Versions.Allows(version) || !p.CRDs.Selects(c.Name) {
				continue
			}
			var patched *bundle.Bundle
			data, err := jsonpatch.MergePatch(c.JSON, p.Merge)
			if err == nil {
				patched, err = bundle.LoadFiles([]bundle.File{{Name: c.Name + ".json", Data: data}})
			}
			if err == nil && (patched == nil || patched.CRDs[0].Name != c.Name) {
				err = fmt.Errorf("%s is no longer that CRD", c.Name)
			}
			if err != nil {
				return fmt.Errorf("after git.patches[%d]: %w", n, err)
			}
			b.CRDs[i] = patched.CRDs[0]
		}
	}
	return nil
}
