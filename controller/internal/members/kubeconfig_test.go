package members

import (
	"fmt"
	"strings"
	"testing"
)

const secretWord = "s3cr3t"

func kubeconfigWith(cluster, user string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Config, contexts: [{name: c, context: {cluster: c, user: u}}],
clusters: [{name: c, cluster: {%s}}], users: [{name: u, user: {token: s3cr3t}}, {name: unused, user: {%s}}]}`, cluster, user)
}

func TestKubeconfigsThatAreRefused(t *testing.T) {
	const server = `server: "https://127.0.0.1:1"`
	for kubeconfig, want := range map[string]string{
		"":                   "no key kubeconfig or value",
		"users: [s3cr3t":     "cannot be parsed",
		"kind: s3cr3t":       "cannot be parsed",
		"current-context: c": "no valid current-context",

		kubeconfigWith(server, "exec: {command: s3cr3t}"):                    "an exec plugin",
		kubeconfigWith(server, "auth-provider: {name: oidc}"):                "an auth provider",
		kubeconfigWith(server, "tokenFile: s3cr3t"):                          "a file path in tokenFile",
		kubeconfigWith(server, "client-certificate: s3cr3t"):                 "a file path in client-certificate",
		kubeconfigWith(server, "client-key: s3cr3t"):                         "a file path in client-key",
		kubeconfigWith(server+", certificate-authority: s3cr3t", ""):         "a file path in certificate-authority",
		kubeconfigWith(server+", certificate-authority-data: czNjcjN0", ""):  "cannot be used",
		kubeconfigWith(server+`, proxy-url: "ftp://u:s3cr3t@127.0.0.1"`, ""): "no valid current-context",
		kubeconfigWith(`server: "http://127.0.0.1:1"`, ""):                   "https://",
		kubeconfigWith(`server: "https://s3cr3t@127.0.0.1:1"`, ""):           "without a user",
	} {
		if err := connect(t.Context(), kubeconfig, func(string) {}).fault; err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secretWord) {
			t.Errorf("got %v, want %q, for:\n%s", err, want, kubeconfig)
		}
	}
}

func TestCensor(t *testing.T) {
	config, err := parse(kubeconfigWith(`server: "https://127.0.0.1:1", proxy-url: "http://me:sesame@127.0.0.1:2"`, ""))
	if err != nil {
		t.Fatal(err)
	}
	if got := censor(config).Replace("Bearer s3cr3t, sesame, Basic bWU6c2VzYW1l"); got != "Bearer [hidden], [hidden], Basic [hidden]" {
		t.Error(got)
	}
}
