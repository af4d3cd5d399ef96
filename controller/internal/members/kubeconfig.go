package members

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Key is that of a member's Secret which holds its kubeconfig. Cluster API's Secrets have it under clusterAPIKey.
const Key, clusterAPIKey = "kubeconfig", "value"

// parse reads a kubeconfig that anybody may have written who can write a Secret. Its
// errors quote nothing of it, and so drop those of clientcmd, which do.
func parse(kubeconfig string) (*rest.Config, error) {
	if kubeconfig == "" {
		return nil, fmt.Errorf("it has no key %s or %s", Key, clusterAPIKey)
	}
	file, err := clientcmd.Load([]byte(kubeconfig))
	if err != nil {
		return nil, errors.New("its kubeconfig cannot be parsed")
	}
	// This comes first, since clientcmd opens files even to validate.
	if what := reachesOut(file); what != "" {
		return nil, fmt.Errorf("its kubeconfig has %s, which a hub refuses: give a token or a client certificate, and all of it inline", what)
	}
	if names := slices.Collect(maps.Keys(file.Contexts)); file.CurrentContext == "" && len(names) == 1 {
		file.CurrentContext = names[0]
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, file.CurrentContext, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, errors.New("its kubeconfig has no valid current-context; `kubectl --kubeconfig FILE version` says what is wrong")
	}
	return config, CheckServer(config.Host)
}

// CheckServer refuses the address of a member that would get no credentials, or that has some in it.
func CheckServer(address string) error {
	if server, err := url.Parse(address); err != nil || server.Scheme != "https" || server.Host == "" || server.User != nil {
		return errors.New("a member's server must be an https:// URL without a user")
	}
	return nil
}

// reachesOut names what would have the hub run a program, or send one of its own files to a server.
func reachesOut(file *api.Config) string {
	for _, name := range slices.Sorted(maps.Keys(file.AuthInfos)) {
		switch user := file.AuthInfos[name]; {
		case user.Exec != nil:
			return "an exec plugin"
		case user.AuthProvider != nil:
			return "an auth provider"
		case user.TokenFile != "":
			return "a file path in tokenFile"
		case user.ClientCertificate != "":
			return "a file path in client-certificate"
		case user.ClientKey != "":
			return "a file path in client-key"
		}
	}
	for _, cluster := range file.Clusters {
		if cluster.CertificateAuthority != "" {
			return "a file path in certificate-authority"
		}
	}
	return ""
}

// censor hides the credentials that a server or a proxy is sent, and so could repeat in an error.
func censor(config *rest.Config) *strings.Replacer {
	var pairs []string
	hide := func(secret string) {
		if secret = strings.TrimSpace(secret); secret != "" {
			pairs = append(pairs, secret, "[hidden]")
		}
	}
	hideBasic := func(user, password string) {
		if user+password != "" {
			hide(base64.StdEncoding.EncodeToString([]byte(user + ":" + password)))
			hide(password)
		}
	}
	hide(config.BearerToken)
	hideBasic(config.Username, config.Password)
	if config.Proxy != nil {
		if proxy, err := config.Proxy(nil); err == nil { // That of a kubeconfig is the same for every request.
			password, _ := proxy.User.Password()
			hideBasic(proxy.User.Username(), password)
		}
	}
	return strings.NewReplacer(pairs...)
}
