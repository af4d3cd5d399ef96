package live

import (
	"cmp"

	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// annotatedVersion returns the version in the publisher's annotation, unless that
// is just what the release known so far was published with.
func (x *Export) annotatedVersion(current *CRD, known release.ID) (annotated release.Version) {
	own := x.published(current.Name, known.Version, known.Channel)
	for i := range x.Candidates {
		key := x.Candidates[i].VersionAnnotation
		if current.Annotations[key] == "" || own != nil && own.Annotations[key] == current.Annotations[key] {
			continue
		}
		if v, err := release.ParseVersion(current.Annotations[key]); err == nil && (annotated.IsZero() || v.Compare(annotated) > 0) {
			annotated = v
		}
	}
	return annotated
}

// guessChannel is for a CRD whose spec is no published one. It compares the CRD
// with both channels of the nearest release that ships it: by their
// annotations, and then by the fields that only experimental has.
func (x *Export) guessChannel(current *CRD, id identity) identity {
	var nearest release.Version
	for i := range x.Candidates {
		// Those up to the version come first, descending, and then the others, ascending.
		if c := &x.Candidates[i]; c.CRD(current.Name) != nil {
			order := c.Version.Compare(nearest)
			within := c.Version.Compare(id.Version) <= 0
			was := nearest.Compare(id.Version) <= 0
			if nearest.IsZero() || within && (!was || order > 0) || !was && order < 0 {
				nearest = c.Version
			}
		}
	}
	standard := x.published(current.Name, nearest, release.Standard)
	experimental := x.published(current.Name, nearest, release.Experimental)
	id.Channel = release.Experimental
	if experimental != nil && standard == nil {
		id.doubt = oneChannelOnly
		return id
	}
	likeness := 0
	if experimental != nil {
		likeness = cmp.Or(shared(current.Annotations, experimental.Annotations)-shared(current.Annotations, standard.Annotations),
			sharedFields(current.Summary(), experimental)-sharedFields(current.Summary(), standard))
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
		if other := b.Version(v.Name); other != nil {
			count(v.Fields, other.Fields)
		}
	}
	return n
}
