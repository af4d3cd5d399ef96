package solver

import "github.com/crdpm/crdpm/pkg/release"

// A price ranks changes by what they give up.
type price int

const (
	priceOfSpelling      price = 4  // nothing: it was meant
	priceOfMove          price = 8  // an old API version
	priceOfGate          price = 8  // a closed feature gate
	priceOfRemedy        price = 9  // work in the cluster, after which the owner gets what was asked for
	priceOfTerm          price = 10 // a choice of the owner's
	priceOfNeed          price = 22 // something that the one who asks needs
	priceOfAnother       price = 10 // more, where somebody else needs it
	priceOfResource      price = 6  // more, where a whole resource goes
	priceOfKubernetes    price = 20
	priceOfRetracted     price = 60
	priceOfTheImpossible price = 1 << 40
)

// For a held export, these outweigh all others: first comes whatever gets the owner the version that was asked for.
const (
	priceOfAnotherVersion price = 1 << (30 + iota)
	priceOfNoUpgrade
	priceOfLastResort
)

// pricesOf returns, for each option, what it takes to relax the causes that it fails.
func (v *variable) pricesOf(causes []clause, surcharge price) []price {
	prices := make([]price, len(v.options))
	for i := range causes {
		c := &causes[i]
		failing := v.all.without(c.passing)
		if failing.empty() {
			continue
		}
		alternatives := v.alternatives(c)
		for option := range failing.members() {
			_, p := v.relax(c, alternatives, option, surcharge)
			prices[option] += p
		}
	}
	return prices
}

// An alternative is a resource that a consumer could ask for at little loss.
type alternative struct {
	*release.Resource
	passing set
	price   price
}

// alternatives come cheapest first. The last asks for no field, and stands for doing without some.
func (v *variable) alternatives(c *clause) (all []alternative) {
	if c.Kind != needsResource {
		return nil
	}
	add := func(r release.Resource, p price) {
		all = append(all, alternative{&r, v.usable(&r, c.Requirement.MinVersion), p})
	}
	meant := *c.Resource
	if near := v.nearest(c.Resource); near != nil {
		meant = *near
		add(meant, priceOfSpelling)
	}
	for _, s := range v.shipments(meant.Kind) {
		if grouped := meant; meant.Group == "" && len(v.shipments(meant.Kind)) > 1 {
			grouped.Group = s.first.Group
			add(grouped, priceOfSpelling)
		}
	}
	for _, name := range v.servedVersions(&meant) {
		moved := meant
		moved.Versions = []string{name}
		add(moved, priceOfMove)
	}
	meant.Fields = nil
	add(meant, priceOfNeed+2)
	return all
}

// relax returns the alternative, if any, and the price by which an option comes to pass a cause.
func (v *variable) relax(c *clause, alternatives []alternative, option int, surcharge price) (*alternative, price) {
	switch c.Kind {
	case needsResource:
		for i, a := range alternatives {
			if a.passing.has(option) && a.price > priceOfNeed {
				return &alternatives[i], a.price + surcharge
			} else if a.passing.has(option) {
				return &alternatives[i], a.price
			}
		}
		return nil, priceOfNeed + priceOfResource + surcharge
	case needsVersion, needsConstraint, needsChannel:
		return nil, priceOfNeed + surcharge
	case specVersion, specChannel, uninvited:
		if !v.id(option).IsZero() { // An unknown release cannot be asked for.
			return nil, priceOfTerm
		}
	case needsGate:
		if option != stay && option != v.lost { // Those write no policy.
			return nil, priceOfGate
		}
	case isRetracted:
		return nil, priceOfRetracted
	case unfitForServer:
		if !serverFor(c.Candidate.Version, v.options[option].Kubernetes).IsZero() {
			return nil, priceOfKubernetes
		}
	case isStruck, isFrozen:
		if c.Remedy != "" {
			return nil, priceOfRemedy
		}
	}
	return nil, priceOfTheImpossible
}

// serverFor returns the first later minor of Kubernetes within a constraint, or zero.
func serverFor(server release.Version, constraint release.Constraint) release.Version {
	for ahead := range uint64(20) {
		if next := release.NewVersion(server.Major(), server.Minor()+ahead+1, 0); constraint.Allows(next) {
			return next
		}
	}
	return release.Version{}
}
