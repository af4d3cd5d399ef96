package cluster_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
)

func TestPolicies(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"are applied confined":              appliesPolicies,
		"that overreach are refused":        refusesOverreach,
		"that refuse the plan are findings": findsRefusingPolicy,
		"need rights":                       namesMissingRights,
	})
}

// policy returns a policy on everything, with its binding. Both have the export's name.
func (w *world) policy(allowed, more string) string {
	return fmt.Sprintf(`
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: ["*"]}]}
  validations: [{expression: %[2]q, message: the publisher says no}]
  %[3]s
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`, w.export, allowed, more)
}

func (w *world) publishWithPolicy(version, policy string, crd *testcrd.CRD) {
	b := must(bundle.Load(strings.NewReader("---\n"+testcrd.Manifest(w, crd)+policy), "-"))
	w.publishChannels(version, map[release.Channel]*bundle.Bundle{release.Standard: b})
}

func policyStepsOf(plan *cluster.Plan) (steps []string) {
	for _, s := range plan.Policies {
		steps = append(steps, string(s.Action)+strings.TrimPrefix(s.Kind, "ValidatingAdmission"))
	}
	return steps
}

func appliesPolicies(w *world) {
	w.publishWithPolicy("v1.0.0", w.policy("!object.metadata.name.startsWith('denied')", ""), w.simple("Widget"))
	w.publish("v1.1.0", w.simple("Widget", "size"))
	want(w, "unasked", policyStepsOf(w.apply("version: v1.0.0")), "[]")
	want(w, "asked", policyStepsOf(w.apply("applyPolicies: true")), "[CreatePolicy CreatePolicyBinding]")
	w.apply("applyPolicies: true")
	want(w, "writes at rest", w.writes.Load(), "0")

	manifest := w.TempDir() + "/widget.yaml"
	must(0, os.WriteFile(manifest, []byte("---\n{apiVersion: "+w.group+"/v1, kind: Widget, metadata: {name: denied}}"), 0o600))
	w.server.Await(w, "the publisher says no", "create", "--dry-run=server", "-f", manifest)
	w.kubectl("", "create", "configmap", "denied")
	w.byHand(testcrd.New("other."+w.group, "Denied", testcrd.Version("v1")))

	w.kubectl("", "patch", "validatingadmissionpolicy", w.export, "--type=merge", `-p={"spec":{"validations":[{"expression":"true"}]}}`)
	want(w, "drift", policyStepsOf(w.apply("applyPolicies: true")), "[UpdatePolicy]")
	want(w, "dropped", policyStepsOf(w.apply("applyPolicies: true, version: v1.1.0")), "[RemovePolicyBinding RemovePolicy]")
}

func refusesOverreach(w *world) {
	for i, c := range []struct{ policy, finding, why string }{
		{w.policy("true", "paramKind: {apiVersion: v1, kind: Secret}"), "[NotAllowed]", "paramKind"},
		{strings.ReplaceAll(w.policy("true", ""), "policyName: "+w.export, "policyName: theirs"), "[NotAllowed]", "does not carry"},
		{strings.ReplaceAll(w.policy("true", ""), w.export, guard.Name), "[NotAllowed]", "crdpm's own"},
		{w.policy("no such CEL", ""), "[Refused]", "compilation failed"},
	} {
		version := fmt.Sprintf("v1.%d.0", i)
		w.publishWithPolicy(version, c.policy, w.simple("Widget"))
		plan := w.apply("applyPolicies: true, version: " + version)
		w.wantRefused(plan, c.finding)
		w.wantText(plan.Findings[0].Message, c.why)
	}

	w.publishWithPolicy("v2.0.0", w.policy("true", ""), w.simple("Widget"))
	w.kubectl(w.policy("true", ""), "create", "-f-")
	w.wantRefused(w.apply("applyPolicies: true, version: v2.0.0"), "[Unmanaged Unmanaged]")
	want(w, "adopted", policyStepsOf(w.apply("applyPolicies: true, version: v2.0.0, adopt: true")), "[UpdatePolicy UpdatePolicyBinding]")
	want(w, "kept", len(must(w.engine().Disown(w.Context(), w.export)).KeptPolicies), "2")
	want(w, "labels", w.kubectl("", "get", "validatingadmissionpolicy", w.export, "-o=jsonpath={.metadata.labels}"), "")
}

func findsRefusingPolicy(w *world) {
	const onlyV2 = "object.kind != 'CustomResourceDefinition' || object.metadata.annotations['crdpm.dev/version'] == 'v2.0.0'"
	w.publishWithPolicy("v1.0.0", w.policy(onlyV2, ""), w.simple("Widget", "size"))
	w.publish("v1.1.0", w.simple("Gadget"), w.simple("Widget", "size", "colour"))
	w.publish("v2.0.0", w.simple("Gadget"), w.simple("Widget"))
	w.apply("applyPolicies: true, version: v1.0.0")
	w.server.Await(w, "the publisher says no", "label", "--dry-run=server", "crd", w.name("Widget"), "a=b")

	for version, findings := range map[string]string{"v1.1.0": "[Refused Refused]", "v2.0.0": "[Refused]"} {
		plan := w.apply("applyPolicies: true, version: " + version)
		w.wantRefused(plan, findings)
		w.wantText(plan.Findings[0].Message, "the publisher says no")
	}
}

func namesMissingRights(w *world) {
	w.publishWithPolicy("v1.0.0", w.policy("true", ""), w.simple("Widget", "size"))
	w.publish("v2.0.0", w.simple("Widget"))
	w.kubectl("", "create", "clusterrole", w.export, "--verb=*", "--resource=customresourcedefinitions")
	w.kubectl("", "create", "clusterrolebinding", w.export, "--clusterrole", w.export, "--user", w.export)
	w.server.Await(w, "yes", "auth", "can-i", "list", "crds", "--as", w.export)
	config := rest.CopyConfig(w.server.Config)
	config.Impersonate.UserName = w.export
	lacks := func(spec string) string {
		_, err := must(cluster.New(config, cluster.Options{})).Sync(w.Context(), w.objects(spec), func(*cluster.Plan) {})
		if rights, ok := errors.AsType[*cluster.RightsError](err); ok {
			return fmt.Sprintf("%s %s %t", rights.Export, rights.Group, rights.Policies)
		}
		return fmt.Sprint(err)
	}
	want(w, "for policies", lacks("version: v1.0.0, applyPolicies: true"), w.export+"  true")
	want(w, "for neither", lacks("version: v1.0.0"), "<nil>")
	want(w, "for objects", lacks("version: v2.0.0"), w.export+" "+w.group+" false")
}

func TestGuard(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.KubeAPIServer(t))
	state := func() cluster.GuardState { return must(w.engine().Guard(w.Context())) }
	w.wantText(state().Message, "crdpm install")
	w.server.Apply(w, guard.Policy(), guard.Binding())
	want(w, "the guard", state(), "{true }")

	w.publish("v1.0.0", w.converted("operators"))
	w.publish("v1.1.0", w.simple("Widget", "size"))
	w.apply("version: v1.0.0")
	name := w.name("Widget")
	w.server.Await(w, "kubectl annotate crd "+name+" crdpm.dev/break-glass=true", "delete", "--dry-run=server", "crd", name)
	patch := func(json string) []string { return []string{"patch", "crd", name, "--type=merge", "-p", json} }
	for _, args := range [][]string{
		{"delete", "--raw", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"},
		{"label", "crd", name, "crdpm.dev/guard-"},
		{"annotate", "--overwrite", "crd", name, "crdpm.dev/version=v0.1.0"},
		{"apply", "--server-side", "--force-conflicts", "-f-"},
		{"replace", "-f-"},
		patch(`{"spec":{"names":{"shortNames":["w"]}}}`),
		patch(`{"spec":{"conversion":{"webhook":{"clientConfig":{"service":{"name":"other"}}}}}}`),
		patch(`{"spec":{"conversion":{"strategy":"None","webhook":null}}}`),
	} {
		out, _ := w.server.Kubectl(w, testcrd.Manifest(w, w.simple("Widget", "old")), args...)
		if !strings.Contains(out, "crdpm guards "+name) {
			t.Errorf("kubectl %v says: %s", args, out)
		}
	}
	w.kubectl("", "label", "crd", name, "team=edge")
	w.kubectl("", patch(fmt.Sprintf(`{"spec":{"conversion":{"webhook":{"clientConfig":{"caBundle":%q}}}}}`, base64.StdEncoding.EncodeToString(w.server.Config.CAData)))...)
	w.apply("version: v1.1.0")

	w.kubectl("", "annotate", "crd", name, "crdpm.dev/break-glass=true")
	w.wantText(state().Message, name)
	w.kubectl("", "delete", "--dry-run=server", "crd", name)
	w.kubectl("", "annotate", "crd", name, "crdpm.dev/break-glass-")
	w.apply("guard: false")
	w.kubectl("", "delete", "--dry-run=server", "crd", name)

	embedded := must(cluster.New(testenv.Embedded(t).Config, cluster.Options{}))
	w.wantText(must(embedded.Guard(w.Context())).Message, "has no admission policies")
}
