package bundle

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/parallel"
)

// A File holds manifests.
type File struct {
	Name string
	Data []byte
}

// Files returns b as plain YAML, one object to a file, sorted by name. The
// names hold no folder, and are distinct and valid on every operating system.
// Equal objects give equal files, however they were written.
func (b *Bundle) Files() ([]File, error) {
	objects := slices.Clone(b.policies)
	for _, crd := range b.CRDs {
		objects = append(objects, crd.object())
	}
	files, err := parallel.Compute(objects, func(o manifest.Object) (File, error) {
		if err := checkName(o); err != nil {
			return File{}, err
		}
		data, err := toYAML(o.JSON)
		if err != nil {
			return File{}, o.Errorf("%w", err)
		}
		return File{Name: fileName(o), Data: data}, nil
	})
	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.Name, b.Name) })
	return files, err
}

// maxFileName is the longest name that a plain tar header holds.
const maxFileName = 100

// windowsDevice matches the names that Windows reserves, whatever their extension.
var windowsDevice = regexp.MustCompile(`^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)

// fileName relies on the object's name being a DNS name: that has no slash, no
// capital and no underscore, so nothing added here can make two names collide.
func fileName(o manifest.Object) string {
	const extension = ".yaml"
	name := o.Name
	if o.Kind != crdKind {
		name = strings.ToLower(o.Kind) + "_" + name
	}
	if windowsDevice.MatchString(name) {
		name = "_" + name
	}
	if len(name)+len(extension) > maxFileName {
		sum := sha256.Sum256([]byte(name))
		suffix := fmt.Sprintf("_%x", sum[:16])
		name = name[:maxFileName-len(suffix)-len(extension)] + suffix
	}
	return name + extension
}
