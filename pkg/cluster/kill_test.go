package cluster_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/engine/clients"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/engine/planner"
	"github.com/crdpm/crdpm/internal/engine/rollout"
	"github.com/crdpm/crdpm/internal/source/open"
	"github.com/crdpm/crdpm/internal/store/backup"
	"github.com/crdpm/crdpm/internal/test/testcrd"
)

// upgrades set a world up, and return the spec to apply. Between them they need every operation.
var upgrades = map[string]func(*world) string{
	"a loss, and a new storage version": func(w *world) string {
		w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1alpha1", "a", "b")))
		w.publish("v2.0.0", w.simple("Widget", "b"))
		w.apply("version: v1.0.0")
		w.create("v1alpha1", "a", "spec: {a: x, b: z}")
		return "version: v2.0.0, " + w.accepting(".spec.a")
	},
	"a conversion": func(w *world) string { return w.rescaling("a") },
	"a rollback of a conversion": func(w *world) string {
		const size = "size: {type: integer}"
		upgrade := w.between(size, size, "{from: .spec.size, to: .spec.size, value: self * 1024, reverse: self / 1024}")
		w.create("v1alpha1", "a", "spec: {size: 1024}")
		w.apply(upgrade)
		return strings.Replace(upgrade, "version: v2.0.0", back, 1)
	},
	"other rules than a killed run had": func(w *world) string {
		upgrade := w.rescaling("a")
		w.killAfter("convertObjects", strings.Replace(upgrade, "1024", "1000", 1))
		return upgrade
	},
	"second thoughts under a fence": func(w *world) string {
		w.withFieldToDrop()
		w.killAfter("raiseFence", "version: v2.0.0")
		return "version: v1.0.0"
	},
	"closed gates": func(w *world) string {
		w.publishGated()
		return closed
	},
	"a webhook comes": func(w *world) string {
		placed := w.publishAroundWebhook()
		w.apply("version: v1.0.0")
		w.create("v1beta1", "a", "spec: {old: x}")
		return "version: v2.0.0, " + placed
	},
	"a webhook goes": func(w *world) string {
		w.apply("version: v1.1.0, " + w.publishAroundWebhook())
		w.create("v1beta1", "a", "spec: {old: x}")
		return "version: v3.0.0"
	},
}

// publishAroundWebhook has .spec.old become .spec.now through a webhook, which v1.1.0 brings and v3.0.0 drops.
func (w *world) publishAroundWebhook() (placed string) {
	hook := httptest.NewTLSServer(http.HandlerFunc(renaming))
	w.Cleanup(hook.Close)
	old, now := testcrd.Version("v1beta1", "old"), testcrd.Version("v1", "now")
	published := apiextensionsv1.WebhookClientConfig{Service: &apiextensionsv1.ServiceReference{Namespace: "none", Name: "none"}}
	w.publish("v1.0.0", w.crd("Widget", old))
	w.publish("v1.1.0", withWebhook(w.crd("Widget", old, now), published))
	w.publish("v2.0.0", withWebhook(w.crd("Widget", now, old), published))
	w.publish("v3.0.0", w.crd("Widget", now))
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw})
	return fmt.Sprintf("conversionWebhook: {url: %q, caBundle: %s}", hook.URL, must(json.Marshal(ca)))
}

// runUntil does what `crdpm apply` does, but ends as if killed after the operation for which last holds.
// It cuts the plan short there, so that the run sees no reason to tidy up. It returns the operations that were done.
func (w *world) runUntil(spec string, last func(done []string) bool) (done []string) {
	server, objects, killed := must(kube.New(w.server.Config, nil)), w.objects(spec), false
	finder := &clients.Finder{Cluster: server}
	plans := &planner.Planner{Cluster: server, Clients: finder, Sources: open.New(nil, nil)}
	runs := &rollout.Rollout{Cluster: server, Clients: finder, Backups: backup.Dir(w.backups)}
	cut := func(p *plan.Plan) {
		for i, op := range p.Operations {
			if killed {
				p.Operations = p.Operations[:i]
				break
			}
			done = append(done, op.Name)
			killed = last(done)
		}
	}
	replan := func(ctx context.Context, lessons plan.Lessons) (*plan.Plan, error) {
		return plans.Plan(ctx, objects, lessons)
	}
	must(runs.Sync(w.Context(), objects.Scope(), replan, cut))
	must(runs.Migrate(w.Context(), rollout.AfterUpgrade, func(ctx context.Context) (*plan.Plan, error) {
		p := must(plans.Migrations(ctx, objects))
		cut(p)
		return p, nil
	}))
	return done
}

func (w *world) killAfter(operation, spec string) {
	done := w.runUntil(spec, func(done []string) bool { return slices.Contains(done, operation) })
	want(w, "the last operation", done[len(done)-1], operation)
}

// outcome tells all that a run leaves, in words that are the same for every world.
func (w *world) outcome(spec string) string {
	c, p := w.live("Widget"), must(w.engine().Plan(w.Context(), w.objects(spec)))
	return fmt.Sprint("pending ", p.Pending(), c.Annotations["crdpm.dev/version"], slices.Sorted(maps.Keys(c.Annotations)),
		string(must(json.Marshal(c.Spec.Versions))), c.Spec.Conversion.Strategy, c.Status.StoredVersions, w.stored(), w.backupCount() > 0)
}

func TestARunThatIsKilledAfterAnyOperationIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	server := suite.KubeAPIServer(t)
	var covered sync.Map
	t.Cleanup(func() {
		for _, name := range rollout.Operations() {
			if _, ok := covered.Load(name); !ok {
				t.Errorf("no upgrade of this test has the operation %s: add one that does", name)
			}
		}
	})
	for name, setUp := range upgrades {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, server)
			spec := setUp(w)
			all := w.runUntil(spec, func([]string) bool { return false })
			undisturbed := w.outcome(spec)
			w.wantText(undisturbed, "pending false")
			for i, operation := range all {
				// What follows a new plan is another upgrade's to try.
				if _, again := covered.LoadOrStore(operation, true); again && slices.Contains(all[:i], "planAgain") {
					continue
				}
				t.Run(fmt.Sprint(i, " ", operation), func(t *testing.T) {
					t.Parallel()
					w := newWorld(t, server)
					spec := setUp(w)
					w.runUntil(spec, func(done []string) bool { return len(done) > i })
					w.apply(spec)
					want(w, "the cluster", w.outcome(spec), undisturbed)
				})
			}
		})
	}
}
