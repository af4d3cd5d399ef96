package validate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/internal/text/suggest"
)

const maxReason = 1024

// A Report is the verdict on some objects. No list is nil.
type Report struct {
	Valid   int `json:"valid"`
	Invalid int `json:"invalid"`
	// Skipped counts the objects of other APIs.
	Skipped  int       `json:"skipped"`
	Errors   []Problem `json:"errors"`
	Warnings []Problem `json:"warnings"`

	invalid []manifest.Object
}

// InvalidObjects returns those that Invalid counts.
func (r *Report) InvalidObjects() []manifest.Object { return r.invalid }

// A Problem is one thing about one object.
type Problem struct {
	File      string `json:"file"`
	Line      int    `json:"line"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Path is a field path, with the index of each item.
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// A remark is a Problem that has yet to be found in its file.
type remark struct {
	at     schema.Place
	reason string
}

type verdict struct {
	skipped          bool
	errors, warnings []remark
}

// Check validates objects on every core. One that has a namesake among old is
// judged as an update of that, and any other as new.
func (c *Catalog) Check(ctx context.Context, objects, old []manifest.Object) (*Report, error) {
	stored := map[identity]manifest.Object{}
	for _, o := range old {
		stored[c.identify(o)] = o
	}
	verdicts, err := parallel.Map(ctx, runtime.GOMAXPROCS(0), objects, func(ctx context.Context, o manifest.Object) (verdict, error) {
		if before, ok := stored[c.identify(o)]; ok && o.Name != "" {
			return c.check(ctx, o, &before)
		}
		return c.check(ctx, o, nil)
	})
	if err != nil {
		return nil, err
	}

	report := &Report{Errors: []Problem{}, Warnings: []Problem{}}
	var locator manifest.Locator
	for i, v := range verdicts {
		switch {
		case v.skipped:
			report.Skipped++
		case len(v.errors) > 0:
			report.Invalid++
			report.invalid = append(report.invalid, objects[i])
		default:
			report.Valid++
		}
		report.Errors = append(report.Errors, locate(&locator, objects[i], v.errors)...)
		report.Warnings = append(report.Warnings, locate(&locator, objects[i], v.warnings)...)
	}
	return report, nil
}

func locate(locator *manifest.Locator, o manifest.Object, remarks []remark) (problems []Problem) {
	for _, r := range remarks {
		at := o.Origin
		if len(r.at.Keys) > 0 {
			at = locator.Locate(o, r.at.Keys)
		}
		problems = append(problems, Problem{at.File, at.Line, o.Kind, o.Namespace, o.Name, r.at.String(), text.Clip(r.reason, maxReason)})
	}
	slices.SortFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Reason, b.Reason))
	})
	return slices.Compact(problems)
}

type identity struct {
	runtimeschema.GroupKind
	namespace, name string
}

func kindOf(o manifest.Object) runtimeschema.GroupVersionKind {
	group, version, _ := strings.Cut(o.APIVersion, "/")
	return runtimeschema.GroupVersionKind{Group: group, Version: version, Kind: o.Kind}
}

func (c *Catalog) identify(o manifest.Object) identity {
	id := identity{GroupKind: kindOf(o).GroupKind(), name: o.Name}
	if k := c.groups[id.Group][id.Kind]; k != nil && k.Spec.Scope == "Namespaced" {
		id.namespace = cmp.Or(o.Namespace, metav1.NamespaceDefault)
	}
	return id
}

func (c *Catalog) check(ctx context.Context, o manifest.Object, old *manifest.Object) (v verdict, _ error) {
	gvk := kindOf(o)
	if c.groups[gvk.Group] == nil {
		if meant := c.meant(gvk); meant != "" {
			v.warnings = []remark{{reason: fmt.Sprintf("it is passed over, since its group is %s; did you mean %s?", gvk.Group, meant)}}
		}
		v.skipped = true
		return v, nil
	}
	var obj, before schema.Object
	if err := json.Unmarshal(o.JSON, &obj); err != nil {
		return v, o.Errorf("%w", err)
	}
	if key, reason := c.unserved(gvk); reason != "" {
		v.errors = []remark{{schema.Locate(nil, obj, key), reason}}
		return v, nil
	}
	k := c.groups[gvk.Group][gvk.Kind]
	version, err := k.served[gvk.Version]()
	if err != nil {
		return v, fmt.Errorf("%s: %w", k.source, err)
	}
	if old != nil {
		if before, err = k.read(*old, version); err != nil {
			return v, err
		}
	}

	written := kuberuntime.DeepCopyJSON(obj)
	unknown, malformed := version.Decode(obj)
	if c.IsApplier != nil && malformed == nil && unknown == nil {
		// A value of the wrong type is told better by the validation of the manifest itself.
		if applied, err := version.Apply(written, before, c.IsApplier); err == nil {
			applied["metadata"] = obj["metadata"]
			obj = applied
		}
	}
	errs, warnings := field.ErrorList{malformed}, []string(nil)
	if malformed == nil {
		errs, warnings = version.Write(ctx, obj, before)
	}
	for _, name := range unknown {
		v.errors = append(v.errors, unknownField(version, written, name))
	}
	for _, err := range errs {
		if !schema.IsConsequence(err) {
			v.errors = append(v.errors, remark{schema.Locate(version.Structure, obj, schema.FieldOf(err)), reasonOf(err)})
		}
	}
	for _, warning := range append(warnings, k.deprecation(gvk.Version)) {
		if warning != "" {
			v.warnings = append(v.warnings, remark{reason: warning})
		}
	}
	return v, ctx.Err()
}

// read returns a stored object as a server would through a version.
func (k *kind) read(old manifest.Object, through *schema.Version) (obj schema.Object, _ error) {
	if old.APIVersion != through.APIVersion && crd.Webhook(&k.Spec) != nil {
		return nil, old.Errorf("only a webhook can convert it to %s: give the old object in that version", through.APIVersion)
	}
	if err := json.Unmarshal(old.JSON, &obj); err != nil {
		return nil, old.Errorf("%w", err)
	}
	obj["apiVersion"] = through.APIVersion
	if _, malformed := through.Decode(obj); malformed != nil {
		return nil, old.Errorf("%w", malformed)
	}
	return obj, nil
}

func unknownField(version *schema.Version, written schema.Object, name string) remark {
	r := remark{schema.Locate(version.Structure, written, name), "unknown field"}
	if last := len(r.at.Path) - 1; last >= 0 {
		if parent := version.NodeAt(r.at.Path[:last]); parent != nil {
			if near, ok := suggest.Nearest(r.at.Keys[last], slices.Sorted(maps.Keys(parent.Properties))); ok {
				r.reason += fmt.Sprintf("; did you mean %q?", near)
			}
		}
	}
	return r
}

// reasonOf leaves out the field, which is told apart, and a value that is a whole object or list.
func reasonOf(err *field.Error) string {
	brief := *err
	if _, reason, found := strings.Cut(err.Detail, " in body "); found {
		brief.Detail = reason
	}
	switch value := err.BadValue.(type) {
	case schema.Object, []any:
		if err.Type != field.ErrorTypeDuplicate {
			brief.BadValue = field.OmitValueType{}
		}
	case string:
		brief.BadValue = text.Clip(value, 80)
	}
	return brief.ErrorBody()
}
