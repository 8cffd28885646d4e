package engine

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/source"
)

// hasCycle reports whether the equalities join some table by two ways. One may multiply the rows, as a customer's country does
// with a supplier's, and DuckDB's own estimates tell that better than a guess that every key is unique.
func hasCycle(sites [][2]direction) bool {
	pairs, columns, tables := map[[2]string]bool{}, disjointSets{}, disjointSets{}
	for _, both := range sites {
		if both[0].Op != source.Equal || both[0].reached == nil || both[1].reached == nil {
			continue
		}
		var table, column [2]string
		for i, d := range both {
			field, _ := d.reached[0].probeOf(d.To)
			table[i], column[i] = fmt.Sprint(d.reached[0].number), fmt.Sprint(d.reached[0].number, field.path)
		}
		slices.Sort(table[:])
		if isImplied := !columns.unite(column); isImplied || table[0] == table[1] || pairs[table] {
			continue
		}
		if pairs[table] = true; !tables.unite(table) {
			return true
		}
	}
	return false
}

// disjointSets has the parent of each member that isn't its set's root.
type disjointSets map[string]string

// unite reports false if the members were in one set already.
func (parents disjointSets) unite(members [2]string) bool {
	for i := range members {
		for parents[members[i]] != "" {
			members[i] = parents[members[i]]
		}
	}
	if members[0] != members[1] {
		parents[members[0]] = members[1]
	}
	return members[0] != members[1]
}
