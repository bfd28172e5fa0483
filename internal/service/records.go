package service

import (
	"cmp"
	"context"
	"encoding/base64"
	"strings"
)

// Log returns the first and the latest lines of a run's log, oldest first.
func (s *Service) Log(ctx context.Context, id int64) ([]LogLine, error) {
	if _, err := s.stored(ctx, id); err != nil {
		return nil, err
	}
	stored, err := s.history.Log(ctx, id)
	lines := make([]LogLine, len(stored))
	for i, line := range stored {
		lines[i] = LogLine{line.Time, string(line.Level), line.Step, line.Text}
	}
	return lines, err
}

// Samples returns those of a run, oldest first.
func (s *Service) Samples(ctx context.Context, id int64) ([]Sample, error) {
	stored, err := s.history.Samples(ctx, id)
	samples := make([]Sample, len(stored))
	for i, sample := range stored {
		samples[i] = Sample{sample.Time, sample.RowsPerSecond(), sample.UnitsPerSecond(), sample.LagSeconds}
	}
	return samples, err
}

// Rejects returns a page of those of a run, over all its steps.
func (s *Service) Rejects(ctx context.Context, id int64, page Page) (RejectList, error) {
	run, err := s.stored(ctx, id)
	after, cursorErr := page.cursor()
	if err = cmp.Or(err, cursorErr); err != nil {
		return RejectList{}, err
	}
	stored, next, err := s.history.Rejects(ctx, run, after, page.size())
	list := RejectList{Rejects: make([]Reject, len(stored)), Next: spellCursor(next)}
	for i, r := range stored {
		reject := Reject{Step: r.Step, Reason: r.Reason, Path: r.Path, Source: r.Source, Key: string(r.Key), Line: cmp.Or(r.Line, r.Number)}
		reject.Document, reject.Cut = clip(cmp.Or(string(r.Document), r.Text, base64.StdEncoding.EncodeToString(r.Bytes)), RejectBytes)
		list.Rejects[i] = reject
	}
	return list, err
}

// clip reports whether text had to be cut to fit.
func clip(text string, most int) (string, bool) {
	if len(text) <= most {
		return text, false
	}
	return strings.ToValidUTF8(text[:most], ""), true
}
