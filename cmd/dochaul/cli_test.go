package main

import (
	"database/sql"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"dochaul/internal/job"
	"dochaul/internal/state"
	"dochaul/internal/testenv"
)

func TestFirstCommandOfTheReadme(t *testing.T) {
	t.Parallel()
	sh := newShell(t).withEnv("CGO_ENABLED=0") // which spares compiling the dependencies again
	line := regexp.MustCompile(`(?m)^go run .*`).FindString(sh.read(testenv.InRepo("README.md")))
	for _, name := range []string{"go.mod", "go.sum", "cmd", "internal", "examples"} {
		check(t, os.Symlink(testenv.InRepo(name), sh.path(name)))
	}
	sh.runScript(line).exits(0, "Copied")

	var orders []any
	check(t, json.Unmarshal([]byte(sh.read("examples/orders.json")), &orders))
	db, err := sql.Open("sqlite", sh.path("orders.db"))
	check(t, err)
	defer db.Close()
	var rows int
	check(t, db.QueryRow(`SELECT count(ship ->> 'city') FROM orders`).Scan(&rows))
	if rows == 0 || rows != len(orders) {
		t.Errorf("%d of %d orders were copied with their city", rows, len(orders))
	}
}

func TestEveryFailureHasItsExitStatusAndOneJSONObject(t *testing.T) {
	sh := withInput(t, "{}\nbad\n")
	for line, want := range map[string]struct {
		status int
		phrase string
	}{
		"copy in.jsonl":                              {2, "a source and a target"},
		"copy in.jsonl out.json --threads 2":         {2, "--threads"},
		"copy in.jsonl out.json --parallel none":     {2, "--parallel"},
		"copy in.jsonl out.json --filter {a:1}":      {2, "does not apply"},
		"copy in.jsonl out.json --mode upsert":       {2, "needs a target with keys"},
		"copy in.jsonl out.xml":                      {2, "--format"},
		"copy in.jsonl -":                            {2, "standard output"},
		"copy missing.jsonl out.json":                {2, "missing.jsonl"},
		"copy prdo#shop.orders out.json":             {2, "no connection named prdo"},
		"copy in.jsonl {date:YY}.json":               {2, "unknown field"},
		"copy in.jsonl out.json --state in.jsonl":    {1, "cannot use the state"},
		"copy in.jsonl out.json":                     {1, "line 2"},
		"copy in.jsonl out.json --max-rejects 49.9%": {1, "1 of 2"},
		"ls missing/":                                {2, "nothing at missing/"},
		"runs 99":                                    {2, "no run 99"},
		"move in.jsonl out.json":                     {2, "unknown command"},
	} {
		r := sh.run(append(strings.Fields(line), "--json")...).exits(want.status, want.phrase)
		var object map[string]any
		check(t, json.Unmarshal([]byte(r.stdout), &object))
		for _, name := range []string{"read", "written", "rejected", "filtered", "seconds"} {
			if _, ok := object[name].(float64); !ok {
				r.fatalf("want the number %s", name)
			}
		}
		if message, _ := object["error"].(string); object["status"] != "failed" || !strings.Contains(message, want.phrase) {
			r.fatalf("want a failure with %q", want.phrase)
		}
	}
	sh.hasOnly("in.jsonl")
}

func TestQuietCopyMentionsOnlyRejects(t *testing.T) {
	sh := withInput(t, "{}\nbad\n")
	r := sh.run("copy", "in.jsonl", "good.json", "--quiet", "--limit", "1").exits(0)
	sameText(t, r.stdout+r.stderr, "")
	r = sh.run("copy", "in.jsonl", "all.json", "--quiet", "--max-rejects", "1", "--rejects", "none").exits(0)
	sameText(t, r.stdout+r.stderr, "1 document rejected.\n")
}

func TestRunsTellsWhatBecameOfEach(t *testing.T) {
	sh := withInput(t, jsonLines(300)+"bad\n")
	sh.copy("in.jsonl", "a.jsonl", "--max-rejects", "1").counts(300, 1)
	sh.copy("in.jsonl", "b.jsonl").exits(1)
	sh.killMidway("in.jsonl", "c.jsonl")
	runs := sh.history()
	for i, want := range []state.Status{state.Killed, state.Failed, state.Succeeded} {
		if len(runs) != 3 || runs[i].Status != want || runs[i].Resumable != (want == state.Killed) {
			t.Fatalf("the history is %+v", runs)
		}
	}
	sh.run("runs").prints("killed", "c.jsonl")
	sh.run("runs", "1").prints("succeeded", "--max-rejects", "301 read, 300 written, 1 rejected")
	sh.run("runs", "2").prints("Error: in.jsonl, line 301")
	sh.run("runs", "2", "--rejects").prints(`"text":"bad"`)
	sh.run("runs", "3", "--forget").exits(0)
	sh.copy("in.jsonl", "c.jsonl", "--max-rejects", "1").counts(300, 1)
}

func TestListAndPreviewShowWhatFilesHold(t *testing.T) {
	sh := withInput(t, jsonLines(20))
	sh.copy("in.jsonl", "dump/orders.bson.gz").counts(20, 0)
	sh.run("ls", "dump/").prints("dump/orders.bson.gz  bson.gz")
	sh.run("ls", "archive", "--connection", "archive=dump", "--json").prints(`"path":"orders.bson.gz","name":"orders"`)
	sameText(t, sh.run("preview", "dump/orders.bson.gz").exits(0).stdout, jsonLines(10))
	sameText(t, sh.run("preview", "in.jsonl", "--skip", "1", "--limit", "1").exits(0).stdout, strings.TrimPrefix(jsonLines(2), jsonLines(1)))
	if runs := sh.history(); len(runs) != 1 {
		t.Errorf("looking made runs: %+v", runs)
	}
}

func TestVersionCompletionAndHelp(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.run("version").prints("dochaul ", "go1.")
	sh.run("version", "--json").prints(`"version":`)
	for _, name := range []string{"bash", "zsh", "fish", "powershell"} {
		sh.run("completion", name).prints("dochaul")
	}
	sh.run("__complete", "copy", "--mode", "").prints("upsert\n", "overwrite\n")

	for _, command := range []string{"copy", "ls", "preview", "runs"} {
		sh.run("--help").prints("  " + command + " ")
		sh.run(command, "--help").prints("Examples:", "  dochaul "+command)
	}
	help := map[job.Command]result{job.PlainCopy: sh.run("help", "copy"), job.Sync: sh.run("help", "sync"), job.Backup: sh.run("help", "backup"), job.Restore: sh.run("help", "restore")}
	for _, option := range job.Options {
		if !option.Unlisted {
			help[option.For].prints("--" + option.Name + " ")
			continue
		}
		sh.run(option.For.String(), "--help-all").exits(0).prints("--" + option.Name + " ")
		if strings.Contains(help[option.For].stdout, "  --"+option.Name+" ") {
			t.Errorf("the short help has --%s", option.Name)
		}
	}
}

func TestTheHistoryOfAJobTellsNoPace(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.write("in.jsonl", `{"n":1}`)
	sh.write("job.yaml", "steps: [{copy: in.jsonl, to: out.jsonl}]")
	sh.run("run", "job.yaml").exits(0, "records a second")
	if r := sh.run("runs", "1").exits(0); strings.Contains(r.stdout+r.stderr, "records a second") {
		r.fatalf("want no pace, which the history does not keep")
	}
}
