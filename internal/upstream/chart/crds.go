package chart

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

const crdKind = "CustomResourceDefinition"

// separator is as lax as Helm, for which templates trim the line break after it.
var separator = regexp.MustCompile(`(?m)^---`)

type object = map[string]any

// stableCRDs returns the CRDs of two renderings, without what differs between them.
func stableCRDs(first, second map[string]string) ([]File, error) {
	var files []File
	seen := map[[sha256.Size]byte]bool{}
	for _, name := range slices.Sorted(maps.Keys(first)) {
		ours, theirs := documents(name, first[name]), documents(name, second[name])
		if len(ours) != len(theirs) {
			return nil, fmt.Errorf("%s: %w", name, errUnstableSet)
		}
		var data bytes.Buffer
		for i := range ours {
			crds, err := agreed(ours[i], theirs[i])
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			for _, crd := range crds {
				encoded, err := json.Marshal(crd)
				if err != nil {
					return nil, fmt.Errorf("%s: %w", name, err)
				}
				if sum := sha256.Sum256(encoded); !seen[sum] {
					seen[sum] = true
					fmt.Fprintf(&data, "---\n%s\n", encoded)
				}
			}
		}
		if data.Len() > 0 {
			files = append(files, File{name, data.Bytes()})
		}
	}
	return files, nil
}

var errUnstableSet = errors.New("which CRDs it holds depends on a random value or the time")

// documents returns those that may hold a CRD. The others need not even parse.
func documents(name, content string) []string {
	if !strings.Contains(content, crdKind) {
		return nil
	}
	var found []string
	for _, document := range separator.Split(content, -1) {
		if strings.Contains("/"+name, "/templates/") { // Helm forgives an action that leaves the first line indented.
			document = strings.TrimLeftFunc(document, unicode.IsSpace)
		}
		if strings.Contains(document, crdKind) {
			found = append(found, document)
		}
	}
	return found
}

// agreed returns the CRDs of two renderings of one document.
func agreed(first, second string) ([]object, error) {
	ours, err := parse(first)
	if err != nil || first == second {
		return ours, err
	}
	theirs, err := parse(second)
	if err != nil || len(ours) != len(theirs) {
		return nil, cmp.Or(err, errUnstableSet)
	}
	for i, crd := range ours {
		if err := dropDifferences(crd, theirs[i]); err != nil {
			return nil, err
		}
	}
	return ours, nil
}

func parse(document string) ([]object, error) {
	var content any
	if err := utilyaml.Unmarshal([]byte(document), &content); err != nil {
		return nil, err
	}
	return crdsIn(content), nil
}

// crdsIn returns a CRD itself, or those of a list.
func crdsIn(content any) []object {
	fields, _ := content.(object)
	apiVersion, _ := fields["apiVersion"].(string)
	kind, _ := fields["kind"].(string)
	if kind == crdKind && strings.HasPrefix(apiVersion, "apiextensions.k8s.io/") {
		return []object{fields}
	}
	items, _ := fields["items"].([]any)
	if kind != "List" && kind != crdKind+"List" {
		return nil
	}
	var crds []object
	for _, item := range items {
		if fields, ok := item.(object); ok && kind != "List" && fields["kind"] == nil {
			fields["apiVersion"], fields["kind"] = apiVersion, crdKind
		}
		crds = append(crds, crdsIn(item)...)
	}
	return crds
}

// dropDifferences takes out the labels, the annotations and the CA bundle that differ, and fails if more does.
func dropDifferences(ours, theirs object) error {
	both := []object{ours, theirs}
	differs := func(path ...string) bool {
		a, _, _ := unstructured.NestedFieldNoCopy(ours, path...)
		b, _, _ := unstructured.NestedFieldNoCopy(theirs, path...)
		return !reflect.DeepEqual(a, b)
	}
	drop := func(path ...string) {
		if differs(path...) {
			unstructured.RemoveNestedField(ours, path...)
			unstructured.RemoveNestedField(theirs, path...)
		}
	}
	drop("spec", "conversion", "webhook", "clientConfig", "caBundle")
	drop("spec", "conversion", "webhookClientConfig", "caBundle") // of v1beta1
	for _, marks := range []string{"labels", "annotations"} {
		if !differs("metadata", marks) {
			continue
		}
		for _, crd := range both {
			value, _, _ := unstructured.NestedFieldNoCopy(crd, "metadata", marks)
			held, _ := value.(object)
			for key := range held {
				drop("metadata", marks, key)
			}
			if len(held) == 0 {
				unstructured.RemoveNestedField(crd, "metadata", marks)
			}
		}
	}
	if path, found := firstDifference(ours, theirs); found {
		name, _, _ := unstructured.NestedString(ours, "metadata", "name")
		return fmt.Errorf("%s of %s differs between two renderings, by a random value or the time: set a value that fixes it", path, name)
	}
	return nil
}

func firstDifference(a, b any) (path string, found bool) {
	switch a := a.(type) {
	case object:
		if b, ok := b.(object); ok && len(a) == len(b) {
			for _, key := range slices.Compact(slices.Sorted(slices.Values(sortedKeys(a, b)))) {
				if path, found := firstDifference(a[key], b[key]); found {
					return "." + key + path, true
				}
			}
			return "", false
		}
	case []any:
		if b, ok := b.([]any); ok && len(a) == len(b) {
			for i := range a {
				if path, found := firstDifference(a[i], b[i]); found {
					return fmt.Sprintf("[%d]%s", i, path), true
				}
			}
			return "", false
		}
	}
	return "", !reflect.DeepEqual(a, b)
}
