package manifest

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/text/plainjson"
	"github.com/crdpm/crdpm/internal/text/suggest"
)

var (
	toolFile = regexp.MustCompile(`(?i)^(kustomization|(kustomization|chart|values([-._].*)?)\.(ya?ml|json))$`)
	errorKey = regexp.MustCompile(`(?i)^([45]\d\d|message|errors?)$`)
)

// isToolFile reports whether kustomize or Helm gives the file's name a meaning.
func isToolFile(path string) bool {
	return toolFile.MatchString(filepath.Base(path))
}

// isForeign reports whether v is evidently something other than a Kubernetes
// object. What might be the remains of one is not foreign.
func (v value) isForeign() bool {
	switch content := v.content.(type) {
	case []any:
		return !slices.ContainsFunc(content, resemblesObject)
	case map[string]any:
		apiVersion, kind := stringAt(content, "apiVersion"), stringAt(content, "kind")
		switch {
		case apiVersion != "" && kind != "":
			return false
		case isToolFile(v.origin.File), kind == "Kustomization", strings.HasPrefix(apiVersion, "kustomize.config.k8s.io/"):
			return true
		}
		return !resemblesObject(content) && !isErrorResponse(content)
	}
	return false
}

func resemblesObject(v any) bool {
	fields, _ := v.(map[string]any)
	for key := range fields {
		switch strings.ToLower(key) {
		case "apiversion", "kind", "metadata", "spec":
			return true
		}
	}
	return false
}

// isErrorResponse recognises what a failed download leaves that reads as a map, and so would
// be passed over in a folder: "404: Not Found", {"message": "Bad credentials"} or "<p>Error: gone</p>".
func isErrorResponse(fields map[string]any) bool {
	const mostFields = 4
	for key := range fields {
		if strings.HasPrefix(key, "<") || len(fields) <= mostFields && errorKey.MatchString(key) {
			return true
		}
	}
	return false
}

// damage says why v, which is not foreign, is no object either.
func (v value) damage() error {
	if at, action, ok := v.findTemplate(); ok {
		return at.errorf("%w", templateError(action))
	}
	if _, ok := v.content.([]any); ok {
		return v.origin.errorf(`is a bare list: separate objects with "---", or make them the items of a "kind: List"`)
	}
	fields, _ := v.content.(map[string]any)
	if !resemblesObject(fields) {
		text, _ := plainjson.Marshal(v.content) // normalized content always encodes
		return v.origin.errorf("is not a Kubernetes object: %s", printable(excerpt(string(text))))
	}
	missing := "kind"
	if stringAt(fields, "apiVersion") == "" {
		missing = "apiVersion"
	}
	if fields[missing] != nil && fields[missing] != "" {
		return v.origin.errorf("%s must be text, not %s", missing, describeValue(fields[missing]))
	}
	if written, ok := suggest.Nearest(missing, slices.Collect(maps.Keys(fields))); ok && written != missing {
		return v.origin.errorf("the object has the field %q: did you mean %q?", written, missing)
	}
	return v.origin.errorf("the object has no %s: add it, or check that the file is not cut off", missing)
}
