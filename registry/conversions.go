package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/text/suggest"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

type apiVersion = apiextensionsv1.CustomResourceDefinitionVersion

// checkConversions checks those that a draft is the first to declare. The channels
// share them, and the standard one may lack fields, so it is enough that they fit one.
func (c *Client) checkConversions(ctx context.Context, draft *Draft, history []*Release) error {
	earlier := slices.DeleteFunc(slices.Clone(history), func(r *Release) bool { return r.Version.Compare(draft.Version) >= 0 })
	known := convert.History(Candidates(earlier), release.Version{}, draft.Version)
	slices.Reverse(earlier)
	var declared, fresh []release.Conversion
	for _, channel := range release.Channels() {
		if len(declared) == 0 {
			declared = draft.Terms[channel].Conversions
		}
	}
	var indices []int
	for i, conversion := range declared {
		if !slices.ContainsFunc(known, func(k convert.Dated) bool { return k.Equal(conversion) }) {
			fresh = append(fresh, conversion)
			indices = append(indices, i)
		}
	}
	for i, conversion := range fresh {
		var names []string
		err := errNotShipped
		for _, channel := range release.Channels() {
			if b := draft.Channels[channel]; b != nil && err != nil {
				for _, def := range b.CRDs {
					names = append(names, def.Name)
					if def.Name == conversion.CRD {
						err = c.checkConversion(ctx, fresh, i, def, channel, earlier)
					}
				}
			}
		}
		if errors.Is(err, errNotShipped) {
			err = fmt.Errorf("%w%s", err, suggest.Hint(conversion.CRD, names))
		}
		if err != nil {
			return fmt.Errorf("spec.conversions[%d], of %s: %w", indices[i], conversion.CRD, err)
		}
	}
	return nil
}

// convertsTagPrefix begins the second tag of a release whose conversions outlast it.
const convertsTagPrefix = "converts-"

// tagConversions gives such a release that tag, so that whoever pins a later one knows to read it.
func tagConversions(ctx context.Context, s store, r *Release, index blob) error {
	if !slices.ContainsFunc(Candidates([]*Release{r}), convert.Outlasts) {
		return nil
	}
	tag := convertsTagPrefix + tagOf(r.Version)
	if _, err := s.Resolve(ctx, tag); !isNotFound(err) {
		return err
	}
	return index.pushAs(ctx, s, tag)
}

var errNotShipped = errors.New("the release has no such CRD")

// checkConversion checks one together with the moves within its two versions that the same release brings.
func (c *Client) checkConversion(
	ctx context.Context, fresh []release.Conversion, i int, def bundle.CRD, channel release.Channel, earlier []*Release,
) (err error) {
	conversion := fresh[i]
	old, now := crd.Version(&def.Spec, conversion.From), crd.Version(&def.Spec, conversion.To)
	wasBefore := old == nil || conversion.From == conversion.To
	if wasBefore {
		if old, err = c.lastVersion(ctx, earlier, channel, def.Name, conversion.From); err != nil {
			return err
		}
	}
	if now == nil {
		if now, err = c.lastVersion(ctx, earlier, channel, def.Name, conversion.To); err != nil {
			return err
		}
	}
	switch {
	case now == nil:
		return fmt.Errorf("neither this release nor an earlier one has the API version %s", conversion.To)
	case old == nil && conversion.From != conversion.To:
		return fmt.Errorf("neither this release nor an earlier one has the API version %s", conversion.From)
	}
	var rules []release.Rule
	for j, other := range fresh {
		within := other.CRD == def.Name && other.From == other.To
		if j == i || within && (j < i && wasBefore && other.From == conversion.From || j > i && other.From == conversion.To) {
			rules = append(rules, other.Rules...)
		}
	}
	return convert.Check(rules, old, now)
}

// lastVersion returns an API version as the first of the releases that has it does, or nil.
// A pre-release counts only if no other has it, since most clusters never see one.
func (c *Client) lastVersion(
	ctx context.Context, releases []*Release, preferred release.Channel, name, version string,
) (*apiVersion, error) {
	for _, prerelease := range []bool{false, true} {
		for _, r := range releases {
			for _, channel := range append([]release.Channel{preferred}, release.Channels()...) {
				has := r.Channel(channel)
				if r.Version.IsPrerelease() != prerelease || has == nil || has.CRD(name) == nil || has.CRD(name).Version(version) == nil {
					continue
				}
				b, err := c.Pull(ctx, r, channel)
				if err != nil {
					return nil, err
				}
				for _, def := range b.CRDs {
					if def.Name == name {
						return crd.Version(&def.Spec, version), nil
					}
				}
			}
		}
	}
	return nil, nil
}
