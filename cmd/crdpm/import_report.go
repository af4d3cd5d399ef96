package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/catalog/changelog"
	"github.com/crdpm/crdpm/internal/source/importer"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

func (a *app) noteImport(done, total int, tag *importer.Outcome, dryRun bool) {
	if tag == nil {
		a.note("Fetching %s", text.Count(total, "tag"))
		return
	}
	a.note("[%d/%d] %s %s", done, total, tag.Tag, importedTagOf(tag).Result.word(dryRun))
	for _, b := range tag.Breaks {
		a.note("Warning: %s from %s to %s; see `crdpm diff`", text.Count(len(changelog.Merge(b.Changes)), "breaking change"), b.From, b.To)
	}
}

type imported struct {
	Reference string        `json:"reference"`
	DryRun    bool          `json:"dryRun"`
	Tags      []importedTag `json:"tags"`
}

type importedTag struct {
	Tag      string                     `json:"tag"`
	Commit   string                     `json:"commit"`
	Version  release.Version            `json:"version"`
	Result   tagResult                  `json:"result"`
	Reason   string                     `json:"reason,omitempty"`
	Digest   string                     `json:"digest,omitempty"`
	Channels []string                   `json:"channels,omitempty"`
	Paths    map[release.Channel]string `json:"paths,omitempty"`
	Breaks   []registry.Break           `json:"breaks,omitempty"`
}

type tagResult string

const (
	tagImported tagResult = "imported"
	tagSkipped  tagResult = "skipped"
	tagFailed   tagResult = "failed"
)

func (r tagResult) word(dryRun bool) string {
	if dryRun && r == tagImported {
		return "importable"
	}
	return string(r)
}

func importedTagOf(tag *importer.Outcome) importedTag {
	t := importedTag{Tag: tag.Tag, Commit: tag.Commit, Version: tag.Version, Result: tagImported, Paths: tag.Paths, Breaks: tag.Breaks}
	if tag.Err != nil {
		if t.Result, t.Reason = tagFailed, tag.Err.Error(); tag.PassedOver() {
			t.Result = tagSkipped
		}
		return t
	}
	if tag.Existed {
		t.Result, t.Reason = tagSkipped, "published already"
	}
	t.Digest, t.Channels = tag.Release.Digest, listingOf(tag.Release).Channels
	return t
}

func (t importedTag) isExperimental() bool {
	return slices.Contains(t.Channels, string(release.Experimental))
}

// detail is why a tag was not imported, or where its CRDs were found.
func (t importedTag) detail() string {
	if t.Reason != "" {
		return strings.Join(strings.Fields(t.Reason), " ")
	}
	var paths []string
	for _, channel := range t.Channels {
		paths = append(paths, t.Paths[release.Channel(channel)])
	}
	detail := "from " + cmp.Or(strings.Join(paths, ", "), "the chart")
	if len(t.Breaks) > 0 {
		detail += "; breaking"
	}
	return detail
}

func (r imported) count(result tagResult) (n int) {
	for _, tag := range r.Tags {
		if tag.Result == result {
			n++
		}
	}
	return n
}

func tellImported(p *page, r imported) {
	rows := [][]string{{"TAG", "RESULT", "CHANNELS", "DETAIL"}}
	for _, t := range r.Tags {
		rows = append(rows, []string{t.Tag, t.Result.word(r.DryRun), strings.Join(t.Channels, ", "), t.detail()})
	}
	p.table("", rows)
	p.gap()
	p.line("%s: %d %s, %d skipped, %d failed",
		r.Reference, r.count(tagImported), tagImported.word(r.DryRun), r.count(tagSkipped), r.count(tagFailed))
}
