package csv

import (
	"slices"
	"strconv"
	"strings"

	"dochaul/internal/doc"
)

// headerName returns the name that pathOf reads as path.
func headerName(path doc.Path) string {
	name := path.String()
	if isProse(name) {
		return `"` + path[0].Name + `"` + name[len(path[0].Name):]
	}
	return name
}

// pathOf returns the path that a column's name spells, or else the name as one field.
func pathOf(name string) doc.Path {
	path, err := doc.ParsePath(name)
	if err != nil || isProse(name) || len(path) >= doc.MaxDepth {
		return doc.Field(name)
	}
	return path
}

// isProse reports whether the dots and brackets of a name are punctuation, as in "No. of items".
func isProse(name string) bool {
	return !strings.Contains(name, `"`) && (strings.HasPrefix(name, "[") ||
		strings.Contains(name, ". ") || strings.Contains(name, " .") || strings.Contains(name, " ["))
}

// numberedName is the name of a column that has none.
func numberedName(index int) string { return "column_" + strconv.Itoa(index+1) }

// pathsOf gives each column a path of its own. Those that would lie in one of
// the unnested top-level fields keep their whole name as one field.
func pathsOf(names []string, unnested map[string]bool) []doc.Path {
	return distinctPaths(names, func(name string) doc.Path {
		if path := pathOf(name); len(path) <= 1 || !unnested[path[0].Name] {
			return path
		}
		return doc.Field(name)
	})
}

// distinctPaths numbers the columns that have no name, or the path of an earlier one.
func distinctPaths(names []string, pathOf func(string) doc.Path) []doc.Path {
	paths, owner := make([]doc.Path, len(names)), map[string]int{}
	for i, name := range slices.Backward(names) {
		if paths[i] = pathOf(name); name != "" {
			owner[paths[i].String()] = i
		}
	}
	repeats := map[string]int{}
	for i, name := range names {
		if name == "" {
			name = numberedName(i)
			paths[i] = doc.Field(name)
		}
		for first, taken := owner[paths[i].String()]; taken && first != i; first, taken = owner[paths[i].String()] {
			repeats[name]++
			paths[i] = doc.Field(name + "_" + strconv.Itoa(repeats[name]+1))
		}
		owner[paths[i].String()] = i
	}
	return paths
}

// A node is a place that the columns' paths lead to or through.
type node struct {
	name string
	// column is the index of the one whose path ends here, or -1.
	column           int
	fields, elements []*node
	parent           *node
	// writtenIn is the latest row, as a builder counts them, with a written cell at or below the node.
	writtenIn int64
}

// newTree returns the node of the document. A column without a path has no node.
func newTree(paths []doc.Path) *node {
	type edge struct {
		from *node
		step doc.Step
	}
	root, known := &node{column: -1}, map[edge]*node{}
	for column, path := range paths {
		n := root
		for _, step := range path {
			child := known[edge{n, step}]
			if child == nil {
				child = &node{name: step.Name, column: -1, parent: n}
				known[edge{n, step}] = child
				if step.Index {
					n.elements = append(n.elements, child)
				} else {
					n.fields = append(n.fields, child)
				}
			}
			n = child
		}
		if n != root {
			n.column = column
		}
	}
	root.walk(func(n *node) {
		slices.SortFunc(n.elements, func(a, b *node) int { return a.position() - b.position() })
	})
	return root
}

func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, child := range slices.Concat(n.fields, n.elements) {
		child.walk(visit)
	}
}

func (n *node) position() int {
	position, _ := strconv.Atoi(n.name)
	return position
}

func (n *node) isLeaf() bool { return len(n.fields)+len(n.elements) == 0 }

// skipsPositions reports whether the numbers below a node are not those of an array, as in sales.2023.
func (n *node) skipsPositions() bool {
	return len(n.elements) > 0 && n.elements[len(n.elements)-1].position() >= len(n.elements)
}
