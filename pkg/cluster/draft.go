package cluster

import (
	"context"

	"github.com/crdpm/crdpm/internal/catalog/usage"
	"github.com/crdpm/crdpm/internal/engine/survey"
	"github.com/crdpm/crdpm/internal/source/recipe"
	"github.com/crdpm/crdpm/pkg/release"
)

// Draft tells what the cluster's clients and objects need of an export. It changes nothing.
// With the export's candidates, it also covers the CRDs that another installer has put in.
func (e *Engine) Draft(ctx context.Context, export string, candidates []release.Candidate) (*usage.Draft, error) {
	return survey.Cluster(ctx, e.clients, export, candidates)
}

// Inventory sorts the CRDs that crdpm does not manage by the recipe that knows them. It changes nothing.
func (e *Engine) Inventory(ctx context.Context, book recipe.Book) (*survey.Inventory, error) {
	return survey.Recipes(ctx, e.reader, book)
}
