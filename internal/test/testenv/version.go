package testenv

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
)

// Reaches reports whether the server is of a version of Kubernetes, or a later one.
func (c *Cluster) Reaches(tb testing.TB, least string) bool {
	tb.Helper()
	info, err := discovery.NewDiscoveryClientForConfigOrDie(c.Config).ServerVersion()
	if err != nil {
		tb.Fatal(err)
	}
	return version.MustParseGeneric(info.GitVersion).AtLeast(version.MustParseGeneric(least))
}
