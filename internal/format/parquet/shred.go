package parquet

import (
	"encoding/binary"
	"slices"

	"dochaul/internal/doc"
	"dochaul/internal/doc/extjson"
	"dochaul/internal/schema"
)

// A shredder spreads documents over a buffer for each leaf.
type shredder struct {
	root *branch
	rows int
	// required has the indexes of the root's fields that are.
	required []int
}

// A spelling is how values are written. Lake is as in a layout.
type spelling struct {
	mode extjson.Mode
	lake bool
}

func newShredder(table *schema.Table, omitted []*schema.Column, s spelling) *shredder {
	root := newBranch(&schema.Column{Type: schema.Struct, Fields: table.Columns}, 0, 0, s)
	if len(omitted) > 0 { // they get cells, but no branches
		all := slices.Concat(table.Columns, omitted)
		root.binder, root.row = schema.NewBinder(all), schema.NewRow(len(all))
	}
	var required []int
	for i, field := range root.fields {
		if field.required {
			required = append(required, i)
		}
	}
	return &shredder{root: root, required: required}
}

func (s *shredder) reset() {
	s.rows = 0
	for _, b := range s.root.buffers {
		b.truncate(mark{})
	}
}

// addRow adds all of a document or, with an error, nothing.
func (s *shredder) addRow(document []byte) error {
	if err := s.addValues(document); err != nil {
		for _, b := range s.root.buffers {
			if b.rows > s.rows {
				b.truncate(b.lastRow)
			}
		}
		return err
	}
	s.rows++
	return nil
}

// addValues leaves the buffers of a null column behind, to catch up when they next get a value.
func (s *shredder) addValues(document []byte) error {
	root := s.root
	if err := root.binder.Bind(root.row, document); err != nil {
		return err
	}
	for _, i := range s.required {
		if root.row.Cells[i].IsNull() {
			return locate(flawOfNull(), root.fields[i].column.Path[0])
		}
	}
	for i := range root.row.Filled() {
		if v := root.row.Cells[i]; i < len(root.fields) && !v.IsNull() {
			field := root.fields[i]
			field.catchUp(s.rows)
			if err := field.add(field, v, 0); err != nil {
				return locate(err, field.column.Path[0])
			}
		}
	}
	return nil
}

// finish returns the buffers, each with all rows.
func (s *shredder) finish() []*buffer {
	s.root.catchUp(s.rows)
	return s.root.buffers
}

// A buffer holds the levels of one leaf, and its values in the plain encoding but
// for a whole byte to a boolean.
type buffer struct {
	maxDefinition, maxRepetition level
	definitions, repetitions     []level
	values                       []byte
	rows                         int
	// lastRow is how full the buffer was before its latest row.
	lastRow mark
}

type mark struct{ rows, levels, values int }

// addLevels comes before the value, if there is one.
func (b *buffer) addLevels(definition, repetition level) {
	if repetition == 0 {
		b.lastRow = mark{b.rows, len(b.definitions), len(b.values)}
		b.rows++
	}
	b.definitions = append(b.definitions, definition)
	if b.maxRepetition > 0 {
		b.repetitions = append(b.repetitions, repetition)
	}
}

func (b *buffer) truncate(to mark) {
	b.rows, b.definitions, b.values = to.rows, b.definitions[:to.levels], b.values[:to.values]
	if b.maxRepetition > 0 {
		b.repetitions = b.repetitions[:to.levels]
	}
}

// A branch takes the values of one column, at any depth.
type branch struct {
	column *schema.Column
	mode   extjson.Mode
	// required says that null is a flaw.
	required bool
	// add takes a value that fits and is not null.
	add func(b *branch, v doc.Value, repetition level) error
	// definition is the level of such a value, and repetition that of a list's later elements.
	definition, repetition level
	// buffers are those of the leaves at and below the branch.
	buffers []*buffer

	binder  *schema.Binder
	row     *schema.Row
	fields  []*branch
	element *branch
}

func newBranch(c *schema.Column, definition, repetition level, s spelling) *branch {
	b := &branch{column: c, mode: s.mode, definition: definition}
	switch {
	case c.Type == schema.Struct:
		b.add, b.binder, b.row = (*branch).addStruct, schema.NewBinder(c.Fields), schema.NewRow(len(c.Fields))
		for _, column := range c.Fields {
			field := newBranch(column, definedAt(column, definition), repetition, s)
			b.fields, b.buffers = append(b.fields, field), append(b.buffers, field.buffers...)
		}
	case c.Form() == schema.Map:
		b.repetition = repetition + 1
		key := newBranch(c.Element.Fields[0], definition+1, b.repetition, s)
		value := newBranch(c.Element.Fields[1], definedAt(c.Element.Fields[1], definition+1), b.repetition, s)
		b.fields, b.buffers = []*branch{key, value}, slices.Concat(key.buffers, value.buffers)
	case c.Type == schema.List:
		b.add, b.repetition = (*branch).addList, repetition+1
		b.element = newBranch(c.Element, definedAt(c.Element, definition+1), b.repetition, s)
		b.buffers = b.element.buffers
	default:
		b.add, b.buffers = scalarAdders[c.Type], []*buffer{{maxDefinition: definition, maxRepetition: repetition}}
	}
	if c.Fixed != nil {
		b.add, b.required = fixedAdder(c), c.Fixed.Required
	} else if s.lake && c.Type == schema.Timestamp {
		b.add = (*branch).addMicros
	}
	return b
}

// definedAt returns the level of a column's values, given that of what holds them.
func definedAt(c *schema.Column, holder level) level {
	if c.Required() {
		return holder
	}
	return holder + 1
}

// addGap records that the paths through the branch end at a definition level.
func (b *branch) addGap(definition, repetition level) {
	for _, buffer := range b.buffers {
		buffer.addLevels(definition, repetition)
	}
}

// catchUp adds rows that are null from the top, until the branch's buffers have so many.
func (b *branch) catchUp(rows int) {
	for _, buffer := range b.buffers {
		if behind := rows - buffer.rows; behind > 0 {
			buffer.rows, buffer.definitions = rows, append(buffer.definitions, make([]level, behind)...)
			if buffer.maxRepetition > 0 {
				buffer.repetitions = append(buffer.repetitions, make([]level, behind)...)
			}
		}
	}
}

func (b *branch) addStruct(v doc.Value, repetition level) error {
	if err := b.binder.Bind(b.row, v.Data); err != nil {
		return err
	}
	for i, field := range b.fields {
		if v := b.row.Cells[i]; v.IsNull() {
			if field.required {
				return locate(flawOfNull(), field.column.Path[0])
			}
			field.addGap(b.definition, repetition)
		} else if err := field.add(field, v, repetition); err != nil {
			return locate(err, field.column.Path[0])
		}
	}
	return nil
}

func (b *branch) addList(array doc.Value, repetition level) error {
	if array.IsEmpty() {
		b.addGap(b.definition, repetition)
		return nil
	}
	i := 0
	for _, v := range doc.Fields(array.Data) {
		if v.IsNull() {
			if b.element.required {
				return locate(flawOfNull(), doc.Position(i))
			}
			b.addGap(b.definition+1, repetition)
		} else if !b.element.column.Fits(v) {
			return schema.ErrMisfit
		} else if err := b.element.add(b.element, v, repetition); err != nil {
			return locate(err, doc.Position(i))
		}
		i, repetition = i+1, b.repetition
	}
	return nil
}

// locate puts a step before the path of an error that is a flaw.
func locate(err error, step doc.Step) error { return doc.InField(err, step.Name) }

var scalarAdders = map[schema.Type]func(*branch, doc.Value, level) error{
	schema.Bool: (*branch).addVerbatim, schema.Int32: (*branch).addVerbatim, schema.Timestamp: (*branch).addVerbatim,
	schema.Int64: (*branch).addInt64, schema.Double: (*branch).addDouble, schema.Decimal: (*branch).addDecimal,
	schema.Binary: (*branch).addBinary, schema.Text: (*branch).addText, schema.JSON: (*branch).addText,
}

// begin adds the levels of a scalar, and returns the buffer for its bytes.
func (b *branch) begin(repetition level) *buffer {
	to := b.buffers[0]
	to.addLevels(b.definition, repetition)
	return to
}

func (b *branch) addVerbatim(v doc.Value, repetition level) error {
	to := b.begin(repetition)
	to.values = append(to.values, v.Data...)
	return nil
}

func (b *branch) addInt64(v doc.Value, repetition level) error {
	to := b.begin(repetition)
	n, _ := v.Int()
	to.values = doc.AppendInt64(to.values, n)
	return nil
}

func (b *branch) addDouble(v doc.Value, repetition level) error {
	n, isInt := v.Int()
	if !isInt {
		return b.addVerbatim(v, repetition)
	}
	to := b.begin(repetition)
	to.values = doc.AppendDouble(to.values, float64(n))
	return nil
}

func (b *branch) addDecimal(v doc.Value, repetition level) error {
	var d doc.Decimal
	if n, isInt := v.Int(); isInt {
		d = doc.DecimalOf(n)
	} else {
		d = doc.ReadDecimal(v.Data)
	}
	high, low, ok := d.Fixed(b.column.Scale)
	if !ok {
		return schema.ErrMisfit
	}
	to := b.begin(repetition)
	to.values = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(to.values, high), low)
	return nil
}

func (b *branch) addBinary(v doc.Value, repetition level) error {
	to := b.begin(repetition)
	_, data := v.Binary()
	to.values = append(doc.AppendInt32(to.values, int32(len(data))), data...)
	return nil
}

func (b *branch) addText(v doc.Value, repetition level) error {
	to := b.begin(repetition)
	start := len(to.values)
	if v.Type == doc.TypeString && b.column.Type == schema.Text && !b.column.Tagged && isASCII(v.Data) {
		// The commonest value needs no spelling: it only loses its NUL.
		to.values = putLength(append(to.values, v.Data[:len(v.Data)-1]...), start)
		return nil
	}
	values, err := b.column.AppendText(doc.AppendInt32(to.values, 0), v, b.mode)
	to.values = putLength(values, start)
	return err
}

// isASCII takes at least four bytes. Its reads overlap, which spares a loop over the last few.
func isASCII(data []byte) bool {
	const highBits = 0x8080808080808080
	if len(data) < 8 {
		return uint64(binary.LittleEndian.Uint32(data)|binary.LittleEndian.Uint32(data[len(data)-4:]))&highBits == 0
	}
	seen := binary.LittleEndian.Uint64(data[len(data)-8:])
	for ; len(data) > 8; data = data[8:] {
		seen |= binary.LittleEndian.Uint64(data)
	}
	return seen&highBits == 0
}

// putLength sets the length at start to that of all that follows it.
func putLength(data []byte, start int) []byte {
	binary.LittleEndian.PutUint32(data[start:], uint32(len(data)-start-lengthSize))
	return data
}
