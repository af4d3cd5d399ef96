package examine

import (
	"context"

	"github.com/crdpm/crdpm/internal/engine/plan"
)

func init() { ofHop = append(ofHop, checkClients) }

// checkClients finds who uses the API versions that a hop stops serving.
func checkClients(ctx context.Context, e *Examiner, cases []*Case) ([]plan.Finding, error) {
	var steps []plan.Step
	for _, c := range cases {
		steps = append(steps, c.Own)
	}
	return e.Clients.Findings(ctx, steps)
}
