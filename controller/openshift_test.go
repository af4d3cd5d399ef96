package controller_test

import (
	"regexp"
	"strings"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/test/testcrd"
)

// asOLM creates a CRD, or else replaces it with the manifest, whatever that changes.
func (w *world) asOLM(crd *testcrd.CRD) error {
	crds := apiextensions.NewForConfigOrDie(w.server.Config).CustomResourceDefinitions()
	crd.Labels = map[string]string{"olm.managed": "true"}
	current, err := crds.Get(w.Context(), crd.Name, metav1.GetOptions{})
	if err != nil {
		_, err = crds.Create(w.Context(), crd, metav1.CreateOptions{FieldManager: "catalog"})
		return err
	}
	crd.ResourceVersion = current.ResourceVersion
	_, err = crds.Update(w.Context(), crd, metav1.UpdateOptions{FieldManager: "catalog"})
	return err
}

func livesBesideOLM(w *world) {
	name := "widgets." + w.group
	w.publish("v1.0.0", w.widgets("size"))
	w.publish("v1.1.0", w.widgets("size"))
	must(0, w.asOLM(w.widgets("size")))
	w.extend("version: v1.1.0")
	w.awaitExtension("OLM installed " + name)
	w.extend("version: v1.1.0, adopt: true")
	w.awaitExtension("v1.1.0 Ready=True Installed")
	w.kubectl(w.kubectl("", "get", "crd", name, "-oyaml"), "replace", "-f-")

	// With nobody to put the marks back, the guard holds without them.
	w.extend("version: v1.1.0, suspend: true")
	w.awaitExtension("Suspended")
	for range 2 {
		if err := w.asOLM(w.widgets("size")); err != nil {
			w.Fatalf("an Update that leaves the spec as it is: %v", err)
		}
	}
	w.awaitCRD("export=.", `export={.metadata.labels.crdpm\.dev/export}.`)
	if err := w.asOLM(w.widgets()); err == nil || !strings.Contains(err.Error(), "crdpm guards") {
		w.Errorf("an Update that drops a field: %v", err)
	}
	w.server.Await(w, "crdpm guards", "delete", "crd", name, "--dry-run=server")

	w.extend("version: v1.1.0")
	w.awaitCRD("true v1.1.0", `{.metadata.labels.crdpm\.dev/guard} {.metadata.annotations.crdpm\.dev/version}`)
	w.awaitExtension("v1.1.0 Ready=True Installed")
}

func adoptsFromAnOwner(w *world) {
	const findings = "findings={.status.findings[*].message}."
	w.publish("v1.0.0", w.widgets())
	w.publish("v1.1.0", w.widgets("size"))
	owned := w.widgets()
	owned.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: "operator", UID: "1"}}
	w.kubectl(testcrd.Manifest(w, owned), "create", "-f-")
	for _, version := range []string{"v1.0.0", "v1.1.0"} {
		w.extend("adopt: true, version: " + version)
		w.awaitExtension(version + " Ready=True Installed")
	}
	w.server.account.Await(w, "no", "auth", "can-i", "delete", "crd/"+owned.Name)
	w.server.Await(w, "crdpm guards", "delete", "crd", owned.Name, "--dry-run=server")

	command := regexp.MustCompile("`kubectl ([^`]+)`").FindStringSubmatch(w.awaitStatus("Namespace operator", findings))
	if command == nil {
		w.Fatal("nothing says how to remove the owner")
	}
	w.kubectl("", strings.Fields(strings.ReplaceAll(command[1], "'", ""))...)
	w.awaitCRD("owners=.", "owners={.metadata.ownerReferences}.")
	w.awaitStatus("findings=.", findings)
}
