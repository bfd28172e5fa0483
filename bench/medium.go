package main

import (
	"context"
	"strings"
	"time"

	"dochaul/bench/workload"
)

// A medium is one way to hold documents, such as a CSV file or a PostgreSQL table.
// A row copies from one medium's source side to another's target side.
type medium struct {
	host   host
	suffix string // follows the host's address in a location, and has workload.Sole for a collection's name

	// As a source.
	fill step  // makes the input; without it, dochaul does
	read *part // of the floor

	// As a target.
	flags   string // what dochaul needs to write it
	prepare step   // if set, fills the emptied target before each run
	check   step   // fails unless the target holds exactly the documents
	write   *part  // of the floor
	// watch, if set, starts to look for changes as they arrive.
	watch func() watcher
	// leastTime, if set, is the floor that a rate limit sets.
	leastTime func(*dataset) time.Duration
}

type step func(*dataset, context.Context) error

func (m *medium) location(side string) string { return m.host.address(side) + m.suffix }

// named puts another name in a suffix.
func named(suffix, name string) string { return strings.Replace(suffix, workload.Sole, name, 1) }
