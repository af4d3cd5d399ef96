package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/version"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/text/suggest"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// An Explanation is a field as one candidate has it.
type Explanation struct {
	Export string `json:"export"`
	release.ID
	// Elsewhere is set where the candidate that was asked about lacks the field, and this is the nearest that has it.
	Elsewhere  bool   `json:"elsewhere,omitempty"`
	Kind       string `json:"kind"`
	APIVersion string `json:"apiVersion"`
	Deprecated bool   `json:"deprecated,omitempty"`
	*Field
}

// A Question asks about a field.
type Question struct {
	// Entry is the candidate, and History all those of its export.
	Entry   *catalog.Entry
	History catalog.Catalog
	// Subject is a kind as kubectl takes it, and perhaps a path, from which [] may be left out.
	Subject string
	// APIVersion is the most mature one with the field, if it is empty. Histories then go by every served version.
	APIVersion string
	// Recursive describes all fields below, and not just the next level.
	Recursive bool
}

// Explain answers a question.
func Explain(ctx context.Context, q Question) (*Explanation, error) {
	crds, err := q.Entry.Load(ctx)
	if err != nil {
		return nil, err
	}
	name, rest, err := q.cutKind(crds)
	if err != nil {
		return nil, err
	}
	path, err := Resolve(q.History, name, rest)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", q.Subject, err)
	}
	entry, apiVersion := q.Nearest(name, path)
	if entry == nil {
		return nil, fmt.Errorf("%s: no release serves that as %s", q.Subject, cmp.Or(q.APIVersion, "any version"))
	}
	if entry != q.Entry {
		if crds, err = entry.Load(ctx); err != nil {
			return nil, err
		}
	}

	def := crds[slices.IndexFunc(crds, func(c bundle.CRD) bool { return c.Name == name })]
	outline, depth := NewOutline(q.History, entry, def, apiVersion), 1
	if q.APIVersion == "" {
		outline.root = newCursor(q.History, name, "")
	}
	if q.Recursive {
		depth = -1
	}
	return &Explanation{
		Export: entry.Export, ID: entry.ID, Elsewhere: entry != q.Entry,
		Kind: def.Spec.Names.Kind, APIVersion: def.Spec.Group + "/" + apiVersion, Deprecated: outline.Version.Deprecated,
		Field: outline.Field(path, depth),
	}, nil
}

// cutKind returns the CRD that the subject starts with, by any of its names, and the rest.
func (q *Question) cutKind(crds []bundle.CRD) (name, rest string, _ error) {
	byName := map[string]string{}
	var kinds []string
	for _, e := range append(slices.Clone(q.History), q.Entry) {
		for _, c := range e.CRDs {
			kind := strings.ToLower(c.Kind)
			for _, alias := range []string{c.Name, strings.TrimSuffix(c.Name, "."+c.Group), kind, kind + "." + c.Group} {
				byName[alias] = c.Name
			}
			kinds = append(kinds, c.Kind)
		}
	}
	for _, c := range crds {
		for _, alias := range append([]string{c.Spec.Names.Singular}, c.Spec.Names.ShortNames...) {
			byName[alias] = cmp.Or(byName[alias], c.Name)
		}
	}
	for end := len(q.Subject); end > 0; end = strings.LastIndexAny(q.Subject[:end], ".[") {
		if name := byName[strings.ToLower(q.Subject[:end])]; name != "" {
			return name, q.Subject[end:], nil
		}
	}
	slices.Sort(kinds)
	kind, _, _ := strings.Cut(q.Subject, ".")
	if near, ok := suggest.Nearest(kind, slices.Compact(slices.Clone(kinds))); ok {
		return "", "", fmt.Errorf("%s has no kind %q; did you mean %s?", q.Entry.Export, kind, near)
	}
	return "", "", fmt.Errorf("%s has no kind %q, only %s", q.Entry.Export, kind, strings.Join(slices.Compact(kinds), ", "))
}

// Resolve returns the whole path that a CRD has in some entry, for one which may skip the steps into lists and maps.
func Resolve(entries catalog.Catalog, name, text string) (path fieldpath.Path, _ error) {
	written, err := fieldpath.Parse(cmp.Or(text, "."))
	if err != nil {
		return nil, err
	}
	at := newCursor(entries, name, "")
	for len(written) > 0 {
		steps, step := at.steps(), written[0]
		if slices.Contains(steps, step) {
			written = written[1:]
		} else if i := slices.IndexFunc(steps, func(s fieldpath.Step) bool {
			return s == fieldpath.Items ||
				s == fieldpath.Values
		}); i >= 0 {
			step = steps[i]
		} else {
			return nil, noSuchField(path, step, steps)
		}
		path, at = path.Child(step), at.down(step)
	}
	return path, nil
}

func noSuchField(path fieldpath.Path, step fieldpath.Step, steps []fieldpath.Step) error {
	known := make([]string, len(steps))
	for i, s := range steps {
		known[i] = string(s)
	}
	if near, ok := suggest.Nearest(string(step), known); ok {
		return fmt.Errorf("no release has %s; did you mean %s?", path.Child(step), path.Child(fieldpath.Step(near)))
	}
	return fmt.Errorf("no release has %s", path.Child(step))
}

// Nearest returns the entry to describe a field of a CRD by, and its API version: the one
// that was asked about, else the last before it, else the first after it. It is nil if none has the field.
func (q *Question) Nearest(name string, path fieldpath.Path) (_ *catalog.Entry, apiVersion string) {
	// Within one release, the channel that was asked about comes first.
	byChannel := slices.Concat(
		q.History.Where(func(e *catalog.Entry) bool { return e.Channel == q.Entry.Channel }),
		q.History.Where(func(e *catalog.Entry) bool { return e.Channel != q.Entry.Channel }),
	)
	upTo := byChannel.Where(func(e *catalog.Entry) bool { return e.Version.Compare(q.Entry.Version) <= 0 })
	slices.SortStableFunc(upTo, func(a, b *catalog.Entry) int { return b.Version.Compare(a.Version) })
	slices.SortStableFunc(byChannel, func(a, b *catalog.Entry) int { return a.Version.Compare(b.Version) })
	wanted := q.APIVersion[strings.LastIndex(q.APIVersion, "/")+1:]
	for _, e := range slices.Concat(catalog.Catalog{q.Entry}, upTo, byChannel) {
		var having []string
		for _, v := range cmp.Or(e.CRD(name), &release.CRD{}).Versions {
			if v.Served && v.Fields.Has(path) && cmp.Or(wanted, v.Name) == v.Name {
				having = append(having, v.Name)
			}
		}
		if len(having) > 0 {
			return e, slices.MaxFunc(having, version.CompareKubeAwareVersionStrings)
		}
	}
	return nil, ""
}
