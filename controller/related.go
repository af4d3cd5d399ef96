package controller

import (
	"slices"
	"sync"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// related returns an export and all that hang together with it, as far as their status tells.
func related(extensions []v1alpha1.CrdExtension, export string) []string {
	names := []string{export}
	for i := 0; i < len(names); i++ {
		for _, e := range extensions {
			if e.Name != names[i] && !slices.Contains(e.Status.Requires, names[i]) {
				continue
			}
			for _, name := range append([]string{e.Name}, e.Status.Requires...) {
				if !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
	}
	return names
}

// claims keep two runs from working on one export at once. The engine would
// cope, but each would have the other start over.
type claims struct {
	mu      sync.Mutex
	claimed []string
}

func (c *claims) claim(exports []string) (release func(), ok bool) {
	among := func(name string) bool { return slices.Contains(exports, name) }
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.ContainsFunc(c.claimed, among) {
		return nil, false
	}
	c.claimed = append(c.claimed, exports...)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.claimed = slices.DeleteFunc(c.claimed, among)
	}, true
}
