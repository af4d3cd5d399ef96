package testgit

import (
	"net/http"
	"sync/atomic"
)

// A Host is a repository that is being served, as by [Repository.Serve].
type Host struct {
	URL string
	// Requests counts all requests, refused ones too.
	Requests atomic.Int64
	// Down makes it answer 503.
	Down atomic.Bool
}

// Host serves the repository. Unless password is empty, it asks for basic authentication.
func (r *Repository) Host(username, password string) *Host {
	r.tb.Helper()
	h := &Host{}
	h.URL = r.Serve(func(w http.ResponseWriter, request *http.Request) bool {
		h.Requests.Add(1)
		switch user, secret, _ := request.BasicAuth(); {
		case h.Down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case password != "" && (user != username || secret != password):
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
		default:
			return true
		}
		return false
	})
	return h
}
