package schema

import (
	"iter"
	"math/bits"

	"dochaul/internal/doc"
)

const cellsPerWord = 64

// A Row has a document's value for each column. It knows which cells are filled,
// so that a table of many columns costs little where a document has few of them.
type Row struct {
	// Cells has the zero Value for a missing field.
	Cells  []doc.Value
	filled []uint64
}

// NewRow returns an empty row for so many columns.
func NewRow(columns int) *Row {
	return &Row{Cells: make([]doc.Value, columns), filled: make([]uint64, (columns+cellsPerWord-1)/cellsPerWord)}
}

// Set fills a cell.
func (r *Row) Set(cell int, v doc.Value) {
	r.Cells[cell] = v
	r.filled[uint(cell)/cellsPerWord] |= 1 << (uint(cell) % cellsPerWord)
}

// Clear empties all cells.
func (r *Row) Clear() {
	for i, word := range r.filled {
		if word != 0 {
			first := i * cellsPerWord
			clear(r.Cells[first+bits.TrailingZeros64(word) : first+bits.Len64(word)])
			r.filled[i] = 0
		}
	}
}

// Filled yields the indexes of the cells that were set, in order. Their values may be null.
func (r *Row) Filled() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range r.filled {
			for ; word != 0; word &= word - 1 {
				if !yield(i*cellsPerWord + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
