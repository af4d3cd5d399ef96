package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/source/recipe"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testgit"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/cluster"
)

var projects = flag.Bool("projects", false, "check each recipe against its project's repository")

// TestRecipesAgainstProjects makes each release that a recipe says was checked. git's insteadOf rules can lead it to mirrors.
func TestRecipesAgainstProjects(t *testing.T) {
	if !*projects {
		t.Skip("it needs a network: run `make check-recipes`")
	}
	for _, r := range recipe.Embedded() {
		t.Run(r.Name, func(t *testing.T) {
			for i, version := range r.Checked {
				b := must(bundle.Load(strings.NewReader(crdpm(t, exitYes, "", "pull", r.Name+"@"+version.String())), "-"))
				for _, c := range b.CRDs {
					if !slices.Contains(r.Groups, c.Spec.Group) {
						t.Errorf("%s has %s, and groups lacks that", version, c.Name)
					} else if i == len(r.Checked)-1 && !slices.Contains(r.Kinds, c.Spec.Names.Kind) {
						t.Errorf("%s has %s, and kinds lacks that", version, c.Spec.Names.Kind)
					}
				}
			}
		})
	}
}

func TestRecipes(t *testing.T) {
	t.Parallel()
	all := decode[searched](t, crdpm(t, exitYes, "", "search", "-ojson")).Recipes
	if len(all) < 30 {
		t.Errorf("there are %d recipes", len(all))
	}
	for _, r := range recipe.Embedded() {
		if len(r.Checked) == 0 || len(r.Groups) == 0 || len(r.Kinds) == 0 || r.Description == "" {
			t.Errorf("%s is incomplete", r.Name)
		}
		// With every term written out, the name no longer matters.
		added := must(cluster.Load(strings.NewReader(crdpm(t, exitYes, "", "add", r.Name, "--offline")), "default", "-")).Extensions[0]
		if added.Spec.Source != r.Source || (added.Spec.Git == nil) != (r.Git == nil) || len(added.Spec.Conversions) != len(r.Conversions) {
			t.Errorf("add %s gives %+v", r.Name, added.Spec)
		}
	}
	for _, word := range []string{"gateway-API", "networking.x-k8s", "httproute"} {
		contains(t, crdpm(t, exitYes, "", "search", word), "gateway-api ")
	}
	contains(t, crdpm(t, exitNo, "", "search", "teapot", "-ojson"), `"recipes": []`)
	_, stderr, _ := invoke(t.Context(), "", "add", "gatewy-api")
	contains(t, stderr, "did you mean gateway-api?")
}

func TestOwnRecipes(t *testing.T) {
	t.Parallel()
	project, u := testgit.New(t), newUser(t, "CRDPM_RECIPES=recipes")
	project.Tag("api/v1.0.0", testgit.Files{"api/widgets.yaml": widgetsWith(t, "a")})
	// Format 1 as it was first released.
	stored := strings.Replace(string(must(os.ReadFile("testdata/recipe-1.yaml"))), "https://git.example/widgets", "file://"+project.Dir, 1)
	write(filepath.Join(u.home, "recipes/widgets.yaml"), stored)

	stdout, _ := u.run(exitYes, "", "crdpm", "search", "widget")
	contains(t, stdout, "example.com")
	stdout, _ = u.run(exitYes, "", "crdpm", "pull", "widgets@v1.0.0")
	contains(t, stdout, "kind: Widget")
	equal(t, "the selection", u.selects(extension("any-name", "file://"+project.Dir, "upgradePolicy: Latest")), "v1.0.0")
	u.isRefused(extension("widgets", "file://"+project.Dir, "version: v0.1.0"), "passed over by the recipe")
	_, stderr := u.run(exitNoAnswer, "", "crdpm", "show", "file://"+project.Dir+"@v0.1.0")
	contains(t, stderr, "passed over by the recipe")
	stdout, _ = u.run(exitNo, extension("widgets", "file://"+project.Dir, "version: v1.0.0"), "crdpm", "solve", "-f-", "--kube-version=1.29.0")
	contains(t, stdout, ">=1.30")

	write(filepath.Join(u.home, "recipes/widgets.yaml"), strings.Replace(stored, "format: 1", "format: 2", 1))
	_, stderr = u.run(exitNoAnswer, "", "crdpm", "search")
	contains(t, stderr, "the recipe recipes/widgets.yaml: it is in format 2")
}

func TestAdoptFromCluster(t *testing.T) {
	t.Parallel()
	server := pool.KubeAPIServer(t)
	u := newUser(t, "KUBECONFIG="+server.Kubeconfig)
	// Each project is at a release that is neither its first nor its last. Of the two largest, a few CRDs stand for all.
	for _, p := range []struct {
		name, only, installer string
		versions              []string
	}{
		{gatewayAPI, "gateway", "kubectl", []string{"v1.0.0", "v1.1.0", "v1.2.0"}},
		{"cert-manager", "certificate", "templates", []string{"v1.19.6", "v1.20.3", "v1.21.1"}},
		{"prometheus-operator", "monitors", "crds", []string{"v0.80.1", "v0.92.0", "v0.93.0"}},
		{"external-snapshotter", "", "kubectl", []string{"v4.2.1", "v6.3.4", "v8.6.0"}},
		{"capsule", "", "crds", []string{"v0.3.3", "v0.4.2", "v0.6.2"}},
	} {
		r, project := recipe.Embedded().Named(p.name), testgit.New(t)
		u.run(0, "", "git", "config", "--global", "url."+project.Host("", "").URL+".insteadOf", r.Source)
		for i, version := range p.versions {
			files := corpusFiles(t, p.name, version, map[string]string{"standard": r.Git.Standard[0]})
			maps.DeleteFunc(files, func(name, _ string) bool {
				_, plural, isCRD := strings.Cut(filepath.Base(name), "_")
				return p.only != "" && !strings.Contains(plural, p.only) || !isCRD && strings.Contains(name, "kustomization")
			})
			if project.Tag(version, files); i != 1 {
				continue
			}
			for name, content := range files {
				write(filepath.Join(u.home, p.name, p.installer, filepath.Base(name)), content)
			}
		}
		if p.installer == "kubectl" {
			server.MustKubectl(t, "", "apply", "--server-side", "-f", filepath.Join(u.home, p.name, p.installer))
		} else {
			write(filepath.Join(u.home, p.name, "Chart.yaml"), fmt.Sprintf("{apiVersion: v2, name: %s, version: 1.0.0}", p.name))
			server.MustHelm(t, "install", p.name, filepath.Join(u.home, p.name))
		}
	}
	server.Apply(t, testcrd.New("example.com", "Widget", testcrd.Version("v1")))
	server.Apply(t, testcrd.New("crdpm.dev", "APIRequirement", testcrd.Version("v1alpha1"))) // As `install --export` leaves it, with no marks.
	server.MustKubectl(t, "", "wait", "--for=condition=Established", "crds", "--all")
	const generations = `-ojsonpath={range .items[*]}{.metadata.name} {.metadata.generation}{"\n"}{end}`
	before := server.MustKubectl(t, "", "get", "crds", generations)

	objects, stderr := u.run(exitYes, "", "crdpm", "add", "--from-cluster")
	contains(t, stderr, "No recipe knows these, so they stay as they are:\n  widgets.example.com\n")
	stdout, _ := u.run(exitYes, objects, "crdpm", "apply", "-f-", "-ojson", "--drain=0s")
	if selected := decode[cluster.Plan](t, stdout).Selected; len(selected) != 5 {
		t.Errorf("it selects %v", selected)
	}
	equal(t, "the generations", server.MustKubectl(t, "", "get", "crds", generations), before)
	equal(t, "what is not managed", server.MustKubectl(t, "", "get", "crds", "-l", "!crdpm.dev/export", "-ojsonpath={.items[*].spec.group}"), "crdpm.dev example.com")
	u.run(exitNo, "", "crdpm", "add", "--from-cluster")
}
