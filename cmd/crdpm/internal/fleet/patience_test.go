package fleet

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

func TestPatience(t *testing.T) {
	t.Parallel()
	const patience = time.Second
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, step := range r.URL.Query().Get("steps") {
			switch step {
			case 'b':
				fmt.Fprint(w, "b")
				w.(http.Flusher).Flush()
				time.Sleep(patience / 10)
			case 's':
				time.Sleep(2 * patience)
			case 'h':
				<-r.Context().Done()
			}
		}
	}))
	t.Cleanup(server.Close)
	for name, c := range map[string]struct {
		queries []string
		givesUp bool
	}{
		"hangs after an answer":  {[]string{"steps=b", "steps=h"}, true},
		"hangs within an answer": {[]string{"steps=bh"}, true},
		"takes long":             {[]string{"steps=" + strings.Repeat("b", 20)}, false},
		"is not waited for":      {[]string{"steps=b", "", "steps=b"}, false},
		"has a quiet watch":      {[]string{"steps=bs&watch=true"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := patiently(t.Context(), &rest.Config{}, patience, func(ctx context.Context, config *rest.Config) (bool, error) {
				for _, query := range c.queries {
					if query == "" {
						time.Sleep(2 * patience)
					} else if err := get(ctx, config, server.URL+"?"+query); err != nil {
						return false, err
					}
				}
				return true, nil
			})
			if (err != nil) != c.givesUp || c.givesUp && !strings.Contains(err.Error(), "answered nothing for 1s") {
				t.Errorf("it ends with %v", err)
			}
		})
	}
}

func get(ctx context.Context, config *rest.Config, url string) error {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.ReadAll(response.Body)
	return err
}
