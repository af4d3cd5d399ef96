package gate

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Site is one place where an object can use a gate. Its JSON form is part of a [Record].
type Site struct {
	Gate    string `json:"gate"`
	CRD     string `json:"crd"`
	Version string `json:"version"`
	// Path is the root where every object is a use.
	Path fieldpath.Path `json:"path"`
	// OfVersion is set where the use is to write through the API version.
	OfVersion bool `json:"ofVersion,omitempty"`
	// Unless are the sites of named gates that cannot be used without this one.
	// For an object that uses one of them, it is a part of that use.
	Unless []Site `json:"unless,omitempty"`

	// The rest takes schemas, and is set by [Refine].

	// Harmless values are no use.
	Harmless []json.RawMessage `json:"harmless,omitempty"`
	// OfValue is set where the standard channel has the field, and lacks some values.
	OfValue bool `json:"ofValue,omitempty"`
	// Value, if set, is the only one that is a use.
	Value json.RawMessage `json:"value,omitempty"`
	// Implied is set where another site answers for this one, so that objects are not searched for it.
	Implied bool `json:"implied,omitempty"`
}

// Sites returns those of every gate, as far as summaries tell: without values.
// Where the release has no standard channel, standard is nil and everything is beyond it.
func Sites(experimental, standard *release.Candidate) (sites []Site) {
	for i := range experimental.CRDs {
		crd := &experimental.CRDs[i]
		var counterpart *release.CRD
		if standard != nil {
			counterpart = standard.CRD(crd.Name)
		}
		for _, version := range crd.Versions {
			if version.Served {
				sites = append(sites, sitesOf(crd, version, counterpart, experimental.FeatureGates)...)
			}
		}
	}
	return sites
}

func sitesOf(crd *release.CRD, version release.APIVersion, standard *release.CRD, gates []release.FeatureGate) []Site {
	s := siteFinder{crd: crd.Name, version: version.Name}
	for _, g := range gates {
		for _, path := range g.Paths {
			if g.CRD == crd.Name && version.Fields.Has(path) {
				s.named = append(s.named, Site{Gate: g.Name, CRD: crd.Name, Version: version.Name, Path: path})
			}
		}
	}
	if standard == nil || len(standard.Served()) == 0 {
		s.walk(nil, version.Fields, nil, false)
		return append(s.named, s.others...)
	}

	served := standard.Served()
	baseline := version.Name
	if !slices.Contains(served, baseline) {
		// What is written through this version is stored for the others, so its fields count too.
		if baseline = standard.Storage(); !slices.Contains(served, baseline) {
			baseline = served[0]
		}
		if !s.isNamed(nil) {
			onlyHere := filter(s.named, func(n Site) bool {
				return !slices.ContainsFunc(crd.Versions, func(v release.APIVersion) bool {
					return slices.Contains(served, v.Name) && v.Fields.Has(n.Path)
				})
			})
			s.others = []Site{{Gate: Experimental, CRD: crd.Name, Version: version.Name, OfVersion: true, Unless: onlyHere}}
		}
	}
	i := slices.IndexFunc(standard.Versions, func(v release.APIVersion) bool { return v.Name == baseline })
	s.walk(nil, version.Fields, standard.Versions[i].Fields, true)
	return append(s.named, s.others...)
}

// A siteFinder finds the sites of Experimental in one API version.
type siteFinder struct {
	crd, version  string
	named, others []Site
}

func (s *siteFinder) isNamed(path fieldpath.Path) bool {
	return slices.ContainsFunc(s.named, func(n Site) bool { return n.Path.Covers(path) })
}

func (s *siteFinder) namedBelow(path fieldpath.Path) []Site {
	return filter(s.named, func(n Site) bool { return path.Covers(n.Path) })
}

// walk stops at the topmost field that standard lacks, unless a named gate lies below it.
func (s *siteFinder) walk(path fieldpath.Path, fields, standard fieldpath.Tree, inStandard bool) {
	if s.isNamed(path) {
		return
	}
	if !inStandard {
		below := s.namedBelow(path)
		s.others = append(s.others, Site{Gate: Experimental, CRD: s.crd, Version: s.version, Path: path, Unless: below})
		if below == nil {
			return
		}
	}
	for _, step := range slices.Sorted(maps.Keys(fields)) {
		counterpart, has := standard.Child(step)
		switch {
		case len(path) == 0 && schema.IsEnvelope(step):
		case len(path) == 0 && !inStandard && step == ".status":
			// An object that may exist may have its status.
		case step == fieldpath.Values && !has && len(standard) > 0:
			// Some of the map's keys are fields in standard, and no path names the others.
		default:
			s.walk(path.Child(step), fields[step], counterpart, has)
		}
	}
}

// DeniedBy returns the gate that keeps everybody from the site's field, or "" if it can be used.
func (s *Site) DeniedBy(settings Settings) string {
	switch {
	case s.OfValue || !settings.Closes(s.Gate) || slices.ContainsFunc(s.Unless, func(n Site) bool { return !settings.Closes(n.Gate) }):
		return ""
	case len(s.Unless) > 0:
		return s.Unless[0].Gate // Opening that one is the smaller change.
	}
	return s.Gate
}

func filter(sites []Site, keep func(Site) bool) (kept []Site) {
	for _, s := range sites {
		if keep(s) {
			kept = append(kept, s)
		}
	}
	return kept
}
