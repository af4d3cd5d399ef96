package bundle

import (
	"strings"

	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/manifest/kcp"
)

// fromKCP returns the CRD that an APIResourceSchema means, and any other object as it is.
func fromKCP(o manifest.Object) (manifest.Object, error) {
	if o.Kind != kcp.SchemaKind || !strings.HasPrefix(o.APIVersion, "apis.kcp.") {
		return o, nil
	}
	var schema kcp.Definition
	if err := o.Decode(&schema); err != nil {
		return o, err
	}
	data, err := schema.ToCRD()
	if err != nil {
		return o, o.Errorf("%w", err)
	}
	sorted, err := manifest.Parse(o.Origin.File, data)
	if err != nil {
		return o, err
	}
	sorted[0].Origin = o.Origin
	return sorted[0], nil
}
