package audit

import (
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Report is an audit's result. Its fields are the keys of `crdpm audit -o json`.
type Report struct {
	APIs  []API  `json:"apis"`
	Risks []Risk `json:"risks"`
	// Gaps say what could not be seen.
	Gaps []string `json:"gaps,omitempty"`
}

// An API is an export of crdpm's, or else an API group.
type API struct {
	Name string `json:"name"`
	CRDs []Row  `json:"crds"`
}

// A Row is one CRD.
type Row struct {
	CRD       string          `json:"crd"`
	Installer string          `json:"installer"`
	Release   release.Version `json:"release,omitzero"`
	Served    []string        `json:"served"`
	Stored    []string        `json:"stored"`
	// Watched is nil where that cannot be seen. The one watch on a version of MaybeWatched may be kube-controller-manager's.
	Watched      []string `json:"watched,omitzero"`
	MaybeWatched []string `json:"maybeWatched,omitempty"`
	// Objects is nil where they could not be counted, and Unknown then says why.
	Objects *int   `json:"objects,omitempty"`
	Unknown string `json:"unknown,omitempty"`
}

// A RiskType is a kind of risk.
type RiskType string

// The types.
const (
	UninstallDeletes   RiskType = "UninstallDeletes"
	StaleStorage       RiskType = "StaleStorage"
	StaleManagedFields RiskType = "StaleManagedFields"
	WebhookDown        RiskType = "WebhookDown"
	MixedReleases      RiskType = "MixedReleases"
)

// A Risk is one of one CRD. Its message ends in its command.
type Risk struct {
	Type    RiskType `json:"type"`
	CRD     string   `json:"crd"`
	Message string   `json:"message"`
	// Command is for a shell. Words in capitals stand for what only the owner knows.
	Command string `json:"command"`

	// cause names no CRD, so that those which share it are told together.
	cause string
	mend  mend
}

// A mend returns the command for some CRDs that share a risk.
type mend func(crds ...string) string

// forCRDs is the mend that has their names between two parts.
func forCRDs(before, after string) mend {
	return func(crds ...string) string {
		return strings.TrimSpace(before + " " + strings.Join(crds, " ") + " " + after)
	}
}

// always is the mend that is the same for any of them.
func always(command string) mend { return func(...string) string { return command } }

func (s *subject) risk(t RiskType, cause string, m mend) Risk {
	command := m(s.Name)
	return Risk{Type: t, CRD: s.Name, Message: s.Name + ": " + cause + " `" + command + "`", Command: command, cause: cause, mend: m}
}

// A Group is the risks of one type that have one cause, and one command.
type Group struct {
	Type           RiskType
	CRDs           []string
	Cause, Command string
}

// Groups returns the risks as they are told to a person.
func (r *Report) Groups() (groups []Group) {
	index := map[[2]string]int{}
	for _, risk := range r.Risks {
		key := [2]string{risk.cause, risk.mend()}
		if _, known := index[key]; !known {
			index[key], groups = len(groups), append(groups, Group{Type: risk.Type, Cause: risk.cause})
		}
		g := &groups[index[key]]
		g.CRDs = append(g.CRDs, risk.CRD)
		g.Command = risk.mend(g.CRDs...)
	}
	return groups
}

func newReport(subjects []*subject, risks []Risk, gaps []string) *Report {
	r := &Report{APIs: []API{}, Risks: append([]Risk{}, risks...), Gaps: gaps}
	for _, s := range slices.SortedStableFunc(slices.Values(subjects), func(a, b *subject) int { return strings.Compare(a.api, b.api) }) {
		if len(r.APIs) == 0 || r.APIs[len(r.APIs)-1].Name != s.api {
			r.APIs = append(r.APIs, API{Name: s.api})
		}
		api := &r.APIs[len(r.APIs)-1]
		api.CRDs = append(api.CRDs, s.row)
	}
	return r
}

// jsonPatch is the mend that sends a CRD some operations.
func jsonPatch(ops []string) mend {
	return forCRDs("kubectl patch crd", "--type=json -p "+text.ShellWord("["+strings.Join(ops, ",")+"]"))
}
