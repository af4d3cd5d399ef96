package gitrepo

import (
	"errors"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

// scpLike is [user@]host:path. A host of one letter would be a drive.
var scpLike = regexp.MustCompile(`^(?:([^@/:]+)@)?([^@/:\[\]]{2,}|\[[^\]/]+\]):(.+)$`)

var errScheme = errors.New("want a URL that starts with https:// or ssh://, or user@host:path")

// newServer picks the transport for a URL.
func newServer(u URL, access Access, config userConfig) (server, error) {
	if !strings.Contains(u.raw, "://") {
		if match := scpLike.FindStringSubmatch(u.raw); match != nil {
			return newSSHServer(u, &url.URL{User: url.User(match[1]), Host: match[2], Path: match[3]}, access)
		}
		if filepath.IsAbs(u.raw) {
			return newFolder(u.raw, access)
		}
		return nil, errScheme
	}
	address, err := url.Parse(u.raw)
	if err != nil { // Its words would show the credentials.
		return nil, errors.New("this is no valid URL")
	}
	switch address.Scheme {
	case "https", "http":
		return newHTTPServer(u, address, access, config)
	case "ssh":
		if strings.HasPrefix(address.Path, "/~") {
			address.Path = address.Path[1:]
		}
		return newSSHServer(u, address, access)
	case "file":
		if address.Host != "" && address.Host != "localhost" {
			return nil, errors.New("want file:// and an absolute path")
		}
		if drive := strings.TrimPrefix(address.Path, "/"); filepath.VolumeName(drive) != "" {
			return newFolder(drive, access)
		}
		return newFolder(address.Path, access)
	}
	return nil, errScheme
}
