package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

const (
	// acrUser says that the password is one of ACR's refresh tokens, which last for acrLifetime.
	acrUser     = "00000000-0000-0000-0000-000000000000"
	acrLifetime = 3 * time.Hour

	maxAnswerSize = 1 << 20
)

// azure is ACR, by Microsoft Entra Workload ID, whose webhook sets the variables that are read here.
func azure() provider {
	authority := strings.TrimSuffix(cmp.Or(os.Getenv("AZURE_AUTHORITY_HOST"), "https://login.microsoftonline.com"), "/")
	// Each sovereign cloud has an operator of its own, which is to get no other's token.
	domain := cmp.Or(map[string]string{
		"https://login.microsoftonline.us": "us", "https://login.chinacloudapi.cn": "cn", "https://login.partner.microsoftonline.cn": "cn",
	}[authority], "io")
	registries := regexp.MustCompile(`^[a-z0-9-]+\.azurecr\.` + domain + `$`)
	return provider{registries, func(ctx context.Context, host string, registry http.RoundTripper) (password, error) {
		token, err := entraToken(ctx, authority)
		if err != nil {
			return password{}, err
		}
		return exchange(ctx, token, host, registry)
	}}
}

// entraToken returns one that is good for registries and nothing else.
func entraToken(ctx context.Context, authority string) (*oauth2.Token, error) {
	file := os.Getenv("AZURE_FEDERATED_TOKEN_FILE")
	if file == "" {
		return nil, errors.New("AZURE_FEDERATED_TOKEN_FILE is not set: check that the cluster has workload identity on")
	}
	assertion, err := os.ReadFile(file) // The kubelet rotates it.
	if err != nil {
		return nil, err
	}
	client := clientcredentials.Config{
		ClientID:  os.Getenv("AZURE_CLIENT_ID"),
		TokenURL:  authority + "/" + url.PathEscape(os.Getenv("AZURE_TENANT_ID")) + "/oauth2/v2.0/token",
		Scopes:    []string{"https://containerregistry.azure.net/.default"},
		AuthStyle: oauth2.AuthStyleInParams,
		EndpointParams: url.Values{
			"client_assertion_type": {"urn:ietf:params:oauth:client-assertion-type:jwt-bearer"},
			"client_assertion":      {strings.TrimSpace(string(assertion))},
		},
	}
	return client.Token(ctx)
}

// exchange has the registry give a password for the token. It follows no redirect, which would take the token along.
func exchange(ctx context.Context, token *oauth2.Token, host string, registry http.RoundTripper) (password, error) {
	form := url.Values{"grant_type": {"access_token"}, "service": {host}, "access_token": {token.AccessToken}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+host+"/oauth2/exchange", strings.NewReader(form.Encode()))
	if err != nil {
		return password{}, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := registry.RoundTrip(request)
	if err != nil {
		return password{}, err
	}
	defer response.Body.Close()
	var answer oauth2.Token
	if json.NewDecoder(io.LimitReader(response.Body, maxAnswerSize)).Decode(&answer) != nil || answer.RefreshToken == "" {
		return password{}, fmt.Errorf("the registry answers its token with %d, and no password", response.StatusCode)
	}
	lifetime := acrLifetime
	if !token.Expiry.IsZero() {
		lifetime = min(lifetime, time.Until(token.Expiry))
	}
	return password{acrUser, answer.RefreshToken, time.Now().Add(lifetime)}, nil
}
