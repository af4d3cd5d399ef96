package check

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// findNewWebhooks tells of each conversion webhook that a live CRD would start to call. None is
// sent anything. One blocks if every write of stored objects needs it, and it is known not to be there.
func (r *run) findNewWebhooks(ctx context.Context) error {
	for _, s := range plan.Only(r.steps, bringsWebhook) {
		objects, err := r.stranded(ctx, s)
		if err != nil {
			return err
		} else if objects.Count == 0 {
			r.find(s.Subject().Warn(v1alpha1.FindingNotTried, "%s gets a new conversion webhook, which cannot be tried before it is applied. "+
				"Each request that needs a conversion fails until it answers.", s.CRD))
			continue
		}
		at := s.Target.Webhook().Service
		f := s.Subject().Block(v1alpha1.FindingUnwritable, "%s of %s could no longer be updated, since that takes the conversion webhook at the Service %s/%s, "+
			"which neither the cluster nor the manifests have: %s. Add that Service and its webhook to the manifests, or install them first.",
			text.Count(objects.Count, "object"), s.CRD, at.Namespace, at.Name, text.ListOf(objects.First, objects.Count))
		f.Count, f.Objects = objects.Count, objects.First
		r.find(f)
	}
	return nil
}

func bringsWebhook(s plan.Step) bool {
	hook := s.Target.Webhook()
	if hook == nil || s.Before == nil || len(s.Target.Spec.Versions) < 2 {
		return false
	}
	had := s.Before.Webhook()
	return had == nil || !reflect.DeepEqual(had.Service, hook.Service) || !reflect.DeepEqual(had.URL, hook.URL)
}

// stranded returns the objects of a CRD whose storage version moves behind a webhook that has no Service.
func (r *run) stranded(ctx context.Context, s plan.Step) (objects plan.Objects, _ error) {
	at := s.Target.Webhook().Service
	if at == nil || s.Before.Storage().Name == s.Target.Storage().Name || s.Before.Preferred() == "" {
		return objects, nil
	}
	comesAlong := slices.ContainsFunc(r.others, func(o manifest.Object) bool {
		return o.APIVersion == "v1" && o.Kind == "Service" && o.Name == at.Name && cmp.Or(o.Namespace, r.Namespace) == at.Namespace
	})
	if comesAlong || r.cluster.WebhookFault(ctx, s.Target) != kube.NoService {
		return objects, nil
	}
	return r.objectsOf(ctx, s.Before)
}
