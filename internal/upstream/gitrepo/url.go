package gitrepo

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A URL is whatever git can fetch from, a folder included. It may hold
// credentials, and never shows them.
type URL struct {
	raw, shown string
	// secrets are the longest first, since one may lie within another.
	secrets []string
}

// ParseURL reads a URL. Even with an error, the URL can be shown.
func ParseURL(text string) (URL, error) {
	u := URL{raw: text, shown: text}
	if strings.TrimSpace(text) == "" || strings.HasPrefix(text, "-") {
		return u, errors.New("want the URL or the folder of a Git repository")
	}
	scheme, rest, hasScheme := strings.Cut(text, "://")
	if !hasScheme || strings.ContainsAny(scheme, "@/") {
		// In user@host:path nothing is secret, and a password has no place.
		if at := strings.LastIndex(text, "@"); at >= 0 && strings.Contains(firstSegment(text[:at]), ":") {
			u.shown = text[at+1:]
			return u, errors.New("a URL with a password starts with https://")
		}
		return u, nil
	}

	var user string
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(firstSegment(rest), ":@") {
		user, rest = rest[:at], rest[at+1:]
	}
	rest, query, _ := strings.Cut(rest, "?")
	u.shown = scheme + "://" + rest
	if strings.ContainsAny(user, "/?#") {
		// git would take a part of the password for the host.
		return u, errors.New("write / ? and # in a user or a password as %2F, %3F and %23, and @ in a path as %40")
	}

	name, password, hasPassword := strings.Cut(user, ":")
	const shortestToken = 8 // Shorter names are words that git's messages may need.
	switch {
	case name != "" && !hasPassword && strings.Contains(scheme, "ssh"):
		u.shown = scheme + "://" + name + "@" + rest
	case len(name) >= shortestToken:
		u.addSecret(name)
	}
	u.addSecret(password)
	for pair := range strings.SplitSeq(query, "&") {
		u.addSecret(pair[strings.Index(pair, "=")+1:])
	}
	u.sortSecrets()
	return u, nil
}

var pageURL = regexp.MustCompile(`^(https?://[^/]+/[^/]+/.+?)(?:/-)?/(?:tree|blob)/[^/]+/?(.*)$`)

// CutPage splits the address at which a browser shows a folder or a file. Any other is returned as the repository.
func CutPage(text string) (repository, path string, isPage bool) {
	if page := pageURL.FindStringSubmatch(text); page != nil {
		return page[1], page[2], true
	}
	return text, "", false
}

func firstSegment(text string) string {
	first, _, _ := strings.Cut(text, "/")
	return first
}

func (u *URL) addSecret(secret string) {
	if secret == "" {
		return
	}
	u.secrets = append(u.secrets, secret)
	if plain, err := url.PathUnescape(secret); err == nil && plain != secret {
		u.secrets = append(u.secrets, plain)
	}
}

func (u *URL) sortSecrets() {
	slices.SortFunc(u.secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// with returns the URL with more secrets to take out of what a server says.
func (u URL) with(secrets ...string) URL {
	u.secrets = slices.Clone(u.secrets)
	for _, secret := range secrets {
		u.addSecret(secret)
	}
	u.sortSecrets()
	return u
}

// String returns the URL without its credentials.
func (u URL) String() string { return u.shown }

// anyUser also finds the credentials that the user's url.*.insteadOf puts in.
var anyUser = regexp.MustCompile(`://[^/\s]*@`)

// redact takes credentials out of what git or a server said.
func (u URL) redact(said string) string {
	for _, secret := range u.secrets {
		said = strings.ReplaceAll(said, secret, "***")
	}
	return anyUser.ReplaceAllString(said, "://")
}
