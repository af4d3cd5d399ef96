package openapi

import (
	"fmt"
	"io/fs"
	"strings"

	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/bundle"
)

// Documents returns the OpenAPI document of each group and version, as apis/GROUP/VERSION.json.
func Documents(crds []bundle.CRD) (files []bundle.File, _ error) {
	for _, gv := range groupVersions(crds) {
		data, err := Document(crds, gv)
		if err == nil {
			files, err = add(files, data, "apis", gv.Group, gv.Version+".json")
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// JSONSchemas returns the schema of each kind and version, as GROUP/KIND_VERSION.json in lower case.
func JSONSchemas(crds []bundle.CRD) (files []bundle.File, _ error) {
	by := served(crds)
	for _, gv := range groupVersions(crds) {
		for _, def := range by[gv] {
			data, err := jsonSchemaOf(def, crd.Version(&def.Spec, gv.Version))
			if err == nil {
				files, err = add(files, data, gv.Group, strings.ToLower(def.Spec.Names.Kind)+"_"+gv.Version+".json")
			}
			if err != nil {
				return nil, fmt.Errorf("version %s of CRD %s: %w", gv.Version, def.Name, err)
			}
		}
	}
	return files, nil
}

// add keeps names from CRDs that no server has checked from leading anywhere else.
func add(files []bundle.File, data []byte, segments ...string) ([]bundle.File, error) {
	for _, segment := range segments {
		if segment == "." || !fs.ValidPath(segment) || strings.ContainsAny(segment, `/\:`) {
			return nil, fmt.Errorf("%q cannot be the name of a file", segment)
		}
	}
	return append(files, bundle.File{Name: strings.Join(segments, "/"), Data: append(data, '\n')}), nil
}
