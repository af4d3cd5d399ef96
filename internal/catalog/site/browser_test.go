package site

import (
	"context"
	"errors"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/test/testbrowser"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/release"
)

const (
	script = `<script>document.title = 'ran'</script><img src=x onerror="document.title = 'ran'">`
	long   = "aVeryLongNameThatHasNoPlaceAtWhichALineCouldBeBrokenOnAScreenAsNarrowAsThatOfAPhone"

	old, now  = "/exports/shop/v1.0.0/standard", "/exports/shop/v1.2.0/standard"
	routes    = "?kind=routes.example.com&version=v1"
	timeouts  = "&field=.spec.rules[].timeouts"
	changes   = "/exports/shop/diff?from=v1.0.0/standard&to=v1.2.0/standard"
	address   = "location.pathname + location.search"
	status    = `performance.getEntriesByType("navigation")[0].responseStatus`
	focused   = `document.activeElement.innerText.split(/\s/)[0]`
	targetRow = ".tree .target"
)

// shop has three releases. Route's v1 gains timeouts in v1.1.0, which v1beta1 always had, and loses legacy in v1.2.0.
// Only the experimental channel has retry and the kind Tunnel.
func shop(t *testing.T) catalog.Catalog {
	const (
		timeouts = `timeouts: {type: object, description: "How long to wait.", properties: {request: {type: string}}},`
		retry    = `retry: {type: object, properties: {attempts: {type: integer}}},`
		legacy   = `legacy: {type: string},`
	)
	hostile := `'` + strings.ReplaceAll(script, `'`, `''`) + `'`
	spec := func(own, ofRule string) string {
		return `{type: object, properties: {` + own + `rules: {type: array, items: {type: object, properties: {` + ofRule + `name: {type: string}}}},
			backend: {type: object, oneOf: [{required: [host]}, {required: [url]}], properties: {host: {type: string}, url: {type: string}}}}}`
	}
	entry := func(minor uint64, channel release.Channel, own, ofRule string, more ...*testcrd.CRD) *catalog.Entry {
		beta := testcrd.WithSpec("v1beta1", spec("", timeouts))
		beta.Deprecated, beta.DeprecationWarning = true, new("Move to v1 before spring.")
		crds := append([]*testcrd.CRD{testcrd.New("example.com", "Route", testcrd.WithSpec("v1", spec(own, ofRule)), beta),
			testcrd.New("example.com", "Gate", testcrd.Version("v1", "port", "drainTimeouts"))}, more...)
		return catalog.Loaded("shop", release.ID{Version: release.NewVersion(1, minor, 0), Channel: channel}, release.Terms{}, testcrd.Bundle(t, crds...).CRDs)
	}
	odd := long + `: {type: string, pattern: ` + long + `, description: ` + hostile + `, enum: [` + hostile + `]}, ` + hostile + `: {type: object, properties: {inner: {type: string}}},`
	return catalog.Catalog{
		entry(0, release.Standard, legacy+long+": {type: string},", ""),
		entry(1, release.Standard, legacy, timeouts),
		entry(2, release.Standard, odd, timeouts),
		entry(2, release.Experimental, odd, timeouts+retry, testcrd.New("example.com", "Tunnel", testcrd.Version("v1", "peer"))),
	}
}

func served(t *testing.T, s *Site) string {
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return server.URL
}

func TestInABrowser(t *testing.T) {
	browser, site := testbrowser.Start(t), served(t, siteOf(0, shop(t)...))
	job := func(name, start string, do func(*testbrowser.Page)) {
		t.Run(name, func(t *testing.T) { do(browser.Open(t, site+start)) })
	}

	job("search every kind, and open a match in its place", "/", func(p *testbrowser.Page) {
		p.Click("[type=search]", "")
		p.Type("timeouts")
		p.Press("Enter")
		p.Want(`shown(".results code").map(e => e.innerText)`, "Route.spec.rules[].timeouts,Gate.spec.drainTimeouts,Route.spec.rules[].timeouts.request")
		p.Click(".results a", "")
		p.Want(address, now+routes+timeouts)
		p.Shows(targetRow, "timeouts")
		p.Shows(".tree summary > code", "backend", "name", "request")
	})
	job("search for a path", now, func(p *testbrowser.Page) {
		for _, path := range []string{"spec.rules.timeouts", ".spec.rules[0].timeouts", "route.spec.rules[].timeouts", "route+how+long"} {
			p.Go(site + now + "?q=" + path)
			p.Want(`shown(".results code")[0].innerText`, "Route.spec.rules[].timeouts")
		}
	})
	job("search finds what only another channel has", now+"?q=peer", func(p *testbrowser.Page) {
		p.Click(".results a", "not here")
		p.Want(address, "/exports/shop/v1.2.0/experimental?kind=tunnels.example.com&version=v1&field=.spec.peer")
	})
	job("an opened field has an address, which the switches keep", now+routes, func(p *testbrowser.Page) {
		p.Want(`document.querySelector('[data-path$=timeouts]')`, "null") // What is closed is not sent.
		p.Click("summary", "rules")
		p.Click("summary", "timeouts")
		p.Shows(".tree summary > code", "request")
		p.Want(address, now+routes+timeouts)
		p.Click(".channels a", "experimental")
		p.Want(address, "/exports/shop/v1.2.0/experimental"+routes+timeouts)
		p.Click(".releases summary", "")
		p.Click(".releases a", "v1.1.0")
		p.Want(address, "/exports/shop/v1.1.0/standard"+routes+timeouts)
		p.Shows(targetRow, "timeouts")

		p.Click(".releases summary", "")
		p.Click(".releases a", "v1.0.0")
		p.Shows(".notice", "v1 of v1.0.0 (standard) does not have .spec.rules[].timeouts")
		p.Click(".notice a", "")
		p.Want(address, "/exports/shop/v1.1.0/standard"+routes+timeouts)
	})
	job("a link scrolls to its field, with a warning still in sight", now, func(p *testbrowser.Page) {
		p.Resize(390, 400)
		p.Go(site + now + "?kind=route&version=v1beta1&field=spec.rules.timeouts.request")
		p.Want(focused, "request")
		const uncovered = `e => (box => e.contains(document.elementFromPoint(box.x + 20, box.y + 10)))(e.getBoundingClientRect())`
		p.Want(`[scrollY > 0, ...shown(".target, .notice").map(`+uncovered+`)]`, "true,true,true")
	})
	job("a field that is not here leads to where it is", now+routes, func(p *testbrowser.Page) {
		p.Shows(".absent", "legacy not here removed in v1.2.0")
		p.Click(".absent", "legacy")
		p.Want(address, "/exports/shop/v1.1.0/standard"+routes+"&field=.spec.legacy")
	})
	job("a change leads to a release that has the field", changes, func(p *testbrowser.Page) {
		p.Click(".change", ".spec.legacy")
		p.Want(address, old+routes+"&field=.spec.legacy")
		p.Back()
		p.Click(".more summary", "safe")
		p.Click(".change", ".spec.rules[].timeouts")
		p.Want(address, now+routes+timeouts)
	})
	job("a history is that of the version shown", now+routes+timeouts, func(p *testbrowser.Page) {
		const history = `[data-path$=timeouts] > .about`
		p.Shows(history, "standard since v1.1.0")
		p.Shows(targetRow, "since v1.1.0")
		p.Want(`shown(".notice").length`, "0")
		p.Click(".versions a", "v1beta1")
		p.Shows(".notice", "Deprecated. Move to v1 before spring.")
		p.Shows("header [aria-current]", "v1beta1 deprecated")
		p.Shows(history, "standard since v1.0.0")
		p.Want(`shown(".absent").length`, "0")
		p.Click("summary", "backend")
		p.Shows(".about", "exactly one (oneOf): has host | has url")
	})
	job("wrong addresses have navigation", now, func(p *testbrowser.Page) {
		for path, offered := range map[string]string{
			now + "?kind=nope":                  "Gate Route",
			now + "?kind=tunnel":                "v1.2.0 (experimental)",
			now + "?kind=route&version=v9":      "v1 v1beta1",
			now + "?kind=route&field=spec.nope": "All fields of Route",
			"/exports/shop/v1.0.0/experimental": "standard",
			"/exports/shop/v9.0.0":              "v1.2.0 v1.1.0 v1.0.0",
			"/exports/shop/diff?from=nope":      "v1.2.0 v1.1.0 v1.0.0",
			"/exports/nope":                     "shop",
			"/nope":                             "shop",
		} {
			p.Go(site + path)
			p.Want(status, "404")
			p.Shows("main .chips", offered)
			p.Shows("header", "crdpm")
		}
		p.Click("main a", "")
		p.Want(status, "200")
	})
	job("short addresses lead somewhere", "/exports/shop", func(p *testbrowser.Page) {
		p.Shows("main", "v1.2.0", "changes since v1.0.0")
		p.Go(site + "/exports/shop/1.2.0/")
		p.Want(address, now)
		p.Shows(".cards", "Gate", "Route")
		p.Go(site + "/exports/shop/diff")
		p.Shows("h1", "from v1.1.0 (standard) to v1.2.0 (standard)")
	})
	job("controls agree with the page after Back", changes, func(p *testbrowser.Page) {
		p.Eval(`document.querySelector("[name=from]").focus()`)
		p.Press("ArrowUp", "Tab", "Tab", "Enter")
		p.Shows("h1", "from v1.1.0")
		p.Back()
		p.Shows("h1", "from v1.0.0")
		p.Want(`document.querySelector("[name=from]").value`, "v1.0.0/standard")

		p.Go(site + now + "?q=port")
		p.Press("/")
		p.Type("backend")
		p.Press("Enter")
		p.Shows("h1", "backend")
		p.Click(".releases summary", "")
		p.Click(".releases a", "v1.0.0")
		p.Want(address, old+"?q=backend")
		p.Back()
		p.Want(address, now+"?q=backend")
		p.Want(`shown(".menu[open]").length`, "0")
		p.Back()
		p.Shows("h1", "port")
		p.Want(`document.querySelector("[name=q]").value`, "port")
	})
	job("by keyboard", now, func(p *testbrowser.Page) {
		p.Press("/")
		p.Type("spec.rules")
		p.Press("Enter")
		p.Shows("h1", "results")
		p.Press("/", "ArrowDown", "Enter")
		p.Want(focused, "rules")
		p.Press("ArrowRight", "ArrowDown", "ArrowDown", "ArrowRight")
		p.Shows(".tree summary > code", "request")
		p.Want(address, now+routes+timeouts)
		p.Press("ArrowDown")
		p.Want(focused, "request")
		p.Press("ArrowLeft", "ArrowLeft")
		p.Want(focused, "timeouts")
		p.Want(`shown("summary", "request").length`, "0")

		p.Go(site + now + routes)
		p.Press("Tab", "Tab", "Tab", "Tab", "Enter", "ArrowDown", "Escape")
		p.Want(`shown(".menu[open]").length + document.activeElement.tagName`, "0SUMMARY")
		p.Press("Enter", "ArrowDown", "ArrowDown", "ArrowDown", "Enter")
		p.Want(address, old+routes)
		p.Press("Tab", "Enter")
		p.Want("document.activeElement.tagName", "MAIN")
		p.Press("ArrowDown")
		p.Want(focused, "spec")
	})
	job("pages fit a phone, and what a CRD says stays text", now+routes, func(p *testbrowser.Page) {
		p.Click(".parent > summary", "<script>")
		p.Shows(".tree summary > code", "inner")
		p.Resize(390, 800)
		for path, text := range map[string]string{
			"/": "Route", now: "Route", changes: "<script>", now + routes + "&field=.spec." + long: script,
			now + "?q=%3Cscript%3E": script, now + "?kind=%3Cimg+src%3E" + long: "<img src>",
		} {
			p.Go(site + path)
			p.Shows("main", text)
			p.Want(`document.querySelectorAll("main script, img").length`, "0")
			for _, open := range []string{"details:not(.menu)", ".menu.releases", ".menu.narrow"} {
				p.Eval(`document.querySelectorAll("` + open + `").forEach(e => e.open = true)`)
				p.Want("document.documentElement.scrollWidth - document.documentElement.clientWidth", "0")
			}
		}
		p.Go(site + now)
		p.Click(".narrow summary", "")
		p.Click(".narrow a", "Gate")
		p.Shows("h1", "Gate")
	})

	t.Run("releases are read on demand", func(t *testing.T) {
		var (
			all    = shop(t)
			reads  atomic.Int32
			down   atomic.Bool
			unread []catalog.Unread
		)
		for version, entries := range map[release.Version]catalog.Catalog{all[0].Version: all[:1], all[1].Version: all[1:2], release.NewVersion(0, 1, 0): nil} {
			unread = append(unread, catalog.Unread{Export: "shop", Version: version, Read: func(context.Context) ([]*catalog.Entry, error) {
				if down.Load() {
					return nil, errors.New("the secret host is down")
				}
				reads.Add(1)
				return entries, nil
			}})
		}
		given := func(context.Context) (catalog.Catalog, error) { return all[2:], nil }
		site := served(t, New(Options{Catalog: given, Unread: unread, Warn: func(error) {}}))
		p := browser.Open(t, site+now+routes+timeouts)
		p.Shows(".unread", "leave out 3 of 4 releases")
		p.Want(`shown("main", "since").length`, "0")

		down.Store(true)
		p.Click(".unread button", "")
		p.Shows(".unread", "None could be read")
		p.Go(site + old)
		p.Want(status+` + " " + shown("main", "secret").length`, "500 0")
		down.Store(false)
		p.Go(site + old + routes)
		p.Go(site + now + routes + timeouts)
		p.Shows(targetRow, "since v1.2.0 or earlier")
		p.Click(".unread button", "")
		p.Shows(targetRow, "since v1.1.0")
		p.Want(`shown(".unread").length + shown("main", "or earlier").length`, "0")
		if reads.Load() != 3 {
			t.Errorf("read %d releases, want each of 3 once", reads.Load())
		}
	})
}
