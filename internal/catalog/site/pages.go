package site

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"sync"

	"github.com/crdpm/crdpm/internal/text"
)

//go:embed page
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	funcs := template.FuncMap{"count": text.Count, "teaser": teaser, "quoted": quoted}
	return template.Must(template.New("").Funcs(funcs).ParseFS(files, "page/*.html"))
})

// render sends a page whole, or not at all.
func render[T any](w http.ResponseWriter, status int, name string, data T) error {
	var page bytes.Buffer
	if err := templates().ExecuteTemplate(&page, name, data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // The client may have gone.
	return nil
}

func fromBrowser(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), "text/html") }

// A requestError is one that a client may read, with where it can go instead.
type requestError struct {
	Status  int
	Message string
	Offers  []offer
}

type offer struct {
	Heading string
	Links   []link
}

func missing(format string, args ...any) *requestError {
	return &requestError{Status: http.StatusNotFound, Message: fmt.Sprintf(format, args...)}
}

func (e *requestError) Error() string { return e.Message }

func (e *requestError) offering(heading string, links []link) *requestError {
	if len(links) > 0 {
		e.Offers = append(e.Offers, offer{heading, links})
	}
	return e
}

// send gives a browser a page, and anything else text.
func (e *requestError) send(w http.ResponseWriter, r *http.Request, in *scope) {
	type view struct {
		Frame   frame
		Heading string
		Error   *requestError
	}
	heading := http.StatusText(e.Status)
	if fromBrowser(r) && render(w, e.Status, "error.html", view{in.frame(heading), heading, e}) == nil {
		return
	}
	message := e.Message
	for _, o := range e.Offers {
		names := make([]string, len(o.Links))
		for i, l := range o.Links {
			names[i] = l.Text
		}
		message += "\n" + o.Heading + ": " + text.List(names, 50)
	}
	http.Error(w, message, e.Status)
}
