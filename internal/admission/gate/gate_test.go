package gate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

const widgets = "widgets.example.com"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func widget(properties string) *testcrd.CRD {
	return testcrd.New("example.com", "Widget", testcrd.WithSpec("v1", "{type: object, properties: {"+properties+"}}"))
}

func sitesOf(experimental, standard *testcrd.CRD, gates ...v1alpha1.FeatureGate) []gate.Site {
	e := &release.Candidate{CRDs: []release.CRD{crd.Summarize(experimental)}, Terms: release.Terms{FeatureGates: must(gate.Parse(gates))}}
	s := &release.Candidate{}
	if standard != nil {
		s.CRDs = append(s.CRDs, crd.Summarize(standard))
	}
	return must(gate.Refine(gate.Sites(e, s), experimental, standard))
}

func TestSites(t *testing.T) {
	const tls = "tls: {type: object, required: [name], properties: {name: {type: string}, mode: {type: string}, pin: {type: string}}}"
	twoVersions := testcrd.New("example.com", "Widget", testcrd.Version("v1", "a"), testcrd.Version("v2", "a", "b"))
	for name, c := range map[string]struct {
		experimental, standard *testcrd.CRD
		named, want            string
	}{
		"the topmost field": {widget(tls), widget(""), "", "v1 .spec.tls"},
		"a whole CRD":       {widget(tls), nil, "", "v1 ."},
		"a version":         {twoVersions, widget("a: {type: string}"), "", "v2 .; v2 .spec.b"},
		"around a named gate": {widget(tls), widget(""), ".spec.tls.pin",
			"Named v1 .spec.tls.pin; v1 .spec.tls unless; v1 .spec.tls.mode; v1 .spec.tls.name implied"},
		"a value":      {widget("a: {type: string, enum: [x, z]}"), widget("a: {type: string, enum: [x]}"), "", `v1 .spec.a "z"`},
		"a wider enum": {widget("a: {type: string}"), widget("a: {type: string, enum: [x]}"), "", `v1 .spec.a but "x" but null`},
		"a union's value": {widget("a: {type: string, enum: [x, z]}, z: {type: string}"), widget("a: {type: string, enum: [x]}"), ".spec.z",
			`Named v1 .spec.z; v1 .spec.a "z" unless`},
		"defaults": {widget("a: {type: object, default: {b: 1}, properties: {b: {type: integer, default: 2}}}"), widget("a: {type: object}"), "",
			"v1 .spec.a.b but 1 but 2"},
	} {
		var gates []v1alpha1.FeatureGate
		if c.named != "" {
			gates = append(gates, v1alpha1.FeatureGate{Name: "Named", CRD: widgets, Paths: []string{c.named}})
		}
		var told []string
		for _, s := range sitesOf(c.experimental, c.standard, gates...) {
			line := fmt.Sprintf("%s %s %s %s", strings.TrimPrefix(s.Gate, gate.Experimental), s.Version, s.Path, string(s.Value))
			for _, value := range s.Harmless {
				line += " but " + string(value)
			}
			if s.Unless != nil {
				line += " unless"
			}
			if s.Implied {
				line += " implied"
			}
			told = append(told, strings.Join(strings.Fields(line), " "))
		}
		if got := strings.Join(told, "; "); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestCheck(t *testing.T) {
	crds := []release.CRD{crd.Summarize(widget("retry: {type: string}"))}
	for want, g := range map[string]v1alpha1.FeatureGate{
		"<nil>":                     {Name: "Retry", CRD: widgets, Paths: []string{".spec.retry"}},
		"did you mean .spec.retry?": {Name: "Retry", CRD: widgets, Paths: []string{".spec.retyr"}},
		"did you mean " + widgets:   {Name: "Retry", CRD: "widget.example.com"},
		"is kept":                   {Name: gate.Experimental, CRD: widgets},
		"is no name":                {Name: "a b", CRD: widgets},
		"cannot be gated":           {Name: "Labels", CRD: widgets, Paths: []string{".metadata.labels"}},
	} {
		if got := fmt.Sprint(gate.Check(must(gate.Parse([]v1alpha1.FeatureGate{g})), crds)); !strings.Contains(got, want) {
			t.Errorf("%v: got %s, want %s", g, got, want)
		}
	}
}
