package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/crdpm/crdpm/internal/text"
)

var errForeign = errors.New("not a release of an export")

// foreign says what a manifest that is no release's index seems to be.
func foreign(data []byte) error {
	var manifest struct {
		ArtifactType string
		Config       ocispec.Descriptor
		Manifests    []ocispec.Descriptor
	}
	_ = json.Unmarshal(data, &manifest) // It then seems to be nothing.
	switch config := manifest.Config.MediaType; {
	case strings.Contains(config, "helm"):
		return fmt.Errorf("%w, but a Helm chart", errForeign)
	case config == summaryMediaType:
		return fmt.Errorf("%w, but one channel of a release; name the release by its version", errForeign)
	case manifest.ArtifactType != "":
		return fmt.Errorf("%w, but an artifact of the type %q", errForeign, text.Clip(manifest.ArtifactType, 200))
	case len(manifest.Manifests) > 0 || config == ocispec.MediaTypeImageConfig || strings.Contains(config, "docker.container.image"):
		return fmt.Errorf("%w, but a container image", errForeign)
	case config != "":
		return fmt.Errorf("%w, but an artifact with a config of the type %q", errForeign, text.Clip(config, 200))
	default:
		return errForeign
	}
}
