package diff_test

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/test/seeded"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/diff"
)

// A subject is a CRD that the API server would accept.
type subject struct {
	*schema.Version
	crds []bundle.CRD
}

func newSubject(t *testing.T, spec *node) *subject {
	def := widgetsWith(spec, nil)[0].CustomResourceDefinition
	b, err := bundle.Load(strings.NewReader(testcrd.Manifest(t, def)), "-")
	if err != nil || b.Validate(t.Context()) != nil {
		return nil
	}
	version, err := schema.Compile(b.CRDs[0].CustomResourceDefinition, "v1")
	if err != nil {
		t.Fatal(err)
	}
	return &subject{version, b.CRDs}
}

// store returns an object as the API server would store it, or nil if it would refuse it.
func (s *subject) store(t *testing.T, obj schema.Object) schema.Object {
	obj = runtime.DeepCopyJSON(obj)
	if s.Prune(obj) != nil {
		return nil
	}
	s.Default(obj)
	if len(s.Validate(t.Context(), obj)) > 0 {
		return nil
	}
	return obj
}

// keeps reports whether after holds all of before.
func keeps(after, before any) bool {
	switch before := before.(type) {
	case map[string]any:
		after, _ := after.(map[string]any)
		for name, value := range before {
			if kept, ok := after[name]; !ok || !keeps(kept, value) {
				return false
			}
		}
		return after != nil
	case []any:
		after, _ := after.([]any)
		for i := range min(len(before), len(after)) {
			if !keeps(after[i], before[i]) {
				return false
			}
		}
		return len(after) == len(before)
	default:
		return reflect.DeepEqual(after, before)
	}
}

func TestWhatIsCalledSafeIsSafe(t *testing.T) {
	t.Parallel()
	safe, tried := 0, 0
	seeded.Check(t, func(r *rapid.T) {
		g := generator{rand.New(rand.NewPCG(rapid.Uint64().Draw(r, "seed"), rapid.Uint64().Draw(r, "stream")))}
		var (
			spec node
			old  *subject
		)
		for old == nil {
			spec = g.schema(2)
			old = newSubject(t, &spec)
		}
		if same := diff.Compare(widgetsWith(&spec, nil), widgetsWith(spec.DeepCopy(), nil)); len(same) > 0 {
			r.Fatalf("%s differs from itself: %+v", raw(spec).Raw, same)
		}
		var stored []schema.Object
		for range 60 {
			obj := schema.Object{"apiVersion": old.APIVersion, "kind": "Widget", "metadata": map[string]any{"name": "a", "namespace": "b"}, "spec": g.value(&spec)}
			if obj = old.store(t, obj); obj != nil {
				stored = append(stored, obj)
			}
		}

		for range 25 {
			edited := spec.DeepCopy()
			for range 1 + g.IntN(3) {
				g.edit(edited)
			}
			now := newSubject(t, edited)
			if now == nil {
				continue
			}
			changes := diff.Compare(old.crds, now.crds)
			if len(diff.Only(diff.Breaking, changes)) > 0 {
				continue
			}
			safe, tried = safe+1, tried+len(stored)
			for _, obj := range stored {
				if after := now.store(t, obj); after == nil || !keeps(after, obj) {
					r.Fatalf("from %s\nto   %s\n%s becomes %s\nyet the changes are %+v", raw(spec).Raw, raw(edited).Raw, raw(obj["spec"]).Raw, raw(after).Raw, changes)
				}
			}
		}
	})
	t.Logf("%d edits were not called breaking, and tried on %d objects", safe, tried)
	if tried < 5000 && !t.Failed() {
		t.Error("that is too few to mean anything")
	}
}
