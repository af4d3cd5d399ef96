package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/catalog/usage"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
)

const (
	// resourcesPerRequirement is the most that an APIRequirement may list.
	resourcesPerRequirement = 128
	commentWidth            = 110
	longestComment          = 1000
	givenByFlag             = "Given by a flag."
)

// printDraft prints a requirement with what a draft adds to it, and the evidence as comments.
// A draft that is too long for one requirement makes several.
func (a *app) printDraft(r v1alpha1.APIRequirement, d *usage.Draft, candidates []release.Candidate) error {
	var evidence [][]string
	for range r.Spec.Resources {
		evidence = append(evidence, []string{givenByFlag})
	}
	for _, l := range d.Lines {
		r.Spec.Resources, evidence = append(r.Spec.Resources, l.RequiredResource), append(evidence, l.Evidence)
	}
	r.Spec.MinVersion, r.Spec.Channel = cmp.Or(r.Spec.MinVersion, d.MinVersion.Value), cmp.Or(r.Spec.Channel, d.Channel.Value)
	need, err := kinds.ParseNeed(&r.Spec)
	if err != nil {
		return err
	}
	parts := split(r)
	if err := (cluster.Objects{Requirements: parts}).Validate(); err != nil {
		return err
	}
	var plain, out bytes.Buffer
	for i := range parts {
		if err := writeManifests(&plain, &parts[i]); err != nil {
			return err
		}
	}

	for line := range strings.Lines(plain.String()) {
		switch {
		case out.Len() == len("---\n"):
			a.preface(&out, d, need, candidates)
		case strings.HasPrefix(line, "  minVersion: "):
			comment(&out, "  # ", "  # ", cmp.Or(d.MinVersion.Evidence, givenByFlag))
		case strings.HasPrefix(line, "  channel: "):
			comment(&out, "  # ", "  # ", cmp.Or(d.Channel.Evidence, givenByFlag))
		case strings.HasPrefix(line, "  - "):
			for _, sentence := range evidence[0] {
				comment(&out, "  # ", "  # ", sentence)
			}
			evidence = evidence[1:]
		}
		out.WriteString(line)
	}
	_, err = out.WriteTo(a.stdout)
	return err
}

func split(r v1alpha1.APIRequirement) (parts []v1alpha1.APIRequirement) {
	if len(r.Spec.Resources) == 0 {
		return []v1alpha1.APIRequirement{r}
	}
	for resources := range slices.Chunk(r.Spec.Resources, resourcesPerRequirement) {
		part := r
		if part.Spec.Resources = resources; parts != nil {
			part.Name = fmt.Sprintf("%s-%d", r.Name, len(parts)+1)
		}
		parts = append(parts, part)
	}
	return parts
}

// preface says what the draft leaves open. Since kubectl drops comments, stderr points to them.
func (a *app) preface(w io.Writer, d *usage.Draft, need release.Need, candidates []release.Candidate) {
	comment(w, "# ", "# ", "A draft, which protects only what it lists. crdpm could not know:")
	for _, gap := range slices.Concat(d.Failures, d.Gaps) {
		comment(w, "# - ", "#   ", gap)
	}
	for _, failure := range d.Failures {
		a.note("Warning: %s", failure)
	}
	if lowest := usage.Lowest(need, candidates); lowest != nil {
		comment(w, "# ", "# ", "As it stands, it is first met by "+strings.Join(text.Strings(lowest), " and by ")+".")
	} else if candidates != nil {
		comment(w, "# ", "# ", "As it stands, NO RELEASE in the source meets it.")
		a.note("Warning: no release in the source meets this requirement.")
	}
	var open []string
	for _, l := range d.Lines {
		if l.VersionUnknown {
			open = append(open, l.Kind)
		}
	}
	if open != nil {
		a.note("Warning: the requirement is incomplete: nothing tells the API version of %s. Its comments say what to do.", text.List(open, 5))
	} else {
		a.note("This is a draft. Its comments say what crdpm could not know.")
	}
}

// comment writes a sentence in lines of a YAML comment. Nothing in it can end the comment, steer
// a terminal, or be taken for a template's action once the output is in a chart.
func comment(w io.Writer, lead, indent, sentence string) {
	line := lead
	for i, word := range strings.Fields(strings.ReplaceAll(text.Line(text.Clip(sentence, longestComment)), "{", `\x7b`)) {
		if i > 0 && len(line)+len(word) >= commentWidth {
			fmt.Fprintln(w, line)
			line = indent
		} else if i > 0 {
			line += " "
		}
		line += word
	}
	fmt.Fprintln(w, line)
}
