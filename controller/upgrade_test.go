package controller_test

import (
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/test/testcrd"
)

func (w *world) awaitStatus(want, path string) string {
	w.Helper()
	return w.server.AwaitObject(w, want, "/apis/crdpm.dev/v1alpha1/crdextensions/"+w.export, path)
}

const migrated = `{.status.conditions[?(@.type=="Migrated")].status} {.status.conditions[?(@.type=="Migrated")].reason}`

func protectsObjects(w *world) {
	w.publish("v1.0.0", testcrd.New(w.group, "Widget", testcrd.Version("v1beta1", "size", "colour")))
	w.publish("v1.1.0", testcrd.New(w.group, "Widget", testcrd.Version("v1beta1", "size", "colour", "shape")))
	w.publish("v2.0.0", w.widgets("size"))
	w.extend("version: v1.0.0")
	w.awaitExtension("v1.0.0 Ready=True Installed")
	w.kubectl("apiVersion: "+w.group+"/v1beta1\nkind: Widget\nmetadata: {name: private}\nspec: {size: s, colour: red}", "create", "-n", w.export, "-f-")

	w.extend("upgradePolicy: Latest")
	w.awaitExtension("v1.1.0 Ready=True Installed: v1.1.0 (standard) is installed\nv2.0.0 (standard) is blocked")
	w.awaitStatus(fmt.Sprintf(`Pruned .spec.colour ["%s/private"]`, w.export), "{.status.findings[0].type} {.status.findings[0].path} {.status.findings[0].objects}")
	w.awaitMetric(`crdpm_upgrade_blocked{export=%q} 1`)
	w.require("default", "minVersion: v2.0.0")
	if message := w.awaitRequirement("default", "would lose .spec.colour"); strings.Contains(message, "private") {
		w.Errorf("the message names an object of another namespace:\n%s", message)
	}

	w.extend("accept: [{crd: widgets." + w.group + ", path: .spec.colour}]")
	w.awaitStatus(`False Migrating [".spec.colour"`, migrated+" {.status.crds[0].fenced}")
	w.awaitExtension("v2.0.0 Ready=True Installed")
	w.awaitStatus(`True Migrated ["v1"] []`, migrated+" {.status.crds[0].storedVersions} [{.status.crds[0].fenced}]")
	w.server.Await(w, "colour: red", "get", "secrets", "-n", "crdpm-system",
		`-o=go-template={{range .items}}{{range .data}}{{base64decode .}}{{end}}{{end}}`)
	if events := w.server.Await(w, "1 object of widgets."+w.group, "get", "events", "-n", "default"); strings.Contains(events, w.export+"/private") {
		w.Errorf("an Event names an object of another namespace:\n%s", events)
	}
}

func stallsOnDeadWebhook(w *world) {
	w.publish("v1.0.0", testcrd.New(w.group, "Widget", testcrd.Version("v1beta1", "size")))
	converted := testcrd.New(w.group, "Widget", testcrd.Version("v1", "size"), testcrd.Version("v1beta1", "size"))
	converted.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook: &apiextensionsv1.WebhookConversion{
			ConversionReviewVersions: []string{"v1"},
			ClientConfig:             &apiextensionsv1.WebhookClientConfig{Service: &apiextensionsv1.ServiceReference{Namespace: "none", Name: "none"}},
		},
	}
	w.publish("v1.1.0", converted)
	w.extend("version: v1.0.0")
	w.awaitExtension("v1.0.0 Ready=True Installed")
	w.kubectl("apiVersion: "+w.group+"/v1beta1\nkind: Widget\nmetadata: {name: a}", "create", "-f-")

	w.extend("version: v1.1.0")
	w.awaitExtension("v1.1.0 Ready=False Stalled=True ConversionWebhookDown")
	w.kubectl("", "label", "widgets.v1beta1."+w.group, "a", "still=writable")

	w.kubectl("", "delete", "widgets.v1beta1."+w.group, "a")
	w.awaitStatus(`True Migrated ["v1"]`, migrated+" {.status.crds[0].storedVersions}")
}

func tellsBlockedMigration(w *world) {
	w.publish("v1.0.0", testcrd.New(w.group, "Widget", testcrd.Version("v1beta1")))
	w.publish("v1.1.0", testcrd.New(w.group, "Widget", testcrd.Version("v1"), testcrd.Version("v1beta1")))
	w.extend("version: v1.0.0")
	w.awaitExtension("v1.0.0 Ready=True Installed")
	w.kubectl("apiVersion: "+w.group+"/v1beta1\nkind: Widget\nmetadata: {name: a}", "create", "-f-")
	w.kubectl(fmt.Sprintf(policy, "frozen."+w.group, w.group, "UPDATE"), "create", "-f-")
	w.server.Await(w, "denied", "label", "widgets."+w.group, "a", "a=b", "--dry-run=server")

	w.extend("version: v1.1.0")
	w.awaitExtension("v1.1.0 Ready=True Stalled=True Installed")
	w.awaitStatus("False MigrationBlocked", migrated)
	w.awaitMetric(`crdpm_migration_objects{crd="widgets.` + w.group + `",export=%q} 1`)
	w.kubectl("", "delete", "validatingadmissionpolicybinding", "frozen."+w.group)
	w.awaitStatus("True Migrated", migrated)
}
