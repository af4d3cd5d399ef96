package scan

import (
	"cmp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// New works out the scan for a change from the live CRD to target. Without
// ratcheting, as before Kubernetes 1.30, an invalid object is unwritable.
func New(live, target *apiextensionsv1.CustomResourceDefinition, ratcheting Ratcheting) (*Scan, error) {
	d := &designer{old: newSide(live), now: newSide(target), ratcheting: ratcheting, compared: map[[2]*version][]diff.Change{}}
	d.startsPruning = live.Spec.PreserveUnknownFields && !target.Spec.PreserveUnknownFields
	if d.startsPruning {
		d.hazards = []fieldpath.Path{{}}
	}
	d.stored = slices.Compact(append([]string{d.old.storage}, live.Status.StoredVersions...))
	if base, dropped := Base(live, target); dropped {
		// Every object is rewritten in that version while the webhook is still there.
		d.stored, d.rebased = []string{base}, true
	}

	s := &Scan{}
	for i, through := range d.views() {
		// Where the webhook has yet to convert objects, listing them shows that it can.
		converting := d.rebased && !slices.Equal(live.Status.StoredVersions, d.stored) ||
			d.converts() && crd.Webhook(&live.Spec) != nil && through.Served && through.Name == d.now.storage &&
				d.old.storage != d.now.storage
		if v := d.view(through, i == 0); converting || len(v.sieves)+len(v.judges)+len(v.defaults) > 0 {
			if !through.Served {
				return nil, ErrUnreadable
			}
			s.Views = append(s.Views, v)
		}
	}
	if v, err := keptView(live, target); err != nil {
		return nil, err
	} else if v != nil {
		s.Views = append(s.Views, v)
	}
	for _, path := range d.hazards {
		if !slices.ContainsFunc(s.Hazards, func(p fieldpath.Path) bool { return p.Covers(path) }) {
			s.Hazards = append(slices.DeleteFunc(s.Hazards, path.Covers), path)
		}
	}
	if d.err != nil {
		return nil, d.err
	}
	return s, s.addPauses(live, ratcheting)
}

// Base reports whether target drops the live CRD's conversion webhook, and if
// so, the version in which all objects have to be stored beforehand.
func Base(live, target *apiextensionsv1.CustomResourceDefinition) (version string, dropped bool) {
	if crd.Webhook(&live.Spec) == nil || crd.Webhook(&target.Spec) != nil {
		return "", false
	}
	if v := crd.Version(&live.Spec, crd.Storage(&target.Spec)); v != nil && v.Served {
		return v.Name, true
	}
	return crd.Storage(&live.Spec), true
}

type designer struct {
	old, now   *side
	ratcheting Ratcheting
	// stored are the versions in which objects may be stored, the storage version first.
	stored []string
	// rebased is set where the webhook goes, so that each version now shows the data of one.
	rebased bool
	// startsPruning is set where spec.preserveUnknownFields goes. Objects may then
	// hold anything anywhere, so no comparison of schemas rules a check out.
	startsPruning bool

	compared map[[2]*version][]diff.Change
	hazards  []fieldpath.Path
	err      error
}

// views returns the versions that between them show all stored data.
func (d *designer) views() (views []*version) {
	complete := crd.Webhook(&d.now.def.Spec) == nil
	for _, name := range d.stored {
		if v := d.old.version(name); v != nil && v.Served {
			views = append(views, v)
		} else {
			complete = false
		}
	}
	for _, v := range d.old.served() {
		if !complete && !d.rebased {
			views = append(views, v)
		}
	}
	if len(views) == 0 {
		return []*version{d.old.version(d.stored[0])}
	}

	var distinct []*version
	for _, v := range views {
		if !slices.ContainsFunc(distinct, func(seen *version) bool { return seen == v || !d.converts() && d.alike(seen, v) }) {
			distinct = append(distinct, v)
		}
	}
	return distinct
}

// converts reports whether a webhook will stand between the versions, so that each has data of its own.
func (d *designer) converts() bool { return crd.Webhook(&d.now.def.Spec) != nil }

func (d *designer) alike(a, b *version) bool {
	return !slices.ContainsFunc(d.compare(a, b), func(c diff.Change) bool { return c.Path != "" })
}

// view gathers what each version of the target does to the objects seen through one live version.
func (d *designer) view(through *version, first bool) *View {
	v := &View{Version: through.Name}
	var risks []diff.Change
	for _, now := range d.now.versions {
		if d.converts() && now.Name != through.Name || !now.Served && !now.Storage && !slices.Contains(d.stored, now.Name) {
			continue
		}
		was := d.predecessor(now)
		changes := d.risks(cmp.Or(was, through), now)
		risks = append(risks, changes...)
		if d.startsPruning || slices.ContainsFunc(changes, prunes) {
			v.sieves = append(v.sieves, sieve{was: d.compile(d.old, was), now: d.compile(d.now, now)})
		}
		if first || d.converts() {
			d.addJudge(v, through, now)
		}
		if first && now.Storage {
			v.defaults = defaultChanges(changes, d.compile(d.now, now))
		}
	}

	for _, c := range risks {
		if path, err := fieldpath.Parse(c.Path); err == nil && prunes(c) {
			d.hazards = append(d.hazards, path)
		}
	}
	if len(v.sieves)+len(v.defaults) > 0 {
		for _, old := range d.old.versions {
			if slices.Contains(d.stored, old.Name) {
				v.stored = append(v.stored, d.compile(d.old, old))
			} else if old.Served {
				v.served = append(v.served, d.compile(d.old, old))
			}
		}
	}
	if len(v.judges)+len(v.defaults) == 0 && !d.startsPruning {
		v.needles = needles(risks)
	}
	return v
}

// predecessor returns the live version whose data a version of the target must
// keep. It is nil where that is all data: for a version through which objects
// can newly be written, or into which they are all rewritten.
func (d *designer) predecessor(now *version) *version {
	was := d.old.version(now.Name)
	switch {
	case d.startsPruning:
		return nil
	case d.converts():
		return was
	case d.rebased, was == nil, now.Served && !was.Served:
		return nil
	case now.Storage && slices.ContainsFunc(d.stored, func(name string) bool { return name != now.Name }):
		return nil
	default:
		return was
	}
}

// addJudge validates objects by a version of the target, unless that can only say what was true before.
func (d *designer) addJudge(v *View, through, now *version) {
	if !now.Served {
		return
	}
	// An object was no worse off before only if every version that it loses had the same complaint.
	var before []*version
	was := d.old.version(now.Name)
	isNew := was == nil || !was.Served || d.rebased
	for _, old := range d.old.served() {
		successor := d.now.version(old.Name)
		switch {
		case d.converts() || d.rebased:
			if old == through {
				before = append(before, old)
			}
		case old == was || isNew || successor == nil || !successor.Served:
			before = append(before, old)
		}
	}
	if !d.startsPruning && !slices.ContainsFunc(before, func(old *version) bool { return slices.ContainsFunc(d.risks(old, now), invalidates) }) {
		return
	}

	j := judge{now: d.compile(d.now, now), storage: d.compile(d.now, now), ratcheting: d.ratcheting}
	if !d.converts() {
		j.storage = d.compile(d.now, d.now.version(d.now.storage))
	}
	for _, old := range before {
		j.before = append(j.before, d.compile(d.old, old))
	}
	v.judges = append(v.judges, j)
}

func (d *designer) compare(a, b *version) []diff.Change {
	key := [2]*version{a, b}
	if d.compared[key] == nil {
		d.compared[key] = diff.CompareVersions(a, b)
	}
	return d.compared[key]
}

// risks are the changes to fields that are not safe.
func (d *designer) risks(a, b *version) []diff.Change {
	return slices.DeleteFunc(slices.Clone(d.compare(a, b)), func(c diff.Change) bool { return c.Severity == diff.Safe || c.Path == "" })
}

func (d *designer) compile(s *side, v *version) *schema.Version {
	if v == nil {
		return nil
	}
	compiled, err := s.compile(v)
	if d.err == nil {
		d.err = err
	}
	return compiled
}

func prunes(c diff.Change) bool { return c.Type.AltersData() && c.Type != diff.DefaultChanged }

func invalidates(c diff.Change) bool {
	return c.Type != diff.FieldRemoved && c.Type != diff.MapTypeChanged
}

// needles returns the keys of the removed fields as JSON has them, or nil if more than fields are lost.
func needles(risks []diff.Change) [][]byte {
	keys := [][]byte{}
	for _, c := range risks {
		if !prunes(c) {
			continue
		}
		dot := strings.LastIndexAny(c.Path, ".]")
		if c.Type != diff.FieldRemoved || c.Path[dot] != '.' {
			return nil
		}
		keys = append(keys, []byte(`"`+c.Path[dot+1:]+`"`))
	}
	return keys
}
