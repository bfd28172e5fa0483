// Package console is the pages of dochaul serve. They are rendered on the server, call only
// package service, and leave it to package web to decide who may see them.
package console

import (
	"bytes"
	"embed"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"dochaul/internal/service"
)

//go:embed templates static
var embedded embed.FS

// How many seconds pass between the updates of a page on which something moves, and of one on which something may start.
const (
	whileActive = 1
	whileIdle   = 5
)

// A Console serves the pages.
type Console struct {
	service   *service.Service
	log       *slog.Logger
	routes    *http.ServeMux
	templates func() (*template.Template, error)
}

// New returns the console of a service.
func New(s *service.Service, log *slog.Logger) *Console {
	c := &Console{service: s, log: log, routes: http.NewServeMux()}
	kept := &rows{execute: c.text}
	lists := template.FuncMap{"runRows": kept.runs, "triggerRows": kept.triggers, "jobRows": kept.jobs}
	c.templates = sync.OnceValues(func() (*template.Template, error) {
		return template.New("").Funcs(functions()).Funcs(lists).ParseFS(embedded, "templates/*.html")
	})
	for pattern, h := range map[string]handler{
		"GET /{$}":                        c.overview,
		"GET /jobs":                       c.jobs,
		"GET /jobs/{name}":                c.job,
		"POST /jobs/{name}":               c.startJob,
		"POST /jobs/{name}/triggers":      c.switchTrigger,
		"GET /runs":                       c.runs,
		"GET /runs/{id}":                  c.run,
		"POST /runs/{id}/cancel":          actOnRun(c.cancel),
		"POST /runs/{id}/resume":          actOnRun(s.Resume),
		"POST /runs/{id}/rerun":           actOnRun(s.Rerun),
		"GET /connections":                c.connections,
		"GET /connections/{name}":         c.connection,
		"POST /connections/{name}/delete": c.deleteConnection,
		"GET /connections/{name}/edit":    c.editConnection,
		"POST /connections/{name}/edit":   c.editConnection,
		"GET /add-connection":             c.editConnection,
		"POST /add-connection":            c.editConnection,
		"GET /copy":                       c.wizard,
		"POST /copy":                      c.wizard,
		"/":                               notFound,
	} {
		c.routes.Handle(pattern, c.serve(h))
	}
	c.routes.HandleFunc("GET /static/{version}/{name}", serveAsset)
	return c
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) { c.routes.ServeHTTP(w, r) }

// A handler answers with a page, or with an error that is shown in its place.
type handler func(r *http.Request) (page, error)

// A page is a template with its data, or else a redirect.
type page struct {
	template string
	data     any
	redirect string

	// Section is the entry of the menu that it belongs to.
	Title, Section string
	// Every is the seconds between its updates, or 0 for none.
	Every int
}

func goTo(address string) page { return page{redirect: address} }

func (c *Console) serve(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := r.ParseForm(); err != nil {
			c.fail(w, r, &service.Error{Code: service.Invalid, Message: "the form is too large, or cannot be read"})
			return
		}
		switch p, err := h(r); {
		case err != nil:
			c.fail(w, r, err)
		case p.redirect != "":
			http.Redirect(w, r, p.redirect, http.StatusSeeOther)
		default:
			c.render(w, r, http.StatusOK, p)
		}
	}
}

// render puts a page's content in the layout.
func (c *Console) render(w http.ResponseWriter, r *http.Request, status int, p page) {
	content, err := c.text(p.template+".html", p.data)
	if err != nil {
		c.cannotShow(w, err)
		return
	}
	c.write(w, status, "layout.html", struct {
		page
		Address, Assets string
		Content         template.HTML
	}{p, r.URL.RequestURI(), assetsPath(), template.HTML(content)})
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// execute lends all that a template gives to use, unless it fails.
func (c *Console) execute(name string, data any, use func(html []byte)) error {
	html := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(html)
	html.Reset()
	templates, err := c.templates()
	if err == nil {
		err = templates.ExecuteTemplate(html, name, data)
	}
	if err == nil {
		use(html.Bytes())
	}
	return err
}

func (c *Console) text(name string, data any) (text string, err error) {
	err = c.execute(name, data, func(html []byte) { text = string(html) })
	return text, err
}

func (c *Console) write(w http.ResponseWriter, status int, name string, data any) {
	err := c.execute(name, data, func(html []byte) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Length", strconv.Itoa(len(html)))
		w.WriteHeader(status)
		_, _ = w.Write(html)
	})
	if err != nil {
		c.cannotShow(w, err)
	}
}

func (c *Console) cannotShow(w http.ResponseWriter, err error) {
	c.log.Error("cannot show a page", "error", err)
	http.Error(w, "This page cannot be shown. The server's log says why.", http.StatusInternalServerError)
}

func (c *Console) fail(w http.ResponseWriter, r *http.Request, err error) {
	problem, title := service.Explain(err), "That did not work"
	if problem.Code == service.NotFound {
		title = "Not found"
	}
	c.render(w, r, problem.Code.Status(), page{template: "error", Title: title, data: struct{ Title, Message string }{title, problem.Message}})
}

func notFound(r *http.Request) (page, error) {
	return page{}, &service.Error{Code: service.NotFound, Message: "there is no page at " + r.URL.Path}
}

// A result is what part of a page shows, or why it cannot.
type result[T any] struct {
	Value   T
	Problem *service.Error
}

func try[T any](value T, err error) *result[T] { return &result[T]{value, explain(err)} }

func explain(err error) *service.Error {
	if err == nil {
		return nil
	}
	return service.Explain(err)
}

// A pager has the addresses of a list's first and next page, where those are others.
type pager struct{ First, Next string }

func pageOf(r *http.Request) service.Page { return service.Page{After: r.Form.Get("after")} }

func pagerOf(r *http.Request, next string) (p pager) {
	query := r.URL.Query()
	address := func() string {
		return (&url.URL{Path: r.URL.Path, RawPath: r.URL.RawPath, RawQuery: query.Encode()}).String()
	}
	if query.Has("after") {
		query.Del("after")
		p.First = address()
	}
	if next != "" {
		query.Set("after", next)
		p.Next = address()
	}
	return p
}
