package diff_test

import (
	"fmt"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/diff"
)

// wideSchema has groups of ten fields, each with a bound and a pattern, and a rule on each group.
func wideSchema(fields int, maxLength int64) *node {
	spec := &node{Type: "object", Properties: map[string]node{}}
	for group := range fields / 10 {
		properties := map[string]node{}
		for field := range 10 {
			properties[fmt.Sprint("f", field)] = node{Type: "string", MaxLength: &maxLength, Pattern: "^[a-z]+$"}
		}
		rule := fmt.Sprintf("!has(self.f0) || self.f0.size() < %d", maxLength)
		spec.Properties[fmt.Sprint("g", group)] = node{Type: "object", Properties: properties, XValidations: apiextensionsv1.ValidationRules{{Rule: rule}}}
	}
	return spec
}

// BenchmarkCompare changes every field. The time per field should not grow with their number.
func BenchmarkCompare(b *testing.B) {
	for _, fields := range []int{1_000, 10_000, 100_000} {
		b.Run(fmt.Sprint("fields=", fields), func(b *testing.B) {
			load := func(maxLength int64) []bundle.CRD {
				return testcrd.Bundle(b, widgetsWith(wideSchema(fields, maxLength), nil)[0].CustomResourceDefinition).CRDs
			}
			old, now := load(10), load(20)
			for b.Loop() {
				if changes := diff.Compare(old, now); len(changes) < fields || worstOf(changes) != diff.Safe {
					b.Fatalf("%d changes, the worst %+v", len(changes), changes[0])
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*fields), "ns/field")
		})
	}
}

func nestedManifest(depth int) string {
	schema := strings.Repeat(`{"type":"object","properties":{"a":`, depth) + `{"type":"string"}` + strings.Repeat("}}", depth)
	return `{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition","metadata":{"name":"widgets.example.com"},
		"spec":{"group":"example.com","scope":"Cluster","names":{"kind":"Widget","plural":"widgets"},
		"versions":[{"name":"v1","served":true,"storage":true,"schema":{"openAPIV3Schema":` + schema + `}}]}}`
}

func BenchmarkRefuseTooDeep(b *testing.B) {
	manifest := nestedManifest(100_000)
	for b.Loop() {
		if _, err := bundle.Load(strings.NewReader(manifest), "-"); err == nil {
			b.Fatal("it is read")
		}
	}
}

func TestDepth(t *testing.T) {
	if _, err := bundle.Load(strings.NewReader(nestedManifest(200)), "-"); err == nil || !strings.Contains(err.Error(), "256") {
		t.Errorf("past the limit: %v", err)
	}
	old, err := bundle.Load(strings.NewReader(nestedManifest(120)), "-")
	if err != nil {
		t.Fatal(err)
	}
	now, err := bundle.Load(strings.NewReader(strings.Replace(nestedManifest(120), `"string"`, `"string","const":1`, 1)), "-")
	if err != nil {
		t.Fatal(err)
	}
	changes := diff.Compare(old.CRDs, now.CRDs)
	if len(changes) != 1 || changes[0].Type != diff.UnknownKeyword || !changes[0].Unproved || changes[0].Path != strings.Repeat(".a", 120) {
		t.Errorf("an unknown keyword at the bottom: %+v", changes)
	}
}
