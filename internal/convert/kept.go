package convert

import (
	"encoding/json"
	"errors"
	"maps"

	"k8s.io/apimachinery/pkg/api/validation"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/crdpm/crdpm/internal/schema"
)

// KeptAnnotation is on an object that has, in other API versions, what its own cannot hold.
const KeptAnnotation = "crdpm.dev/kept"

const keptFormat = 1

var errTooLarge = errors.New("what the other API version cannot hold is too large for an annotation: write the object through the storage version")

// kept is the value of KeptAnnotation.
type kept struct {
	Format   int               `json:"format"`
	Versions map[string]*delta `json:"versions,omitempty"`
	// TooLarge stands in for deltas that had no room.
	TooLarge bool `json:"tooLarge,omitempty"`
}

// readKept takes an annotation that it cannot read for none: any client can write one.
func readKept(metadata schema.Object) (k kept) {
	annotations, _ := metadata["annotations"].(schema.Object)
	if text, _ := annotations[KeptAnnotation].(string); text == "" || utiljson.Unmarshal([]byte(text), &k) != nil ||
		k.Format != keptFormat {
		return kept{}
	}
	return k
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

// on returns a copy of metadata with the annotation as it has to be, and whether all of it had room.
func (k *kept) on(metadata schema.Object) (_ schema.Object, whole bool) {
	before, _ := metadata["annotations"].(schema.Object)
	if before[KeptAnnotation] == nil && len(k.Versions) == 0 {
		return metadata, true
	}
	annotations := schema.Object{}
	room := validation.TotalAnnotationSizeLimitB - len(KeptAnnotation)
	for key, value := range before {
		if text, _ := value.(string); key != KeptAnnotation {
			annotations[key], room = value, room-len(key)-len(text)
		}
	}
	whole = true
	if len(k.Versions) > 0 {
		data, _ := json.Marshal(kept{Format: keptFormat, Versions: k.Versions}) // It came from JSON.
		if whole = len(data) <= room; !whole {
			data, _ = json.Marshal(kept{Format: keptFormat, TooLarge: true})
		}
		if len(data) <= room {
			annotations[KeptAnnotation] = string(data)
		}
	}
	result := schema.Object{}
	maps.Copy(result, metadata)
	result["annotations"] = annotations
	if len(annotations) == 0 {
		delete(result, "annotations")
	}
	return result, whole
}
