package controller_test

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// grantWhatIsAsked waits for the export to stall for want of a role, and applies the one that it prints as the manual says.
func (w *world) grantWhatIsAsked() {
	w.Helper()
	w.awaitStatus("MissingRights", `{.status.conditions[?(@.type=="Stalled")].reason}`)
	command := regexp.MustCompile(`(?m)^kubectl get crdextension NAME .*`).Find(must(os.ReadFile("../docs/controller.md")))
	cmd := exec.CommandContext(w.Context(), "bash", "-o", "pipefail", "-c", strings.Replace(string(command), "NAME", w.export, 1))
	cmd.Env = []string{"HOME=" + w.TempDir(), "KUBECONFIG=" + w.server.Kubeconfig, "PATH=" + os.Getenv("KUBEBUILDER_ASSETS") + string(os.PathListSeparator) + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil || command == nil {
		w.Fatalf("%q: %v\n%s", command, err, out)
	}
}

func asksForRole(w *world) {
	revoke := func() { w.kubectl("", "delete", "clusterrole,clusterrolebinding", "crdpm:export:"+w.export) }
	w.publish("v1.0.0", testcrd.New(w.group, "Widget", testcrd.Version("v1beta1", "size", "colour")))
	w.publish("v1.1.0", testcrd.New(w.group, "Widget", testcrd.Version("v1beta1", "size")))
	w.publish("v1.2.0", testcrd.New(w.group, "Widget", testcrd.Version("v1", "size"), testcrd.Version("v1beta1", "size")))
	revoke()
	w.extend("version: v1.0.0")
	w.awaitExtension("v1.0.0 Ready=True Installed")
	w.kubectl("apiVersion: "+w.group+"/v1beta1\nkind: Widget\nmetadata: {name: a}\nspec: {size: s}", "create", "-f-")

	w.extend("version: v1.1.0")
	w.awaitExtension("v1.0.0 Ready=False Stalled=True MissingRights")
	w.grantWhatIsAsked()
	w.awaitExtension("v1.1.0 Ready=True Installed")

	// A role that only reads lets the upgrade through, but not its migration.
	w.kubectl("", "patch", "clusterrole", "crdpm:export:"+w.export, "--type=json", `-p=[{"op":"replace","path":"/rules/0/verbs","value":["get","list"]}]`)
	w.extend("version: v1.2.0")
	w.awaitStatus("False MissingRights", migrated)
	w.grantWhatIsAsked()
	w.awaitStatus(`True Migrated ["v1"]`, migrated+" {.status.crds[0].storedVersions}")
}

// policy demands a spec of widgets. It is given its name, their group and an operation.
const policy = `
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [%[2]s], apiVersions: ["*"], resources: [widgets], operations: [%[3]s]}]}
  validations: [{expression: "has(object.spec)"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`

func asksForPolicyRole(w *world) {
	files := "---\n" + testcrd.Manifest(w, w.widgets()) + fmt.Sprintf(policy, w.group, w.group, "CREATE")
	channels := map[release.Channel]*bundle.Bundle{release.Standard: must(bundle.Load(strings.NewReader(files), "-"))}
	draft := &registry.Draft{Export: w.export, Version: release.NewVersion(1, 0, 0), Channels: channels}
	must(new(registry.Client).Publish(w.Context(), w.source, draft, registry.PublishOptions{}))

	w.extend("version: v1.0.0, applyPolicies: true")
	w.grantWhatIsAsked()
	w.awaitExtension("v1.0.0 Ready=True Installed")
	w.server.Await(w, w.group, "get", "validatingadmissionpolicybindings")
}

func confinesTenant(w *world) {
	home := w.export + "-tenant"
	w.kubectl("", "create", "namespace", home)
	w.kubectl("", "create", "-n", home, "serviceaccount", "tenant")
	w.kubectl("", "create", "-n", home, "role", "tenant", "--verb=create,get,list", "--resource=apirequirements")
	w.kubectl("", "create", "-n", home, "rolebinding", "tenant", "--role=tenant", "--serviceaccount="+home+":tenant")
	tenant := w.server.As(w, home, "tenant")

	w.publish("v1.0.0", w.widgets())
	w.publish("v1.1.0", w.widgets("size"))
	w.extend("requirementNamespaceSelector: {matchLabels: {steers: " + w.export + "}}")
	w.kubectl("", "label", "namespace", w.export, "steers="+w.export)
	w.kubectl(fmt.Sprintf("apiVersion: crdpm.dev/v1alpha1\nkind: APIRequirement\nmetadata: {name: classified}\nspec: {export: %s, constraint: <1.1}", w.export),
		"create", "-n", w.export, "-f-")
	w.awaitExtension("v1.0.0 Ready=True Installed")

	requirement := "apiVersion: crdpm.dev/v1alpha1\nkind: APIRequirement\nmetadata: {name: %s}\nspec: {export: %[1]s, %s}"
	for manifest, want := range map[string]string{
		"apiVersion: crdpm.dev/v1alpha1\nkind: CrdExtension\nmetadata: {name: mine}\nspec: {source: " + w.source.String() + "}": "forbidden",
		fmt.Sprintf(requirement, w.export, "source: "+w.source.String()):                                                        `unknown field "spec.source"`,
	} {
		if out, err := tenant.Kubectl(w, manifest, "create", "-n", home, "-f-"); err == nil || !strings.Contains(out, want) {
			w.Errorf("naming a source gives %q, want %q", out, want)
		}
	}

	tenant.MustKubectl(w, fmt.Sprintf(requirement, w.export, "minVersion: v1.1.0"), "create", "-n", home, "-f-")
	told := w.awaitRequirement(home, "Ready=False Stalled=True Ignored")
	w.kubectl("", "label", "namespace", home, "steers="+w.export)
	told += w.awaitRequirement(home, "Ready=False Stalled=True Unsatisfiable")
	w.extend("version: v1.1.0")
	w.awaitExtension(w.export + "/classified")
	told += w.server.Await(w, "Unsatisfiable", "get", "events", "-n", home, "-o=yaml")
	told += w.server.Await(w, "Held", "get", "events", "-n", "default", "--field-selector=involvedObject.name="+w.export, "-o=yaml")
	if strings.Contains(told, "classified") {
		w.Errorf("the name of another namespace's object is told:\n%s", told)
	}

	// With nobody in its way, it still does not steer from outside the selector.
	w.kubectl("", "label", "namespace", home, "steers-")
	w.extend("requirementNamespaceSelector: {matchLabels: {steers: " + w.export + "}}")
	w.awaitRequirement(home, "Ready=False Stalled=True Ignored")
	w.kubectl("", "delete", "apirequirement", "-n", w.export, "classified")
	w.require(w.export, "")
	w.awaitRequirement(w.export, "Ready=True Satisfied: "+w.export+" v1.0.0")
	w.kubectl("", "label", "namespace", home, "steers="+w.export)
	w.awaitRequirement(home, "Ready=True Satisfied")
}
