package site

import (
	"context"
	"net/http"
	"slices"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/pkg/release"
)

// A scope is what one request is about. It is filled as far as the request leads, so that an error's page has navigation too.
type scope struct {
	// given is what the Site was given, and all adds what was read since.
	given, all catalog.Catalog
	unread     []catalog.Unread
	// history is that of the export in the path, if any.
	history history
	// at is the place in that export, and entry is its candidate, if the path names one.
	at    place
	entry *catalog.Entry
	// entries are those whose discovery is below prefix.
	entries catalog.Catalog
	prefix  string
}

func (s *Site) enter(r *http.Request, in *scope) (err error) {
	if in.given, err = s.Catalog(r.Context()); err != nil {
		return err
	}
	if in.all, in.unread, err = s.shelf.beside(in.given); err != nil {
		return err
	}
	export := r.PathValue("export")
	if export == "" {
		in.entries = s.atRoot(in.given)
		return nil
	}
	if len(in.all.Of(export)) == 0 {
		return missing("the export %q is not served here", export).offering("Exports", in.exportLinks())
	}
	in.history, in.at = in.historyOf(export), placeOf(r)
	if r.PathValue("channel") == "" {
		return nil
	}
	if in.entry, err = s.find(r.Context(), in, r.PathValue("release"), r.PathValue("channel")); err != nil {
		return err
	}
	in.at.ID, in.entries, in.prefix = in.entry.ID, catalog.Catalog{in.entry}, in.entry.Path()
	return nil
}

// atRoot goes by what the Site was given, so that the root never changes with what others have asked for.
func (s *Site) atRoot(given catalog.Catalog) catalog.Catalog {
	if s.Together || len(given) == 0 {
		return given
	}
	if first, last := given[0], given[len(given)-1]; first.Export == last.Export && first.Version == last.Version {
		return given[:1]
	}
	return nil
}

func (in *scope) historyOf(export string) history {
	h := history{entries: in.all.Of(export), home: in.given.Of(export).Newest()}
	for _, u := range in.unread {
		if u.Export == export {
			h.unread = append(h.unread, u.Version)
		}
	}
	return h
}

// find returns a candidate of the scope's export, which it reads if need be. Without a channel, that is the release's first.
func (s *Site) find(ctx context.Context, in *scope, versionText, channel string) (*catalog.Entry, error) {
	export := in.at.export
	version, _ := release.ParseVersion(versionText) // No release has the zero Version.
	if i := slices.IndexFunc(in.unread, func(u catalog.Unread) bool { return u.Export == export && u.Version == version }); i >= 0 {
		u := in.unread[i]
		_, err := cached(ctx, s.cache, "release "+export+" "+version.String(), func(ctx context.Context) (bool, int, error) {
			return true, 0, s.shelf.take(ctx, u)
		})
		if err != nil {
			return nil, err
		}
		if in.all, in.unread, err = s.shelf.beside(in.given); err != nil {
			return nil, err
		}
		in.history = in.historyOf(export)
	}
	channels := in.history.channels(version)
	if len(channels) == 0 {
		return nil, missing("no release %q of %s is served here", versionText, export).offering("Releases", in.releaseLinks())
	}
	for _, e := range channels {
		if channel == "" || string(e.Channel) == channel {
			return e, nil
		}
	}
	return nil, missing("no channel %q of %s %s is served here", channel, export, version).offering("Channels", in.channelLinks(version))
}
