package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Webhook returns how the API server reaches the controller's conversion
// webhook for a CRD. It fails until the API server has had an answer from there.
type Webhook func(context.Context, *live.Definition) (*apiextensionsv1.WebhookClientConfig, error)

// oldVersions sorts the versions that conversions lead away from: those that
// the webhook keeps serving, and those that must stop being served even if they
// are published so, since a write through them would erase what has moved.
func (h history) oldVersions(published *release.CRD) (kept, ended []string) {
	if published.Webhook {
		return nil, nil // The publisher converts.
	}
	for _, c := range h {
		switch chain := h.leadsInto(c.From, published); {
		case c.From == c.To:
		case c.ServeOld && (chain != nil || published.Version(c.To) != nil):
			kept = append(kept, c.From)
		case len(convert.RulesOf(chain)) > 0:
			ended = append(ended, c.From)
		}
	}
	return kept, ended
}

// withOldVersions returns the candidates with summaries that serve what the cluster would.
func (x *export) withOldVersions() []release.Candidate {
	if len(x.Conversions) == 0 && !slices.ContainsFunc(x.Candidates, func(c release.Candidate) bool { return c.Conversions != nil }) {
		return x.Candidates
	}
	candidates := slices.Clone(x.Candidates)
	for i := range candidates {
		c := &candidates[i]
		c.CRDs = slices.Clone(c.CRDs)
		for j := range c.CRDs {
			summary := &c.CRDs[j]
			kept, ended := x.history(summary.Name, c.Version).oldVersions(summary)
			summary.Versions = slices.Clone(summary.Versions)
			for _, name := range ended {
				if v := summary.Version(name); v != nil {
					v.Served, v.Fields = false, nil
				}
			}
			for _, name := range kept {
				if last := x.lastServing(summary.Name, name, c.ID); last != nil && last.ID != c.ID {
					old := release.APIVersion{Name: name, Served: true, Storage: summary.Storage() == name, Fields: last.CRD(summary.Name).Version(name).Fields}
					summary.Versions = append(slices.DeleteFunc(summary.Versions, func(v release.APIVersion) bool { return v.Name == name }), old)
				}
			}
		}
	}
	return candidates
}

// lastServing returns the highest candidate up to one that was published as
// serving a version of a CRD, in the same channel if there is a choice; or nil.
func (x *export) lastServing(name, version string, upTo release.ID) (last *release.Candidate) {
	for i := range x.listing.Candidates {
		c := &x.listing.Candidates[i]
		if published := c.CRD(name); published != nil && c.Version.Compare(upTo.Version) <= 0 && slices.Contains(published.Served(), version) &&
			(last == nil || c.Channel == upTo.Channel || last.Channel != upTo.Channel) {
			last = c
		}
	}
	return last
}

// withOldVersions returns a published CRD with its old versions served or not, as its conversions have it.
func (d *draft) withOldVersions(ctx context.Context, x *export, id release.ID, published *live.Definition) (*live.Definition, error) {
	h := x.history(published.Name, id.Version)
	if len(h) == 0 {
		return published, nil
	}
	def, summary := *published, crd.Summarize(published)
	def.Spec.Versions = slices.Clone(def.Spec.Versions)
	kept, ended := h.oldVersions(&summary)
	for _, name := range ended {
		if v := crd.Version(&def.Spec, name); v != nil {
			v.Served = false
		}
	}
	if len(kept) == 0 {
		return &def, nil
	}
	refuse := func(remedy, format string, args ...any) error {
		remedy += ", or declare that conversion with `serveOld: false` in spec.conversions"
		return d.strike(x, id, x.about(id, def.Name).Block(v1alpha1.FindingNotAllowed, format, args...).MendedBy(remedy))
	}
	for _, name := range kept {
		old, err := d.oldVersion(ctx, x, id, def.Name, name)
		if err != nil {
			return nil, err
		}
		if _, err := convert.Reverse(convert.RulesOf(h.leadsInto(name, &summary))); err != nil {
			return nil, refuse("give that rule a reverse", "%s cannot go on serving %s: on the way from there, %v", def.Name, name, err)
		}
		if v := crd.Version(&def.Spec, name); v != nil && old != nil {
			old.Storage = v.Storage
			*v = *old
		} else if old != nil {
			def.Spec.Versions = append(def.Spec.Versions, *old)
		}
	}
	def.Annotations = labels.Merge(def.Annotations, labels.Set{convert.ServedAnnotation: convert.EncodeServed(h.conversions())})
	if d.planner.Webhook == nil && !slices.Contains(d.objects.Controlled, x.Name) {
		return nil, refuse("run `crdpm install` and give it the CrdExtension",
			"%s keeps an old version served (serveOld), which needs the controller's conversion webhook", def.Name)
	}
	config, err := d.webhookFor(ctx, &def)
	def.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook:  &apiextensionsv1.WebhookConversion{ConversionReviewVersions: []string{"v1"}, ClientConfig: config},
	}
	return &def, err
}

// webhookFor returns where the controller's webhook converts a CRD.
func (d *draft) webhookFor(ctx context.Context, def *live.Definition) (*apiextensionsv1.WebhookClientConfig, error) {
	var has *apiextensionsv1.WebhookClientConfig
	if now := d.after[def.Name]; now != nil && now.ServesOld() {
		has = now.Webhook()
	}
	if d.planner.Webhook == nil {
		// This is a preview of what the controller would do, and only that knows its address.
		return cmp.Or(has, &apiextensionsv1.WebhookClientConfig{Service: &apiextensionsv1.ServiceReference{Namespace: "crdpm-system", Name: "crdpm"}}), nil
	}
	config, err := d.planner.Webhook(ctx, def)
	if err != nil {
		return nil, fmt.Errorf("serving old versions of %s: %w: %w", def.Name, kube.ErrWebhook, err)
	}
	// The controller rotates the caBundle by itself, which is no step of a plan.
	if has != nil && equality.Semantic.DeepEqual(has.Service, config.Service) && ptr.Equal(has.URL, config.URL) {
		return has, nil
	}
	return config, nil
}

// oldVersion returns an API version as the last release to serve it had it, or else as the cluster has it; or nil.
func (d *draft) oldVersion(ctx context.Context, x *export, id release.ID, name, version string) (old *live.APIVersion, _ error) {
	if last := x.lastServing(name, version, id); last != nil {
		b, err := x.pull(ctx, last.ID)
		if err != nil {
			return nil, err
		}
		old = crd.Version(&b.CRDs[slices.IndexFunc(b.CRDs, func(c bundle.CRD) bool { return c.Name == name })].Spec, version)
	} else if now := d.after[name]; now != nil {
		old = now.Version(version)
	}
	if old != nil {
		old = new(*old)
		old.Served, old.Storage = true, false
	}
	return old, nil
}
