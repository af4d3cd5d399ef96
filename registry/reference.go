package registry

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/opencontainers/go-digest"
	orasregistry "oras.land/oras-go/v2/registry"

	"github.com/crdpm/crdpm/pkg/release"
)

const (
	remoteScheme = "oci://"
	layoutScheme = "oci-layout:"
	// termsMark is in no address, and sets the terms off from one.
	termsMark = " #"
)

// A Reference names the repository of an export, and perhaps one release in it:
//
//	oci://host/repo[:version|@digest]
//	oci-layout:DIR[:version|@digest]
type Reference struct {
	// Either host and repo are set, or dir is, or origin and terms are as [Client.Making] got them.
	host, repo    string
	dir           string
	origin, terms string

	version release.Version
	digest  digest.Digest
}

// IsReference reports whether text is meant as a reference rather than as a path.
func IsReference(text string) bool {
	return strings.Contains(text, "://") || strings.HasPrefix(text, layoutScheme) || strings.HasPrefix(text, "git@")
}

// userinfo matches what stands between a URL's scheme and its host.
var userinfo = regexp.MustCompile(`^([a-z+-]+://)?.*@([^@]*/|[^@:]*(:[0-9]{1,5})?$)`)

// ParseReference reads a reference.
func ParseReference(text string) (Reference, error) {
	if dir, ok := strings.CutPrefix(text, layoutScheme); ok {
		return checked(text)(parseLayout(dir))
	}
	if isGitURL(text) {
		return Reference{}, gitURLError(text)
	}
	if at := strings.LastIndex(text, "@"); at >= 0 && !userinfo.MatchString(text[:at]) {
		if _, err := release.ParseVersion(text[at+1:]); err == nil {
			return Reference{}, fmt.Errorf("invalid reference %q: a version follows a colon, and only a digest an @", text)
		}
	}
	if bare := userinfo.ReplaceAllString(text, "$1$2"); bare != text {
		return Reference{}, fmt.Errorf("invalid reference %q: it must not hold a user or a password; credentials come from Docker's config", bare)
	}
	rest, ok := strings.CutPrefix(text, remoteScheme)
	if !ok {
		return Reference{}, fmt.Errorf("invalid reference %q: want oci://HOST/REPOSITORY or oci-layout:FOLDER", text)
	}
	return checked(text)(parseRemote(rest))
}

func checked(text string) func(Reference, error) (Reference, error) {
	return func(ref Reference, err error) (Reference, error) {
		if err != nil {
			return Reference{}, fmt.Errorf("invalid reference %q: %w", text, err)
		}
		return ref, nil
	}
}

func parseRemote(text string) (ref Reference, err error) {
	host, repo, _ := strings.Cut(strings.TrimRight(text, "/"), "/")
	if repo, err = ref.cutRelease(repo); err != nil {
		return ref, err
	}
	parsed := orasregistry.Reference{Registry: host, Repository: repo}
	if parsed.ValidateRegistry() != nil {
		return ref, errors.New("want a host, with or without a port, after oci://")
	}
	if parsed.ValidateRepository() != nil {
		return ref, errors.New("want a repository of lower-case letters, digits and . _ - / after the host")
	}
	ref.host, ref.repo = host, repo
	return ref, nil
}

func parseLayout(text string) (ref Reference, err error) {
	if ref.dir, err = ref.cutRelease(text); err == nil && ref.dir == "" {
		err = errors.New("want a folder, as in oci-layout:./widgets")
	}
	return ref, err
}

// digestPart tells a digest from a folder with an @ in its name and a version, which has dots.
var digestPart = regexp.MustCompile(`@[^@:]*:[^@.]*$`)

// cutRelease takes a version or a digest off the last segment of a location.
func (r *Reference) cutRelease(text string) (location string, err error) {
	start := strings.LastIndexAny(text, `/\`) + 1
	last := text[start:]
	if at := digestPart.FindStringIndex(last); at != nil {
		if r.digest, err = digest.Parse(last[at[0]+1:]); err != nil {
			return "", errors.New("want a digest such as sha256:… with all its digits after @")
		}
		last = last[:at[0]]
	}
	if name, tag, found := strings.Cut(last, ":"); found {
		if r.version, err = release.ParseVersion(strings.ReplaceAll(tag, "_", "+")); err != nil {
			return "", err
		}
		last = name
	}
	return text[:start] + last, nil
}

// String returns the reference in the form that ParseReference reads.
func (r Reference) String() string {
	if r.IsMade() {
		return strings.TrimSuffix(r.origin+"@"+r.version.String(), "@")
	}
	text := layoutScheme + r.dir
	if !r.IsFolder() {
		text = remoteScheme + r.host + "/" + r.repo
	}
	if !r.version.IsZero() {
		text += ":" + r.version.String()
	}
	if r.digest != "" {
		text += "@" + r.digest.String()
	}
	return text
}

// IsFolder reports whether r names something on this machine, of which nothing is cached.
func (r Reference) IsFolder() bool { return r.dir != "" || r.IsMade() && r.terms == "" }

// bucket is the repository's name in the cache.
func (r Reference) bucket() string {
	return strings.TrimSuffix(r.Repository().String()+termsMark+r.terms, termsMark)
}

// Name returns the last segment, which is the export's name by default.
func (r Reference) Name() string {
	if !r.IsFolder() {
		return path.Base(r.repo)
	}
	if abs, err := filepath.Abs(r.dir); err == nil {
		return filepath.Base(abs)
	}
	return filepath.Base(r.dir)
}

// Host returns that of a registry, or "".
func (r Reference) Host() string { return r.host }

// Version returns the version that r names, if it names one.
func (r Reference) Version() release.Version { return r.version }

// IsRelease reports whether r names one release, by version or by digest.
func (r Reference) IsRelease() bool { return !r.version.IsZero() || r.digest != "" }

// Repository returns r without a version or a digest.
func (r Reference) Repository() Reference { return r.At(release.Version{}) }

// At returns the reference of another version in the same repository.
func (r Reference) At(version release.Version) Reference {
	r.version, r.digest = version, ""
	return r
}

// tagOf spells a version as a tag, which cannot hold a plus.
func tagOf(version release.Version) string { return strings.ReplaceAll(version.String(), "+", "_") }

// versionOf is the inverse of tagOf. It is false for any other tag.
func versionOf(tag string) (release.Version, bool) {
	version, err := release.ParseVersion(strings.ReplaceAll(tag, "_", "+"))
	return version, err == nil && tagOf(version) == tag
}
