// Package bundle holds the manifests of one channel of a release: its CRDs,
// and its ValidatingAdmissionPolicies with their bindings. It reads them from
// a publisher's files, checks them as the API server would, and writes them in
// one canonical form.
package bundle

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/parallel"
)

const (
	crdKind     = "CustomResourceDefinition"
	policyKind  = "ValidatingAdmissionPolicy"
	bindingKind = "ValidatingAdmissionPolicyBinding"
)

// A Bundle is the content of one channel of a release.
type Bundle struct {
	CRDs     []CRD             // sorted by name
	policies []manifest.Object // and bindings, sorted by kind and name
}

// A CRD is an apiextensions.k8s.io/v1 CustomResourceDefinition in two forms,
// which agree as long as neither is changed.
type CRD struct {
	// CustomResourceDefinition is decoded from JSON, and is not defaulted.
	*apiextensionsv1.CustomResourceDefinition
	// JSON is the manifest as its publisher wrote it, unknown keywords included,
	// without what a server or an installer added. Its keys are sorted.
	JSON []byte

	origin manifest.Origin
	// allKnown is set where decoding has met no unknown field.
	allKnown bool
}

func (c CRD) object() manifest.Object {
	return manifest.Object{Origin: c.origin, APIVersion: c.APIVersion, Kind: crdKind, Name: c.Name, JSON: c.JSON}
}

// Load reads a bundle from files and folders; the path "-" stands for stdin.
// It passes over other kinds, strips what a server or an installer added, and
// converts apiextensions.k8s.io/v1beta1 and kcp's APIResourceSchemas to v1 CRDs.
// It is an error if there is no CRD, if one is evidently cut off, or if two
// objects of one name differ.
func Load(stdin io.Reader, paths ...string) (*Bundle, error) {
	objects, err := manifest.Load(stdin, paths...)
	if err != nil {
		return nil, err
	}
	b, err := fromObjects(objects)
	if err == nil && b == nil {
		return nil, noCRDError(paths)
	}
	return b, err
}

// LoadFiles is [Load] for the files of a folder that is read already. It returns nil if none holds a CRD.
func LoadFiles(files []File) (*Bundle, error) {
	var parser manifest.Parser
	parsed, err := parallel.Compute(files, func(file File) ([]manifest.Object, error) { return parser.ParseInFolder(file.Name, file.Data) })
	if err != nil {
		return nil, err
	}
	return fromObjects(slices.Concat(parsed...))
}

func fromObjects(objects []manifest.Object) (*Bundle, error) {
	objects, err := parallel.Compute(objects, fromKCP)
	if err != nil {
		return nil, err
	}
	b, err := assemble(slices.DeleteFunc(objects, func(o manifest.Object) bool { return !belongs(o) }))
	if err != nil || len(b.CRDs) == 0 {
		return nil, err
	}
	return b, nil
}

func noCRDError(paths []string) error {
	if len(paths) == 0 {
		return errors.New("no file or folder of CustomResourceDefinitions was given")
	}
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = (manifest.Origin{File: path}).String()
		if path == "-" {
			names[i] = "stdin"
		}
	}
	return fmt.Errorf("no CustomResourceDefinition in %s", strings.Join(names, ", "))
}

// Parse reads a bundle from what [Bundle.Files] returned. Unlike [Load], it
// refuses anything that a bundle may not hold.
func Parse(files []File) (*Bundle, error) {
	var parser manifest.Parser
	parsed, err := parallel.Compute(files, func(file File) ([]manifest.Object, error) { return parseFile(&parser, file) })
	if err != nil {
		return nil, err
	}
	b, err := assemble(slices.Concat(parsed...))
	if err == nil && len(b.CRDs) == 0 {
		return nil, errors.New("the bundle holds no CustomResourceDefinition")
	}
	return b, err
}

func parseFile(parser *manifest.Parser, file File) ([]manifest.Object, error) {
	objects, err := parser.Parse(file.Name, file.Data)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s: holds no Kubernetes object", manifest.Origin{File: file.Name})
	}
	for _, o := range objects {
		if !belongs(o) {
			return nil, o.Errorf("a release may hold only CRDs, and ValidatingAdmissionPolicies with their bindings")
		}
	}
	return objects, nil
}

// Policies returns "Kind/name" of each policy and binding in b, sorted.
func (b *Bundle) Policies() []string {
	var names []string
	for _, o := range b.policies {
		names = append(names, o.Kind+"/"+o.Name)
	}
	return names
}

// PolicyManifests returns the JSON of each policy and binding in b, in the order of [Bundle.Policies].
func (b *Bundle) PolicyManifests() [][]byte {
	var manifests [][]byte
	for _, o := range b.policies {
		manifests = append(manifests, o.JSON)
	}
	return manifests
}

// assemble makes a bundle of objects that belong in one.
func assemble(objects []manifest.Object) (*Bundle, error) {
	objects, err := parallel.Compute(objects, canonical)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(objects, func(a, b manifest.Object) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	var b Bundle
	var crds []manifest.Object
	for i, o := range objects {
		switch {
		case i > 0 && o.Kind == objects[i-1].Kind && o.Name == objects[i-1].Name:
			if !bytes.Equal(o.JSON, objects[i-1].JSON) {
				return nil, o.Errorf("is also given, with different content, at %s: keep one of them", objects[i-1].Origin)
			}
		case o.Kind == crdKind:
			crds = append(crds, o)
		default:
			b.policies = append(b.policies, o)
		}
	}
	if b.CRDs, err = parallel.Compute(crds, decodeCRD); err != nil {
		return nil, err
	}
	return &b, nil
}

func decodeCRD(o manifest.Object) (CRD, error) {
	crd := CRD{CustomResourceDefinition: &apiextensionsv1.CustomResourceDefinition{}, JSON: o.JSON, origin: o.Origin}
	strictErr := o.Decode(crd.CustomResourceDefinition)
	if crd.allKnown = strictErr == nil; !crd.allKnown {
		crd.CustomResourceDefinition = &apiextensionsv1.CustomResourceDefinition{}
		if err := o.DecodeKnown(crd.CustomResourceDefinition); err != nil {
			return CRD{}, err
		}
	}
	part := missingPart(&crd.Spec)
	if part == "" {
		return crd, nil
	}
	// A misspelt field explains a missing one better than a cut does.
	if strictErr != nil {
		return CRD{}, fmt.Errorf("%w\n  and the CRD has no %s", strictErr, part)
	}
	return CRD{}, o.Errorf("has no %s: the file is cut off, or holds only a part of a CRD, such as a patch", part)
}

// missingPart names something that every whole CRD has and spec lacks. These
// are the traces of a file that was cut off between two lines.
func missingPart(spec *apiextensionsv1.CustomResourceDefinitionSpec) string {
	if len(spec.Versions) == 0 {
		return "spec.versions"
	}
	stored := false
	for _, version := range spec.Versions {
		if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
			return fmt.Sprintf("schema for version %q", version.Name)
		}
		if root := version.Schema.OpenAPIV3Schema; root.Type == "" && root.XPreserveUnknownFields == nil {
			return fmt.Sprintf("type at the root of the schema of version %q", version.Name)
		}
		stored = stored || version.Storage
	}
	switch {
	case !stored:
		return `version with "storage: true"`
	case spec.Group == "":
		return "spec.group"
	case spec.Names.Kind == "":
		return "spec.names.kind"
	case spec.Names.Plural == "":
		return "spec.names.plural"
	case spec.Scope == "":
		return "spec.scope"
	}
	return ""
}
