package solver

import (
	"slices"

	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Denial is a field that a closed feature gate keeps from being used, with all
// below it. The root stands for the whole API version.
type Denial struct {
	Gate, CRD, Version string
	Path               fieldpath.Path
}

// After is [Installed.After], with the export's gates in force.
func (x *Export) After(in *Installed, c *release.Candidate) *Installed {
	after := in.After(c)
	after.Denied = x.Denied[c.ID]
	return after
}

// GatesAgainst names the closed gates that keep what is installed from meeting a need.
func (in *Installed) GatesAgainst(need *release.Need) (gates []string) {
	v := &variable{installed: in}
	for i := range need.Resources {
		gates = append(gates, v.gatesAgainst(&need.Resources[i], stay)...)
	}
	return distinct(gates)
}

func (v *variable) gated() bool {
	return len(v.export.Denied) > 0 || v.installed != nil && len(v.installed.Denied) > 0
}

// undenied returns the options after which no gate is all that keeps a resource from fitting.
func (v *variable) undenied(r *release.Resource) set {
	if !v.gated() {
		return v.all
	}
	options := newSet(len(v.options))
	for option := range v.options {
		options.put(option, len(v.gatesAgainst(r, option)) == 0)
	}
	return options
}

// usable returns the options after which a resource fits, and is not denied.
func (v *variable) usable(r *release.Resource, minimum release.Version) set {
	return v.fitting(r, minimum).and(v.undenied(r))
}

// gatesAgainst names the gates that must open for a resource to fit after an option.
func (v *variable) gatesAgainst(r *release.Resource, option int) (gates []string) {
	if option != stay && option != v.lost {
		c := v.options[option]
		for i := range c.CRDs {
			gates = append(gates, denying(v.export.Denied[c.ID], r, &c.CRDs[i])...)
		}
	} else if v.installed != nil {
		for _, live := range v.installed.CRDs {
			gates = append(gates, denying(v.installed.Denied, r, live.CRD)...)
		}
	}
	return distinct(gates)
}

// denying returns the fewest gates that must open for a version of the CRD that
// fits to be usable. A kind that is denied whole counts as absent.
func denying(denied []Denial, r *release.Resource, crd *release.CRD) (fewest []string) {
	if len(denied) == 0 || !r.Names(crd) {
		return nil
	}
	absent := true
	for _, version := range crd.Versions {
		if !version.Served {
			continue
		}
		var gates []string
		whole := false
		for _, d := range denied {
			if d.CRD == crd.Name && d.Version == version.Name && (len(d.Path) == 0 || slices.ContainsFunc(r.Fields, d.Path.Covers)) {
				gates = append(gates, d.Gate)
				whole = whole || len(d.Path) == 0
			}
		}
		absent = absent && whole
		if !r.Fits(&release.CRD{Versions: []release.APIVersion{version}}) {
			continue
		}
		if gates = distinct(gates); len(gates) == 0 {
			return nil
		} else if fewest == nil || len(gates) < len(fewest) {
			fewest = gates
		}
	}
	if absent && r.Optional {
		return nil
	}
	return fewest
}

// open takes the denials of some gates away, in a map of its own.
func (x *Export) open(gates []string) {
	denied := make(map[release.ID][]Denial, len(x.Denied))
	for id, denials := range x.Denied {
		denied[id] = filter(denials, func(d Denial) bool { return !slices.Contains(gates, d.Gate) })
	}
	x.Denied = denied
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
