package state

import (
	"context"
	"database/sql"
	"time"
)

// A run's log keeps its first and its latest lines, and so many bytes of each.
const (
	logHead, logTail = 200, 800
	maxLineBytes     = 2000
)

// A Level is how much a line of a log matters.
type Level string

// The levels.
const (
	Info    Level = "info"
	Warning Level = "warning"
	Error   Level = "error"
)

// A Line is one of a run's log. It holds no secret.
type Line struct {
	// Number counts from 1. There is a gap where lines of a long log were dropped.
	Number int64     `json:"number"`
	Time   time.Time `json:"time"`
	Level  Level     `json:"level"`
	// Step is the path of the one that the line is about, if any.
	Step string `json:"step,omitempty"`
	Text string `json:"text"`
}

// Log returns the lines of a run. There are at most a thousand.
func (s *Store) Log(ctx context.Context, run int64) (lines []Line, err error) {
	err = s.read(ctx, func(row *sql.Rows) error {
		var l Line
		var at int64
		err := row.Scan(&l.Number, &at, &l.Level, &l.Step, &l.Text)
		l.Time = moment(at)
		lines = append(lines, l)
		return err
	}, `SELECT line, time, level, step, text FROM log WHERE run = ? ORDER BY line`, run)
	return lines, err
}

// appendLines takes the lines' numbers to count on from the last that is stored.
func appendLines(ctx context.Context, tx *sql.Tx, run int64, lines []Line) error {
	if len(lines) == 0 {
		return nil
	}
	var last int64
	if err := tx.QueryRowContext(ctx, `SELECT coalesce(max(line), 0) FROM log WHERE run = ?`, run).Scan(&last); err != nil {
		return err
	}
	insert, err := tx.PrepareContext(ctx, `INSERT INTO log VALUES (?, ?, ?, ?, ?, ?)`)
	if err != nil {
		return err
	}
	defer func() { _ = insert.Close() }()
	for _, l := range lines {
		if _, err := insert.ExecContext(ctx, run, last+l.Number, millis(l.Time), l.Level, clip(l.Step), clip(l.Text)); err != nil {
			return err
		}
	}
	if last += lines[len(lines)-1].Number; last > logHead+logTail {
		_, err = tx.ExecContext(ctx, `DELETE FROM log WHERE run = ? AND line > ? AND line <= ?`, run, logHead, last-logTail)
	}
	return err
}

func clip(text string) string {
	for i := range text {
		if i > maxLineBytes {
			return text[:i] + "…"
		}
	}
	return text
}
