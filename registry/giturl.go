package registry

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/internal/upstream/gitrepo"
)

const forges = `(github\.com|gitlab\.com|bitbucket\.org|codeberg\.org)/`

var (
	gitURL = regexp.MustCompile(`(?i)^((git\+|git::)?(https?|ssh|git|file)://|[\w.-]+@[\w.-]+:\D|` + forges + `)|\.git/?$`)
	// toolPrefix is how pip and Terraform mark a Git URL.
	toolPrefix = regexp.MustCompile(`^git(\+|::)`)
	bareForge  = regexp.MustCompile(`^` + forges)
)

func isGitURL(given string) bool {
	return !strings.HasPrefix(given, remoteScheme) && gitURL.MatchString(given)
}

// gitURLError gives the command that makes releases of a Git repository's tags.
func gitURLError(given string) error {
	parsed, _ := gitrepo.ParseURL(given) // It is only shown.
	url := strings.TrimRight(toolPrefix.ReplaceAllString(parsed.String(), ""), "/")
	if bareForge.MatchString(url) {
		url = "https://" + url
	}
	url, folder, _ := gitrepo.CutPage(url)
	name := strings.ToLower(strings.TrimSuffix(url[strings.LastIndexAny(url, "/:")+1:], ".git"))
	if checkName(name) != nil {
		name = "NAME"
	}
	return fmt.Errorf("%q looks like a Git repository, whose address as a source starts with https://, ssh://, git@ or file://. "+
		"Nothing can be written to one. To publish its tags to a registry, run:\n  crdpm import oci://REGISTRY/%s --git %s --tags '*' --standard %s",
		parsed, name, text.ShellWord(url), text.ShellWord(cmp.Or(folder, "FOLDER")))
}
