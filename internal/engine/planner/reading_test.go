package planner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/crdpm/crdpm/internal/engine/declared"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/internal/test/seeded"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A project is the source of the export api, in memory.
type project struct {
	source.Source
	source.Opener
	// whole is its listing with everything read.
	whole source.Listing
	defs  map[release.ID]*testcrd.CRD
	read  []release.Version
}

func (p *project) Open(context.Context, *v1alpha1.CrdExtension) (source.Source, error) { return p, nil }

func (*project) Confirm(context.Context, release.Version) error { return nil }

func (p *project) List(_ context.Context, read ...release.Version) (*source.Listing, error) {
	p.read = append(p.read, read...)
	l := p.whole
	l.Unread = plan.Only(l.Versions, func(v release.Version) bool { return !slices.Contains(p.read, v) })
	l.Candidates = plan.Only(l.Candidates, func(c release.Candidate) bool { return slices.Contains(p.read, c.Version) })
	l.Unreadable = plan.Only(l.Unreadable, func(u source.Unreadable) bool { return slices.Contains(p.read, u.Version) })
	return &l, nil
}

// add publishes a version whose experimental channel has further fields. Its spec differs from that of any other edition.
func (p *project) add(version release.Version, edition int, terms release.Terms, annotated bool, fields, further []string) {
	for _, channel := range release.Channels() {
		if channel == release.Experimental {
			fields = slices.Concat(fields, further)
		}
		def := testcrd.New("example.com", "Widget", testcrd.Version("v1", fields...))
		def.Spec.Versions[0].Schema.OpenAPIV3Schema.Description = fmt.Sprint(edition)
		if annotated {
			def.Annotations = map[string]string{"example.com/version": version.String()}
		}
		id := release.ID{Version: version, Channel: channel}
		p.defs[id] = def
		p.whole.Outlines = append(p.whole.Outlines, release.Candidate{ID: id, Terms: terms})
		p.whole.Candidates = append(p.whole.Candidates, release.Candidate{ID: id, CRDs: []release.CRD{crd.Summarize(def)}, Terms: terms})
	}
	p.whole.Versions = append(p.whole.Versions, version)
}

func (p *project) addBad(version release.Version, stray bool) {
	p.whole.Versions = append(p.whole.Versions, version)
	p.whole.Unreadable = append(p.whole.Unreadable, source.Unreadable{Version: version, Stray: stray, Needed: errors.New})
	for _, channel := range release.Channels() {
		p.whole.Outlines = append(p.whole.Outlines, release.Candidate{ID: release.ID{Version: version, Channel: channel}})
	}
}

func newProject(bare bool) *project {
	return &project{whole: source.Listing{Export: "api", Bare: bare}, defs: map[release.ID]*testcrd.CRD{}}
}

// cluster has the CRD of one candidate, last written by somebody else, and with the marks of another unless that is zero.
func (p *project) cluster(has, marked release.ID, labels map[string]string) live.View {
	def := p.defs[has].DeepCopy()
	def.Labels = labels
	def.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "kubectl", FieldsV1: &metav1.FieldsV1{Raw: []byte(`{"f:spec":{"f:versions":{}}}`)}}}
	if err := json.Unmarshal([]byte(`{"conditions": [{"type": "Established", "status": "True"}, {"type": "NamesAccepted", "status": "True"}]}`), &def.Status); err != nil {
		panic(err)
	}
	var marks live.Marks
	if !marked.IsZero() {
		marks = live.Marks{Export: "api", ID: marked}
	}
	return live.View{def.Name: live.New(def, marks)}
}

func objectsOf(spec string, requirements ...string) declared.Objects {
	const document = "---\napiVersion: crdpm.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s, %s}\n"
	text := fmt.Sprintf(document, "CrdExtension", "api", "source: 'oci://registry.example/api', adopt: true", spec)
	for i, r := range requirements {
		text += fmt.Sprintf(document, "APIRequirement", fmt.Sprint("r", i), "export: api", r)
	}
	return must(declared.Load(strings.NewReader(text), "default", "-"))
}

// outcome drafts as a plan does, where examining a hop refuses some versions and passes the rest. It starts with some releases read.
func (p *project) outcome(ctx context.Context, read []release.Version, objects declared.Objects, now live.View, refused []release.Version) (told string) {
	p.read = slices.Clone(read)
	r := &reading{Opener: p}
	for {
		q, err := ask(ctx, r, objects)
		if err == nil {
			q.server = release.NewVersion(1, 30, 0)
			q.admit(declared.Steering{})
			err = q.recognize(ctx, now)
		}
		if err == nil {
			err = q.identify(now)
		}
		if err == nil {
			err = q.search(ctx, func(ctx context.Context, result *solver.Result, a plan.Answer) error {
				x := q.export("api")
				told = describeInstalled(x.Name, x.installed)
				for _, hop := range result.Hops {
					if err := x.readMore(ctx, x.onTheWay(hop.Candidate, now)); err != nil {
						return err
					} else if slices.Contains(refused, hop.Version) {
						return q.strike(x, hop.ID, x.about(hop.ID, "").Block(v1alpha1.FindingRefused, "it is refused"))
					}
					told += fmt.Sprint("; to ", hop.ID)
					for name, c := range now {
						due, _ := x.history(name, hop.Version).due(plan.Step{From: x.installed.ID, Before: c, Target: live.New(p.defs[hop.ID], live.Marks{})})
						told += fmt.Sprint(" converting ", due)
					}
				}
				told += fmt.Sprint("; held ", len(a.Held), "; idle ", len(a.Idle))
				for _, u := range a.Unsatisfied {
					told += "; without " + u.Requirement
				}
				if !p.whole.Bare {
					told += string(must(json.Marshal(a))) // Its advice is the same too.
				}
				return nil
			})
		}
		if err == nil {
			return told
		} else if !errors.Is(err, errReadMore) {
			return err.Error()
		}
	}
}

// drawProject draws one in which each field comes once, and may go with a minor.
func drawProject(t *rapid.T, bare bool) *project {
	p, minors := newProject(bare), rapid.IntRange(1, 12).Draw(t, "minors")
	type life struct{ from, until int }
	lives := map[string]life{}
	for _, field := range []string{"a", "b", "x"} {
		from := rapid.IntRange(0, 4*minors).Draw(t, "comes")
		lives[field] = life{from, 4 * rapid.IntRange(from/4+1, 2*minors+1).Draw(t, "goes")}
	}
	strays, annotated := rapid.IntRange(0, minors-1).Draw(t, "minors without CRDs"), rapid.Bool().Draw(t, "annotated")
	slip, edition, before := rapid.IntRange(0, 8*minors).Draw(t, "stray tag"), 0, ""
	for minor := range minors {
		for patch := range rapid.IntRange(2, 4).Draw(t, "tags") {
			at, version := 4*minor+patch, must(release.ParseVersion(fmt.Sprintf("v1.%d.0-rc.1", minor)))
			if patch > 0 {
				version = release.NewVersion(1, uint64(minor), uint64(patch-1))
			}
			if minor < strays || at == slip && minor > strays {
				p.addBad(version, true)
				continue
			}
			alive := func(fields ...string) []string {
				return plan.Only(fields, func(f string) bool { return lives[f].from <= at && at < lives[f].until })
			}
			if fields := fmt.Sprint(alive("a", "b", "x")); fields != before || rapid.IntRange(0, 5).Draw(t, "edit") == 5 {
				edition, before = edition+1, fields
			}
			p.add(version, edition, drawTerms(t, p), annotated, append(alive("a", "b"), "name"), alive("x"))
		}
	}
	return p
}

func drawTerms(t *rapid.T, p *project) (terms release.Terms) {
	switch kind := rapid.IntRange(0, 20).Draw(t, "terms"); {
	case kind == 10:
		terms.Kubernetes = must(release.ParseConstraint(">=1.31"))
	case p.whole.Bare || len(p.whole.Versions) == 0:
	case kind > 17:
		terms.Retracts = []release.Retraction{{Version: rapid.SampledFrom(p.whole.Versions).Draw(t, "retracted")}}
	case kind > 14:
		from := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "moved")
		text := fmt.Sprintf(`[{"crd": "widgets.example.com", "from": "v1", "to": "v1", "rules": [{"from": ".spec.%s", "to": ".spec.name"}]}]`, from)
		if err := json.Unmarshal([]byte(text), &terms.Conversions); err != nil {
			t.Fatal(err)
		}
	}
	return terms
}

func TestReadingLessChangesNoAnswer(t *testing.T) {
	t.Parallel()
	for _, bare := range []bool{false, true} {
		t.Run(fmt.Sprint("bare=", bare), func(t *testing.T) {
			seeded.Check(t, func(t *rapid.T) {
				p := drawProject(t, bare)
				for range 5 {
					compareWithAllRead(t, p)
				}
			})
		})
	}
}

func compareWithAllRead(t *rapid.T, p *project) {
	version := rapid.SampledFrom(p.whole.Versions)
	id := rapid.Map(rapid.SampledFrom(p.whole.Candidates), func(c release.Candidate) release.ID { return c.ID })
	ranges := []string{"%s"}
	if p.whole.Bare {
		ranges = append(ranges, "", "", ">=%s", "<=%s")
	}
	spec := fmt.Sprintf("version: %q, upgradePolicy: %s, channel: %s",
		strings.ReplaceAll(rapid.SampledFrom(ranges).Draw(t, "range"), "%s", version.Draw(t, "bound").String()),
		rapid.SampledFrom([]string{"Minimum", "LatestPatch", "Latest"}).Draw(t, "policy"),
		rapid.SampledFrom([]string{"auto", "standard", "experimental"}).Draw(t, "channel"))
	requirements := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
		if rapid.Bool().Draw(t, "by version") {
			return "minVersion: " + version.Draw(t, "minimum").Core().String()
		}
		return "resources: [{kind: Widget, fields: [.spec." + rapid.SampledFrom([]string{"a", "b", "x"}).Draw(t, "field") + "]}]"
	}), 0, 2).Draw(t, "requirements")

	now, has := live.View{}, id.Draw(t, "has")
	switch rapid.IntRange(0, 4).Draw(t, "cluster") {
	case 1:
		now = p.cluster(has, has, nil)
	case 2:
		now = p.cluster(has, id.Draw(t, "marked"), nil)
	case 3:
		now = p.cluster(has, release.ID{}, nil)
	case 4:
		now = p.cluster(has, release.ID{}, map[string]string{"helm.sh/chart": "an-api-" + version.Draw(t, "hint").String()[1:]})
	}
	objects, refused := objectsOf(spec, requirements...), rapid.SliceOfN(version, 0, 4).Draw(t, "refused")
	want := p.outcome(t.Context(), p.whole.Versions, objects, now, refused)
	if got := p.outcome(t.Context(), nil, objects, now, refused); got != want {
		t.Fatalf("%s, %q, at %s, having read %v:\n got %s\nwant %s", spec, requirements, has, p.read, got, want)
	}
}

func TestFewOfManyTagsAreRead(t *testing.T) {
	t.Parallel()
	// Ten minors have no CRDs, and ten have templates. The field a comes with v1.41.2.
	p := newProject(true)
	for at := range 300 {
		switch version := release.NewVersion(1, uint64(at/5), uint64(at%5)); {
		case at < 100:
			p.addBad(version, at < 50)
		case at < 207:
			p.add(version, at/20, release.Terms{}, false, []string{"name"}, nil)
		default:
			p.add(version, at/20, release.Terms{}, false, []string{"name", "a"}, nil)
		}
	}
	const field = "resources: [{kind: Widget, fields: [.spec.a]}]"
	old := release.ID{Version: release.NewVersion(1, 30, 1), Channel: release.Standard}
	for _, c := range []struct {
		spec, requirement string
		now               live.View
		want              string
		most              int
	}{
		{"version: v1.30.1", "", nil, "to v1.30.1", 1},
		{"version: v1.30.1", "", p.cluster(old, old, nil), "to v1.30.1", 1},
		{"version: v1.31.0", "", p.cluster(old, old, nil), "to v1.31.0", 2},
		{"version: v1.30.1", "", p.cluster(old, release.ID{}, map[string]string{"app.kubernetes.io/version": "1.30.1"}), "v1.28.0 (standard) is installed", 9},
		{"upgradePolicy: Latest", "", nil, "to v1.59.4", 1},
		{"", "minVersion: v1.33.0", nil, "to v1.33.0", 2},
		{"", "minVersion: v1.41.2, " + field, nil, "to v1.41.2", 2},
		{"", field, p.cluster(old, old, nil), "to v1.41.2", 12},
		{"", field, nil, "to v1.41.2", 14},
		{"version: v1.30.1", field, p.cluster(old, old, nil), "without default/r0", 7},
		{"version: v1.30.9", "", nil, "held 1", 6},
		{"version: v1.3.0", "", nil, "spec.version pins it", 1},
	} {
		requirements := plan.Only([]string{c.requirement}, func(r string) bool { return r != "" })
		got := p.outcome(t.Context(), nil, objectsOf(c.spec, requirements...), c.now, nil)
		if !strings.Contains(got, c.want) || len(p.read) > c.most {
			t.Errorf("%s %s: got %q from the tags %v, want %q from at most %d", c.spec, c.requirement, got, p.read, c.want, c.most)
		}
	}
}

func TestFewTagsAreReadToAdoptAnOldRelease(t *testing.T) {
	t.Parallel()
	// Each minor brings a field, and every third patch edits a description. Nothing in a CRD names its release.
	p, fields := newProject(true), []string(nil)
	for at := range 120 {
		if at%12 == 0 {
			fields = append(fields, fmt.Sprint("f", at))
		}
		p.add(release.NewVersion(1, uint64(at/12), uint64(at%12)), at/3, release.Terms{}, false, fields, nil)
	}
	now := p.cluster(release.ID{Version: release.NewVersion(1, 4, 7), Channel: release.Standard}, release.ID{}, nil)
	if got := p.outcome(t.Context(), nil, objectsOf(""), now, nil); !strings.Contains(got, "v1.4.6 (standard) is installed") || len(p.read) > 18 {
		t.Errorf("got %q from the tags %v", got, p.read)
	}

	// The tags have an annotation that the chart, which installed it, lacks.
	for _, c := range p.whole.Candidates {
		c.CRDs[0].Annotations = map[string]string{"example.com/generator": "(devel)"}
	}
	if got := p.outcome(t.Context(), nil, objectsOf("version: v1.4.7"), now, nil); !strings.Contains(got, "v1.4.6 (standard) is installed") || len(p.read) > 4 {
		t.Errorf("got %q from the tags %v", got, p.read)
	}
}

func TestExcludingAnInstalledCRDIsNoMovedTag(t *testing.T) {
	t.Parallel()
	p, id := newProject(true), release.ID{Version: release.NewVersion(1, 0, 0), Channel: release.Standard}
	p.add(id.Version, 0, release.Terms{}, false, []string{"name"}, nil)
	now, marks := p.cluster(id, id, nil), live.Marks{Export: "api", ID: id, Digest: "sha256:with-gadgets"}
	now["widgets.example.com"].Marks = marks
	now["gadgets.example.com"] = live.New(testcrd.New("example.com", "Gadget", testcrd.Version("v1")), marks)
	for spec, want := range map[string]string{"crds: {exclude: [gadgets.*]}": "v1.0.0 (standard) is installed", "": "has other CRDs than before"} {
		if got := p.outcome(t.Context(), nil, objectsOf(spec), now, nil); !strings.Contains(got, want) {
			t.Errorf("with %q: got %q, want %q", spec, got, want)
		}
	}
}
