package solver_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// TestScenarios runs the archives in testdata. An archive opens with releases,
// which all its sections share. A section goes on with a problem, a line "=>",
// and the result as it is told. The statements are:
//
//	release EXPORT VERSION/CHANNEL [kubernetes=C] [retracts=V] KIND/APIVERSION[.FIELD]... [; EXPORT NEED...]...
//	kubernetes VERSION
//	export EXPORT [version=C] [channel=C] [policy=P] [installed=ID] [struck=ID] [refused=ID]
//		[fixed] [frozen] [lost] [unknown] [begun=ID] [rollbackFrom=V]
//	need NAMESPACE/NAME EXPORT NEED...
//
// A NEED is min=V, constraint=C, channel=C, source=S, or KIND[/APIVERSION,...][.FIELD]...[?].
// Requirements come oldest first. Several installed= are installed in turn; begun=
// is installed but for its first CRD, lost unpublishes what is installed, and
// unknown forgets which release that is.
// A KIND may end in @GROUP.
func TestScenarios(t *testing.T) {
	for _, file := range must(filepath.Glob("testdata/*.txtar")) {
		archive := must(txtar.ParseFile(file))
		for _, section := range archive.Files {
			t.Run(section.Name, func(t *testing.T) {
				statements, want, _ := strings.Cut(string(section.Data), "=>\n")
				problem := parseProblem(string(archive.Comment) + statements)
				for range 2 {
					if got := tell(must(solver.Solve(problem))); got != strings.TrimSpace(want) {
						t.Fatalf("%s gives\n%s\n\nwant\n%s", file, got, want)
					}
					slices.Reverse(problem.Exports)
					slices.Reverse(problem.Requirements)
				}
			})
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tell(result *solver.Result) string {
	var lines []string
	for _, s := range result.Selected {
		line := s.Export
		for _, hop := range result.Hops {
			if hop.Export == s.Export && hop.ID != s.ID {
				line += fmt.Sprintf(" %s ->", hop.ID)
			}
		}
		if s.IsZero() {
			lines = append(lines, line+" is unknown")
		} else {
			lines = append(lines, fmt.Sprintf("%s %s", line, s.ID))
		}
	}
	for _, name := range result.Idle {
		lines = append(lines, name+" is idle")
	}
	for _, conflict := range slices.Concat(result.Held, result.Unsatisfied) {
		lines = append(lines, conflict.String())
	}
	return strings.Join(lines, "\n")
}

func parseProblem(text string) solver.Problem {
	var problem solver.Problem
	candidates := map[string][]release.Candidate{}
	for line := range strings.Lines(text) {
		switch words := strings.Fields(line); {
		case len(words) == 0 || words[0] == "#":
		case words[0] == "release":
			candidates[words[1]] = append(candidates[words[1]], parseRelease(words[2], strings.Join(words[3:], " ")))
		case words[0] == "kubernetes":
			problem.Kubernetes = must(release.ParseKubernetes(words[1]))
		case words[0] == "export":
			problem.Exports = append(problem.Exports, parseExport(words[1], candidates[words[1]], words[2:]))
		case words[0] == "need":
			r := solver.Requirement{Need: parseNeed(words[2], words[3:])}
			r.Namespace, r.Name, _ = strings.Cut(words[1], "/")
			r.Created = time.Unix(int64(len(problem.Requirements)), 0)
			problem.Requirements = append(problem.Requirements, r)
		default:
			panic("unknown statement: " + line)
		}
	}
	return problem
}

func parseRelease(id, text string) release.Candidate {
	c := release.Candidate{ID: must(release.ParseID(id))}
	clauses := strings.Split(text, ";")
	for _, clause := range clauses[1:] {
		words := strings.Fields(clause)
		c.Requires = append(c.Requires, parseNeed(words[0], words[1:]))
	}
	for _, word := range slices.Sorted(strings.FieldsSeq(clauses[0])) {
		if constraint, ok := strings.CutPrefix(word, "kubernetes="); ok {
			c.Kubernetes = must(release.ParseConstraint(constraint))
			continue
		}
		if version, ok := strings.CutPrefix(word, "retracts="); ok {
			c.Retracts = append(c.Retracts, release.Retraction{Version: must(release.ParseVersion(version)), Reason: "it drops a default"})
			continue
		}
		r := parseResource(word)
		version := release.APIVersion{Name: r.Versions[0], Served: true, Fields: fieldpath.Tree{}}
		for _, path := range r.Fields {
			version.Fields[path[0]] = nil
		}
		name := r.Kind + r.Group
		if c.CRD(name) == nil {
			c.CRDs = append(c.CRDs, release.CRD{Name: name, Group: r.Group, Kind: r.Kind})
		}
		c.CRD(name).Versions = append(c.CRD(name).Versions, version)
	}
	return c
}

func parseExport(name string, candidates []release.Candidate, words []string) solver.Export {
	x := solver.Export{Name: name, Candidates: candidates, Struck: map[release.ID]solver.Obstacle{}}
	for _, word := range words {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "version":
			x.Version = must(release.ParseConstraint(value))
		case "rollbackFrom":
			x.RollbackFrom = must(release.ParseVersion(value))
		case "channel":
			x.Channel = release.Channel(value)
		case "fixed":
			x.Fixed = true
		case "frozen":
			x.Frozen = &solver.Obstacle{Reason: "another tool owns its CRDs", Remedy: "adopt them"}
		case "lost":
			x.Candidates = slices.DeleteFunc(slices.Clone(candidates), func(c release.Candidate) bool { return c.ID == x.Installed.ID })
		case "unknown":
			x.Installed.ID = release.ID{}
			for i := range x.Installed.CRDs {
				x.Installed.CRDs[i].From = release.Version{}
			}
		case "policy":
			x.Policy = solver.Policy(value)
		case "struck":
			x.Struck[must(release.ParseID(value))] = solver.Obstacle{Reason: "it would lose data", Remedy: "accept that"}
		case "refused":
			x.Struck[must(release.ParseID(value))] = solver.Obstacle{Reason: "the server refuses it"}
		case "installed", "begun":
			c := release.Candidate{ID: must(release.ParseID(value))}
			if i := slices.IndexFunc(candidates, func(published release.Candidate) bool { return published.ID == c.ID }); i >= 0 {
				c = candidates[i]
			}
			if key == "begun" && len(c.CRDs) > 0 {
				c.CRDs = c.CRDs[1:]
			}
			x.Installed = x.Installed.After(&c)
			x.Installed.Incomplete = key == "begun"
		default:
			panic("unknown term: " + word)
		}
	}
	return x
}

func parseNeed(export string, words []string) release.Need {
	r := release.Need{Export: export}
	for _, word := range words {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "source":
			r.Source = value
		case "min":
			r.MinVersion = must(release.ParseVersion(value))
		case "constraint":
			r.Constraint = must(release.ParseConstraint(value))
		case "channel":
			r.Channel = release.Channel(value)
		default:
			r.Resources = append(r.Resources, parseResource(word))
		}
	}
	return r
}

func parseResource(word string) (r release.Resource) {
	word, r.Optional = strings.CutSuffix(word, "?")
	parts := strings.Split(word, ".")
	kind, versions, listed := strings.Cut(parts[0], "/")
	r.Kind, r.Group, _ = strings.Cut(kind, "@")
	if listed {
		r.Versions = strings.Split(versions, ",")
	}
	for _, field := range parts[1:] {
		r.Fields = append(r.Fields, fieldpath.Path{fieldpath.Field(field)})
	}
	return r
}

func TestAConflictNamesNobodyOfAnotherNamespace(t *testing.T) {
	result := must(solver.Solve(parseProblem(`
		release api v1.0.0 Route/v1
		release api v2.0.0 Route/v2
		export api
		need secret/mesh api Route/v1
		need edge/proxy api min=v2.0.0`)))
	conflict := result.Unsatisfied[0]
	if own := conflict.StringFor("edge"); strings.Contains(own, "secret") || strings.Contains(own, "mesh") || !strings.Contains(own, "edge/proxy") {
		t.Errorf("edge reads:\n%s", own)
	}
	if with := conflict.With(); len(with) != 1 || with[0].String() != "secret/mesh" {
		t.Errorf("it conflicts with %v", with)
	}
}
