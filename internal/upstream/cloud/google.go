package cloud

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"time"

	"cloud.google.com/go/compute/metadata"
	"golang.org/x/oauth2"
)

// google is Artifact Registry, by Workload Identity Federation for GKE.
func google() provider {
	return provider{regexp.MustCompile(`^(?:(?:[a-z]+\.)?gcr\.io|[a-z0-9-]+-docker\.pkg\.dev)$`), googlePassword}
}

func googlePassword(ctx context.Context, _ string, _ http.RoundTripper) (password, error) {
	answer, err := metadata.GetWithContext(ctx, "instance/service-accounts/default/token")
	if err != nil {
		return password{}, err
	}
	var token oauth2.Token
	if json.Unmarshal([]byte(answer), &token) != nil || token.AccessToken == "" || token.ExpiresIn <= 0 {
		return password{}, errors.New("the metadata server's answer holds no token")
	}
	return password{"oauth2accesstoken", token.AccessToken, time.Now().Add(time.Duration(token.ExpiresIn) * time.Second)}, nil
}
