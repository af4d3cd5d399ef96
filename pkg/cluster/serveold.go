package cluster

import (
	"context"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Webhook returns how the API server reaches the controller's conversion
// webhook for a CRD. It fails until the API server has had an answer from there.
type Webhook func(context.Context, *apiextensionsv1.CustomResourceDefinition) (*apiextensionsv1.WebhookClientConfig, error)

// oldVersions sorts the versions that conversions lead away from: those that
// the webhook keeps serving, and those that must stop being served even if they
// are published so, since a write through them would erase what has moved.
func (h history) oldVersions(published *release.CRD) (kept, ended []string) {
	if published.Webhook {
		return nil, nil // The publisher converts.
	}
	for _, c := range h.conversions {
		chain := h.leadsInto(c.From, published)
		switch {
		case c.From == c.To:
		case c.ServeOld && (chain != nil || published.Version(c.To) != nil):
			kept = append(kept, c.From)
		case len(convert.RulesOf(chain)) > 0:
			ended = append(ended, c.From)
		}
	}
	return kept, ended
}

// foreseeOldVersions makes the candidates' summaries serve what the cluster would.
func (x *export) foreseeOldVersions() {
	if len(x.conversions) == 0 && !slices.ContainsFunc(x.Candidates, func(c release.Candidate) bool { return c.Conversions != nil }) {
		return
	}
	x.unaltered = slices.Clone(x.Candidates)
	for i := range x.Candidates {
		c := &x.Candidates[i]
		c.CRDs = slices.Clone(c.CRDs)
		for j := range c.CRDs {
			summary := &c.CRDs[j]
			kept, ended := x.historyOf(summary.Name, c.Version).oldVersions(summary)
			summary.Versions = slices.Clone(summary.Versions)
			for _, name := range ended {
				if v := summary.Version(name); v != nil {
					v.Served, v.Fields = false, nil
				}
			}
			for _, name := range kept {
				if donor := x.lastServing(summary.Name, name, c.ID); donor != nil && donor.ID != c.ID {
					summary.Versions = append(slices.DeleteFunc(summary.Versions, func(v release.APIVersion) bool { return v.Name == name }),
						release.APIVersion{
							Name:    name,
							Served:  true,
							Storage: summary.Storage() == name,
							Fields:  donor.CRD(summary.Name).Version(name).Fields,
						})
				}
			}
		}
	}
}

// lastServing returns the highest candidate up to one that was published as
// serving a version of a CRD, in the same channel if there is a choice; or nil.
func (x *export) lastServing(name, version string, upTo release.ID) (last *release.Candidate) {
	for i := range x.unaltered {
		c := &x.unaltered[i]
		if published := c.CRD(name); published == nil || c.Version.Compare(upTo.Version) > 0 ||
			!slices.Contains(published.Served(), version) {
			continue
		}
		if last == nil || c.Channel == upTo.Channel || last.Channel != upTo.Channel {
			last = c
		}
	}
	return last
}

// reshape returns a published CRD with its old versions served or not, as its conversions have it.
func (p *planner) reshape(
	ctx context.Context, x *export, id release.ID, published *definition, live *liveCRD,
) (*definition, []v1alpha1.Finding, error) {
	h, about := x.historyOf(published.Name, id.Version), subject{x.Name, id, published.Name}
	if len(h.conversions) == 0 {
		return published, nil, nil
	}
	kept, ended := h.oldVersions(new(crd.Summarize(published)))
	def := *published
	def.Spec.Versions = slices.Clone(def.Spec.Versions)
	for _, name := range ended {
		if v := crd.Version(&def.Spec, name); v != nil {
			v.Served = false
		}
	}
	if len(kept) == 0 {
		return &def, nil, nil
	}
	for _, name := range kept {
		old, err := p.oldVersion(ctx, x, id, published.Name, name, live)
		if err != nil {
			return nil, nil, err
		}
		if _, err := convert.Reverse(convert.RulesOf(h.leadsInto(name, new(crd.Summarize(published))))); err != nil {
			return nil, about.block(v1alpha1.FindingNotAllowed, "%s cannot go on serving %s: on the way from there, %v",
				def.Name, name, err), nil
		}
		if v := crd.Version(&def.Spec, name); v != nil && old != nil {
			old.Storage = v.Storage
			*v = *old
		} else if old != nil {
			def.Spec.Versions = append(def.Spec.Versions, *old)
		}
	}
	def.Annotations = overlay(def.Annotations, map[string]string{convert.ServedAnnotation: convert.EncodeServed(h.conversions)})

	var (
		config *apiextensionsv1.WebhookClientConfig
		err    error
	)
	switch {
	case p.webhook != nil:
		if config, err = p.webhook(ctx, &def); err != nil {
			return nil, nil, fmt.Errorf("serving old versions of %s: %w: %w", def.Name, ErrWebhook, err)
		}
		if live != nil && servesOld(live.definition) {
			// The controller rotates the caBundle by itself, which is no step of a plan.
			rotated := *config
			rotated.CABundle = crd.Webhook(&live.Spec).CABundle
			if equality.Semantic.DeepEqual(&rotated, crd.Webhook(&live.Spec)) {
				config = &rotated
			}
		}
	case !x.controlled:
		return nil, about.block(v1alpha1.FindingNotAllowed, "%s keeps an old version served (serveOld), which needs the controller's conversion webhook: "+
			"run `crdpm install`, and give it the CrdExtension", def.Name), nil
	case live != nil && servesOld(live.definition):
		config = crd.Webhook(&live.Spec)
	default:
		// This is a preview of what the controller would do, and only that knows its address.
		config = &apiextensionsv1.WebhookClientConfig{Service: &apiextensionsv1.ServiceReference{Namespace: "crdpm-system", Name: "crdpm"}}
	}
	def.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook:  &apiextensionsv1.WebhookConversion{ConversionReviewVersions: []string{"v1"}, ClientConfig: config},
	}
	return &def, nil, nil
}

// oldVersion returns an API version as the last release to serve it had it, or else as the cluster has it; or nil.
func (p *planner) oldVersion(ctx context.Context, x *export, id release.ID, name, version string, live *liveCRD) (*apiVersion, error) {
	var from *definition
	if donor := x.lastServing(name, version, id); donor != nil {
		b, err := p.pull(ctx, x, donor)
		if err != nil {
			return nil, err
		}
		for _, published := range b.CRDs {
			if published.Name == name {
				from = published.CustomResourceDefinition
			}
		}
	} else if live != nil {
		from = live.definition
	}
	if from == nil || crd.Version(&from.Spec, version) == nil {
		return nil, nil
	}
	old := *crd.Version(&from.Spec, version)
	old.Served, old.Storage = true, false
	return &old, nil
}

// servesOld reports whether a CRD converts through the controller's webhook.
func servesOld(def *definition) bool { return convert.ServesOld(def) }
