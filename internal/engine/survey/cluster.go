package survey

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/crdpm/crdpm/internal/catalog/usage"
	"github.com/crdpm/crdpm/internal/engine/clients"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/release"
)

// Cluster drafts a requirement from the clients and the objects of an export's CRDs:
// those with its marks, and those without any that a candidate ships.
func Cluster(ctx context.Context, finder *clients.Finder, export string, candidates []release.Candidate) (*usage.Draft, error) {
	x := &live.Export{Name: export, Candidates: candidates}
	view, err := finder.Cluster.CRDs(ctx, func(name, owner string) bool { return owner == export || x.Ships(name) })
	if err != nil {
		return nil, err
	}
	crds := view.Where(func(*live.CRD) bool { return true })
	switch {
	case len(crds) == 0 && candidates == nil:
		return nil, fmt.Errorf("crdpm manages no CRD of %s in the cluster; for those of another installer, give --source", export)
	case len(crds) == 0:
		return nil, fmt.Errorf("the cluster has no CRD of %s", export)
	}

	seen := finder.Glance(ctx, crds)
	var kinds []usage.Kind
	for _, c := range crds {
		k, tallies := usage.Kind{CRD: c.Summary()}, map[string]*usage.Tally{}
		through := func(version string) *usage.Tally {
			if _, done := tallies[version]; !done {
				if tallies[version], err = tally(ctx, finder.Cluster, kube.Collection{CRD: c, Version: version, Export: export}); err != nil {
					seen.Gaps = append(seen.Gaps, fmt.Sprintf("Cannot tell which fields are in use: %v.", err))
				}
			}
			return tallies[version]
		}
		if version := cmp.Or(c.LosslessVersion(), c.Preferred()); version != "" {
			k.Stored = through(version)
		}
		for _, use := range seen.Uses {
			if use.CRD == c.Name {
				k.Asked = append(k.Asked, usage.Asked{Version: use.APIVersion, Evidence: evidence(use), Tally: through(use.APIVersion)})
			}
		}
		kinds = append(kinds, k)
	}
	draft := usage.OfCluster(kinds, seen.Gaps)
	if candidates == nil {
		draft.Gaps = append(draft.Gaps, "Whether another installer has put in more CRDs of this API. Give --source to include them.")
	}
	return draft, ctx.Err()
}

// tally holds no more than two pages at a time. It returns nil unless it has seen every object.
func tally(ctx context.Context, cluster kube.Reader, c kube.Collection) (*usage.Tally, error) {
	t := usage.NewTally(c.CRD.Definition, c.CRD.Summary().Version(c.Version).Fields)
	err := cluster.EachPage(ctx, c, func(p *kube.Page) error {
		t.Objects = p.Before
		for _, item := range p.Items {
			var obj schema.Object
			if err := json.Unmarshal(item, &obj); err != nil {
				return err
			}
			t.Add(obj)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}

func evidence(use plan.Use) string {
	var sentences []string
	switch {
	case use.Uncertain:
		sentences = append(sentences, "UNCERTAIN: the one watch on this version may be kube-controller-manager's.")
	case use.Watches > 0:
		sentences = append(sentences, fmt.Sprintf("Clients watch this version (open watches: %d).", use.Watches))
	}
	if use.HelmReleases != nil {
		sentences = append(sentences, fmt.Sprintf("Helm releases have objects of this version: %s.", text.List(use.HelmReleases, 5)))
	}
	return strings.Join(sentences, " ")
}
