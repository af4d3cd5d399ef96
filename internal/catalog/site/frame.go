package site

import (
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/pkg/release"
)

type link struct {
	Text, URL string
	// Note is shown beside it.
	Note    string
	Current bool
}

// A frame is the navigation around a page. Its switches are links, so they cannot disagree with the page.
type frame struct {
	Title  string
	Export link
	// Entry is nil, and all below it empty, for a page that is not of one candidate.
	Entry                     *catalog.Entry
	Releases, Channels, Kinds []link
	// Kind is that of the CRD which the page is about, if any.
	CRD, Kind, Query string
	// Versions are the API versions of that CRD.
	Versions []link
	Changes  link
}

func (in *scope) frame(title ...string) frame {
	f := frame{Entry: in.entry, Query: in.at.query}
	if in.at.export != "" {
		f.Export = link{Text: in.at.export, URL: place{export: in.at.export}.url()}
		title = append(title, strings.TrimSpace(in.at.export+" "+in.at.Version.String()))
	}
	f.Title = strings.Join(append(title, "crdpm"), " · ")
	if e := in.entry; e != nil {
		f.Releases, f.Channels, f.Kinds = in.releaseLinks(), in.channelLinks(e.Version), kindLinks(e, in.at.kind)
		if c := e.CRD(in.at.kind); c != nil {
			f.CRD, f.Kind = c.Name, c.Kind
		}
		if before := preceding(in.history.candidates(), e.ID); before != e.ID {
			f.Changes = link{Text: "Changes since " + before.Version.String(), URL: diffURL(e.Export, before, e.ID)}
		}
	}
	return f
}

func (in *scope) exports() (names []string) {
	for _, e := range in.all {
		names = append(names, e.Export)
	}
	return slices.Compact(names)
}

func (in *scope) exportLinks() (links []link) {
	for _, name := range in.exports() {
		links = append(links, link{Text: name, URL: place{export: name}.url()})
	}
	return links
}

// releaseLinks lead to the same place in each release: in the same channel, unless the release is known to lack that.
func (in *scope) releaseLinks() (links []link) {
	for _, v := range in.history.versions() {
		id, note := release.ID{Version: v, Channel: in.at.Channel}, ""
		if channels := in.history.channels(v); len(channels) == 0 {
			note = "not read yet"
		} else if channels.Find(in.at.export, id) == nil {
			id.Channel = channels[0].Channel
		}
		links = append(links, link{v.String(), in.at.in(id).url(), note, v == in.at.Version})
	}
	return links
}

func (in *scope) channelLinks(v release.Version) (links []link) {
	for _, e := range in.history.channels(v) {
		links = append(links, link{Text: string(e.Channel), URL: in.at.in(e.ID).url(), Current: e == in.entry})
	}
	return links
}

// kindsOf returns the CRDs that serve a version, by kind.
func kindsOf(e *catalog.Entry) []release.CRD {
	served := slices.DeleteFunc(slices.Clone(e.CRDs), func(c release.CRD) bool { return len(c.Served()) == 0 })
	slices.SortStableFunc(served, func(a, b release.CRD) int { return strings.Compare(strings.ToLower(a.Kind), strings.ToLower(b.Kind)) })
	return served
}

// kindLinks name the group where two kinds have one name.
func kindLinks(e *catalog.Entry, current string) (links []link) {
	kinds := kindsOf(e)
	for i, c := range kinds {
		l := link{Text: c.Kind, URL: placeIn(e, c.Name, "", nil).url(), Current: c.Name == current}
		if i > 0 && kinds[i-1].Kind == c.Kind || i+1 < len(kinds) && kinds[i+1].Kind == c.Kind {
			l.Note = c.Group
		}
		links = append(links, l)
	}
	return links
}
