package check

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/crdpm/crdpm/internal/catalog/validate"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
)

const objectsAtOnce = 8

// findRejected judges the custom objects among the manifests by the CRDs as they will be.
func (r *run) findRejected(ctx context.Context) error {
	for _, c := range r.after.Where(func(*live.CRD) bool { return true }) {
		objects := plan.Only(r.others, func(o manifest.Object) bool { return groupOf(o) == c.Spec.Group && o.Kind == c.Spec.Names.Kind })
		if len(objects) == 0 {
			continue
		}
		for i := range objects {
			if objects[i].Namespace = cmp.Or(objects[i].Namespace, r.Namespace); c.Spec.Scope == apiextensionsv1.ClusterScoped {
				objects[i].Namespace = ""
			}
		}
		stored, err := r.stored(ctx, r.before[c.Name], objects)
		if err != nil {
			return err
		}
		catalog := validate.Catalog{IsApplier: isInstaller}
		if err := catalog.Add(c.Name, []bundle.CRD{{CustomResourceDefinition: c.Definition}}); err != nil {
			return err
		}
		report, err := catalog.Check(ctx, objects, stored)
		if err != nil {
			return err
		}
		r.Objects += len(objects)
		r.find(rejections(c.Name, report.Errors)...)
	}
	return nil
}

// isInstaller reports whether a field manager applies manifests. The manifests are taken to replace what it applied, whichever tool it is.
func isInstaller(manager string) bool {
	return slices.Contains([]string{"kubectl", "kubectl-client-side-apply", "kustomize-controller"}, manager) ||
		strings.HasPrefix(manager, "argocd") || strings.Contains(strings.ToLower(manager), "helm")
}

// stored returns those of the objects that exist, since ratcheting and rules on a change go by them. The CRD may be nil.
func (r *run) stored(ctx context.Context, c *live.CRD, objects []manifest.Object) ([]manifest.Object, error) {
	found, err := parallel.Map(ctx, objectsAtOnce, objects, func(ctx context.Context, o manifest.Object) ([]manifest.Object, error) {
		if c == nil || o.Name == "" || c.Preferred() == "" {
			return nil, nil
		}
		// An object of a version that is new is shown the nearest thing to its stored self.
		of := kube.ObjectsOf(c, path.Base(o.APIVersion))
		if !slices.Contains(c.Summary().Served(), of.Version) {
			of.Version = cmp.Or(c.LosslessVersion(), c.Preferred())
		}
		named := &kube.Object{}
		named.SetNamespace(o.Namespace)
		named.SetName(o.Name)
		now, err := r.cluster.Object(ctx, of, named)
		if apierrors.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, o.Errorf("%w", of.Explain("reading", err))
		}
		o.JSON, err = now.MarshalJSON()
		return []manifest.Object{o}, err
	})
	return slices.Concat(found...), err
}

// rejections returns a finding for each path and reason.
func rejections(name string, problems []validate.Problem) (findings []plan.Finding) {
	type cause struct{ path, reason string }
	var (
		firsts  []validate.Problem
		objects = map[cause]plan.Objects{}
	)
	for _, p := range problems {
		key := cause{p.Path, p.Reason}
		if objects[key].Count == 0 {
			firsts = append(firsts, p)
		}
		objects[key] = objects[key].With(plan.Objects{Count: 1, First: []string{path.Join(p.Namespace, p.Name)}})
	}
	for _, p := range firsts {
		all := objects[cause{p.Path, p.Reason}]
		f := plan.Subject{CRD: name}.Block(v1alpha1.FindingRejected, "%s of %s in the manifests would be refused, or lose a field, at %s (%s): %s. See %s.",
			text.Count(all.Count, "object"), name, p.Path, p.Reason, text.ListOf(all.First, all.Count), manifest.Origin{File: p.File, Line: p.Line})
		f.Path, f.Count, f.Objects = text.Clip(p.Path, plan.MaxPath), all.Count, all.First
		findings = append(findings, f)
	}
	return findings
}
