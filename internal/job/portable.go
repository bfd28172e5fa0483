package job

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"dochaul/internal/connector"
	"dochaul/internal/fault"
)

// A Portable is a copy as a worker is told it. It has the options as they were written, and what a job's step may then change.
type Portable struct {
	Command  Command    `json:"command,omitempty"`
	Source   Reference  `json:"source"`
	Target   *Reference `json:"target,omitempty"`
	Others   []Portable `json:"others,omitempty"`
	Settings []written  `json:"settings,omitempty"`

	Mode        connector.Mode    `json:"mode,omitempty"`
	Within      []connector.Level `json:"within,omitempty"`
	Rejects     string            `json:"rejects,omitempty"`
	AllowEmpty  bool              `json:"allowEmpty,omitempty"`
	Literal     bool              `json:"literal,omitempty"`
	PlainSource bool              `json:"plainSource,omitempty"`
	Unquoted    bool              `json:"unquoted,omitempty"`
	Resume      bool              `json:"resume,omitempty"`
	Restart     bool              `json:"restart,omitempty"`
	DryRun      bool              `json:"dryRun,omitempty"`
	Verify      bool              `json:"verify,omitempty"`
	// SourcePartitions and TargetPartitions are those that a step has left.
	SourcePartitions []string `json:"sourcePartitions,omitempty"`
	TargetPartitions []string `json:"targetPartitions,omitempty"`
	// Present is the moment that a transform gives for all rows.
	Present time.Time `json:"present,omitzero"`
	// Meaning is a digest of all but the locations, by which a worker knows that it has understood.
	Meaning string `json:"meaning"`
}

// written is one call of Copy.give.
type written struct {
	Key    string `json:"key"`
	Ends   End    `json:"ends"`
	Option string `json:"option"`
	Value  string `json:"value"`
}

// UnquoteMaps has each mapping give the value that a JSON wrapper stands for.
func (c *Copy) UnquoteMaps() {
	c.unquoted = true
	for i := range c.Shape.Map {
		c.Shape.Map[i].Unquote()
	}
}

// Portable refuses a copy that cannot be told without a secret.
func (c *Copy) Portable() (p Portable, err error) {
	p = Portable{
		Command: c.Command, Mode: c.Write.Mode, Within: c.Write.Within, Rejects: c.Rejects, AllowEmpty: c.AllowEmpty,
		Literal: c.Read.Literal, PlainSource: c.PlainSource, Unquoted: c.unquoted,
		Resume: c.Resume, Restart: c.Restart, DryRun: c.DryRun, Verify: c.Verify, Meaning: c.meaning(),
		SourcePartitions: c.Read.Partitions, TargetPartitions: c.Write.Partitions, Present: c.transform.present,
	}
	p.Settings = slices.DeleteFunc(slices.Clone(c.written), func(w written) bool { return c.Given[w.Key] == nil })
	if c.Rejects != "" && c.Rejects != NoRejectsFile {
		p.Rejects, _ = filepath.Abs(c.Rejects)
	}
	if p.Source, err = c.Source.Reference(); err != nil {
		return p, fmt.Errorf("source: %w", err)
	}
	if c.Target.Kind.Name != "" {
		p.Target = new(Reference)
		if *p.Target, err = c.Target.Reference(); err != nil {
			return p, fmt.Errorf("target: %w", err)
		}
	}
	for _, other := range c.Others {
		portable, err := other.Portable()
		if err != nil {
			return p, err
		}
		p.Others = append(p.Others, portable)
	}
	if c.Part != nil && slices.ContainsFunc(p.texts(), func(text string) bool { return c.Part.Conceal(text) != Redact(text) }) {
		return p, fault.Refuse("a secret value is in this step's paths or options, and none is sent to workers; keep secrets to connections")
	}
	return p, nil
}

// texts returns all that a job's values may have gone into.
func (p Portable) texts() []string {
	var texts []string
	for _, l := range []Reference{p.Source, *cmp.Or(p.Target, new(Reference))} {
		texts = append(append(texts, l.Written, l.Path), l.Session...)
	}
	for _, setting := range p.Settings {
		texts = append(texts, setting.Value)
	}
	for _, other := range p.Others {
		texts = append(texts, other.texts()...)
	}
	return texts
}

func (c *Copy) meaning() string {
	bare := *c
	bare.Source, bare.Target, bare.Others, bare.Part = Location{Path: Stdio}, Location{Path: Stdio}, nil, nil
	return bare.Fingerprint()
}

// Revive returns the copy that a Portable is to this process. It calls maskKey if it needs one.
func (r Resolver) Revive(p Portable, maskKey func() ([]byte, error)) (c *Copy, err error) {
	c = &Copy{Command: p.Command, transform: chain{present: p.Present}}
	for _, w := range p.Settings {
		i := slices.IndexFunc(Options, func(o Option) bool { return o.Name == w.Option })
		if i < 0 {
			return nil, fault.Refuse("there is no option --%s; run the same version of dochaul everywhere", w.Option)
		}
		if err := c.give(w.Key, w.Ends, Options[i], w.Value); err != nil {
			return nil, err
		}
	}
	c.Write.Mode, c.Write.Within, c.Rejects, c.AllowEmpty = p.Mode, p.Within, p.Rejects, p.AllowEmpty
	c.Read.Literal, c.PlainSource, c.Write.AsWritten = p.Literal, p.PlainSource, p.PlainSource
	c.Resume, c.Restart, c.DryRun, c.Verify = p.Resume, p.Restart, p.DryRun, p.Verify
	c.Read.Partitions, c.Write.Partitions = p.SourcePartitions, p.TargetPartitions
	if p.Unquoted {
		c.UnquoteMaps()
	}
	cause := "run the same version of dochaul everywhere"
	if c.NeedsMaskKey() {
		if c.Shape.MaskKey, err = maskKey(); err != nil {
			return nil, err
		}
		cause = "give the workers and the caller one key for --mask and --drop, in DOCHAUL_MASK_KEY"
	}
	if c.meaning() != p.Meaning {
		return nil, fault.Refuse("the copy would not come out as the caller means it; %s", cause)
	}
	if c.Source, err = r.Reach(p.Source); err != nil {
		return nil, fmt.Errorf("source: %w", err)
	}
	if p.Target != nil {
		if c.Target, err = r.Reach(*p.Target); err != nil {
			return nil, fmt.Errorf("target: %w", err)
		}
	}
	for _, portable := range p.Others {
		other, err := r.Revive(portable, maskKey)
		if err != nil {
			return nil, err
		}
		c.Others = append(c.Others, other)
	}
	return c, nil
}
