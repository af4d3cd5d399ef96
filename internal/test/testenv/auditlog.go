package testenv

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// AuditLog returns an option that logs each request of [Cluster.Reader], allowed or not, and a function that lists their verbs so far.
func AuditLog(tb testing.TB) (_ Option, verbs func() []string) {
	tb.Helper()
	policy, log := filepath.Join(tb.TempDir(), "policy.yaml"), filepath.Join(tb.TempDir(), "audit.log")
	const rules = `{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata", "users": ["system:serviceaccount:default:reader"]}]}`
	if err := os.WriteFile(policy, []byte(rules), 0o600); err != nil {
		tb.Fatal(err)
	}
	option := func(server *envtest.APIServer) {
		server.Configure().Set("audit-policy-file", policy).Set("audit-log-path", log)
	}
	return option, func() (verbs []string) {
		lines, err := os.ReadFile(log)
		if err != nil {
			tb.Fatal(err)
		}
		for line := range bytes.Lines(lines) {
			var event auditv1.Event
			if err := json.Unmarshal(line, &event); err != nil {
				tb.Fatal(err)
			}
			verbs = append(verbs, event.Verb)
		}
		slices.Sort(verbs)
		return slices.Compact(verbs)
	}
}
