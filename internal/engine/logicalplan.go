package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sluice/sluice/internal/engine/duck"
	"github.com/sluice/sluice/internal/engine/logical"
	"github.com/sluice/sluice/internal/engine/physical"
	"github.com/sluice/sluice/internal/scan"
)

// readLogicalPlan returns nil if DuckDB can't give that plan. It can't with its own readers of files in it.
func (r *Run) readLogicalPlan() []logical.Use {
	b := r.newTrial("")
	b.lendsAll = true
	plan, err := r.Conn.Value(logical.Query, duck.Param{Name: "1", Value: b.sql})
	isSame := func(a, b *reference) bool { return a.relation == b.relation }
	if err != nil || !slices.EqualFunc(b.references, r.physical.references, isSame) {
		return nil
	}
	return logical.Uses(fmt.Sprint(plan), b.labels)
}

// onlyPlace is where the plan reads a table reference, if it does so just once.
func (ref *reference) onlyPlace() (physical.Place, bool) {
	if len(ref.use.Places) != 1 || ref.use.Places[0].Repeats {
		return physical.Place{}, false
	}
	return ref.use.Places[0], true
}

// mayHaveTopN guesses from the text that the query sorts one table, whose source could give just the first rows.
func (r *Run) mayHaveTopN() bool {
	return r.Pushes.TopN && r.purpose == toExecute && len(r.tables) == 1 && len(r.joins.pushes) == 0 &&
		r.has("ORDER") && r.has("LIMIT", "FETCH") && !r.has("JOIN") && r.hooksOf(r.tables[0]).TopN
}

// isJustSorted reports whether all of its rows are gathered for a sort with a limit, and none is joined.
func (ref *reference) isJustSorted() bool {
	place, ok := ref.onlyPlace()
	return ok && place.UnderTop && place.Join == nil && !ref.use.FeedsLimit
}

// findTopN finds the scans of which only the first rows in some order are needed, once every filter that a
// source can be told exactly has been applied.
func (r *Run) findTopN() error {
	mayGain := func(ref *reference) bool {
		place, ok := ref.onlyPlace()
		return ok && place.FeedsTop && ref.aggregation == nil && r.hooksOf(ref.table).TopN
	}
	if !r.Pushes.TopN || !slices.ContainsFunc(r.physical.references, mayGain) {
		return nil
	}
	planned := r.physical
	if !planned.triesTopN && slices.ContainsFunc(planned.references, func(ref *reference) bool { return mayGain(ref) && ref.isFiltered() }) {
		planned = r.newTrial(explainAsJSON)
		planned.triesTopN = true
		if err := planned.readPlan(&planned.roots); err != nil {
			return err
		}
	}
	for _, ref := range planned.references {
		if !mayGain(ref) || ref.use.Places[0].Top <= 0 {
			continue
		}
		if uses := r.logical(); uses != nil && uses[ref.number].Orders != nil {
			r.topN[ref.number] = &scan.TopN{Orders: uses[ref.number].Orders, Limit: ref.use.Places[0].Top}
		}
	}
	return nil
}

// hasStruct reports whether a field is a struct, or a list or a map with one inside.
func hasStruct(f arrow.Field) bool {
	within, _ := structWithin(f.Type)
	return within != nil
}

// pruneNested finds the struct fields that are used where the physical plan shows only a whole column.
func (r *Run) pruneNested() error {
	if !r.Pushes.NestedFields {
		return nil
	}
	for _, ref := range r.physical.references {
		for column, paths := range ref.use.Paths {
			if ref.aggregation != nil || ref.isReadByDuckDB() || !slices.ContainsFunc(paths, func(path []string) bool { return r.mayPrune(ref.table, path) }) {
				continue
			}
			if uses := r.logical(); uses != nil && uses[ref.number].Paths[column] != nil {
				if r.nested[ref.number] == nil {
					r.nested[ref.number] = map[int][][]string{}
				}
				r.nested[ref.number][column] = uses[ref.number].Paths[column]
			}
		}
	}
	return nil
}

// mayPrune reports whether a field that is read whole has a struct, of which the text names some field.
func (r *Run) mayPrune(t *Table, path []string) bool {
	fields := t.Columns.Fields()
	for _, name := range path {
		within, _ := structWithin(fields[slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == name })].Type)
		if within == nil {
			return false
		}
		fields = within.Fields()
	}
	return slices.ContainsFunc(fields, func(f arrow.Field) bool { return r.hasWord(f.Name) }) && r.hooksOf(t).Columns
}

func (r *Run) hasWord(word string) bool {
	for _, t := range r.texts() {
		for _, token := range t.Tokens {
			if strings.EqualFold(token.Text, word) {
				return true
			}
		}
	}
	return false
}
