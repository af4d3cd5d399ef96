package solver

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/release"
)

// An Account says why an export ends up where it does, and not higher or lower.
type Account struct {
	Export string `json:"export"`
	// Selected and Installed are zero where there is none, or it is unknown.
	Selected  release.ID `json:"selected,omitzero"`
	Installed release.ID `json:"installed,omitzero"`
	// Candidates are all that there are, ascending.
	Candidates []release.ID `json:"candidates"`
	// Rows say who rules out which of them.
	Rows []Row `json:"rows"`
	// Reasons go through the selected channel from the bottom, and say what
	// speaks against each run of releases.
	Reasons []Reason `json:"reasons"`
}

// A Row is a requirement, or another source of causes.
type Row struct {
	Name string `json:"name"`
	// LeftOut is set for a requirement that cannot be satisfied, and so rules out nothing in fact.
	LeftOut  bool         `json:"leftOut,omitempty"`
	RulesOut []release.ID `json:"rulesOut"`

	// reason says why it rules out an option, or is empty if it does not.
	reason func(option int) string
}

// A Reason is why some neighbouring releases are not selected.
type Reason struct {
	// From and To are zero for an installed release that is unknown.
	From    release.Version `json:"from,omitzero"`
	To      release.Version `json:"to,omitzero"`
	Message string          `json:"message"`
}

// Releases returns a form such as "v1.0.0 to v1.2.0".
func (r Reason) Releases() string {
	return span{release.ID{Version: r.From}, release.ID{Version: r.To}}.String()
}

// Why accounts for the selection of one export. It returns nil if the problem has no such export.
func Why(problem Problem, export string) (*Account, error) {
	all, _ := split(&problem)
	for _, c := range all {
		if i := slices.IndexFunc(c.members, func(m member) bool { return m.export.Name == export }); i >= 0 {
			if account := c.solve().account(i); *c.budget >= 0 {
				return account, nil
			}
			return nil, errBudget
		}
	}
	return nil, nil
}

// account judges the options by the round that chose among them, but by the floor that is really there.
func (s *solution) account(index int) *Account {
	r := cmp.Or(s.decisive[index], s.first)
	v, selected := r.variables[index], s.last.variables[index].current
	a := &Account{
		Export:     v.export.Name,
		Selected:   v.id(selected),
		Installed:  s.first.variables[index].id(stay),
		Candidates: []release.ID{},
		Reasons:    []Reason{},
	}
	if selected == stay {
		a.Selected = release.ID{}
	}
	a.Rows = slices.Concat(s.requirementRows(v), s.dependencyRows(r, v), termRows(s.first.variables[index].terms))
	known := v.where(func(o *release.Candidate) bool { return !o.IsZero() })
	for option := range known.members() {
		a.Candidates = append(a.Candidates, v.id(option))
	}
	for i := range a.Rows {
		row := &a.Rows[i]
		row.RulesOut = []release.ID{}
		for option := range known.members() {
			if row.reason(option) != "" {
				row.RulesOut = append(row.RulesOut, v.id(option))
			}
		}
	}

	channel := cmp.Or(a.Selected.Channel, v.allowedChannel())
	joinable := false
	for option := stay + 1; option < len(v.options); option++ {
		id := v.id(option)
		if known.has(option) && id.Channel != channel && (channel != Auto || id.Channel != release.Standard) {
			continue
		}
		message := a.reasonAgainst(v, option, selected)
		if last := len(a.Reasons) - 1; joinable && a.Reasons[last].Message == message {
			a.Reasons[last].To = id.Version
		} else {
			a.Reasons = append(a.Reasons, Reason{id.Version, id.Version, message})
		}
		joinable = option != selected && known.has(option)
	}
	return a
}

func (a *Account) reasonAgainst(v *variable, option, selected int) string {
	switch {
	case option == selected && v.export.Fixed:
		return "stays, since " + leftAlone
	case option == selected && v.held:
		return "stays, since the export is held"
	case option == selected:
		return "selected"
	}
	for _, row := range a.Rows {
		if reason := row.reason(option); reason != "" && !row.LeftOut {
			return reason
		}
	}
	switch {
	case v.export.Fixed:
		return "would do, but " + leftAlone
	case selected == stay:
		return "nobody asks for a release"
	case slices.Index(v.preferred, option) < slices.Index(v.preferred, selected):
		return "it does not go with what the other exports select, or lies below an earlier hop"
	default:
		return fmt.Sprintf("would do too, but upgradePolicy %s prefers %s", cmp.Or(v.export.Policy, Minimum), named(a.Selected.Version))
	}
}

func rowOf(name string, causes []clause) Row {
	return Row{Name: name, reason: func(option int) string {
		for _, c := range causes {
			if c.passing.has(option) {
				continue
			}
			reason := wording{export: c.Export}.cause(&c.cause)
			switch c.Kind {
			case unfitForServer:
				return fmt.Sprintf("needs Kubernetes %s, and %s", c.on.options[option].Kubernetes, reason)
			case isStruck:
				return c.Reason
			}
			return reason
		}
		return ""
	}}
}

func (s *solution) requirementRows(v *variable) (rows []Row) {
	for _, requirement := range s.requirements {
		if requirement.Export == v.export.Name {
			row := rowOf(requirement.String(), v.needs(requirement))
			_, row.LeftOut = s.last.leftOut[requirement]
			rows = append(rows, row)
		}
	}
	return rows
}

// dependencyRows has one for each selected dependent, and one for each export that v's candidates require.
func (s *solution) dependencyRows(r *round, v *variable) (rows []Row) {
	for _, e := range r.edges {
		if dependent := s.last.variables[e.from.index]; e.to == v && e.from != v {
			if i := slices.IndexFunc(e.links, func(l link) bool { return l.when.has(dependent.current) }); i >= 0 &&
				dependent.current != stay {
				name := fmt.Sprint(dependent.export.Name, " ", dependent.installed.Version)
				rows = append(rows, Row{Name: name, reason: func(option int) string {
					return when(!e.links[i].allowed.has(option), name+" "+e.links[i].demand())
				}})
			}
		}
		if e.from == v {
			free := slices.Clone(r.open)
			free[v.index] = v.all
			if narrowed := r.propagate(free, nil); narrowed != nil {
				free = narrowed
			}
			rows = append(rows, Row{Name: "its need of " + e.links[0].needs[0].Export, reason: func(option int) string {
				i := slices.IndexFunc(e.links, func(l link) bool { return l.when.has(option) })
				if i < 0 || e.to != nil && e.links[i].allowed.meets(free[e.to.index]) {
					return ""
				}
				return "it " + e.links[i].demand() + ", which cannot be had"
			}})
		}
	}
	return rows
}

func (l link) demand() string { return "requires " + strings.Join(text.Strings(l.needs), ", and ") }

func when(condition bool, words string) string {
	if condition {
		return words
	}
	return ""
}

func termRows(terms []clause) (rows []Row) {
	for _, t := range []struct {
		name  string
		kinds []causeKind
	}{
		{"what is installed", []causeKind{belowFloor}},
		{"spec.version", []causeKind{specVersion, uninvited}},
		{"spec.channel", []causeKind{specChannel}},
		{"retractions", []causeKind{isRetracted}},
		{"Kubernetes", []causeKind{unfitForServer}},
		{"findings", []causeKind{isStruck, isFrozen}},
	} {
		if causes := filter(terms, func(c clause) bool { return slices.Contains(t.kinds, c.Kind) }); causes != nil {
			rows = append(rows, rowOf(t.name, causes))
		}
	}
	return rows
}
