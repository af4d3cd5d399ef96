package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/cluster"
)

const (
	policyCRD   = "backendtlspolicies.gateway.networking.k8s.io"
	policyRules = `conversions: [{crd: ` + policyCRD + `, from: v1alpha2, to: v1alpha3, rules: [
		{from: .spec.targetRef, to: .spec.targetRefs, value: "[self]"},
		{from: .spec.tls.wellKnownCACerts, to: .spec.tls.wellKnownCACertificates},
		{from: .spec.tls.caCertRefs, to: .spec.tls.caCertificateRefs},
		{from: .spec.tls, to: .spec.validation}]}]`
	policyTarget = `{"group":"","kind":"Service","name":"shop"}`
	policyRefs   = `[{"group":"","kind":"ConfigMap","name":"ca"}]`
)

func oldPolicy(name, target, tls string) string {
	return fmt.Sprintf("---\n{apiVersion: gateway.networking.k8s.io/v1alpha2, kind: BackendTLSPolicy, metadata: {name: %s}, spec: {targetRef: %s, tls: {hostname: shop.example, %s}}}\n", name, target, tls)
}

// policies tells each as etcd has it, and apart from that their uids.
func policies(t *testing.T, server *testenv.Cluster) (contents, uids string) {
	all, ids := map[string]string{}, map[string]string{}
	for name, o := range server.Stored(t, "gateway.networking.k8s.io", "backendtlspolicies") {
		all[name] = fmt.Sprintf("%s %s %v", o.GroupVersionKind().Version, must(json.Marshal(o.Object["spec"])), o.GetAnnotations())
		ids[name] = string(o.GetUID())
	}
	return fmt.Sprint(all), fmt.Sprint(ids)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

var (
	oldPolicies = oldPolicy("own", policyTarget, "caCertRefs: "+policyRefs) + oldPolicy("system", policyTarget, "wellKnownCACerts: System")
	newPolicies = fmt.Sprintf(`map[own:v1alpha3 {"targetRefs":[%s],"validation":{"caCertificateRefs":%s,"hostname":"shop.example"}} map[] `+
		`system:v1alpha3 {"targetRefs":[%[1]s],"validation":{"hostname":"shop.example","wellKnownCACertificates":"System"}} map[]]`, policyTarget, policyRefs)
)

func TestBackendTLSPolicyArrives(t *testing.T) {
	t.Parallel()
	source := corpusSource(t, gatewayAPI)
	server := pool.KubeAPIServer(t)
	backups := t.TempDir()
	apply := func(code int, spec string) string {
		return crdpm(t, code, extension(gatewayAPI, source, "channel: experimental, "+spec), "apply", "-f-", "--all", "--drain=0s", "--backup-dir", backups, "--kubeconfig", server.Kubeconfig)
	}
	apply(exitYes, "version: v1.0.0")
	server.MustKubectl(t, oldPolicies, "create", "-f-")
	_, uids := policies(t, server)

	server.MustKubectl(t, oldPolicy("far", `{group: "", kind: Service, name: shop, namespace: other}`, "wellKnownCACerts: System"), "create", "-f-")
	before, _ := policies(t, server)
	contains(t, apply(exitNo, "version: v1.1.0, "+policyRules), "would lose .spec.targetRefs[].namespace: default/far")
	after, _ := policies(t, server)
	equal(t, "after the block", after, before)
	server.MustKubectl(t, "", "delete", "backendtlspolicy/far")

	contains(t, apply(exitYes, "version: v1.1.0, "+policyRules),
		"for objects stored as `v1alpha2`: the field moves to `.spec.validation`\n", "(v1alpha3) .spec.tls\n")
	after, uidsAfter := policies(t, server)
	equal(t, "the policies", after, newPolicies)
	equal(t, "their uids", uidsAfter, uids)

	// The backup has the old form, for which the CRD has no place. Converted, it brings an object back.
	crdpm(t, exitNo, "", "restore", backups, "--yes", "--overwrite", "--kubeconfig", server.Kubeconfig)
	after, _ = policies(t, server)
	equal(t, "after a restore", after, newPolicies)
	server.MustKubectl(t, "", "delete", "backendtlspolicy/own")
	converted := crdpm(t, exitYes, extension(gatewayAPI, source, "channel: experimental, version: v1.1.0, "+policyRules), "convert", "-", "-f", backups)
	crdpm(t, exitYes, converted, "restore", "-", "--yes", "--kubeconfig", server.Kubeconfig)
	after, _ = policies(t, server)
	equal(t, "after a restore of the converted backup", after, newPolicies)
}

// A mortal fails every write past some number, as if its process had been killed.
type mortal struct {
	http.RoundTripper
	left *atomic.Int32
}

func (m mortal) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && m.left.Add(-1) < 0 {
		return nil, errors.New("killed")
	}
	return m.RoundTripper.RoundTrip(r)
}

func TestBackendTLSPolicyArrivesAfterAnyKill(t *testing.T) {
	t.Parallel()
	source := "oci-layout:" + filepath.Join(t.TempDir(), "policies")
	for _, version := range []string{"v1.0.0", "v1.1.0"} {
		file := testenv.Shared(t, "corpus", gatewayAPI, version, "experimental", "gateway.networking.k8s.io_backendtlspolicies.yaml")
		crdpm(t, exitYes, "", "publish", source, "--version", version, "--standard", file, "--allow-breaking")
	}
	server, backups := pool.KubeAPIServer(t), t.TempDir()
	// run returns how many writes it made.
	run := func(spec string, writes int32) (int32, error) {
		config, left := rest.CopyConfig(server.Config), new(atomic.Int32)
		left.Store(writes)
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return mortal{next, left} })
		engine := must(cluster.New(config, cluster.Options{Drain: new(time.Duration(0)), BackupDir: backups}))
		objects := must(cluster.Load(strings.NewReader(extension("policies", source, spec)), "default", "-"))
		_, err := engine.Sync(t.Context(), objects, func(*cluster.Plan) {})
		if err == nil {
			_, err = engine.Migrate(t.Context(), objects)
		}
		return writes - left.Load(), err
	}
	const unlimited, upgrade = 1000, "version: v1.1.0, " + policyRules
	killAfter := func(writes int32) (made int32, err error) {
		must(run("version: v1.0.0", unlimited))
		server.MustKubectl(t, oldPolicies, "create", "-f-")
		_, uids := policies(t, server)
		made, err = run(upgrade, writes)
		must(run(upgrade, unlimited))
		after, uidsAfter := policies(t, server)
		equal(t, fmt.Sprint("killed after ", writes, " writes"), after+uidsAfter, newPolicies+uids)
		crdpm(t, exitYes, extension("policies", source, upgrade), "plan", "-f-", "--exit-code", "--kubeconfig", server.Kubeconfig)
		server.MustKubectl(t, "", "delete", "crd", policyCRD)
		return made, err
	}
	var moments []int32
	for writes := range must(killAfter(unlimited)) - 1 {
		moments = append(moments, writes+1)
	}
	killed := false
	for _, writes := range testenv.Sample(t, 3, moments) {
		_, err := killAfter(writes)
		killed = killed || err != nil
	}
	if !killed {
		t.Errorf("no run was killed, of those that end after %v writes", moments)
	}
}

func TestExampleCapsule(t *testing.T) {
	t.Parallel()
	source, server := "oci://"+testenv.Registry(t)+"/apis/capsule", pool.KubeAPIServer(t)
	for _, version := range []string{"v0.0.5", "v0.1.0"} {
		crdpm(t, exitYes, "", "publish", source, "--version", version, "--standard", testenv.Shared(t, "corpus/capsule", version, "standard"))
	}
	tenant := filepath.Join(examples, "capsule/tenant.yaml")
	upgrade := strings.Replace(string(must(os.ReadFile(filepath.Join(examples, "capsule/extension.yaml")))), "oci://127.0.0.1:5001/apis/capsule", source, 1)
	startController(t, server)
	server.MustKubectl(t, extension("capsule", source, "version: v0.0.5"), "apply", "-f-")
	server.Await(t, "v0.0.5 True", "get", "crdextension/capsule", readyAt)
	server.MustKubectl(t, "", "create", "-f", tenant)
	server.MustKubectl(t, "", "patch", "tenant/bakery", "--subresource=status", "--type=merge", `-p={"status":{"size":1}}`)
	before := server.Stored(t, "capsule.clastix.io", "tenants")["bakery"]

	server.MustKubectl(t, upgrade, "apply", "-f-")
	server.Await(t, "v0.1.0 True", "get", "crdextension/capsule", readyAt)
	equal(t, "the stored version", server.Stored(t, "capsule.clastix.io", "tenants")["bakery"].GetAPIVersion(), "capsule.clastix.io/v1beta1")
	after := decode[*unstructured.Unstructured](t, server.MustKubectl(t, "", "get", "tenant/bakery", "-ojson"))
	equal(t, "the tenant", fmt.Sprint(after.GetAPIVersion(), after.GetUID(), after.Object["status"]), fmt.Sprint("capsule.clastix.io/v1beta1", before.GetUID(), "map[size:1 state:Active]"))

	converted := crdpm(t, exitYes, upgrade, "convert", "-", "-f", tenant)
	contains(t, converted, `
  owners:
    - kind: User
      name: maria # She signs for the bills.
  namespaceOptions:
    # One for each shop.
    quota: 3
`)
	// The server adds the new defaults to the file, as it has to the object.
	var created unstructured.Unstructured
	must(0, yaml.Unmarshal([]byte(server.MustKubectl(t, strings.Replace(converted, "name: bakery", "name: twin", 1), "create", "-f-", "-ojson")), &created))
	equal(t, "the converted file", fmt.Sprint(created.Object["spec"]), fmt.Sprint(after.Object["spec"]))
	equal(t, "the namespace options", fmt.Sprint(after.Object["spec"].(map[string]any)["namespaceOptions"]),
		"map[additionalMetadata:map[annotations:map[contact:maria] labels:map[cost-centre:7]] quota:3]")
}
