package job

import (
	"fmt"
	"strings"
	"time"

	"dochaul/internal/expr"
)

// A Job is what a job file, or a definition in another tool's dialect, asks for. A job
// file can say all that a Job can hold. Names are compared without regard to case.
type Job struct {
	Name string
	// Confined says that it was written through the web, so that a resolver's Fence holds for all of it.
	Confined    bool
	Connections []*Connection
	// Globals are what pipeline().globalParameters has.
	Globals   []Parameter
	Pipelines []*Pipeline
	Triggers  []*Trigger
	// Files are the definitions that its steps and triggers run by their paths.
	Files []string
	// Problems are those that belong to no pipeline, and keep none from running.
	Problems []Problem
}

// A Place is where something is written. Line and Column count from 1, and are 0 if unknown.
type Place struct {
	File         string
	Line, Column int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// A Problem keeps something from running.
type Problem struct {
	Place
	// Text names the step or whatever else has it, and holds no secret.
	Text string
	// Wrong says that the definition is at fault. Otherwise it asks for what dochaul does not support.
	Wrong bool
}

func (p Problem) String() string { return strings.TrimPrefix(p.Place.String()+": "+p.Text, ": ") }

// A Connection is one that a job defines. One that the user defines with the same name takes its
// place, even if that is to another kind of store.
type Connection struct {
	Name string
	// Value gives a connection string as --connection takes it. Only the marks such as ${env:X} that
	// are written out in it are filled in. It is zero if the user has to define the connection.
	Value expr.Template
	// SameAs, in the place of Value, gives the name of one of the user's connections.
	SameAs expr.Template
	// Example is the value to suggest if it has neither, with a word in capitals for what is missing.
	Example string
	// Secret says that Value has a secret written out in it, so that only Example may be shown.
	Secret bool
	// Database is that of a document store. It applies to the user's connection too.
	Database expr.Template
	// Runtime names the self-hosted one that can reach the store, if it needs one. It applies to the user's connection too.
	Runtime string
	// Parameters are what linkedService() has in Value and Database.
	Parameters []Parameter
	Place
}

// A Parameter is also a variable.
type Parameter struct {
	Name string
	Type Type
	// Default is a value of package expr. A parameter without one has to be given if it is used.
	Default any
}

// A Type is that of a parameter. The empty one takes any value.
type Type string

// The types. A Secret is a string that is never shown or stored. Dated is a
// string in which scheduling expressions, such as $bizdate, stand for dates.
const (
	String Type = "string"
	Int    Type = "int"
	Float  Type = "float"
	Bool   Type = "bool"
	Array  Type = "array"
	Object Type = "object"
	Secret Type = "secret"
	Dated  Type = "dated"
)

// NeedsTime reports whether the parameter's default depends on when the run is scheduled.
func (p Parameter) NeedsTime() bool {
	text, _ := p.Default.(string)
	filled, _ := expr.FillDates(text, time.Time{})
	return p.Type == Dated && filled != text
}

// A Pipeline is steps that run together.
type Pipeline struct {
	Name                  string
	Parameters, Variables []Parameter
	// Confined is for one that was included from a confined job.
	Confined bool
	// Concurrency caps the runs at one time. It is 0 if the definition does not say.
	Concurrency int
	Steps       []*Step
	// Zone is that of Dated values, as java.Zone names it, unless a trigger or a caller has one.
	Zone string
	// Inner says that it is there for others to run, and is only chosen by its name.
	Inner bool
	// Problems are those that its dialect found. With any, Steps need not be whole.
	Problems []Problem
	Place
}

// A Step starts when all that it comes After have ended as it wants, and is skipped if they
// cannot. A list of steps succeeds if each one that nothing comes after does, where a
// skipped one is judged by those that it came after.
type Step struct {
	Name   string
	After  []Dependency
	Action Action
	// Retries counts the tries after the first. Timeout is for each, and 0 is none.
	Retries            int
	RetryWait, Timeout time.Duration
	// Inactive is the outcome of a step that is not to be run.
	Inactive Outcome
	// Secure keeps its input and output out of all that is shown or stored.
	Secure bool
	Place
}

// A Dependency is met by any of its outcomes.
type Dependency struct {
	Step string
	On   []Outcome
}

// An Outcome is how a step ended.
type Outcome string

// The outcomes, as activity().status spells them.
const (
	Succeeded Outcome = "Succeeded"
	Failed    Outcome = "Failed"
	Skipped   Outcome = "Skipped"
)

// Find returns the first of some things that has a name, exactly or else in another letter case.
func Find[T any](things []T, name string, nameOf func(T) string) (found T, ok bool) {
	for _, thing := range things {
		switch other := nameOf(thing); {
		case other == name:
			return thing, true
		case !ok && strings.EqualFold(other, name):
			found, ok = thing, true
		}
	}
	return found, ok
}

// Pipeline returns nil if the job has none with that name.
func (j *Job) Pipeline(name string) *Pipeline {
	found, _ := Find(j.Pipelines, name, func(p *Pipeline) string { return p.Name })
	return found
}

// Connection returns nil if the job has none with that name.
func (j *Job) Connection(name string) *Connection {
	found, _ := Find(j.Connections, name, func(c *Connection) string { return c.Name })
	return found
}

// FindName is Find among names, and returns the spelling that it has there.
func FindName(names []string, name string) (string, bool) {
	return Find(names, name, func(other string) string { return other })
}
