package clients

import (
	"context"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
)

// Watched is Glance for watches alone, and so reads no object. Its error means that it cannot tell at all.
func (f *Finder) Watched(ctx context.Context, crds []*live.CRD) (clients plan.Clients, _ error) {
	subjects := hastySubjects(crds)
	gap, err := f.findWatchers(ctx, subjects)
	if gap != "" {
		clients.Gaps = []string{gap}
	}
	for _, s := range subjects {
		if s.Blocks() {
			clients.Uses = append(clients.Uses, *s.Use)
		}
	}
	return clients, err
}

// hastySubjects returns one for each served version of the CRDs.
func hastySubjects(crds []*live.CRD) (subjects []*subject) {
	for _, c := range crds {
		for _, version := range c.Summary().Served() {
			s := newSubject(c, version, c.Marks.Export)
			s.hasty, subjects = true, append(subjects, s)
		}
	}
	return subjects
}
