package cli

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"dochaul/internal/dialect"
	"dochaul/internal/dialect/native"
	"dochaul/internal/fault"
	"dochaul/internal/job"
	"dochaul/internal/pipeline"
	"dochaul/internal/runner"
	"dochaul/internal/state"
)

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run PATH",
		Short: "Run a job file, a pipeline of Azure Data Factory, or a job of DataX or DataWorks",
		Long: `Run a job file, a pipeline of Azure Data Factory from its Git folder or ARM export,
or a job of DataX or DataWorks.

A connection that you name takes the place of the job's with that name, even if
it is to another kind of store.`,
		Example: `  dochaul run nightly.yaml --param day=2027-01-31

  # A factory's pipeline on a laptop
  dochaul run factory/ --pipeline ExportOrders --connection Mongo=mongodb://localhost --connection Blob=./out

  # A DataWorks script, as it would have run that night
  dochaul run sync.json --scheduled-time 2027-01-31T00:30 --connections workspace.yaml`,
		Args: locations("the path of a job"),
	}
	var options pipeline.Options
	var parameters, properties []string
	var parametersFile, scheduled string
	flags := command.Flags()
	flags.StringVar(&options.Pipeline, "pipeline", "", "the `NAME` of the pipeline, if there are several")
	flags.StringArrayVar(&parameters, "param", nil, "give a parameter or a global its value, as `NAME=VALUE`")
	flags.StringVar(&parametersFile, "params", "", "read names and their values from a YAML or JSON `FILE`")
	flags.StringArrayVarP(&properties, "properties", "p", nil, "give parameters as DataX takes them: `'-DNAME=VALUE ...'`")
	flags.StringVar(&scheduled, "scheduled-time", "", "the `TIME` that the run is for, from which $bizdate and the like count")
	flags.BoolVar(&options.Resume, "resume", false, "continue this command's unfinished run, if it has one")
	flags.BoolVar(&options.Restart, "restart", false, "give up this command's unfinished run and start again")
	flags.BoolVar(&options.DryRun, "dry-run", false, "connect, check and show the plan, but write nothing")
	flags.BoolVar(&a.quiet, "quiet", false, "print only errors and what was rejected")
	group(command, job.GroupRun, "pipeline", "param", "params", "properties", "scheduled-time", "resume", "restart", "dry-run", "quiet")
	a.addJSONFlag(command)
	a.addStateFlag(command)
	a.addConnectionFlags(command)
	sending := a.addJobSendingFlags(command)

	command.RunE = func(command *cobra.Command, args []string) error {
		j, err := dialect.Load(args[0])
		if err != nil {
			return err
		}
		steps := *a
		if a.json { // which has standard output to itself
			steps.stdout = noDocuments{}
		}
		options.Resolver, err = steps.resolver(command.Context())
		var errs [5]error
		options.Path, errs[0] = filepath.Abs(args[0])
		options.StateDir, errs[1] = a.stateFolder()
		properties, errs[2] = splitProperties(j, options.Pipeline, properties)
		options.Parameters, errs[3] = readParameters(parametersFile, append(properties, parameters...))
		if scheduled != "" {
			options.Trigger.Time, errs[4] = pipeline.ScheduledTime(j, options.Pipeline, scheduled)
		}
		if err := cmp.Or(err, cmp.Or(errs[:]...)); err != nil {
			return err
		}
		workers, err := sending.workers(command.Context())
		if err := cmp.Or(err, sending.checkRuntimes(j)); err != nil {
			return err
		}
		options.Session = runner.NewSession(options.StateDir)
		defer options.Session.Close()
		options.Session.SendTo(workers)
		if j.Syncs() {
			limitHeap(syncHeap)
		}
		display := a.newStepDisplay()
		options.Watcher = display
		result, err := pipeline.Run(command.Context(), j, options)
		display.stop()
		if result.RunID != "" && (!a.quiet || err != nil) {
			printResult(a.stderr, result)
		}
		if a.json {
			err = cmp.Or(err, a.printJSON(result))
		}
		return err
	}
	return command
}

type noDocuments struct{}

func (noDocuments) Write([]byte) (int, error) {
	return 0, fault.Refuse("--json and the documents cannot both go to standard output; copy to a file")
}

// readParameters lets the flags overrule the file.
func readParameters(file string, flags []string) (map[string]any, error) {
	parameters := map[string]any{}
	if file != "" {
		values, err := native.LoadValues(file)
		if err != nil {
			return nil, err
		}
		for name, value := range values.All() {
			parameters[name] = value
		}
	}
	for _, flag := range flags {
		name, value, ok := strings.Cut(flag, "=")
		if !ok || name == "" {
			return nil, fault.Refuse("--param takes NAME=VALUE, as in day=2027-01-31")
		}
		for other := range parameters {
			if strings.EqualFold(other, name) {
				delete(parameters, other)
			}
		}
		parameters[name] = value
	}
	return parameters, nil
}

func printResult(w io.Writer, r pipeline.Result) {
	if r.DryRun {
		fmt.Fprintln(w, "This was a dry run: nothing was written.")
		return
	}
	steps := count(int64(len(r.Steps))+r.Unlisted, "step")
	if !r.Started.IsZero() && slices.ContainsFunc(r.Steps, func(step pipeline.StepResult) bool { return step.Run != 0 }) {
		fmt.Fprintf(w, "From %s to %s it read %s and %s records a second.\n", r.Started.Format(time.DateTime), r.Ended.Format(time.DateTime),
			humanize.IBytes(uint64(r.BytesPerSecond)), humanize.Comma(r.ReadPerSecond))
	}
	if r.Edited+r.EditsFailed > 0 {
		fmt.Fprintf(w, "The edits passed %s, failed on %s and filtered out %s.\n",
			count(r.Edited, "record"), humanize.Comma(r.EditsFailed), humanize.Comma(r.Filtered))
	}
	fmt.Fprintf(w, "Run %d of %s %s: %s, %s, in %s.\n", r.Run, printable(r.Pipeline), r.Status, steps, describeCounts(r.Counts), seconds(r.Seconds))
	if r.Resumable && r.Status != state.Running {
		fmt.Fprintln(w, "Add --resume to the same command to continue, or --restart to begin again.")
	}
}
