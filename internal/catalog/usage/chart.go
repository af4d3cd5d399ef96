package usage

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/internal/text/suggest"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Chart is the manifests of a program.
type Chart struct {
	Objects []manifest.Object
	Bundle  Bundle
	// Given is what the author says outright. It outranks what the manifests suggest.
	Given release.Need
	// Warn is told of each fault in the manifests that does not end the draft.
	Warn func(error)
}

// A Bundle is the CRDs of an export that come with a chart.
type Bundle struct {
	// Candidate has those CRDs, and the highest release that any is from. Its ID is zero where nothing tells.
	release.Candidate
	// Exact is set where each has the very spec of a published one.
	Exact bool
	// Err says why they cannot be read.
	Err error
}

// chart is a Chart while it is drafted.
type chart struct {
	Chart
	Draft
	*catalog
	// target is the release that the program was built for, or nil if nothing tells.
	target *release.Candidate
	// bundled is what counts of the bundle: nothing, where the author names another release or channel.
	bundled *release.Candidate
	// faults are the gaps that Warn was told of.
	faults []string
}

// Draft tells what the chart needs of the export that has the candidates, which are lowest first.
func (ch Chart) Draft(candidates []release.Candidate) (*Draft, error) {
	c := &chart{Chart: ch, catalog: newCatalog(candidates)}
	if err := c.readObjects(); err != nil {
		return nil, err
	}
	c.aim()
	all := c.readRights()
	var withoutRule []string
	fullest := c.fullest(all)
	for _, crd := range c.crds {
		switch a := all[crd.Name]; {
		case a.sign != noSign || len(all) == 0 && served(c.bundled, crd.Name) != nil:
			c.require(crd, a, fullest)
		case served(c.bundled, crd.Name) != nil && !c.hasLine(crd):
			withoutRule = append(withoutRule, crd.Kind)
		}
	}
	if withoutRule != nil {
		c.gap("Left out, since they are bundled but no RBAC rule names them: %s.", text.List(withoutRule, 10))
	}
	if c.ShowsUse = len(c.Lines)+len(all)+len(c.Bundle.CRDs) > 0; c.ShowsUse {
		c.admit(len(all) > 0)
	}
	c.tidy(c.crds)
	return &c.Draft, nil
}

func (c *chart) warn(err error) {
	c.Warn(err)
	c.faults = append(c.faults, fmt.Sprintf("Left out: %v", err))
}

// readObjects adds a line for each kind and version among the export's objects, with the deepest fields that they set.
func (c *chart) readObjects() error {
	type key struct {
		crd     *release.CRD
		version string
	}
	fields, names := map[key]fieldpath.Tree{}, map[key][]string{}
	for _, o := range c.Objects {
		group, version, _ := strings.Cut(o.APIVersion, "/")
		var k key
		var kinds []string
		for _, crd := range c.in(group) {
			if kinds = append(kinds, crd.Kind); crd.Kind == o.Kind {
				k = key{crd, version}
			}
		}
		switch {
		case kinds == nil:
			continue
		case k.crd == nil:
			c.warn(o.Errorf("no release has this kind%s", suggest.Hint(o.Kind, kinds)))
			continue
		case c.declared[k.crd.Name][version] == nil:
			return o.Errorf("no release serves %s", o.APIVersion)
		}
		var content schema.Object
		if err := json.Unmarshal(o.JSON, &content); err != nil {
			return o.Errorf("%w", err)
		}
		fields[k], names[k] = union(fields[k], nil), append(names[k], o.Name)
		record(written(content), c.declared[k.crd.Name][version], fields[k], nil, func(path fieldpath.Path, hint string) {
			c.warn(o.Errorf("no release declares %s%s", path, hint))
		})
	}
	for k := range fields {
		l := lineOf(k.crd, k.version)
		l.Fields = leaves(fields[k], "")
		l.because("The version and the fields are those of %s in the manifests: %s.", text.Count(len(names[k]), "object"), text.List(names[k], 3))
		c.Lines = append(c.Lines, l)
	}
	return nil
}

// aim finds the release that the program was built for.
func (c *chart) aim() {
	b, given := &c.Bundle, c.Given
	if b.Err != nil {
		c.warn(fmt.Errorf("the bundled CRDs: %w", b.Err))
	}
	how := "by their annotation or their spec, though not each is as it was published"
	if b.Exact {
		how = "by their spec"
	}
	if given.MinVersion.IsZero() && !b.IsZero() {
		c.MinVersion = Claim{b.Version.String(), fmt.Sprintf("The manifests bundle %s of that release, %s. An earlier one may do, but nothing shows it.",
			text.Count(len(b.CRDs), "CRD"), how)}
	}
	if given.MinVersion.IsZero() && given.Channel == "" && b.Channel == release.Experimental {
		c.Channel = Claim{string(b.Channel), "The bundled CRDs are of that channel. If the program runs on standard too, draft again with --channel standard."}
	}

	if minimum := cmp.Or(given.MinVersion, b.Version); !minimum.IsZero() {
		channel := cmp.Or(given.Channel, release.Channel(c.Channel.Value), release.Standard)
		if b.Channel == release.Experimental && given.Channel == "" && c.Channel.Value == "" {
			c.gap("The bundled CRDs are of the experimental channel. If the program needs that, add --channel experimental.")
		}
		c.target = first(c.candidates, func(x *release.Candidate) bool { return x.Channel == channel && x.Version.Reaches(minimum) })
	}
	overruled := !given.MinVersion.IsZero() && given.MinVersion.Compare(b.Version) != 0 || given.Channel != "" && given.Channel != b.Channel
	if len(b.CRDs) > 0 && (!overruled || c.target == nil) {
		c.bundled = &b.Candidate
	}
}

// fullest returns the latest candidate that serves the most of the watched kinds. Those, at least, can be had together.
func (c *chart) fullest(all rights) (best *release.Candidate) {
	most := 0
	for i := range c.candidates {
		x, n := &c.candidates[i], 0
		for name, a := range all {
			if a.sign == watched && served(x, name) != nil {
				n++
			}
		}
		if n >= most && x.Channel == cmp.Or(c.Given.Channel, release.Standard) && !x.Version.IsPrerelease() {
			best, most = x, n
		}
	}
	return best
}

func (c *chart) hasLine(crd *release.CRD) bool {
	return slices.ContainsFunc(c.Lines, func(l Line) bool { return l.Kind == crd.Kind && l.Group == crd.Group })
}

// require adds what RBAC rules and the bundle show of one kind. A rule names no API version, so the versions
// come from the release that the program was built for. Where that is not known, none is guessed.
func (c *chart) require(crd *release.CRD, a access, fullest *release.Candidate) {
	if c.hasLine(crd) {
		for i := range c.Lines {
			if l := &c.Lines[i]; l.Kind == crd.Kind && l.Group == crd.Group && a.sign != noSign {
				l.because("%s", a)
			}
		}
		return
	}
	if slices.ContainsFunc(c.Given.Resources, func(r release.Resource) bool { return r.Names(crd) && len(r.Versions) > 0 }) {
		return
	}

	l := lineOf(crd)
	if a.sign != noSign {
		l.because("%s", a)
	}
	switch inBundle, inTarget := served(c.bundled, crd.Name), served(c.target, crd.Name); {
	case inBundle != nil:
		l.Versions = inBundle
		l.because("The bundled CRD serves %s", oneOf(inBundle))
	case inTarget != nil:
		l.Versions, l.Optional = inTarget, a.sign != watched
		l.because("%s serves %s", c.target.ID, oneOf(inTarget))
	case c.target != nil && a.sign == covered:
		return
	case c.target != nil:
		l.Optional = true
		l.because("Optional, since %s does not have it. If a setting turns it on, drop optional and add its version: %s.", c.target.ID, c.choices(crd))
	default:
		l.VersionUnknown = true
		l.Optional = a.sign != watched || served(fullest, crd.Name) == nil
		l.because("VERSION UNKNOWN: add the one that the program asks for (releases serve %s). %s", c.choices(crd), c.history(crd))
	}
	if l.Optional && a.sign != watched && (c.target == nil || l.Versions != nil) {
		l.because("Optional, since that does not show that the program needs it to run.")
	}
	c.Lines = append(c.Lines, l)
}

func oneOf(versions []string) string {
	if len(versions) == 1 {
		return "only " + versions[0] + "."
	}
	return strings.Join(versions, ", ") + ". Any one meets this line, so keep only the one that the program asks for."
}

func (c *chart) choices(crd *release.CRD) string { return strings.Join(c.versions(crd), ", ") }

// history says in which releases of the standard channel a kind is.
func (c *chart) history(crd *release.CRD) string {
	var since, until, newest release.Version
	for i := range c.candidates {
		if x := &c.candidates[i]; x.Channel == release.Standard && !x.Version.IsPrerelease() {
			if newest = x.Version; served(x, crd.Name) != nil {
				since, until = cmp.Or(since, x.Version), x.Version
			}
		}
	}
	switch {
	case since.IsZero():
		return "The standard channel has never had it."
	case until != newest:
		return fmt.Sprintf("The standard channel had it from %s to %s.", since, until)
	}
	return fmt.Sprintf("The standard channel has it since %s.", since)
}

// admit adds the gaps that come of what the chart lacks, the widest first.
func (c *chart) admit(hasRules bool) {
	const unprotected = "so a release that lacks what the program asks for may meet this requirement"
	found := c.Gaps
	c.Gaps = nil
	switch b := c.Bundle; {
	case len(b.CRDs) > 0 && b.IsZero() && c.target == nil:
		c.gap("The release that the program was built for: the bundled CRDs are of none in the source. Give it with --min-version.")
	case len(b.CRDs) == 0 && c.target == nil:
		c.gap("The release that the program was built for, %s. The manifests bundle no CRD of this API. "+
			"`helm template` leaves out crds/ unless it is given --include-crds. If the chart has none, give the release with --min-version.", unprotected)
	}
	if hasRules {
		c.gap("Which API version of a kind the program asks for: RBAC names none. Nor does it show a kind that the program can do without.")
	} else {
		c.gap("Which kinds the program watches: no RBAC rule in the manifests names this API.")
	}
	c.gap("The fields that only the program's code reads or writes, and what other values of the chart would turn on.")
	c.Gaps = slices.Concat(c.Gaps, found, c.faults)
}
