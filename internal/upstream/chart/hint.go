package chart

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	helm "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/crdpm/crdpm/internal/text"
)

var (
	aboutCRDs = regexp.MustCompile(`(?i)crd|customresource`)
	negative  = regexp.MustCompile(`(?i)skip|disable|omit|exclude`)
)

// switchHint names the values that look as if they kept a chart's CRDs from being rendered.
func switchHint(c *helm.Chart, values map[string]any) string {
	var named, used []string
	var walk func(prefix string, values map[string]any)
	walk = func(prefix string, values map[string]any) {
		for _, key := range sortedKeys(values) {
			switch path := prefix + key; value := values[key].(type) {
			case map[string]any:
				walk(path+".", value)
			case bool:
				switch setting := fmt.Sprintf("%s=%t", path, !value); {
				case value != negative.MatchString(key):
				case aboutCRDs.MatchString(path):
					named = append(named, setting)
				case guardsCRDs(c, path):
					used = append(used, setting)
				}
			}
		}
	}
	walk("", values)
	if switches := slices.Concat(named, used); len(switches) > 0 {
		return "; one of these values may switch them on: " + text.List(switches, 6)
	}
	return ""
}

// guardsCRDs reports whether a template that mentions CRDs uses a value.
func guardsCRDs(c *helm.Chart, path string) bool {
	return slices.ContainsFunc(c.Templates, func(template *common.File) bool {
		return bytes.Contains(template.Data, []byte(crdKind)) && bytes.Contains(template.Data, []byte(".Values."+path))
	})
}
