package planner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/declared"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// Resolve returns the release that a CrdExtension selects by its own terms. What
// that needs of Kubernetes or of other exports is for each cluster to judge.
func (p *Planner) Resolve(ctx context.Context, extension v1alpha1.CrdExtension) (plan.Selection, error) {
	answer, err := Solve(ctx, standalone{p.Sources}, declared.Objects{Extensions: []v1alpha1.CrdExtension{extension}}, Assumptions{})
	switch {
	case err != nil:
		return plan.Selection{}, err
	case len(answer.Held) > 0:
		return plan.Selection{}, fmt.Errorf("%w.\n%s", ErrNoRelease, answer.Held[0].Message)
	case len(answer.Selected) == 0:
		return plan.Selection{}, fmt.Errorf("%w: set version, or upgradePolicy: Latest", ErrNoRelease)
	}
	return answer.Selected[0], nil
}

// ErrNoRelease is in the error of Resolve where the source answers, and has nothing that is asked for.
var ErrNoRelease = errors.New("no release is selected")

// standalone opens sources whose releases require no other export.
type standalone struct{ source.Opener }

func (s standalone) Open(ctx context.Context, extension *v1alpha1.CrdExtension) (source.Source, error) {
	opened, err := s.Opener.Open(ctx, extension)
	return withoutRequires{opened}, err
}

type withoutRequires struct{ source.Source }

func (s withoutRequires) List(ctx context.Context, read ...release.Version) (*source.Listing, error) {
	whole, err := s.Source.List(ctx, read...)
	if err != nil {
		return nil, err
	}
	listing := *whole
	listing.Candidates = slices.Clone(whole.Candidates)
	for i := range listing.Candidates {
		listing.Candidates[i].Requires = nil
	}
	return &listing, nil
}
