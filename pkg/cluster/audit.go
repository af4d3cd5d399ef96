package cluster

import (
	"context"

	"github.com/crdpm/crdpm/internal/engine/audit"
)

// Audit lists every CRD of the cluster, whoever installed it, and their risks. It only gets and lists.
func (e *Engine) Audit(ctx context.Context) (*audit.Report, error) {
	return audit.Cluster(ctx, e.clients)
}
