package csv

import (
	"fmt"
	"slices"
	"strings"

	"dochaul/internal/lazyregexp"
)

// otherSpelling matches the dates and amounts of spreadsheets, whose meaning depends on the country.
var otherSpelling = lazyregexp.New(`^(\d{1,2}[/.-]\d{1,2}[/.-]\d{4}|\d{1,2}/\d{1,2}/\d\d|\d{4}[/.]\d{1,2}[/.]\d{1,2}|\d{1,2}[ -]\pL{3,9}[ -]\d{2,4})([ T]\d.*)?$` +
	`|^[-−(]?(\p{Sc} ?\d[\d.,]*|\d[\d.,]* ?[\p{Sc}%]|\d{1,3}([,. \x{a0}']\d{3})+[.,]\d{1,2}|\d{1,3}(,\d{3})+)\)?$`)

func isSpelledOtherwise(text []byte) bool {
	const longest, longestSign = 40, len("−€ ")
	return len(text) <= longest && slices.ContainsFunc(text[:min(len(text), longestSign+1)], isDigit) && otherSpelling.Match(text)
}

// decimalComma matches those of them that have one, such as 1.234,50 and 12,5%.
var decimalComma = lazyregexp.New(`\d,\d\d?\D*$`)

// earlyRows is how many rows tell what a column was meant to have.
const earlyRows = 20

// An oddity is what shows that a column of text was meant to have numbers or dates.
type oddity struct {
	// balance counts the early cells that look like values, less those that do not.
	balance int
	// oddLine has the first cell that is text, and separatorLine the first number with a point or a comma.
	oddLine, separatorLine int64
	// commaAmount is set by an amount with a decimal comma.
	commaAmount bool
}

// observe takes each early cell, and the first that is text.
func (o *oddity) observe(c *cell, t Type, line int64) {
	if t == Text && o.oddLine == 0 {
		o.oddLine = line
	}
	if t != Text || isSpelledOtherwise(c.text) {
		o.balance++
		o.commaAmount = o.commaAmount || t == Text && decimalComma.Match(c.text)
	} else {
		o.balance--
	}
}

// cause returns the line that made text of a column of values, or 0. Join is that of its cells' types.
func (o *oddity) cause(join Type) int64 {
	switch {
	case join.isNumber():
		return o.separatorLine
	case o.balance > 0:
		return o.oddLine
	}
	return 0
}

// Note names the columns that look like numbers or dates and are read as text, or is empty. It quotes no value, since those may be masked.
func (l *Layout) Note() string {
	const shown = 5
	var odd []string
	for _, c := range l.Columns {
		if c.oddLine > 0 && len(odd) < shown {
			odd = append(odd, fmt.Sprintf("%s (line %d)", c.Path, c.oddLine))
		}
	}
	if odd == nil {
		return ""
	}
	return "these columns stay text, since a cell is not plainly a number or an ISO date: " + strings.Join(odd, ", ") +
		"; --map gives a column a type, and --null names a mark for no value"
}
