package controller_test

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testhealth"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

const gitopsPage = "../docs/gitops.md"

// rowsOf returns the cells of the first table below a heading.
func rowsOf(page, heading string) (rows [][]string) {
	_, below, _ := strings.Cut(string(must(os.ReadFile(page))), heading)
	for _, line := range strings.Split(regexp.MustCompile(`(?m)(^\|.*\n)+`).FindString(below), "\n")[2:] {
		if cells := strings.Split(strings.ReplaceAll(line, "`", ""), "|"); len(cells) > 2 {
			for i := range cells {
				cells[i] = strings.TrimSpace(cells[i])
			}
			rows = append(rows, cells[1:len(cells)-1])
		}
	}
	return rows
}

func TestHealthOfEachReason(t *testing.T) {
	t.Parallel()
	rules, healthOf := testhealth.Load(t, gitopsPage), map[string]testhealth.Health{}
	for _, row := range rowsOf(gitopsPage, "# Argo CD and Flux") {
		healthOf[row[0]] = testhealth.Health(row[2])
	}
	var all []string
	for _, crd := range kinds.InCluster() {
		all = append(all, crd.Spec.Names.Kind)
	}
	judge := func(reason, migration string, want testhealth.Health) {
		status := v1alpha1.APIRequirementStatus{ObservedGeneration: 1, Conditions: controller.ConditionsFor(reason, migration)}
		for _, kind := range all {
			object := &unstructured.Unstructured{Object: map[string]any{"status": must(runtime.DefaultUnstructuredConverter.ToUnstructured(&status))}}
			object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
			object.SetGeneration(1)
			told := reason
			if want == testhealth.Degraded {
				told = cmp.Or(migration, reason)
			}
			if got, message := rules.Judge(t, object); got != want || message != "about "+told {
				t.Errorf("a %s with %s %s is %s (%s), want %s", kind, reason, migration, got, message, want)
			}
			object.SetGeneration(2)
			if got, _ := rules.Judge(t, object); got != testhealth.Progressing {
				t.Errorf("a %s that was %s before its spec changed is %s", kind, reason, got)
			}
		}
	}

	untold := controller.Reasons()
	for _, row := range rowsOf("../SPEC.md", "### Conditions") {
		for reason := range strings.SplitSeq(row[1], ", ") {
			judge(reason, "", healthOf[row[2]])
			untold = slices.DeleteFunc(untold, func(r string) bool { return r == reason })
		}
	}
	for migration, want := range map[string]testhealth.Health{
		"Migrated": testhealth.Healthy, "Migrating": testhealth.Healthy, "Failed": testhealth.Healthy,
		"MissingRights": testhealth.Degraded, "ConversionWebhookDown": testhealth.Degraded, "MigrationBlocked": testhealth.Degraded,
	} {
		judge("Installed", migration, want)
		untold = slices.DeleteFunc(untold, func(r string) bool { return r == migration })
	}
	if len(untold) > 0 {
		t.Errorf("SPEC.md lacks the reasons %v", untold)
	}
}

// The courses of objects whose changes need nobody's help.
const (
	smooth   = "Progressing Healthy"
	upgraded = smooth + " " + smooth
)

// wantCourse waits for the export's CrdExtension, or for its requirement in a namespace.
func (w *world) wantCourse(namespace, want string) {
	w.Helper()
	kind := kinds.APIRequirement
	if namespace == "" {
		kind = kinds.CrdExtension
	}
	if got := w.server.health.Course(w, kind, namespace, w.export); got != want {
		w.Errorf("the %s has been %q, want %q", kind, got, want)
	}
}

// takesLateExtensions has the requirement first, then its CrdExtension, and last the one that this requires.
func takesLateExtensions(mesh *world) {
	base := newWorld(mesh.T, mesh.server)
	base.publish("v1.0.0", base.widgets())
	mesh.publishWith(release.Terms{Requires: []release.Need{{Export: base.export}}}, "v1.0.0", mesh.widgets())
	mesh.require("default", "")
	base.require("default", "")
	mesh.awaitRequirement("default", "NoCrdExtension")
	mesh.extend("version: v1.0.0")
	mesh.awaitExtension("there is no CrdExtension for " + base.export)
	time.Sleep(controller.Grace + 2*time.Second)
	base.extend("")
	for _, w := range []*world{mesh, base} {
		w.wantCourse("default", smooth)
		w.wantCourse("", smooth)
	}
}

// takesChangesPiecemeal lets the controller judge the first half of each change before the second comes.
func takesChangesPiecemeal(w *world) {
	for _, version := range []string{"v1.0.0", "v1.1.0", "v1.2.0"} {
		w.publish(version, w.widgets())
	}
	w.extend("")
	w.awaitExtension("Nothing is selected")
	w.require("default", "")
	w.wantCourse("default", smooth)
	w.wantCourse("", smooth)

	w.extend("version: v1.0.0")
	w.wantCourse("", upgraded)
	w.require("default", `constraint: "=1.1.0"`)
	w.awaitRequirement("default", "cannot be satisfied")
	w.extend("version: v1.1.0")
	w.wantCourse("default", upgraded)

	w.extend("version: v1.2.0")
	w.awaitExtension("To resolve it")
	w.require("default", "minVersion: v1.2.0")
	w.wantCourse("default", upgraded+" "+smooth)
	w.wantCourse("", upgraded+" "+upgraded)
}

func takesALateRole(w *world) {
	w.publish("v1.0.0", w.widgets("size"))
	w.publish("v1.1.0", w.widgets())
	w.kubectl("", "delete", "clusterrolebinding", "crdpm:export:"+w.export)
	w.extend("version: v1.0.0")
	w.wantCourse("", smooth)
	w.extend("version: v1.1.0")
	w.awaitExtension("the controller needs the right")
	w.server.Apply(w, controller.Deployment{}.RightsFor(w.export, []string{w.group})...)
	w.wantCourse("", upgraded)
}

func migratesWithALateRole(w *world) {
	w.publish("v1.0.0", testcrd.New(w.group, "Widget", testcrd.Version("v1beta1")))
	w.publish("v1.1.0", testcrd.New(w.group, "Widget", testcrd.Version("v1"), testcrd.Version("v1beta1")))
	w.kubectl("", "patch", "clusterrole", "crdpm:export:"+w.export, "--type=json", `-p=[{"op":"replace","path":"/rules/0/verbs","value":["get","list"]}]`)
	w.extend("version: v1.0.0")
	w.wantCourse("", smooth)
	w.kubectl("apiVersion: "+w.group+"/v1beta1\nkind: Widget\nmetadata: {name: a}", "create", "-f-")
	w.extend("version: v1.1.0")
	w.wantCourse("", upgraded)
	time.Sleep(controller.Grace / 2) // No status tells that an attempt has failed.
	w.server.Apply(w, controller.Deployment{}.RightsFor(w.export, []string{w.group})...)
	w.awaitStatus("True Migrated", migrated)
	w.wantCourse("", upgraded)
}

func tellsRequirementsAtOnce(w *world) {
	w.publish("v1.0.0", w.widgets("size"))
	w.publish("v1.1.0", w.widgets())
	w.extend("version: v1.0.0")
	w.require(w.export, `constraint: "<1.1"`)
	w.wantCourse(w.export, smooth)
	w.require("default", "minVersion: v1.1.0")
	const stalled = "Progressing Degraded"
	w.wantCourse("default", stalled)

	w.Log("A stall ends with the CrdExtension that it was about, however long the next plan takes.")
	resume := w.holdRegistry()
	w.extend("guard: false")
	w.awaitRequirement("default", "Ready=False Reconciling=True Waiting")
	resume()
	w.wantCourse("default", stalled+" "+stalled)

	w.Log("It also ends once an upgrade is under way.")
	w.kubectl("", "delete", "apirequirement", "-n", w.export, w.export)
	w.awaitExtension("v1.1.0 Ready=True Installed")
	w.wantCourse("default", stalled+" "+stalled+" "+smooth)

	w.Log("A requirement is not Ready while its CRD is missing.")
	w.kubectl("", "delete", "crd", "widgets."+w.group, "--wait=false")
	w.awaitCRD("v1.1.0 deleted=.", `{.metadata.annotations.crdpm\.dev/version} deleted={.metadata.deletionTimestamp}.`)
	w.wantCourse("default", stalled+" "+stalled+" "+upgraded)
}

// sparesASuccessor replaces a CrdExtension while a run is about it.
func sparesASuccessor(w *world) {
	w.publish("v1.0.0", w.widgets())
	w.extend("version: v1.0.0")
	w.wantCourse("", smooth)
	resume := w.holdRegistry()
	w.extend("version: v1.0.0, interval: 1h")
	<-w.registryAsked
	w.kubectl("", "delete", "crdextension", w.export)
	w.extend("version: v8.0.0")
	w.extend("version: v9.0.0") // Both are at their second generation.
	resume()
	w.wantCourse("", "Progressing Degraded")
}

// followsArgoWaves syncs the recipe as Argo CD does: a wave starts once the one before is healthy.
func followsArgoWaves(w *world) {
	w.publish("v1.0.0", testcrd.New(w.group, "HTTPRoute", testcrd.Version("v1")))
	recipe := strings.NewReplacer("oci://registry.example/apis/gateway-api", w.source.String(), "gateway-api", w.export,
		"gateway.networking.k8s.io", w.group, "mesh", w.export).Replace(testhealth.Block(w, gitopsPage, "kind: HTTPRoute"))
	waves := map[int][]*unstructured.Unstructured{}
	for document := range strings.SplitSeq(recipe, "---\n") {
		object := &unstructured.Unstructured{}
		must(0, yaml.Unmarshal([]byte(document), object))
		wave := must(strconv.Atoi(cmp.Or(object.GetAnnotations()["argocd.argoproj.io/sync-wave"], "0")))
		waves[wave] = append(waves[wave], object)
	}
	for _, wave := range slices.Sorted(maps.Keys(waves)) {
		for _, object := range waves[wave] {
			w.server.Apply(w, object)
		}
		for _, object := range waves[wave] {
			if object.GroupVersionKind().Group == v1alpha1.GroupVersion.Group {
				w.wantCourse(object.GetNamespace(), smooth)
			}
		}
	}
	w.kubectl("", "get", "-n", w.export, "httproutes."+w.group, "shop")
}
