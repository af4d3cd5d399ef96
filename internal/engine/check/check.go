// Package check judges what `kubectl apply` of some manifests would do to a cluster, its objects
// and its clients. Of a rendered chart it also tells what Helm would delete.
// It needs no solver and no source, and only gets and lists: it makes no dry run.
package check

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/clients"
	"github.com/crdpm/crdpm/internal/engine/examine"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/diff"
)

// A run is one check, and what it has found so far.
type run struct {
	*plan.Check
	*Manifests
	finder  *clients.Finder
	cluster kube.Reader
	// before and after hold the CRDs of the manifests' groups. A CRD that is refused is the same in both.
	before, after live.View
	// steps are the changes of a spec that the API server would take.
	steps []plan.Step
	// hasKinds is set where the cluster has crdpm's own.
	hasKinds bool
}

// Run checks the manifests against the finder's cluster.
func Run(ctx context.Context, finder *clients.Finder, m *Manifests) (*plan.Check, error) {
	r := &run{Check: &plan.Check{CRDs: []plan.CheckedCRD{}, Findings: []v1alpha1.Finding{}}, Manifests: m, finder: finder, cluster: finder.Cluster}
	for _, stage := range []func(context.Context) error{
		r.read, r.compare, r.askGuard, r.examine, r.findNewWebhooks, r.findStaleManagers, r.findClients,
		r.findBrokenRequirements, r.findRejected, r.findDeleted,
	} {
		if err := stage(ctx); err != nil {
			return nil, err
		}
	}
	return r.Check, nil
}

func (r *run) find(findings ...plan.Finding) {
	r.Findings = append(r.Findings, plan.Told(findings...)...)
	for _, f := range findings {
		if f.StopsWrite() {
			r.steps = plan.Only(r.steps, func(s plan.Step) bool { return s.CRD != f.CRD })
		}
	}
}

func (r *run) read(ctx context.Context) (err error) {
	groups := map[string]bool{}
	for _, d := range r.crds {
		groups[crd.Group(d.Name)] = true
	}
	for _, o := range r.others {
		groups[groupOf(o)] = true
	}
	r.before, err = r.cluster.CRDs(ctx, func(name, _ string) bool {
		r.hasKinds = r.hasKinds || crd.Group(name) == v1alpha1.GroupVersion.Group
		return groups[crd.Group(name)]
	})
	return err
}

// compare makes a step of each manifest that changes a spec.
func (r *run) compare(context.Context) error {
	steps, err := parallel.Compute(r.crds, func(d definition) (plan.Step, error) { return r.stepOf(d), nil })
	for i, s := range steps {
		d, told := r.crds[i], plan.CheckedCRD{CRD: s.CRD, Action: s.Action, Changes: append([]diff.Change{}, s.Changes...)}
		switch {
		case d.malformed != nil:
			r.find(s.Subject().Block(v1alpha1.FindingRefused, "the API server would refuse %v", d.malformed))
		case s.Action != plan.Mark:
			r.steps = append(r.steps, s)
		case live.Includes(s.Before.Labels, d.Labels) && live.Includes(s.Before.Annotations, d.Annotations):
			told.Action = plan.Unchanged
		default:
			told.Action = plan.Update
		}
		if r.CRDs = append(r.CRDs, told); s.Before != nil && d.malformed == nil {
			r.find(downgrade(s.Before, d.Definition)...)
		}
	}
	return err
}

func (r *run) stepOf(d definition) plan.Step {
	s := plan.Step{CRD: d.Name, Action: plan.Create, Before: r.before[d.Name]}
	if s.Before != nil {
		s.Action = plan.Update
	}
	if d.malformed != nil {
		return s
	}
	switch s.Target = d.over(s.Before); {
	case s.Before == nil:
	case live.SameSpec(s.Before, s.Target):
		s.Action = plan.Mark
	case s.Target.Storage() != nil:
		s.Changes = diff.Compare([]bundle.CRD{{CustomResourceDefinition: s.Before.Definition}}, []bundle.CRD{{CustomResourceDefinition: s.Target.Definition}})
	}
	return s
}

// askGuard finds what the guard would refuse. For whoever may not read policies, it is taken to be on.
func (r *run) askGuard(ctx context.Context) error {
	guarded := plan.Only(r.steps, func(s plan.Step) bool { return s.Before != nil && s.Before.UnderGuard() })
	if len(guarded) == 0 {
		return nil
	}
	state, err := r.cluster.Guard(ctx)
	for _, s := range guarded {
		if state.On || state.Message == "" {
			r.find(s.Subject().Block(v1alpha1.FindingRefused, "the guard would refuse %s, which crdpm manages as a part of %s. "+
				"Leave it out of these manifests, and change it through that CrdExtension or an APIRequirement.", s.CRD, s.Before.Marks.Export))
		}
	}
	return err
}

func (r *run) examine(ctx context.Context) error {
	if r.after = maps.Clone(r.before); len(r.steps) == 0 {
		return nil
	}
	server, err := r.cluster.Version(ctx)
	if err != nil {
		return err
	}
	examiner := &examine.Examiner{Cluster: r.cluster, Live: r.before, Ratcheting: scan.RatchetingOf(server)}
	findings, err := examiner.AsTheyAre(ctx, r.steps)
	r.find(findings...)
	for _, s := range r.steps {
		r.after[s.CRD] = s.Target
	}
	return err
}

// objectsOf counts those of a CRD that serves some version.
func (r *run) objectsOf(ctx context.Context, c *live.CRD) (objects plan.Objects, _ error) {
	err := r.cluster.EachHeader(ctx, kube.ObjectsOf(c, cmp.Or(c.LosslessVersion(), c.Preferred())), func(before int, page []kube.Header) {
		if before == 0 {
			objects = plan.Objects{}
		}
		for _, h := range page {
			objects = objects.With(plan.Objects{Count: 1, First: []string{path.Join(h.Namespace, h.Name)}})
		}
	})
	return objects, err
}

// findClients does not fail for want of the metrics, since the other findings may be answer enough.
func (r *run) findClients(ctx context.Context) error {
	findings, err := (&clients.Look{Finder: r.finder, Live: r.before}).Findings(ctx, r.steps)
	if missing, ok := errors.AsType[*kube.RightsError](err); ok && missing.Metrics {
		first := r.steps[slices.IndexFunc(r.steps, plan.Step.StopsServing)]
		r.Unanswered, findings, err = err, []plan.Finding{first.Subject().Warn(v1alpha1.FindingNotAsked, "%v", err)}, nil
	}
	r.find(findings...)
	return err
}
