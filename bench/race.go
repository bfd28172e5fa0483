package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"
)

// The contestants.
const (
	dochaulName = "dochaul"
	peerName    = "peer"
	floorName   = "floor"
)

// race has the chosen contestants take turns at a row, and returns their medians by name.
func race(ctx context.Context, workload string, r *row, d *dataset, chosen choice, runs int) (map[string]usage, error) {
	if err := errors.Join(d.start(ctx, r.from.host), d.start(ctx, r.to.host)); err != nil {
		return nil, err
	}
	if err := d.input(ctx, r.from); err != nil {
		return nil, err
	}
	turn := r.turn
	if turn == nil {
		turn = (*dataset).runCommand
	}
	turns := map[string]func() (usage, error){
		dochaulName: func() (usage, error) { return turn(d, ctx, r, cmp.Or(r.own, d.copyCommand())) },
		peerName:    func() (usage, error) { return d.runPeer(ctx, r) },
		floorName:   func() (usage, error) { return d.runFloor(ctx, r, runs > 1) },
	}
	if r.floorTurn != nil {
		turns[floorName] = func() (usage, error) { return r.floorTurn(d, ctx, r, "") }
	}
	samples := map[string][]usage{}
	for run := range runs {
		for i := range chosen.known {
			name := chosen.known[(run+i)%len(chosen.known)]
			if !chosen.has(name) || name == peerName && r.peer == "" || name == floorName && r.noFloor {
				continue
			}
			start := time.Now()
			used, err := turns[name]()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			log.Printf("%-6s %-13s %-7s %7.3f s, in a turn of %.1f", workload, r.name, name, used.Wall.Seconds(), time.Since(start).Seconds())
			samples[name] = append(samples[name], used)
		}
	}

	medians := map[string]usage{}
	for name, all := range samples {
		medians[name] = usage{
			Wall:      median(all, func(u usage) time.Duration { return u.Wall }),
			CPU:       median(all, func(u usage) time.Duration { return u.CPU }),
			PeakBytes: median(all, func(u usage) int64 { return u.PeakBytes }),
			steady:    worstFlow(all),
		}
	}
	return medians, nil
}

func (d *dataset) runCommand(ctx context.Context, r *row, c command) (usage, error) {
	if err := d.reset(ctx, r.to, nil); err != nil {
		return usage{}, err
	}
	return d.timeCommand(ctx, r, c)
}

func (d *dataset) timeCommand(ctx context.Context, r *row, c command) (usage, error) {
	used, err := c.run(ctx, r.from, r.to, target)
	if err != nil {
		return usage{}, err
	}
	return used, r.to.check(d, ctx)
}

func (d *dataset) runPeer(ctx context.Context, r *row) (usage, error) {
	if strings.HasPrefix(string(r.peer), deltaPython) {
		if err := d.installDeltaPeer(ctx); err != nil {
			return usage{}, err
		}
	}
	used, err := d.runCommand(ctx, &row{from: r.from, to: cmp.Or(r.peerTo, r.to)}, r.peer)
	if err != nil || r.peerStart == "" {
		return used, err
	}
	start, err := r.peerStart.run(ctx, r.from, r.to, target)
	used.Wall, used.CPU = used.Wall-start.Wall, used.CPU-start.CPU
	return used, err
}

// worstFlow returns that of the run with the highest p99, if they followed one.
func worstFlow(samples []usage) *steadiness {
	if samples[0].steady == nil {
		return nil
	}
	return slices.MaxFunc(samples, func(a, b usage) int { return cmp.Compare(a.steady.p99, b.steady.p99) }).steady
}

func median[T cmp.Ordered](samples []usage, field func(usage) T) T {
	var values []T
	for _, sample := range samples {
		values = append(values, field(sample))
	}
	slices.Sort(values)
	return values[len(values)/2]
}
