package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/internal/test/testgit"
)

// A release that is made on demand is only screened. Whatever else is wrong with it must be told by whoever would write it.
func TestInvalidCRDAtATag(t *testing.T) {
	t.Parallel()
	sized := func(schema string) *testcrd.CRD {
		return testcrd.New("example.com", "Widget", testcrd.WithSpec("v1", "{type: object, properties: {size: "+schema+"}}"))
	}
	const valid = "{type: string}"
	twice, nowhere := sized(valid), sized(valid)
	twice.Spec.Versions, nowhere.Spec.Versions[0].Name = append(twice.Spec.Versions, twice.Spec.Versions[0]), "V 1"
	cases := testenv.Sample(t, 3, []struct {
		crd *testcrd.CRD
		// screened is set where no release is made of it.
		screened bool
		fault    string
	}{
		{sized("{}"), true, "type: Required value"},
		{sized("{type: array, items: [{type: string}]}"), true, "items"},
		{sized(`{type: string, x-kubernetes-validations: [{rule: "self +"}]}`), false, "compilation failed"},
		{sized(`{type: string, x-kubernetes-validations: [{rule: "self != 's'", fieldPath: "[", messageExpression: "1"}]}`), false, "fieldPath"},
		{sized("{type: string, default: {a: 1}}"), false, "default"},
		{sized("{type: text}"), false, "Unsupported value"},
		{sized("{type: array, items: {type: string}, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a]}"), false, "must be object"},
		{twice, false, "unique version names"},
		{nowhere, false, "DNS-1035"},
	})
	project := testgit.New(t)
	tag := func(version string, crd *testcrd.CRD) {
		project.Tag(version, testgit.Files{"config/crd/bases/widgets.yaml": testcrd.Manifest(t, crd)})
	}
	tag("v1.0.0", sized(valid))
	for i, c := range cases {
		tag(fmt.Sprintf("v1.%d.0", i+1), c.crd)
	}
	url, server := project.Host("", "").URL, pool.KubeAPIServer(t)
	pin := func(version string) string {
		return extension("project", url, "git: {standard: [config/crd/bases]}, version: "+version)
	}
	crdpm(t, exitYes, pin("v1.0.0"), "apply", "-f-", "--kubeconfig", server.Kubeconfig)
	server.ApplyManifest(t, "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a, namespace: default}, spec: {size: m}}")

	for i, c := range cases {
		version := fmt.Sprintf("v1.%d.0", i+1)
		refuses := func(stdin string, args ...string) {
			stdout, stderr, code := invoke(t.Context(), stdin, args...)
			if told := stdout + stderr; code == exitYes || !strings.Contains(told, c.fault) || strings.Contains(told, "edit those objects") {
				t.Errorf("%s of %s exits with %d, and should blame the CRD for %q:\n%s", args[0], version, code, c.fault, told)
			}
		}
		refuses(pin(version), "plan", "-f-", "--kubeconfig", server.Kubeconfig)
		refuses("", "mirror", url+"@"+version, newFolder(t, "project"))
		refuses("", "import", newFolder(t, "project"), "--git", project.Dir, "--tags", version, "--standard=config/crd/bases")
		if c.screened {
			refuses("", "explain", url+"@"+version, "widget.spec")
			continue
		}
		contains(t, crdpm(t, exitYes, "", "explain", url+"@"+version, "widget.spec"), "size")
		if _, stderr, code := invoke(t.Context(), "", "diff", url+"@v1.0.0", url+"@"+version); code == exitNoAnswer {
			t.Errorf("diff of %s fails: %s", version, stderr)
		}
		contains(t, fetched(serve(t, url+"@"+version)+"/exports/project/"+version+"/standard"), "200 OK")
	}
}
