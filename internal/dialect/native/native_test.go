package native

import (
	"flag"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"

	"dochaul/internal/expr"
	"dochaul/internal/fault"
	"dochaul/internal/job"
	"dochaul/internal/testenv"
)

func parse(t *testing.T, text string) *job.Job {
	t.Helper()
	j, err := Parse("nightly.yaml", text)
	if err != nil {
		t.Fatalf("%v\nin\n%s", err, text)
	}
	return j
}

func printed(t *testing.T, j *job.Job) string {
	t.Helper()
	text, err := Print(j)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// version1 has every key of that format but the options, as Print spells it. It must load for good.
const version1 = `name: all
connections:
  prod: mongodb://reader:${env:PW}@db
  lake: {example: 'AccountName=a;AccountKey=KEY'}
  tenant:
    value: mongodb://@{linkedService().host}
    database: shop
    parameters: {host: db}
globals: {region: eu}
pipelines:
  main:
    parameters:
      day: null
      tables: [a, b]
      limit: {type: int}
      code: '007'
      shape:
        type: object
        default: {type: x}
    variables: {seen: 0, rate: 1.0}
    concurrency: 2
    steps:
      - name: load
        copy: prod#shop.orders
        to: {connection: lake, container: out, folder: a, file: b.csv, delimiter: ';'}
        before: |-
          DELETE FROM a;
          DELETE FROM b
        checkpoint: orders
        filter:
          total: {$gt: 1.5}
        map: ['*', id=_id]
        verify: true
        limit: 10
        retries: 2
        retry-wait: 30s
        timeout: 7d
        secure: true
      - name: follow
        after: []
        sync:
          connection: tenant
          with: {host: '@pipeline().parameters.day'}
          object: orders
        to: {connection: lake, folder: t, delta: true}
        once: true
      - name: save
        after:
          load: [succeeded, failed]
          follow: skipped
        backup: prod#shop
        to: b/{date}
        inactive: succeeded
      - name: back
        after: [load, save]
        restore: b
        to: prod#copy
      - name: loop
        for-each: '@pipeline().parameters.tables'
        at-once: 4
        steps:
          - name: same
            verify: {connection: prod, schema: dbo, object: '@item()'}
            to: {location: a.txt, format: csv}
      - name: choose
        if: true
        then:
          - name: call
            run: other
            with: {'n': 1}
            detached: true
        else:
          - name: stop
            fail: 'no'
            code: 7
      - name: pick
        switch: "@variables('seen')"
        cases:
          '0':
            - name: count
              set: seen
              value: 1
        else:
          - name: note
            append: seen
            value: {a: 1}
      - name: poll
        until: false
        steps:
          - name: rest
            wait: 0.5
      - name: group
        steps:
          - name: call it
            sql: p
            in: {connection: prod}
            procedure: true
            with: {a: 1}
          - name: look
            lookup: a.csv
            all: true
          - name: what
            describe: a.csv
            fields: [size]
          - name: move
            copy-files: a
            to: b
          - name: tidy
            delete: a
          - name: few
            keep-from: [1, 2]
            where: '@equals(item(), 1)'
        output: {a: 1}
      - name: give
        return: {a: 1}
  other:
    unsupported: [it has a WebActivity]
    steps: []
triggers:
  nightly:
    paused: true
    starts:
      - run: main
        with: {day: '@trigger().scheduledTime'}
    zone: Europe/Oslo
    cron: '0 2 * * *'
  monthly:
    starts:
      - run: main
    schedule:
      every: 2 months
      start: '2027-01-01T00:00:00Z'
      end: '2028-01-01T00:00:00Z'
      minutes: [0, 30]
      hours: [6]
      weekdays: [monday, 'friday -1']
      days: [-1]
  hourly:
    starts:
      - run: main
    windows:
      every: hour
      start: '2027-01-01T00:00:00Z'
      delay: 5m
      at-once: 3
      retries: 1
      retry-wait: '1m30s'
      after:
        - trigger: hourly
          offset: '-1h'
          size: 1h
`

func TestEveryKeyIsReadAndPrinted(t *testing.T) {
	j := parse(t, version1)
	if got := printed(t, j); got != version1 {
		t.Errorf("it is printed as\n%s", got)
	}
	steps := j.Pipeline("MAIN").Steps
	if load := steps[0]; load.Retries != 2 || load.Timeout != 168*time.Hour || load.Line != 23 || len(load.Action.(*job.Transfer).Settings) != 4 {
		t.Errorf("the first step is %+v", load)
	}
	if want := afterOnly(steps[3]); steps[1].After != nil || !reflect.DeepEqual(steps[4].After, want) {
		t.Errorf("steps come after %v and %v", steps[1].After, steps[4].After)
	}
}

func TestOneCopyAsUsersTypeIt(t *testing.T) {
	const want = `name: nightly
pipelines:
  nightly:
    steps:
      - name: step1
        copy: prod#shop.orders
        to: '1.10'
        only: '007'
        'null': 'NULL'
        mode: Overwrite
`
	for _, text := range []string{
		"copy: prod#shop.orders\nto: 1.10\nonly: 007\nnull: NULL\nmode: Overwrite",
		"---\r\n# nightly\r\nversion: 1\r\ncopy: prod#shop.orders # all\r\n\r\nto: '1.10'\r\nonly: [007]\r\nnull: NULL\r\nmode: Overwrite\r\n",
		`{"steps": [{"copy": "prod#shop.orders", "to": "1.10", "only": "007", "null": "NULL", "mode": "Overwrite"}]}`,
		"steps:\n- copy: prod#shop.orders\n  to: 1.10\n  <<: {only: &a 007, null: NULL, mode: Overwrite, to: *a}",
	} {
		if got := printed(t, parse(t, text)); got != want {
			t.Errorf("%q is read as\n%s", text, got)
		}
	}
}

func TestTriggerTimesAreInItsZone(t *testing.T) {
	j := parse(t, "wait: 1\ntriggers:\n  t: {zone: Tokyo Standard Time, schedule: {every: 5 Minutes, start: 2027-01-01 09:00}}")
	if got := j.Triggers[0]; !got.Recurrence.Start.Equal(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)) || got.Starts[0].Pipeline != "nightly" {
		t.Errorf("the trigger is %+v, from %s", got, got.Recurrence.Start)
	}
}

func TestMistakesHaveTheirPlace(t *testing.T) {
	bomb := "wait: 1\nglobals:\n  a: &a [1,1,1,1,1,1,1,1,1,1]\n"
	for _, name := range "bcdefghij" {
		bomb += "  " + string(name) + ": &" + string(name) + " [" + strings.Repeat("*"+string(name-1)+", ", 9) + "1]\n"
	}
	for text, want := range map[string]string{
		"copy: a\nto: b\nmdoe: upsert":                   `nightly.yaml:3:1: a copy step has no key "mdoe"; did you mean mode?`,
		"steps:\n  - copy: a\n    to: {conmection: b}":   `3:10: a location has no key "conmection"; did you mean connection?`,
		"cpy: a\nto: b":                                  `1:1: a step has no key "cpy"; did you mean copy?`,
		"steps: []\nparametrs: {}":                       "2:1: a pipeline has no key \"parametrs\"; did you mean parameters?",
		"to: b":                                          "does not say what to do",
		"copy: @item()":                                  "put quotes around a value that starts with @",
		"copy: a\nto: {object}.jsonl":                    "nightly.yaml:2:",
		"copy: a\nto: b\nto: c":                          "3:1: this key is there twice",
		"copy: a\n\tto: b":                               "nightly.yaml:2:1: this is not YAML: indent with spaces",
		"parameters: {m: [1.5, 2.0, 2024.10]}\ncopy: a":  "1:28: as a number this loses digits",
		"parameters: {n: 12345678901234567890}\ncopy: a": "1:17: as a number this loses digits",
		"copy: a\nto: “b.jsonl”":                         "2:5: YAML takes curly quotes",
		"copy: a\nfilter: {city: ‘Oslo’}":                "2:16: YAML takes curly quotes",
		"copy: a\nto: \"C:\\new\\table.csv\"":            "2:5: between double quotes, a backslash",
		"copy: a\nto: \"C:\\Users\\ann\\x.csv\"":         "single quotes around a Windows path",
		"copy: {connection: c, folder: \"in\\new\"}":     "single quotes around a Windows path",
		"copy: a\nto: r\xe9sum\xe9.csv":                  "2:1: this line is not UTF-8",
		"c\x00o\x00p\x00y\x00":                           "zero bytes",
		"copy: a\nmode:insert\nto: b":                    "2:1: this is not YAML: could not find expected ':'; put a space",
		"copy: a\nfilter: {n:1}":                         "2:10: put a space after",
		"copy: a\nfilter: {n:{$gt:1}}":                   "put a space after",
		"copy: a\nto: !b c":                              "tags are not supported",
		"wait: 1\nglobals:\n  a: 1\n  \u00a0b: 2":        "4:3: it has no-break spaces",
		"```yaml\nwait: 1\n```":                          "backticks",
		"wait: &a [*a]":                                  "nested more than 100 deep",
		"wait: &a " + strings.Repeat("x", 1<<20) + "\nname: [" + strings.Repeat("*a, ", 20) + "]": "or 16 MiB",
		"copy: '@concot(1)'":                                "1:7: the expression is wrong at character 2",
		"copy: a\nfilter: {_id: ObjectId(\"00\")}":          "2:15: YAML takes this for text",
		"copy: a\nfilter: {at: {$gt: 2027-01-01}}":          "YAML takes this for text",
		"copy: a\nonly: *x":                                 "put quotes around a value that starts with *",
		"copy: a\ntimeout: soon":                            `2:10: "soon" is not a length of time`,
		"wait: 1\nparameters: {n: {type: int, default: x}}": "this is a string, and the type is int",
		"wait: 1\ntriggers: {t: {schedule: fortnight}}":     "not a period",
		"wait: 1\ntriggers: {t: {paused: true}}":            "needs one of cron",
		"version: 2\nwait: 1":                               "version 1 only",
		"wait: 1\n---\nwait: 2":                             "one YAML document",
		"copy:\u00a0a\nto: b":                               "no-break spaces",
		"# nothing":                                         "the file is empty",
		"- a":                                               "should be keys with values",
		"wait: " + strings.Repeat("[", 100_000):             "nested more than 100 deep",
		strings.Repeat("- ", 100_000):                       "nested more than 100 deep",
		bomb:                                                "aliases expanded",
	} {
		if _, err := Parse("nightly.yaml", text); !fault.IsRefusal(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q gives the error %v, want %q", text, err, want)
		}
	}
}

func TestSecretsAreNotPrinted(t *testing.T) {
	got := printed(t, parse(t, `
connections: {a: "mongodb://u:hunter2@db", b: "AccountEndpoint=https://x;AccountKey=hunter2;", c: "AccountEndpoint=https://x;AccountKey=${env:K}"}
globals: {secret_1: 1}
parameters: {p: {type: secret, default: hunter2}, q: "mongodb://u:hunter2@db", r: ["Server=db; Password = hunter2"]}
steps:
  - {copy: "mongodb://u:hunter2@db#shop.@{guid()}", to: out/}
  - {sql: "UPDATE t SET key=1;", in: a}
triggers: {t: {cron: "0 0 * * *", starts: [{run: nightly, with: {P: hunter2}}]}}`))
	if parse(t, got); strings.Contains(got, "hunter2") || !strings.Contains(got, "globalParameters.secret_2}@{guid()}") || !strings.Contains(got, "key=1;") || !strings.Contains(got, "${env:K}") {
		t.Errorf("it is printed as\n%s", got)
	}
}

func TestAWrongExpressionDoesNotQuoteAPassword(t *testing.T) {
	if _, err := Parse("a.yaml", `lookup: "mongodb://u:a@{hunter2@db#a.b"`); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestAnyTextIsPrintedSoThatItReadsBack(t *testing.T) {
	pieces := []string{
		"a", "é", "1", "1.5", "null", "No", " ", "\n", "\r", "\t", ":", "#", ",", "-", "'", `"`, `\`, "@", "{", "}", "[", "*", "&", "!", "|", ">", "%", "?", "~", "=",
		"(", "/", "$", "<<", "---", "\x00", "\u2028", "😀",
	}
	random := rand.New(rand.NewPCG(7, 7))
	for range 3000 {
		var text string
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		value := expr.NewObject("block", text, "flow", []any{text}, "key", expr.NewObject(text, 1, "list", []any{[]any{}, text}))
		file := printed(t, &job.Job{Name: "j", Pipelines: []*job.Pipeline{{Name: "p", Steps: []*job.Step{{Name: "s", Action: &job.Return{Value: expr.Literal(value)}}}}}})
		got, err := parse(t, file).Pipelines[0].Steps[0].Action.(*job.Return).Value.Eval(nil)
		if !reflect.DeepEqual(got, value) || yaml.Unmarshal([]byte(file), new(any)) != nil {
			t.Fatalf("%q is printed as\n%s\nand read as %v (%v)", text, file, got, err)
		}
	}
}

var update = flag.Bool("update", false, "write docs/job.schema.json anew")

func TestPublishedSchemaIsCurrent(t *testing.T) {
	path := testenv.InRepo("docs/job.schema.json")
	schema, err := Schema()
	if err == nil && *update {
		err = os.WriteFile(path, schema, 0o666)
	}
	if published, _ := os.ReadFile(path); err != nil || string(published) != string(schema) {
		t.Errorf("docs/job.schema.json is out of date (%v); run this test with -update", err)
	}
}
