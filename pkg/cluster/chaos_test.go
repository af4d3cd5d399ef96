package cluster_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/cluster"
)

var trials = flag.Int("trials", 2, "how many of its 200 seeds TestConversionsAreAllOrNothing tries")

func seeds(n uint64) (all []uint64) {
	for seed := range n {
		all = append(all, seed)
	}
	return all
}

// Each trial draws an upgrade, and runs it amid clients, other runs and mishaps.
func TestConversionsAreAllOrNothing(t *testing.T) {
	t.Parallel()
	server := suite.KubeAPIServer(t)
	for _, seed := range testenv.Sample(t, *trials, seeds(200)) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			c := &chaos{world: newWorld(t, server), dice: rand.New(rand.NewPCG(seed, 14))}
			c.install()
			c.trial()
		})
	}
}

// A field holds a number, in one form before its rule and in another after.
type field struct {
	part, old, now string
	rule           string
	before, after  func(n int64) any
}

func asText(n int64) any { return fmt.Sprint(n) }

func times(factor int64) func(int64) any { return func(n int64) any { return n * factor } }

// The first two are renames, by which a client of one form is refused under the other.
var movable = []field{
	{"spec", "host", "hostname", "", asText, asText},
	{"status", "phase", "state", "", asText, asText},
	{"spec", "size", "size", "self * 1024", times(1), times(1024)},
	{"spec", "port", "port", "int(self)", asText, times(1)},
	{"status", "size", "size", "self * 10", times(1), times(10)},
}

// A form is how one release has its objects.
type form struct {
	version string
	fields  []field
}

func (f form) part(name string, n int64) map[string]any {
	part := map[string]any{}
	for _, field := range f.fields {
		if field.part == name {
			part[field.now] = field.after(n)
		}
	}
	return part
}

func (f form) crdVersion() apiextensionsv1.CustomResourceDefinitionVersion {
	var parts []string
	for _, name := range []string{"spec", "status"} {
		var properties []string
		for key, value := range f.part(name, 1) {
			_, isText := value.(string)
			properties = append(properties, fmt.Sprintf("%s: {type: %s}", key, map[bool]string{true: "string", false: "integer"}[isText]))
		}
		required := strings.Join(slices.Sorted(maps.Keys(f.part(name, 1))), ", ")
		parts = append(parts, fmt.Sprintf("%s: {type: object, required: [%s], properties: {%s}}", name, required, strings.Join(properties, ", ")))
	}
	v := testcrd.WithRoot(f.version, "{type: object, properties: {"+strings.Join(parts, ", ")+"}}")
	v.Subresources = withStatus("", "").Subresources
	return v
}

type chaos struct {
	*world
	dice     *rand.Rand
	old, now form
	upgrade  string

	// inFlight is held for reading by each request that writes. A drain waits for those, however slow the machine is.
	inFlight sync.RWMutex

	mu sync.Mutex
	// ledger has the last acknowledged number in each part of each object.
	ledger       map[string]map[string]int64
	acknowledged int
}

func (c *chaos) install() {
	c.old.version, c.now.version, c.drain = "v1alpha1", "v1", 50*time.Millisecond
	if c.dice.IntN(3) == 0 {
		c.old.version = "v1"
	}
	var rules []string
	surely := c.dice.IntN(len(movable))
	for i, f := range movable {
		stays := field{part: f.part, now: f.old, after: f.before}
		if i == surely || c.dice.IntN(2) == 0 || i < 2 && c.old.version == c.now.version {
			rules = append(rules, fmt.Sprintf("{from: .%s.%s, to: .%[1]s.%[3]s, value: %[4]q}", f.part, f.old, f.now, f.rule))
		} else {
			f = stays
		}
		c.old.fields, c.now.fields = append(c.old.fields, stays), append(c.now.fields, f)
	}
	c.publish("v1.0.0", c.crd("Widget", c.old.crdVersion()))
	c.publish("v2.0.0", c.crd("Widget", c.now.crdVersion()))
	c.apply("version: v1.0.0")
	c.upgrade = fmt.Sprintf("version: v2.0.0, conversions: [{crd: %s, from: %s, to: v1, rules: [%s]}]", c.name("Widget"), c.old.version, strings.Join(rules, ", "))
	c.Log(c.upgrade)

	c.ledger = map[string]map[string]int64{}
	for i := range 6 {
		name := fmt.Sprint("w", i)
		must(0, errors.Join(c.write(c.old, name, "create", 1), c.write(c.old, name, "status", 1)))
	}
	c.acknowledged = 0
}

// write is one act of a client, which knows only the fields of its form.
func (c *chaos) write(f form, name, act string, n int64) (err error) {
	c.inFlight.RLock()
	defer c.inFlight.RUnlock()
	widgets, strict := c.widgets(f.version), metav1.UpdateOptions{FieldValidation: "Strict"}
	obj := c.widget(f.version, name, "spec: {}")
	if act != "create" {
		if obj, err = widgets.Get(c.Context(), name, metav1.GetOptions{}); err != nil {
			return err
		}
	}
	changed := map[string]string{"create": "spec", "spec": "spec", "status": "status"}[act]
	if changed != "" {
		obj.Object[changed] = f.part(changed, n)
	}
	switch act {
	case "create":
		obj.SetFinalizers([]string{"example.com/keep"})
		_, err = widgets.Create(c.Context(), obj, metav1.CreateOptions{FieldValidation: "Strict"})
	case "status":
		_, err = widgets.UpdateStatus(c.Context(), obj, strict)
	case "delete":
		return widgets.Delete(c.Context(), name, metav1.DeleteOptions{})
	default:
		keepOnly(obj, slices.Collect(maps.Keys(f.part("spec", 1)))...)
		obj.SetLabels(map[string]string{"seen": fmt.Sprint(n)})
		_, err = widgets.Update(c.Context(), obj, strict)
	}
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if act == "create" {
		c.ledger[name] = map[string]int64{}
	}
	c.ledger[name][changed] = n
	c.acknowledged++
	return nil
}

// client keeps writing in either form. No other client writes the same part of the same object.
func (c *chaos) client(ctx context.Context, dice *rand.Rand, acts ...string) {
	for n := int64(2); ctx.Err() == nil; n++ {
		act, name := acts[dice.IntN(len(acts))], fmt.Sprint("w", dice.IntN(6))
		if act == "create" {
			name = fmt.Sprint("n", n%8)
		}
		if err := c.write(c.old, name, act, n); err != nil {
			_ = c.write(c.now, name, act, n) // Either may be refused.
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// webhook draws one that hinders crdpm's writes, or none. It reports whether that may stop the conversion for good.
func (c *chaos) webhook() (hinders bool) {
	var (
		calls  atomic.Int32
		from   = c.dice.Int32N(24)
		oldOne = c.old.part("spec", 1)
		// converted tells a write of the new form from one of the old, where the spec shows that.
		converted = func(write testenv.Write) bool {
			spec, _ := write.Object["spec"].(map[string]any)
			_, isText := spec["port"].(string)
			return spec["hostname"] != nil || !isText
		}
	)
	kinds := []struct {
		name    string
		hinders bool
		mutate  func(write testenv.Write, late bool) error
	}{
		{"lets all pass", false, func(testenv.Write, bool) error { return nil }},
		{"fails now and then", false, func(testenv.Write, bool) error {
			return map[bool]error{true: testenv.ErrDown}[calls.Load()%5 == 0]
		}},
		{"knows both forms", false, func(write testenv.Write, _ bool) error {
			keepOnly(write.Unstructured, "host", "hostname", "size", "port")
			return nil
		}},
		{"comes to know only the old form", true, func(write testenv.Write, late bool) error {
			if late {
				keepOnly(write.Unstructured, slices.Collect(maps.Keys(oldOne))...)
			}
			return nil
		}},
		{"comes to drop the new fields", true, func(write testenv.Write, late bool) error {
			if late {
				unstructured.RemoveNestedField(write.Object, "spec", "hostname")
				unstructured.RemoveNestedField(write.Object, "status", "state")
			}
			return nil
		}},
		{"comes to deny the new form", true, func(write testenv.Write, late bool) error {
			return map[bool]error{true: errors.New("no")}[late && converted(write)]
		}},
	}
	kind := kinds[c.dice.IntN(len(kinds))]
	c.Logf("the webhook %s, from call %d", kind.name, from)
	c.server.Mutate(c, c.group, func(write testenv.Write) error {
		if write.Manager != "crdpm" {
			return nil
		}
		return kind.mutate(write, calls.Add(1) > from)
	})
	return kind.hinders
}

// A mishap befalls a run at one of its requests.
type mishap struct {
	kind string
	at   int32
}

// runWith is one run of apply. If it is paused, another has its turn meanwhile.
func (c *chaos) runWith(m mishap) error {
	ctx, interrupt := context.WithCancel(c.Context())
	defer interrupt()
	var requests atomic.Int32
	overtake := sync.OnceFunc(func() { _ = c.runWith(mishap{}) })
	config := rest.CopyConfig(c.server.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method != http.MethodGet {
				requests.Add(1)
			}
			switch due := requests.Load() > m.at; {
			case due && m.kind == "kill":
				return nil, errors.New("killed")
			case due && m.kind == "pause":
				overtake()
			case due && m.kind == "interrupt":
				interrupt()
			}
			c.inFlight.RLock()
			defer c.inFlight.RUnlock()
			return next.RoundTrip(r.WithContext(context.WithoutCancel(r.Context())))
		})
	})
	ctx = cluster.WithProgress(ctx, func(p cluster.Progress) {
		if p.Task == cluster.Drain {
			c.inFlight.Lock()
			c.inFlight.Unlock() //nolint:staticcheck // It only waits.
		}
	})
	engine, objects := must(cluster.New(config, cluster.Options{Drain: &c.drain, BackupDir: c.backups})), c.objects(c.upgrade)
	_, err := engine.Sync(ctx, objects, func(*cluster.Plan) {})
	if err == nil {
		_, err = engine.Migrate(ctx, objects)
	}
	c.Logf("the run with %v: %v", m, err)
	return err
}

func (c *chaos) trial() {
	before := c.live("Widget")
	hindered := c.webhook()
	var clients, runs sync.WaitGroup
	ctx, stop := context.WithCancel(c.Context())
	for _, acts := range [][]string{{"spec", "put", "put", "create"}, {"status", "status", "status", "status", "status", "delete"}} {
		dice := rand.New(rand.NewPCG(c.dice.Uint64(), 0))
		clients.Go(func() { c.client(ctx, dice, acts...) })
	}
	for range 1 + c.dice.IntN(2) {
		m := mishap{[]string{"none", "kill", "kill", "pause", "interrupt"}[c.dice.IntN(5)], c.dice.Int32N(40)}
		delay := time.Duration(100+c.dice.IntN(600)) * time.Millisecond
		runs.Go(func() {
			time.Sleep(delay)
			if err := c.runWith(m); err != nil && (m.kind == "none" || m.kind == "pause") {
				c.Errorf("a run that nothing stopped failed: %v", err)
			}
		})
	}
	runs.Wait()
	err := c.runWith(mishap{})
	stop()
	clients.Wait()
	if err != nil {
		c.Fatalf("the last run: %v", err)
	}

	live, end := c.live("Widget"), c.now
	if live.Annotations["crdpm.dev/version"] == "v1.0.0" {
		end = c.old
		want(c.world, "the old CRD", fmt.Sprint(hindered, live.Spec.String(), live.Annotations), fmt.Sprint(true, before.Spec.String(), before.Annotations))
	}
	c.Logf("it ends at %s, with %d writes acknowledged", live.Annotations["crdpm.dev/version"], c.acknowledged)
	want(c.world, "the bridge, and the stored versions", fmt.Sprint(live.Annotations["crdpm.dev/bridge"], live.Status.StoredVersions), "["+end.version+"]")
	want(c.world, "any write acknowledged, and one backup", fmt.Sprint(c.acknowledged > 0, c.backupCount()), "true 1")
	c.wantLedger(end)
}

func (c *chaos) wantLedger(end form) {
	wanted := map[string]string{}
	for name, parts := range c.ledger {
		content := map[string]any{"spec": end.part("spec", parts["spec"])}
		if n, ok := parts["status"]; ok {
			content["status"] = end.part("status", n)
		}
		wanted[name] = string(must(json.Marshal(content)))
	}
	want(c.world, "the objects", c.contents(end.version), fmt.Sprint(wanted))
	for name, object := range c.server.Stored(c, c.group, "widgets") {
		versions := []string{object.GetAPIVersion()}
		for _, entry := range object.GetManagedFields() {
			versions = append(versions, entry.APIVersion)
		}
		want(c.world, "the versions in "+name, fmt.Sprint(len(versions) > 1, slices.Compact(versions)), "true ["+c.group+"/"+end.version+"]")
	}
}
