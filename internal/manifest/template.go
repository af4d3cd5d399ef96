package manifest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const helmWords = `\{\{-?\s*\(?(?:\$?\.(?:Values|Release|Chart|Capabilities|Files)\b|(?:include|template|tpl|toYaml)\s)`

var (
	// helmAction is an action that only a chart would hold.
	helmAction = regexp.MustCompile(helmWords + `.*?\}\}`)
	// bareAction is any action that stands in the place of a line or a value.
	bareAction = regexp.MustCompile(`(?:^\s*(?:- +)*|^[^'"]*: +)(\{\{.*?(?:\}\}|\n))`)
	anyAction  = regexp.MustCompile(`\{\{.*?\}\}`)
	// opensText is a key whose value goes on in the lines indented below it.
	opensText = regexp.MustCompile(`^(\s*(?:- +)*)(?:[^#]*: +[|>][-+\d]*\s*(?:#.*\s*)?$|"?description"?: +(?:[^{\s]|\{[^{]))`)
)

func templateError(action string) error {
	return fmt.Errorf("is an unrendered Helm template, with %s: render the chart with `helm template`, and pass its output instead",
		printable(excerpt(strings.TrimSpace(action))))
}

// findTemplate looks for a template action in a document that did not parse.
// It passes over comments, descriptions and block text, where braces are literal.
func (d document) findTemplate() (at Origin, action string, found bool) {
	if !strings.Contains(d.text, "{{") {
		return Origin{}, "", false
	}
	at = d.origin.down(-1)
	textBelow := -1 // the indent of the key whose text is being passed over
	for line := range strings.Lines(d.text) {
		at.Line++
		if isBlank(line) || textBelow >= 0 && indentOf(line) > textBelow {
			continue
		}
		textBelow = -1
		if match := opensText.FindStringSubmatch(line); match != nil {
			textBelow = len(match[1])
		} else if match := bareAction.FindStringSubmatch(line); match != nil {
			return at, match[1], true
		} else if action := helmAction.FindString(line); action != "" {
			return at, action, true
		}
	}
	return Origin{}, "", false
}

// templateWithin looks for a template action in the strings of an object that
// parsed, at the places where it cannot be meant literally.
func templateWithin(object map[string]any) (string, bool) {
	metadata := object["metadata"]
	identifiers := []any{
		object["apiVersion"],
		object["kind"],
		valueAt(metadata, "name"),
		valueAt(metadata, "namespace"),
		valueAt(metadata, "labels"),
	}
	if object["kind"] != "CustomResourceDefinition" {
		return firstMatch(anyAction, identifiers)
	}
	spec := object["spec"]
	identifiers = append(identifiers, valueAt(spec, "group"), valueAt(spec, "scope"), valueAt(spec, "names"), valueAt(spec, "conversion"))
	if action, ok := firstMatch(anyAction, identifiers); ok {
		return action, true
	}
	// kubectl's annotation repeats the whole CRD, descriptions included.
	annotations, _ := valueAt(metadata, "annotations").(map[string]any)
	annotations = maps.Clone(annotations)
	delete(annotations, "kubectl.kubernetes.io/last-applied-configuration")
	return firstMatch(helmAction, annotations)
}

func firstMatch(pattern *regexp.Regexp, v any) (string, bool) {
	switch v := v.(type) {
	case string:
		match := pattern.FindString(v)
		return match, match != ""
	case []any:
		for _, item := range v {
			if match, ok := firstMatch(pattern, item); ok {
				return match, true
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if match, ok := firstMatch(pattern, v[key]); ok {
				return match, true
			}
		}
	}
	return "", false
}
