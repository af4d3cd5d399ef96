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
	b := &builder{old: newSide(live), now: newSide(target), ratcheting: ratcheting, compared: map[[2]*version][]diff.Change{}}
	b.startsPruning = live.Spec.PreserveUnknownFields && !target.Spec.PreserveUnknownFields
	if b.startsPruning {
		b.hazards = []fieldpath.Path{{}}
	}
	b.stored = slices.Compact(append([]string{b.old.storage}, live.Status.StoredVersions...))
	if base, dropped := Base(live, target); dropped {
		// Every object is rewritten in that version while the webhook is still there.
		b.stored, b.rebased = []string{base}, true
	}

	s := &Scan{}
	for i, through := range b.views() {
		// Where the webhook has yet to convert objects, listing them shows that it can.
		converting := b.rebased && !slices.Equal(live.Status.StoredVersions, b.stored) ||
			b.converts() && crd.Webhook(&live.Spec) != nil && through.Served && through.Name == b.now.storage &&
				b.old.storage != b.now.storage
		if v := b.view(through, i == 0); converting || len(v.pruneChecks)+len(v.validityChecks)+len(v.defaults) > 0 {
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
	for _, path := range b.hazards {
		if !slices.ContainsFunc(s.Hazards, func(p fieldpath.Path) bool { return p.Covers(path) }) {
			s.Hazards = append(slices.DeleteFunc(s.Hazards, path.Covers), path)
		}
	}
	if b.err != nil {
		return nil, b.err
	}
	return s, s.addPauseChecks(live, ratcheting)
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

type builder struct {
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
func (b *builder) views() (views []*version) {
	complete := crd.Webhook(&b.now.def.Spec) == nil
	for _, name := range b.stored {
		if v := b.old.version(name); v != nil && v.Served {
			views = append(views, v)
		} else {
			complete = false
		}
	}
	for _, v := range b.old.served() {
		if !complete && !b.rebased {
			views = append(views, v)
		}
	}
	if len(views) == 0 {
		return []*version{b.old.version(b.stored[0])}
	}

	var distinct []*version
	for _, v := range views {
		if !slices.ContainsFunc(distinct, func(seen *version) bool { return seen == v || !b.converts() && b.alike(seen, v) }) {
			distinct = append(distinct, v)
		}
	}
	return distinct
}

// converts reports whether a webhook will stand between the versions, so that each has data of its own.
func (b *builder) converts() bool { return crd.Webhook(&b.now.def.Spec) != nil }

func (b *builder) alike(from, to *version) bool {
	return !slices.ContainsFunc(b.compare(from, to), func(c diff.Change) bool { return c.Path != "" })
}

// view gathers what each version of the target does to the objects seen through one live version.
func (b *builder) view(through *version, first bool) *View {
	v := &View{Version: through.Name}
	var risks []diff.Change
	for _, now := range b.now.versions {
		if b.converts() && now.Name != through.Name || !now.Served && !now.Storage && !slices.Contains(b.stored, now.Name) {
			continue
		}
		was := b.predecessor(now)
		changes := b.risks(cmp.Or(was, through), now)
		risks = append(risks, changes...)
		if b.startsPruning || slices.ContainsFunc(changes, prunes) {
			v.pruneChecks = append(v.pruneChecks, pruneCheck{was: b.compile(b.old, was), now: b.compile(b.now, now)})
		}
		if first || b.converts() {
			b.addValidityCheck(v, through, now)
		}
		if first && now.Storage {
			v.defaults = defaultChanges(changes, b.compile(b.now, now))
		}
	}

	for _, c := range risks {
		if path, err := fieldpath.Parse(c.Path); err == nil && prunes(c) {
			b.hazards = append(b.hazards, path)
		}
	}
	if len(v.pruneChecks)+len(v.defaults) > 0 {
		for _, old := range b.old.versions {
			if slices.Contains(b.stored, old.Name) {
				v.stored = append(v.stored, b.compile(b.old, old))
			} else if old.Served {
				v.served = append(v.served, b.compile(b.old, old))
			}
		}
	}
	if len(v.validityChecks)+len(v.defaults) == 0 && !b.startsPruning {
		v.removedKeys = removedKeys(risks)
	}
	return v
}

// predecessor returns the live version whose data a version of the target must
// keep. It is nil where that is all data: for a version through which objects
// can newly be written, or into which they are all rewritten.
func (b *builder) predecessor(now *version) *version {
	was := b.old.version(now.Name)
	switch {
	case b.startsPruning:
		return nil
	case b.converts():
		return was
	case b.rebased, was == nil, now.Served && !was.Served:
		return nil
	case now.Storage && slices.ContainsFunc(b.stored, func(name string) bool { return name != now.Name }):
		return nil
	default:
		return was
	}
}

// addValidityCheck validates objects by a version of the target, unless that can only say what was true before.
func (b *builder) addValidityCheck(v *View, through, now *version) {
	if !now.Served {
		return
	}
	// An object was no worse off before only if every version that it loses had the same complaint.
	var before []*version
	was := b.old.version(now.Name)
	isNew := was == nil || !was.Served || b.rebased
	for _, old := range b.old.served() {
		successor := b.now.version(old.Name)
		switch {
		case b.converts() || b.rebased:
			if old == through {
				before = append(before, old)
			}
		case old == was || isNew || successor == nil || !successor.Served:
			before = append(before, old)
		}
	}
	if !b.startsPruning && !slices.ContainsFunc(before, func(old *version) bool { return slices.ContainsFunc(b.risks(old, now), invalidates) }) {
		return
	}

	check := validityCheck{now: b.compile(b.now, now), storage: b.compile(b.now, now), ratcheting: b.ratcheting}
	if !b.converts() {
		check.storage = b.compile(b.now, b.now.version(b.now.storage))
	}
	for _, old := range before {
		check.before = append(check.before, b.compile(b.old, old))
	}
	v.validityChecks = append(v.validityChecks, check)
}

func (b *builder) compare(from, to *version) []diff.Change {
	key := [2]*version{from, to}
	if b.compared[key] == nil {
		b.compared[key] = diff.CompareVersions(from, to)
	}
	return b.compared[key]
}

// risks are the changes to fields that are not safe.
func (b *builder) risks(from, to *version) []diff.Change {
	return slices.DeleteFunc(slices.Clone(b.compare(from, to)), func(c diff.Change) bool { return c.Severity == diff.Safe || c.Path == "" })
}

func (b *builder) compile(s *side, v *version) *schema.Version {
	if v == nil {
		return nil
	}
	compiled, err := s.compile(v)
	if b.err == nil {
		b.err = err
	}
	return compiled
}

func prunes(c diff.Change) bool { return c.Type.AltersData() && c.Type != diff.DefaultChanged }

func invalidates(c diff.Change) bool {
	return c.Type != diff.FieldRemoved && c.Type != diff.MapTypeChanged
}

// removedKeys returns the keys of the removed fields as JSON has them, or nil if more than fields are lost.
func removedKeys(risks []diff.Change) [][]byte {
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
