package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
)

// stale finds the two risks that a migration mends. A conversion that is under way ends in one.
func stale(subjects []*subject) (risks []Risk) {
	migrate := forCRDs("crdpm migrate", "")
	for _, s := range plan.Only(subjects, func(s *subject) bool { return !s.converting }) {
		if m, _ := plan.MigrationOf(s.CRD); len(m.From) > 0 {
			risks = append(risks, s.risk(StaleStorage, fmt.Sprintf("Objects may still be stored as %s, so the API server refuses a release that drops that. "+
				"Rewrite them as %s:", strings.Join(m.From, " or "), m.To), migrate))
		}
		if s.orphaned > 0 {
			slices.Sort(s.gone)
			risks = append(risks, s.risk(StaleManagedFields, fmt.Sprintf("The managedFields of %s name %s, which is gone, so server-side apply fails on them. "+
				"Move those entries:", text.Count(s.orphaned, "object"), text.List(s.gone, 3)), migrate))
		}
	}
	return risks
}
