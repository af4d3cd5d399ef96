package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

func told[T any](v view, result T, tell func(*page, T)) string {
	var out strings.Builder
	must(0, reportAs(&out, v, result, tell))
	return out.String()
}

func firstLine(out string) string {
	line, _, _ := strings.Cut(out, "\n")
	return line
}

func TestTheDiffOfABigUpgradeFitsAScreen(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{{gatewayAPI, "v0.5.0/experimental", "v1.6.1/experimental"}, {"cert-manager", "v1.0.4/standard", "v1.21.1/standard"}} {
		out := crdpm(t, exitNo, "", "diff", testenv.Shared(t, "corpus", c[0], c[1]), testenv.Shared(t, "corpus", c[0], c[2]))
		if !strings.HasPrefix(out, "Not compatible: ") || strings.Count(out, "\n") > 24 {
			t.Errorf("want the verdict first, and 24 lines at most:\n%s", out)
		}
	}
}

func TestAFindingIsToldOnce(t *testing.T) {
	t.Parallel()
	planned := &cluster.Plan{}
	planned.Held = []plan.Held{{Export: "widgets", Message: "widgets is held"}}
	for minor := range 20 {
		for kind := range 30 {
			crd, version := fmt.Sprintf("kind%d.example.com", kind), fmt.Sprintf("v1.%d.0", minor)
			planned.Findings = append(planned.Findings, v1alpha1.Finding{
				Type: v1alpha1.FindingPruned, Blocking: true, Export: "widgets", Version: version, Channel: "standard", CRD: crd, Count: 1, Objects: []string{"shop/a"},
				Message: fmt.Sprintf("1 object of %s would lose .spec.size: shop/a. Edit them, or add `{crd: %[1]s, version: %s}`.", crd, version),
			})
		}
	}
	out := told(view{}, planned, tellPlan(toTake))
	equal(t, "the verdict", firstLine(out), "Blocked: widgets is held. Nothing is changed.")
	equal(t, "how often it is told", strings.Count(out, "would lose"), 1)
	contains(t, out, "and 17 more are blocked", "`{crd: kind1.example.com, version: v1.0.0}`", "the same for 26 other CRDs", "`--all` adds")
	contains(t, told(view{all: true}, planned, tellPlan(toTake)), "v1.19.0", "`{crd: kind29.example.com, version: v1.0.0}`")
}

func TestAdviceIsToldOnce(t *testing.T) {
	t.Parallel()
	planned := &cluster.Plan{}
	planned.Held = []plan.Held{{Export: "widgets", Message: "widgets is held.\nTo resolve it, edit those objects, or use `accept: [{path: .a}, {apiVersion: v1}]`."}}
	for _, message := range []string{
		"1 object would lose .a: shop/a. Edit them, or use `accept: [{path: .a}]`.",
		"A client watches v1. To go on, stop it. Or use `accept: [{apiVersion: v1}]`.",
		"1 object would lose .b: shop/b. Edit them, or use `accept: [{path: .b}]`.",
	} {
		planned.Findings = append(planned.Findings, v1alpha1.Finding{Blocking: true, Export: "widgets", Message: message})
	}
	out := told(view{}, planned, tellPlan(toTake))
	contains(t, out, "would lose .a: shop/a.\n", "A client watches v1.\n", "shop/b. Edit them, or use `accept: [{path: .b}]`.")
}

func TestAnApplyThatFailsIsNotToldAsOK(t *testing.T) {
	t.Parallel()
	planned := &cluster.Plan{Migrations: []plan.Migration{{CRD: "widgets.example.com", Done: true}}}
	equal(t, "the verdict", firstLine(told(view{}, planned, tellPlan(pastTense(nil)))), "OK. Took 1 step.")
	equal(t, "the verdict", firstLine(told(view{}, planned, tellPlan(pastTense(errors.New("timed out"))))), "Failed. Began 1 step.")
}

func TestTheVerdictOfACheck(t *testing.T) {
	t.Parallel()
	notAsked := v1alpha1.Finding{Type: v1alpha1.FindingNotAsked, CRD: "widgets.example.com", Message: "grant get on /metrics"}
	pruned := v1alpha1.Finding{Type: v1alpha1.FindingPruned, Blocking: true, CRD: "widgets.example.com"}
	crds, forbidden := []plan.CheckedCRD{{CRD: "widgets.example.com", Action: plan.Update}}, errors.New("forbidden")
	for want, c := range map[string]*plan.Check{
		"Nothing to check: ":                      {},
		"OK: nothing blocks.\n":                   {Objects: 1},
		"OK: nothing blocks. 1 warning.":          {CRDs: crds, Findings: []v1alpha1.Finding{notAsked}},
		"No verdict: ":                            {CRDs: crds, Findings: []v1alpha1.Finding{notAsked}, Unanswered: forbidden},
		"Blocked: 1 finding in 1 CRD. 1 warning.": {CRDs: crds, Findings: []v1alpha1.Finding{notAsked, pruned}, Unanswered: forbidden},
	} {
		if out := told(view{}, c, tellCheck); !strings.HasPrefix(out, want) || len(c.Findings) > 0 && !strings.Contains(out, notAsked.Message) {
			t.Errorf("want %q first, and each finding:\n%s", want, out)
		}
	}
}
