package main

import (
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/release"
)

// takes reports whether a server has the CEL functions that a corpus project uses in VERSION/CHANNEL.
func takes(t *testing.T, server *testenv.Cluster, project, id string) bool {
	switch version, channel, _ := strings.Cut(id, "/"); {
	case project != gatewayAPI:
		return true
	case channel == string(release.Experimental) && must(release.ParseVersion(version)).Reaches(release.NewVersion(1, 6, 0)):
		return server.Reaches(t, "1.32.0")
	default:
		return !must(release.ParseVersion(version)).Reaches(release.NewVersion(1, 5, 0)) || server.Reaches(t, "1.31.0")
	}
}
