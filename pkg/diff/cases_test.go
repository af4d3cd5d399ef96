package diff_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/release"
)

// A pairCase is two CRDs, given whole or by the schema of their spec, and the worst change between them.
type pairCase struct {
	Name           string
	Severity       diff.Severity
	Old, New       *apiextensionsv1.JSONSchemaProps
	OldCRD, NewCRD *apiextensionsv1.CustomResourceDefinitionSpec
	// Want, if set, is the type and path of a change of that severity.
	Want string
	// Unproved, if set, is what that change says of itself.
	Unproved *bool
	// Count, if set, is the number of changes of every severity.
	Count int
}

func readCases(t *testing.T, file string) (cases []pairCase) {
	data, err := os.ReadFile(file)
	if err == nil {
		err = yaml.Unmarshal(data, &cases)
	}
	if err != nil {
		t.Fatal(err)
	}
	return cases
}

func widgetsWith(schema *apiextensionsv1.JSONSchemaProps, spec *apiextensionsv1.CustomResourceDefinitionSpec) []bundle.CRD {
	crd := testcrd.New("example.com", "Widget", testcrd.Version("v1"))
	switch {
	case schema != nil:
		crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"] = *schema
	case spec.Group != "":
		crd.Spec = *spec
	default:
		crd.Spec.Versions, crd.Spec.Conversion = spec.Versions, spec.Conversion
	}
	return []bundle.CRD{{CustomResourceDefinition: crd}}
}

func worstOf(changes []diff.Change) diff.Severity {
	if len(changes) == 0 {
		return diff.Safe
	}
	return changes[0].Severity
}

func runCases(t *testing.T, file string) {
	for _, c := range readCases(t, file) {
		t.Run(c.Name, func(t *testing.T) {
			old, now := widgetsWith(c.Old, c.OldCRD), widgetsWith(c.New, c.NewCRD)
			changes := diff.Compare(old, now)
			wanted := slices.ContainsFunc(diff.Only(c.Severity, changes), func(got diff.Change) bool {
				return strings.TrimSpace(fmt.Sprint(got.Type, " ", got.Path)) == c.Want && (c.Unproved == nil || got.Unproved == *c.Unproved)
			})
			if worstOf(changes) != c.Severity || c.Want != "" && !wanted || c.Count > 0 && len(changes) != c.Count {
				t.Errorf("want %s %s, got %+v", c.Severity, c.Want, changes)
			}
			if same := append(diff.Compare(old, old), diff.Compare(now, now)...); len(same) > 0 {
				t.Errorf("compared with itself: %+v", same)
			}
		})
	}
}

func TestCases(t *testing.T) { runCases(t, "testdata/cases.yaml") }

func TestSharedCases(t *testing.T) { runCases(t, testenv.Shared(t, "cases", "schema-changes.yaml")) }

// eachUpgrade calls visit with each pair of neighbouring releases in a channel of a corpus project.
func eachUpgrade(t *testing.T, project, channel string, visit func(to release.Version, old, now *bundle.Bundle)) {
	entries, err := os.ReadDir(testenv.Shared(t, "corpus", project))
	if err != nil {
		t.Fatal(err)
	}
	var versions []release.Version
	for _, entry := range entries {
		if v, err := release.ParseVersion(entry.Name()); err == nil && !v.IsPrerelease() {
			versions = append(versions, v)
		}
	}
	slices.SortFunc(versions, release.Version.Compare)
	var old *bundle.Bundle
	for _, v := range versions {
		now, err := bundle.Load(nil, testenv.Shared(t, "corpus", project, v.String(), channel))
		if err != nil {
			t.Fatal(err)
		}
		if old != nil {
			visit(v, old, now)
		}
		old = now
	}
}

func TestWhatStopsBeingServedIsBreaking(t *testing.T) {
	served := func(b *bundle.Bundle) map[[2]string]bool {
		all := map[[2]string]bool{}
		for _, crd := range b.CRDs {
			for _, v := range crd.Spec.Versions {
				all[[2]string{crd.Name, v.Name}] = v.Served
			}
		}
		return all
	}
	for _, source := range testenv.Sample(t, 1, []string{"gateway-api/standard", "gateway-api/experimental", "capsule/standard",
		"cert-manager/standard", "external-snapshotter/standard", "prometheus-operator/standard"}) {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			project, channel, _ := strings.Cut(source, "/")
			eachUpgrade(t, project, channel, func(to release.Version, old, now *bundle.Bundle) {
				breaking := diff.Only(diff.Breaking, diff.Compare(old.CRDs, now.CRDs))
				stillServed := served(now)
				for key, was := range served(old) {
					told := slices.ContainsFunc(breaking, func(c diff.Change) bool {
						return c.CRD == key[0] && (c.Type == diff.CRDRemoved || c.Version == key[1] && (c.Type == diff.VersionRemoved || c.Type == diff.VersionUnserved))
					})
					if gone := was && !stillServed[key]; gone != told && was {
						t.Errorf("at %s, %v is gone: %v; told: %v", to, key, gone, told)
					}
				}
			})
		})
	}
}

func TestGatewayAPIBreaks(t *testing.T) {
	t.Parallel()
	missed := map[string]bool{
		"v1.1.0 gateways": true, "v1.1.0 referencegrants": true, "v1.2.0 gatewayclasses": true,
		"v1.4.0 grpcroutes": true, "v1.4.0 httproutes": true, "v1.5.0 gateways": true, "v1.5.0 httproutes": true,
		"v1.5.1 httproutes": true, "v1.6.0 referencegrants": true,
	}
	others := map[string][]diff.Change{}
	eachUpgrade(t, "gateway-api", "standard", func(to release.Version, old, now *bundle.Bundle) {
		for _, c := range diff.Only(diff.Breaking, diff.Compare(old.CRDs, now.CRDs)) {
			plural, _, _ := strings.Cut(c.CRD, ".")
			pair := fmt.Sprint(to, " ", plural)
			if _, listed := missed[pair]; listed {
				missed[pair] = false
			} else if to.Major() == 1 && to.Minor() > 0 {
				others[pair] = append(others[pair], c)
			}
		}
	})
	for pair, missing := range missed {
		if missing {
			t.Errorf("%s is not called breaking", pair)
		}
	}
	for pair, changes := range others {
		t.Logf("also %s: %+v", pair, changes)
	}
	if len(others) > 3 {
		t.Errorf("%d other pairs are called breaking", len(others))
	}
}
