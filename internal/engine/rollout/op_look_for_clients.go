package rollout

import (
	"context"

	"github.com/crdpm/crdpm/internal/engine/clients"
	"github.com/crdpm/crdpm/internal/engine/plan"
)

// lookForClients is the last look before an API version stops being served. It fails if
// somebody has come to use one since the plan was made. It changes nothing.
type lookForClients struct{ always }

func init() { register(lookForClients{}) }

func (lookForClients) do(ctx context.Context, r *run, op plan.Operation) error {
	look := &clients.Look{Finder: r.Clients, Live: r.crds}
	findings, err := look.Findings(ctx, op.Steps)
	if blocking := plan.Blocking(findings); len(blocking) > 0 {
		return &lateError{plan.Lessons{Findings: findings}, blocking[0].Message}
	}
	return plan.FaultOf(op.Steps[0].Export, err)
}
