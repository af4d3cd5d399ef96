package solver

import (
	"cmp"
	"slices"

	"github.com/crdpm/crdpm/pkg/fieldpath"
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
	// rank has, for each option, the first one of its version.
	rank []int
	// preferred lists the options in the order of the policy.
	preferred []int

	all, experimental, prereleases set
	// candidates are all but stay.
	candidates set
	// suffixed are the versions that are more than three numbers: pre-releases and builds.
	suffixed set
	// unread are the candidates of which nothing is known.
	unread set
	// retracts are those of the highest release that is no pre-release.
	retracts []release.Retraction
	// requires holds the distinct needs that candidates have of each other export.
	requires map[string][]requiring

	constraints map[string]set
	unfit       map[release.Version]set
	kinds       map[string][]*shipment
	// mended has the nearest path for each kind, group and path that no release has.
	mended map[[3]string]fieldpath.Path
}

// A requiring is some candidates, and all that they need of one other export.
type requiring struct {
	candidates set
	needs      []release.Need
}

func ascending(a, b *release.Candidate) int {
	if a.Version == b.Version {
		return cmp.Compare(b.Channel, a.Channel)
	}
	return a.Version.Compare(b.Version)
}

func newCatalog(export *Export) *catalog {
	c := &catalog{
		options:     make([]*release.Candidate, 1, len(export.Candidates)+2),
		constraints: map[string]set{},
		unfit:       map[release.Version]set{},
		mended:      map[[3]string]fieldpath.Path{},
	}
	for i := range export.Candidates {
		c.options = append(c.options, &export.Candidates[i])
	}
	slices.SortFunc(c.options[1:], ascending)
	for _, candidate := range slices.Backward(c.options[1:]) {
		if !candidate.Version.IsPrerelease() && !slices.Contains(export.unread, candidate.Version) {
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

	c.rank = make([]int, len(c.options))
	for i := stay + 1; i < len(c.options); i++ {
		c.rank[i] = i
		if i > stay+1 && c.options[i].Version == c.options[i-1].Version {
			c.rank[i] = c.rank[i-1]
		}
	}
	c.all, c.candidates = rangeOf(0, len(c.options)), rangeOf(stay+1, len(c.options))
	c.experimental = c.where(func(o *release.Candidate) bool { return o.Channel == release.Experimental })
	c.prereleases = c.where(func(o *release.Candidate) bool { return o.Version.IsPrerelease() })
	c.suffixed = c.where(func(o *release.Candidate) bool { return o.Version != o.Version.Core() })
	c.unread = c.where(func(o *release.Candidate) bool { return slices.Contains(export.unread, o.Version) })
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
	for _, channel := range []set{c.candidates.without(c.experimental), c.experimental} {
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
