package site

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/release"
)

const (
	maxResults = 100
	maxQuery   = 200
	// wordsBefore is how many an excerpt has before its match.
	wordsBefore = 6
)

// intoContent matches the steps that a search ignores, also as the API server's messages write them.
var intoContent = regexp.MustCompile(`\[\d*\]|\.\*`)

// How well a word matches a field, the best first.
const (
	isName = iota
	inName
	inText
	inParents
	nowhere
)

func (f *findable) match(word string) int {
	inPath := strings.Contains(f.key, word)
	switch name := f.key[strings.LastIndex(f.key, "."):]; {
	case strings.HasSuffix(f.key, "."+word):
		return isName
	case inPath && strings.Contains(name, word[strings.LastIndex(word, ".")+1:]):
		return inName
	case strings.Contains(f.text, word):
		return inText
	case inPath:
		return inParents
	default:
		return nowhere
	}
}

// matching returns the fields that match every word, the best first. Among equals, those of one CRD come first.
func matching(fields []*findable, words []string, crd string) []*findable {
	var found []*findable
	ranks := map[*findable]int{}
next:
	for _, f := range fields {
		rank := 0
		for _, word := range words {
			match := f.match(word)
			if match == nowhere {
				continue next
			}
			rank += 4 * match
		}
		if f.Absent {
			rank += 2
		}
		if f.crd != crd {
			rank++
		}
		found, ranks[f] = append(found, f), rank
	}
	slices.SortStableFunc(found, func(a, b *findable) int {
		return cmp.Or(cmp.Compare(ranks[a], ranks[b]), cmp.Compare(len(a.path), len(b.path)))
	})
	return found
}

type searchView struct {
	Frame   frame
	Total   int
	Results []result
}

type result struct {
	*findable
	URL           string
	Path, Excerpt []piece
	// Elsewhere is the release that the link of an absent field leads to.
	Elsewhere release.ID
}

func (s *Site) search(w http.ResponseWriter, r *http.Request, in *scope) error {
	if len([]rune(in.at.query)) > maxQuery {
		return &requestError{Status: http.StatusBadRequest, Message: fmt.Sprintf("a search has at most %d characters", maxQuery)}
	}
	e, h := in.entry, in.history
	// A history changes only by the reading of a release.
	key := fmt.Sprintln("fields", e.Path(), len(h.unread), hashOf(in.entries, func(*release.CRD) bool { return true }))
	fields, err := cached(r.Context(), s.cache, key, func(ctx context.Context) ([]*findable, int, error) {
		crds, err := s.load(ctx, e)
		if err != nil {
			return nil, 0, err
		}
		fields, size := findablesOf(h, e, crds)
		return fields, size, nil
	})
	if err != nil {
		return err
	}

	var words, patterns []string
	for word := range strings.FieldsSeq(intoContent.ReplaceAllString(strings.ToLower(in.at.query), "")) {
		if word = strings.Trim(word, "."); word != "" {
			words = append(words, word)
			patterns = append(patterns, strings.ReplaceAll(regexp.QuoteMeta(word), `\.`, `(?:\[\]|\.\*)*\.`))
		}
	}
	view := searchView{Frame: in.frame(in.at.query)}
	if len(words) == 0 {
		return render(w, http.StatusOK, "search.html", view)
	}
	found, pattern := matching(fields, words, in.at.kind), regexp.MustCompile("(?i)"+strings.Join(patterns, "|"))
	view.Total = len(found)
	for _, f := range found[:min(len(found), maxResults)] {
		at := placeIn(e, f.crd, f.apiVersion, f.path)
		if f.Absent {
			at, _ = nearest(h.entries, e, f.crd, "", f.path)
		}
		view.Results = append(view.Results, result{f, at.url(), marked(f.Kind+at.field, pattern), marked(excerpt(f.description, pattern), pattern), at.ID})
	}
	return render(w, http.StatusOK, "search.html", view)
}

// excerpt returns one line of a description, from just before the first match.
func excerpt(description string, pattern *regexp.Regexp) string {
	words := strings.Fields(description)
	if i := slices.IndexFunc(words, pattern.MatchString); i > 2*wordsBefore {
		words = append([]string{"…"}, words[i-wordsBefore:]...)
	}
	return text.Clip(strings.Join(words, " "), 180)
}
