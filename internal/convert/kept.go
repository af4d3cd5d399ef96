package convert

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/crdpm/crdpm/internal/schema"
)

const (
	// KeptAnnotation is on an object that has, in other API versions, what its own cannot hold.
	KeptAnnotation = "crdpm.dev/kept"
	// TooLarge is the value of KeptAnnotation where that had no room.
	TooLarge = `{"format":1,"tooLarge":true}`
	// TooLargeLabel says the same where the annotations have no room even for that.
	TooLargeLabel = "crdpm.dev/too-large"

	keptFormat = 1
)

// IsPartial reports whether a conversion had to leave values out of an object.
// It will do for reading, but to store it would lose them.
func IsPartial(obj schema.Object) bool {
	// It is asked of every converted object, and to parse each would add a fifth to the work.
	return strings.Contains(keptText(obj), `"tooLarge"`) && readKept(obj).TooLarge
}

// KeptVersions returns the API versions for which an object carries values, sorted.
func KeptVersions(obj schema.Object) []string {
	return slices.Sorted(maps.Keys(readKept(obj).Versions))
}

// kept is the value of KeptAnnotation.
type kept struct {
	Format   int               `json:"format"`
	Versions map[string]*delta `json:"versions,omitempty"`
	// TooLarge stands in for deltas that had no room.
	TooLarge bool `json:"tooLarge,omitempty"`
}

// readKept takes an annotation that it cannot read for none: any client can write one.
func readKept(obj schema.Object) (k kept) {
	if text := keptText(obj); text == "" || utiljson.Unmarshal([]byte(text), &k) != nil || k.Format != keptFormat {
		return kept{}
	}
	return k
}

func keptText(obj schema.Object) string {
	if _, labelled, _ := unstructured.NestedString(obj, "metadata", "labels", TooLargeLabel); labelled {
		return TooLarge
	}
	text, _, _ := unstructured.NestedString(obj, "metadata", "annotations", KeptAnnotation)
	return text
}

func (k *kept) take(version string) *delta {
	d := k.Versions[version]
	delete(k.Versions, version)
	return d
}

func (k *kept) put(version string, d *delta) {
	delete(k.Versions, version)
	if d == nil {
		return
	}
	if k.Versions == nil {
		k.Versions = map[string]*delta{}
	}
	k.Versions[version] = d
}

// encode returns the value of KeptAnnotation, which is empty if there is nothing to keep.
func (k *kept) encode(room int) string {
	if k.TooLarge {
		return TooLarge
	} else if len(k.Versions) == 0 {
		return ""
	}
	data, _ := json.Marshal(kept{Format: keptFormat, Versions: k.Versions}) // It came from JSON.
	if len(data) > room {
		return TooLarge
	}
	return string(data)
}

// on returns a copy of metadata with the annotation as it has to be.
func (k *kept) on(metadata schema.Object) schema.Object {
	before, _ := metadata["annotations"].(schema.Object)
	if before[KeptAnnotation] == nil && len(k.Versions) == 0 {
		return metadata
	}
	annotations := schema.Object{}
	room := validation.TotalAnnotationSizeLimitB - len(KeptAnnotation)
	for key, value := range before {
		if text, _ := value.(string); key != KeptAnnotation {
			annotations[key], room = value, room-len(key)-len(text)
		}
	}
	result := schema.Object{}
	maps.Copy(result, metadata)
	switch text := k.encode(room); {
	case text == "":
	case len(text) <= room:
		annotations[KeptAnnotation] = text
	default:
		labels := schema.Object{TooLargeLabel: "true"}
		others, _ := metadata["labels"].(schema.Object)
		maps.Copy(labels, others)
		result["labels"] = labels
	}
	result["annotations"] = annotations
	if len(annotations) == 0 {
		delete(result, "annotations")
	}
	return result
}
