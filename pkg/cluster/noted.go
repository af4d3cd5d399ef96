package cluster

import (
	"cmp"
	"slices"

	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// notedVersion returns the version in the publisher's annotation, unless that
// is just what the release known so far was published with.
func (x *export) notedVersion(live *liveCRD, known release.ID) (noted release.Version) {
	own := x.published(live.Name, known.Version, known.Channel)
	for i := range x.Candidates {
		key := x.Candidates[i].VersionAnnotation
		if live.Annotations[key] == "" || own != nil && own.Annotations[key] == live.Annotations[key] {
			continue
		}
		if v, err := release.ParseVersion(live.Annotations[key]); err == nil && (noted.IsZero() || v.Compare(noted) > 0) {
			noted = v
		}
	}
	return noted
}

// guessChannel is for a CRD whose spec is no published one. It compares the CRD
// with both channels of the nearest release that ships it: by their
// annotations, and then by the fields that only experimental has.
func (x *export) guessChannel(live *liveCRD, id identity) identity {
	var nearest release.Version
	for i := range x.Candidates {
		// Those up to the version come first, descending, and then the others, ascending.
		if c := &x.Candidates[i]; c.CRD(live.Name) != nil {
			order := c.Version.Compare(nearest)
			within := c.Version.Compare(id.Version) <= 0
			was := nearest.Compare(id.Version) <= 0
			if nearest.IsZero() || within && (!was || order > 0) || !was && order < 0 {
				nearest = c.Version
			}
		}
	}
	standard := x.published(live.Name, nearest, release.Standard)
	experimental := x.published(live.Name, nearest, release.Experimental)
	id.Channel = release.Experimental
	if experimental != nil && standard == nil {
		id.doubt = oneChannelOnly
		return id
	}
	likeness := 0
	if experimental != nil {
		likeness = cmp.Or(shared(live.Annotations, experimental.Annotations)-shared(live.Annotations, standard.Annotations),
			sharedFields(live.summary(), experimental)-sharedFields(live.summary(), standard))
	}
	if likeness <= 0 {
		id.Channel = release.Standard
	}
	if likeness == 0 && (experimental == nil || experimental.SpecHash == standard.SpecHash) {
		id.doubt = eitherChannel
	}
	return id
}

func shared(a, b map[string]string) (n int) {
	for key, value := range a {
		if other, ok := b[key]; ok && other == value {
			n++
		}
	}
	return n
}

func sharedFields(a, b *release.CRD) (n int) {
	var count func(a, b fieldpath.Tree)
	count = func(a, b fieldpath.Tree) {
		for step, below := range a {
			if other, ok := b[step]; ok {
				n++
				count(below, other)
			}
		}
	}
	for _, v := range a.Versions {
		if i := slices.IndexFunc(b.Versions, func(other release.APIVersion) bool { return other.Name == v.Name }); i >= 0 {
			count(v.Fields, b.Versions[i].Fields)
		}
	}
	return n
}
