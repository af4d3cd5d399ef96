package diff

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/crdpm/crdpm/internal/text/plainjson"
)

// decode reads a default or an enum's value as a part of a custom object.
func decode(raw *apiextensionsv1.JSON) (value any) {
	_ = kubejson.Unmarshal(raw.Raw, &value) // It was read as JSON before; an empty one is null.
	return value
}

// encode gives equal values equal text.
func encode(value any) string {
	data, _ := plainjson.Marshal(value) // It came from JSON.
	return string(data)
}

// canonical is the text of a value, or "" if there is none.
func canonical(raw *apiextensionsv1.JSON) string {
	if raw == nil {
		return ""
	}
	return encode(decode(raw))
}

func canonicalAll(raws []apiextensionsv1.JSON) []string {
	all := make([]string, len(raws))
	for i := range raws {
		all[i] = canonical(&raws[i])
	}
	return all
}
