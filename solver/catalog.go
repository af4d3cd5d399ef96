package solver

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/pkg/release"
)

// stay is the index of the option to write nothing. Where nothing is
// installed, that selects nothing.
const stay = 0

// A catalog numbers an export's options, and remembers which of them pass a
// test, as far as that does not depend on the cluster.
type catalog struct {
	// options are stay, which is nil, and then the candidates, ascending and standard first.
	options []*release.Candidate
	// lost is the option for what is installed but not published, or stay.
	lost int
	// preferred lists the options in the order of the policy.
	preferred []int

	all, experimental, prereleases set
	// retracts are those of the highest release that is no pre-release.
	retracts []release.Retraction
	// requires holds the distinct needs that candidates have of each other export.
	requires map[string][]requiring

	constraints map[string]set
	kinds       map[string][]*shipment
}

// A requiring is some candidates, and all that they need of one other export.
type requiring struct {
	candidates set
	needs      []release.Need
}

// A shipment is one CRD across all options.
type shipment struct {
	// crds has the CRD as each option ships it, or nil.
	crds          []*release.CRD
	first         *release.CRD
	ships, serves set
	fits          map[string]set
}

func ascending(a, b *release.Candidate) int {
	return cmp.Or(a.Version.Compare(b.Version), cmp.Compare(b.Channel, a.Channel))
}

func newCatalog(export *Export) *catalog {
	c := &catalog{options: make([]*release.Candidate, 1, len(export.Candidates)+2), constraints: map[string]set{}, kinds: map[string][]*shipment{}}
	for i := range export.Candidates {
		c.options = append(c.options, &export.Candidates[i])
	}
	slices.SortFunc(c.options[1:], ascending)
	for _, candidate := range slices.Backward(c.options[1:]) {
		if !candidate.Version.IsPrerelease() {
			c.retracts = candidate.Retracts
			break
		}
	}
	if in := export.Installed; in != nil {
		lost := &release.Candidate{ID: in.ID, Digest: in.Digest}
		if i, published := slices.BinarySearchFunc(c.options[1:], lost, ascending); !published {
			c.lost, c.options = i+1, slices.Insert(c.options, i+1, lost)
		}
	}

	c.all = rangeOf(0, len(c.options))
	c.experimental = c.where(func(o *release.Candidate) bool { return o.Channel == release.Experimental })
	c.prereleases = c.where(func(o *release.Candidate) bool { return o.Version.IsPrerelease() })
	c.order(export.Policy)
	c.groupRequires()
	return c
}

// where returns the candidates that pass a test.
func (c *catalog) where(test func(*release.Candidate) bool) set {
	s := newSet(len(c.options))
	for i := stay + 1; i < len(c.options); i++ {
		s.put(i, test(c.options[i]))
	}
	return s
}

// indexOf returns the option of a candidate, or stay if there is none.
func (c *catalog) indexOf(id release.ID) int {
	if i, found := slices.BinarySearchFunc(c.options[1:], &release.Candidate{ID: id}, ascending); found {
		return i + 1
	}
	return stay
}

// order puts selecting nothing first, then standard before experimental, then versions by the policy.
func (c *catalog) order(policy Policy) {
	c.preferred = []int{stay}
	for _, channel := range []set{c.all.without(c.experimental).with(stay, false), c.experimental} {
		options := slices.Collect(channel.members())
		for rest := options; len(rest) > 0 && (policy == Latest || policy == LatestPatch); {
			first := c.options[rest[0]].Version
			end := slices.IndexFunc(rest, func(i int) bool {
				v := c.options[i].Version
				return policy == LatestPatch && (v.Major() != first.Major() || v.Minor() != first.Minor())
			})
			if end < 0 {
				end = len(rest)
			}
			slices.Reverse(rest[:end])
			rest = rest[end:]
		}
		c.preferred = append(c.preferred, options...)
	}
}

func (c *catalog) groupRequires() {
	c.requires = map[string][]requiring{}
	for i := stay + 1; i < len(c.options); i++ {
		all := c.options[i].Requires
		for _, need := range all {
			needs := all
			if len(all) > 1 {
				needs = slices.DeleteFunc(slices.Clone(all), func(n release.Need) bool { return n.Export != need.Export })
			}
			// Neighbours mostly agree, and a group that comes again later costs only time.
			groups := c.requires[need.Export]
			if len(groups) == 0 || !slices.EqualFunc(groups[len(groups)-1].needs, needs, release.Need.Equal) {
				groups = append(groups, requiring{newSet(len(c.options)), needs})
				c.requires[need.Export] = groups
			}
			groups[len(groups)-1].candidates.put(i, true)
		}
	}
}

// from returns the candidates from the first on for which reached holds, as it then does for all higher ones.
func (c *catalog) from(reached func(release.Version) bool) set {
	first, _ := slices.BinarySearchFunc(c.options[1:], true, func(o *release.Candidate, _ bool) int {
		if reached(o.Version) {
			return 1
		}
		return -1
	})
	return rangeOf(first+1, len(c.options))
}

func (c *catalog) within(constraint release.Constraint) set {
	if c.constraints[constraint.String()] == nil {
		allows := constraint.Memoized()
		c.constraints[constraint.String()] = c.where(func(o *release.Candidate) bool { return allows(o.Version) })
	}
	return c.constraints[constraint.String()]
}

// shipments returns each CRD of a kind that any candidate ships.
func (c *catalog) shipments(kind string) []*shipment {
	shipments, known := c.kinds[kind]
	for i := stay + 1; !known && i < len(c.options); i++ {
		for j := range c.options[i].CRDs {
			crd := &c.options[i].CRDs[j]
			if crd.Kind != kind {
				continue
			}
			k := slices.IndexFunc(shipments, func(s *shipment) bool { return s.first.Name == crd.Name })
			if n := len(c.options); k < 0 {
				k, shipments = len(shipments), append(shipments, &shipment{make([]*release.CRD, n), crd, newSet(n), newSet(n), map[string]set{}})
			}
			shipments[k].crds[i] = crd
			shipments[k].ships.put(i, true)
			shipments[k].serves.put(i, serves(crd))
		}
	}
	c.kinds[kind] = shipments
	return shipments
}

func serves(crd *release.CRD) bool { return release.Resource{}.Fits(crd) }

// fitting returns the options that ship the CRD in a form that fits.
func (s *shipment) fitting(r *release.Resource) set {
	var key strings.Builder
	key.WriteString(strings.Join(r.Versions, ","))
	for _, path := range r.Fields {
		key.WriteString(" " + path.String())
	}
	if s.fits[key.String()] == nil {
		fits := make(set, len(s.ships))
		last, lastFits := &release.CRD{}, false
		for i := range s.serves.members() {
			if crd := s.crds[i]; crd.SpecHash == "" || crd.SpecHash != last.SpecHash {
				last, lastFits = crd, r.Fits(crd)
			}
			fits.put(i, lastFits)
		}
		s.fits[key.String()] = fits
	}
	return s.fits[key.String()]
}
