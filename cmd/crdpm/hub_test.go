package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// The cluster is a hub, and its own member.
func TestJoinAndStatus(t *testing.T) {
	t.Parallel()
	server, source := pool.KubeAPIServer(t), newTeapotSource(t, "v1.0.0", "v1.1.0")
	kubeconfig := joinKubeconfigs(t, map[string]string{"hub": server.Kubeconfig, "eu-1": server.Kubeconfig, "Not A Name": server.Kubeconfig})
	fleet := func(code int, args ...string) string {
		t.Helper()
		stdout, stderr, got := invoke(t.Context(), "", append([]string{"fleet", "--context=hub", "--kubeconfig", kubeconfig}, args...)...)
		if got != code || strings.Contains(stdout+stderr, "eyJ") { // That is how a token starts.
			t.Fatalf("fleet %s exits with %d, want %d\n%s%s", args, got, code, stdout, stderr)
		}
		return stdout + stderr
	}
	contains(t, fleet(exitNoAnswer, "status"), "does not serve APIDeployments")
	contains(t, fleet(exitNoAnswer, "join", "eu-1"), "run `crdpm install` there; nothing was changed")
	contains(t, fleet(exitNoAnswer, "join", "Not A Name"), "will not do as a member's name")
	contains(t, fleet(exitNoAnswer, "join", "eu-1", "--member-server=http://127.0.0.1:1"), "https://")
	startController(t, server)
	contains(t, fleet(exitYes, "status"), "no APIDeployment")

	contains(t, fleet(exitYes, "join", "eu-1", "--label=ring=canary"), "hub     created  Secret")
	contains(t, fleet(exitYes, "join", "eu-1", "-l", "region=eu"), "crdpm.dev/cluster=eu-1,region=eu,ring=canary")
	contains(t, fleet(exitNoAnswer, "join", "eu-1", "--name=eu-2"), "that cluster is the member eu-1 already")
	const secret = "secret/crdpm-member-eu-1"
	server.MustKubectl(t, "", "annotate", "--overwrite", "-n=crdpm-system", secret, "crdpm.dev/cluster-uid=another")
	contains(t, fleet(exitNoAnswer, "join", "eu-1"), "the member eu-1 is another cluster", "nothing was changed")
	server.MustKubectl(t, "", "delete", "-n=crdpm-system", secret)
	fleet(exitYes, "join", "eu-1", "--label=ring=canary")
	for _, denied := range [][]string{{"delete", "crdextensions"}, {"patch", "crds"}, {"get", "secrets", "-n=crdpm-system"}} {
		out, _ := server.Kubectl(t, "", append([]string{"auth", "can-i", "--as=system:serviceaccount:crdpm-system:crdpm-hub"}, denied...)...)
		contains(t, out, "no\n")
	}

	deploy := func(template, reason string) {
		server.ApplyManifest(t, "apiVersion: crdpm.dev/v1alpha1\nkind: APIDeployment\nmetadata: {name: teapots}\nspec: {template: {source: '"+
			string(source)+"', "+template+"}, waves: [{name: canary, selector: {matchLabels: {ring: canary}}, soak: 1ms, maxConcurrent: 1}]}")
		server.AwaitObject(t, reason, "/apis/crdpm.dev/v1alpha1/apideployments/teapots", "{.status.conditions[*].reason}")
	}
	deploy("version: v1.0.0", "RolledOut")
	contains(t, fleet(exitYes, "status"), "teapots  v1.0.0 (standard)  canary  1/1   RolledOut", "eu-1    canary: v1.0.0 Done")
	contains(t, server.MustKubectl(t, "", "get", "apideployments"), "teapots   v1.0.0    canary   1/1    True    RolledOut")

	server.MustKubectl(t, "", "create", "namespace", "cafe")
	server.ApplyManifest(t, "apiVersion: crdpm.dev/v1alpha1\nkind: APIRequirement\nmetadata: {name: old, namespace: cafe}\nspec: {export: teapots, constraint: <1.1}")
	server.Await(t, "Satisfied", "get", "-n=cafe", "apirequirement/old", readyReason)
	deploy("version: v1.1.0", "Blocked")
	contains(t, fleet(exitNo, "status"), "canary: v1.0.0 Blocked", "teapots: v1.1.0 (standard) is blocked by eu-1.", "teapots on eu-1: ", "cafe/old")
	var all rollouts
	if must(0, json.Unmarshal([]byte(fleet(exitNo, "status", "-ojson")), &all)); all.Deployments[0].Members[0].State != v1alpha1.MemberBlocked {
		t.Errorf("the JSON has %+v", all)
	}
}

// The file has what a hub and a member store in mid-rollout, and is never changed.
func TestStoredFleetOpens(t *testing.T) {
	t.Parallel()
	const file = "testdata/fleet-1.yaml"
	crdpm(t, exitYes, "", "validate", "--against=../../internal/kinds/crds", "-f", file)
	objects := must(manifest.Load(nil, file))
	deployment, extension := opensWhole[v1alpha1.APIDeployment](t, objects[0]), opensWhole[v1alpha1.CrdExtension](t, objects[1])
	// Another hash would have a hub that is upgraded drop its release, and start every soak anew.
	if hash := kinds.Hash(deployment.Spec.Template); hash != deployment.Status.Template {
		t.Errorf("the template's hash was %s, and is now %s", deployment.Status.Template, hash)
	}
	if previewed := must(kinds.Previewed(extension.Spec)); previewed.Digest != deployment.Status.Digest {
		t.Errorf("the preview is of %+v", previewed)
	}
}
