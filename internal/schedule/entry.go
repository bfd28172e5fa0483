package schedule

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"dochaul/internal/expr"
	"dochaul/internal/pipeline"
	"dochaul/internal/state"
)

// An entry is a pending run.
type entry struct {
	// run is as it is stored, but for an attempt under way, which works on a copy.
	run *state.Run
	request
	// secrets are the values of the request's, which only this process has. So is a draft.
	secrets map[string]any
	draft   *loaded
	// notBefore is on the steady clock.
	notBefore time.Time

	// The rest is for an attempt under way.
	interrupt context.CancelFunc
	turn      int
	began     time.Time
	view      func() pipeline.View
}

// A request is what the history keeps of how a run was asked for. It only gains optional fields.
type request struct {
	// Parameters is an object of those that are not secret, and Secrets names the others.
	Parameters json.RawMessage `json:"parameters,omitempty"`
	Secrets    []string        `json:"secrets,omitempty"`
	// FromWeb is as in pipeline.Options.
	FromWeb bool `json:"fromWeb,omitempty"`
	// Draft says that the definition was never loaded.
	Draft   bool  `json:"draft,omitempty"`
	RerunOf int64 `json:"rerunOf,omitempty"`
	// Resumed says that a user has asked for that, so it also continues a copy that an earlier run left half done.
	Resumed bool `json:"resumed,omitempty"`

	// Fired is when a trigger made the run, and Call which of its pipelines this is.
	Fired  time.Time `json:"fired,omitzero"`
	Zone   string    `json:"zone,omitempty"`
	Call   int       `json:"call,omitempty"`
	Window *window   `json:"window,omitempty"`
	// Problem is why the run has to fail.
	Problem string `json:"problem,omitempty"`
	// Retried counts the tries of a window that have failed.
	Retried int `json:"retried,omitempty"`

	// Supervised says that the run is of a continuous job, in that Version of its definition.
	Supervised bool   `json:"supervised,omitempty"`
	Version    string `json:"version,omitempty"`
	// Halt is the status to end with, once the run has been told to stop.
	Halt state.Status `json:"halt,omitempty"`
}

// A window is one of a trigger's, with the rules that it had then.
type window struct {
	Number    int64         `json:"number"`
	Start     time.Time     `json:"start"`
	End       time.Time     `json:"end"`
	AtOnce    int           `json:"atOnce,omitempty"`
	Retries   int           `json:"retries,omitempty"`
	RetryWait time.Duration `json:"retryWait,omitempty"`
}

func newEntry(id state.JobID, now time.Time) *entry {
	e := &entry{run: &state.Run{Source: id.Path, Target: id.Pipeline, Started: now, Options: map[string][]string{state.RunIDOption: {uuid.NewString()}}}}
	e.markQueued()
	return e
}

// entryOf returns a stored run with its request, or nil if it has none that can be read.
func entryOf(run *state.Run) *entry {
	e := &entry{run: run}
	if json.Unmarshal(run.Request, &e.request) != nil {
		return nil
	}
	return e
}

// markQueued gives the run a fingerprint of its own, so that no other takes its place while it is pending.
func (e *entry) markQueued() {
	run := e.run
	run.Status, run.Pending, run.Ended, run.Fingerprint = state.Queued, true, time.Time{}, "run-"+run.RunID()
}

// series is the fingerprint of a run that has ended. As on the command line, only the latest of equal runs can be resumed.
func (e *entry) series() string {
	var equal any = []any{e.Parameters, e.Secrets}
	if e.Window != nil {
		equal = e.storedWindow()
	}
	text, _ := json.Marshal([]any{e.run.Job(), equal})
	return fmt.Sprintf("served-%.16x", sha256.Sum256(text))
}

func (e *entry) encode() { e.run.Request, _ = json.Marshal(e.request) }

// setParameters refuses values that do not fit the entry's pipeline, and keeps the secret ones apart.
func (e *entry) setParameters(d *loaded, values map[string]any) (err error) {
	names, err := pipeline.Secrets(d.Job, d.report.Pipeline(d.pipeline(e.run.Target)), values)
	if err != nil {
		return err
	}
	public := expr.NewObject()
	e.Parameters, e.Secrets, e.secrets = nil, names, map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if slices.Contains(names, name) {
			e.secrets[name] = values[name]
		} else {
			public.Set(name, values[name])
		}
	}
	if len(values) > len(names) {
		e.Parameters, err = expr.AppendJSON(nil, public)
	}
	return err
}

// public returns the stored parameters.
func (r *request) public() map[string]any {
	values := map[string]any{}
	if parsed, _ := expr.ParseJSON(string(r.Parameters)); parsed != nil {
		if object, ok := parsed.(*expr.Object); ok {
			maps.Insert(values, object.All())
		}
	}
	return values
}
