package diff

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/text/plainjson"
)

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
	return encode(schema.ValueOf(raw))
}

func canonicalAll(raws []apiextensionsv1.JSON) []string {
	all := make([]string, len(raws))
	for i := range raws {
		all[i] = canonical(&raws[i])
	}
	return all
}
