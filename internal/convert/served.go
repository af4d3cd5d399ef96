package convert

import (
	"encoding/json"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/release"
)

// ServedAnnotation is on a CRD that converts through the controller's webhook.
// It holds the conversions, so that the webhook needs no registry.
const ServedAnnotation = "crdpm.dev/conversions"

const servedFormat = 1

// ServesOld reports whether a CRD converts through the controller's webhook.
func ServesOld(def *apiextensionsv1.CustomResourceDefinition) bool {
	return def.Annotations[ServedAnnotation] != "" && crd.Webhook(&def.Spec) != nil
}

type served struct {
	Format      int                  `json:"format"`
	Conversions []release.Conversion `json:"conversions"`
}

// EncodeServed returns the value of ServedAnnotation. The conversions are oldest first.
func EncodeServed(conversions []release.Conversion) string {
	data, _ := json.Marshal(served{servedFormat, conversions}) // It holds only text.
	return string(data)
}

// decodeServed reads the value of ServedAnnotation.
func decodeServed(annotation string) ([]release.Conversion, error) {
	var s served
	if err := json.Unmarshal([]byte(annotation), &s); err != nil {
		return nil, fmt.Errorf("the annotation %s: %w", ServedAnnotation, err)
	}
	if s.Format != servedFormat {
		return nil, fmt.Errorf("the annotation %s is in format %d, from a newer crdpm: upgrade this one", ServedAnnotation, s.Format)
	}
	return s.Conversions, nil
}

// Chain returns those of one CRD's conversions, given oldest first, through
// which an object of an API version goes, and the version in which it ends.
// It leaves no version for which stop holds. A move within the first version
// is not among them, since an object may have it behind it.
func Chain(conversions []release.Conversion, from string, stop func(version string) bool) (chain []release.Conversion, end string) {
	left := map[string]bool{}
	for at, since := from, -1; ; {
		next := -1
		for i, c := range conversions {
			switch {
			case c.From != at:
			case c.To == at && since >= 0 && i > since:
				chain = append(chain, c)
			case c.To != at && !left[c.To] && !stop(at):
				next = i
			}
		}
		if next < 0 {
			return chain, at
		}
		chain = append(chain, conversions[next])
		left[at] = true
		at, since = conversions[next].To, next
	}
}

// RulesOf joins the rules of a chain.
func RulesOf(chain []release.Conversion) (rules []release.Rule) {
	for _, c := range chain {
		rules = append(rules, c.Rules...)
	}
	return rules
}
