package solver_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/crdpm/crdpm/solver"
)

var (
	someVersions    = []string{"v1.0.0", "v1.0.1", "v1.1.0-rc.1", "v1.1.0", "v1.1.1", "v2.0.0", "v2.1.0-rc.1"}
	someConstraints = []string{"<1.1.0", "<2", "<=1.1.0", ">=1.1.0", ">=1.0.1,<2", ">=1.1.0-0", "~1.1", "!=1.1.0"}
)

// A generator writes small problems in the language of the scenarios, so that a failure can be kept as one.
type generator struct {
	*rand.Rand
	names []string
	lines []string
}

func drawProblem(t *rapid.T) solver.Problem {
	g := generator{Rand: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), rapid.Uint64().Draw(t, "stream")))}
	g.names = []string{"a", "b", "c", "d"}[:1+g.IntN(4)]
	g.line(g.maybe(60, "kubernetes v1.30.8-eks-2d5f260"))
	for _, name := range g.names {
		g.export(name, g.releases(name))
	}
	for i := range g.IntN(7) {
		g.line("need", fmt.Sprintf("%s/r%d", g.pick("n", "m"), i), g.need())
	}
	text := strings.Join(g.lines, "\n")
	t.Log("\n" + text)
	problem := parseProblem(text)
	for i := range problem.Requirements {
		if g.chance(20) {
			problem.Requirements[i].Created = []time.Time{{}, time.Unix(0, 0)}[g.IntN(2)]
			t.Log(&problem.Requirements[i], "was created", problem.Requirements[i].Created)
		}
	}
	return problem
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) pick(words ...string) string { return words[g.IntN(len(words))] }

func (g *generator) maybe(percent int, word string) string {
	if g.chance(percent) {
		return word
	}
	return ""
}

func (g *generator) line(words ...string) {
	g.lines = append(g.lines, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
}

// releases returns their IDs, ascending.
func (g *generator) releases(name string) (ids []string) {
	dependent, requires := len(g.names) > 1 && g.chance(60), ""
	for _, version := range someVersions {
		if !g.chance(75 - 8*len(g.names)) {
			continue
		}
		if dependent && g.chance(60) {
			requires = g.maybe(75, "; "+g.need()) + g.maybe(25, " ; "+g.need())
		}
		terms := g.maybe(15, "kubernetes="+g.pick(">=1.31", ">=1.29", "<1.30")) + g.maybe(20, " retracts="+g.pick(someVersions...))
		for channel := range strings.FieldsSeq(g.maybe(95, "standard") + g.maybe(35, " experimental")) {
			ids = append(ids, version+"/"+channel)
			g.line("release", name, ids[len(ids)-1], terms, g.kind("A", 90), g.kind("B", 45), g.kind("B@other", 5), requires)
		}
	}
	return ids
}

func (g *generator) kind(name string, percent int) string {
	return g.maybe(percent, g.maybe(70, name+"/v1"+g.maybe(50, ".x"))+g.maybe(50, " "+name+"/v2"+g.maybe(50, ".x")))
}

func (g *generator) export(name string, ids []string) {
	words := []string{
		"export", name,
		g.maybe(12, "version="+g.pick(someVersions...)) + g.maybe(15, " version="+g.pick(someConstraints...)),
		g.maybe(60, "channel="+g.pick("auto", "auto", "auto", "standard", "experimental")),
		g.maybe(50, "policy="+g.pick("Minimum", "LatestPatch", "Latest")),
		g.maybe(6, "fixed"), g.maybe(2, "frozen"),
	}
	for _, id := range ids {
		words = append(words, g.maybe(7, g.pick("struck=", "struck=", "refused=")+id))
	}
	if len(ids) > 0 && g.chance(50) {
		last := g.IntN(1 + g.IntN(len(ids)))
		words = append(words, g.maybe(40, "installed="+g.pick(ids[:last+1]...)), g.pick(append(slices.Repeat([]string{"installed="}, 9), "begun=")...)+ids[last], g.maybe(10, "lost"), g.maybe(8, "unknown"))
	}
	g.line(words...)
}

func (g *generator) need() string {
	export := g.pick(g.names...)
	if g.chance(3) {
		export = "missing"
	}
	resource := func(percent int) string {
		return g.maybe(percent, " "+g.pick("A", "A", "A", "A", "B", "B", "B@other")+g.pick("", "/v1", "/v2", "/v1,v2")+g.maybe(25, ".x")+g.maybe(20, "?"))
	}
	return export + g.maybe(35, " min="+g.pick(someVersions[:6]...)) + g.maybe(25, " constraint="+g.pick(someConstraints...)) +
		g.maybe(7, " channel=experimental") + resource(45) + resource(12)
}
