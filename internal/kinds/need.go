package kinds

import (
	"fmt"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// ParseNeed reads the spec of an APIRequirement, or an entry of an APIExport's
// requires. An error starts with the field's name.
func ParseNeed(spec *v1alpha1.APIRequirementSpec) (need release.Need, err error) {
	need = release.Need{Export: spec.Export, Channel: release.Channel(spec.Channel)}
	if spec.MinVersion != "" {
		if need.MinVersion, err = release.ParseMinimum(spec.MinVersion); err != nil {
			return need, fmt.Errorf("minVersion: %w", err)
		}
	}
	if need.Constraint, err = release.ParseConstraint(spec.Constraint); err != nil {
		return need, fmt.Errorf("constraint: %w", err)
	}
	for i, required := range spec.Resources {
		resource := release.Resource{Group: required.Group, Kind: required.Kind, Versions: required.Versions, Optional: required.Optional}
		for _, field := range required.Fields {
			path, err := fieldpath.Parse(field)
			if err != nil {
				return need, fmt.Errorf("resources[%d].fields: %w", i, err)
			}
			resource.Fields = append(resource.Fields, path)
		}
		need.Resources = append(need.Resources, resource)
	}
	return need, nil
}
