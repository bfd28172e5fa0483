// Package api is the JSON API and the metrics. It expects each request to have been let in.
package api

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"dochaul/internal/expr"
	"dochaul/internal/service"
	"dochaul/internal/state"
)

// Unauthorized is the code of a request without the token.
const Unauthorized service.Code = "unauthorized"

//go:embed openapi.yaml
var openAPI []byte

var description = sync.OnceValues(func() (json.RawMessage, error) {
	var document any
	if err := yaml.Load(openAPI, &document); err != nil {
		return nil, err
	}
	return json.Marshal(document)
})

// An endpoint returns the body of its answer.
type endpoint func(r *http.Request) (any, error)

// endpoints has each by its pattern. Those that are posted to answer 202, since the work is done later.
func endpoints(s *service.Service) map[string]endpoint {
	return map[string]endpoint{
		"GET /api/openapi.json": func(*http.Request) (any, error) { return description() },
		"GET /api/jobs": paged(func(r *http.Request, page service.Page) (any, error) {
			return s.Jobs(r.Context(), service.JobQuery{Search: r.FormValue("search"), Page: page})
		}),
		"GET /api/jobs/{name}": func(r *http.Request) (any, error) { return s.Job(r.Context(), r.PathValue("name")) },
		"POST /api/jobs/{name}/runs": func(r *http.Request) (any, error) {
			parameters, err := parametersOf(r)
			if err != nil {
				return nil, err
			}
			return s.Start(r.Context(), r.PathValue("name"), parameters)
		},
		"GET /api/runs": paged(func(r *http.Request, page service.Page) (any, error) {
			return s.Runs(r.Context(), service.RunQuery{Job: r.FormValue("job"), Status: state.Status(r.FormValue("status")), Page: page})
		}),
		"GET /api/runs/{id}": ofRun(func(r *http.Request, id int64) (any, error) { return s.Run(r.Context(), id) }),
		"GET /api/runs/{id}/log": ofRun(func(r *http.Request, id int64) (any, error) {
			lines, err := s.Log(r.Context(), id)
			return map[string]any{"lines": lines}, err
		}),
		"GET /api/runs/{id}/rejects": ofRun(func(r *http.Request, id int64) (any, error) {
			return paged(func(r *http.Request, page service.Page) (any, error) { return s.Rejects(r.Context(), id, page) })(r)
		}),
		"POST /api/runs/{id}/cancel": ofRun(func(r *http.Request, id int64) (any, error) { return s.Cancel(r.Context(), id) }),
		"POST /api/runs/{id}/resume": again(s.Resume),
		"POST /api/runs/{id}/rerun":  again(s.Rerun),
	}
}

// New returns the handler of /api/ and /metrics.
func New(s *service.Service) http.Handler {
	mux, methods := http.NewServeMux(), map[string][]string{}
	for pattern, answer := range endpoints(s) {
		method, path, _ := strings.Cut(pattern, " ")
		mux.Handle(pattern, answer)
		methods[path] = append(methods[path], method)
	}
	for path, allowed := range methods {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			WriteError(w, http.StatusMethodNotAllowed, invalid("", "this takes %s", strings.Join(allowed, " or ")))
		})
	}
	mux.Handle("/api/", endpoint(func(*http.Request) (any, error) {
		return nil, &service.Error{Code: service.NotFound, Message: "there is no such endpoint; /api/openapi.json describes them, and a / in a job's name is written %2F"}
	}))
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", metricsType)
		figures, broken := s.Figures()
		_, _ = w.Write(metrics(figures, broken, s.Settings().Version))
	})
	return mux
}

func (answer endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := answer(r)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		WriteError(w, http.StatusRequestEntityTooLarge, invalid("", "a request may have %d MiB", tooLarge.Limit>>20))
		return
	}
	if err != nil {
		explained := service.Explain(err)
		WriteError(w, explained.Code.Status(), explained)
		return
	}
	status := http.StatusOK
	if run, ok := body.(service.Run); ok {
		status = http.StatusAccepted
		w.Header().Set("Location", fmt.Sprint("/api/runs/", run.ID))
	}
	write(w, status, body)
}

// WriteError answers with an error in the API's form.
func WriteError(w http.ResponseWriter, status int, err *service.Error) {
	write(w, status, map[string]any{"error": err})
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func write(w http.ResponseWriter, status int, body any) {
	text := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(text)
	text.Reset()
	if err := json.NewEncoder(text).Encode(body); err != nil {
		WriteError(w, http.StatusInternalServerError, service.Explain(err))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(text.Len()))
	w.WriteHeader(status)
	_, _ = w.Write(text.Bytes()) // the client has gone
}

func invalid(field, format string, args ...any) *service.Error {
	return &service.Error{Code: service.Invalid, Field: field, Message: fmt.Sprintf(format, args...)}
}

func paged(answer func(*http.Request, service.Page) (any, error)) endpoint {
	return func(r *http.Request) (any, error) {
		page := service.Page{After: r.FormValue("after")}
		if limit := r.FormValue("limit"); limit != "" {
			if page.Limit, _ = strconv.Atoi(limit); page.Limit < 1 {
				return nil, invalid("limit", "limit must be a number from 1 to %d", service.MaxPageSize)
			}
		}
		return answer(r, page)
	}
}

func ofRun(answer func(r *http.Request, id int64) (any, error)) endpoint {
	return func(r *http.Request) (any, error) {
		id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
		if err != nil {
			return nil, &service.Error{Code: service.NotFound, Message: "a run goes by its number, which /api/runs gives as its id"}
		}
		return answer(r, id)
	}
}

func again(queue func(ctx context.Context, id int64, secrets map[string]any) (service.Run, error)) endpoint {
	return ofRun(func(r *http.Request, id int64) (any, error) {
		secrets, err := parametersOf(r)
		if err != nil {
			return nil, err
		}
		return queue(r.Context(), id, secrets)
	})
}

// parametersOf reads a body, which may be empty. An error quotes none of it, since it may hold a secret.
func parametersOf(r *http.Request) (map[string]any, error) {
	text, err := io.ReadAll(r.Body)
	if err != nil || strings.TrimSpace(string(text)) == "" {
		return nil, err
	}
	errShape := invalid("", `the body must be empty, or JSON such as {"parameters": {"day": "2027-01-31"}}`)
	parsed, err := expr.ParseJSON(string(text))
	body, ok := parsed.(*expr.Object)
	if err != nil || !ok {
		return nil, errShape
	}
	parameters := map[string]any{}
	for key, member := range body.All() {
		given, ok := member.(*expr.Object)
		if key != "parameters" || !ok {
			return nil, errShape
		}
		for name, value := range given.All() {
			parameters[name] = value
		}
	}
	return parameters, nil
}
