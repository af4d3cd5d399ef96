package terms

import (
	"fmt"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// ErrOtherRelease is about a tag that was set on the wrong commit.
const ErrOtherRelease registry.StrayError = "it is passed over, since its CRDs name the release"

// Draft makes a release of some channels. The error is a [registry.StrayError] if they turn out to be none.
func (t *Terms) Draft(version release.Version, channels map[release.Channel]*bundle.Bundle) (*registry.Draft, error) {
	d := &registry.Draft{Export: t.Export, Version: version, Channels: map[release.Channel]*bundle.Bundle{}}
	var all []string
	for _, channel := range release.Channels() {
		if channels[channel] == nil {
			continue
		}
		for _, c := range channels[channel].CRDs {
			all = append(all, c.Name)
		}
		if b := t.CRDs.Narrow(channels[channel]); len(b.CRDs) > 0 {
			d.Channels[channel] = b
		}
	}
	if len(d.Channels) == 0 {
		return nil, registry.StrayError("include and exclude leave none of its CRDs, which are " + text.List(all, 3))
	}
	if other := t.otherRelease(d); !other.IsZero() {
		return nil, fmt.Errorf("%w %s, in the annotation %s", ErrOtherRelease, other, t.VersionAnnotation)
	}
	return d, nil
}

// otherRelease returns the release that a draft's CRDs name in place of its own, or zero. Projects forget to
// raise the note for a patch or for the last pre-release, so only another minor version is another release.
func (t *Terms) otherRelease(d *registry.Draft) (other release.Version) {
	for _, channel := range release.Channels() {
		if d.Channels[channel] == nil {
			continue
		}
		for _, c := range d.Channels[channel].CRDs {
			noted, err := release.ParseVersion(c.Annotations[t.VersionAnnotation])
			switch {
			case err != nil:
			case noted.Major() == d.Version.Major() && noted.Minor() == d.Version.Minor():
				return release.Version{}
			default:
				other = noted
			}
		}
	}
	return other
}
