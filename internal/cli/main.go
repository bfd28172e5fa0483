// Package cli is the command line: one file for each command. It parses and
// prints, and leaves the work to the runner.
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"dochaul/internal/cluster/temporal"
	"dochaul/internal/dialect/native"
	"dochaul/internal/fault"
	"dochaul/internal/job"
	"dochaul/internal/runner"
	"dochaul/internal/service"
	"dochaul/internal/state"
)

// Exit statuses.
const (
	exitDone        = 0
	exitFailed      = 1
	exitRefused     = 2
	exitInterrupted = 130
)

// An app is one call of the program.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	json, quiet     bool
	stateDir        string
	connections     []string
	connectionsFile string
	temporal        temporal.Settings
	shared          string

	// started says that the call was understood, and printedJSON that --json has had its object.
	started, printedJSON bool
}

// Main runs the program with its arguments and returns the exit status.
func Main(args []string) int {
	limitHeap(usualHeap)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills at once

	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	root := a.rootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return exitDone
	case ctx.Err() != nil:
		err = runner.ErrInterrupted
	case !a.started:
		err = fault.Refuse("%v\nSee %s --help", err, command.CommandPath())
	}
	message := job.HideArguments(err.Error(), args)
	fmt.Fprintln(a.stderr, "dochaul:", printable(job.Redact(message)))
	if !a.printedJSON && (a.json || slices.Contains(args, "--json")) {
		_ = a.printJSON(runner.Refused(errors.New(message)))
	}
	switch {
	case errors.Is(err, runner.ErrInterrupted):
		return exitInterrupted
	case fault.IsRefusal(err):
		return exitRefused
	}
	return exitFailed
}

const (
	// usualHeap leaves room in 256 MB for the program's own pages, which are about 55 MB.
	usualHeap = 160 << 20
	// syncHeap has room for a window of changes, and for the files that it rewrites.
	syncHeap = 360 << 20
)

// limitHeap has the garbage collector work harder before the process outgrows
// its stated memory, as it could on large documents. GOMEMLIMIT wins.
func limitHeap(bytes int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(bytes)
	}
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "dochaul",
		Short: "Copy, sync and back up document databases, losing nothing",
		Long: `dochaul copies documents between MongoDB, Azure Cosmos DB, SQL databases, Delta Lake
tables, and JSON, BSON, CSV or Parquet files on disk, in Azure Blob Storage or in S3.
With sync it goes on to apply every change.

A location is CONNECTION#OBJECT, or the path or URL of a file.

Exit status: 0 done, 1 failed, 2 wrong call and nothing touched, 130 interrupted.`,
		Example: `  dochaul ls mongodb://localhost
  dochaul preview 'mongodb://localhost#shop.orders'
  dochaul copy 'mongodb://localhost#shop.orders' orders.jsonl.zst
  dochaul sync 'mongodb://localhost#shop.orders' delta:lake/orders`,
		Version:          version(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { a.started = true },
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetUsageFunc(usage)
	root.AddCommand(a.copyCommand(), a.syncCommand(), a.backupCommand(), a.restoreCommand(), a.verifyCommand(),
		a.runCommand(), a.serveCommand(), a.workerCommand(), a.checkCommand(), a.convertCommand(), a.lsCommand(), a.previewCommand(), a.schemaCommand(), a.runsCommand(), a.versionCommand())
	return root
}

// names has the connections that the flags give.
func (a *app) names() (job.Connections, error) {
	names := job.Connections{}
	var err error
	if a.connectionsFile != "" {
		if names, err = native.LoadConnections(a.connectionsFile); err != nil {
			return job.Connections{}, err
		}
	}
	for _, definition := range a.connections {
		err = cmp.Or(err, names.Define(definition))
	}
	return names, err
}

func (a *app) resolver(ctx context.Context) (job.Resolver, error) {
	names, err := a.names()
	resolver := runner.NewResolver(ctx, a.stdin, a.stdout, names)
	if dir, noState := a.stateFolder(); err == nil && noState == nil {
		return service.WithAdded(resolver, dir)
	}
	return resolver, err
}

// define sets up a copy from its flags and its two ends.
func (a *app) define(ctx context.Context, c *job.Copy, options optionFlags, source, target string) error {
	resolver, err := a.resolver(ctx)
	if err := cmp.Or(options.apply(c), err); err != nil {
		return err
	}
	if c.NeedsMaskKey() {
		if c.Shape.MaskKey, err = a.maskKey(ctx); err != nil {
			return err
		}
	}
	parse := resolver.Parse
	if a.sends() && c.Command != job.Sync { // which reads both ends here too
		parse = resolver.ParseForWorkers
	}
	if c.Source, err = parse(source); err != nil {
		return fmt.Errorf("source: %w", err)
	}
	if c.Target, err = parse(target); err != nil {
		return fmt.Errorf("target: %w", err)
	}
	return nil
}

func (a *app) maskKey(ctx context.Context) ([]byte, error) {
	dir, err := a.stateFolder()
	if err != nil && os.Getenv(runner.MaskKeyVariable) == "" {
		return nil, err
	}
	return runner.MaskKey(ctx, dir)
}

func (a *app) stateFolder() (string, error) {
	if dir := cmp.Or(a.stateDir, os.Getenv("DOCHAUL_STATE")); dir != "" {
		return dir, nil
	}
	return state.DefaultDir()
}

func (a *app) printJSON(value any) error {
	a.printedJSON = true
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
