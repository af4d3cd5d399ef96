// Package address parses where releases come from, as spec.source and the command line spell it.
package address

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/crdpm/crdpm/internal/upstream/chart"
	"github.com/crdpm/crdpm/internal/upstream/gitrepo"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// A Kind is a kind of source.
type Kind int

// The kinds.
const (
	// Registry is a repository in a registry or a folder. Only a look tells whether it holds releases or a chart.
	Registry Kind = iota
	Git
	// Chart is one of a chart repository.
	Chart
	// PushedChart is a Registry that has turned out to hold a chart.
	PushedChart
	// LocalChart is a chart's folder or archive.
	LocalChart
)

// An Address names a source. It holds no credentials.
type Address struct {
	Kind Kind
	// Text is as it was written, without a slash at the end.
	Text string
	// Repository is set for a Registry and a PushedChart.
	Repository registry.Reference
}

var gitURL = regexp.MustCompile(`^((https?|ssh|file)://|[\w.-]+@[\w.-]+:)`)

// Is reports whether text is meant as an address rather than as a path.
func Is(text string) bool { return registry.IsReference(text) || gitURL.MatchString(text) }

// Parse reads an address of the kind Registry, Git or Chart.
func Parse(text string) (a Address, err error) {
	bare, isChart := strings.CutPrefix(strings.TrimRight(text, "/"), chart.AddressPrefix)
	if !gitURL.MatchString(bare) {
		a.Repository, err = registry.ParseReference(text)
		a.Text = a.Repository.String()
		return a, err
	}
	a.Kind, a.Text = Git, bare
	if isChart {
		a.Kind, a.Text = Chart, chart.AddressPrefix+bare
	}
	url, err := gitrepo.ParseURL(bare)
	if err != nil || url.String() != bare {
		return Address{}, fmt.Errorf("the source %s must not hold credentials or a query: the CLI uses those that git and helm have, and the controller secretRef", url)
	}
	if repository, folder, isPage := gitrepo.CutPage(bare); isPage && !isChart {
		return Address{}, fmt.Errorf("%s is a page about a Git repository: the source is %s, and %q belongs in spec.git.standard", bare, repository, folder)
	}
	// Dialling only refuses what nobody may reach.
	if isChart {
		_, err = chart.Dial(bare, chart.Access{})
	} else {
		_, err = gitrepo.Dial(url, gitrepo.Access{UsersOwn: true})
	}
	return a, err
}

// CutVersion takes an @VERSION off the end of a text. The version is zero where there is none.
func CutVersion(text string) (string, release.Version) {
	at := strings.LastIndex(text, "@")
	if version, err := release.ParseVersion(text[at+1:]); at > 0 && err == nil {
		return text[:at], version
	}
	return text, release.Version{}
}

// URL returns that of a Git repository or a chart.
func (a Address) URL() string { return strings.TrimPrefix(a.Text, chart.AddressPrefix) }

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Name returns the last segment, as an export's name can have it.
func (a Address) Name() string {
	last := path.Base(strings.NewReplacer(`\`, "/", ":", "/").Replace(a.Text))
	last = strings.TrimSuffix(strings.TrimSuffix(last, ".git"), ".tgz")
	return strings.Trim(notInName.ReplaceAllString(strings.ToLower(last), "-"), "-")
}

// spelling is what differs between two addresses of one repository.
var spelling = regexp.MustCompile(`^[a-z+]+://([^/@]*@)?|^[^/@]*@|\.git$`)

// Same reports whether two addresses name the same repository, by whichever protocol.
func (a Address) Same(b Address) bool {
	plain := func(a Address) string { return strings.Replace(spelling.ReplaceAllString(a.Text, ""), ":", "/", 1) }
	return (a.Kind == Git) == (b.Kind == Git) && strings.EqualFold(plain(a), plain(b))
}
