package maxcompute

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"dochaul/internal/connector"
	"dochaul/internal/connector/maxcompute/odps"
	"dochaul/internal/doc"
	"dochaul/internal/fault"
	"dochaul/internal/schema"
)

// parsePartition gives no levels for a lone star, which so covers all partitions.
func parsePartition(text string) (p odps.Partition, err error) {
	levels, err := connector.ParseLevels(text)
	for _, level := range levels {
		if !plainName.MatchString(level.Name) || valueOf(p, level.Name) != "" {
			return nil, fault.Refuse("--partition %.100q names a level twice, or in over %d characters", text, maxName)
		}
		p = append(p, odps.Level{Name: strings.ToLower(level.Name), Value: level.Value})
	}
	return p, err
}

// valueOf is empty if a partition has no level with the name.
func valueOf(p odps.Partition, name string) string {
	for _, level := range p {
		if strings.EqualFold(level.Name, name) {
			return level.Value
		}
	}
	return ""
}

// checkLevels refuses a partition with a level that a table does not have.
func checkLevels(table *odps.Table, p odps.Partition) error {
	for _, level := range p {
		if !slices.ContainsFunc(table.Levels, func(c odps.Column) bool { return strings.EqualFold(c.Name, level.Name) }) {
			return notPartitionedBy(table, level.Name)
		}
	}
	return nil
}

func notPartitionedBy(table *odps.Table, name string) error {
	if table.Levels == nil {
		return fault.Refuse("%s has no partitions, so leave out --partition and --partition-by", table.Name)
	}
	var names []string
	for _, level := range table.Levels {
		names = append(names, level.Name)
	}
	return fault.Refuse("%s is partitioned by %s, and not by %s", table.Name, strings.Join(names, ", "), name)
}

// matcher returns the test for a partition whose values may have * and ?.
func matcher(pattern odps.Partition) func(odps.Partition) bool {
	wild := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	tests := map[string]*regexp.Regexp{}
	for _, level := range pattern {
		tests[level.Name] = regexp.MustCompile("^(?s:" + wild.Replace(regexp.QuoteMeta(strings.ToValidUTF8(level.Value, "?"))) + ")$")
	}
	return func(p odps.Partition) bool {
		return !slices.ContainsFunc(p, func(level odps.Level) bool {
			return tests[level.Name] != nil && !tests[level.Name].MatchString(level.Value)
		})
	}
}

const (
	maxValue = 255
	// valueMarks are what a partition's value may have besides letters and digits. What others do is undefined.
	valueMarks = "_-.:$#!@ "
)

// checkValue says why text cannot be the value of a level, if so.
func checkValue(text []byte) *doc.Flaw {
	odd := bytes.ContainsFunc(text, func(r rune) bool { return !isLetterOrDigit(r) && !strings.ContainsRune(valueMarks, r) })
	if odd || len(text) == 0 || len(text) > maxValue || len(bytes.TrimSpace(text)) < len(text) {
		return &doc.Flaw{Reason: fmt.Sprintf("%.60q cannot name a partition, which takes 1 to %d ASCII letters, digits, %sand inner spaces",
			text, maxValue, valueMarks)}
	}
	return nil
}

// appendLevel appends a value that is not null as the text of a level.
func (e *encoder) appendLevel(dst []byte, level *column, v doc.Value) (_ []byte, err error) {
	start := len(dst)
	if bits := intBits[level.Type.Kind]; bits > 0 {
		var n int64
		n, err = schema.ToInt(v, bits)
		dst = strconv.AppendInt(dst, n, 10)
	} else if dst, err = level.logical.AppendText(dst, v, e.mode); err == nil {
		err = checkLength(level, dst[start:])
	}
	if err != nil {
		return dst, err
	}
	if flaw := checkValue(dst[start:]); flaw != nil {
		return dst, flaw
	}
	return dst, nil
}

// choosePartition sets e.partition to that of a row with some values for the levels.
func (e *encoder) choosePartition(values []doc.Value) (err error) {
	e.partition = e.partition[:0]
	for i, level := range e.levels {
		if i > 0 {
			e.partition = append(e.partition, ',')
		}
		e.partition = append(append(e.partition, level.Name...), '=')
		switch start, static := len(e.partition), e.static[i]; {
		case !values[i].IsNull():
			if e.partition, err = e.appendLevel(e.partition, level, values[i]); err == nil && static != "" && static != string(e.partition[start:]) {
				err = &doc.Flaw{Reason: fmt.Sprintf("the value is not %s, as --partition has it; leave the field out with --drop", static)}
			}
		case static != "":
			e.partition = append(e.partition, static...)
		default:
			err = &doc.Flaw{Reason: "the value is null or missing, and the table is partitioned by it"}
		}
		if err != nil {
			return doc.InField(err, level.field)
		}
	}
	return nil
}
