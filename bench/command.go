package main

import (
	"context"
	"slices"
	"strings"
)

// A command is split at spaces and at |, and runs in the lab's folder, where
// scripts leads to bench/scripts. These words are filled in:
//
//	{mongo}       MongoDB's URI
//	{from}, {to}  dochaul's locations
//	{all}, {each} the same for many collections
//	{flags}       what dochaul needs to write the target
//	{address}     the target's database or folder
type command string

const (
	dochaulCommand command = "dochaul copy {from} {to} {flags}"
	dochaulCopyAll command = "dochaul copy {all} {each} {flags}"
	dochaulSync    command = "dochaul sync {from} {to} {flags}"
	dochaulOnce            = dochaulSync + " --once"

	stateVariable = "DOCHAUL_STATE=" + stateDir
)

// run copies from a medium's source side to the given side of another.
func (c command) run(ctx context.Context, from, to *medium, side string) (usage, error) {
	words, env := c.fill(from, to, side)
	return measure(ctx, words, env)
}

func (c command) fill(from, to *medium, side string) (words, env []string) {
	line := strings.NewReplacer(
		"{mongo}", mongo.uri(),
		"{from}", from.location(source),
		"{to}", to.location(side),
		"{all}", from.host.address(source)+named(from.suffix, "*"),
		"{each}", to.host.address(side)+named(to.suffix, "{object}"),
		"{flags}", to.flags,
		"{address}", to.host.address(side),
	).Replace(string(c))
	return strings.Fields(line), slices.Concat(from.host.env(), to.host.env(), []string{stateVariable})
}

// copyUntimed has dochaul prepare something. The check of the result does not rely on it.
func copyUntimed(ctx context.Context, arguments ...string) error {
	_, err := measure(ctx, append([]string{"dochaul", "copy"}, arguments...), []string{stateVariable})
	return err
}
