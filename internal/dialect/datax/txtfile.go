package datax

import (
	"cmp"
	"fmt"
	"strconv"

	"dochaul/internal/connector"
	"dochaul/internal/expr"
	"dochaul/internal/format/csv"
	"dochaul/internal/job"
)

func readTxtFile(n node) source {
	here := job.Endpoint{Location: expr.Literal(".")}
	return n.readText(here, n.get("path"), expr.Literal(connector.RefuseNone))
}

// readText reads what the readers of text files have in common.
func (n node) readText(e job.Endpoint, paths node, ifNone template) source {
	n.get("fileFormat").choice("csv", "text")
	n.refuse("hivePartitionColumn", "markDoneFileName")
	var patterns []template
	for _, path := range paths.required().list() {
		patterns = append(patterns, path.text())
	}
	config := n.get("csvReaderConfig")
	config.only("caseSensitive", "captureRawRecord", "safetySwitch", "textQualifier", "useTextQualifier", "trimWhitespace",
		"delimiter", "recordDelimiter", "comment", "useComments", "escapeMode", "skipEmptyRecords")
	e.Settings = append(n.textSettings(csv.DataX, config, n.get("fieldDelimiter")), settingsOf(
		"paths", n.made(expr.Array(patterns...)), "if-no-files", ifNone,
		"archive", n.get("compress").asArchive("gzip", "bzip2", "zip", "hadoop-snappy", "framing-snappy"),
		"null", n.get("nullFormat").exact(),
		"skip-lines", n.formula("if($1, 1, null)", n.get("skipHeader").flag(false)),
		"trim", n.formula("if($1, null, false)", config.get("trimWhitespace").flag(true)),
		"empty-rows", n.formula("if($1, null, true)", config.get("skipEmptyRecords").flag(true)),
		"comment", n.formula("if($1, $2, null)", config.get("useComments").flag(false), cmp.Or(config.get("comment").asCharacter(), expr.Literal("#"))),
	)...)
	columns := n.get("column").list()
	from := source{parts: []job.Endpoint{e}, width: widthOf(columns)}
	for _, column := range columns {
		from.cells = append(from.cells, column.asTextCell())
	}
	return from
}

func (n node) asTextCell() template {
	if n.isStar() {
		return expr.Literal("*")
	}
	index, value := n.get("index"), n.get("value")
	if index.isSet() == value.exists() {
		n.wrong("a column has either an index or a value")
	}
	return n.object("index", index.integer(), "value", value.exact(), "type", n.get("type").required().text(), "format", n.get("format").text())
}

// textSettings are those that reading and writing have alike. Config is what the job says to DataX's library for CSV.
func (n node) textSettings(rules string, config, delimiter node) []job.Setting {
	quote := config.get("textQualifier").asCharacter()
	if !config.get("useTextQualifier").boolean(true) {
		quote = expr.Literal(string(csv.None))
	}
	var escape template
	if config.get("escapeMode").choice("1", "2") == "2" {
		escape = expr.Literal(`\`)
	}
	return settingsOf("format", expr.Literal("csv"), "csv-dialect", expr.Literal(rules),
		"delimiter", cmp.Or(config.get("delimiter").asCharacter(), delimiter.asMark()),
		"line-end", cmp.Or(config.get("recordDelimiter").asCharacter(), n.get("lineDelimiter").asMark()),
		"quote", quote, "escape", escape, "encoding", n.get("encoding").text())
}

// only reports the members that are not among some names.
func (n node) only(names ...string) {
	if n.isSet() && !n.isObject() {
		n.wrong("%s must be an object", n.name)
		return
	}
	for _, member := range n.json.Each() {
		if _, known := job.FindName(names, member.Key); !known {
			n.child(member, member.Key).unsupported("%.60s in %s is not supported", member.Key, n.name)
		}
	}
}

// asMark reads a delimiter, and gives a word for one that is blank.
func (n node) asMark() template {
	if !n.exists() {
		return template{}
	}
	return n.formula(`coalesce(json('{"":"none","\t":"tab"," ":"space","\n":"lf","\r\n":"crlf","\r":"cr"}')?[$1], $1)`, n.exact())
}

// asCharacter is asMark for one that may be given by its number, of which 0 is none.
func (n node) asCharacter() template {
	if _, isText := n.json.Plain().(string); isText || !n.exists() {
		return n.asMark()
	}
	code, _ := constant(n.integer())
	if code == "0" {
		return template{}
	}
	number, _ := strconv.Atoi(code)
	if number <= ' ' {
		return expr.Literal(fmt.Sprintf(`\x%02x`, number))
	}
	return expr.Literal(string(rune(number)))
}

// asArchive reads one of some compressions.
func (n node) asArchive(kinds ...string) template {
	switch kind := n.choice(append([]string{"none"}, kinds...)...); kind {
	case "none":
		return template{}
	case "framing-snappy":
		return expr.Literal("snappy")
	default:
		return expr.Literal(kind)
	}
}
